"""The notation around an expression in calculus: its variable, bounds, point and degree.

Each reader turns a whole text into a task for the worker, or raises a `MathsError`.
"""

import re

from assay.core.limits import MAX_EXPRESSION_CHARS
from assay.maths import TooLargeError, UnreadableError, parse, symbols
from assay.maths.symbolic import Task

MAX_DEGREE = 50

_NAME = r"(?:[A-Za-z]|\\?theta|θ)"
_DELIMITER = re.compile(r"\$|\\[()\[\],;!]|\\(?:displaystyle|limits|left|right)(?![a-z])")
_UPRIGHT_D = re.compile(r"\\(?:mathrm|text)\{d\}")
_SCRIPT = r"(\{(?:[^{}]|\{[^{}]*\})+\}|\([^()]+\)|-?\d+(?= |\^)|\\[a-z]+|[^\s{(])"
_TENDS = r"(?:->|→|\\to|\\rightarrow|approaches|goes to|tends to|tends towards?|approaching)"

_RESPECT = re.compile(rf",? (?:with respect to|wrt|w\.r\.t\.?) ({_NAME})(?![A-Za-z])")
_DEFINED = re.compile(rf"(?:[fgh]\(({_NAME})\)|y) ?= ?")
_LEIBNIZ = re.compile(rf"(?:\(?d ?/ ?d({_NAME})\)?|\\d?frac\{{d\}}\{{d ?({_NAME})\}})(?: of)? ?")
_AT = re.compile(rf",? (?:at|when|evaluated at) ({_NAME}) ?= ?([^=]+)$")
_SIGN = re.compile(rf"(?:∫|\\int(?![a-z]))(?: ?_{_SCRIPT} ?\^{_SCRIPT})?(?: of)? ?")
_FROM = rf"(?:from|between) (?:{_NAME} ?= ?)?(.+?) (?:to|and) (?:{_NAME} ?= ?)?"
_BOUNDS_LAST = re.compile(rf",? (?:{_FROM}(.+)|(?:over|on) (?:the interval )?\[([^,]+),([^,]+)\])$")
_BOUNDS_FIRST = re.compile(rf"{_FROM}(.+?) of ")
_DIFFERENTIAL = re.compile(rf"(?<![A-Za-z]{{2}})[ *]*d ?({_NAME})$")
_LIMITS = [
    re.compile(pattern)
    for pattern in (
        rf"(?:\\?lim )?(?P<of>.+?),? (?:as|when) (?P<by>{_NAME}) ?{_TENDS} ?(?P<to>.+)",
        rf"(?:\\?lim ?)?_?\{{ ?(?P<by>{_NAME}) ?{_TENDS} ?(?P<to>(?:[^{{}}]|\{{[^{{}}]*\}})+)\}}(?: of)? ?(?P<of>.+)",
        rf"(?:\\?lim ?)?_?\((?P<by>{_NAME}) ?{_TENDS} ?(?P<to>[^()]+)\)(?: of)? ?(?P<of>.+)",
        rf"(?:\\?lim )?(?:as )?(?P<by>{_NAME}) ?{_TENDS} ?(?P<to>[^ ,]+|.+?(?= of ))(?:,| of)? (?P<of>.+)",
    )
]
_SIDE = re.compile(r"(?:\^?\{?(?:(\+|⁺)|[-⁻])\}?| from (?:(the right|above)|the left|below))$")
_SPOKEN = {"positive infinity": "inf", "negative infinity": "-inf", "minus infinity": "-inf", "oo": "inf", "zero": "0"}
_CENTRE = re.compile(rf",? (?:at|about|around|cent(?:e?red|ered) (?:at|on)) (?:({_NAME}) ?= ?)?([^ ,]+)")
_DEGREE = re.compile(
    r",? (?:up to(?: and including)?|to|through|of) "
    rf"(?:(?:the )?\(?{_NAME}(?: ?[-+] ?\w+\))?\^\{{?(\d{{1,3}})\}}?(?: term)?|(?:degree|order) (\d{{1,3}}))(?![^ ,])"
)


def _tidy(text: str) -> str:
    if len(text) > MAX_EXPRESSION_CHARS:
        raise TooLargeError(f"it has more than {MAX_EXPRESSION_CHARS:,} characters")
    return " ".join(_DELIMITER.sub(" ", _UPRIGHT_D.sub("d", text)).split())


def _take(pattern: re.Pattern[str], text: str, *, leading: bool = False) -> tuple[list[str], str]:
    """The groups that a clause fills, and the text without it."""
    found = pattern.match(text) if leading else pattern.search(text)
    if not found:
        return [], text
    return [group for group in found.groups() if group], (text[: found.start()] + text[found.end() :]).strip()


def _task(operation: str, text: str, named: list[str]) -> Task:
    argument, text = _take(_DEFINED, text, leading=True)
    stated = {name for spelling in named or argument for name in symbols(parse(spelling))}
    names = stated or symbols(parse(text)) or {"x"}
    if len(names) > 1 or (named and not stated):
        raise UnreadableError("it does not name one variable to work in")
    return {"do": operation, "of": text, "by": names.pop()}


def _point(text: str) -> str:
    point = _SPOKEN.get(text.strip(), text.strip())
    if symbols(parse(point)):
        raise UnreadableError(f"{point!r} is not a number")
    return point


def derivative(text: str) -> Task:
    respect, text = _take(_RESPECT, _tidy(text))
    leibniz, text = _take(_LEIBNIZ, text, leading=True)
    at, text = _take(_AT, text)
    task = _task("derivative", text, respect + leibniz + at[:1])
    return task | {"at": _point(at[1])} if at else task


def integral(text: str) -> Task:
    respect, text = _take(_RESPECT, _tidy(text))
    scripts, text = _take(_SIGN, text, leading=True)
    first, text = _take(_BOUNDS_FIRST, text, leading=True)
    last, text = _take(_BOUNDS_LAST, text)
    differential, text = _take(_DIFFERENTIAL, text)
    bounds = scripts + first + last
    if len(bounds) > 2:
        raise UnreadableError("it has two pairs of bounds")
    task = _task("integral", text or "1" * bool(differential), respect + differential)
    return task | {"bounds": list(map(_point, bounds))} if bounds else task


def limit(text: str) -> Task:
    text = _tidy(text)
    found = next(filter(None, (pattern.fullmatch(text) for pattern in _LIMITS)), None)
    if not found:
        raise UnreadableError("it does not say where the variable goes, as in `sin(x)/x as x -> 0`")
    from_right, point = _take(_SIDE, found["to"].strip())
    side = "+" if from_right else "-" * (point != found["to"].strip())
    return _task("limit", found["of"], [found["by"]]) | {"to": _point(point), "side": side}


def series(text: str) -> Task:
    degree, text = _take(_DEGREE, _tidy(text))
    centre, text = _take(_CENTRE, text)
    if not degree:
        raise UnreadableError("it does not say how far to go, as in `e^x at 0 up to x^3`")
    if int(degree[0]) > MAX_DEGREE:
        raise TooLargeError(f"its degree is past {MAX_DEGREE}")
    return _task("series", text, centre[:-1]) | {"at": _point(centre[-1] if centre else "0"), "degree": int(degree[0])}
