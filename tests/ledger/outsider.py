"""A verifier written from docs/ledger.md alone. It imports nothing of Assay's, and raises if a receipt fails."""

import json
from base64 import b64decode
from contextlib import suppress
from hashlib import sha256

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey


def _latest(note, key):
    for line in note.rsplit("\n\n", 1)[0].split("\n")[3:]:
        word, size, new, *signature = line.split(" ")
        if word == "new-key" and signature and new.split("+")[0] == key.split("+")[0]:
            public = Ed25519PublicKey.from_public_bytes(b64decode(key.split("+", 2)[2])[1:])
            with suppress(InvalidSignature):
                public.verify(b64decode(signature[0]), f"assay-new-key@v1\n{size}\n{new}\n".encode())
                key = new
    return key


def _checkpoint(note, key):
    key = _latest(note, key)
    name, key_id, encoded = key.split("+", 2)
    typed = b64decode(encoded, validate=True)
    assert typed[0] == 1
    assert sha256(name.encode() + b"\n" + typed).digest()[:4].hex() == key_id
    text, signatures = note.rsplit("\n\n", 1)
    lines = [line.split(" ") for line in signatures.splitlines()]
    signed = [b64decode(value, validate=True) for dash, by, value in lines if (dash, by) == ("—", name)]
    ours = [value[4:] for value in signed if value[:4].hex() == key_id]
    assert ours
    for signature in ours:
        Ed25519PublicKey.from_public_bytes(typed[1:]).verify(signature, f"{text}\n".encode())
    origin, size, root = text.split("\n")[:3]
    assert origin == name
    return int(size), b64decode(root)


def _leaf(holder, key):
    head, note = holder["proof"].split("\n\n", 1)
    header, *lines = head.split("\n")
    assert header == "c2sp.org/tlog-proof@v1"
    index_line, *hashes = lines[lines[0].startswith("extra ") :]
    index, (size, root) = int(index_line.removeprefix("index ")), _checkpoint(note, key)
    stored = b64decode(holder["leaf"], validate=True)
    assert index < size
    f, s, r = index, size - 1, sha256(b"\x00" + stored).digest()
    for p in map(b64decode, hashes):
        assert s != 0
        if f % 2 or f == s:
            r = sha256(b"\x01" + p + r).digest()
            while f and f % 2 == 0:
                f, s = f // 2, s // 2
        else:
            r = sha256(b"\x01" + r + p).digest()
        f, s = f // 2, s // 2
    assert (s, r) == (0, root)
    leaf = json.loads(stored)
    assert (leaf["version"], leaf["index"]) == (1, index)
    return leaf


def _receipt(receipt, key):
    assert set(receipt) == {"format", "leaf", "proof", "salt", "content", "parts", "redaction"}
    assert receipt["format"] == "assay-receipt@v1"
    leaf = _leaf(receipt, key)
    if receipt["redaction"] is not None:
        assert set(receipt["redaction"]) == {"leaf", "proof"}
        redaction = _leaf(receipt["redaction"], key)
        assert redaction["kind"] == "redaction"
        assert leaf["index"] in redaction["erases"]
        assert (receipt["salt"], receipt["content"], receipt["parts"]) == (None, None, {})
        return leaf["index"], None
    salt = b64decode(receipt["salt"], validate=True)
    assert len(salt) == 32
    assert sha256(salt + receipt["content"].encode()).hexdigest() == leaf["content"]
    content = json.loads(receipt["content"])
    assert set(receipt["parts"]) == set(content["parts"].values())
    for pointer, digest in content["parts"].items():
        assert sha256(receipt["parts"][digest].encode()).hexdigest() == digest
        holder, place = content, "data"
        for token in pointer.split("/")[1:]:
            holder = holder[place]
            place = int(token) if isinstance(holder, list) else token.replace("~1", "/").replace("~0", "~")
        holder[place] = json.loads(receipt["parts"][digest])
    return leaf["index"], content["data"]


def verify(document, key):
    """Each entry's index and data."""
    if document["format"] != "assay-receipts@v1":
        return [_receipt(document, key)]
    assert set(document) == {"format", "receipts"}
    assert document["receipts"]
    return [_receipt(receipt, key) for receipt in document["receipts"]]
