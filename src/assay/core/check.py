"""The interface that every check, built in or not, joins the guard through."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from threading import Event
from typing import TYPE_CHECKING, ClassVar, Literal

from pydantic import BaseModel, ConfigDict

from assay.core.case import Case
from assay.core.errors import AssayError
from assay.core.jsontext import Json, digest
from assay.core.verdict import CheckEvent, Finding

if TYPE_CHECKING:
    from assay.text.document import Document, TextCache
    from assay.text.sources import Sources

Part = Literal["text", "tool_calls"]
"""What a model says (its answer and steps), or what it does."""

Scope = Literal["claim", "answer", "reply", "final_answer"]
Fix = Literal["edit", "rewrite", "none"]


@dataclass(frozen=True)
class ModelRef:
    """A local model that a check needs, so that it can be fetched and loaded before the first case."""

    name: str
    loader: Callable[[str, str], object]
    """Takes the name and the provider, and keeps what it loads. Raises if the model cannot be loaded."""
    provider: str = "CPUExecutionProvider"


@dataclass(frozen=True)
class Outcome:
    """What one check makes of one case.

    An estimating check gives a `score` in (-1, 1), where (1 + score) / 2 is its probability that the answer is
    right. An exact check gives none, and the guard scores its findings. No findings means nothing to judge.
    """

    findings: Sequence[Finding] = ()
    score: float | None = None
    events: Sequence[CheckEvent] = ()


class NotRecordedError(AssayError):
    """A replay asked for a model output or time-out that the record does not hold."""


class CheckCancelled(BaseException):
    """No one waits for the verdict any more. It is no `Exception`, so that a check does not take it for a fault."""


@dataclass
class Context:
    """What the guard tells the checks of one case, and where they put what cannot be computed again."""

    fast: bool = False
    """Use no model."""
    admit_at: float = 0.4
    refuse_at: float = -0.4
    observations: dict[str, Json] = field(default_factory=dict)
    replaying: bool = False

    case: Case | None = None
    """The case that is being checked. The guard sets it before it runs a check."""
    parsed: "TextCache | None" = None
    """What has been parsed so far. Contexts that are given the same one parse each source once between them."""
    stop: Event | None = None
    """Once it is set, the next check or call of a model raises `CheckCancelled`."""

    def raise_if_stopped(self) -> None:
        if self.stop is not None and self.stop.is_set():
            raise CheckCancelled

    @property
    def answer(self) -> "Document":
        """The case's answer, parsed once for all checks."""
        return self.read(self._case.answer or "")

    @property
    def sources(self) -> "Sources":
        """The case's sources, parsed once for all checks."""
        return self.text_cache().sources(self._case.sources or (), self._case.open_sources)

    def read(self, text: str) -> "Document":
        """Any other text of the case, such as a step's, parsed once for all checks."""
        return self.text_cache().document(text, self.sources)

    def text_cache(self) -> "TextCache":
        """Made on first use, so that a check which reads no prose does not load the readers."""
        if self.parsed is None:
            from assay.text.document import TextCache

            self.parsed = TextCache()
        return self.parsed

    @property
    def _case(self) -> Case:
        if self.case is None:
            raise AssayError("this context has no case; make it with `Context(case=case)`")
        return self.case

    def observe(self, kind: str, request: Json, compute: Callable[[], Json]) -> Json:
        """The JSON that `compute` gives for `request`, recorded with the verdict.

        Whatever rests on a model, a network or a clock goes through here, its failures too, as values. A replay
        then takes it from the record and never calls `compute`.
        """
        key = f"{kind}:{digest(request)[:32]}"
        if key not in self.observations:
            self.raise_if_stopped()
            if self.replaying:
                raise NotRecordedError(f"the record holds no `{kind}` output for this input")
            self.observations[key] = compute()
        return self.observations[key]


class Check(BaseModel):
    """A rule. Its fields are its settings, which a policy gives under `[checks.NAME]`."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    name: ClassVar[str]
    version: ClassVar[str]
    """Changed whenever the same case and settings may get another outcome."""
    can_admit: ClassVar[bool] = False
    """Whether a pass shows that the answer is right, and not only that it is free of one kind of fault."""
    scope: ClassVar[Scope] = "answer"
    """What it judges.

    `claim`: each sentence by itself, so a stream may release the sentences that have passed.
    `answer`: a whole answer, or the whole of any step.
    `reply`: the answer to the question, so not a step on the way to it unless that has a question of its own.
    `final_answer`: only what a run ends with.
    """
    fix: ClassVar[Fix] = "edit"
    """What may repair its faults: an `edit` (or a rewrite), only a model's `rewrite`, or `none`."""
    compares_reference: ClassVar[bool] = False
    """Whether its doubts and estimates are about the case's `reference`, so that the judge may settle them."""
    shared_settings: ClassVar[tuple[str, ...]] = ()
    """Settings that it takes, unless its own table has them, from the table of an earlier check that shares them."""

    @property
    def admits(self) -> Part | None:
        """The part of a case that a pass speaks for. A case is admitted only when each of its parts is."""
        return "text" if self.can_admit else None

    @property
    def judges_support(self) -> bool:
        """Whether it admits text claim by claim, on the evidence of the sources."""
        return self.scope == "claim" and self.admits == "text"

    @property
    def takes_sources_as_open(self) -> bool:
        """Whether a claim that no source makes is only a doubt to it, and so to the judge in its place."""
        return False

    def holding_questions(self, case: Case) -> dict[int, str]:
        """For each call that acts, by index, what to ask the user if the judge objects to it."""
        return {}

    def models(self) -> list[ModelRef]:
        """The local models that it runs, unless the policy is `fast`."""
        return []

    @abstractmethod
    def run(self, case: Case, context: Context) -> Outcome | None:
        """Judge the case, or return None if it lacks what this check needs. Called from any thread."""
