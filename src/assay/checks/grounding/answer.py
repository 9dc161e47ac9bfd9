"""From the claims of an answer to its findings and its score."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from assay.checks.grounding.assess import UNKNOWN, Assessment, Reader, assess
from assay.checks.grounding.directions import beyond_directions
from assay.checks.grounding.estimate import joint, weights
from assay.checks.grounding.evidence import Dossier
from assay.checks.grounding.index import Index
from assay.checks.grounding.query import Conversation, Query
from assay.core.case import Case
from assay.core.check import Context, Outcome
from assay.core.jsontext import Json
from assay.core.verdict import Finding, Status
from assay.text.citations import citation_targets, ids_of
from assay.text.claims import Claim, asserted, claims

_PLACES = 4
_SUREST = 0.999


def judge(case: Case, reader: Reader, *, is_open: bool) -> Outcome:
    sources = case.sources or []
    index, talk = Index(sources), Conversation(case.question, case.history)
    ids = ids_of(citation_targets(sources, case.open_sources))
    assessed = [
        (step, _when_open(assessment, text, sources) if is_open else assessment)
        for step, text in case.texts()
        for assessment in _assess_all(claims(text, talk.question, ids), index, talk, reader)
    ]
    if not assessed:
        return Outcome()
    chances = [assessment.probability for _, assessment in assessed]
    # A claim that could not be weighed makes the answer unknown, and no likelier to be wrong than the others do.
    chance = min(*chances, joint((one for one in chances if one != UNKNOWN), weights()["decay"]))
    if is_open and min(chances) >= UNKNOWN:  # many small doubts do not add up to a contradiction
        chance = max(chance, UNKNOWN)
    weakest = min(range(len(chances)), key=lambda place: (chances[place] == UNKNOWN, chances[place]))
    # The weakest claim answers for the doubt of them all, so that the findings always account for the score.
    chances[weakest] = chance if chance != UNKNOWN else chances[weakest]
    findings = [_finding(*pair, own, reader.context) for pair, own in zip(assessed, chances, strict=True)]
    return Outcome(findings, _score(chance))


def _assess_all(found: Sequence[Claim], index: Index, talk: Conversation, reader: Reader) -> Iterator[Assessment]:
    is_explained = any(claim.role not in ("yes", "no") for claim in found)
    for claim in asserted(found, talk.question):
        dossier = Dossier(Query(claim, talk), index)
        if not (is_explained and claim.role in ("yes", "no")):
            yield assess(dossier, reader)
        elif _outruns_its_reasons(dossier) and (assessment := assess(dossier, reader)).probability <= UNKNOWN:
            yield assessment


def _outruns_its_reasons(reply: Dossier) -> bool:
    """A "yes" or "no" with reasons rests on them, unless the sources deny it or know nothing of what it affirms."""
    is_denied = any(
        clash.code in ("negation_mismatch", "field_mismatch") and clash.strength == 1 for clash in reply.clashes
    )
    return is_denied or (reply.query.claim.role == "yes" and len(reply.query.senses) > 1 and not reply.known)


def _when_open(assessment: Assessment, text: str, sources: Sequence[Json]) -> Assessment:
    """Open sources need not say everything: only a claim that they contradict is a fault."""
    if assessment.probability >= UNKNOWN:
        return assessment
    against = beyond_directions(assessment.against, text, sources)
    return assessment if against.is_contradiction else Assessment(UNKNOWN, against, bar=against)


def _finding(step: int | None, assessment: Assessment, chance: float, context: Context) -> Finding:
    status: Status = "undecided"
    if _score(chance) <= context.refuse_at and assessment.probability != UNKNOWN:
        status, account = "fail", assessment.against
    elif assessment.support is None:
        account = assessment.bar or assessment.against
    elif _score(chance) >= context.admit_at:
        status, account = "pass", assessment.support
    else:
        account = replace(assessment.support, code="low_margin", message="The sources may not bear this out.")
    return Finding(check="grounding", status=status, step=step, **vars(account))


def _score(chance: float) -> float:
    return round(2 * min(max(chance, 1 - _SUREST), _SUREST) - 1, _PLACES)
