"""Assay's own routes, and the queue behind them."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openai
import pytest
from jsonschema import Draft202012Validator

import assay
from assay.ledger import verify_receipt
from tests.server.scripted import PATIENCE, SOURCE, WRONG, ending, metrics, words

CASE = {"answer": WRONG, "sources": [SOURCE]}


def test_a_check_gives_the_librarys_verdict_and_a_receipt_that_verifies(start):
    http = start(None).http
    assert http.get("/v1/checkpoint").status_code == 404
    response = http.post("/v1/check", json=CASE)
    assert response.json() == assay.check(**CASE, fast=True).to_dict() | {"receipt": 0}
    assert response.headers["x-assay-decision"] == "refused"
    checkpoint = http.get("/v1/checkpoint").json()
    [entry] = verify_receipt(http.get("/v1/receipts/0").content, key=checkpoint["key"]).entries
    assert (entry.data["case"]["answer"], checkpoint["size"]) == (WRONG, 1)
    assert [http.get(f"/v1/receipts/{index}").status_code for index in (1, -1, "one")] == [404, 404, 400]


def test_errors_are_in_openais_shape(start):
    http = start(None, ledger=None).http
    for response, status, cause in (
        (http.post("/v1/check", json={"question": "Why?"}), 400, "needs an `answer`"),
        (http.post("/v1/check", content=b"\xff"), 400, "UTF-8"),
        (http.post("/v1/check", content=b"[" * 100_000), 400, "nested"),
        (http.post("/v1/chat/completions", json={}), 404, "--upstream"),
        (http.post("/chat/completions", json={}), 404, "ends in /v1"),
        (http.get("/v1/checkpoint"), 404, "--no-ledger"),
    ):
        error = response.json()["error"]
        assert (response.status_code, list(error)) == (status, ["message", "type", "param", "code"])
        assert cause in error["message"]


def test_the_openapi_document_describes_real_cases_and_verdicts(proxy):
    document = proxy.http.get("/openapi.json").json()
    assert {"/v1/check", "/v1/chat/completions", "/v1/receipts/{index}", "/health"} <= document["paths"].keys()
    route = document["paths"]["/v1/check"]["post"]
    verdict = proxy.http.post("/v1/check", json=CASE).json()
    for part, value in ((route["requestBody"], CASE), (route["responses"]["200"], verdict)):
        validator = Draft202012Validator(part["content"]["application/json"]["schema"] | document)
        assert validator.is_valid(value) and not validator.is_valid(value | {"answer": []})


def test_metrics_count_decisions_and_errors(proxy):
    proxy.chat()
    proxy.http.post("/v1/check", json=CASE)
    proxy.http.post("/v1/check", json={})
    found = metrics(proxy)
    assert [found["assay_decisions_total", one] for one in ("admitted", "refused", "unverified")] == [1, 1, 0]
    assert (found["assay_errors_total", "invalid_request"], found["assay_requests_in_hand",]) == (1, 0)


def test_a_full_queue_turns_requests_away_at_once_and_before_the_upstream_is_paid(start, upstream):
    entered, go_on = threading.Event(), threading.Event()

    class Slow(assay.Check):
        name, version = "slow", "1"

        def run(self, case, context):
            entered.set()
            go_on.wait(PATIENCE)

    proxy = start(checks=[Slow()], policy={"serve": {"queue": 1}})
    with ThreadPoolExecutor() as pool:
        first = pool.submit(proxy.http.post, "/v1/check", json=CASE)
        assert entered.wait(PATIENCE)
        second, health = proxy.http.post("/v1/check", json=CASE), proxy.http.get("/health")
        with pytest.raises(openai.InternalServerError, match="queue of checks is full"):
            proxy.chat(stream=True)
        go_on.set()
    assert (second.status_code, second.headers["retry-after"], health.json()) == (503, "1", {"status": "ok"})
    assert (first.result().status_code, upstream.paths) == (200, [])
    assert proxy.chat().assay["receipt"] == 1


def test_many_clients_get_one_entry_each_and_the_log_verifies(proxy):
    with ThreadPoolExecutor(8) as pool:
        receipts = list(pool.map(lambda n: proxy.chat(given={"id": n, "sources": SOURCE}).assay["receipt"], range(24)))
    entries = proxy.entries()
    assert [entries[receipt].data["case"]["id"] for receipt in receipts] == [str(n) for n in range(24)]
    assert len(entries) == 24 and proxy.guard.ledger.verify()


def test_nothing_leaves_without_a_receipt_that_the_policy_requires(start, upstream):
    Path("spoilt.db").write_text("not a database, but long enough to be read as one" * 9)
    proxy = start(ledger="spoilt.db", policy={"require_receipt": True})
    with pytest.raises(openai.InternalServerError, match="requires a receipt"):
        proxy.chat()
    upstream.reply = [*words(f"{SOURCE} {SOURCE}"), *ending()]
    sent = proxy.sent(stream=True)
    assert "not_recorded" in sent and "30 days" not in sent


def test_every_digit_of_a_number_counts(proxy):
    body = json.dumps({"answer": "0.1000000000000000001", "reference": 0}).replace(": 0}", ": 0.1000000000000000001}")
    proxy.http.post("/v1/check", content=body)
    assert proxy.entries()[0].data["case"]["reference"] == "0.1000000000000000001"


def test_a_posted_case_gets_its_edits_where_only_the_upstream_could_judge(start):
    proxy = start(policy={"judge": True, "repair": True, "panel": True})
    verdict = proxy.http.post("/v1/check", json={"answer": SOURCE.replace("30", "90"), "sources": [SOURCE]}).json()
    assert (verdict["decision"], verdict["answer"], verdict.get("judge")) == ("repaired", SOURCE, None)
