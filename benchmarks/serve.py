"""What `assay serve` adds on loopback, how it shares its cores under load, and its memory after many requests.

    python -m benchmarks.serve [--requests N] [--soak N] [--fast-only]

The upstream answers at once, from a process of its own. Each client sends its next request when the last returns.
"""

import argparse
import asyncio
import multiprocessing
import os
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import aiohttp
from aiohttp import web

import assay
from assay.guard.pipeline import Pipeline
from assay.ledger import Ledger
from benchmarks.common import table_head, table_row

CLIENTS = (1, 50)
CHECKS = {True: "`--fast`", False: "default"}
TERMS = (
    "Unused items can be returned within 30 days of delivery. Refunds go back to the original card within 5 working "
    "days. Shipping is free on orders over $50, and costs $4.95 otherwise. Gift cards cannot be returned. "
    "Support is open from 9 am to 5 pm, Monday to Friday."
)
QUESTION = "Can I return order {}?"
# A sentence of small talk, one that is copied, and one that only the model can support.
ANSWER = "Happy to help. Unused items can be returned within 30 days of delivery. You get your money back on your card."


LONG_TERMS = " ".join(f"Plan {n} costs ${n + 10} a month and includes {n + 2} seats." for n in range(200))
LONG_ANSWER = " ".join(f"With plan {n} you get {n + 2} seats for ${n + 10} a month." for n in range(0, 200, 2))
LONG_IN_FLIGHT = 8


def request(number: int, *, long: bool = False) -> dict[str, object]:
    messages = [{"role": "user", "content": QUESTION.format(number)}]
    return {
        "model": "long" if long else "m",
        "messages": messages,
        "assay": {"sources": [LONG_TERMS if long else TERMS]},
    }


def run_upstream(listener: socket.socket) -> None:
    async def complete(asked: web.Request) -> web.Response:
        message = {"role": "assistant", "content": LONG_ANSWER if (await asked.json())["model"] == "long" else ANSWER}
        choices = [{"index": 0, "finish_reason": "stop", "message": message}]
        return web.json_response({"id": "c", "object": "chat.completion", "created": 1, "choices": choices})

    app = web.Application()
    app.router.add_post("/v1/chat/completions", complete)
    web.run_app(app, sock=listener, print=None, access_log=None)


@contextmanager
def upstream() -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        process = multiprocessing.Process(target=run_upstream, args=(listener,))
        process.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            process.kill()


@contextmanager
def proxy(behind: str, ledger: Path, *, fast: bool, cores: int | None = None) -> Iterator[str]:
    command = [sys.executable, "-m", "assay", "serve", "--port", "0", "--upstream", behind, "--ledger", str(ledger)]
    if cores:
        command = ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores])), *command]
    with subprocess.Popen(command + ["--fast"] * fast, stderr=subprocess.PIPE, text=True) as process:
        try:
            line = process.stderr.readline()
            if not (found := re.match(r"Proxy +(\S+)/v1", line)):
                raise SystemExit(line)
            yield found[1]
        finally:
            process.terminate()


async def _load(url: str, requests: int, clients: int) -> list[float]:
    numbers, waits = iter(range(requests)), []

    async def client(session: aiohttp.ClientSession) -> None:
        for number in numbers:
            started = time.perf_counter()
            async with session.post(f"{url}/v1/chat/completions", json=request(number)) as response:
                await response.read()
            waits.append(1000 * (time.perf_counter() - started))

    async with aiohttp.ClientSession(raise_for_status=True) as session:
        await asyncio.gather(*(client(session) for _ in range(clients)))
    return waits


def load(url: str, requests: int, clients: int) -> tuple[float, float, float]:
    """The p50 and p99 in milliseconds, and the requests a second."""
    started = time.perf_counter()
    cuts = statistics.quantiles(asyncio.run(_load(url, requests, clients)), n=100, method="inclusive")
    return cuts[49], cuts[98], requests / (time.perf_counter() - started)


def gauge(url: str, name: str) -> float:
    async def read() -> str:
        async with aiohttp.request("GET", f"{url}/metrics") as response:
            return await response.text()

    return float(re.search(rf"^{name} (\S+)$", asyncio.run(read()), re.MULTILINE)[1])


def bare(folder: Path, requests: int, *, fast: bool) -> tuple[float, float]:
    """The median milliseconds of the check alone, and of one commit of its record."""
    pipeline, checks, commits = Pipeline(assay.Policy(fast=fast)), [], []
    pipeline.load_models()
    with Ledger(folder / "bare.db") as ledger:
        for number in range(requests):
            started = time.perf_counter()
            record = pipeline.run(assay.Case(question=QUESTION.format(number), answer=ANSWER, sources=[TERMS]))
            checked = time.perf_counter()
            ledger.record([record])
            checks.append(checked - started)
            commits.append(time.perf_counter() - checked)
    return 1000 * statistics.median(checks), 1000 * statistics.median(commits)


def latency(behind: str, folder: Path, requests: int, *, fast: bool) -> dict[str, bool]:
    """Each measure prints its rows, and says which of its targets were met."""
    (check, commit), added = bare(folder, requests, fast=fast), {}
    with proxy(behind, folder / "latency.db", fast=fast) as url:
        load(url, 20, 1)
        for clients in CLIENTS:
            count = max(requests, 2 * clients)
            direct, spent = load(behind, count, clients), gauge(url, "process_cpu_seconds_total")
            p50, p99, rate = load(url, count, clients)
            cpu = 1000 * (gauge(url, "process_cpu_seconds_total") - spent) / count
            added[clients] = p50 - direct[0]
            cells = (f"{figure:,.0f}" for figure in (added[clients], p99 - direct[1], rate, cpu))
            table_row(CHECKS[fast], clients, *cells, f"{check:.0f} and {commit:.0f}" if clients == 1 else "")
    return {"the proxy and its commit add at most 20% to the check's own time": fast or added[1] <= 1.2 * check}


async def _beside_long_answers(url: str, requests: int, *, abandoned: bool) -> float:
    async def long_answers(session: aiohttp.ClientSession) -> None:
        while True:
            async with session.post(f"{url}/v1/chat/completions", json=request(0, long=True)) as response:
                await response.read()

    async with aiohttp.ClientSession(raise_for_status=True) as session:
        clients = [asyncio.ensure_future(long_answers(session)) for _ in range(LONG_IN_FLIGHT)]
        await asyncio.sleep(0.5)
        for client in clients if abandoned else ():
            client.cancel()
        waits = await _load(url, 1 if abandoned else requests, 1)
        for client in clients:
            client.cancel()
        await asyncio.wait(clients)
    return statistics.median(waits)


def under_load(behind: str, folder: Path, requests: int, *, fast: bool) -> dict[str, bool]:
    rates, most = [], min(2, len(os.sched_getaffinity(0)))
    for cores in range(1, most + 1):
        with proxy(behind, folder / "load.db", fast=fast, cores=cores) as url:
            load(url, 8, 4)
            rates.append(load(url, requests, 8)[2])
            if cores == most:
                idle = load(url, 20, 1)[0]
                left, busy = (asyncio.run(_beside_long_answers(url, 20, abandoned=gone)) for gone in (True, False))
    table_row(CHECKS[fast], *(f"{wait:.0f}" for wait in (idle, busy, left)), " and ".join(f"{r:.1f}" for r in rates))
    return {
        "long answers slow a short one at most 5 times": busy <= 5 * idle,
        "a second core gives 1.7 times the replies": fast or most < 2 or rates[1] >= 1.7 * rates[0],
    }


def soak(behind: str, folder: Path, requests: int) -> dict[str, bool]:
    sizes = []
    with proxy(behind, folder / "soak.db", fast=True) as url:
        for _ in range(10):
            load(url, requests // 10, max(CLIENTS))
            sizes.append(gauge(url, "process_resident_memory_bytes") / 2**20)
    with Ledger(folder / "soak.db") as ledger:
        entries, holds = sum(1 for _ in ledger.entries()), bool(ledger.verify())
    table_head("Requests with `--fast`", "The proxy's MB after a fifth", "At the end", "Entries", "The log verifies")
    table_row(f"{requests:,}", f"{sizes[1]:.0f}", f"{sizes[-1]:.0f}", f"{entries:,}", "yes" if holds else "NO")
    return {
        "every request is in a log that verifies": holds and entries == requests // 10 * 10,
        "memory grows by at most 5%": sizes[-1] <= 1.05 * sizes[1],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--requests", type=int, default=300, help="for each row with --fast; a third without")
    parser.add_argument("--soak", type=int, default=3_000, help="requests of the long run; 0 leaves it out")
    parser.add_argument("--fast-only", action="store_true")
    options = parser.parse_args()
    rates = ("Requests a second", "The proxy's own CPU, ms", "Bare check and commit, ms")
    waits = ("A short request alone, ms", f"Beside {LONG_IN_FLIGHT} long answers", "Just after their clients left")
    headings = {
        latency: ("Clients", "Added p50, ms", "Added p99, ms", *rates),
        under_load: (*waits, "Replies a second on one core, and on two"),
    }
    with upstream() as behind, tempfile.TemporaryDirectory() as name:
        targets = []
        for measure, names in headings.items():
            table_head("Checks", *names)
            for fast in (True,) if options.fast_only else (True, False):
                targets += measure(behind, Path(name), options.requests // (1 if fast else 3), fast=fast).items()
        if options.soak:
            targets += soak(behind, Path(name), options.soak).items()
    missed = [target for target, is_met in targets if not is_met]
    sys.exit(f"Missed: {'; '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
