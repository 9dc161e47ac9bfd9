"""What a form is, and what it gives."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from assay.core.errors import InputError

Written = tuple[str, Sequence[str]]
"""The canonical text, and a name for each kind of thing that was dropped on the way."""


class RejectedError(InputError):
    """An input that has no canonical form. The message is a clause that gives the reason, and `code` names it."""

    def __init__(self, reason: str, code: str = "unreadable") -> None:
        super().__init__(reason)
        self.code = code


@dataclass(frozen=True)
class Form:
    key: str
    """`name@vN`. What a key gives for an input never changes: a change takes a new version."""
    summary: str
    example: str
    apply: Callable[[str], Written]
    """Raises `RejectedError` for an input that it has no form for."""


@dataclass(frozen=True)
class Canonical:
    form: str
    bytes: bytes
    losses: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return self.bytes.decode()

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.bytes).hexdigest()
