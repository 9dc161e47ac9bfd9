"""Repair with a model: the faults and the best passages go to it for a rewrite, within limits."""

import re
import time
from collections.abc import Sequence

from assay.core.data import load_toml
from assay.core.jsontext import Json
from assay.core.verdict import Evidence, Finding
from assay.models.calls import Calls
from assay.models.replies import Message, estimate_tokens, fill_prompt, quoted
from assay.repair.loop import THRESHOLD, rewrite_loop
from assay.repair.rechecking import ADMITTED, Rechecker, Repaired, rewrite_outcome
from assay.repair.settings import RepairSettings
from assay.text.markup import squeeze
from assay.text.passages import Passage
from assay.text.reasoning import separate_reasoning
from assay.text.sentences import sentence_at
from assay.text.sources import Sources, best_passages, citation_labels

_MOST_PROBLEMS = 20
_FEWEST_REPLY_TOKENS = 16
_WORTH_ANOTHER_TRY = ("empty", "cut_off")
_LABEL = re.compile(r"\A\W{0,4}(?:(?:here is |the |corrected |revised ){0,3}answer(?: is)?)\W{0,4}:[*_]*\s*", re.I)


def by_model(rechecker: Rechecker, settings: RepairSettings, calls: Calls) -> Repaired | None:
    rewriter, first = _Rewriter(rechecker, settings, calls), rechecker.attempts + 1
    result = rewrite_loop(
        rechecker.answer,
        score=lambda _: 0.0 if rewriter.outcome == ADMITTED else THRESHOLD,
        diagnose=rewriter.diagnose,
        retrieve=rewriter.retrieve,
        rewrite=rewriter.rewrite,
        rewrites=settings.rewrites,
    )
    if not result.converged:
        return None
    verdict = rechecker.checked(result.best.payload, rewriter.added).verdict
    return Repaired(verdict, range(first, rechecker.attempts + 1))


def rewrite_prompt(
    sources: Sources, passages: Sequence[Passage], question: str | None, answer: str, problems: Sequence[str]
) -> list[Message]:
    """Each passage stands under the label by which the answer would cite it. Each problem is already quoted."""
    labelled = zip(citation_labels(sources, passages, answer), passages, strict=True)
    listed = "\n".join(f"{f'[{label}]' if label else '-'} {quoted(passage.reading())}" for label, passage in labelled)
    return fill_prompt(
        load_toml(__file__, "prompts.toml")["rewrite"],
        passages=listed or "(none)",
        question=quoted(question) if question else "(none)",
        answer=quoted(answer),
        problems="\n".join(f"- {problem}" for problem in problems),
    )


def log_entry(code: str, old: str, new: str | None, evidence: Sequence[Evidence]) -> dict[str, Json]:
    places = [place.model_dump() for place in evidence]
    return {"code": code, "span": [0, len(old)], "old": old, "new": new, "evidence": places}


def _unwrapped(reply: str) -> str:
    """The prompt gives the answer in quotation marks and under a label, and a model may follow suit."""
    text = _LABEL.sub("", separate_reasoning(reply).answer.strip())
    is_quoted = len(text) > 1 and text[0] == text[-1] == '"' and '"' not in text[1:-1]
    return text[1:-1].replace("\\n", "\n") if is_quoted else text


class _Rewriter:
    def __init__(self, rechecker: Rechecker, settings: RepairSettings, calls: Calls) -> None:
        self._rechecker, self._settings, self._calls = rechecker, settings, calls
        self._tokens, self._until = settings.max_tokens, time.monotonic() + settings.seconds
        self._notes: dict[str, Json] = {}
        self.outcome = str(rechecker.first.verdict.decision)
        self.added: list[Json] = []
        """What the user's retriever found. It joins the sources, after the case's own."""

    def diagnose(self, text: str) -> Sequence[Finding]:
        return [fault for _, fault in self._rechecker.blind(text, self.added).faults[:_MOST_PROBLEMS]]

    def retrieve(self, text: str, faults: Sequence[Finding]) -> list[Passage]:
        places = dict.fromkeys(sentence_at(text, fault.span) for fault in faults if fault.span)
        queries = [self._rechecker.case.question or "", *(squeeze(text[start:end]) for start, end in places)]
        self._notes = self._search(" ".join(queries).strip() or text) if self._calls.has("retriever") else {}
        queries += [statement.text for statement in self._rechecker.read(text).statements]
        pointed = [evidence for fault in faults for evidence in fault.evidence]
        return best_passages(self._rechecker.sources(self.added), queries, self._settings.passages, pointed)

    def _search(self, query: str) -> dict[str, Json]:
        found, fault = self._calls.retrieve(query, most=self._settings.passages, until=self._until)
        own, new = self._rechecker.case.sources or [], []
        for source in found:
            if source not in own and source not in self.added:
                self.added.append(source)
                new.append(source)
        return {"sources": new} | ({"error": f"the retriever failed: {fault}"} if fault else {})

    def rewrite(self, text: str, faults: Sequence[Finding], passages: list[Passage]) -> str | None:
        rechecker, problems = self._rechecker, self._problems(text, faults)
        messages = rewrite_prompt(rechecker.sources(self.added), passages, rechecker.case.question, text, problems)
        room = self._tokens - estimate_tokens(messages)
        if room < _FEWEST_REPLY_TOKENS:
            self._log("token_limit", text, None, passages)
            return None
        prompts = {f"rewrite {rechecker.attempts + 1}": messages}
        (reply,) = self._calls.chat(prompts, expected=estimate_tokens(text), most=room, until=self._until)
        self._tokens -= reply.tokens
        if not reply.ok:
            self._notes["error"] = reply.fault
            self._log(f"reply_{reply.status}", text, None, passages)
            return text if reply.status in _WORTH_ANOTHER_TRY else None
        new = _unwrapped(reply.text)
        self.outcome = rewrite_outcome(rechecker, new, self.added)
        self._log(self.outcome, text, new, passages)
        # What was dropped is only in the earlier text, so the next try starts from that.
        return None if self.outcome == "too_large" else text if self.outcome == "drops_content" else new

    def _problems(self, text: str, faults: Sequence[Finding]) -> list[str]:
        general = load_toml(__file__, "prompts.toml")["problems"]
        places = (f"At {quoted(text[slice(*fault.span)])}: " if fault.span else "" for fault in faults)
        found = [place + quoted(fault.message) for place, fault in zip(places, faults, strict=True)]
        needs_general = not found or self.outcome == "drops_content"
        return [*found, general.get(self.outcome, general["refused"])] if needs_general else found

    def _log(self, outcome: str, old: str, new: str | None, passages: Sequence[Passage]) -> None:
        entry = log_entry("rewrite", old, new, [passage.evidence() for passage in passages])
        self._rechecker.log("model", outcome, [entry | self._notes])
