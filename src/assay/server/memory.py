"""What the proxy keeps between requests: earlier turns, and reasoning that a vendor wants back.

It is kept in the ledger, under the verdict on its reply, so that it outlasts a restart, serves every process on that
ledger, and is erased with that verdict. It belongs to the caller whose request it came from.
"""

import threading
from collections import OrderedDict
from collections.abc import Mapping, Sequence

from assay.core.errors import LedgerError
from assay.core.jsontext import Json, digest, dumps
from assay.ledger import Event, Ledger
from assay.ledger.database import NoLedgerError
from assay.ledger.events import TURN
from assay.server.access import caller_of
from assay.server.errors import log
from assay.wire.base import Kept, Object

_CHARS_WITHOUT_LEDGER = 2 * 64 * 2**20
"""Each entry counts twice, since it is kept under its key both with and without its caller."""


def _tag(key: str) -> str:
    return f"turn={digest(key)[:32]}"


class Memory:
    """With no ledger, or while it cannot be written, the newest turns are kept in this process."""

    def __init__(self, ledger: Ledger | None) -> None:
        self._ledger, self._lock = ledger, threading.Lock()
        self._recent, self._size = OrderedDict[str, list[tuple[Object, int]]](), 0

    def recall(self, headers: Mapping[str, str], key: str, last: int | None) -> list[Json]:
        """Of another caller's entry, only the shared part is given."""
        if not (found := self._find(key, last)):
            return []
        caller = caller_of(headers)
        if last and any(one["caller"] != caller for one in found):  # ids that are not random recur between callers
            found = self._find(f"{caller} {key}", last) or found
        parts = (one["own" if one["caller"] == caller else "shared"] for one in found)
        return [part for part in parts if part is not None]

    def _find(self, key: str, last: int | None) -> list[Object]:
        found: list[Object] = []
        if self._ledger is not None:
            try:
                entries = self._ledger.entries(kind=TURN, tags=[_tag(key)], last=last)
                found = [entry.data for entry in entries if entry.data and not entry.erased_by]
            except NoLedgerError:
                found = []
            except LedgerError as error:
                log.error("earlier turns could not be read: %s", error)
        with self._lock:
            found += [data for data, _ in self._recent.get(key, ())]
        return found[-last:] if last else found

    def keep(self, headers: Mapping[str, str], kept: Sequence[Kept], receipts: Sequence[int | None]) -> None:
        if not kept:
            return
        caller = caller_of(headers)
        entries = [
            (
                {"caller": caller, "own": one.own, "shared": one.shared},
                [*one.keys, *(f"{caller} {key}" for key in one.keys)],
                receipts[one.choice],
            )
            for one in kept
        ]
        if self._ledger is not None:
            events = [Event(TURN, data, parent=parent, tags=[*map(_tag, keys)]) for data, keys, parent in entries]
            try:
                self._ledger.append(events)
            except LedgerError as error:
                log.error("a turn could not be recorded: %s", error)
            else:
                return
        with self._lock:
            for data, keys, _ in entries:
                size = len(dumps(data))
                for key in keys:
                    self._recent.setdefault(key, []).append((data, size))
                    self._recent.move_to_end(key)
                    self._size += size
            while self._size > _CHARS_WITHOUT_LEDGER:
                self._size -= sum(size for _, size in self._recent.popitem(last=False)[1])
