"""Users' and models' text, made safe to print."""

import re

# Controls, the marks that reorder text on screen, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_SPACE = re.compile(r"[ \t\r\n]+")


def printable(text: str) -> str:
    """The text with whatever a terminal would act on written out as an escape."""
    return _UNSAFE.sub(lambda unsafe: ascii(unsafe[0])[1:-1], text)


def one_line(text: str) -> str:
    return printable(_SPACE.sub(" ", text))
