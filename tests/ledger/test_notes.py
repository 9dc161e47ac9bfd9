import base64
import json

import pytest
import rfc8785
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from hypothesis import given
from hypothesis import strategies as st

from assay.core.errors import InputError
from assay.ledger.leaves import Leaf
from assay.ledger.signed_notes import ProofError, VerifierKey, read_proof, sign_checkpoint, write_proof

PRIVATE = Ed25519PrivateKey.from_private_bytes(bytes(range(32)))
KEY = VerifierKey("example.org/log", PRIVATE.public_key().public_bytes_raw())
NOTE = sign_checkpoint(PRIVATE, KEY, 12, bytes(32)).note
STRANGER = f"— witness.example {base64.b64encode(bytes(68)).decode()}\n"


def _signed(text):
    return f"{text}\n— {KEY.name} {base64.b64encode(KEY.id + PRIVATE.sign(text.encode())).decode()}\n"


def test_the_example_of_the_signed_note_specification():
    key = VerifierKey.parse("example.com/foo+530d903a+AekyeRrm56hApGFkyQR4ZCbV54Id2LKaANYcrnKv3U2k")
    signature = "Uw2QOkn8srV1yJGh2VYRlL1Tnagv1YEq6TfXppzi2ONncAlTgK7Ztg1ERYNZXsYjOBH3mFXmRKuwHjG1Yu72IneyaQM="
    note = f"This is an example message.\n\n— example.com/foo {signature}\n"
    assert key.open_note(note) == "This is an example message.\n"


def test_a_checkpoint_is_origin_size_and_root():
    assert _signed(f"example.org/log\n12\n{'A' * 43}=\n") == NOTE


def test_strangers_signatures_and_extension_lines_are_passed_over():
    assert KEY.open_checkpoint(NOTE + STRANGER * 16).size == 12
    assert KEY.open_checkpoint(_signed(f"{KEY.name}\n12\n{'A' * 43}=\nmore\n")).size == 12


@pytest.mark.parametrize(
    "note",
    [
        "",
        NOTE[:-1],
        NOTE.replace("\n", "\r\n"),
        NOTE + STRANGER * 1000,
        NOTE + f"— {KEY.name} {base64.b64encode(KEY.id + bytes(64)).decode()}\n",
        NOTE.split("—")[0] + STRANGER,
        _signed(f"another/log\n12\n{'A' * 43}=\n"),
        _signed(f"{KEY.name}\n012\n{'A' * 43}=\n"),
        _signed(f"{KEY.name}\n12\nAAAA\n"),
        _signed(f"{KEY.name}\n12\n{'A' * 43}=\n\ttab\n"),
    ],
    ids=range(10),
)
def test_notes_that_must_be_rejected(note):
    with pytest.raises(ProofError):
        KEY.open_checkpoint(note)


@given(st.integers(0, len(NOTE) - 1), st.characters())
def test_no_character_of_a_note_can_change(place, character):
    if character != NOTE[place]:
        with pytest.raises(ProofError):
            KEY.open_checkpoint(NOTE[:place] + character + NOTE[place + 1 :])


@given(st.binary(min_size=32, max_size=32))
def test_verifier_keys_round_trip_with_any_plus_signs(public):
    assert VerifierKey.parse(str(VerifierKey("a/b", public))).public == public


@pytest.mark.parametrize("text", ["", "name", str(KEY).replace("log", "other"), str(KEY)[:-4], "\ud800" + str(KEY)])
def test_bad_verifier_keys(text):
    with pytest.raises(InputError, match="not a verifier key"):
        VerifierKey.parse(text)


def test_the_proof_text():
    text = write_proof(3, [bytes(32)], NOTE)
    assert text == f"c2sp.org/tlog-proof@v1\nindex 3\n{'A' * 43}=\n\n{NOTE}"
    assert read_proof(text) == read_proof(text.replace("index", "extra AAAA\nindex")) == (3, [bytes(32)], NOTE)
    with pytest.raises(ProofError):
        read_proof(text.replace("index 3", "index 03"))


def test_canonical_json_vectors(shared):
    inputs = sorted((shared / "vectors/jcs/input").iterdir())
    assert len(inputs) == 6
    for path in inputs:
        assert rfc8785.dumps(json.loads(path.read_bytes())) == (shared / "vectors/jcs/output" / path.name).read_bytes()


def test_a_leaf_is_canonical_json():
    leaf = Leaf(7, "2026-01-02T03:04:05.000006Z", "redaction", None, "ab", [2, 5])
    assert leaf.to_bytes() == (
        b'{"content":"ab","erases":[2,5],"index":7,"kind":"redaction","parent":null,'
        b'"time":"2026-01-02T03:04:05.000006Z","version":1}'
    )
