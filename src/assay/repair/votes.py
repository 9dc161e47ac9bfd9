"""Counting a panel's votes: who is pruned, what each weighs, and which stance wins."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from assay.core.jsontext import Json
from assay.repair.ballots import STANCES, Ballot, Stance
from assay.repair.settings import Role
from assay.text.passages import Passage

_PRUNE_AT = 0.9
_PLACES = 6


@dataclass(frozen=True)
class Vote:
    """What became of one role. With no `ballot` it has no vote, and `fault` says why."""

    role: Role
    ballot: Ballot | None = None
    fault: str | None = None
    passages: list[Passage] = field(default_factory=list)
    """Where its quotations stand. Empty unless every one of them is in the sources."""
    weight: float = 0.0
    pruned: str | None = None

    @property
    def stance(self) -> Stance | None:
        return self.ballot.stance if self.ballot else None

    def to_dict(self) -> dict[str, Json]:
        said = vars(self.ballot) if self.ballot else dict.fromkeys(vars(Ballot("reject"))) | {"quotations": []}
        evidence = [passage.evidence().model_dump() for passage in self.passages]
        counted = {"evidence": evidence, "weight": self.weight, "pruned": self.pruned, "fault": self.fault}
        return {"role": self.role.name, **said, **counted}


@dataclass(frozen=True)
class Review:
    """A panel's votes, and what they come to."""

    votes: list[Vote]

    @property
    def weights(self) -> dict[Stance, float]:
        by_stance = {stance: [vote.weight for vote in self.votes if vote.stance == stance] for stance in STANCES}
        return {stance: round(math.fsum(weights), _PLACES) for stance, weights in by_stance.items()}

    @property
    def stance(self) -> Stance | None:
        """The heaviest, or None if no vote counts."""
        weights = self.weights
        heaviest = max(STANCES, key=weights.__getitem__)
        return heaviest if weights[heaviest] else None

    @property
    def winners(self) -> list[Vote]:
        """The votes that count for the winning stance, the heaviest first."""
        counted = [vote for vote in self.votes if vote.weight and vote.stance == self.stance]
        return sorted(counted, key=lambda vote: (-vote.weight, not vote.passages))

    @property
    def proposal(self) -> str | None:
        """That of the heaviest reviser who made one, if the panel would revise."""
        proposals = (vote.ballot.proposal for vote in self.winners if vote.ballot and vote.stance == "revise")
        return next(filter(None, proposals), None)

    def to_dict(self) -> dict[str, Json]:
        return {"stance": self.stance, "weights": self.weights, "votes": [vote.to_dict() for vote in self.votes]}


def count(votes: Sequence[Vote], *, trust: bool) -> Review:
    holders = Counter(vote.stance for vote in votes)
    return Review([_by_trust(vote, holders[vote.stance]) if trust else _as_one(vote) for vote in votes])


def _as_one(vote: Vote) -> Vote:
    return replace(vote, weight=1.0) if vote.ballot else vote


def _by_trust(vote: Vote, holders: int) -> Vote:
    """The weight is (credibility + reliability + 1) / self-orientation."""
    if vote.ballot is None:
        return vote
    confidence = vote.ballot.confidence or 0.0
    if not vote.passages and confidence >= _PRUNE_AT and holders > 1:
        return replace(vote, pruned=f"confidence {confidence:g} with no quotation that is in the sources")
    credibility, self_orientation = (1, 0.25) if vote.passages else (0.3, 0.25 + 0.75 * max(confidence, 0.7))
    return replace(vote, weight=round((credibility + vote.role.reliability + 1) / self_orientation, _PLACES))
