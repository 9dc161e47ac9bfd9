import json
import re
import sqlite3
from contextlib import closing
from html.parser import HTMLParser
from itertools import combinations
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import assay
from assay.agents import EscalatedError, Run, step
from assay.guard.explaining import field_at
from assay.repair import ScriptedModel
from assay.reports.html import charts, stylesheet
from assay.reports.html import report as pages
from assay.reports.html.card import Highlight, excerpt, laid_out, pieces
from assay.reports.html.charts import graph_of
from tests.reports.samples import HOSTILE_ROWS, MARKUP, RETURNS, RIGHT, ROWS, ballot, record_a_run, report, shown

TONES = ["bad", "warn", "info", "good"]
MARKS = st.lists(st.builds(Highlight, st.tuples(st.integers(-2, 14), st.integers(-2, 14)), st.sampled_from(TONES)))
JSON = st.recursive(
    st.none() | st.integers() | st.text('a\n"', max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("a/~", max_size=2), inner, max_size=3),
    max_leaves=8,
)


class Parsed(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(attributes)

    def handle_data(self, data):
        self.text += data


def marked(page, tone):
    return re.findall(f'<mark class="{tone}">(.*?)</mark>', page.replace("&#34;", '"'))


@given(st.text(max_size=12), MARKS)
def test_each_character_gets_the_worst_mark_over_it(text, marks):
    cut = pieces(text, marks)
    assert "".join(piece.text for piece in cut) == text
    over = ([mark.tone for mark in marks if mark.span[0] <= at < mark.span[1]] for at in range(len(text)))
    assert [piece.tone for piece in cut for _ in piece.text] == [min(t, key=TONES.index, default=None) for t in over]


def test_an_excerpt_keeps_every_mark_and_says_where_it_cuts():
    text = "word " * 1000
    cut = excerpt(text, [Highlight((1000, 1004), "bad"), Highlight((4000, 4004), "warn")], around=20)
    assert [piece.tone or "…" for piece in cut if piece.tone or piece.is_gap] == ["…", "bad", "…", "warn", "…"]
    assert sum(len(piece.text) for piece in cut) < 100


@given(st.lists(JSON, max_size=3))
def test_a_pointers_span_spells_its_value(value):
    text, spans = laid_out(value)
    assert json.loads(text) == value
    for pointer, (start, end) in spans.items():
        assert json.loads(text[start:end]) == json.loads(field_at(value, pointer).partition(" = ")[2])


@given(st.lists(st.floats(-1e12, 1e12), max_size=5))
def test_a_scale_takes_in_its_values_with_few_ticks(values):
    scale = charts.scale(values)
    slack = (scale.high - scale.low) / 1e6
    assert 2 <= len(scale.ticks) <= 7
    assert all(scale.low - slack <= value <= scale.high + slack for value in values)


@given(st.dictionaries(st.sampled_from("abcdef"), st.lists(st.sampled_from("abcdef"), unique=True), min_size=1))
def test_any_graph_is_drawn_whole_with_no_node_on_another(edges):
    graph = graph_of(SimpleNamespace(edges=edges, steps=[], erased=[]))
    assert {node.name for node in graph.nodes} == {*edges}.union(*edges.values())
    assert len(graph.edges) == sum(map(len, edges.values()))
    width, height = graph.box
    assert all(0 <= node.x <= graph.width - width and 0 <= node.y <= graph.height - height for node in graph.nodes)
    assert all(abs(a.x - b.x) > width or abs(a.y - b.y) > height for a, b in combinations(graph.nodes, 2))


def test_faults_are_marked_beside_their_evidence_and_a_bad_row_is_listed():
    page = report(ROWS, "out.html")
    assert marked(page, "bad") == ["90 days", "$7", '"13"', "$7.2 million"]
    assert {"30 days", '"$5"', "$4.2 million"} <= set(marked(page, "info"))
    text = Parsed(page).text
    assert all(part in text for part in ("6 cases checked", "rows.jsonl, line 4", "B_net", "would halt", "enter 0.3"))


def test_a_repair_shows_both_answers():
    page = report(ROWS[:1], "out.html", "--repair")
    assert marked(page, "bad") == ["90 days"]
    assert "<del>90 days</del> → <ins>30 days</ins>" in page


def test_a_live_run_shows_its_halts_votes_and_rewrites():
    record_a_run()
    text = Parsed(shown("out.html", "--tag", "demo")).text
    assert "1 run checked" in text
    assert text.count("was halted:") == 2
    assert text.count("Pruned for confidence 0.99") == 2
    assert all(part in text for part in ("Rewrite 1, by the guard", "Rewrite 1, by the panel", "<b>stands</b>"))
    text = Parsed(shown("out.html", "--tag", "biased")).text
    assert all(part in text for part in ("differently by gender", "handed to a person"))


def test_a_verdicts_votes_are_shown_with_what_they_quote():
    model = ScriptedModel({"": ballot("reject", 0.7, quotations=[RETURNS])})
    with assay.Guard(policy=assay.Policy(fast=True, panel=True), model=model, ledger="run.db") as guard:
        guard.check({"answer": "Unused items can be sent back within 30 days.", "sources": [RETURNS]})
    page = shown("out.html")
    assert Parsed(page).text.count("I say <b>reject</b>.") == 3
    assert marked(page, "info").count(RETURNS) >= 3


def test_an_entry_that_was_tampered_with_is_named_and_not_drawn():
    with assay.Guard(policy=assay.Policy(fast=True), ledger="run.db") as guard:
        guard.check_many([ROWS[0], ROWS[-1]])
    with closing(sqlite3.connect("run.db")) as database, database:
        database.execute("UPDATE assay_entries SET content = (SELECT max(content) FROM assay_entries WHERE entry = 1)")
    page = shown("out.html")
    assert page.count("<article") == 1
    assert "<td>entry 0</td>" in page
    assert "tampered with" in page


def test_text_stays_text_and_nothing_is_fetched():
    page = Parsed(report(HOSTILE_ROWS, "out.html"))
    assert MARKUP in page.text
    assert not {"\x00", "\x1b", "\u202e"} & set(page.text)
    assert not page.tags & {"script", "img"}
    assert not [name for name, _ in page.attributes if name in ("style", "src") or name.startswith("on")]
    assert all(value.startswith(("#", "data:")) for name, value in page.attributes if name == "href")
    assert not re.search(r"url\(|@import", stylesheet())


def test_a_long_batch_is_counted_whole_and_a_rare_decision_is_still_drawn(monkeypatch):
    monkeypatch.setattr(pages, "MOST_CARDS", 5)
    page = report([*[ROWS[-1]] * 30, ROWS[0]], "out.html")
    assert page.count("<article") == 5
    assert marked(page, "bad") == ["90 days"]
    assert all(part in page for part in ("31 cases checked", "The first 4 are shown"))


def test_a_long_source_is_cut_to_its_evidence():
    page = report([ROWS[0] | {"sources": ["Our doors are blue. " * 2000 + RETURNS]}], "out.html")
    assert "30 days" in marked(page, "info")
    assert page.count("Our doors are blue.") < 20


def luminance(colour):
    digits = colour if len(colour) == 6 else "".join(digit * 2 for digit in colour)
    shares = (channel / 255 for channel in bytes.fromhex(digits))
    red, green, blue = (s / 12.92 if s <= 0.04045 else ((s + 0.055) / 1.055) ** 2.4 for s in shares)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


@pytest.mark.parametrize("theme", re.findall(r":root \{(.*?)\}", stylesheet(), re.DOTALL), ids=["light", "dark"])
def test_text_has_the_contrast_that_wcag_asks(theme):
    levels = {name: luminance(colour) + 0.05 for name, colour in re.findall(r"--([\w-]+): #(\w+)", theme)}
    pairs = [(ink, ground) for ink in ("ink", "muted", "accent", *TONES) for ground in ("page", "paper", "sunk")]
    pairs += [(ink, f"{tone}-wash") for tone in TONES for ink in (tone, "ink")] + [("on-accent", "accent")]
    assert [(a, b) for a, b in pairs if max(levels[a] / levels[b], levels[b] / levels[a]) < 4.5] == []


def _page_text(out, *options):
    return " ".join(re.sub("(?s)<style.*?</style>|<[^>]*>", " ", shown(out, *options)).split())


def test_a_stopped_run_is_counted_by_its_steps_and_an_erased_step_is_shown_as_erased():
    class NoSecrets(assay.Check):
        name, version, fix = "no_secrets", "1", "none"

        def run(self, case, context):
            fault = assay.Finding(check=self.name, status="fail", code="secret", exact=True, message="It tells.")
            return assay.Outcome([fault]) if "holders" in case.answer else None

    unsourced = "Dividends of $7.2 billion went to 9,000 holders."
    with assay.Guard(policy=assay.Policy(fast=True), ledger="run.db", checks=[NoSecrets()]) as guard:
        with Run(guard, sources=[RIGHT], graph=["reader", "writer"], tag="t") as run, pytest.raises(EscalatedError):
            step(lambda: RIGHT, name="reader")()
            step(lambda: unsourced, name="writer", editor=lambda text, _: text.replace("7.2", "8.2"))()
        assert [one.decision for one in run.trace.steps] == ["admitted", "refused"]
        stopped = run.trace.steps[1]
        text = _page_text("run.html", "--tag", "t")
        assert "The run t stopped at step 1, writer" in text
        assert re.search("admitted 1 50.0% . repaired 0 0.0% . refused 1 50.0%", text)
        assert "B_net is the moving average" in text and "The path score puts" in text
        assert (
            len(list(guard.ledger.entries(decision="refused")))
            == 1
            < len(list(guard.ledger.entries(kind="verdict"))) - 1
        )
        guard.ledger.redact(stopped.receipt, why="Asked.")
        assert guard.ledger.plan_erasure(text="9,000 holders").entries == []
    text = _page_text("run.html", "--tag", "t")
    assert "1 more step erased" in text and "Step 1 • erased" in text
    assert "did not run" not in text and "0 halts" not in text and "normal t" not in text


def test_a_report_opens_with_a_halt_that_was_repaired():
    guard = assay.Guard(policy=assay.Policy(fast=True), ledger="run.db")
    with guard, Run(guard, sources=[RIGHT], tag="t"):
        step(lambda: RIGHT.replace("4.2", "7.2"), name="writer")()
    opening = _page_text("run.html").partition("Agents")[0]
    assert "The run t was halted at step 0, writer, which was refused. It went on after a repair." in opening
    assert "admitted 0 0.0%" in opening and "repaired 1 100.0%" in opening
