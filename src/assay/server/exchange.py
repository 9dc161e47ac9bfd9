"""One guarded request: from the client's body to the verdicts on its reply, and what leaves of that reply."""

import asyncio
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count

from assay.core.errors import InputError
from assay.core.jsontext import Json, digest
from assay.core.verdict import Record, Verdict
from assay.guard.streaming import releases_calls, withholds
from assay.models.chat import ChatModel
from assay.models.replies import cut_short
from assay.server.errors import bad_reply, bad_request, broken_reply, request_object
from assay.server.service import Service, uninterrupted
from assay.server.workers import Job
from assay.text.reasoning import separate_reasoning
from assay.wire.base import BrokenStreamError, ModelReply, Object, Protocol, Release, UnreadableReplyError, without
from assay.wire.prompts import Prompt, answer_tool, given_in

_WORST_FIRST = ("refused", "unverified", "repaired", "admitted")
_TEMPLATE_OPTIONS = ("template", "think", "reasoning")
"""A request's option with one of these in its name may switch the reasoning on or off."""
_MODELS_KEPT = 1_000
_OPENING_CHARS = 20
_NUMBERS = count()


def label(*verdicts: Verdict) -> Object:
    """Of the worst verdict. Findings quote the answer, so none goes to the client."""
    verdict = min(verdicts, key=lambda one: (_WORST_FIRST.index(one.decision), one.score))
    fields = {"decision": verdict.decision, "reason": verdict.reason, "score": verdict.score}
    return fields | {"receipt": verdict.receipt, "sources": verdict.extra.get("source_origins", [])}


@contextmanager
def reading_reply() -> Iterator[None]:
    try:
        yield
    except UnreadableReplyError as error:
        raise bad_reply(str(error)) from None
    except BrokenStreamError:
        raise broken_reply() from None
    except InputError:
        raise bad_reply("its answer is past the limit of 1 MB, or a tool call cannot be read") from None


@dataclass
class Progress:
    """What a stream has already done for one choice."""

    sent: str = ""
    observations: Mapping[str, Json] = field(default_factory=dict)
    commentary: str = ""
    """As it stood when it was last checked."""
    keeps_commentary: bool = True


def _starts_in_reasoning(text: str) -> bool:
    """A model that skips its reasoning still closes it, so a reply with none is read with a line before it."""
    text = text if separate_reasoning(text).reasoning.strip() else f"So.\n{text}"
    reasoning = separate_reasoning(text).reasoning.strip()
    return bool(reasoning) and text.lstrip().startswith(reasoning[:_OPENING_CHARS])


class Exchange:
    """Reading the request looks into the ledger, so it is made on a thread."""

    def __init__(
        self, service: Service, kind: type[Protocol], url: str, raw: bytes, headers: Mapping[str, str]
    ) -> None:
        self.service, self._settings, self._headers = service, service.settings, headers
        body = request_object(raw)
        try:
            self.protocol = kind(without(body, ("assay",)), partial(service.memory.recall, headers))
            messages, tools = self.protocol.messages, self.protocol.tools
            self.prompt = Prompt(messages, tools, given_in(body), self._settings, forced=answer_tool(body, tools))
        except InputError as error:
            raise bad_request(f"The request cannot be checked: {error}.") from None
        sent_on = without(body, ("assay",)) if self._settings.watch else self.protocol.body
        self.sent_on = raw if sent_on == body else json.dumps(sent_on).encode()
        self.model = body["model"] if isinstance(body.get("model"), str) else ""
        self.is_stream, self.is_recorded = bool(body.get("stream")), False
        options = {name: value for name, value in body.items() if any(word in name for word in _TEMPLATE_OPTIONS)}
        self._template = digest([url, self.model, json.dumps(options, sort_keys=True)])
        self.number = next(_NUMBERS)
        self.chat_model: ChatModel | None = None

    @property
    def reasons_first(self) -> bool | None:
        """Whether the model's chat template opens its reasoning. None until a whole reply has shown it."""
        return self.service.reasons_first.get(self._template)

    def _learn_of_model(self, choice: ModelReply) -> None:
        """A reply that is cut off, or held to a JSON grammar, shows nothing of how the model's others begin."""
        if not choice.text.strip() or cut_short(choice.finish_reason):
            return
        known, opens = self.service.reasons_first, _starts_in_reasoning(choice.text)
        if opens or not self.protocol.is_structured:
            known[self._template] = known.pop(self._template, False) or opens
        if len(known) > _MODELS_KEPT:
            del known[next(iter(known))]

    async def examine(
        self, choices: Sequence[ModelReply], progress: Sequence[Progress], reply_id: Json, *tags: str
    ) -> list[Record]:
        """Each choice is checked under the upstream's id, if the client gave none."""
        tags = ("via=proxy", *[f"model={self.model}"] * bool(self.model), *["mode=watch"] * self._settings.watch, *tags)

        def job(choice: ModelReply, before: Progress) -> Job:
            found = self.prompt.answered(choice)
            named = found.case.id or (reply_id if isinstance(reply_id, str) else None)
            case = found.case.model_copy(update={"id": named, "tags": [*found.case.tags, *tags]})
            return Job(case, found.typed, before.observations, model=self.chat_model, request=self.number)

        with reading_reply():
            jobs = await asyncio.to_thread(lambda: list(map(job, choices, progress)))
        for choice, before in zip(choices, progress, strict=True):
            self._learn_of_model(choice)
            await self.examine_commentary(choice, before)
        return list(await asyncio.gather(*map(self.service.examine, jobs)))

    async def examine_commentary(self, choice: ModelReply, progress: Progress) -> None:
        """Notes on progress need no support, but they do not leave if they are wrong."""
        if choice.commentary not in ("", progress.commentary) and not self._settings.watch:
            found = await asyncio.to_thread(self.prompt.before, choice)
            everything = list(range(len(found.case.sources or ())))
            notes = {"answer": choice.commentary, "reference": None, "open_sources": everything}
            record = await self.service.queue.run(Job(found.case.model_copy(update=notes), is_local=True))
            by_claim = {check.name for check in self.service.guard.pipeline.checks if check.scope == "claim"}
            faults = [one for one in record.verdict.findings if one.status == "fail" and one.check in by_claim]
            progress.commentary, progress.keeps_commentary = choice.commentary, not (faults or record.verdict.errors)

    async def record(self, records: Sequence[Record]) -> list[Verdict]:
        self.is_recorded = True
        return await uninterrupted(asyncio.to_thread(self.service.record, records, self._headers))

    async def settle(
        self, body: Object, choices: Sequence[ModelReply], records: Sequence[Record], progress: Sequence[Progress]
    ) -> Object:
        """Records the verdicts, and returns the body that the client gets."""

        def settled() -> Object:
            verdicts = self.service.record(records, self._headers)
            releases = list(map(self._release, choices, verdicts, progress))
            with reading_reply():
                written = body if self._settings.watch else self.protocol.write_reply(body, releases)
                kept = list(self.protocol.to_keep(body, written))
                self.service.memory.keep(self._headers, kept, [one.receipt for one in verdicts])
            for record, release in zip(records, releases, strict=True):
                self.service.monitor.saw_release(record, release)
            return self.protocol.label_reply(written, list(map(label, verdicts))) | {"assay": label(*verdicts)}

        self.is_recorded = True
        return await uninterrupted(asyncio.to_thread(settled))

    def _is_all_reasoning(self, choice: ModelReply) -> bool:
        """A reply that was cut off before it closed the reasoning that its chat template opened."""
        is_cut = bool(self.reasons_first and cut_short(choice.finish_reason))
        return is_cut and separate_reasoning(choice.text, opened=True).unfinished

    def _release(self, choice: ModelReply, verdict: Verdict, progress: Progress) -> Release:
        settings, sent = self._settings, progress.sent
        release = Release(sent, keeps_commentary=progress.keeps_commentary)
        gap = "\n\n" * bool(sent)
        if settings.watch:
            return release
        is_call = self.prompt.is_answer(choice)
        if withholds(verdict, settings):
            if choice.tool_calls and not is_call and releases_calls(verdict, settings):
                return replace(release, text="")
            return replace(release, text=gap + settings.notice, notice=settings.notice, keeps_calls=False)
        release = replace(release, keeps_reasoning=settings.reasoning == "pass")
        if verdict.held:
            questions = dict.fromkeys(found.question or "" for found in verdict.held)
            return replace(release, text=gap + "\n\n".join(questions), keeps_calls=False)
        if is_call:
            return release
        text = verdict.answer or ""
        if verdict.decision != "repaired":
            release = replace(release, is_same_answer=True)
            text = choice.text if release.keeps_reasoning else "" if self._is_all_reasoning(choice) else text
        if not text.startswith(sent):  # what had left has turned out to be reasoning
            return replace(release, text=gap + text)
        return release if text == choice.text else replace(release, text=text[len(sent) :])

    async def whole(self, body: Object) -> Object:
        with reading_reply():
            choices = self.protocol.read_reply(body)
        progress = [Progress() for _ in choices]
        return await self.settle(body, choices, await self.examine(choices, progress, body.get("id")), progress)
