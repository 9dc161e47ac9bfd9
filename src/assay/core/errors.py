"""The errors that Assay raises, and wording for messages. Each says what was found, where, and what to do."""

from pydantic import ValidationError


class AssayError(Exception):
    """The root of Assay's errors: bad input or set-up, never a verdict on an answer."""


class InputError(AssayError, ValueError):
    """A case, file or value that cannot be read."""


class PolicyError(AssayError, ValueError):
    """A policy that cannot be used."""


class LedgerError(AssayError):
    """A ledger that cannot be opened, read or written."""


class InputWarning(UserWarning):
    """A part of a file was left unread."""


class LedgerWarning(UserWarning):
    """A verdict was given but not recorded, so its receipt is null."""


class MissingExtraError(AssayError):
    """An optional part of Assay is not installed."""

    def __init__(self, extra: str, purpose: str) -> None:
        super().__init__(extra, purpose)

    def __str__(self) -> str:
        extra, purpose = self.args
        return f'{purpose} needs the `{extra}` extra. In a clone of Assay, run: pip install ".[{extra}]"'


def describe(error: ValidationError, *, under: str = "") -> str:
    """Pydantic's report as one line that names each field at fault."""
    faults = []
    for fault in error.errors(include_url=False, include_input=False):
        place = ".".join(str(part) for part in (under, *fault["loc"]) if part != "")
        if fault["type"] == "extra_forbidden":
            faults.append(f"unknown key `{place}`")
        else:
            cause = fault["msg"].removeprefix("Value error, ")
            faults.append(f"`{place}`: {cause}" if place else cause)
    return "; ".join(faults)


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def clipped(text: str, most: int = 80) -> str:
    """The start of a text, on one line of at most `most` characters."""
    text = " ".join(text.split())
    return text if len(text) <= most else text[: most - 1] + "…"


def shortened(text: str, most: int = 240) -> str:
    """A long text keeps its start and its end."""
    half = most // 2
    return text if len(text) <= most else f"{text[:half]} … {text[-half:]}"
