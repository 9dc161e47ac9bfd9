import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
from typer.testing import CliRunner

from assay import InputError
from assay.cli.main import app


def assay(*arguments):
    return CliRunner().invoke(app, list(arguments), catch_exceptions=False)


def test_the_loop_from_a_models_errors_to_a_verdict_on_another(fake_endpoint):
    products = {f"What is {n} * 7?": n * 7 for n in range(11, 18)}
    answers = [{"question": question, "answer": "It is 50."} for question in list(products)[:2]]
    rows = [
        {"sub_battery": "semantics", "pi_star_ref": "arithmetic@v1", "input": question[8:-1], "other": value}
        | {"expected": "equal", "question": question}
        for question, value in products.items()
    ]
    Path("answers.json").write_text(json.dumps(answers, indent=1))
    Path("own.json").write_text(json.dumps(rows, indent=1))
    assay("check", "answers.json", "--fast")
    assay("ledger", "harvest", "--out", "caught.jsonl")
    chosen = ("--only", "own", "--fixtures", "own.json", "--fixtures", "caught.jsonl")
    assert "passed 9 of 9" in assay("battery", "run", *chosen).stdout

    def respond(request):
        question = request["messages"][-1]["content"].partition("?")[0] + "?"
        return str(products[question]) if request["model"] == "new" else "50"

    fake_endpoint.respond = respond
    chosen += ("--base-url", fake_endpoint.base_url, "--max-tokens", "9")
    assert assay("battery", "pin", *chosen, "--model", "old").exit_code == 0
    assert assay("battery", "run", *chosen, "--model", "new", "--out", "new.json").exit_code == 0
    assert {(request["max_tokens"], request["temperature"]) for request in fake_endpoint.requests} == {(9, 0)}
    better = assay("battery", "score", "--child", "new.json", "--format", "json")
    score = json.loads(better.stdout)
    assert (better.exit_code, score["verdict"], score["score"], score["p_value"]) == (0, "ACCEPT", 1, 2 / 2**7)
    assert (score["harvested"]["parent_passed"], score["harvested"]["child_passed"]) == (0, 2)

    worse = assay("battery", "score", "--parent", "new.json", "--child", "assay-parent.json", "--out", "score.xml")
    failed = [case.get("name") for case in ElementTree.parse("score.xml").iter("testcase") if len(case)]
    assert (worse.exit_code, failed) == (1, ["verdict", "5S.semantics"])


def test_a_run_has_the_promised_shape_and_can_be_pinned():
    assay("battery", "run", "--only", "truthtables,Syllogism", "--sample", "4", "--out", "run.json")
    results = json.loads(Path("run.json").read_text())["results"]
    assert [(one["battery"], one["sub_battery"], len(one["tasks"])) for one in results] == [
        ("5S", "syllogism", 2),
        ("5T", "truthtables", 2),
    ]
    assert {"fixture_digest", "runtime_digest", "metrics"} <= results[0].keys()
    assert results[0]["tasks"][0].keys() == {"id", "passed", "reason", "detail"}
    assay("battery", "pin", "run.json")
    same = assay("battery", "score", "--child", "run.json")
    assert (same.exit_code, "MARGINAL (score +0.0000)" in same.stdout) == (0, True)
    assert assay("battery", "score", "--child", "run.json", "--fail-on", "marginal").exit_code == 1


def test_a_bad_row_is_named_and_the_others_run_and_print_safely():
    rows = [
        "id,sub_battery,pi_star_ref,input,expected,other",
        "[red]<a>\x1b[2J,syntax,arithmetic@v1,1/0,accept,",
        "b,syntax,,1,x,",
    ]
    Path("own.csv").write_text("\n".join(rows))
    for form in ("text", "junit"):
        run = assay("battery", "run", "--only", "own", "--fixtures", "own.csv", "--format", form)
        assert (run.exit_code, "own.csv, line 3" in run.stderr, "\x1b" in run.stdout) == (2, True, False)
    assert ElementTree.fromstring(run.stdout).find("*/testcase[failure]").get("name") == r"[red]<a>\x1b[2J"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("run --only 6S", "names no tasks"),
        ("run --only harvested", "no tasks"),
        ("run --model m", "--base-url"),
        ("run --out nowhere/run.json", "cannot write"),
        ("pin other.json --only 5S", "either"),
        ("score --child other.json", "assay-parent.json: cannot be read"),
        ("score --parent other.json --child other.json", "not the results"),
        ("score --child other.json --out other.json", "overwrite"),
    ],
)
def test_a_mistake_is_named(arguments, cause):
    Path("other.json").write_text("[1]")
    with pytest.raises(InputError, match=cause):
        assay("battery", *arguments.split())
