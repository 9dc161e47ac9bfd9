"""The Merkle tree as it is stored, and appending to it.

Each entry's row holds the hashes of the subtrees that it completes, so a proof or an append reads O(log n) rows.
"""

from collections.abc import Sequence
from datetime import UTC, datetime

from assay.core.errors import InputError, LedgerError
from assay.ledger import merkle
from assay.ledger.database import Transaction
from assay.ledger.leaves import Leaf, Sealed, timestamp
from assay.ledger.merkle import HASH_BYTES, Node
from assay.ledger.notes import ProofError


def size(transaction: Transaction) -> int:
    return int(transaction.value("SELECT coalesce(max(entry) + 1, 0) FROM assay_entries"))


def signed_size(transaction: Transaction) -> int:
    return int(transaction.value("SELECT coalesce(max(size), 0) FROM assay_checkpoints"))


def _hashes(transaction: Transaction, nodes: Sequence[Node]) -> dict[Node, bytes]:
    sql = "SELECT entry, hashes FROM assay_entries WHERE entry IN (?)"
    rows = dict(transaction.run_among(sql, [node.last for node in nodes]))
    found = {}
    for node in nodes:
        stored, end = rows.get(node.last), (node.level + 1) * HASH_BYTES
        if not isinstance(stored, bytes) or len(stored) < end:
            raise ProofError(f"entry {node.last} is missing or damaged")
        found[node] = stored[end - HASH_BYTES : end]
    return found


def roots(transaction: Transaction, subtrees: Sequence[range]) -> list[bytes]:
    nodes = [node for leaves in subtrees for node in merkle.cover(leaves)]
    return merkle.roots(subtrees, _hashes(transaction, nodes))


def root(transaction: Transaction, at_size: int) -> bytes:
    return roots(transaction, [range(at_size)])[0]


def _frontier(transaction: Transaction) -> merkle.Frontier:
    count, signed = size(transaction), signed_size(transaction)
    if count < signed:  # to go on would give out the same receipt numbers twice
        raise ProofError(f"the log has {count} entries, but once had {signed}")
    return merkle.Frontier(count, _hashes(transaction, merkle.cover(range(count))).values())


def _check_parents(transaction: Transaction, events: Sequence[Sealed], count: int) -> None:
    parents = sorted({event.parent for event in events if event.parent is not None})
    for parent in parents:
        if not 0 <= parent < count:
            raise InputError(f"an event names entry {parent} as its parent, but the ledger has {count} entries")
    sql = "SELECT entry FROM assay_entries WHERE erased_by IS NOT NULL AND entry IN (?)"
    if erased := transaction.run_among(sql, parents):
        raise LedgerError(f"entry {erased[0][0]} was erased, so nothing that belongs to it may be recorded")


def append(transaction: Transaction, events: Sequence[Sealed], *, erases: Sequence[int] = ()) -> list[int]:
    frontier, now = _frontier(transaction), timestamp(datetime.now(UTC))
    _check_parents(transaction, events, frontier.size)
    indexes = list(range(frontier.size, frontier.size + len(events)))
    rows, terms, parts = [], [], {}
    for index, event in zip(indexes, events, strict=True):
        leaf = Leaf(index, now, event.kind, event.parent, event.commitment, list(erases)).to_bytes()
        hashes = b"".join(frontier.add(leaf))
        rows.append((index, event.kind, now, event.parent, hashes, leaf, event.salt, event.content))
        terms += [(index, term) for term in event.terms]
        parts.update(event.parts)
    for (digest,) in transaction.run_among("SELECT digest FROM assay_parts WHERE digest IN (?)", list(parts)):
        del parts[digest]
    columns = "entry, kind, time, parent, hashes, leaf, salt, content"
    transaction.run_each(f"INSERT INTO assay_entries ({columns}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
    transaction.run_each("INSERT INTO assay_terms (entry, term) VALUES (?, ?)", terms)
    transaction.run_each("INSERT INTO assay_parts (digest, body) VALUES (?, ?)", parts.items())
    return indexes
