"""Order numbers, versions, telephone numbers and addresses: digits and letters that name something."""

import re
from collections.abc import Iterator

from assay.text.facts import Identifier
from assay.text.lexicon import END, LETTER, word_set, words_before

_URL = re.compile(r"(?<![\w@.])(?:https?://|www\.)[^\s<>\"`\])|]*[^\s<>\"`\])|.,;:!?'*”’]", re.IGNORECASE)
_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}", re.ASCII)
_URL_START = re.compile(r"^(?:https?://)?(?:www\.)?([^/]*)", re.IGNORECASE)
_PHONE = re.compile(
    r"""(?: \+\d{1,3}(?:[-. ]?\(\d{1,4}\))?(?:[-. ]?\d){6,12}
          | (?:1[-. ])?(?:\(\d{3}\)[- ]?\d{3}[-. ]|\d{3}(?P<gap>[-. ])\d{3}(?P=gap))\d{4}
          | 0\d{2,4}[- ]\d{3,4}[- ]?\d{3,4}
          | \d{3}-(?!\d\d00|\d[05]50)\d{4}      # but 500-1000 is a range
        )(?![-.,]?\d)""",
    re.VERBOSE,
)
_VERSION = re.compile(rf"[vV]\d+(?:\.\d+)*{END}|(?![1-9]\d{{0,2}}(?:\.\d{{3}})+(?!\.?\d))\d+(?:\.\d+){{2,}}")
_DOTTED = re.compile(rf"\d+(?:\.\d+)*{END}(?![%,]\d|%)")
_CODE = re.compile(rf"[{LETTER}\d]+(?:(?:[-_‑]|(?<=\d)\.(?=\d))[{LETTER}\d]+)*")
_WORD_ENDING = re.compile(r"(?:-[a-z]{3,})+\Z")
_SERIAL = re.compile(r"0\d{2,}(?![.,]\d)|\d+(?:-\d+){2,}|\d{4}(?: \d{4}){3}")
_DIGITS = re.compile(r"\d+(?![.,]\d|\d|%)")
_IDIOM = re.compile(r"\d\d?/\d\d?(?![/\d])")
_MAX_CODE_ENDING = 64


def addresses(text: str) -> Iterator[Identifier]:
    """The URLs and e-mail addresses in a text, in no order."""
    if "://" in text or "www." in text:
        for match in _URL.finditer(text):
            key = _URL_START.sub(lambda host: host[1].lower(), match[0]).rstrip("/")
            yield Identifier(match.span(), match[0], "url", key)
    if "@" in text:
        yield from (Identifier(match.span(), match[0], "email", match[0].lower()) for match in _EMAIL.finditer(text))


def code_at(text: str, start: int) -> Identifier | None:
    """The run of letters and digits at `start`, as a code."""
    match = _CODE.match(text, start)
    if not match:
        return None
    ending = _WORD_ENDING.search(match[0], max(0, len(match[0]) - _MAX_CODE_ENDING))  # "B12-rich"
    written = match[0][: ending.start()] if ending else match[0]
    return Identifier((start, start + len(written)), written, "code", re.sub("[-_‑]", "", written).upper())


def _labelled(text: str, start: int) -> Identifier | None:
    words = words_before(text, start)
    if words[-1:] == ["#"] and text[start - 1] == "#":
        return code_at(text, start)
    while words and words[-1] in ("is", "was", ":", "#", '"', "`"):
        words.pop()
    labels = {" ".join(words[-count:]): count for count in (2, 1)}
    if not word_set("version_labels").isdisjoint(labels) and (match := _DOTTED.match(text, start)):
        certain = "." in match[0] or words[-1] != "release"
        return Identifier(match.span(), match[0], "version", match[0]) if certain else None
    named = not word_set("id_labels").isdisjoint(labels) or any(
        label in word_set("id_words") and word_set("id_owners").intersection(words[-count - 1 : -count])
        for label, count in labels.items()
    )
    if not named and word_set("long_id_labels").isdisjoint(labels):
        return None
    digits = _DIGITS.match(text, start)
    direct = text[start - 2 : start - 1].lower() == words[-1][-1]
    return code_at(text, start) if digits and (named or (direct and len(digits[0]) > 3)) else None


def identifier_at(text: str, start: int) -> Identifier | None:
    """What starts at `start` with a digit, bracket or plus sign, if its shape or label shows it to be a name."""
    if match := _PHONE.match(text, start):
        return Identifier(match.span(), match[0], "phone", re.sub(r"\D", "", match[0].replace("(0)", "")))
    if not text[start].isdecimal():
        return None
    if match := _VERSION.match(text, start):
        return Identifier(match.span(), match[0], "version", match[0])
    if match := _SERIAL.match(text, start):
        spaced = " " in match[0]
        return Identifier(match.span(), match[0], "code", match[0].replace(" ", "")) if spaced else code_at(text, start)
    if (match := _IDIOM.match(text, start)) and match[0] in word_set("idioms") and len(text) > len(match[0]):
        return Identifier(match.span(), match[0], "code", match[0])
    return _labelled(text, start)


def named_code_at(text: str, start: int, word: str) -> Identifier | None:
    """What starts at `start` with `word` and goes on with digits: "A-77421", "v2.1", but not "mid-2020" or "x-5"."""
    if match := _VERSION.match(text, start):
        return Identifier(match.span(), match[0], "version", match[0][1:])
    hyphen = text[start + len(word)] == "-"
    if hyphen and not word.isupper() and (len(word) == 1 or word.lower() in word_set("not_code_prefixes")):
        return None
    code = code_at(text, start)
    return code if code and any(character.isdecimal() for character in code.text) else None
