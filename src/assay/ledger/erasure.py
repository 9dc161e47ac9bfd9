"""Erasing content, and logging that it was done."""

from assay.ledger import search, tree
from assay.ledger.database import Transaction
from assay.ledger.events import REDACTION, Event
from assay.ledger.leaves import TERM_BYTES, seal
from assay.ledger.merkle import HASH_BYTES

_REST_OF_DIGEST = HASH_BYTES - TERM_BYTES


def erase(transaction: Transaction, index: int, why: str) -> list[int]:
    """Erase an entry and its descendants. Returns those that were not erased before."""
    family = search.with_descendants(transaction, [index])
    sql = "SELECT entry FROM assay_entries WHERE erased_by IS NULL AND entry IN (?)"
    erased = sorted(entry for (entry,) in transaction.run_among(sql, family))
    if not erased:
        return []
    [redaction] = tree.append(transaction, [seal(Event(REDACTION, {"why": why}))], erases=erased)
    transaction.run_each(
        "UPDATE assay_entries SET salt = NULL, content = NULL, erased_by = ? WHERE entry = ?",
        [(redaction, entry) for entry in erased],
    )
    terms = {term for (term,) in transaction.run_among("SELECT term FROM assay_terms WHERE entry IN (?)", erased)}
    transaction.run_among("DELETE FROM assay_terms WHERE entry IN (?)", erased)
    # An entry has a term for each shared value that it uses: the start of that value's digest.
    unused = "NOT EXISTS (SELECT 1 FROM assay_terms WHERE term = ?)"
    transaction.run_each(
        f"DELETE FROM assay_parts WHERE digest BETWEEN ? AND ? AND {unused}",
        [(term, term + b"\xff" * _REST_OF_DIGEST, term) for term in terms if isinstance(term, bytes)],
    )
    return erased
