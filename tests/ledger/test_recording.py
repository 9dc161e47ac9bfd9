import os
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from assay import LedgerError
from assay.ledger import Ledger
from assay.ledger.database import database_at
from assay.ledger.ledger import SharedCommits
from tests.ledger.support import record


@pytest.mark.parametrize("fails", [False, True])
def test_those_who_wait_share_a_commit_and_each_gets_its_own_result(fails):
    groups, entered, commits = [], threading.Event(), SharedCommits()

    def commit(records):
        groups.append(sorted(records))
        if not entered.is_set():
            entered.set()
            while len(commits.waiting) < 2:
                threading.Event().wait(0.001)
        elif fails:
            raise OSError("the disk is full")
        return [one.upper() for one in records]

    with ThreadPoolExecutor(3) as pool:
        first = pool.submit(commits.record, ["a"], commit)
        entered.wait()
        later = [pool.submit(commits.record, records, commit) for records in (["b", "c"], ["d"])]
    assert (groups, first.result()) == ([["a"], ["b", "c", "d"]], ["A"])
    if fails:
        assert all(isinstance(one.exception(), OSError) for one in later)
    else:
        assert [one.result() for one in later] == [["B", "C"], ["D"]]


def test_each_thread_gets_the_receipt_of_its_own_verdict(ledger):
    with ThreadPoolExecutor(8) as pool:
        receipts = list(pool.map(lambda n: ledger.record([record(f"Answer {n}.")])[0], range(24)))
    assert [ledger.entry(index).data["case"]["answer"] for index in receipts] == [f"Answer {n}." for n in range(24)]


@pytest.mark.parametrize(
    ("decisions", "listed"),
    [
        (["refused", "refused", "admitted", "refused"], {"refused": [0], "admitted": []}),
        (["admitted", "refused", "refused"], {"refused": [1], "admitted": [0]}),
    ],
)
def test_a_step_is_listed_once_and_its_refusal_never_hidden(ledger, decisions, listed):
    for place, decision in enumerate(decisions):
        ledger.record([replace(record(decision=decision), parent=0 if place else None)])
    assert {name: [entry.index for entry in ledger.entries(decision=name)] for name in listed} == listed


def test_nothing_is_recorded_under_an_erased_verdict(filled):
    with pytest.raises(LedgerError, match="entry 2 was erased"):
        filled.record([replace(record(), parent=2)])


@pytest.mark.skipif(os.name == "nt", reason="Windows has no modes")
def test_the_ledger_and_all_beside_it_are_for_their_owner_alone(tmp_path):
    before = os.umask(0)
    try:
        with Ledger(tmp_path / "made" / "ledger.db") as ledger:
            ledger.record([record()])
            modes = {path.suffix: stat.S_IMODE(path.stat().st_mode) for path in (tmp_path / "made").iterdir()}
    finally:
        os.umask(before)
    assert modes == dict.fromkeys((".db", ".db-wal", ".db-shm", ".key", ".checkpoint"), 0o600)
    assert stat.S_IMODE((tmp_path / "made").stat().st_mode) == 0o700


@pytest.mark.parametrize(
    ("rest", "expected"),
    [
        ("db.test:5432/log?user=app@corp.example", {"port": "5432", "dbname": "log", "user": "app@corp.example"}),
        ("db.test?user=app@corp.example&password=a@b", {"user": "app@corp.example"}),
        ("me:a@b?c=d@db.test/log?application_name=x@y", {"user": "me", "dbname": "log", "application_name": "x@y"}),
        ("app@corp.example:secret@db.test", {"user": "app@corp.example"}),
    ],
)
def test_an_at_sign_never_changes_the_host_of_a_url(rest, expected):
    conninfo = pytest.importorskip("psycopg.conninfo")
    assert conninfo.conninfo_to_dict(database_at(f"postgresql://{rest}").name) == {"host": "db.test", **expected}
