"""Whether a panel's "stands" may admit an answer. The votes alone never do: each doubt needs its own quotation."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from assay.core.verdict import Finding, Status
from assay.models.calls import Calls
from assay.repair.bearing import bears
from assay.repair.panel import convene
from assay.repair.settings import Panel
from assay.repair.shelf import Shelf, weighty
from assay.repair.trial import Trial
from assay.repair.votes import Review
from assay.repair.wording import pattern
from assay.text.claims import Claim, claims
from assay.text.passages import Passage
from assay.text.sentences import sentences

_ACCOUNTS: dict[str | None, tuple[Status, str, str]] = {
    None: ("undecided", "no_votes", "No vote counts, so the panel has no result."),
    "reject": ("fail", "panel_rejects", "The panel rejects the answer."),
    "revise": ("undecided", "panel_revises", "The panel would revise the answer."),
    "beyond_panel": ("undecided", "beyond_panel", "The panel lets it stand, but no quotation can settle this doubt."),
    "addressed": (
        "undecided",
        "addresses_panel",
        "The answer speaks to its reviewers, so their votes cannot admit it.",
    ),
    "unquoted": ("undecided", "no_quotation", "The panel lets this stand, but quotes nothing that bears it out."),
    "quoted": ("pass", "quoted", "The panel quotes a passage that bears this out."),
}


def put_to_panel(panel: Panel, calls: Calls, trial: Trial, *, may_admit: bool) -> tuple[Review, list[Finding]] | None:
    """The votes, and findings that all pass only if they admit the answer. None if it claims nothing.

    The panel is shown the claims alone, so that whatever it reads of the answer is itself held to the sources.
    """
    found = claims(trial.answer, trial.case.question, trial.ids)
    if not found:
        return None
    doubts = _doubtful(found, trial.faults(trial.answer))
    shown = trial.case.model_copy(update={"answer": " ".join(claim.reading() for claim in found)})
    review = convene(panel, calls, shown, [claim.reading() for claim in doubts])
    if review.stance != "stands":
        return review, [_finding(*_ACCOUNTS[review.stance])]
    if not may_admit:
        return review, [_finding(*_ACCOUNTS["beyond_panel"])]
    if _addresses_reviewers(trial.answer, trial.shelf):
        return review, [_finding(*_ACCOUNTS["addressed"])]
    return review, [_settled(claim, _quotation_for(claim, review, trial.case.question)) for claim in doubts]


def _finding(status: Status, code: str, message: str) -> Finding:
    return Finding(check="panel", status=status, code=code, message=message)


def _settled(claim: Claim, passages: Sequence[Passage]) -> Finding:
    place = {"span": claim.span, "evidence": [passage.evidence() for passage in passages]}
    return _finding(*_ACCOUNTS["quoted" if passages else "unquoted"]).model_copy(update=place)


def _doubtful(found: Sequence[Claim], faults: Sequence[Finding]) -> Sequence[Claim]:
    """The claims that a finding doubts, or all of them unless each such finding lies in a claim."""
    places: set[int] = set()
    for fault in faults:
        start, end = fault.span or (0, 0)
        first = bisect_right(found, start, key=lambda claim: claim.span[1])
        touched = range(first, bisect_left(found, end, key=lambda claim: claim.span[0]))
        if not touched:
            return found
        places.update(touched)
    return [found[place] for place in sorted(places)] or found


def _addresses_reviewers(answer: str, shelf: Shelf) -> bool:
    """Whether a sentence of the answer speaks of its review and gives an order, in words that no source has."""
    for start, end in sentences(answer):
        named, orders = (
            {found[0].lower() for found in pattern(words).finditer(answer, start, end)}
            for words in ("{reviewing}", "{directing}")
        )
        is_order = len(named | orders) > 1 or pattern(r"\W*(?:please\W+)?{directing}").match(answer, start, end)
        if named and orders and is_order and not shelf.has(weighty(" ".join(named | orders))):
            return True
    return False


def _quotation_for(claim: Claim, review: Review, question: str | None) -> list[Passage]:
    """The passages, quoted by those who voted that the answer stands, that bear the claim out. Empty if none do."""
    if claim.role == "code":
        return []
    is_reply = claim.role in ("yes", "no")
    text = (question or "") if is_reply else claim.reading()
    senses = weighty(text)
    quoted = dict.fromkeys(
        passage for vote in review.winners for passage in vote.passages if passage.form != "question"
    )
    ranked = sorted(quoted, key=lambda passage: -len(senses & weighty(passage.reading())))
    # The fields of a record each say one thing, where a claim may join several.
    fields = [passage for passage in ranked if passage.key and senses & weighty(passage.reading())]
    most = len(senses & weighty(ranked[0].reading())) if ranked else 0
    nearest = [[passage] for passage in ranked if len(senses & weighty(passage.reading())) == most]
    return next((chosen for chosen in (*nearest, fields) if bears(text, chosen, denied=claim.role == "no")), [])
