"""Tasks that do one thing several times, in one process or in several."""

from abc import abstractmethod
from typing import Literal, Self

from pydantic import Field, model_validator

from assay.batteries.bench import Bench
from assay.batteries.cases import CaseFields
from assay.batteries.task import Task
from assay.canon import RejectedError, canonicalize
from assay.core.jsontext import Json
from assay.guard.guard import Guard
from assay.guard.policy import Policy


def _output(form: str, text: str, case: dict[str, Json] | None, policy: Policy) -> str:
    """The outcome in a word, and then all its bytes."""
    if case is not None:
        verdict = Guard(policy=policy).check(case)
        return f"{verdict.decision} {verdict.to_json()}"
    try:
        return f"accept {canonicalize(form, text).sha256}"
    except RejectedError as error:
        return f"reject {error.code} {error}"


class _Repeated(Task):
    """`expected` keeps a product that fails in the same way each time from passing."""

    family = "5R"

    input: str | None = None
    case: CaseFields | None = None
    expected: Literal["accept", "reject", "admitted", "refused", "unverified"]

    @model_validator(mode="after")
    def _have_one_subject(self) -> Self:
        if (self.case is None) == (self.input is None or self.pi_star_ref is None):
            raise ValueError("give either a `case`, or an `input` with its `pi_star_ref`")
        return self

    @abstractmethod
    def _outputs(self, bench: Bench, arguments: tuple[str, str, dict[str, Json] | None, Policy]) -> list[str]: ...

    def observe(self, bench: Bench) -> Json:
        arguments = (self.pi_star_ref or "", self.input or "", self.case, bench.policy_for(fast=self.fast))
        outputs = set(self._outputs(bench, arguments))
        return outputs.pop().partition(" ")[0] if len(outputs) == 1 else f"{len(outputs)} different outputs"


class Replicate(_Repeated):
    """This process and others, with other hash seeds, give the same bytes."""

    name = "replicate"

    processes: int = Field(default=3, ge=2, le=8)

    def _outputs(self, bench: Bench, arguments: tuple[str, str, dict[str, Json] | None, Policy]) -> list[str]:
        return [_output(*arguments), *bench.in_processes(self.processes - 1, _output, *arguments)]


class Resonate(_Repeated):
    """Runs in one process do not vary."""

    name = "resonate"

    runs: int = Field(default=5, ge=2, le=100)

    def _outputs(self, bench: Bench, arguments: tuple[str, str, dict[str, Json] | None, Policy]) -> list[str]:
        return [_output(*arguments) for _ in range(self.runs)]
