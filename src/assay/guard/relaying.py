"""Guarding replies that pass from a model to a client: their cases, their verdicts, and which are withheld."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from assay.core.case import Case
from assay.core.errors import PolicyError
from assay.core.jsontext import Json
from assay.core.messages import fields_of_prompt, text_of_content
from assay.core.record import Record
from assay.core.verdict import Verdict
from assay.guard.commits import SharedCommits
from assay.guard.guard import Guard
from assay.guard.pipeline import Pipeline
from assay.models.calls import FIRST_CALL, call_record
from assay.models.replies import Reply, read_reply

_WARM_UP = {
    "question": "What is 2 + 3?",
    "answer": "Shoppers may send back goods that they never opened [1]. That takes 2 + 3 = 5 days.",
    "sources": ["Goods that shoppers have not opened can be returned to the store."],
    "reference": "5",
    "tool_calls": [{"name": "refund", "arguments": {"days": 5}}],
    "tools": [{"name": "refund", "parameters": {"type": "object"}}],
}


@dataclass(frozen=True)
class Said:
    """One reply, as far as it came."""

    text: str
    tool_calls: Sequence[Json] = ()
    ending: str | None = None
    """The server's word for why it ended, such as `stop` or `length`."""
    observations: Mapping[str, Json] = field(default_factory=dict)
    """The model outputs that checking its parts has already paid for."""


def _between(text: str, opener: str, closer: str) -> tuple[str, list[str]]:
    """The text without the marked passages, and those passages."""
    kept, passages, place = [], [], 0
    while (start := text.find(opener, place)) >= 0 and (end := text.find(closer, start + len(opener))) >= 0:
        kept.append(text[place:start])
        passages.append(text[start + len(opener) : end].strip())
        place = end + len(closer)
    return "".join([*kept, text[place:]]).strip(), passages


def _apart(messages: list[Json], marks: tuple[str, str]) -> Iterator[tuple[Json, list[str]]]:
    for message in messages:
        is_users = isinstance(message, dict) and message.get("role") == "user"
        rest, passages = _between(text_of_content(message.get("content")), *marks) if is_users else ("", [])
        yield (message | {"content": rest} if passages else message), passages


class Relay:
    def __init__(self, guard: Guard) -> None:
        guard._require_panel_model()
        self._guard, self.policy, self.settings = guard, guard.policy, guard.policy.serve
        if self.settings.watch and self.policy.repair:
            raise PolicyError("a server that only watches changes no reply, so it cannot repair one; choose one mode")
        self._checks_alone = Pipeline(self.policy.model_copy(update={"repair": None, "panel": None}), guard._checks)
        self.checks = guard.pipeline.checks
        self._commits = SharedCommits(guard.record)

    def warm_up(self) -> list[str]:
        """Open the ledger and load the checks' models, recording nothing. Returns what could not be loaded."""
        if self._guard.ledger is not None:
            database = self._guard.ledger._store.database
            with database.writing(create=True) as transaction:  # a ledger that cannot be written is named now
                database.is_ledger(transaction)
        findings = self._checks_alone.run(Case(**_WARM_UP)).verdict.findings
        return list(dict.fromkeys(found.message for found in findings if found.code == "model_unavailable"))

    def prompt(self, messages: list[Json], given: Mapping[str, Json]) -> Case:
        """The case of a reply to these messages, with its answer still empty."""
        known = {name: value for name, value in given.items() if value is not None}
        if self.settings.context:
            parted = list(_apart(messages, self.settings.context))
            messages = [message for message, _ in parted]
            if passages := [passage for _, passages in parted for passage in passages]:
                known["sources"] = [*(Case(**known, answer="").sources or ()), *passages]
        fields = fields_of_prompt(messages, known)
        if self.settings.system_prompt == "closed":
            fields.pop("open_sources", None)
        return Case(**fields, answer="")

    def preview(self, prompt: Case, text: str, observations: dict[str, Json]) -> Record:
        """What the checks make of a part of a reply. It is not recorded, and no chat model is called."""
        return self._checks_alone.run(prompt.model_copy(update={"answer": text}), observations, partial=True)

    def check(self, case: Case) -> list[Verdict]:
        """`Guard.check`, in a commit that other requests may share."""
        return self._commits.record([self._guard.pipeline.run(case)])

    def settle(self, prompt: Case, replies: Sequence[Said]) -> list[Verdict]:
        """A verdict for each reply, recorded in one commit."""
        return self._commits.record([self._judge(prompt, said) for said in replies])

    def _judge(self, prompt: Case, said: Said) -> Record:
        answer = said.text or (None if said.tool_calls else "")
        case = Case(**prompt.to_dict() | {"answer": answer, "tool_calls": list(said.tool_calls) or None})
        observations = dict(said.observations)
        status = read_reply({"content": said.text, "finish_reason": said.ending}).status
        if status not in ("ok", "empty"):  # so that half an answer is not admitted, now or in a replay
            observations[FIRST_CALL] = call_record("answer", [], Reply(status=status))
        return self._guard.pipeline.run(case, observations, partial=True)

    def withholds(self, verdict: Verdict) -> bool:
        if self.settings.watch or verdict.decision in ("admitted", "repaired"):
            return False
        return verdict.decision == "refused" or self.settings.unverified == "block"
