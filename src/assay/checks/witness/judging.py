"""Compares an answer with the computed one: its value, its required form, and answers given as a statement."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction

from assay.checks.witness.problem import Problem, has_plain_log
from assay.core.comparison import EQUAL
from assay.grading import Grade, grade
from assay.maths import Equivalence, MathsError, Node, equivalent, evaluate, parse, symbols, walk
from assay.maths.sampling import describe, real_value
from assay.maths.shapes import FORMS, has_form, labelled
from assay.maths.tree import Apply, Number, bare, is_apply, is_chain, rewrite
from assay.maths.values import Evaluator
from assay.text.facts import Quantity
from assay.text.facts.match import rounds_to
from assay.text.facts.numbers import decimal_places
from assay.text.facts.reader import read_fact
from assay.text.markup import blank_matches

_LONGEST = 2_000
_OPENS = r"(?:^|(?<=[.!] )|(?<=\n))(?:(?:so|therefore|thus|hence),? )?"
_ENDS = r"(?=\s*\Z|[.!](?!\d)|[,:;]? (?:because|since|as|by|so) |[:;] )"
_SUBJECT = r"(?:it|they|[\d,]+|(?:the|these) (?:two )?(?:formulas?|statements?|expressions?|number|two))"
_UP = "larger|largest|bigger|biggest|greater|greatest|higher|more"
_DOWN = "smaller|smallest|less|lower|least"
_NOUN = " number| one| value| fraction| of the two(?: numbers)?"
_EMPHASIS = re.compile(r"[*$]|\\[()]")
_TAKES_BACK = re.compile(r"(?i)\b(?:but|however|actually|wait|wrong|false|incorrect|maybe|perhaps|unsure|sure)\b|\?")

_POINTS = tuple(Fraction(n, 97) for n in (31, 71, 131, 263, 541, 1201, -23, -83, -149, -379, -1009))
_ENOUGH_POINTS = 2
# The error of a central difference goes as the square of its step.
_STEP = Fraction(1, 10**20)
_TOLERANCE = Fraction(1, 10**25)


def _plain(text: str) -> str | None:
    """The text with its emphasis blanked; None if it is long, or might withdraw what it says."""
    return None if len(text) > _LONGEST or _TAKES_BACK.search(text) else blank_matches(_EMPHASIS, text)


def _statements_like(pattern: str, text: str) -> list[re.Match[str]]:
    return list(re.finditer(f"{_OPENS} ?{pattern} ?{_ENDS}".replace(" ?", " {0,3}"), text, re.IGNORECASE))


def _graded(found: list[re.Match[str]], verdicts: set[bool]) -> Grade | None:
    if len(verdicts) != 1:
        return None
    return Grade(Equivalence(verdicts.pop()), found[-1].span(), " ".join(found[-1][0].split()))


def property_held(text: str, problem: Problem) -> Grade | None:
    plain, quality = _plain(text), problem.words[0]
    if not plain or not quality:
        return None
    verb = r"(?:is|are)(?P<not>n't| ? not)?"
    pattern = rf"(?P<it>{_SUBJECT}) ? {verb} ? (?:an? )?(?:logically )?{re.escape(quality)}(?: number)?"
    found = [
        one for one in _statements_like(pattern, plain) if one["it"][0].isalpha() or one["it"] == problem.subject[0]
    ]
    return _graded(found, {(not one["not"]) == (problem.answer == "yes") for one in found})


def order_given(text: str, problem: Problem) -> Grade | None:
    """Saying which is the smaller answers which is the larger."""
    if not (plain := _plain(text)):
        return None
    smaller, larger = (word.replace("$", "") for word in problem.words)
    either = f"(?:{re.escape(smaller)}|{re.escape(larger)})"
    other = rf"(?!(?P=it)(?![.,/]?\d)){either}"
    words = rf" ? is (?:the )?(?:(?P<up>{_UP})|{_DOWN})(?:{_NOUN})?(?: ? than ? {other})?"
    found = _statements_like(rf"(?P<it>{either})(?:{words}| ?(?:(?P<above>>)|<) ?{other})", plain)
    return _graded(found, {bool(one["up"] or one["above"]) == (one["it"] == larger) for one in found})


def speaks_of_the_other(text: str, problem: Problem) -> bool:
    """Whether it says "smaller" where the larger was asked for, so that the number it names may not be its choice."""
    opposite = _DOWN if problem.answer == problem.words[1] else _UP
    return bool(re.search(rf"\b(?:{opposite})\b", text, re.IGNORECASE))


_UNFINISHED = Equivalence(None, "it stops short of the result that was asked for", "no_answer")
_ROUNDED = Equivalence(None, "it may be the result rounded, and no rounding was asked for", "rounded")
_UNSETTLED = Equivalence(None, "it may be the result written in another way", "not_comparable")
_NO_COMMITMENT = ("no_answer", "not_asserted", "ambiguous_answer", "denied", "hedged")

_LAST_SIDE = re.compile(r"(?s).*(?:=|≈|\\approx)\s*")
_NOT_WORKED_OUT = re.compile(r"\bd ?/ ?d[a-z]|\\d?frac\{d|∫|\\int|\blim")
_REMAINDER = re.compile(r"\bremainder\b|\d ?[Rr] ?\d")
_ABOUT = re.compile(r"(?i)(?:about|approx\S*|roughly|around|nearly|≈|~)[ *$]*\Z")
_DECIMALS = re.compile(r"\d\.\d")
_TAIL_OF_SERIES = re.compile(
    r"\+ ?(?:(?:[Oo]|\\mathcal\{O\}) ?(?:\\left)?\((?:[^()]|\([^()]*\)){1,30}\))|[-+] ?(?:\.\.\.|…|⋯|\\[cl]?dots)"
)
_YES_OR_NO = re.compile(r"(?i)[\s*]*(?:yes|no|(?:they are|it is)(?: not)?(?=\.))\**(?:[,.!:]| [—–-])")
_TRUTH_VALUE = re.compile(r"(?i)(?<!answer is )\b(?:true|false)\b")
# The question's own numbers, as in "the gcd of 12 and 36 is 12" and "18 is 25% of 72".
_RESTATED = re.compile(
    r"(?i)\b(?:gcd|lcm) of \d{1,30}(?:, \d{1,30}){0,9},? and \d+(?= is )|(?:(?<=%)|(?<=percent)) of \$?[\d.,]*\d"
)
# What stands around a result and is no part of it: the method, the variable and the domain.
_ASIDE = re.compile(
    r"(?i)\b(?:using|applying) [\w'’ -]{1,30}?(?:rule|formula|law|parts|algorithm|substitution)\b,?"
    r"| with respect to [a-z]\b|,? for [a-z] ?[>≠] ?0(?!\.?\d)"
)
# "1 ft = 12 in, 3 ft = 36 in" is two steps, and not two answers.
_EARLIER_CLAUSES = re.compile(r"(?!.*\bor\b).*, (?:and )?(?=[^=]*\d[^=]*=)")
_AFTER_FACTORIAL = re.compile(r"! ([-+−])")
_BELOW_ALL = re.compile(r"(?i)\b(?:negative|minus) infinity\b")
# A factor such as 1.609 or 2.2 that was itself rounded.
_ROUGH_FACTOR = Fraction(1, 150)


def result_of(said: str) -> str:
    """What stands after the last equals sign."""
    return said[found.end() :] if (found := _LAST_SIDE.match(said)) else said


def _tree(text: str) -> Node | None:
    with suppress(MathsError):
        return parse(text)
    return None


def _is_numeral(node: Node) -> bool:
    node = bare(node)
    if is_apply(node, "neg", "pos", "percent"):
        return _is_numeral(node.args[0])
    return isinstance(node, Number) or is_apply(node, "mixed") or _fraction(node) is not None


def _fraction(node: Node) -> tuple[Fraction, Fraction] | None:
    """The top and the bottom, without their signs."""
    node = bare(node)
    if is_apply(node, "neg", "mixed"):
        return _fraction(node.args[-1])
    is_quotient = is_chain(node, "product") and node.operators == ("/",)
    numbers = [part for part in walk(node) if isinstance(part, Number)]
    if not (is_quotient or is_apply(node, "frac")) or len(numbers) != 2 or any(part.places for part in numbers):
        return None
    plain = all(not hasattr(part, "name") or is_apply(part, "neg", "frac") for part in walk(node))
    return (numbers[0].value, numbers[1].value) if plain else None


def _is_unsolved(said: str) -> bool:
    node = _tree(said)
    return node is not None and is_chain(labelled(node)[1], "relation")


@dataclass(frozen=True)
class _AnswerJudge:
    problem: Problem
    text: str
    question: str

    def against(self, reference: str) -> Grade:
        unit = self.problem.unit
        return grade(self.text, reference + " " * (unit not in ("", "%")) + unit, self.question)

    def best(self) -> Grade:
        results = [self.against(answer) for answer in (self.problem.answer, *self.problem.others)]
        return min(results, key=lambda result: (True, None, False).index(result.outcome.equal))

    def without(self, pattern: re.Pattern[str], instead: str = "") -> "_AnswerJudge":
        """The text keeps its length, so that spans hold."""
        return replace(self, text=pattern.sub(lambda found: instead.rjust(len(found[0]))[-len(found[0]) :], self.text))

    def _find_number(self) -> Grade:
        result = self.best()
        if not result.outcome.equal and (self.problem.unit == "%" or result.outcome.code == "ambiguous_answer"):
            return self.without(_RESTATED).best()
        working = _EARLIER_CLAUSES.match(result.said)
        if working and result.outcome.code == "hedged" and self.problem.subject[0] != "solve":
            return self.without(re.compile(re.escape(working[0]))).best()
        return result

    def number(self) -> Grade:
        result = self._find_number()
        said = result_of(result.said)
        fact, node = read_fact(said), _tree(said)
        if result.outcome.equal and self._is_stray_percentage(fact):
            return replace(result, outcome=_UNSETTLED)
        if result.outcome.equal:
            return result if self._is_written_out(fact, node) else replace(result, outcome=_UNFINISHED)
        if result.outcome.code in _NO_COMMITMENT or not result.span:
            return result
        if _is_unsolved(result.said) and self.problem.subject[0] == "solve":
            return replace(result, outcome=_UNFINISHED)
        if _REMAINDER.search(self.text) and not _REMAINDER.search(self.question) and self._value.denominator > 1:
            return replace(result, outcome=_UNSETTLED)
        if isinstance(fact, Quantity) and self._is_near(fact, result.span[0]):
            # More digits than were asked for are as good.
            if self.problem.rounded and rounds_to(self._value, fact.value, fact.step) and fact.step < self._step:
                return grade(self.text, said, self.question)
            return result if self.problem.rounded else replace(result, outcome=_ROUNDED)
        if self.problem.rounded and node and self._is_exact(node):
            return replace(result, outcome=_UNFINISHED)
        return result

    @property
    def _value(self) -> Fraction:
        assert self.problem.value is not None
        return self.problem.value.real

    @property
    def _step(self) -> Fraction:
        return Fraction(1, 10 ** len(self.problem.answer.partition(".")[2]))

    def _is_stray_percentage(self, fact: object) -> bool:
        """`reference` lets 42% stand for 42, but six sevens are no percentage."""
        is_percentage = isinstance(fact, Quantity) and fact.kind == "percent" and fact.value == self._value
        return is_percentage and self.problem.unit != "%"

    def _is_exact(self, node: Node) -> bool:
        with suppress(MathsError):
            return abs(evaluate(node).real - self._value) < Fraction(1, 10**30)
        return False

    def _is_near(self, said: Quantity, start: int) -> bool:
        """Whether the number could be the result, rounded or cut short."""
        value, gap = self._value, abs(said.value - self._value)
        about = bool(_ABOUT.search(self.text, max(start - 20, 0), start)) or said.bound == "about"
        uneven = (decimal_places(value) or 0) > 1 or decimal_places(value) is None
        if self.problem.unit not in ("", "%") and uneven and gap <= abs(value) * _ROUGH_FACTOR:
            return True
        if about and gap <= abs(value) / 50 and said.value % 10 == 0:
            return True
        cut_short = uneven and said.step < Fraction(1, 10) and abs(said.value) < abs(value) and gap < said.step
        return bool(gap) and (
            cut_short or (rounds_to(value, said.value, said.step) and (said.step != 1 or about or uneven))
        )

    def _is_written_out(self, fact: object, node: Node | None) -> bool:
        """17 × 20 + 51 equals 391, and is no answer to "What is 17 × 23?"."""
        problem = self.problem
        if node is None:
            return True
        if not (problem.value and problem.value.exact) and not problem.rounded:
            return node != problem.given or node == _tree(problem.answer)
        if parts := _fraction(node):
            lowest = Fraction(*parts).denominator == parts[1]
            simplify = problem.notation == "lowest" or (problem.given is not None and _fraction(problem.given) == parts)
            return self._value.denominator > 1 and problem.notation != "decimal" and (lowest or not simplify)
        if problem.notation in ("lowest", "fraction") and self._value.denominator > 1:
            return False
        return _is_numeral(node) or (isinstance(fact, Quantity) and node != problem.given)

    def expression(self) -> Grade:
        problem, result = self.problem, self.best()
        said = result_of(result.said)
        node, wanted = _tree(said), _tree(problem.answer)
        if _NOT_WORKED_OUT.search(said):
            return replace(result, outcome=_UNFINISHED)
        if node is None or wanted is None or result.outcome.code in _NO_COMMITMENT:
            return result
        if result.outcome.equal:
            echo = node == problem.given and node != wanted and problem.shape in ("expanded", "factored", "simplified")
            return result if is_finished(node, problem) and not echo else replace(result, outcome=_UNFINISHED)
        if has_plain_log(node) and equivalent(with_natural_logs(node), wanted).equal:
            return self.against(said)
        if _DECIMALS.search(said) and re.search(r"sqrt|pi|\be\b|ln|/\d*[3679]\b", problem.answer):
            return replace(result, outcome=_ROUNDED)
        return self._unless_unsettled(result, node)

    def _unless_unsettled(self, result: Grade, node: Node) -> Grade:
        """A letter of the answer's own may stand for a part of the result, and `log` may be to base 10."""
        given = self.problem.given
        if given and (has_plain_log(given) or symbols(node) - symbols(given) - {"C", "c", "K", *self.problem.words}):
            return replace(result, outcome=_UNSETTLED)
        return result

    def antiderivative(self) -> Grade:
        problem, result = self.problem, self.against(f"{self.problem.answer} + C")
        said = result_of(result.said)
        node = _tree(said)
        if result.outcome.code in _NO_COMMITMENT or not result.span:
            return result
        if node is None or problem.given is None or _NOT_WORKED_OUT.search(said):
            return replace(result, outcome=_UNFINISHED)
        try:
            outcome = is_antiderivative(node, problem.given, problem.words[0])
        except MathsError as error:
            outcome = Equivalence(None, str(error), error.code)
        if outcome.equal:  # whether the answer stands by it is still for `reference` to say
            return self.against(said)
        return self._unless_unsettled(replace(result, outcome=outcome), node)

    def series(self) -> Grade:
        """The mark of a factorial must not be taken for the end of a sentence."""
        terms = replace(self, text=_AFTER_FACTORIAL.sub(r"!\1 ", self.without(_TAIL_OF_SERIES).text))
        return terms.expression()

    def truth(self) -> Grade:
        """After a plain yes or no, "true" and "false" speak of the rows of a truth table."""
        result = (self.without(_TRUTH_VALUE) if _YES_OR_NO.match(self.text) else self).best()
        said = property_held(self.text, self.problem) if result.outcome.code == "no_answer" else None
        return said or result

    def choice(self) -> Grade:
        if stated := order_given(self.text, self.problem):
            return stated
        result = self.best()
        is_other = result.outcome.equal is False and not any(word in result.said for word in self.problem.words)
        turned = result.outcome.equal is not None and speaks_of_the_other(self.text, self.problem)
        return replace(result, outcome=_UNSETTLED) if is_other or turned else result


_BY_SHAPE: dict[str, Callable[[_AnswerJudge], Grade]] = {
    "number": _AnswerJudge.number,
    "antiderivative": _AnswerJudge.antiderivative,
    "series": _AnswerJudge.series,
    "truth": _AnswerJudge.truth,
    "choice": _AnswerJudge.choice,
}


def _is_echo(text: str, problem: Problem) -> bool:
    return "!" in text and problem.given is not None and _tree(text.strip(" .")) == problem.given


def judge(problem: Problem, text: str, question: str) -> Grade:
    if problem.shape == "number" and _is_echo(text, problem):
        return Grade(_UNFINISHED)
    reader = _AnswerJudge(problem, text, question).without(_ASIDE).without(_BELOW_ALL, "-∞")
    return _BY_SHAPE.get(problem.shape, _AnswerJudge.expression)(reader)


def with_natural_logs(node: Node) -> Node:
    return rewrite(node, lambda part: Apply("ln", part.args) if is_apply(part, "log") and not part.args[1:] else part)


def is_antiderivative(said: Node, integrand: Node, variable: str) -> Equivalence:
    """By its slope, so that ln|x| passes as ln x does, and so does any constant of integration."""
    said, integrand, evaluator = with_natural_logs(said), with_natural_logs(integrand), Evaluator()
    names = sorted((symbols(said) | symbols(integrand)) - {variable})
    constants = {name: Fraction(17 + 6 * index, 13) for index, name in enumerate(names)}
    agreed = 0
    for x in _POINTS:
        places = ((integrand, x), (said, x + _STEP), (said, x - _STEP))
        wanted, above, below = (real_value(node, constants | {variable: at}, evaluator) for node, at in places)
        if wanted is None or above is None or below is None:
            continue
        if wanted.imag or above.imag:
            return Equivalence(None, "it takes complex values")
        if (
            abs((above.real - below.real) / (2 * _STEP) - wanted.real)
            > _TOLERANCE * abs(wanted.real) + _STEP**2 * 10**6
        ):
            if x < 0 and agreed >= _ENOUGH_POINTS:
                return Equivalence(None, f"it holds only for positive {variable}")
            return Equivalence(False, f"its derivative differs from the integrand at {describe({variable: x})}")
        agreed += 1
    return EQUAL if agreed >= _ENOUGH_POINTS else Equivalence(None, "too few points give it a value")


def is_finished(said: Node, problem: Problem) -> bool:
    """Whether the work that was asked for has been done, and not only restated."""
    try:
        return problem.shape not in FORMS or has_form(said, parse(problem.answer), problem.shape)
    except MathsError:
        return False
