"""Writing choices into the ledger."""

import os
import warnings
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING, TypeAlias

from assay.core.errors import LedgerError, LedgerWarning
from assay.core.jsontext import Json

if TYPE_CHECKING:
    from assay.ledger import Ledger

LedgerLike: TypeAlias = "Ledger | str | os.PathLike[str]"

CHOICE = "choice"
GENERATION = "generation"


def record(
    ledger: LedgerLike,
    kind: str,
    entries: Iterable[dict[str, Json]],
    *,
    tags: Sequence[str],
    shared: Sequence[str] = (),
) -> Sequence[int | None]:
    """A receipt for each entry. As with a verdict, a ledger that cannot be written costs a warning and no result."""
    from assay.ledger import Event, Ledger

    events = [Event(kind, data, tags=tags, shared=shared) for data in entries]
    try:
        with nullcontext(ledger) if isinstance(ledger, Ledger) else Ledger(ledger) as log:
            return log.append(events)
    except LedgerError as error:
        warnings.warn(f"choices were made but not recorded: {error}", LedgerWarning, stacklevel=3)
        return [None] * len(events)
