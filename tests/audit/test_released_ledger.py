"""A ledger that version 0.1.0 wrote, kept without its private key. Never write it again."""

import shutil
from pathlib import Path

import pytest

from assay.audit.replay import replay, replayers
from assay.ledger import Ledger

RELEASED = Path(__file__).with_name("release_0_1")


@pytest.fixture
def ledger():
    shutil.copy(RELEASED / "ledger.db", "old.db")
    with Ledger("old.db") as opened:
        yield opened


@pytest.fixture
def replays(ledger):
    entries = [entry for entry in ledger.entries(kind="verdict") if entry.data]
    return dict(zip((entry.data["case"]["id"] for entry in entries), replay(ledger, entries, replayers()), strict=True))


def test_it_verifies_under_the_key_that_was_given_out(ledger):
    result = ledger.verify(key=(RELEASED / "key.txt").read_text(encoding="utf-8"))
    assert (result.fault, result.size, result.signed, result.erased) == (None, 13, 13, 1)


def test_each_verdict_is_reached_again_or_a_new_version_explains_it(replays):
    assert len(replays) == 9
    assert {one.status for one in replays.values()} <= {"same", "version_changed"}
    assert replays["sum"].status == "same"


def test_only_the_checks_that_had_a_part_in_a_verdict_are_named(replays):
    changed = replays["model"]
    assert changed.status == "version_changed"
    assert "`citations` was version 1 and is" in changed.detail
    assert "`tools`" not in changed.detail
