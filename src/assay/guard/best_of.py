"""Best of n: the answer that most candidates agree on, if it leads by a margin."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import TYPE_CHECKING, Any

from assay.choice.rule import Choice, setting
from assay.choice.scores import choose
from assay.core.case import Case
from assay.core.errors import InputError
from assay.core.verdict import Verdict
from assay.grading import same_answer

if TYPE_CHECKING:
    from assay.ledger import Ledger

MAX_CANDIDATES = 256
"""Each pair is compared."""

_PREFERRED = ("admitted", "repaired", "unverified")


@dataclass(frozen=True)
class BestOf:
    """True only if an answer was picked. Agreement is no check: `verdict` says what the checks made of it."""

    verdict: Verdict | None
    """Of the picked group's best candidate."""
    choice: Choice
    """Each group goes by its best candidate's text, and scores its share of the candidates that were kept."""
    groups: list[list[int]]
    """Indexes into `verdicts`, in the order of the ranking, and each with its best candidate first."""
    verdicts: list[Verdict]

    @property
    def answer(self) -> str | None:
        return self.choice.label

    def __bool__(self) -> bool:
        return bool(self.choice)


def _families(texts: Sequence[str], question: str | None) -> dict[str, frozenset[str]]:
    """For each text, those that count as the same answer.

    Equality need not carry over: "25" equals both "25 mg" and "25 g". Where it would join two texts that are known to
    differ, only texts that equal just the same others stay together.
    """
    equal = {text: {text} for text in texts}
    joined = {text: frozenset([text]) for text in texts}
    different = []
    for one, other in combinations(sorted(texts), 2):
        if same := same_answer(one, other, question=question):
            equal[one].add(other)
            equal[other].add(one)
            family = joined[one] | joined[other]
            joined |= dict.fromkeys(family, family)
        elif same is not None:
            different.append((one, other))
    for family in {joined[one] for one, other in different if other in joined[one]}:
        joined |= {text: frozenset(other for other in family if equal[other] == equal[text]) for text in family}
    return joined


def _groups(verdicts: Sequence[Verdict], question: str | None) -> list[list[int]]:
    """Nothing here turns on the order of the candidates."""
    said = {n: one.answer for n, one in enumerate(verdicts) if one.answer and one.answer.strip()}
    kept = {n: text for n, text in said.items() if verdicts[n].decision != "refused"}
    families = _families(list(set(kept.values())), question)
    groups: dict[frozenset[str], list[int]] = {}
    for n in sorted(kept, key=lambda n: (_PREFERRED.index(verdicts[n].decision), -verdicts[n].score, kept[n])):
        groups.setdefault(families[kept[n]], []).append(n)
    return sorted(groups.values(), key=len, reverse=True)


def best_of(
    check_many: Callable[[list[Case]], list[Verdict]],
    ledger: "Ledger | None",
    answers: Iterable[Any],
    fields: Mapping[str, Any],
    *,
    delta: float,
) -> BestOf:
    """Check each answer as a case with these `fields`, drop the refused and the empty, and let the rest vote."""
    if isinstance(answers, str | Mapping) or "answer" in fields:
        raise InputError("give the candidate answers as a list, and no other `answer`")
    cases = [Case(**fields, answer="" if answer is None else answer) for answer in answers]
    if len(cases) > MAX_CANDIDATES:
        raise InputError(f"{len(cases):,} candidates are past the limit of {MAX_CANDIDATES}")
    delta = setting("delta", delta, least=0)
    verdicts = check_many(cases)
    groups = _groups(verdicts, cases[0].question if cases else None)
    votes = sum(map(len, groups))
    shares = [(verdicts[group[0]], len(group) / votes) for group in groups]
    choice = choose({str(best.answer): share for best, share in shares}, delta=delta)
    if ledger and verdicts and all(verdict.receipt is not None for verdict in verdicts):
        # By receipt and not by text, so that erasing a verdict leaves no copy of its answer.
        by_receipt = {f"verdict {best.receipt}": share for best, share in shares}
        recorded = choose(by_receipt, delta=delta, ledger=ledger, tags=cases[0].tags)
        choice = replace(choice, receipt=recorded.receipt)
    return BestOf(shares[0][0] if choice else None, choice, groups, verdicts)
