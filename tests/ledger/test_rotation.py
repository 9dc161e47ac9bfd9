import json
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from assay import InputError, LedgerError
from assay.ledger import Ledger, verify_receipt
from assay.ledger.signed_notes import Rotation, VerifierKey, sign_checkpoint
from tests.ledger import outsider
from tests.ledger.support import cut, leaves, naive_root, record, sql


@pytest.fixture
def keyed(location):
    with Ledger(location, key_file="keys/mine.key") as ledger:
        ledger.record([record()])
        ledger.record([record()])
        yield ledger


def test_every_earlier_key_verifies_what_follows(keyed):
    keys, old_receipt, kept = [keyed.key()], keyed.receipt(0), keyed.checkpoint()
    for _ in range(2):
        keyed.rotate_key()
        keys.append(keyed.key())
    Path("keys/mine.key").unlink()
    receipt = keyed.receipt(keyed.record([record()])[0])
    assert len(set(keys)) == 3
    assert verify_receipt(old_receipt, key=keys[0])
    for key in keys:
        assert verify_receipt(receipt, key=key)
        assert outsider.verify(receipt, key)[0][0] == 4
        result = keyed.verify(key=key, checkpoint=kept)
        assert (result.fault, result.signed, result.key) == (None, 5, keys[2])
    logged = [(entry.data["old_key"], entry.data["new_key"]) for entry in keyed.entries(kind="key_rotation")]
    assert logged == [(keys[0], keys[1]), (keys[1], keys[2])]


def test_a_lost_key_vouches_for_nothing(keyed):
    old, old_receipt, kept = keyed.key(), keyed.receipt(0), keyed.checkpoint()
    Path("keys/mine.key").unlink()
    with pytest.raises(InputError, match="--no-vouch"):
        keyed.rotate_key()
    keyed.rotate_key(vouch=False)
    assert verify_receipt(old_receipt, key=old)
    assert verify_receipt(keyed.receipt(0), key=keyed.key())
    assert "did not vouch" in verify_receipt(keyed.receipt(0), key=old).fault
    assert "did not vouch" in keyed.verify(key=old).fault
    assert keyed.verify(key=keyed.key(), checkpoint=kept)
    assert not verify_receipt(old_receipt, key=keyed.key())  # or a thief's receipts would pass too


def test_a_host_with_the_retired_key_appends_and_does_not_sign(keyed, location, caplog):
    with Ledger(location, key_file="keys/mine.key") as other:
        assert keyed.rotate_key(new_key_file="vault/next.pem") == Path("vault/next.pem")
        other.record([record()])
        assert (other.verify().size, other.verify().signed, caplog.records) == (4, 3, [])
    keyed.checkpoint()
    assert keyed.verify().signed == 4
    with pytest.raises(InputError, match="used the key"):
        keyed.rotate_key(new_key_file="keys/mine.key")


def test_a_ledger_that_shares_the_key_file_is_not_touched(keyed, new_location):
    with Ledger(new_location(), key_file="keys/mine.key") as second:
        second.record([record()])
        keyed.rotate_key()
        second.record([record()])
        assert second.verify().signed == 2


def test_a_rotation_by_someone_with_the_database_alone_is_found(keyed, location):
    trusted = keyed.key()
    with Ledger(location, key_file="theirs/key.pem") as other:
        other.rotate_key(vouch=False)
    assert "did not vouch" in keyed.verify().fault
    assert "did not vouch" in keyed.verify(key=trusted).fault


def test_no_one_can_list_their_key_as_an_earlier_one(keyed, location):
    trusted, private = VerifierKey.parse(keyed.key()), Ed25519PrivateKey.generate()
    theirs = VerifierKey(trusted.name, private.public_key().public_bytes_raw())
    sql(location, "UPDATE assay_log SET verifier_key = ?", f"{theirs}\n{Rotation(99, trusted).signed_by(private)}")
    sql(location, "DELETE FROM assay_checkpoints")
    note = sign_checkpoint(private, theirs, 2, naive_root(leaves(location))).note
    sql(location, "INSERT INTO assay_checkpoints VALUES (2, ?)", note.encode())
    assert "has signed nothing" in keyed.verify(key=str(trusted)).fault


def test_a_log_rolled_back_past_its_rotation_is_not_signed(keyed, location):
    old = keyed.key()
    keyed.rotate_key()
    cut(location, 1)
    sql(location, "UPDATE assay_log SET verifier_key = ?", old)
    assert "truncated" in keyed.verify().fault
    keyed.record([record("Another.")])
    with pytest.raises(LedgerError, match="does not extend"):
        keyed.checkpoint()


def test_no_character_of_a_rotation_can_be_changed(keyed):
    old = keyed.key()
    keyed.rotate_key()
    text = json.dumps(keyed.receipt(0))
    start = text.index("new-key ")
    for place in range(start, text.index("\\n", start)):
        assert not verify_receipt(text[:place] + "AB"[text[place] == "A"] + text[place + 1 :], key=old)
