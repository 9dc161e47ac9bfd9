"""Why an expression has no value. None of these shows that an answer is wrong."""

from typing import ClassVar

from assay.core.errors import AssayError


class MathsError(AssayError):
    """The message is a clause that gives the reason, and `code` names it in a finding."""

    code: ClassVar[str]


class UnreadableError(MathsError):
    """The text is not maths that the grammar knows, or not a single number."""

    code = "unreadable"


class TooLargeError(MathsError):
    """A size budget would be passed, so the work was not started."""

    code = "too_large"


class UndefinedError(MathsError):
    """The expression is well formed and has no value, as with a division by zero."""

    code = "undefined"
