"""The queue of checks and its workers."""

import asyncio
import os
import threading
from collections import defaultdict

import pytest

import assay
from assay.server.errors import HttpError
from assay.server.queue import CheckQueue
from assay.server.workers import Job
from tests.server.scripted import PATIENCE, SOURCE, WRONG


def job(name, size):
    return Job(assay.Case(id=name, answer="x" * size))


@pytest.fixture
def gated():
    """A queue whose check waits until its case's gate is opened, and then calls a model."""
    gates, begun, observed = defaultdict(threading.Event), [], []

    class Gated(assay.Check):
        name, version = "gated", "1"

        def run(self, case, context):
            begun.append(case.id)
            gates[case.id].wait(PATIENCE)
            context.observe("model", case.id, lambda: observed.append(case.id))

    queue = CheckQueue(assay.Guard(policy=assay.Policy(only=["gated"]), checks=[Gated()]).pipeline, 0)
    yield queue, gates, begun, observed
    queue.close()


def test_short_checks_pass_long_ones_and_abandoned_ones_stop(gated):
    queue, gates, begun, observed = gated
    for name in ("middling", "short", "last"):
        gates[name].set()
    gates["running"].clear()

    async def scene():
        running, waiting, last = (
            asyncio.ensure_future(queue.run(job(name, 50_000))) for name in ("running", "waiting", "last")
        )
        await asyncio.sleep(0)
        for name, size in (("middling", 5_000), ("short", 50)):
            await queue.run(job(name, size))
        while "running" not in begun:
            await asyncio.sleep(0)
        waiting.cancel()
        running.cancel()
        await asyncio.wait([running, waiting])
        gates["running"].set()
        await last

    asyncio.run(scene())
    assert (set(begun), observed) == ({"running", "middling", "short", "last"}, ["middling", "short", "last"])


def test_worker_processes_give_the_librarys_verdicts_and_one_that_dies_is_replaced():
    class Exits(assay.Check):
        name, version = "exits", "1"

        def run(self, case, context):
            print("A check may print.")
            if case.id == "fatal":
                os._exit(1)

    guard, case = (
        assay.Guard(policy=assay.Policy(fast=True), checks=[Exits()]),
        assay.Case(answer=WRONG, sources=SOURCE),
    )

    async def scene():
        queue = CheckQueue(guard.pipeline, 1)
        try:
            with pytest.raises(HttpError, match="could not be checked"):
                await queue.run(job("fatal", 1))
            return (await queue.run(Job(case))).verdict
        finally:
            await queue.drain()

    assert asyncio.run(scene()) == guard.check(case)
