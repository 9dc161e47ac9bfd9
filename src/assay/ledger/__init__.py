"""A log of decisions that an outsider can verify. See docs/ledger.md."""

from assay.ledger.ledger import Ledger

__all__ = ["Ledger"]
