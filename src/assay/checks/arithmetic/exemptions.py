"""Reasons not to fault an equality that looks false: it was misread, or its writer does not stand by it."""

import re
from fractions import Fraction
from functools import cached_property
from itertools import pairwise

from assay.checks.arithmetic.equalities import SIGNS, Equality, Side, bare, is_percent
from assay.checks.arithmetic.tokens import CUES, Kind, Lexeme, cue_pattern, cue_words
from assay.text.facts import Quantity, Unit
from assay.text.facts.numbers import bases_in, decimal_mark, moduli_in
from assay.text.facts.reader import read_facts
from assay.text.facts.units import convertible, read_unit
from assay.text.lexicon import any_of, split_words, word_before, word_set
from assay.text.sentences import sentence_ends
from assay.text.stance import is_negation
from assay.text.words import UNSPACED, language_of

_REACH, _FAR = 240, 1_000
_TELLING = 10  # a smaller whole number may well turn up by chance
_MAX_MODULI = 16
_CLAUSE_END = re.compile(r"[,;]\s|\bthen\b|\bso\b")
_OPENING_QUOTE = re.compile(
    r"""(?<!["']:)(?<!["']: )(?<!\[)(?<!", )["“„'‘‚«»「『]\Z"""
)  # but not that of a JSON string
_CLOSING_QUOTE = re.compile(r"[.,]?\s?[\"”“'’‘»«」』]")
_ASKED_OR_REJECTED = re.compile(r"[ \w]{0,24}\?|[ ,:(—–-]*(?:no|false|wrong)\b(?! \w)", re.IGNORECASE)
_WORD = re.compile(rf"[{UNSPACED}]{{1,2}}|(?<![\\\w])[^\W\d]{{2,}}")
# A few words before an equality only name the quantity, and a few after it only give the unit.
_LONG_LEAD = 5
_REMARK = re.compile(r"[,;:.!(，；。—–] ?[^\W\d]|(?:[^\W\d]{2,} ){2}[^\W\d]{2}")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_PROSE = re.compile(r"(?<![\\\w])[^\W\d]{2,}")


def _split(text: str) -> list[str]:
    """The sentences of each line."""
    return [line[start:end].rstrip() for line in text.split("\n") for start, end in pairwise([0, *sentence_ends(line)])]


class Surroundings:
    """`text` is all that the model wrote, as plain text; places are in it."""

    def __init__(self, question: str, text: str) -> None:
        self._question, self.text = question, text
        self.decimal = decimal_mark(text)
        self.rounded: dict[Fraction, Fraction] = {}
        """The exact value behind each figure that was rounded so far."""

    @cached_property
    def bases(self) -> list[int]:
        return sorted(bases_in(f"{self._question}\n{self.text}"))

    @cached_property
    def moduli(self) -> list[int]:
        text = f"{self._question}\n{self.text}"
        phrases = ((int(size), any_of(split_words(words))) for size, words in CUES["moduli"].items())
        implied = {size for size, phrase in phrases if re.search(rf"(?i)\b{phrase}(?!\w)", text)}
        return [*sorted(implied), *moduli_in(text)][:_MAX_MODULI]

    def lead(self, start: int) -> str:
        """The sentence up to `start`."""
        return _split(self.text[max(0, start - _REACH) : start].rstrip())[-1]

    def trail(self, end: int) -> str:
        """The rest of the sentence from `end`, and the next one that has words."""
        rest, *later = _split(self.text[end : end + _REACH].replace("’", "'"))
        for sentence in later:
            rest += " " + sentence
            if _PROSE.search(sentence):
                break
        return rest

    def mentions(self, cue: str, start: int, end: int) -> bool:
        return bool(cue_pattern(cue).search(cue_pattern("terms").sub("", f"{self.lead(start)} {self.trail(end)}")))

    def is_not_asserted(self, start: int, end: int) -> bool:
        """Whether the chain of equalities there is supposed, quoted, asked, denied or taken back."""
        lead, after = self.lead(start), self.text[end : end + _REACH]
        words = _CLAUSE_END.split(lead)[-1].split()[-4:]
        supposed = "I" not in words[-3:] and cue_pattern("supposes").search(" ".join(words))  # "I think" asserts
        denied = words and (is_negation(words[-1]) or words[-1].lower() == "does")
        quoted = _OPENING_QUOTE.search(lead) and _CLOSING_QUOTE.match(after)
        if supposed or denied or quoted or _ASKED_OR_REJECTED.match(after):
            return True
        sentence = lead + " " + _split(after)[0]
        return bool(cue_pattern("other_meanings").search(sentence)) or self.mentions("retracts", start, end)

    def may_be_quoted(self, start: int, end: int, wrong: str) -> bool:
        """Only English shows whether a writer stands by an equality. Elsewhere, any remark on it may disown it."""
        lead, trail = self.lead(start), self.trail(end)
        language = language_of(f"{lead} {trail}") or language_of(f"{self._question[-_REACH:]} {self.text[:_FAR]}")
        if language == "en" or (language is None and "".join(_WORD.findall(lead + trail)).isascii()):
            return False
        number = rf"(?<![\d.,]){re.escape(wrong)}(?![.,]?\d)"
        if re.search(rf"{number}[^\d\n]{{0,20}}?[-+−*×·/÷] ?\d|[-+−*×·/÷] ?{number}", self.text[end : end + _FAR]):
            return False  # the working goes on from it
        is_remarked = len(_WORD.findall(lead)) >= _LONG_LEAD or _REMARK.search(trail)
        return bool(is_remarked or (_WORD.search(lead) and re.search(number, self._question)))

    def may_be_asked_for(self, number: str) -> bool:
        return not self._question.strip() or number in _NUMBER.findall(self._question[-_FAR:])

    def may_be_tried(self, start: int, end: int, target: str) -> bool:
        """Whether numbers are put into an equation that has this right side, and the text ends on another number."""
        equation = rf"(?<![A-Za-z])[a-z][-+−*/^²³\d (){{}}]{{1,40}}(?<![a-z] )= ?{re.escape(target)}(?![.,]?\d)"
        last = _NUMBER.findall(self.text, max(end, len(self.text) - _REACH))[-1:]
        is_dropped = last and last[0] not in _NUMBER.findall(self.text, start, end)
        return bool(
            is_dropped and re.search(equation, f"{self._question[-_FAR:]} {self.text[max(start - _FAR, 0) : start]}")
        )

    @cached_property
    def _corrections(self) -> dict[Fraction, int]:
        """Each value that soon follows words of correction, and the last place of such words."""
        starts = [cue.start() for cue in cue_pattern("corrects").finditer(self.text)]
        return {
            fact.value: start
            for start, following in pairwise([*starts, len(self.text)])
            for fact in read_facts(self.text[start : min(following, start + _REACH // 2)])
            if isinstance(fact, Quantity)
        }

    def is_corrected(self, end: int, right: Fraction, wrong: str) -> bool:
        """Whether the right value comes later after words of correction, or takes the wrong one's place at once."""
        if self._corrections.get(right, -1) >= end:
            return True
        trail = self.trail(end)
        places = [fact.span[0] for fact in read_facts(trail) if isinstance(fact, Quantity) and fact.value == right]
        if not places or wrong in trail:
            return False
        telling = abs(right) >= _TELLING or right.denominator > 1
        stated = telling and any(word_before(trail, place) in cue_words("states") for place in places)
        return stated or bool(cue_pattern("contrasts").search(trail, 0, places[-1]))


_CALENDAR = {"time", "month", "business_day"}


def _words(tokens: list[Lexeme]) -> list[str]:
    """The words at the start of the tokens, up to anything else."""
    count = next((index for index, token in enumerate(tokens) if token.kind is not Kind.WORD), len(tokens))
    return [token.text.lower() for token in tokens[:count]]


def _starts_afresh(equality: Equality) -> bool:
    lead = _words(equality.before[::-1])
    if lead[:1] == ["and"]:  # but not "the gcd of 12 and 2^3 is 4"
        return len(equality.before) == 1 or any(
            token.kind in (Kind.RELATION, Kind.BREAK) for token in equality.before[-4:]
        )
    return not lead or lead[0] in cue_words("openers")


def _is_subject(equality: Equality) -> bool:
    """Whether "is" speaks of the left side, and not of "the last digit of" it or a "30-60-90 triangle"."""
    if equality.relation.relative and equality.left.tokens[-1].label:
        return False
    lead = _words(equality.before[::-1])
    return _starts_afresh(equality) or (
        equality.relation.relative and lead[0] not in cue_words("ties") | {"and", "in", "to"}
    )


def starts_in_words(equality: Equality) -> bool:
    """Whether words before the left side are part of the calculation."""
    lead, (first, *rest) = _words(equality.before[::-1]), equality.left.tokens
    if (
        first.text in SIGNS
        and (first.text == "+" or first.worded or rest[0].start > first.end)
        and not equality.chained
    ):
        return True
    if not lead:
        return False
    if first.text in SIGNS and equality.before[-1].end == first.start:
        return True
    if lead[0] in cue_words("names") and equality.before[-1].text.istitle():
        return True
    tied = lead[0] in cue_words("ties")
    if not cue_words("acts_on").isdisjoint(lead[: 3 if tied else 1]):
        return True
    earlier = equality.before[-len(lead) - 1] if len(equality.before) > len(lead) else None
    return tied and len(lead) <= 2 and earlier is not None and earlier.kind is not Kind.BREAK


def _right_is_a_head(equality: Equality) -> bool:
    """Whether words after the right side are part of the result: "1 out of 4", "3 and 1/2", "2 boxes of 6"."""
    trail = _words(equality.after)
    label = equality.right.tokens[-1].label.split() or trail
    if label and label[0] in cue_words("changes_result") and label[0] not in {t.label for t in equality.left.numbers}:
        return True
    following = equality.after[len(trail)] if len(trail) < len(equality.after) else None
    if "than" in trail[:3] or (equality.relation.worded and trail[:1] in (["times"], ["more"], ["less"], ["away"])):
        return True
    if following is None or not trail or not (following.number or following.text == r"\frac"):
        return False
    if trail[-1] == "and" and len(trail) <= 2:
        return following.text == r"\frac" or 0 < bare(following) < 1 or equality.left.divides
    return trail in (["out", "of"], ["in"], ["to"], ["or"], ["over"], ["by"]) or (len(trail) <= 2 and trail[-1] == "of")


def _is_range(side: Side) -> bool:
    triples = zip(side.tokens, side.tokens[1:], side.tokens[2:], strict=False)
    return any(
        dash.text in ("-", "–") and low.end + 1 == high.start and 0 <= bare(low) < bare(high) and low.number
        for low, dash, high in triples
    )


def _names_and_does_not_compute(equality: Equality) -> bool:
    """A key, such as "90-100 = 4 points", "Day 1 = 3 × 5" or "1/4 = 15 students"."""
    left, right = equality.left, equality.right
    if _is_range(left) and (_is_range(right) or (len(left.tokens) == 3 and right.tokens[0].text not in SIGNS)):
        return True
    if not left.lone:
        return equality.relation.worded and not (right.lone and _is_subject(equality))
    if equality.relation.worded or left.lone.text in word_set("idioms"):
        return True
    if left.lone.unit and right.lone and right.lone.unit and not is_percent(left.lone):
        return not _is_conversion(equality, left.lone, right.lone)
    if "/" in left.lone.text and not left.lone.unit and not left.lone.label:
        return (
            0 < bare(left.lone) < 1 and right.lone is not None and right.lone.text.isdecimal() and bare(right.lone) > 1
        )
    if equality.chained and not left.lone.label and (not left.lone.unit or left.lone.unit.currencies):
        return bool(right.lone) and not (right.lone and is_percent(right.lone) and bare(left.lone) < 1)
    return bool(right.lone or left.lone.unit or left.lone.label) or not _starts_afresh(equality)


def _is_conversion(equality: Equality, one: Lexeme, other: Lexeme) -> bool:
    """ "1 inch = 5 miles" is a scale, and "2 days = 16 hours" may be working days."""
    if not (one.unit and other.unit and convertible(one.unit, other.unit)) or one.unit.name == other.unit.name:
        return False
    if one.label or bare(one) == 1 or {one.unit.name, other.unit.name} & {"day", "week"}:
        return False
    return equality.chained or _starts_afresh(equality)


def _may_be_algebra(equality: Equality) -> bool:
    """In "2m + 3 = 11" the letter is no unit."""
    if not any(token.lettered for side in (equality.left, equality.right) for token in side.numbers):
        return False
    if not any(token.lettered for token in equality.left.numbers) and equality.right.lone:
        return equality.right.lone.text[-2:-1] != " " and not any(token.unit for token in equality.left.numbers)
    glued = [token for token in equality.left.numbers if token.lettered and token.text[-2:-1] != " "]
    if len(glued) == 1 and equality.left.divides and not any(token.lettered for token in equality.right.numbers):
        return True
    terms = (term for side in (equality.left, equality.right) for _, term in side.terms())
    return not all(any(token.unit or token.scale > 1 for token in term.numbers) for term in terms)


def _unit_of(token: Lexeme) -> Unit | None:
    return token.unit or (read_unit(token.label.split()[0]) if token.label else None)


def _needs_unknown_rates(equality: Equality) -> bool:
    """ "1 year - 30 days", "€5 + $3" and "(1 + 2) km = 3000 m" rest on rates that are not applied."""
    tokens = [*equality.left.tokens, *equality.right.tokens]
    units = [unit for token in tokens if not is_percent(token) and (unit := _unit_of(token))]
    if len({unit.name for unit in units}) < 2:
        return False
    if any(not token.unit and _unit_of(token) for token in tokens) or any(unit.offset for unit in units):
        return not any(unit.amount for unit in units) and not (equality.left.lone and equality.right.lone)
    terms = [term for _, term in equality.left.terms()]
    money = [unit.currencies for unit in units if unit.currencies]
    if money and not frozenset.intersection(*money):
        return len(terms) > 1
    if len({base for unit in units for base, _ in unit.dimension} & _CALENDAR) > 1:
        written_rate = any(len(unit.dimension) > 1 and unit.dimension[0][0] in _CALENDAR for unit in units)
        bare_rate = len(terms) == 1 and any(not token.unit and not token.label for token in equality.left.numbers)
        return not (written_rate or bare_rate)
    added = [term.lone.unit for term in terms if term.lone and term.lone.unit and not is_percent(term.lone)]
    return len({(unit.amount or unit).dimension for unit in added}) > 1


def _counts_other_things(equality: Equality, exact: Fraction, written: Fraction) -> bool:
    """In "2 cars + 3 bikes = 14 wheels" each thing is worth more than one. So is "half of the cake"."""
    numbers = equality.left.numbers
    if any(token.label.startswith(("of ", "off")) and (is_percent(token) or not token.unit) for token in numbers):
        return True
    if not equality.right.lone and any(token.label for token in numbers):
        return len(list(equality.left.terms())) > 1 and len({token.label for token in numbers}) > 1
    counted = [term.lone for _, term in equality.left.terms() if term.lone and term.lone.label and not term.lone.unit]
    result = equality.right.tokens[-1]
    kinds = {token.label.split()[0].removesuffix("s") for token in (*counted, result) if token.label}
    if not counted or equality.left.lone or (len(kinds) < 2 and not result.unit):
        return False
    return bool(result.unit) or abs(written - exact) >= min(bare(token) for token in counted)


def _rests_on_a_convention(side: Side) -> bool:
    """Degrees or radians, and the base of a bare "log"."""
    if side.applies("arcsin", "arccos", "arctan") or (side.applies("log") and not side.has("_")):
        return True
    if side.applies("sin", "cos", "tan", "cot", "sec", "csc"):
        return not side.applies("degree") and not side.has(r"\pi", "π", "pi")
    return False


def is_doubtful(equality: Equality, exact: Fraction, written: Fraction) -> bool:
    sides = (equality.left, equality.right)
    degrees = any(
        (token.unit and token.unit.name == "°") or token.text == "°" for side in sides for token in side.tokens
    )
    return (
        starts_in_words(equality)
        or _right_is_a_head(equality)
        or _names_and_does_not_compute(equality)
        or _may_be_algebra(equality)
        or _needs_unknown_rates(equality)
        or _counts_other_things(equality, exact, written)
        or any(map(_rests_on_a_convention, sides))
        or (degrees and any(side.has(r"\pi", "π", "pi") for side in sides))
    )
