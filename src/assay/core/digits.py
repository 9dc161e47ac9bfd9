"""How the digits of a whole number are grouped. Prose and formulas are both read with these patterns."""

import re

COMMA_GROUPS = r"(?:[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d?(?:,\d\d){1,8},\d{3})(?!\d)"
"""1,234,567, and the Indian 12,34,567."""

POINT_GROUPS = r"[1-9]\d{0,2}(?:\.\d{3})+(?!\d)"
"""1.234.567. With one point, only the text around it shows whether that is a decimal mark."""

_SURE_MARK = r"(?:['’\u00a0\u2009\u202f]|\{,\}|,\\![ ]?|\\,)"
# A plain space also stands between two numbers: in a row of them, after "Cat4" or "log_2", and before "116th",
# "150/50" or "100-page". A group that starts with a zero is no number of its own.
SPACED_GROUPS = (
    rf"(?:[1-9]\d{{0,2}}(?:{_SURE_MARK}\d{{3}})+(?!\d)"
    r"|(?<!\d[ ])[1-9]\d{0,2}(?:[ ]\d{3})*[ ]0\d\d(?:[ ]\d{3})*(?!\d)"
    r"|(?<!\d[ ])(?<![A-Za-z_^])[1-9]\d{0,2}(?:[ ]\d{3})++(?![ /]?\d|-[a-z]|(?:st|nd|rd|th)\b))"
)
"""1 234, 1'234, and LaTeX's 1{,}234 and 1\\,234."""

_GROUPED = re.compile(rf"(?=[1-9])(?<![\d.,])(?:{COMMA_GROUPS}|{SPACED_GROUPS})")


def ungrouped(text: str) -> str:
    """The text without the commas and spaces that group digits."""
    return _GROUPED.sub(lambda number: "".join(filter(str.isdecimal, number[0])), text)
