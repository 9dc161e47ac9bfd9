import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from typer.testing import CliRunner

from assay import AssayError, InputError
from assay.cli.main import app
from assay.compare.pairs import read_pairs
from tests.browser import overflows
from tests.compare.arms import passages, place_of, sums, voted

OLD, NEW = (str(Path(__file__).parents[2] / "examples" / name) for name in ("old.jsonl", "new.jsonl"))
MARKUP = "</pre></details>\n\n<script>alert(1)</script> ![x](http://example.com/x) ``` | \x1b[31m [bold]@someone"


def assay(*arguments):
    return CliRunner().invoke(app, ["compare", *arguments, "--no-ledger"], catch_exceptions=False)


def result_of(*arguments):
    return json.loads(assay(*arguments, "--format", "json").stdout)


def write(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


@pytest.fixture
def prose():
    return write("old.jsonl", passages("stale")), write("new.jsonl", passages("fresh"))


@pytest.mark.parametrize(
    ("arms", "decision", "statuses"),
    [((OLD, NEW), "better", [0, 0]), ((NEW, OLD), "worse", [1, 1]), ((OLD, OLD), "inconclusive", [0, 1])],
)
def test_the_examples_decide_and_gate(arms, decision, statuses):
    assert result_of(*arms)["decision"] == decision
    assert [assay(*arms, "--fail-on", gate).exit_code for gate in ("worse", "not-passed")] == statuses


@pytest.mark.full
def test_the_checks_need_no_extra_and_the_comparison_replays():
    program = "import sys; sys.modules.update(textblob=None, openai=None); from assay.cli.main import main; main()"
    prose = write("prose.jsonl", passages("stale", 2))
    runs = [
        subprocess.run([sys.executable, "-c", program, "compare", *arms], capture_output=True, text=True, check=True)
        for arms in ((OLD, NEW), (prose, prose))
    ]
    assert runs[0].stdout.startswith("The new arm is better: the checks admit only the new answer on 9 of 12")
    assert "needs the `style` extra" in runs[1].stdout
    replayed = CliRunner().invoke(app, ["ledger", "replay", "--format", "json"])
    assert [row["status"] for row in json.loads(replayed.stdout) if row["kind"] == "comparison"] == ["same", "same"]


def test_a_gate_with_nothing_to_go_by_does_not_pass(prose):
    with pytest.raises(InputError, match="nothing to go by"):
        assay(*prose, "--fail-on", "worse")
    slips = write("slips.jsonl", [row | {"answer": "2 + 2 = 5."} for row in passages("fresh")])
    with pytest.raises(InputError, match="nothing to go by"):
        assay(prose[0], slips, "--fail-on", "worse")


def test_ballots_that_say_nothing_do_not_excuse_wrong_answers():
    arms = write("old.jsonl", sums([True] * 8)), write("new.jsonl", sums([False] * 8))
    assay(*arms, "--export-ballots", "ballots.jsonl")
    assert assay(*arms, "--ballots", "ballots.jsonl", "--fail-on", "worse").exit_code == 1


def test_ballots_go_out_as_a_sheet_and_come_back_as_a_person_saved_it(prose):
    assay(*prose, "--export-ballots", "ballots.csv")
    with Path("ballots.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    key = json.loads(Path("ballots.key.json").read_text())["ballots"]
    assert all((key[row["id"]]["a"] == "new") == (place_of(row, "fresh") == "A") for row in rows)

    lines = [f"{row['id']}; {place_of(row, 'fresh').lower()} " for row in rows[2:]]
    Path("ballots.csv").write_text("\n".join(["My votes", "ID;Keep", f"{rows[0]['id']};dunno", *lines]))
    result = result_of(*prose, "--ballots", "ballots.csv")
    assert (result["decision"], result["ballots"]["unreadable"], result["ballots"]["missing"]) == ("better", 1, 1)
    assert result_of(*prose[::-1], "--ballots", "ballots.csv")["decision"] == "worse"
    with pytest.raises(InputError, match="not overwritten"):
        assay(*prose, "--export-ballots", "ballots.csv")


def test_a_formula_stays_text_in_a_sheet_of_ballots():
    arm = write("arm.jsonl", [{"id": 1, "answer": "=1+1", "reference": "2"}])
    assay(arm, arm, "--export-ballots", "ballots.csv")
    assert ",'=1+1,'=1+1," in Path("ballots.csv").read_text()


def respond(request):
    system, asked = request["messages"][0]["content"], request["messages"][-1]["content"]
    if request["model"] == "judge":
        return json.dumps({"keep": "A" if 'A: "fresh' in asked else "B"})
    return f"{system} {request['seed']} ferries left."


@pytest.mark.full
def test_both_arms_are_generated_and_judged_and_a_stop_costs_nothing(fake_endpoint):
    Path("old.txt").write_text("stale")
    Path("new.toml").write_text('system = "fresh"\nmodel = "tuned"')
    command = ["old.txt", "new.toml", "--prompts", "shipped", "--attempts", "1", "--judge", "judge"]
    command += ["--model", "base", "--base-url", fake_endpoint.base_url]
    answered = []

    def until(most):
        def limited(request):
            if len(answered) >= most:
                return 400, {"error": "out of credit"}
            answered.append(json.dumps(request))
            return respond(request)

        fake_endpoint.respond = limited

    for most in (15, 50):
        until(most)
        with pytest.raises(AssayError, match="run it again to resume"):
            assay(*command)
    until(1_000)
    result = result_of(*command)
    assert len(answered) == len(set(answered)) == 80 == result["cost"]["calls"] + result["cost"]["reused"]
    assert {json.loads(request)["model"] for request in answered} == {"base", "tuned", "judge"}
    assert (result["decision"], result["ballots"]["wins"]) == ("better", 20)
    assert set(result["signals"]["by_register"]) == {"technical", "narrative", "polemic"}
    saved = result_of(*(str(next(Path(".assay/compare").glob(f"{side}-*"))) for side in ("old", "new")))
    assert (saved["signals"], saved["arms"]["new"]["attempts"]["total"]) == (result["signals"], 20)
    assert result_of(*command, "--fresh")["cost"]["calls"] == 80


def test_fresh_discards_the_replies_of_the_models_that_it_asks_and_no_others(fake_endpoint):
    arms = write("old.jsonl", sums([True] * 2)), write("new.jsonl", sums([False] * 2))

    def calls(judge, *options):
        return result_of(*arms, "--judge", judge, "--base-url", fake_endpoint.base_url, *options)["cost"]["calls"]

    assert [calls("one"), calls("other")] == [4, 4]
    with pytest.raises(InputError, match="no column"):
        calls("one", "--fresh", "--map", "answer=slip")
    assert [calls("one"), calls("one", "--fresh"), calls("one"), calls("other")] == [0, 4, 0, 0]


def test_with_two_files_the_model_is_the_judge(prose, fake_endpoint):
    fake_endpoint.respond = lambda request: "A"
    run = assay(*prose, "--model", "any", "--base-url", fake_endpoint.base_url)
    assert "Warning: The judge's vote depended on order: it flipped on 20 prompts" in run.stdout


def test_a_judge_cannot_begin_a_line_of_the_log(prose, fake_endpoint):
    fake_endpoint.respond = lambda request: "Well,\n::error::stop"
    run = assay(*prose, "--model", "any", "--base-url", fake_endpoint.base_url, "--format", "json")
    assert "(Well, ::error::stop)" in run.stderr and json.loads(run.stdout)["ballots"]["unreadable"] == 40


def test_a_key_is_not_sent_to_the_judges_own_server(prose, fake_endpoint, monkeypatch):
    monkeypatch.setenv("WRITER_KEY", "secret")
    elsewhere = ["--base-url", fake_endpoint.base_url + "/writer", "--api-key-env", "WRITER_KEY"]
    assay(*prose, *elsewhere, "--judge", "any", "--judge-base-url", fake_endpoint.base_url)
    assert fake_endpoint.headers and "secret" not in json.dumps(fake_endpoint.headers)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["model:a", "model:b"], "add --prompts"),
        (["model:a", "model:b", "--prompts", "shipped"], "--base-url"),
        ([OLD, NEW, "--prompts", "shipped"], "is for an arm that is to be generated"),
        ([OLD, NEW, "--detector", "math:pi"], "not a function"),
        ([OLD, NEW, "--ballots", NEW], "ballots need the columns"),
        ([OLD, NEW, "--export-ballots", "ballots.xlsx"], r"\.csv or \.jsonl"),
        ([OLD, "new.jsonl", "--out", "new.jsonl"], "would overwrite"),
    ],
)
def test_a_slip_gets_its_cause(arguments, message):
    with pytest.raises(InputError, match=message):
        assay(*arguments)


@pytest.fixture
def marked_up():
    """Markup in every text of the user's that a report shows."""
    old, new = (
        [row | {"id": f"{row['id']}{MARKUP}", "question": MARKUP, "register": MARKUP} for row in rows]
        for rows in (passages("stale", 3), [row | {"answer": row["answer"] + MARKUP} for row in passages("fresh", 3)])
    )
    ballots = [ballot | {"rationale": MARKUP} for ballot in voted(read_pairs(old, new), 1)]
    return write("old.jsonl", old), write("<b>new.jsonl", new), "--ballots", write("ballots.jsonl", ballots)


def test_text_stays_text_in_a_terminal_and_in_markdown(marked_up):
    text = assay(*marked_up).stdout
    assert "\x1b" not in text and "[bold]@someone" in text
    assay(*marked_up, "--out", "report.md")
    page = MarkdownIt().enable("table").render(Path("report.md").read_text())
    assert not any(live in page for live in ("<script", "<img", "<b>", "@someone"))
    assert "http://" not in Path("report.md").read_text()  # a host makes a link of a bare address
    assert page.count("<details>") == page.count("</details>") == 3


@pytest.mark.full
def test_the_page_leads_with_the_decision_and_keeps_text_as_text(marked_up, page):
    assay(*marked_up, "--out", "report.html")
    page.set_viewport_size({"width": 380, "height": 800})
    page.goto(Path("report.html").resolve().as_uri())
    assert page.inner_text("h1").startswith("Not enough data")
    assert page.locator("article").count() == 2 and "<script>alert(1)</script>" in page.inner_text("article")
    assert page.locator("script, img").count() == 0 and page.locator("svg.interval").count() > 9
    assert not overflows(page)
