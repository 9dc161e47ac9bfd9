"""Tasks on reading claims and their pointers, and on holding a claim against a source."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from assay.batteries.task import Task, TaskEnvironment
from assay.canon import RejectedError, canonicalize
from assay.checks.citations.scope import citations, scopes
from assay.core.case import Case
from assay.core.jsontext import Json, loads
from assay.text.citations import blank_marks, find_marks
from assay.text.claims import claims
from assay.text.facts.match import follows
from assay.text.facts.reader import read_facts
from assay.text.markup import squeeze
from assay.text.words import fold, read_words, senses_of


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
