import json
import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from html import unescape
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import assay
from assay.cli.main import app
from assay.ledger import Event, browsing, verify_receipt
from assay.server.console import request
from assay.server.console.overview import PERIODS
from tests.ledger.support import forge, record, sql
from tests.server.console.support import RIGHT, SOURCE, WRONG, hidden, listed, live_run, send, words

PAGES = ["", "entries", "review"]


def asking(response):
    return unescape(re.search(r'asking" method="post" action="([^"]*)"', response.text)[1])


def older(response):
    return unescape(re.search(r'rel="next" href="([^"]*)"', response.text)[1])


@pytest.mark.parametrize("page", PAGES)
def test_a_new_ledger_says_how_to_begin_and_is_not_made_by_looking(client, page):
    response = client.get(f"/console/{page}")
    assert (response.status_code, "Nothing is recorded yet" in response.text) == (200, True)
    assert not Path("ledger.db").exists()


def test_without_a_ledger_a_check_can_still_be_tried(connect):
    client = connect(guard=assay.Guard(policy=assay.Policy(fast=True)))
    assert "keeps no ledger" in client.get("/").text
    assert "refused" in words(send(client, "/console/try", "/console/try", answer="5", reference="4"))


def test_the_overview_counts_decisions_and_their_reasons(client, guard):
    guard.check_many([WRONG, RIGHT, RIGHT, RIGHT])
    text = words(client.get("/"))
    assert "Admitted 3 75.0% of 4" in text
    assert "Refused 1 25.0% of 4" in text
    assert "Why answers were refused quantity_mismatch 1" in text


def test_the_overview_opens_on_a_period_that_holds_the_log(client, guard):
    guard.check(WRONG)
    sql("ledger.db", "UPDATE assay_entries SET time = ?", f"{datetime.now(UTC) - timedelta(days=3):%FT%T}.000000Z")
    assert 'aria-current="true">Week' in client.get("/").text
    assert "No answer was checked in the last day." in client.get("/console/?period=day").text


@given(st.datetimes(datetime(1990, 1, 1), datetime(2100, 1, 1), timezones=st.just(UTC)), st.sampled_from([*PERIODS]))
def test_the_last_column_holds_the_present(now, name):
    moments = PERIODS[name].moments(now)
    assert moments[-2] <= now < moments[-1]
    assert moments[0].second == moments[0].microsecond == 0


def test_the_list_is_paged_and_keeps_its_filters(client, guard):
    guard.ledger.record([record(f"Item {n}", decision="refused" if n % 2 else "admitted") for n in range(60)])
    first = client.get("/console/entries?decision=refused&q=item")
    second = client.get(older(first))
    assert (listed(first), listed(second)) == ([*range(59, 9, -2)], [9, 7, 5, 3, 1])
    assert 'rel="next"' not in second.text


def test_a_search_takes_words_an_id_a_tag_or_a_number(client, guard):
    guard.ledger.record([record("A coat.", id="a1"), record("See a1.", tags={"order": 7}), record("A warm coat.")])
    for text, expected in {"COAT": [2, 0], "a1": [1, 0], '"a1"': [1, 0], " order=7 ": [1], "hat": []}.items():
        assert listed(client.get("/console/entries", params={"q": text})) == expected
    assert client.get("/console/entries", params={"q": "#1"}).url.path == "/console/entries/1"


def test_a_search_that_stopped_short_says_so(client, guard, monkeypatch):
    monkeypatch.setattr(browsing, "SEARCHED_AT_ONCE", 2)
    guard.ledger.record([record("A needle."), record("Hay."), record("Hay.")])
    first = client.get("/console/entries?q=needle")
    assert "Older entries have not been searched yet" in first.text
    assert listed(client.get(older(first))) == [0]


def test_an_entry_marks_its_fault_and_the_evidence_and_its_receipt_verifies(client, guard):
    guard.check(WRONG)
    answer, sources = client.get("/console/entries/0").text.split("<aside")
    assert '<mark class="bad">90 days</mark>' in answer
    assert '<mark class="info">30 days</mark>' in sources
    response = client.get("/console/entries/0/receipt")
    assert response.headers["content-disposition"] == 'attachment; filename="receipt-0.json"'
    [entry] = verify_receipt(response.json(), key=guard.ledger.key()).entries
    assert entry.data["case"]["answer"] == WRONG["answer"]


def test_erased_and_tampered_entries_are_shown_as_such(client, guard):
    guard.check_many([WRONG, WRONG])
    guard.ledger.redact(0, why="Request 114")
    [(content,)] = sql("ledger.db", "SELECT content FROM assay_entries WHERE entry = 1")
    sql("ledger.db", "UPDATE assay_entries SET content = ? WHERE entry = 1", content.replace(b"90", b"30"))
    pages = {page: words(client.get(f"/console/{page}")) for page in [*PAGES, "entries/0", "entries/1", "entries/2"]}
    assert "tampered" in pages["entries"] and "Erased by entry 2" in pages["entries"]
    assert "This entry was erased" in pages["entries/0"] and "Request 114" in pages["entries/2"]
    assert "tampered with" in pages["entries/1"] and "cannot be reviewed" in pages["review"]
    assert not [page for page, text in pages.items() if "to return it" in text]


def test_an_entry_that_was_rewritten_with_its_hashes_is_not_proved(client, guard):
    guard.check(WRONG)
    forge("ledger.db", 0, b"You have 90", b"You have 30")
    assert "not proved" in client.get("/console/entries").text
    page = client.get("/console/entries/0").text
    assert "This entry is not proved" in page and "Download the receipt" not in page


def test_other_kinds_show_their_fields_and_their_parent(client, guard):
    guard.check(RIGHT)
    guard.ledger.append([Event("model_call", {"items": [1], "prompt": "Hi"}, parent=0), Event("run_step", {})])
    assert listed(client.get("/console/entries")) == [0]
    assert listed(client.get("/console/entries?kind=*")) == [2, 1, 0]
    assert listed(client.get("/console/entries/0")) == [1]
    text = words(client.get("/console/entries/1"))
    assert "under entry 0" in text and "items [ 1 ] prompt Hi" in text
    assert client.get("/console/entries/2/run").status_code == 404


def test_a_live_step_leads_to_its_own_run_alone(client, guard):
    live_run(guard, "Items can be returned within 30 days.", tag="shop")
    live_run(guard, "You can return unused items within 30 days.", tag="shop")
    link = re.search(r'href="([^"]*)">See the whole run', client.get("/console/entries/0").text)[1]
    text = words(client.get(link))
    assert "2 steps" in text and "Items can be returned" in text and "You can return" not in text


def test_a_recorded_run_has_its_graph(client, guard):
    guard.check({"sources": [SOURCE], "steps": [{"agent": "reader", **RIGHT}, {"agent": "writer", **WRONG}]})
    assert "reader leads to writer" in client.get("/console/entries/0").text


def test_a_tried_check_is_recorded_with_each_of_its_sources(client, guard):
    sources = f"Be kind.\r\nAlways.\r\n --- \r\n{SOURCE}\r\n---"
    response = send(client, "/console/try", "/console/try", answer=WRONG["answer"], sources=sources, question=" ")
    assert '<mark class="bad">90 days</mark>' in response.text
    expected = {"answer": WRONG["answer"], "sources": ["Be kind.\nAlways.", SOURCE], "tags": ["via=console"]}
    assert guard.ledger.entry(0).data["case"] == expected


@pytest.mark.parametrize(
    ("answer", "cause"), [(" ", "no answer to check"), ("x" * (2**20 + 1), "past the limit")], ids=[0, 1]
)
def test_a_check_that_cannot_be_tried_keeps_what_was_typed(client, answer, cause):
    response = send(client, "/console/try", "/console/try", answer=answer, sources="\u200fKeep <me>.")
    assert (response.status_code, cause in response.text) == (400, True)
    assert "\u200fKeep &lt;me&gt;.</textarea>" in response.text


def test_labels_given_in_the_queue_are_read_by_calibrate(connect, guard):
    guard.check_many([RIGHT, WRONG, {"answer": "4", "reference": 4}, {"answer": "Skipped."}])
    client = connect()
    page = client.get("/console/review?before=3")
    for label in ("right", "right", "right"):
        page = send(client, page.url, asking(page), label=label)
    assert "Start again" in page.text and "3 answers labelled" in page.text
    assert "It is labelled wrong" in send(client, "/console/entries/1", "/console/entries/1/label", label="wrong").text
    assert "Entry 3" in client.get("/console/review").text

    Path("labels.jsonl").write_bytes(connect().get("/console/labels.jsonl").content)
    rows = map(json.loads, Path("labels.jsonl").read_text().splitlines())
    assert [(row["receipt"], row["label"]) for row in rows] == [(0, "right"), (1, "wrong"), (2, "right")]
    result = CliRunner().invoke(app, ["calibrate", "labels.jsonl", "--label", "label", "--fast", "--format", "json"])
    report = json.loads(result.stdout)
    assert (result.exit_code, report["rows"]) == (0, 3)
    assert report["confusion"]["admitted"] == {"right": 2, "wrong": 0}
    assert report["confusion"]["refused"] == {"right": 0, "wrong": 1}


@pytest.mark.parametrize(
    ("address", "status", "cause"),
    [
        ("entries/9", 404, "There is no entry 9"),
        (f"entries/{10**30}/receipt", 404, "There is no entry"),
        ("entries/x", 400, "index"),
        ("entries?since=soon", 400, "is not a time"),
        ("entries?decision=maybe", 400, "decision"),
        (f"entries?q={'a+' * 21}", 400, "up to 20 words"),
        (f"review?before={2**63}", 400, "before"),
        ("elsewhere", 404, "no page at this address"),
    ],
)
def test_a_bad_address_gets_a_page_that_says_why(client, guard, address, status, cause):
    guard.check(RIGHT)
    response = client.get(f"/console/{address}")
    assert (response.status_code, response.headers["content-type"]) == (status, "text/html; charset=utf-8")
    assert cause in words(response)


def test_a_ledger_that_cannot_be_read_gets_a_page_that_says_so(client):
    Path("ledger.db").write_text("Not a database. " * 100)
    response = client.get("/")
    assert (response.status_code, "Cannot read the ledger" in response.text) == (503, True)


VALUES = st.text(max_size=12) | st.integers().map(str) | st.datetimes().map(lambda moment: f"{moment}+14:00")


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.dictionaries(st.sampled_from(["q", "kind", "since", "until", "parent", "before"]), VALUES, max_size=2))
def test_no_filter_breaks_the_list(client, guard, filters):
    guard.check(WRONG)
    assert client.get("/console/entries", params=filters).status_code in (200, 400)


def test_a_tag_matches_whole_and_rows_show_their_tags(client, guard):
    guard.ledger.record([record(tags={"order": number}) for number in (1, 10, 19)])
    assert listed(client.get("/console/entries?q=order=1")) == [0]
    guard.ledger.redact(0, why="Asked.")
    assert listed(client.get("/console/entries?q=order=1")) == []
    link = re.search(r'href="([^"]*)"><bdi>order=10<', client.get("/console/entries").text)[1]
    assert listed(client.get(unescape(link))) == [1]


def test_an_id_is_found_however_old_it_is(client, guard, monkeypatch):
    monkeypatch.setattr(browsing, "SEARCHED_AT_ONCE", 2)
    guard.ledger.record([record(id="a1"), record(), record(), record("See a1.")])
    assert listed(client.get("/console/entries?q=a1")) == [3, 0]


def test_a_steps_attempts_are_listed_under_it(client, guard):
    for parent in (None, 0, 0):
        guard.ledger.record([replace(record(decision="refused"), parent=parent)])
    assert [listed(client.get(f"/console/{page}")) for page in ("", "entries", "entries/0")] == [[0], [0], [2, 1]]
    assert "Refused 1 " in words(client.get("/"))
    assert asking(client.get("/console/review")) == "/console/review/0"


def test_a_double_click_labels_one_answer_and_a_label_can_be_removed(client, guard, monkeypatch):
    monkeypatch.setattr(request, "SECONDS_TO_READ", 3600)
    guard.ledger.record([record(), record()])
    page = client.get("/console/review")
    for _ in range(2):
        page = client.post(asking(page), data=hidden(page) | {"label": "wrong"})
    assert "double click" in page.text and "1 answer labelled" in page.text and "Entry 0" in page.text
    page = client.post("/console/review/1", data={"token": hidden(page)["token"], "remove": "1"})
    assert ("0 answers labelled" in page.text, asking(page)) == (True, "/console/review/1?before=2")
    assert client.get("/console/labels.jsonl").text == ""
    assert "1 answer labelled" in client.post(asking(page), data=hidden(page) | {"label": "right"}).text


def test_a_tried_check_is_recorded_once_and_shown_to_its_browser_until_it_is_erased(client, guard):
    form = hidden(client.get("/console/try")) | {"answer": "It is 5.", "reference": "4"}
    result, _ = (client.post("/console/try", data=form) for _ in range(2))
    assert "It is 5." in client.get(result.url).text
    assert len(list(guard.ledger.entries(kind="verdict"))) == 1
    assert client.get(result.url, headers={"cookie": "assay_=another"}).status_code == 404
    guard.ledger.redact(0, why="Asked.")
    assert "It is 5." not in client.get(result.url).text


def test_the_overview_says_how_often_the_judge_disagrees(client, guard):
    def judged(agrees, **faults):
        one = record()
        return replace(
            one, verdict=one.verdict.model_copy(update={"judge": {"calls": 2, "faults": faults, "agrees": agrees}})
        )

    guard.ledger.record([record(), judged(None, left_out=3), judged(False), *[judged(True)] * 9])
    text = words(client.get("/"))
    # The Clopper-Pearson interval for 1 of 10 is 0.0025 to 0.4450.
    assert "on 10.0% of sampled answers: 1 of 10, with a 95% interval of 0.3% to 44.5%" in text
    assert "It saw 11 answers. They took 22 calls. Rulings that did not count: 3 left_out" in text
