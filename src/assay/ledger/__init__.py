"""A log of decisions that an outsider can verify. See docs/ledger.md."""

from assay.ledger.events import Cost, Entry, Event, SelfModel, Snapshot
from assay.ledger.ledger import Ledger
from assay.ledger.receipts import verify_receipt

__all__ = ["Cost", "Entry", "Event", "Ledger", "SelfModel", "Snapshot", "verify_receipt"]
