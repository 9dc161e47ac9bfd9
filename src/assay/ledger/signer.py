"""The private key, and the rule that it never signs a log that does not extend the last one it signed."""

import os
import re
import secrets
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from assay.core.errors import InputError, LedgerError
from assay.ledger import merkle, tree
from assay.ledger.database import Transaction
from assay.ledger.notes import Checkpoint, ProofError, VerifierKey, sign_checkpoint

KEY_VARIABLE = "ASSAY_LEDGER_KEY"

_ORIGIN_PREFIX = "assay/"
_ORIGIN = re.compile(_ORIGIN_PREFIX + "[0-9a-f]{32}")

KeyFileOf = Callable[[str], Path]
"""Where the key of the log with this id is kept."""


def pinned_key(transaction: Transaction) -> VerifierKey:
    rows = transaction.run("SELECT verifier_key FROM assay_log")
    with suppress(InputError):
        if len(rows) == 1 and _ORIGIN.fullmatch((key := VerifierKey.parse(str(rows[0][0]))).name):
            return key
    raise ProofError("the ledger's pinned key was changed")


def pin_key(transaction: Transaction, key_file_of: KeyFileOf) -> None:
    """Name a new log. The name is random, so a key file that is used again never signs one name twice."""
    log_id = secrets.token_hex(16)
    path = key_file_of(log_id)
    if not path.exists():
        _make_key(path)
    key = VerifierKey(_ORIGIN_PREFIX + log_id, _read_key(path).public_key().public_bytes_raw())
    transaction.run("INSERT INTO assay_log (verifier_key) VALUES (?)", str(key))


def _make_key(path: Path) -> None:
    """Whole and on the disk before the ledger pins it, and never readable by others."""
    pem = Ed25519PrivateKey.generate().private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=path.name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(pem)
            file.flush()
            os.fsync(descriptor)
        _publish(Path(draft), path)
    finally:
        Path(draft).unlink(missing_ok=True)
    with suppress(OSError):  # not every system can sync a folder
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _publish(draft: Path, path: Path) -> None:
    """Never over a key that another new ledger, which shares this key file, made first."""
    try:
        path.hardlink_to(draft)
    except OSError:
        if not path.exists():  # a file system without hard links
            draft.rename(path)


def _read_key(path: Path) -> Ed25519PrivateKey:
    with suppress(ValueError, TypeError, UnsupportedAlgorithm):
        if isinstance(key := serialization.load_pem_private_key(path.read_bytes(), None), Ed25519PrivateKey):
            return key
    raise LedgerError(f"{path} is not an Ed25519 private key in PEM without a passphrase")


def open_stored(key: VerifierKey, size: int, note: object) -> Checkpoint:
    checkpoint = key.open_checkpoint(note.decode(errors="replace") if isinstance(note, bytes) else "")
    if checkpoint.size != size:
        raise ProofError(f"the checkpoint stored for {size} entries is one of {checkpoint.size}")
    return checkpoint


def newest_checkpoint(transaction: Transaction, key: VerifierKey) -> Checkpoint | None:
    rows = transaction.run("SELECT size, note FROM assay_checkpoints ORDER BY size DESC LIMIT 1")
    return open_stored(key, *rows[0]) if rows else None


class Signer:
    """What this host holds of one log's key: perhaps nothing."""

    def __init__(self, key: VerifierKey, key_file_of: KeyFileOf) -> None:
        log_id = key.name.removeprefix(_ORIGIN_PREFIX)
        self.key = key
        self.key_file = key_file_of(log_id)
        self.last_signed_file = self.key_file.with_name(f"{log_id}.checkpoint")

    def private_key(self) -> Ed25519PrivateKey | None:
        try:
            private = _read_key(self.key_file)
        except OSError:
            return None
        if private.public_key().public_bytes_raw() != self.key.public:
            raise ProofError(f"the key in {self.key_file} is not the one that the ledger pins")
        return private

    def last_signed(self) -> Checkpoint | None:
        """Kept beside the key, where someone who can only write to the database cannot roll it back."""
        try:
            return self.key.open_checkpoint(self.last_signed_file.read_bytes().decode(errors="replace"))
        except (OSError, ProofError):
            return None

    def sign(self, transaction: Transaction, private: Ed25519PrivateKey) -> Checkpoint:
        """Sign the log as it stands. The transaction must have appended nothing: only durable entries are signed."""
        size = tree.size(transaction)
        if not size:
            raise ProofError("the log has no entries")
        root = tree.root(transaction, size)
        stored = newest_checkpoint(transaction, self.key)
        if stored and not _extends(transaction, stored, size, root):
            raise ProofError(f"the log does not extend its checkpoint of {stored.size} entries")
        if (last := self.last_signed()) and last != stored and not _extends(transaction, last, size, root):
            raise ProofError(f"the log does not extend the {last.size} entries signed in {self.last_signed_file}")
        if stored and stored.size == size:
            return stored
        checkpoint = sign_checkpoint(private, self.key, size, root)
        transaction.run("INSERT INTO assay_checkpoints (size, note) VALUES (?, ?)", size, checkpoint.note.encode())
        with suppress(OSError):  # a key may be mounted read-only
            draft = self.last_signed_file.with_suffix(".draft")  # the writers' lock keeps others from it
            draft.write_bytes(checkpoint.note.encode())
            draft.replace(self.last_signed_file)
        return checkpoint


def _extends(transaction: Transaction, old: Checkpoint, size: int, root: bytes) -> bool:
    if not 0 < old.size <= size:
        return old.size == 0
    proof = tree.roots(transaction, merkle.consistency_path(old.size, size))
    return merkle.is_consistent(old.size, size, old.root, root, proof)
