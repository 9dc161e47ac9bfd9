"""Says what is wrong with a claim: the code, the message and the places."""

from dataclasses import dataclass, field

from assay.checks.grounding.evidence import Dossier
from assay.checks.grounding.features import Judged
from assay.checks.grounding.figures import Figure
from assay.core.verdict import Evidence, Span
from assay.text.facts import Quantity
from assay.text.markup import squeeze

_CLEAR_CLASH = 0.6
_CONTRADICTED = 0.8
_QUOTED_CHARS = 160
_CODES = {"date": "date_mismatch", "weekday": "date_mismatch", "time": "time_mismatch"}


@dataclass(frozen=True)
class Account:
    """What to tell the user about a claim."""

    code: str
    message: str
    span: Span
    """In the answer."""
    evidence: list[Evidence] = field(default_factory=list)
    expected: str | None = None

    @property
    def is_contradiction(self) -> bool:
        """The sources say otherwise, as against saying nothing."""
        return self.code.endswith("_mismatch") or self.code in ("opposite_word", "contradicted_claim")


def quoted(text: str) -> str:
    text = squeeze(text)
    return f'"{text}"' if len(text) <= _QUOTED_CHARS else f'"{text[:_QUOTED_CHARS].rstrip()}..."'


def whole(dossier: Dossier, code: str, message: str, *, passages: int = 1) -> Account:
    """An account of the whole claim, beside its nearest passages."""
    evidence = [entry.passage.evidence() for entry in dossier.nearest[:passages]]
    return Account(code, message, dossier.query.claim.span, evidence)


def fault(dossier: Dossier, judged: Judged) -> Account:
    """The most definite thing that the evidence holds against the claim."""
    query = dossier.query
    if wrong := next((one for one in dossier.figures if one.is_contradicted), None):
        return _wrong_figure(dossier, wrong)
    contradicted = bool(judged) and judged[0][2] >= _CONTRADICTED
    entailed = any(entailment > 0.5 for entailment, _, _ in judged)
    for clash in dossier.clashes:
        # Another word in the same place may only say more, so it takes the model to call it a contradiction.
        is_clear = clash.strength >= _CLEAR_CLASH and clash.code != "word_mismatch" and not entailed
        if (
            is_clear
            or (clash.strength == 1 and clash in dossier.flags)
            or (contradicted and clash.strength >= _CLEAR_CLASH / 2)
        ):
            expected = clash.instead if clash.code == "name_mismatch" else None
            return Account(clash.code, clash.message, query.in_answer(clash.span), [clash.evidence], expected)
    if absent := next((one for one in dossier.figures if not one.is_borne and not one.is_small_word), None):
        return unborne_figure(dossier, absent)
    if contradicted and dossier.is_on_topic:
        said = quoted(dossier.chosen[0].passage.reading())
        return whole(dossier, "contradicted_claim", f"The source says otherwise: {said}", passages=3)
    return whole(dossier, "unsupported_claim", f"No source says {quoted(query.claim.text)}")


def unborne_figure(dossier: Dossier, figure: Figure) -> Account:
    if figure.is_contradicted:
        return _wrong_figure(dossier, figure)
    fact = figure.said.fact
    nearest = [entry.passage.evidence() for entry in dossier.nearest[:1]]
    if figure.derivation:
        terms = " and ".join(one.fact.text for one in figure.derivation.operands)
        message = f"No source gives {fact.text}. It may be the {figure.derivation.operation} of {terms}."
    elif figure.source:
        message = f"The answer says {fact.text}; the source's {figure.source.fact.text} may or may not be the same."
    else:
        message = f"No source gives {fact.text} for this."
    evidence = figure.source.evidence() if figure.source else nearest
    return Account("unsupported_figure", message, dossier.query.in_answer(fact.span), evidence)


def _wrong_figure(dossier: Dossier, figure: Figure) -> Account:
    said, rival = figure.said.fact, figure.rival or figure.said
    given, span = rival.fact, dossier.query.in_answer(said.span)
    if isinstance(said, Quantity) and isinstance(given, Quantity):
        if said.base == given.base and said.bound != given.bound:
            ours, theirs = (f"{one.bound.replace('_', ' ')} {one.text}" for one in (said, given))
            message = f"The answer says {ours}; the source says {theirs}."
            return Account("bound_mismatch", message, span, rival.evidence())
        code = "quantity_mismatch"
    else:
        code = _CODES.get(said.kind, "identifier_mismatch")
    message = f"The answer says {said.text}; the source says {given.text}."
    if figure.standing == "misplaced":
        message += f" It gives {said.text} for something else."
    can_replace = figure.is_sole_rival and dossier.query.claim.role not in ("yes", "no")
    return Account(code, message, span, rival.evidence(), given.text if can_replace else None)
