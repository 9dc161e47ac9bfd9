"""Answers given as a statement: "they are not equivalent", "9.11 is smaller than 9.9"."""

import re

from assay.checks.witness.problem import Problem
from assay.grading import Grade
from assay.maths import Comparison

_LONGEST = 2_000
_OPENS = r"(?:^|(?<=[.!] )|(?<=\n))(?:(?:so|therefore|thus|hence),? )?"
_ENDS = r"(?=\s*\Z|[.!](?!\d)|[,:;]? (?:because|since|as|by|so) |[:;] )"
_SUBJECT = r"(?:it|they|[\d,]+|(?:the|these) (?:two )?(?:formulas?|statements?|expressions?|number|two))"
_UP = "larger|largest|bigger|biggest|greater|greatest|higher|more"
_DOWN = "smaller|smallest|less|lower|least"
_NOUN = " number| one| value| fraction| of the two(?: numbers)?"
_TAKES_BACK = re.compile(r"(?i)\b(?:but|however|actually|wait|wrong|false|incorrect|maybe|perhaps|unsure|sure)\b|\?")


def _plain(text: str) -> str | None:
    """The text with its emphasis blanked; None if it is long, or might withdraw what it says."""
    return None if len(text) > _LONGEST or _TAKES_BACK.search(text) else re.sub(r"[*$]|\\[()]", _blank, text)


def _blank(found: re.Match[str]) -> str:
    return " " * len(found[0])


def _sentences(pattern: str, text: str) -> list[re.Match[str]]:
    return list(re.finditer(f"{_OPENS} ?{pattern} ?{_ENDS}".replace(" ?", " {0,3}"), text, re.IGNORECASE))


def _graded(found: list[re.Match[str]], verdicts: set[bool]) -> Grade | None:
    if len(verdicts) != 1:
        return None
    return Grade(Comparison(verdicts.pop()), found[-1].span(), " ".join(found[-1][0].split()))


def property_held(text: str, problem: Problem) -> Grade | None:
    plain, quality = _plain(text), problem.words[0]
    if not plain or not quality:
        return None
    verb = r"(?:is|are)(?P<not>n't| ? not)?"
    pattern = rf"(?P<it>{_SUBJECT}) ? {verb} ? (?:an? )?(?:logically )?{re.escape(quality)}(?: number)?"
    found = [one for one in _sentences(pattern, plain) if one["it"][0].isalpha() or one["it"] == problem.subject[0]]
    return _graded(found, {(not one["not"]) == (problem.answer == "yes") for one in found})


def order_given(text: str, problem: Problem) -> Grade | None:
    """Saying which is the smaller answers which is the larger."""
    if not (plain := _plain(text)):
        return None
    smaller, larger = (word.replace("$", "") for word in problem.words)
    either = f"(?:{re.escape(smaller)}|{re.escape(larger)})"
    other = rf"(?!(?P=it)(?![.,/]?\d)){either}"
    words = rf" ? is (?:the )?(?:(?P<up>{_UP})|{_DOWN})(?:{_NOUN})?(?: ? than ? {other})?"
    found = _sentences(rf"(?P<it>{either})(?:{words}| ?(?:(?P<above>>)|<) ?{other})", plain)
    return _graded(found, {bool(one["up"] or one["above"]) == (one["it"] == larger) for one in found})


def speaks_of_the_other(text: str, problem: Problem) -> bool:
    """Whether it says "smaller" where the larger was asked for, so that the number it names may not be its choice."""
    opposite = _DOWN if problem.answer == problem.words[1] else _UP
    return bool(re.search(rf"\b(?:{opposite})\b", text, re.IGNORECASE))
