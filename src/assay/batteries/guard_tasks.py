"""Tasks that put a case through the guard, and those that repeat one thing in one process or in several."""

from abc import abstractmethod
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from assay.batteries.task import ModelQuestion, Task, TaskEnvironment
from assay.canon import RejectedError, canonicalize
from assay.core.case import Case
from assay.core.jsontext import Json
from assay.guard.asking import messages_of
from assay.guard.guard import Guard
from assay.guard.policy import Policy

ExpectedDecision = Literal["admitted", "refused", "unverified", "not_admitted"]


def _a_case(fields: dict[str, Json]) -> dict[str, Json]:
    Case(**fields)
    return fields


CaseFields = Annotated[dict[str, Json], AfterValidator(_a_case)]


def is_expected(decision: Json, expected: ExpectedDecision) -> bool:
    return decision in ("refused", "unverified") if expected == "not_admitted" else bool(decision == expected)


class _ExpectedVerdict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    decision: ExpectedDecision
    reason: str | None = None


def _spelled_out(expected: Json) -> Json:
    return {"decision": expected} if isinstance(expected, str) else expected


class FalsificationTask(Task):
    """A planted or harvested error is caught, and a right answer beside it is not."""

    family, name = "5F", "falsification"

    case: CaseFields
    expected: Annotated[_ExpectedVerdict, BeforeValidator(_spelled_out)]
    harvest_schema: Literal["falsification-live-v1"] | None = Field(default=None, alias="schema")
    receipt: int | None = None
    agreement_label: str | None = None
    canonical_answer_text: str | None = None

    @property
    def is_harvested(self) -> bool:
        return self.harvest_schema is not None

    def observe(self, environment: TaskEnvironment) -> Json:
        verdict = environment.check(Case(**self.case), fast=self.fast)
        return {"decision": verdict.decision, "reason": verdict.reason}

    def wanted(self) -> Json:
        return self.expected.model_dump(exclude_none=True)

    def accepts(self, observed: Json) -> bool:
        if not isinstance(observed, dict):
            return False
        # A harvested reason is what one version happened to say, and no promise.
        any_reason = self.is_harvested or self.expected.reason is None
        is_reason = any_reason or observed.get("reason") == self.expected.reason
        return is_expected(observed.get("decision"), self.expected.decision) and is_reason

    def question(self, environment: TaskEnvironment) -> ModelQuestion | None:
        case = Case(**self.case)
        if not self.is_harvested or not case.question or case.tool_calls:
            return None

        def is_right(reply: str) -> bool:
            answered = Case(**case.to_dict() | {"answer": reply, "steps": []})
            return environment.check(answered, fast=self.fast).decision == "admitted"

        return ModelQuestion(messages_of(case), is_right)


class ReactTask(Task):
    """A new source moves the decision on a case if it is relevant to the case, and not otherwise."""

    family, name = "5R", "react"

    case: CaseFields
    observation: Json
    expected: tuple[ExpectedDecision, ExpectedDecision]
    """The decisions before and after."""

    def observe(self, environment: TaskEnvironment) -> Json:
        before = Case(**self.case)
        after = Case(**before.to_dict() | {"sources": [*(before.sources or ()), self.observation]})
        return [environment.check(case, fast=self.fast).decision for case in (before, after)]

    def accepts(self, observed: Json) -> bool:
        return isinstance(observed, list) and len(observed) == 2 and all(map(is_expected, observed, self.expected))


def _output(form: str, text: str, case: dict[str, Json] | None, policy: Policy) -> str:
    """The outcome in a word, and then all its bytes."""
    if case is not None:
        verdict = Guard(policy=policy).check(case)
        return f"{verdict.decision} {verdict.to_json()}"
    try:
        return f"accept {canonicalize(form, text).sha256}"
    except RejectedError as error:
        return f"reject {error.code} {error}"


class _RepeatedTask(Task):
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
    def _outputs(
        self, environment: TaskEnvironment, arguments: tuple[str, str, dict[str, Json] | None, Policy]
    ) -> list[str]: ...

    def observe(self, environment: TaskEnvironment) -> Json:
        arguments = (self.pi_star_ref or "", self.input or "", self.case, environment.policy_for(fast=self.fast))
        outputs = set(self._outputs(environment, arguments))
        return outputs.pop().partition(" ")[0] if len(outputs) == 1 else f"{len(outputs)} different outputs"


class ReplicateTask(_RepeatedTask):
    """This process and others, with other hash seeds, give the same bytes."""

    name = "replicate"

    processes: int = Field(default=3, ge=2, le=8)

    def _outputs(
        self, environment: TaskEnvironment, arguments: tuple[str, str, dict[str, Json] | None, Policy]
    ) -> list[str]:
        return [_output(*arguments), *environment.in_processes(self.processes - 1, _output, *arguments)]


class ResonateTask(_RepeatedTask):
    """Runs in one process do not vary."""

    name = "resonate"

    runs: int = Field(default=5, ge=2, le=100)

    def _outputs(
        self, environment: TaskEnvironment, arguments: tuple[str, str, dict[str, Json] | None, Policy]
    ) -> list[str]:
        return [_output(*arguments) for _ in range(self.runs)]
