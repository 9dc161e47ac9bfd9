"""The ledger's keys, their rotation, and the rule that none signs a log that does not extend the last one signed."""

import os
import re
import secrets
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from assay.core.data import private_file
from assay.core.errors import InputError, LedgerError
from assay.ledger import merkle, tree
from assay.ledger.database import Transaction
from assay.ledger.signed_notes import Checkpoint, ProofError, Rotation, VerifierKey, sign_checkpoint

KEY_VARIABLE = "ASSAY_LEDGER_KEY"

_ORIGIN_PREFIX = "assay/"
_ORIGIN = re.compile(_ORIGIN_PREFIX + "[0-9a-f]{32}")

KeyFileOf = Callable[[str], Path]
"""Where the key of the log with this id is kept."""


@dataclass(frozen=True)
class KeyHistory:
    """The public keys that the database pins: the first, and each that replaced the one before."""

    first: VerifierKey
    rotations: Sequence[Rotation] = ()

    @classmethod
    def read(cls, transaction: Transaction) -> Self:
        texts = [str(text) for (text,) in transaction.run("SELECT verifier_key FROM assay_log")]
        with suppress(InputError, IndexError):
            history = cls(VerifierKey.parse(texts[0].partition("\n")[0]), Rotation.listed_in(texts[0]))
            if texts == [str(history)] and _ORIGIN.fullmatch(history.first.name):
                return history
        raise ProofError("the ledger's pinned key was changed")

    def __str__(self) -> str:
        return "\n".join(map(str, (self.first, *self.rotations)))

    @property
    def keys(self) -> list[VerifierKey]:
        return [self.first, *(rotation.key for rotation in self.rotations)]

    @property
    def current(self) -> VerifierKey:
        return self.keys[-1]

    def require_trusted(self, trusted: VerifierKey) -> None:
        """Raise unless the current key is this one, or one that it vouches for."""
        if trusted not in self.keys:
            raise ProofError(f"the ledger pins the key {self.current}, not the one given")
        for old, rotation in list(zip(self.keys, self.rotations, strict=False))[self.keys.index(trusted) :]:
            if not old.vouches_for(rotation):
                raise ProofError(
                    f"the key was replaced at {rotation.size} entries, and the old one did not vouch for the new; "
                    "get the new key by a way that you trust"
                )

    def open_kept(self, note: str) -> Checkpoint:
        """A checkpoint from outside the database, which any of the keys may have signed."""
        for key in self.keys[:-1]:
            with suppress(ProofError):
                return key.open_checkpoint(note)
        return self.current.open_checkpoint(note)

    def open_stored(self, size: int, note: object) -> Checkpoint:
        rotations = [rotation for rotation in self.rotations if rotation.size <= size]
        text = note.decode(errors="replace") if isinstance(note, bytes) else ""
        checkpoint = self.keys[len(rotations)].open_checkpoint(text)
        if checkpoint.size != size:
            raise ProofError(f"the checkpoint stored for {size} entries is one of {checkpoint.size}")
        if Rotation.listed_in(text) != rotations:
            raise ProofError("the ledger's pinned key was changed")
        return checkpoint

    def newest_checkpoint(self, transaction: Transaction) -> Checkpoint | None:
        rows = transaction.run("SELECT size, note FROM assay_checkpoints ORDER BY size DESC LIMIT 1")
        self.require_signed(rows[0][0] if rows else 0)
        return self.open_stored(*rows[0]) if rows else None

    def require_signed(self, newest: int) -> None:
        """A rotation is stored with a checkpoint by its key. Without one, anyone could list their key as an old one."""
        if any(rotation.size > newest or not newest for rotation in self.rotations):
            raise ProofError("the ledger pins a key that has signed nothing")


def pin_key(transaction: Transaction, key_file_of: KeyFileOf) -> None:
    """Name a new log. The name is random, so a key file that is used again never signs one name twice."""
    log_id = secrets.token_hex(16)
    path = key_file_of(log_id)
    if not path.exists():
        _write_key(path, Ed25519PrivateKey.generate())
    key = VerifierKey(_ORIGIN_PREFIX + log_id, _public(_read_key(path)))
    transaction.run("INSERT INTO assay_log (verifier_key) VALUES (?)", str(key))


def _public(private: Ed25519PrivateKey) -> bytes:
    return private.public_key().public_bytes_raw()


def _write_key(path: Path, private: Ed25519PrivateKey) -> None:
    """Whole and on the disk before the ledger pins it, and never readable by others."""
    pem = private.private_bytes(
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


class Signer:
    """What this host holds of one log's key: perhaps nothing."""

    def __init__(self, transaction: Transaction, key_file_of: KeyFileOf) -> None:
        self.history = KeyHistory.read(transaction)
        log_id = self.history.first.name.removeprefix(_ORIGIN_PREFIX)
        self._named_file = key_file_of(log_id)
        self.last_signed_file = self._named_file.with_name(f"{log_id}.checkpoint")

    def _file_for(self, key: VerifierKey) -> Path:
        """A later key gets a file of its own, since other ledgers may share the first one."""
        return self._named_file.with_stem(f"{self._named_file.stem}.{key.id.hex()}")

    @property
    def key_file(self) -> Path:
        """The newest of the log's keys that is on this host, or where one would be."""
        later = (self._file_for(rotation.key) for rotation in reversed(self.history.rotations))
        return next(filter(os.path.exists, later), self._named_file)

    def private_key(self) -> Ed25519PrivateKey | None:
        """None if this host lacks the current key. Raises if it holds a key that does not lead to that one."""
        held = None
        for path in dict.fromkeys((self.key_file, self._named_file)):
            with suppress(OSError):
                private = _read_key(path)
                if _public(private) == self.history.current.public:
                    return private
                held = held or replace(self.history.first, public=_public(private))
        if held and held not in self.history.keys:
            raise ProofError(f"the key in {self.key_file} is not the one that the ledger pins")
        if held:
            self.history.require_trusted(held)
        return None

    def last_signed(self) -> Checkpoint | None:
        """Kept beside the key, where someone who can only write to the database cannot roll it back."""
        try:
            return self.history.open_kept(self.last_signed_file.read_bytes().decode(errors="replace"))
        except (OSError, ProofError):
            return None

    def kept_checkpoints(self, note: str | None, trusted: VerifierKey | None) -> list[tuple[Checkpoint, str]]:
        """Hold the pinned key to what is known outside the database, and gather the checkpoints kept there."""
        if trusted:
            self.history.require_trusted(trusted)
        else:
            self.private_key()  # raises if the key on this host is another
        given = [] if note is None else [(self.history.open_kept(note), "the checkpoint given")]
        last = self.last_signed()
        return [*given, (last, f"the checkpoint in {self.last_signed_file}")] if last else given

    def sign(self, transaction: Transaction, private: Ed25519PrivateKey) -> Checkpoint:
        """Sign the log as it stands. The transaction must have appended nothing: only durable entries are signed."""
        size, root, stored = self._head(transaction)
        return stored if stored and stored.size == size else self._store(transaction, private, size, root)

    def rotate(self, transaction: Transaction, *, vouch: bool, new_file: Path | None) -> Path:
        """Pin a new key, and sign the log with it in the same transaction. Returns the new key's file."""
        old = self.private_key() if vouch else None
        if vouch and old is None:
            raise InputError(
                f"the ledger's key is not in {self.key_file}, so it cannot vouch for a new one; "
                f"set {KEY_VARIABLE} to its file, or give --no-vouch if it is lost"
            )
        size, root, _ = self._head(transaction)
        private = _read_key(new_file) if new_file and new_file.exists() else Ed25519PrivateKey.generate()
        rotation = Rotation(size, replace(self.history.first, public=_public(private)))
        if rotation.key in self.history.keys:
            raise InputError(f"the ledger has used the key in {new_file} before; a new one is needed")
        if not (path := new_file or self._file_for(rotation.key)).exists():
            _write_key(path, private)
        rotations = [*self.history.rotations, rotation.signed_by(old) if old else rotation]
        self.history = KeyHistory(self.history.first, rotations)
        transaction.run("UPDATE assay_log SET verifier_key = ?", str(self.history))
        transaction.run("DELETE FROM assay_checkpoints WHERE size = ?", size)
        self._store(transaction, private, size, root)
        return path

    def _head(self, transaction: Transaction) -> tuple[int, bytes, Checkpoint | None]:
        """The log's size, root and newest checkpoint. Raises unless it extends all that was signed before."""
        size = tree.size(transaction)
        if not size:
            raise ProofError("the log has no entries")
        root = tree.root(transaction, size)
        stored = self.history.newest_checkpoint(transaction)
        if stored and not _extends(transaction, stored, size, root):
            raise ProofError(f"the log does not extend its checkpoint of {stored.size} entries")
        if (last := self.last_signed()) and last != stored and not _extends(transaction, last, size, root):
            raise ProofError(f"the log does not extend the {last.size} entries signed in {self.last_signed_file}")
        return size, root, stored

    def _store(self, transaction: Transaction, private: Ed25519PrivateKey, size: int, root: bytes) -> Checkpoint:
        checkpoint = sign_checkpoint(private, self.history.current, size, root, self.history.rotations)
        transaction.run("INSERT INTO assay_checkpoints (size, note) VALUES (?, ?)", size, checkpoint.note.encode())
        with suppress(OSError):  # a key may be mounted read-only
            draft = private_file(self.last_signed_file.with_suffix(".draft"))  # the writers' lock keeps others from it
            draft.write_bytes(checkpoint.note.encode())
            draft.replace(self.last_signed_file)
        return checkpoint


def _extends(transaction: Transaction, old: Checkpoint, size: int, root: bytes) -> bool:
    if not 0 < old.size <= size:
        return old.size == 0
    proof = tree.roots(transaction, merkle.consistency_path(old.size, size))
    return merkle.is_consistent(old.size, size, old.root, root, proof)
