"""What the proxy keeps between requests: earlier turns, and reasoning that a vendor wants back.

It is kept in the ledger, under the verdict on its reply, so that it outlasts a restart, serves every process on that
ledger, and is erased with that verdict.
"""

import threading
from collections import OrderedDict
from collections.abc import Sequence

from assay.core.errors import LedgerError
from assay.core.jsontext import Json, digest, dumps
from assay.ledger import Event, Ledger
from assay.ledger.database import NoLedgerError
from assay.server.errors import log
from assay.wire.base import Kept

_KIND = "proxy_turn"
_CHARS_WITHOUT_LEDGER = 64 * 2**20


def _tag(key: str) -> str:
    return f"turn={digest(key)[:32]}"


class Memory:
    """With no ledger, or while it cannot be written, the newest turns are kept in this process."""

    def __init__(self, ledger: Ledger | None) -> None:
        self._ledger, self._lock = ledger, threading.Lock()
        self._recent, self._size = OrderedDict[str, list[tuple[Json, int]]](), 0

    def recall(self, key: str, last: int | None) -> list[Json]:
        found: list[Json] = []
        if self._ledger is not None:
            try:
                entries = self._ledger.entries(kind=_KIND, tags=[_tag(key)], last=last)
                found = [entry.data for entry in entries if entry.data and not entry.erased_by]
            except NoLedgerError:
                found = []
            except LedgerError as error:
                log.error("earlier turns could not be read: %s", error)
        with self._lock:
            found += [data for data, _ in self._recent.get(key, ())]
        return found[-last:] if last else found

    def keep(self, kept: Sequence[Kept], receipts: Sequence[int | None]) -> None:
        if self._ledger is not None and kept:
            events = [Event(_KIND, one.data, parent=receipts[one.choice], tags=[*map(_tag, one.keys)]) for one in kept]
            try:
                self._ledger.append(events)
            except LedgerError as error:
                log.error("a turn could not be recorded: %s", error)
            else:
                return
        with self._lock:
            for one in kept:
                size = len(dumps(one.data))
                for key in one.keys:
                    self._recent.setdefault(key, []).append((one.data, size))
                    self._recent.move_to_end(key)
                    self._size += size
            while self._size > _CHARS_WITHOUT_LEDGER:
                self._size -= sum(size for _, size in self._recent.popitem(last=False)[1])
