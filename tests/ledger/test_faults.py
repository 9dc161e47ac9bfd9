import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from assay import LedgerError
from assay.ledger import Ledger, database
from tests.ledger.cluster import PASSWORD, Cluster
from tests.ledger.support import record, sql
from tests.ledger.writers import PROCESSES, Writer


@pytest.fixture
def key_file(tmp_path):
    return str(tmp_path / "signing.key")


def _ids(location, key_file):
    """What a new reader finds in a log that verifies."""
    with Ledger(location, key_file=key_file) as ledger:
        assert ledger.verify().fault is None
        return {entry.index: entry.data["case"]["id"] for entry in ledger.entries()}


@pytest.mark.full
def test_eight_processes_make_one_unbroken_log(location, key_file):
    barrier = PROCESSES.Barrier(8)
    writers = [Writer(location, key_file, f"w{n}", 20, barrier=barrier) for n in range(8)]
    given = [receipt for writer in writers for receipt in writer.receipts().items()]
    assert [writer.process.exitcode for writer in writers] == [0] * 8
    assert sorted(given, key=str) == sorted(_ids(location, key_file).items(), key=str)
    assert sql(location, "SELECT max(size) FROM assay_checkpoints") == [(len(given),)]


def test_threads_share_a_ledger_with_readers_beside_them(ledger):
    ledger.record([record(id="first")])

    def work(n):
        [index] = ledger.record([record(id=str(n))])
        assert ledger.entry(index).data["case"]["id"] == str(n)
        assert ledger.receipt(index)
        assert ledger.verify().fault is None
        return index

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(work, range(40))) == list(range(1, 41))


@pytest.mark.full
def test_a_hundred_kills_lose_no_entry_whose_receipt_was_given(location, key_file):
    rng = random.Random(4)
    given = {}
    for kill in range(100):
        writer = Writer(location, key_file, f"k{kill}", 10**6)
        time.sleep(writer.await_batch() * rng.random())
        writer.process.kill()
        receipts = writer.receipts()
        assert writer.process.exitcode == -signal.SIGKILL
        assert not receipts.keys() & given.keys()
        given |= receipts
        with Ledger(location, key_file=key_file) as ledger:
            result = ledger.verify()
        assert (result.fault, result.size > max(given)) == (None, True)
    assert given.items() <= _ids(location, key_file).items()


@pytest.mark.full
def test_a_kill_while_the_ledger_is_being_made_leaves_one_that_works(new_location, tmp_path):
    timed = Writer(new_location(), str(tmp_path / "timed.key"), "timed", 1)
    making = timed.await_batch()
    timed.receipts()
    for kill in range(9):
        location, key_file = new_location(), str(tmp_path / f"{kill}.key")
        writer = Writer(location, key_file, "killed", 10**6)
        time.sleep(making * kill / 8)
        writer.process.kill()
        given = writer.receipts() | Writer(location, key_file, "next", 1).receipts()
        assert given.items() <= _ids(location, key_file).items()


@pytest.mark.parametrize("room", [50, 5_000, 40_000, 150_000, 600_000])
def test_a_full_disk_under_sqlite(tmp_path, key_file, room):
    location = str(tmp_path / "ledger.db")
    given = Writer(location, key_file, "cramped", 60, largest_file=room).receipts()
    assert "cannot write the ledger" in given.pop("error")
    assert given or room < 600_000
    given |= Writer(location, key_file, "later", 1).receipts()
    assert given.items() <= _ids(location, key_file).items()


@pytest.mark.full
def test_a_full_disk_and_a_crash_under_postgres(key_file):
    with Cluster() as server:
        server.start(largest_file=2**20)
        location = server.new_location()
        given = Writer(location, key_file, "cramped", 150).receipts()
        assert "could not extend file" in given.pop("error")
        assert given
        with Ledger(location, key_file=key_file) as ledger:
            assert ledger.verify()
            server.crash()
            server.start()
            given[ledger.record([record(id="on a new connection")])[0]] = "on a new connection"
            server.crash()
            with pytest.raises(LedgerError):
                ledger.record([record()])
            server.start()
            given[ledger.record([record(id="after a failure")])[0]] = "after a failure"
        assert given == _ids(location, key_file)


def test_a_forked_child_keeps_writing_after_its_parent_closes():
    program = """if True:
        import os
        from assay.ledger import Event, Ledger
        ledger, (wait, done), (wait_too, closed) = Ledger("l.db"), os.pipe(), os.pipe()
        ledger.append([Event("parent", {})])
        if os.fork() == 0:
            try:
                ledger.append([Event("child", {})])
                os.write(done, b".")
                os.read(wait_too, 1)
                ledger.append([Event("child", {})])
            finally:
                os.write(done, b".")
                os._exit(0)
        os.read(wait, 1)
        ledger.close()
        os.write(closed, b".")
        os.wait()
    """
    subprocess.run([sys.executable, "-c", program], check=True)
    with Ledger("l.db") as ledger:
        assert [entry.kind for entry in ledger.entries()] == ["parent", "child", "child"]


def test_a_later_call_tries_again():
    Path("store").write_text("in the way")
    with Ledger("store/ledger.db") as ledger:
        with pytest.raises(LedgerError, match="cannot write the ledger store/ledger"):
            ledger.record([record()])
        Path("store").unlink()
        assert ledger.record([record()]) == [0]


def test_entries_never_go_to_a_file_that_was_removed():
    with Ledger("store/ledger.db") as ledger:
        ledger.record([record(id="old")])
        shutil.rmtree("store")
        assert ledger.record([record(id="new")]) == [0]
    assert _ids("store/ledger.db", None) == {0: "new"}


def test_a_lock_that_is_never_released(monkeypatch):
    monkeypatch.setattr(database, "LOCK_WAIT_SECONDS", 0.05)
    with Ledger("ledger.db") as ledger:
        ledger.record([record()])
        holder = sqlite3.connect("ledger.db")
        holder.execute("BEGIN IMMEDIATE")
        with pytest.raises(LedgerError, match="locked"):
            ledger.record([record()])
        holder.close()


def test_files_of_something_else_are_left_alone():
    Path("notes.txt").write_text("Not a database. " * 100)
    sql("shop.db", "CREATE TABLE orders (id)")
    for name, cause in (("notes.txt", "not a database"), ("shop.db", "something else")):
        before = Path(name).read_bytes()
        with Ledger(name) as ledger, pytest.raises(LedgerError, match=cause):
            ledger.record([record()])
        assert Path(name).read_bytes() == before


@pytest.mark.parametrize("name", ["a b?c#d%20.db", ":memory:", "é/😀.db"])
def test_a_path_is_only_a_path(name):
    with Ledger(Path(name)) as ledger:
        ledger.record([record()])
    assert sql(str(Path(name).absolute()), "SELECT count(*) FROM assay_entries") == [(1,)]


def test_a_copy_in_a_read_only_folder_can_be_verified(monkeypatch):
    with Ledger("copy/ledger.db") as ledger:
        ledger.record([record()])
    before = sorted(Path("copy").iterdir())
    monkeypatch.setattr(os, "access", lambda *_: False)  # modes do not bind root
    with Ledger("copy/ledger.db") as ledger:
        assert ledger.verify()
        assert sorted(Path("copy").iterdir()) == before


def _failure(location):
    with Ledger(location) as ledger, pytest.raises(LedgerError) as caught:
        ledger.record([record()])
    return "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("location", ["mysql://u:hunter2@host/db", "host=db password=hunter2", "", "a\0b"])
def test_locations_that_are_neither_a_path_nor_postgres(location, tmp_path):
    failure = _failure(location)
    assert "must be a file's path" in failure
    assert "hunter2" not in failure
    assert list(tmp_path.iterdir()) == []


@pytest.mark.full
@pytest.mark.parametrize("password", ["hunter2", "hunter2@hunter2", "hunter2/hunter2?hunter2#", "hunter2%zz"])
def test_a_password_is_never_in_an_error(cluster, password):
    bare = cluster.url("postgres").replace(f":{PASSWORD}", "")
    given = cluster.url("postgres").replace(PASSWORD, password)
    for location in (
        given,
        Path(given),
        given.replace("postgresql", "postgresql+psycopg"),
        f"{bare}?password={password}",
    ):
        failure = _failure(location)
        assert "password authentication failed" in failure
        assert "hunter2" not in failure
    assert "hunter2" not in _failure(f"{given}?nonsense")


def test_a_missing_driver_is_named_with_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    assert 'pip install ".[postgres]"' in _failure("postgresql:///unused")
