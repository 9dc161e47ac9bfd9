"""How long the console's pages take on a large ledger.

python -m benchmarks.console [--size N]                 a throwaway SQLite ledger of N made-up verdicts
python -m benchmarks.console --ledger PATH_OR_URL       your own ledger, which is appended to only with --size
"""

import argparse
import statistics
import tempfile
import time
from dataclasses import replace

from fastapi.testclient import TestClient

from assay import Guard, Policy
from assay.core.verdict import Record
from assay.server.app import create_app
from benchmarks.common import table_head, table_row
from benchmarks.ledger import BATCH, made_up_record

REPEATS = 5
PAGES = {
    "Overview": "",
    "The list": "entries",
    "Its oldest refusals": "entries?decision=refused&before=1000",
    "A search for an id": "entries?q=case-0",
    "For a common word": "entries?q=order",
    "For an absent word": "entries?q=zebra",
    "An answer": "entries/0",
    "Its receipt": "entries/0/receipt",
    "The next to review": "review",
}


def mostly_admitted(number: int) -> Record:
    record = made_up_record(number)
    decision = ("refused", "unverified", *["admitted"] * 8)[number % 10]
    return replace(record, verdict=record.verdict.model_copy(update={"decision": decision}))


def milliseconds(client: TestClient, page: str) -> float:
    start = time.perf_counter()
    client.get(f"/console/{page}").raise_for_status()
    return 1000 * (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--ledger")
    parser.add_argument("--size", type=int, help="made-up verdicts to add, which stay for ever; by default 50,000")
    options = parser.parse_args()
    size = options.size or (0 if options.ledger else 50_000)
    with (
        tempfile.TemporaryDirectory() as folder,
        Guard(policy=Policy(fast=True), ledger=options.ledger or f"{folder}/ledger.db") as guard,
        TestClient(create_app(guard), base_url="http://127.0.0.1") as client,
    ):
        for start in range(0, size, BATCH):
            guard.ledger.record([mostly_admitted(number) for number in range(start, min(start + BATCH, size))])
        medians = (statistics.median(milliseconds(client, page) for _ in range(REPEATS)) for page in PAGES.values())
        table_head("Entries", *PAGES)
        table_row(f"{guard.ledger.snapshot().size:,}", *(f"{median:.0f} ms" for median in medians))


if __name__ == "__main__":
    main()
