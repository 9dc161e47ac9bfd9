"""The panel: several judges, each with a role, rule on an answer at once and vote on it."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from assay.core.case import Case
from assay.core.jsontext import Json
from assay.core.verdict import Evidence
from assay.judge.request import STANCES, Item, JudgeRequest, claims_at
from assay.judge.rulings import ItemRuling, Opinion, consult, source_evidence, texts_of
from assay.judge.settings import PanelRole, PanelSettings
from assay.models.calls import Calls
from assay.text.document import Document
from assay.text.sources import Sources

_PRUNE_AT = 0.9
_PLACES = 6
_MOST_QUOTATIONS = 100
_DRESS = " \t\r\n*_`#.!\"'"
_CONFIDENCE = re.compile(r"\s*(\d{1,3}(?:\.\d{1,20})?|\.\d{1,20})\s*(%|/\s?100?(?!\d))?")


@dataclass(frozen=True)
class Vote:
    """What became of one role. With no `stance` it has no vote, and `fault` says why."""

    role: PanelRole
    stance: str | None = None
    critique: str | None = None
    confidence: float | None = None
    quotations: list[str] = field(default_factory=list)
    proposal: str | None = None
    evidence: list[Evidence] = field(default_factory=list)
    """Where its quotations stand. Empty unless every one of them is in the sources."""
    weight: float = 0.0
    pruned: str | None = None
    fault: str | None = None
    rulings: dict[Item, ItemRuling] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Json]:
        own = {name: value for name, value in vars(self).items() if name != "rulings"}
        return own | {"role": self.role.name, "evidence": [place.model_dump() for place in self.evidence]}


@dataclass(frozen=True)
class Review:
    """A panel's votes, and what they come to."""

    votes: list[Vote]

    @property
    def weights(self) -> dict[str, float]:
        by_stance = {stance: [vote.weight for vote in self.votes if vote.stance == stance] for stance in STANCES}
        return {stance: round(math.fsum(weights), _PLACES) for stance, weights in by_stance.items()}

    @property
    def stance(self) -> str | None:
        """The heaviest, or None if no vote counts."""
        weights = self.weights
        heaviest = max(STANCES, key=weights.__getitem__)
        return heaviest if weights[heaviest] else None

    @property
    def winners(self) -> list[Vote]:
        """The votes that count for the winning stance, the heaviest first."""
        counted = [vote for vote in self.votes if vote.weight and vote.stance == self.stance]
        return sorted(counted, key=lambda vote: (-vote.weight, not vote.evidence))

    @property
    def proposal(self) -> str | None:
        """That of the heaviest reviser who made one, if the panel would revise."""
        return next((vote.proposal for vote in self.winners if vote.stance == "revise" and vote.proposal), None)

    def to_dict(self) -> dict[str, Json]:
        return {"stance": self.stance, "weights": self.weights, "votes": [vote.to_dict() for vote in self.votes]}


def convene(
    panel: PanelSettings, calls: Calls, case: Case, claims: Sequence[Item] | None = None, problems: Sequence[str] = ()
) -> Review:
    """The votes on the case's answer, with rulings on `claims`, or else on all that it claims.

    `problems` are what a check or a probe has already found.
    """
    sources = Sources.of(case.sources or (), case.open_sources)
    if claims is None:
        claims = all_claims(Document(case.answer or "", sources), case.question)
    request = JudgeRequest(case, sources, claims, most_passages=panel.passages, problems=problems)
    opinions = consult(request, calls, {role.name: role.brief for role in panel.roles})
    votes = [_vote(role, opinion, request) for role, opinion in zip(panel.roles, opinions, strict=True)]
    holders = Counter(vote.stance for vote in votes)
    return Review([_weighed(vote, holders[vote.stance], trust=panel.weighting == "trust") for vote in votes])


def all_claims(answer: Document, question: str | None) -> list[Item]:
    return list(dict.fromkeys(item for claim in answer.claims(question) for item in claims_at(answer, claim.span)))


def _vote(role: PanelRole, opinion: Opinion, request: JudgeRequest) -> Vote:
    """Only a stance that is given as such counts, and two stances are none."""
    if not opinion.reply.ok:
        return Vote(role, fault=opinion.reply.fault)
    given = [value for name, value in opinion.fields if name == "stance"] or [opinion.text]
    stances = {str(value).strip(_DRESS).lower() for value in given}
    if len(stances) != 1 or (stance := stances.pop()) not in STANCES:
        return Vote(role, fault="the reply takes no one stance")
    fields = dict(opinion.fields)
    quotations, proposal = texts_of(fields.get("quotations")), fields.get("proposal")
    found = [source_evidence(request, quotation) for quotation in quotations[:_MOST_QUOTATIONS]]
    is_honest = all(found) and len(found) == len(quotations)
    found += [ruling.evidence for ruling in opinion.rulings.values()]
    return Vote(
        role,
        stance,
        critique=str(fields.get("critique") or "").strip(),
        confidence=_confidence(fields.get("confidence")),
        quotations=quotations,
        proposal=proposal.strip() or None if isinstance(proposal, str) else None,
        evidence=list(dict.fromkeys(place for places in found for place in places)) if is_honest else [],
        rulings=opinion.rulings,
    )


def _confidence(given: Json) -> float | None:
    if not (found := _CONFIDENCE.match(str(given))):
        return None
    number, scale = float(found[1]), found[2]
    whole = 10 if scale and scale.endswith("10") else 100 if scale or number > 1 else 1
    return round(number / whole, _PLACES) if number <= whole else None


def _weighed(vote: Vote, holders: int, *, trust: bool) -> Vote:
    """Under trust, the weight is (credibility + reliability + 1) / self-orientation."""
    if vote.stance is None or not trust:
        return replace(vote, weight=float(vote.stance is not None))
    confidence = vote.confidence or 0.0
    if not vote.evidence and confidence >= _PRUNE_AT and holders > 1:
        return replace(vote, pruned=f"confidence {confidence:g} with no quotation that is in the sources")
    credibility, self_orientation = (1, 0.25) if vote.evidence else (0.3, 0.25 + 0.75 * max(confidence, 0.7))
    return replace(vote, weight=round((credibility + vote.role.reliability + 1) / self_orientation, _PLACES))
