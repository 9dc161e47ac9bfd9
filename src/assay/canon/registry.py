"""What a form is, and the forms by key: built in, registered, or installed under the entry point."""

import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pkgutil import resolve_name

from assay.core.data import load_toml
from assay.core.errors import InputError
from assay.core.limits import MAX_ANSWER_BYTES
from assay.maths.errors import MathsError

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


ENTRY_POINT = "assay.forms"

_KEY = re.compile(r"[a-z][a-z0-9-]*@v[1-9][0-9]*")
_registered: dict[str, Form] = {}


def _call(target: str, text: str) -> Written:
    written: Written = resolve_name(f"assay.canon.{target}")(text)
    return written


@cache
def _built_in() -> dict[str, Form]:
    table = load_toml(__file__, "forms.toml")
    return {key: Form(key, row["summary"], row["example"], partial(_call, row["apply"])) for key, row in table.items()}


@cache
def _installed() -> dict[str, Form]:
    from importlib.metadata import entry_points

    found = [point.load() for point in entry_points(group=ENTRY_POINT)]
    return {form.key: form for form in map(_checked, found)}


def _checked(form: object) -> Form:
    if not isinstance(form, Form) or not callable(form.apply):
        raise InputError(f"a form is an assay.canon.Form with a function to apply, not {form!r}")
    if not _KEY.fullmatch(form.key):
        raise InputError(f"a form's key is a name and a version, such as `phone-number@v1`; found {form.key!r}")
    if form.key in _built_in():
        raise InputError(f"`{form.key}` is built in, and what a key gives never changes; choose another key")
    return form


def forms() -> dict[str, Form]:
    """Every form by its key, the built-in ones first."""
    return _built_in() | _installed() | _registered


def register(form: Form) -> None:
    """Add a form for this process. A key is taken once."""
    if _installed().get(_checked(form).key, form) != form or _registered.setdefault(form.key, form) != form:
        raise InputError(f"`{form.key}` is taken, and what a key gives never changes; choose another version")


def canonicalize(key: str, text: str) -> Canonical:
    """The canonical bytes of a text. Raises `RejectedError` if it has none."""
    form = _built_in().get(key) or forms().get(key)
    if form is None:
        raise InputError(f"there is no form `{key}`. The forms are: {', '.join(forms())}")
    if not isinstance(text, str):
        raise InputError(f"a form takes text, not {type(text).__name__}")
    try:
        if len(text.encode()) > MAX_ANSWER_BYTES:
            raise RejectedError(f"it is past the limit of {MAX_ANSWER_BYTES >> 20} MB", "too_large")
        written, losses = form.apply(text)
        return Canonical(key, written.encode(), tuple(sorted(set(losses))))
    except MathsError as error:
        raise RejectedError(str(error), error.code) from None
    except UnicodeEncodeError:
        raise RejectedError("it holds a lone surrogate, which is no character") from None
