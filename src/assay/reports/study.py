"""A study's analysis as a person reads it."""

from collections.abc import Iterator

from assay.compare.study import FEWEST_PAIRS
from assay.compare.study.analysis import CONFIDENCE, COUNTS, LEAST_CORRELATION, Analysis, Graduation, Trust
from assay.reports.blocks import Section, Table, listing, one_line, paragraph, share, table
from assay.reports.text import sections_text

_WEAK_AGREEMENT = 0.2
_DECISIONS = {
    "better": "The raters prefer the new arm",
    "worse": "The raters prefer the old arm",
    "inconclusive": "The votes do not show which arm the raters prefer",
}
_UNMET = {
    "pairs": f"under {FEWEST_PAIRS} pairs",
    "correlation": f"under {LEAST_CORRELATION}",
    "interval": "may be 0",
    "trust_unrated": "too few trust ratings",
    "trust": "trust may be worse",
}


def _range(interval: tuple[float, float]) -> str:
    return f"{interval[0]:+.2f} to {interval[1]:+.2f}"


def _trust(trust: Trust | None) -> str:
    return f"{trust.mean:+.2f} ({_range(trust.interval)})" if trust else "-"


def _agreement(found: Analysis) -> str:
    if found.kappa is None:
        return "Fleiss' kappa is undefined: no pair has two votes, or all such votes are alike."
    doubt = " The raters agree little more than by chance." if found.kappa < _WEAK_AGREEMENT else ""
    return f"Fleiss' kappa is {found.kappa:.3f}.{doubt}"


def _headline(found: Analysis) -> Iterator[str]:
    pairs, graduated = found.preference, [one.signal for one in found.signals if one.graduates]
    yield f"Signals that graduate: {', '.join(graduated)}." if graduated else "No signal graduates."
    yield f"{_DECISIONS[pairs.decision]}: new won {pairs.new:,} pairs, old {pairs.old:,}, and {pairs.tied:,} were tied."
    low, high = pairs.interval
    yield f"The new arm's share of the decided pairs is {low:.0%} to {high:.0%} (95%; p = {pairs.p_value:.3g})."
    yield _agreement(found)
    if found.trust:
        yield f"Trust, new less old, is {_trust(found.trust)} on the scale of 1 to 5."


def _outcome(one: Graduation) -> str:
    if one.spearman is None:
        return "no: it or the votes never vary"
    return "graduates" if one.graduates else f"no: {', '.join(_UNMET[criterion] for criterion in one.unmet)}"


def _signals(found: Analysis) -> Section:
    rows = [
        (one.signal, f"{one.spearman:+.2f}", _range(one.interval), _trust(one.trust), _outcome(one))
        if one.interval
        else (one.signal, "-", "-", "-", _outcome(one))
        for one in found.signals
    ]
    headings = ("signal", "#Spearman", f"#{CONFIDENCE:.1%} interval", "#trust where it is higher", "")
    return Section("", blocks=[Table(headings, rows)])


def _votes(found: Analysis) -> Iterator[Section]:
    rows = [*found.raters.items(), ("all", found.votes)]
    yield table(("votes", *COUNTS), [(name, *(f"{of[kind]:,}" for kind in COUNTS)) for name, of in rows])
    sides = found.sides
    yield paragraph(
        f"{share(found.pairs_with_votes, found.pairs)} pairs have a vote.",
        f"Text A got {sides['a']:,} votes and text B {sides['b']:,}; {sides['tie']:,} were ties.",
        *[f"The raters' comments ({len(found.comments):,}) are in --format json."] * bool(found.comments),
    )
    faults = [f"{gap.rater}: {gap.cause}" for gap in found.gaps if gap.kind != "missing"] + found.bad_rows
    yield from listing("Not counted", [*map(one_line, faults)])


def _gates(found: Analysis) -> Iterator[str]:
    for signal, gate in ((one.signal, one.gate) for one in found.signals if one.gate):
        passed = f"{gate.passes_preferred:.0%} of this study's preferred texts and {gate.passes_others:.0%}"
        yield f"A gate of {gate.at_least} on {signal} passes {passed} of the others."
    yield f"To gate answers, add these lines to your policy:\n\n{(found.policy or '').rstrip()}"


def describe_study(found: Analysis) -> str:
    if not found.pairs_with_votes:
        waiting = paragraph("There are no votes yet. Put the filled sheets in the study's `sheets` folder.")
        return sections_text([waiting, *_votes(found)])
    gates = [paragraph(*_gates(found))] if found.policy else []
    return sections_text([paragraph(*_headline(found)), _signals(found), *_votes(found), *gates])
