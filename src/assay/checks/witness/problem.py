"""A question that was understood: its formula, and the computed answer. What has two fair readings is not read."""

import hashlib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from assay.canon.symbolic import with_counts
from assay.checks.witness.questions import Asked, compiled, is_known, phrasebook
from assay.core.jsontext import Json
from assay.maths import Node, UnreadableError, Value, parse, symbols, walk
from assay.maths.symbolic import Task
from assay.maths.tokens import fraction_text, is_vocabulary
from assay.maths.tree import Apply, Chain, Number, Symbol, bare, children, is_apply, is_chain
from assay.text.facts import Quantity
from assay.text.facts.reader import read_facts

Shape = Literal["number", "any", "expanded", "factored", "simplified", "antiderivative", "series", "truth", "choice"]


@dataclass(frozen=True)
class SolverInput:
    """What a solver works from. It raises a `MathsError`, or gives None, for what it does not wholly understand."""

    parts: Mapping[str, str]
    asked: Asked
    run: Callable[[Task], Json]
    """Has the worker do a task, on the record."""


@dataclass(frozen=True)
class Problem:
    form: str
    subject: tuple[Node | str, ...]
    """What is asked, without its wording."""
    answer: str
    shape: Shape = "any"
    """How an answer is read, and what it must look like besides being equal."""
    others: tuple[str, ...] = ()
    """Answers that are right under another fair reading, such as the complex roots beside the real ones."""
    value: Value | None = None
    """A number's value before any rounding."""
    rounded: bool = False
    unit: str = ""
    notation: str | None = None
    given: Node | None = None
    """The expression in the question."""
    words: tuple[str, ...] = ()
    """The variable of an integral, the property in a yes or no question, or the larger and the smaller of a pair."""

    @property
    def key(self) -> str:
        """Names the canonical question: the same for `17 times 23` and `17 × 23`."""
        pieces = (_outline(part) for item in self.subject for part in ([item] if isinstance(item, str) else walk(item)))
        return hashlib.sha256(ascii([self.form, *pieces]).encode()).hexdigest()


def _outline(part: Node | str) -> str:
    if isinstance(part, str):
        return part
    if isinstance(part, Number):
        return fraction_text(part.value)
    if isinstance(part, Chain):
        return " ".join(operator or "*" for operator in part.operators)
    return f"{part.name if isinstance(part, Symbol | Apply) else type(part).__name__}:{len(children(part))}"


_TWO_READINGS = re.compile(
    r"\^-?1/\d"  # x^1/2
    r"|(?<![a-zA-Z_])[e\d]\^-?\d+[a-zA-Z]"  # e^2x
    r"|(?<![\^\d])\d+/\d+[a-zA-Z]"  # 1/2x
    r"|(?:sqrt|√) ?\d+[a-zA-Z]"
    r"|(?<![\d.,])0\d"  # part of a date or a code
)
_NEGATIVE_BASE = re.compile(r"(?:negative |(?<![\d)])(?<![\d)] )-)[\d.]+ (?:squared|cubed|raised|to the)")
_SPELLED_OUT = re.compile(r"[a-z]{2}|÷| / ")
_FRACTION = re.compile(r"(?<![\w^./,)])(?<!\d )\d+/\d+(?![\w.,^/(!])")
_LETTERS = re.compile(r"\\(?:begin|end)\{\w+\}|\\[A-Za-z]+|(?P<run>[A-Za-z]{2,})")
_FUNCTION_OF_LETTER = re.compile(r"[a-z]?(?:sin|cos|tan|sec|ln|log|sqrt)[a-z]?")
_WAVES = ("sin", "cos", "tan", "cot", "sec", "csc")
_ANGLES = ("arcsin", "arccos", "arctan")


def _in_digits(text: str) -> str:
    for fact in reversed(read_facts(text)):
        if isinstance(fact, Quantity) and fact.high is None:
            start, end = fact.number_span
            if re.search("[A-Za-z]{3}", text[start:end]):
                text = text[:start] + fraction_text(fact.value) + text[end:]
    return text


def from_words(text: str) -> str:
    """`seven squared plus 15% of 80` as a formula."""
    if not is_known(text):
        raise UnreadableError("it holds words")
    if re.search("[A-Za-z]{3}", text):
        text = _in_digits(text)
    if _NEGATIVE_BASE.search(text):
        raise UnreadableError("the sign may be inside the power or outside it")
    if _SPELLED_OUT.search(text):  # 10 divided by 1/2 is 20
        text = _FRACTION.sub(r"(\g<0>)", text)
    for pattern, meaning in phrasebook()["spoken"]["phrases"]:
        text = compiled(pattern).sub(meaning, text)
    return with_counts(text)


def _is_word(found: re.Match[str]) -> bool:
    """The `ab` of `2ab` is a product, and that of `x ab` or `DNA` is not."""
    run, before, after = found["run"], found.string[: found.start()], found.string[found.end() :]
    if not run or is_vocabulary(run) or _FUNCTION_OF_LETTER.fullmatch(run):
        return False
    touches = before[-1:].isdigit() or after.startswith("^")
    apart = re.search(r"[\w)] \Z", before[-2:]) or re.match(r" [\w(]", after) or not (before or after)
    is_english = run in phrasebook()["not_variables"].split() and not touches
    return bool(apart) or is_english or not run.islower() or run.startswith("d")


def formula(text: str) -> Node:
    if _TWO_READINGS.search(text) or any(map(_is_word, _LETTERS.finditer(text))):
        raise UnreadableError("it can be read in more than one way")
    node = parse(text)
    if "mod" in text and symbols(node):
        raise UnreadableError("it is a congruence")
    if any(map(_is_unsettled, walk(node))):
        raise UnreadableError("its meaning rests on a custom")
    return node


def _is_unsettled(node: Node) -> bool:
    """80 + 10% may be 88, sin 30 may be in degrees, and `mod` binds as its writer likes."""
    if is_chain(node, "sum"):
        shares = [is_apply(bare(part), "percent") for part in node.operands]
        return any(shares) != all(shares) or any(map(_has_mod, node.operands))
    if is_chain(node, "product"):
        # A number set straight after something else, as in (555) 123, is no factor.
        pairs = zip(node.operators, node.operands[1:], strict=True)
        trailing = any(not operator and isinstance(right, Number) for operator, right in pairs)
        return trailing or (_has_mod(node) and any(is_apply(part, "neg") for part in walk(node)))
    if isinstance(node, Apply) and not symbols(node):
        in_turns = any(part == Symbol("pi") or is_apply(part, "degree") for part in walk(node))
        is_zero = isinstance(argument := bare(node.args[0]), Number) and not argument.value
        return node.name in _ANGLES or (node.name in _WAVES and not in_turns and not is_zero)
    return False


def _has_mod(node: Node) -> bool:
    return isinstance(node, Chain) and "mod" in node.operators


def has_plain_log(node: Node) -> bool:
    return any(is_apply(part, "log") and len(part.args) == 1 for part in walk(node))
