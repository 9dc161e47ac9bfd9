"""Receipts: making one from the log, and checking one without it. docs/ledger.md is the specification."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field

from assay.core.jsontext import Json, loads
from assay.ledger import merkle, tree
from assay.ledger.database import Transaction
from assay.ledger.events import REDACTION, Entry
from assay.ledger.leaves import Content, Leaf
from assay.ledger.signed_notes import Checkpoint, ProofError, VerifierKey, decode, encode, read_proof, write_proof
from assay.ledger.tree import EntryReader, EntryRow

RECEIPT = "assay-receipt@v1"
BUNDLE = "assay-receipts@v1"

_RECEIPT_KEYS = ("format", "leaf", "proof", "salt", "content", "parts", "redaction")


def prove(transaction: Transaction, row: EntryRow, checkpoint: Checkpoint) -> dict[str, Json]:
    proof = tree.roots(transaction, merkle.inclusion_path(row.entry, checkpoint.size))
    if not merkle.is_included(row.entry, checkpoint.size, merkle.leaf_hash(row.leaf), proof, checkpoint.root):
        raise ProofError(f"it is not what the checkpoint of {checkpoint.size} entries signed")
    return {"leaf": encode(row.leaf), "proof": write_proof(row.entry, proof, checkpoint.note)}


def make(transaction: Transaction, row: EntryRow, checkpoint: Checkpoint) -> dict[str, Json]:
    reader = EntryReader(transaction)
    leaf, content = reader.open(row)
    receipt = dict.fromkeys(_RECEIPT_KEYS) | {"format": RECEIPT, "parts": {}} | prove(transaction, row, checkpoint)
    if content and row.salt and row.content:
        bodies = reader.bodies(content.digests())
        content.to_entry(leaf, bodies)  # a receipt that would not verify is never handed out
        parts = {digest.hex(): body.decode() for digest, body in sorted(bodies.items())}
        return receipt | {"salt": encode(row.salt), "content": row.content.decode(), "parts": parts}
    [redaction] = reader.rows([row.erased_by or 0])
    return receipt | {"redaction": prove(transaction, redaction, checkpoint)}


@dataclass(frozen=True)
class ReceiptCheck:
    """True if the receipt holds."""

    fault: str | None = None
    entries: list[Entry] = field(default_factory=list)
    """Read from the very bytes that were verified. Empty if there is a fault."""

    def __bool__(self) -> bool:
        return self.fault is None

    def to_dict(self) -> dict[str, Json]:
        return {"ok": bool(self), "fault": self.fault, "entries": [entry.to_dict() for entry in self.entries]}


def verify_receipt(receipt: str | bytes | Mapping[str, Json], *, key: str) -> ReceiptCheck:
    """Check a receipt or a bundle, or its JSON text, with nothing but the ledger's verifier key."""
    verifier = VerifierKey.parse(key.strip())
    try:
        document = receipt.decode("utf-8-sig") if isinstance(receipt, bytes) else receipt
        document = loads(document) if isinstance(document, str) else document
    except ValueError as error:
        return ReceiptCheck(f"the receipt is not JSON: {error}")
    entries: list[Entry] = []
    place = ""
    try:
        for place, one in _receipts_in(document):  # noqa: B007 (the handler names it)
            entries.append(_open(one, verifier))
    except ProofError as error:
        return ReceiptCheck(f"{place}{error}")
    return ReceiptCheck(None, entries)


def _receipts_in(document: Json) -> list[tuple[str, Json]]:
    form = document.get("format") if isinstance(document, Mapping) else None
    if form == RECEIPT:
        return [("", document)]
    if form != BUNDLE:
        raise ProofError(f"the file's format is {form!r}, and this Assay reads {RECEIPT} and {BUNDLE}")
    receipts = _fields(document, "format", "receipts")[1]
    if not isinstance(receipts, list) or not receipts:
        raise ProofError("the bundle holds no receipts")
    return [(f"receipts[{position}]: ", receipt) for position, receipt in enumerate(receipts)]


def _fields(document: Json, *keys: str) -> list[Json]:
    """No other key may stand beside them, for a reader would take it to have been verified."""
    if not isinstance(document, Mapping) or document.keys() != set(keys):
        raise ProofError(f"it must have the keys {', '.join(keys)}, and no others")
    return [document[key] for key in keys]


def _text(value: Json) -> str:
    if not isinstance(value, str):
        raise ProofError("a value that must be text is not")
    return value


def _utf8(value: Json) -> bytes:
    return _text(value).encode(errors="surrogatepass")  # which no ledger stores, so it fails its hash


def _proven_leaf(encoded: Json, proof: Json, key: VerifierKey) -> Leaf:
    index, hashes, note = read_proof(_text(proof))
    checkpoint, stored = key.open_checkpoint(note), decode(_text(encoded))
    if not merkle.is_included(index, checkpoint.size, merkle.leaf_hash(stored), hashes, checkpoint.root):
        raise ProofError(f"its leaf is not entry {index} of the signed log")
    leaf = Leaf.parse(stored)
    if leaf.index != index:
        raise ProofError(f"its leaf calls itself entry {leaf.index}, but is entry {index}")
    return leaf


def _open(receipt: Json, key: VerifierKey) -> Entry:
    """The steps are numbered as in docs/ledger.md."""
    # 1. The shape.
    form, encoded, proof, salt, stored, parts, redaction = _fields(receipt, *_RECEIPT_KEYS)
    if form != RECEIPT or not isinstance(parts, Mapping):
        raise ProofError(f"it is not in the format {RECEIPT}")
    # 2 to 4. The checkpoint's signature, the leaf's place under it, and the leaf.
    leaf = _proven_leaf(encoded, proof, key)
    # 5. Content may be absent only by a logged redaction.
    if redaction is not None:
        encoded, proof = _fields(redaction, "leaf", "proof")
        logged = _proven_leaf(encoded, proof, key)
        if logged.kind != REDACTION or leaf.index not in logged.erases or (salt, stored, parts) != (None, None, {}):
            raise ProofError(f"it does not show that entry {leaf.index} was erased")
        return Entry(leaf.index, leaf.time, leaf.kind, leaf.parent, erased_by=logged.index)
    if stored is None:
        raise ProofError("its content was removed, and it shows no redaction")
    # 6. The content.
    content = Content.open(leaf, decode(_text(salt)), _utf8(stored))
    # 7. The shared values: all of them, and nothing else.
    bodies = {name: _utf8(body) for name, body in parts.items()}
    changed = any(hashlib.sha256(body).hexdigest() != name for name, body in bodies.items())
    if changed or bodies.keys() != set(content.parts.values()):
        raise ProofError("its `parts` are not the shared values that its content names")
    return content.to_entry(leaf, {bytes.fromhex(name): body for name, body in bodies.items()})
