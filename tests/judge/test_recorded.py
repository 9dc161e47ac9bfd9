"""Replies that a frontier model wrote blind to the product's prompts. `benchmarks.judge` records them."""

import json
from pathlib import Path

import pytest

from assay import Guard, Policy

ROWS = [json.loads(line) for line in Path(__file__).with_name("recorded.jsonl").read_text("utf-8").splitlines()]


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["case"]["id"])
def test_a_real_judges_reply_is_verified_and_decides_rightly(row):
    if "reply" not in row:
        pytest.skip("no reply is recorded")
    verdict = Guard(policy=Policy(fast=True), judge=True, model=lambda _: row["reply"]).check(row["case"])
    assert (verdict.decision, verdict.judge["calls"], verdict.judge["faults"]) == (row["decision"], 1, {})
