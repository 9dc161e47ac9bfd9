import stat
from pathlib import Path

import pytest

from assay import LedgerError
from assay.ledger import Ledger, verify_receipt
from tests.ledger.support import record, sql


def test_the_key_is_made_on_first_use_for_its_owner_alone(ledger, tmp_path):
    ledger.record([record()])
    [key_file] = tmp_path.rglob("*.key*")
    assert stat.S_IMODE(key_file.stat().st_mode) == 0o600


def test_a_file_system_without_hard_links(ledger, tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(Path, "hardlink_to", refuse)
    ledger.record([record()])
    assert (len(list(tmp_path.rglob("*.key*"))), ledger.verify().signed) == (1, 1)


def test_a_host_without_the_key_appends_and_one_with_it_signs_later(ledger, location, caplog):
    ledger.record([record()])
    with Ledger(location, key_file="elsewhere/absent.key") as keyless:
        assert keyless.record([record(), record()]) == [1, 2]
        result = keyless.verify()
        assert (bool(result), result.size, result.signed) == (True, 3, 1)
        assert verify_receipt(keyless.receipt(0), key=ledger.key())
        with pytest.raises(LedgerError, match="entry 2 is not signed yet"):
            keyless.receipt(2)

        ledger.checkpoint()
        assert verify_receipt(keyless.receipt(2), key=ledger.key())
    assert not Path("elsewhere").exists()
    assert not caplog.records


def test_one_key_file_serves_two_ledgers_under_two_names(new_location, monkeypatch):
    monkeypatch.setenv("ASSAY_LEDGER_KEY", "keys/mine.pem")
    with Ledger(new_location()) as first, Ledger(new_location()) as second:
        for ledger in (first, second, first):
            ledger.record([record()])
        (name, _, public), (other_name, _, other_public) = (ledger.key().split("+", 2) for ledger in (first, second))
        assert public == other_public
        assert name != other_name
        assert (first.verify().signed, second.verify().signed) == (2, 1)


def test_another_key_than_the_pinned_one_signs_nothing(ledger, location, new_location, caplog):
    ledger.record([record()])
    with Ledger(new_location(), key_file="other.key") as other:
        other.record([record()])
    with Ledger(location, key_file="other.key") as mistaken:
        assert mistaken.record([record()]) == [1]
        assert "not the one that the ledger pins" in caplog.text
        assert "not the one that the ledger pins" in mistaken.verify().fault
    assert sql(location, "SELECT size FROM assay_checkpoints") == [(1,)]


def test_a_file_that_is_no_key_is_named_and_kept(location):
    Path("notes.txt").write_text("mine")
    with Ledger(location, key_file="notes.txt") as ledger, pytest.raises(LedgerError, match="not an Ed25519"):
        ledger.record([record()])
    assert Path("notes.txt").read_text() == "mine"


def test_entries_are_committed_before_they_are_signed(ledger, location, monkeypatch):
    from assay.ledger import signing

    seen, sign = [], signing.sign_checkpoint

    def look_then_sign(private, key, size, root, rotations):
        seen.append((size, *sql(location, "SELECT count(*) FROM assay_entries")[0]))
        return sign(private, key, size, root, rotations)

    monkeypatch.setattr(signing, "sign_checkpoint", look_then_sign)
    ledger.record([record()] * 2)
    ledger.redact(0, why="Asked.")
    assert seen == [(2, 2), (3, 3)]
