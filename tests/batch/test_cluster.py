"""On a real scheduler, with workers in their own daemonic processes on loopback."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import ClassVar

import dask
import pytest
from distributed import Client, LocalCluster

import assay
from assay import Guard, Policy
from assay.batch import cluster as module

pytestmark = pytest.mark.full

CASES = [{"id": n // 2, "answer": f"{n} + 1 = {n + 1}. The answer is {n}.", "reference": n - n % 2} for n in range(60)]
ALGEBRA = [{"question": "What is the derivative of x^3?", "answer": answer} for answer in ("3x^2", "2x^3")]
IMPATIENT = {"distributed.comm.timeouts.connect": "1s"}


def local(workers):
    return LocalCluster(n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0")


@pytest.fixture(scope="module")
def cluster():
    with local(2) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def address(cluster):
    return cluster.scheduler_address


def own_check(action):
    """A class made in a function travels by value, as one in a user's script does."""

    class Own(assay.Check):
        name: ClassVar[str] = "own"
        version: ClassVar[str] = "1"

        def run(self, case, context):
            return action(self, case)

    return Own()


def test_the_command_gives_the_bytes_of_one_process_and_resumes(address):
    rows = "".join(assay.core.jsontext.dumps(row) + "\n" for row in [*ALGEBRA, *CASES])

    def check(rows, *options):
        command = [sys.executable, "-m", "assay", "check", "--format", "jsonl", *options]
        return subprocess.run(command, input=rows.encode(), capture_output=True, check=True).stdout

    alone = check(rows, "--ledger", "a.db")
    assert [b'"admitted"' in line for line in alone.splitlines()] == [True, False] * 31
    check(rows[: rows.index("\n") + 1], "--ledger", "b.db")
    assert check(rows, "--ledger", "b.db", "--cluster", address, "--resume") == alone


def test_a_worker_makes_its_checks_once_and_few_cases_are_in_hand(address, tmp_path):
    def note(check, case):
        with (tmp_path / "seen").open("a") as file:
            print(os.getpid(), check.__dict__.setdefault("loaded", time.monotonic_ns()), file=file)

    read = []
    cases = (read.append(n) or {"answer": str(n)} for n in range(10**9))
    with Client(address, set_as_default=False) as client:
        stream = Guard(policy=Policy(only=["own"]), checks=[own_check(note)]).stream(cases, cluster=client)
        for given in range(1, 4_000):
            next(stream)
            assert len(read) - given <= 2 * 6 * 128 + 256
        stream.close()
        assert client.submit(abs, -1).result() == 1  # a client that was lent stays open
    seen = set((tmp_path / "seen").read_text().splitlines()[:3_000])
    assert len(seen) == len({line.split()[0] for line in seen}) <= 2


def test_a_killed_worker_loses_no_row_and_records_none_twice(address, tmp_path):
    killed = tmp_path / "killed"

    def die_once(_, case):
        if case.id == "20" and not killed.exists():
            killed.touch()
            os.kill(os.getpid(), signal.SIGKILL)

    with Guard(ledger="a.db", checks=[own_check(die_once)]) as guard:
        verdicts = guard.check_many(CASES, cluster=address)
        assert killed.exists()
        assert [entry.data["case"]["answer"] for entry in guard.ledger.entries()] == [case["answer"] for case in CASES]
    with Guard(ledger="b.db", checks=[own_check(die_once)]) as guard:
        assert verdicts == guard.check_many(CASES)


def test_another_assay_is_refused(address, monkeypatch):
    monkeypatch.setattr(module, "_build", lambda: "0" * 12)
    with pytest.raises(assay.AssayError, match="a worker has another Assay"):
        Guard().check_many(CASES, cluster=address)


def test_a_check_that_workers_lack_is_named(address, tmp_path, monkeypatch):
    Path("only_here.py").write_text(
        "import assay\nclass Mine(assay.Check):\n name, version = 'mine', '1'\n def run(self, case, context): ..."
    )
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(assay.AssayError, match="a worker cannot run the checks: No module named 'only_here'"):
        Guard(checks=[__import__("only_here").Mine()]).check_many(CASES, cluster=address)


def test_a_cluster_without_workers_is_an_error():
    error = pytest.raises(assay.AssayError, match="has had no worker")
    with local(0) as empty, Client(empty, set_as_default=False) as client, dask.config.set(IMPATIENT), error:
        Guard().check_many(CASES, cluster=client)


@pytest.mark.parametrize("is_open", [False, True])
def test_a_port_that_is_closed_or_silent_is_an_error(is_open):
    with socket.socket() as port, dask.config.set(IMPATIENT):
        port.bind(("127.0.0.1", 0))
        if is_open:
            port.listen()
        with pytest.raises(assay.AssayError, match="no Dask scheduler answered"):
            Guard().check_many(CASES, cluster=f"tcp://127.0.0.1:{port.getsockname()[1]}")


def test_what_is_no_scheduler_is_an_error(cluster):
    worker = next(iter(cluster.scheduler.workers))
    for address in (" ", 8786, "tcp://127.0.0.1:port", cluster.dashboard_link, worker):
        with pytest.raises(assay.InputError, match="a scheduler's address"):
            Guard().check_many(CASES, cluster=address)
    with pytest.raises(assay.InputError, match="not both"):
        Guard().check_many(CASES, cluster=cluster.scheduler_address, workers=2)


def test_what_cannot_reach_a_worker_is_an_error(address):
    lock = threading.Lock()
    with pytest.raises(assay.InputError, match="picklable"):
        Guard(checks=[own_check(lambda *_: lock.locked())]).check_many(CASES, cluster=address)
