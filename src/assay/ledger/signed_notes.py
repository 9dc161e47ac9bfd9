"""The C2SP text formats: signed notes and checkpoints (v1.0.0), and tlog-proof.

After a key is replaced, each checkpoint lists the rotations in its extension lines. docs/ledger.md specifies them.
"""

import base64
import hashlib
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from assay.core.errors import InputError

_ED25519 = b"\x01"
_MAX_SIGNATURES = 100
_PROOF_HEADER = "c2sp.org/tlog-proof@v1"

_NUMBER = "0|[1-9][0-9]{0,19}"
_HASH = "[A-Za-z0-9+/]{43}="
_VERIFIER_KEY = re.compile(r"([^\s+]+)\+[0-9a-f]{8}\+([A-Za-z0-9+/]{44})")
_FORBIDDEN = re.compile("[\x00-\x09\x0b-\x1f\ud800-\udfff]")
_SIGNATURE = re.compile(r"— ([^\s+]+) (\S+)")
_CHECKPOINT = re.compile(rf"(.+)\n({_NUMBER})\n({_HASH})\n(?:.+\n)*")
_ROTATION = re.compile(rf"^new-key ({_NUMBER}) (\S+)(?: (\S+))?$", re.M)
_PROOF = re.compile(rf"{re.escape(_PROOF_HEADER)}\n(?:extra \S*\n)?index ({_NUMBER})\n((?:{_HASH}\n)*)\n(.*)", re.S)


class ProofError(Exception):
    """Something does not prove what it claims to. Callers report it as a fault; it never reaches a user."""


def encode(data: bytes) -> str:
    return base64.b64encode(data).decode()


def decode(text: str) -> bytes:
    """Only the one spelling of the bytes is taken, so no changed character goes unnoticed."""
    try:
        data = base64.b64decode(text)
    except ValueError:
        data = b""
    if encode(data) != text:
        raise ProofError("a value is not standard base64")
    return data


@dataclass(frozen=True)
class Checkpoint:
    size: int
    root: bytes
    note: str


@dataclass(frozen=True)
class VerifierKey:
    """An Ed25519 public key, under the name of the log that it signs."""

    name: str
    public: bytes

    @classmethod
    def parse(cls, text: str) -> Self:
        match = None if _FORBIDDEN.search(text) else _VERIFIER_KEY.fullmatch(text)
        if match and str(key := cls(match[1], decode(match[2])[1:])) == text:
            return key
        raise InputError("that is not a verifier key: give NAME+ID+KEY, as `assay ledger key` prints it")

    @property
    def id(self) -> bytes:
        return hashlib.sha256(self.name.encode() + b"\n" + _ED25519 + self.public).digest()[:4]

    def __str__(self) -> str:
        return f"{self.name}+{self.id.hex()}+{encode(_ED25519 + self.public)}"

    def open_note(self, note: str) -> str:
        """The text of a note that this key signed. Others' signatures are passed over."""
        body, gap, tail = note.rpartition("\n\n")
        lines = tail.split("\n")
        if not gap or lines.pop() or len(lines) > _MAX_SIGNATURES or _FORBIDDEN.search(note):
            raise ProofError("the checkpoint is not a signed note")
        text = body + "\n"
        ours = [signed[4:] for name, signed in map(_signature, lines) if (name, signed[:4]) == (self.name, self.id)]
        if not ours:
            raise ProofError(f"the checkpoint has no signature by the key {self.name}+{self.id.hex()}")
        try:
            for signature in ours:
                Ed25519PublicKey.from_public_bytes(self.public).verify(signature, text.encode())
        except InvalidSignature:
            raise ProofError("the checkpoint does not match its signature") from None
        return text

    def open_checkpoint(self, note: str) -> Checkpoint:
        """A checkpoint signed by this key, or by a later one that it vouches for, directly or through others."""
        key, rotations = self, Rotation.listed_in(note)
        for rotation in rotations:
            key = rotation.key if key.vouches_for(rotation) else key
        if rotations and rotations[-1].key != key:
            raise ProofError(
                f"the checkpoint is under a key that {self.name}+{self.id.hex()} did not vouch for; "
                "get the ledger's new key by a way that you trust"
            )
        match = _CHECKPOINT.fullmatch(key.open_note(note))
        if not match or match[1] != self.name:
            raise ProofError(f"the signed note is not a checkpoint of the log {self.name}")
        return Checkpoint(int(match[2]), decode(match[3]), note)

    def vouches_for(self, rotation: "Rotation") -> bool:
        with suppress(InvalidSignature):
            Ed25519PublicKey.from_public_bytes(self.public).verify(rotation.signature, rotation.statement)
            return rotation.key.name == self.name
        return False


@dataclass(frozen=True)
class Rotation:
    """That `key` signs the log's checkpoints of `size` entries or more."""

    size: int
    key: VerifierKey
    signature: bytes = b""
    """Of the `statement`, by the key before. Empty if that key was lost or stolen."""

    @property
    def statement(self) -> bytes:
        return f"assay-new-key@v1\n{self.size}\n{self.key}\n".encode()

    def signed_by(self, private: Ed25519PrivateKey) -> Self:
        return replace(self, signature=private.sign(self.statement))

    def __str__(self) -> str:
        return f"new-key {self.size} {self.key} {encode(self.signature)}".rstrip()

    @classmethod
    def listed_in(cls, text: str) -> list[Self]:
        try:
            return [cls(int(size), VerifierKey.parse(key), decode(by)) for size, key, by in _ROTATION.findall(text)]
        except InputError:
            raise ProofError("a `new-key` line holds no verifier key") from None


def _signature(line: str) -> tuple[str, bytes]:
    match = _SIGNATURE.fullmatch(line)
    if not match:
        raise ProofError("the checkpoint has a line that is not a signature")
    return match[1], decode(match[2])


def sign_checkpoint(
    private: Ed25519PrivateKey, key: VerifierKey, size: int, root: bytes, rotations: Sequence[Rotation] = ()
) -> Checkpoint:
    text = "".join(f"{line}\n" for line in (key.name, size, encode(root), *rotations))
    return Checkpoint(size, root, f"{text}\n— {key.name} {encode(key.id + private.sign(text.encode()))}\n")


def write_proof(index: int, hashes: Sequence[bytes], note: str) -> str:
    return "\n".join([_PROOF_HEADER, f"index {index}", *map(encode, hashes), "", note])


def read_proof(text: str) -> tuple[int, list[bytes], str]:
    """The index, the proof's hashes and the signed note."""
    match = _PROOF.fullmatch(text)
    if not match:
        raise ProofError(f"the proof is not in the format {_PROOF_HEADER}")
    return int(match[1]), [decode(line) for line in match[2].split()], match[3]
