"""The bytes of an entry: its public leaf, and the erasable content that the leaf commits to.

docs/ledger.md is the specification. Whatever is hashed here is stored, and never encoded a second time.
"""

import hashlib
import json
import re
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

import rfc8785

from assay.core.errors import InputError
from assay.core.jsontext import Json, dumps, keys_of, plain
from assay.core.verdict import Record, Verdict
from assay.ledger.events import VERDICT, Entry, Event
from assay.ledger.signed_notes import ProofError

SALT_BYTES = 32
TERM_BYTES = 16

_LEAF_VERSION = 1
_WRAPPING_DEPTH = 16
"""The levels that a record may add around JSON that is already at the depth limit."""
_DIGEST = re.compile("[0-9a-f]{64}")
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


def timestamp(moment: datetime) -> str:
    """Of one width, so that the order of the texts is that of the times. A time without a zone is in UTC."""
    moment = moment.astimezone(UTC) if moment.tzinfo else moment
    return moment.replace(tzinfo=None).isoformat(timespec="microseconds") + "Z"


def commitment(salt: bytes, content: bytes) -> str:
    return hashlib.sha256(salt + content).hexdigest()


def label_term(name: str, value: str) -> bytes:
    """The search key of a label. It is unsalted, so it is erased with the entry."""
    return hashlib.sha256(f"{name}:{json.dumps(value)}".encode()).digest()[:TERM_BYTES]


@dataclass(frozen=True)
class Leaf:
    """What stays for ever. It holds no user's text, and nothing that a guess at such text can be tried against."""

    index: int
    time: str
    kind: str
    parent: int | None
    content: str
    erases: list[int]

    def to_bytes(self) -> bytes:
        return rfc8785.dumps({"version": _LEAF_VERSION, **vars(self)})

    @classmethod
    def parse(cls, stored: bytes) -> Self:
        try:
            fields = json.loads(stored)
            version = fields.pop("version")
            leaf = cls(**fields)
            numbers = (leaf.index, leaf.parent or 0, *leaf.erases)
            sound = all(isinstance(number, int) and 0 <= number < 2**53 for number in numbers)
        except _MALFORMED:
            raise ProofError("its leaf cannot be read") from None
        if version != _LEAF_VERSION or not sound:
            raise ProofError(f"its leaf is not one of format version {_LEAF_VERSION}")
        return leaf


@dataclass(frozen=True)
class Content:
    """An entry's erasable half. In `data`, null stands at each pointer of `parts`."""

    labels: dict[str, list[str]]
    parts: dict[str, str]
    """The SHA-256 of each shared value, by its JSON Pointer in `data`."""
    data: dict[str, Json]

    @classmethod
    def open(cls, leaf: Leaf, salt: bytes, stored: bytes) -> Self:
        if len(salt) != SALT_BYTES or commitment(salt, stored) != leaf.content:
            raise ProofError("its content is not what its leaf commits to")
        try:
            content = cls(**json.loads(stored))
            sound = all(map(_DIGEST.fullmatch, content.parts.values())) and isinstance(content.data, dict)
            sound &= all(isinstance(values, list) for values in content.labels.values())
        except _MALFORMED:
            sound = False
        if not sound:
            raise ProofError("its content cannot be read")
        return content

    def digests(self) -> set[bytes]:
        return set(map(bytes.fromhex, self.parts.values()))

    def terms(self) -> set[bytes]:
        """What the entry is found by: its labels, and the parts that it keeps alive."""
        labels = {label_term(name, value) for name, values in self.labels.items() for value in values}
        return labels | {digest[:TERM_BYTES] for digest in self.digests()}

    def to_entry(self, leaf: Leaf, bodies: Mapping[bytes, bytes]) -> Entry:
        """The entry with its shared values back in place. `bodies` are by the digest that they really have."""
        data = self.data
        for pointer, digest in self.parts.items():
            if (body := bodies.get(bytes.fromhex(digest))) is None:
                raise ProofError(f"its shared value {pointer} was changed or removed")
            try:
                holder, key = _locate(data, pointer)
                holder[key] = json.loads(body)
            except _MALFORMED:
                raise ProofError(f"its shared value {pointer} cannot be read") from None
        return Entry(leaf.index, leaf.time, leaf.kind, leaf.parent, self.labels.get("tag", []), data)


@dataclass(frozen=True)
class Sealed:
    """An event made ready for the log, which is all the work that needs no lock."""

    kind: str
    parent: int | None
    salt: bytes
    content: bytes
    commitment: str
    parts: dict[bytes, bytes]
    terms: set[bytes]


def _locate(data: Json, pointer: str, *, copying: bool = False) -> tuple[Json, str | int]:
    """The list or object that holds the value at a JSON Pointer, and its key. `copying` copies the way there."""
    *way, last = keys_of(pointer)
    for token in way:
        key = int(token) if isinstance(data, list) else token
        if copying:
            data[key] = dict(data[key]) if isinstance(data[key], Mapping) else list(data[key])
        data = data[key]
    return data, int(last) if isinstance(data, list) else last


def _json_bytes(value: Json) -> bytes:
    try:
        return dumps(value).encode()
    except (ValueError, TypeError, RecursionError):  # a huge integer, a NaN or an object: each is kept as its text
        return dumps(plain(value, -_WRAPPING_DEPTH)).encode()


def seal(event: Event, **labels: Sequence[str]) -> Sealed:
    data, places, parts = dict(event.data), {}, {}
    for pointer in dict.fromkeys(event.shared):
        try:
            holder, key = _locate(data, pointer, copying=True)
            value, holder[key] = holder[key], None
        except _MALFORMED:
            raise InputError(f"the event's data has nothing to share at the JSON Pointer {pointer!r}") from None
        body = _json_bytes(value)
        digest = hashlib.sha256(body).digest()
        places[pointer], parts[digest] = digest.hex(), body
    unique = {name: list(dict.fromkeys(values)) for name, values in {"tag": event.tags, **labels}.items() if values}
    # Last taken out, first put back: one shared value may lie inside another.
    content = Content(unique, dict(reversed(places.items())), data)
    salt, stored = secrets.token_bytes(SALT_BYTES), _json_bytes(vars(content))
    return Sealed(event.kind, event.parent, salt, stored, commitment(salt, stored), parts, content.terms())


def _verdict_labels(verdict: Verdict) -> dict[str, list[str]]:
    findings = [*verdict.findings, *verdict.first.findings]
    labels = {"decision": [str(verdict.decision)], "check": [finding.check for finding in findings]}
    if verdict.judge:
        agrees = verdict.judge.get("agrees")
        labels["judge"] = ["called", *([] if agrees is None else ["agrees" if agrees else "disagrees"])]
    return labels


def seal_record(record: Record, *, listed: bool = True, **labels: Sequence[str]) -> Sealed:
    """A verdict that is not `listed`, such as one on a step's repair, is not found or counted by its decision."""
    case, verdict = record.case, record.verdict
    data = {
        "case": case.to_dict(),
        "verdict": verdict.to_dict(),
        "policy": record.policy,
        "checks": record.checks,
        "observations": record.observations,
    }
    shared, tags = ["/policy"], []
    for place, part in [("/case", case), *((f"/case/steps/{i}", step) for i, step in enumerate(case.steps))]:
        shared += [f"{place}/sources/{index}" for index in range(len(part.sources or ()))]
        shared += [f"{place}/tools"] if part.tools else []
        tags += part.tags
    return seal(
        Event(VERDICT, data, parent=record.parent, tags=tags, shared=shared),
        case=[] if case.id is None else [case.id],
        **(_verdict_labels(verdict) if listed else {}),
        **labels,
    )
