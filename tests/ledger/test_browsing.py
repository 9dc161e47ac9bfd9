from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from assay.ledger import Event, browsing
from assay.ledger.browsing import Browser, childless, words_of
from assay.ledger.leaves import timestamp
from assay.ledger.search import Query
from tests.ledger.support import record, sql

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
ALL = Query()


def hours(*numbers):
    return [NOON + timedelta(hours=number) for number in numbers]


def date_entries(location, *numbers):
    for index, moment in enumerate(hours(*numbers)):
        sql(location, "UPDATE assay_entries SET time = ? WHERE entry = ?", timestamp(moment), index)


def every_page(ledger, query=ALL, *, limit=2, text=""):
    pages, before = [], None
    while not pages or before is not None:
        page = Browser(ledger).page(query, limit=limit, before=before, words=words_of(text))
        pages.append([entry.index for entry in page.entries])
        before = page.before
    return pages


def found(ledger, text):
    return [index for page in every_page(ledger, text=text) for index in page]


def test_decisions_are_counted_in_each_period(ledger, location):
    ledger.record([record(decision=name) for name in ("admitted", "refused", "admitted", "admitted", "refused")])
    date_entries(location, -0.5, 0, 0, 2.5, 3)
    counts = Browser(ledger).counts("decision", ["admitted", "refused", "repaired"], hours(0, 1, 2, 3))
    assert counts == {"admitted": [1, 0, 1], "refused": [1, 0, 0], "repaired": [0, 0, 0]}


@settings(max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.integers(-1, 5), min_size=9, max_size=9).map(sorted))
def test_counts_are_those_of_a_plain_tally(ledger, location, times):
    run = uuid4().hex
    for index, moment in zip(ledger.record([record(tags=[run]) for _ in times]), hours(*times), strict=True):
        sql(location, "UPDATE assay_entries SET time = ? WHERE entry = ?", timestamp(moment), index)
    sql(location, "UPDATE assay_entries SET time = '' WHERE entry <= ?", index - len(times))
    assert Browser(ledger).counts("tag", [run], hours(*range(6))) == {run: [times.count(hour) for hour in range(5)]}


@pytest.mark.parametrize("wrong", [-9_000, 9_000])
def test_an_entry_from_a_wrong_clock_is_counted_once_and_moves_no_other_far(ledger, location, wrong):
    ledger.record([record() for _ in range(7)])
    date_entries(location, 0, 0, wrong, 0, 1, 1, 1)
    assert Browser(ledger).counts("decision", ["admitted"], hours(-10_000, 1, 10_000)) == {"admitted": [4, 3]}


def test_an_erased_verdict_is_not_counted(filled):
    now = datetime.now(UTC)
    assert Browser(filled).counts("decision", ["admitted"], [NOON.replace(2000), now]) == {"admitted": [4]}


def test_pages_go_back_with_no_gap_and_no_empty_last_one(filled):
    assert every_page(filled) == [[7, 6], [5, 4], [3, 2], [1, 0]]
    assert every_page(filled, Query(kind="verdict"), limit=3) == [[4, 3, 2], [1, 0]]
    assert every_page(filled, Query([("tag", "run=a")])) == [[1, 0]]
    assert every_page(filled, Query([("tag", "none")])) == [[]]


def test_a_page_keeps_to_its_times(ledger, location):
    ledger.record([record() for _ in range(5)])
    date_entries(location, 0, 1, 1, 2, 3)
    since, until = hours(1, 3)
    assert every_page(ledger, Query(since=since, until=until)) == [[3, 2], [1]]


def test_kinds_and_parents(filled):
    assert Browser(filled).kinds() == ["model_call", "note", "redaction", "verdict"]
    first, second = filled.append([Event("note", {}, parent=0), Event("note", {}, parent=0)])
    bare = Query(kind="verdict", also=[childless("note")])
    assert (Browser(filled).parents("note"), every_page(filled, bare, limit=9)) == (1, [[4, 3, 2, 1]])
    filled.redact(first, why="A slip.")
    filled.redact(second, why="A slip.")
    assert (Browser(filled).parents("note"), every_page(filled, bare, limit=9)) == (0, [[4, 3, 2, 1, 0]])


def test_words_are_found_as_text(ledger):
    answers = ["A Refund takes 30 days.", "No refund: 100% sure", 'He said "no" in C:\\new', "ÉTÉ à Москва", "a_b\0?"]
    ledger.record([record(answer) for answer in answers])
    expected = {
        "REFUND": [1, 0],
        "days refund": [0],
        '"refund takes"': [0],
        '"takes refund"': [],
        "0%": [1],
        "r%d": [],
        "_b\0?": [4],
        "c:\\new": [2],
        "été москва": [3],
        '"été à москва"': [3],
        "'; DROP TABLE assay_entries; --": [],
        "findings": [],  # the name of a field in every verdict
        "\ud800": [],
    }
    assert {text: found(ledger, text) for text in expected} == expected


def test_tags_match_whole_and_internal_fields_not_at_all(ledger):
    ledger.record(
        [
            record("I don’t know.", tags=["order=10"], decision="refused"),
            record("I don't pass on a refund.", tags=["order=1-a"]),
            record("See order=19.", tags=["refund", "big customer"], id="case-17"),
            record(None, tool_calls=[{"name": "set", "arguments": {"status": "failed"}}]),
        ]
    )
    expected = {
        "order=1": [],
        "order=10": [0],
        "order=19": [2],
        "don't": [1, 0],
        "DON’T": [1, 0],
        "refund": [2, 1],
        "big customer": [2],
        "case-17": [2],
        "case-1": [],
        "pass": [1],
        "fail": [3],
        "refused": [],
    }
    assert {text: found(ledger, text) for text in expected} == expected


def test_erased_words_are_not_found_and_spoilt_ones_are(filled, location):
    sql(location, "UPDATE assay_entries SET content = ? WHERE entry = 1", b"\xff Answer 1.")
    page = Browser(filled).page(ALL, limit=9, words=["answer"])
    assert [(entry.index, bool(entry.fault)) for entry in page.entries] == [(4, 0), (3, 0), (1, 1), (0, 0)]


def test_a_search_goes_back_a_stretch_at_a_time_and_misses_nothing(ledger, monkeypatch):
    monkeypatch.setattr(browsing, "SEARCHED_AT_ONCE", 4)
    ledger.record([record("A needle." if n in (0, 6, 7, 8, 9) else "Hay.") for n in range(10)])
    assert every_page(ledger, text="needle") == [[9, 8], [7, 6], [0]]


def test_the_rarer_of_two_labels_sets_how_far_a_page_goes(ledger, monkeypatch):
    monkeypatch.setattr(browsing, "SEARCHED_AT_ONCE", 2)
    ledger.record([record(decision="refused" if n in (0, 1, 2) else "admitted", tags=["all"]) for n in range(10)])
    assert every_page(ledger, Query([("tag", "all"), ("decision", "refused")]), limit=9) == [[2, 1], [0]]
