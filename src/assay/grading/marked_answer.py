"""Most solutions end in one marked result with nothing said about it. Those need no reading of their sentences."""

import re
from fractions import Fraction

from assay.core.digits import COMMA_GROUPS
from assay.core.verdict import Span
from assay.grading.words import plain_tokens, tagged

_NEAR = 160
_BOX = "\\boxed{"
_CUSTOMARY = ("The answer is", "The final answer is", ", the answer is", ", the final answer is")
_SPACE = re.compile(r"(?<!\d)\s+|\s+(?!\d)")
_MAY_BE_HUGE = re.compile(r"[\^!]|\*\*|binom")
_BRACE = re.compile(r"\\.|[{}]")
_STATED = re.compile(
    r"(?:\A|\n|\. )(?:Final Answer: )?(?:The (?:final )?answer is:?|(?:Final )?Answer:|(?<=\n)A:|####) "
    r"(?:\$(-?\d+|-?\\frac\{\d+\}\{\d+\})\$|(-?\d+(?:\.\d+)?))(?:\.(?: I hope it is correct\.)?)?\s*\Z"
)
_LEAD_IN = re.compile(r"(?:\A|[a-z]{2}[:,]?\s|\.\s|[=≈])[\s$*]*(?:\\[(\[]\s*)?\Z")
_CLOSERS = re.compile(r"[\s$*]*(?:(\.?)\s*\\[)\]])?[\s$*]*")
_PLAIN_WORDS = re.compile(r"[A-Za-z .,'!\n]*")
_DECIMAL = re.compile(
    rf"(?!.{{101}})-?(?:[1-9]\d*|0\d{{0,2}}|(?=.*,.*,){COMMA_GROUPS})(?:\.(?:\d\d?|\d{{4,12}}))?", re.ASCII
)
FORMULA = re.compile(r"[-+\d(\\](?!text|math)[^<>]*")
_BEARS_ON_WHAT_FOLLOWS = frozenset(
    {"negation", "negated_verb", "alternative", "and", "maybe", "example", "applied_before"}
)
_BEARS_ON_THE_SENTENCE = frozenset({"disbelief", "unsure", "hearsay"})
_HARMLESS = frozenset(
    {"subordinate", "and", "example", "function", "filler", "preposition", "distancing", "copula", "linking"}
) | {"total", "label", "pause"}


def squeeze(formula: str) -> str:
    return _SPACE.sub("", formula).replace("\\dfrac", "\\frac")


def is_spelled_alike(one: str, other: str) -> bool:
    """Whether two formulas are the same text, and so plainly within the limits that neither need be computed."""
    return len(one) <= _NEAR and squeeze(one) == squeeze(other) and not _MAY_BE_HUGE.search(one)


def plain_result(text: str) -> tuple[Span, str] | None:
    """The span of the result, and the words that follow it in its sentence."""
    at = text.rfind(_BOX)
    if (stated := _stated(text)) or at < 0:
        return stated
    start, end = at + len(_BOX), closing_brace(text, at + len(_BOX))
    content, before = text[start:end], text[max(at - _NEAR, 0) : at]
    closers = _CLOSERS.match(text, end + 1)
    if not content.strip() or not closers or not _is_plain_lead_in(before.replace(text[at : end + 1], "result")):
        return None
    after = text[closers.end() :]
    if not _is_plain_ending(after):
        return None
    return (start, end), "" if closers[1] or "\n" in closers[0] else after.partition(".")[0]


def _stated(text: str) -> tuple[Span, str] | None:
    found = _STATED.search(text, max(len(text) - _NEAR, 0))
    if not found:
        return None
    before = text[max(found.start() - _NEAR, 0) : found.start()].lower()
    if "final" not in found[0].lower() and ("answer" in before or "box" in before):
        return None
    return found.span(found.lastindex or 0), ""


def closing_brace(text: str, start: int) -> int:
    """`start` if there is none."""
    depth = 1
    for brace in _BRACE.finditer(text, start):
        depth += (brace[0] == "{") - (brace[0] == "}")
        if not depth:
            return brace.start()
    return start


def _is_plain_lead_in(before: str) -> bool:
    start = max(before.rfind(". "), before.rfind(".\n"), 0)
    if not _LEAD_IN.search(before, max(len(before) - 16, 0)):
        return False
    if "box" in before or ("answer" in before[:start].lower() and "final" not in before[start:].lower()):
        return False
    if before.endswith(_CUSTOMARY, 0, len(before.rstrip(" \n:$\\[("))):
        return True
    tokens = list(tagged(plain_tokens(before, start)))
    # The E and U of "triangle E U F" are no words of Italian or Spanish.
    words = [token for token in tokens if len(token.text) > 1 or not before[token.start].isupper()]
    near = [token for token in words if token.text.isalpha() or token.tags][-3:]
    if any(token.tags & _BEARS_ON_WHAT_FOLLOWS or token.text in ("minus", "negative") for token in near):
        return False
    return not any(token.tags & _BEARS_ON_THE_SENTENCE for token in tokens)


def _is_plain_ending(after: str) -> bool:
    after = after.rstrip().removesuffix("I hope it is correct.")
    if len(after) > _NEAR or after.startswith(",") or not _PLAIN_WORDS.fullmatch(after):
        return False
    return all(token.tags <= _HARMLESS for token in tagged(plain_tokens(after)))


def settle(said: str, reference: str, after: str, question: str | None) -> bool | None:
    """What can be told without units or rounding; None leaves it to a full reading."""
    is_typeset = reference.count("$") == 2 and reference[0] == reference[-1] == "$"
    wanted = (reference[1:-1] if is_typeset else reference).strip()
    if _DECIMAL.fullmatch(wanted) and _DECIMAL.fullmatch(amount := said.removeprefix("\\$").removeprefix("$")):
        same = amount == wanted or Fraction(amount.replace(",", "")) == Fraction(wanted.replace(",", ""))
        return None if _begins_with_unit(after) or (amount != said and not same) else same
    return (FORMULA.fullmatch(said) and is_spelled_alike(said, wanted) and not _begins_with_unit(after)) or None


def _begins_with_unit(words: str) -> bool:
    if not words:
        return False
    from assay.text.facts.reader import read_facts

    return read_facts(f"2 {words[:40]}")[0].text != "2"
