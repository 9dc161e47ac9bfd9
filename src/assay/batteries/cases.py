"""Tasks that put a case through the guard."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from assay.batteries.bench import Bench
from assay.batteries.task import Question, Task
from assay.core.case import Case
from assay.core.jsontext import Json
from assay.guard.asking import messages_of

Ruling = Literal["admitted", "refused", "unverified", "not_admitted"]


def _a_case(fields: dict[str, Json]) -> dict[str, Json]:
    Case(**fields)
    return fields


CaseFields = Annotated[dict[str, Json], AfterValidator(_a_case)]


def is_ruled(decision: Json, ruling: Ruling) -> bool:
    return decision in ("refused", "unverified") if ruling == "not_admitted" else bool(decision == ruling)


class _Expected(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    decision: Ruling
    reason: str | None = None


def _spelled_out(expected: Json) -> Json:
    return {"decision": expected} if isinstance(expected, str) else expected


class Falsification(Task):
    """A planted or harvested error is caught, and a right answer beside it is not."""

    family, name = "5F", "falsification"

    case: CaseFields
    expected: Annotated[_Expected, BeforeValidator(_spelled_out)]
    harvest_schema: Literal["falsification-live-v1"] | None = Field(default=None, alias="schema")
    receipt: int | None = None
    agreement_label: str | None = None
    canonical_answer_text: str | None = None

    @property
    def is_harvested(self) -> bool:
        return self.harvest_schema is not None

    def observe(self, bench: Bench) -> Json:
        verdict = bench.check(Case(**self.case), fast=self.fast)
        return {"decision": verdict.decision, "reason": verdict.reason}

    def wanted(self) -> Json:
        return self.expected.model_dump(exclude_none=True)

    def accepts(self, observed: Json) -> bool:
        if not isinstance(observed, dict):
            return False
        # A harvested reason is what one version happened to say, and no promise.
        any_reason = self.is_harvested or self.expected.reason is None
        is_reason = any_reason or observed.get("reason") == self.expected.reason
        return is_ruled(observed.get("decision"), self.expected.decision) and is_reason

    def question(self, bench: Bench) -> Question | None:
        case = Case(**self.case)
        if not self.is_harvested or not case.question or case.tool_calls:
            return None

        def is_right(reply: str) -> bool:
            answered = Case(**case.to_dict() | {"answer": reply, "steps": []})
            return bench.check(answered, fast=self.fast).decision == "admitted"

        return Question(messages_of(case), is_right)


class React(Task):
    """A new source moves the decision on a case if it bears on the case, and not otherwise."""

    family, name = "5R", "react"

    case: CaseFields
    observation: Json
    expected: tuple[Ruling, Ruling]
    """The decisions before and after."""

    def observe(self, bench: Bench) -> Json:
        before = Case(**self.case)
        after = Case(**before.to_dict() | {"sources": [*(before.sources or ()), self.observation]})
        return [bench.check(case, fast=self.fast).decision for case in (before, after)]

    def accepts(self, observed: Json) -> bool:
        return isinstance(observed, list) and len(observed) == 2 and all(map(is_ruled, observed, self.expected))
