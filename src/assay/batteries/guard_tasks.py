"""Tasks on reading claims, on putting a case through the guard, and on getting the same result again."""

from abc import abstractmethod
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from assay.batteries.task import ModelQuestion, Task, TaskEnvironment
from assay.canon import RejectedError, canonicalize
from assay.checks.citations.scope import citations, scopes
from assay.core.case import Case
from assay.core.jsontext import Json, loads
from assay.guard.asking import messages_of
from assay.guard.guard import Guard
from assay.guard.policy import Policy
from assay.text.citations import blank_marks, find_marks
from assay.text.claims import claims
from assay.text.facts.match import follows
from assay.text.facts.reader import read_facts
from assay.text.markup import squeeze
from assay.text.words import fold, read_words, senses_of

ExpectedDecision = Literal["admitted", "refused", "unverified", "not_admitted"]


class _ExpectedClaim(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    claim: str
    pointers: list[int] = Field(default_factory=list)


class _ParsingTask(Task):
    family = "5F"

    input: str
    expected: list[_ExpectedClaim]

    def wanted(self) -> Json:
        return [claim.model_dump() for claim in self.expected]


class FunctionTask(_ParsingTask):
    """Marked-up text is parsed into the expected claims and pointers. A rejected text has none."""

    name = "function"

    def observe(self, environment: TaskEnvironment) -> Json:
        try:
            lattice = canonicalize(self.pi_star_ref or "claim-lattice@v1", self.input)
        except RejectedError:
            return []
        return [loads(line) for line in lattice.text.split("\n") if line]


class FormulateTask(_ParsingTask):
    """Loose text is parsed as `grounding` and `citations` parse it."""

    name = "formulate"

    def observe(self, environment: TaskEnvironment) -> Json:
        cited = scopes(blank_marks(self.input), citations(self.input, find_marks(self.input)), "")
        labels = {scope.sentence.span: scope.labels_of_sentence for scope in cited}
        return [
            {"claim": squeeze(claim.text).rstrip(".!"), "pointers": sorted(map(int, labels.get(claim.span, ())))}
            for claim in claims(self.input)
        ]


class SynthesisTask(Task):
    """The steps that do not rest on the facts they cite are found, and no others."""

    family, name = "5S", "synthesis"

    facts: list[str] = Field(min_length=1)
    steps: list[str] = Field(min_length=1)
    expected: list[bool]

    def observe(self, environment: TaskEnvironment) -> Json:
        return [self._rests(step, environment) for step in self.steps]

    def _rests(self, step: str, environment: TaskEnvironment) -> bool:
        verdict = environment.check(Case(answer=step, sources=self.facts), fast=self.fast)
        cited = {finding.status for finding in verdict.findings if finding.kind in ("citation", "quotation")}
        return verdict.decision == "admitted" and cited == {"pass"}


def _entities_match(claim: str, source: str) -> bool:
    """The claim has a figure or a name, and the source has each."""
    figures, known = read_facts(claim), read_facts(source)
    names = {word.stem for word in read_words(claim) if word.kind == "content" and word.text[0].isupper()}
    supported = all(any(follows(figure, fact) for fact in known) for figure in figures)
    return bool(figures or names) and supported and names <= {word.stem for word in read_words(source)}


class TriangulationTask(Task):
    """Enough of four ways to match a claim with a source agree that it is there, or too few do."""

    family, name = "5T", "triangulation"

    claim: str
    source: str
    needed: int = Field(default=3, ge=1, le=4)
    expected: Literal["agree", "disagree"]

    def observe(self, environment: TaskEnvironment) -> Json:
        claim, source = (fold(canonicalize("text@v1", text).text) for text in (self.claim, self.source))
        said, known = senses_of(self.claim), senses_of(self.source)
        votes = {
            "substring": claim.rstrip(".") in source,
            "token_subset": said <= known,
            "token_overlap": 2 * len(said & known) >= len(said),
            "entity_match": _entities_match(self.claim, self.source),
        }
        return [name for name, agrees in votes.items() if agrees and said]

    def accepts(self, observed: Json) -> bool:
        return isinstance(observed, list) and (len(observed) >= self.needed) == (self.expected == "agree")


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
