import gzip
import io
import json
import random
from pathlib import Path

import pytest
from jsonschema import validate

from assay.files.rows import FileRegion
from assay.reports import sarif
from assay.reports.sarif import SarifResult, SarifRule, write_sarif
from tests.reports.samples import HOSTILE_ROWS, ROWS, command, record_a_run, report, shown

RULE = SarifRule("a/b", "A rule", "Mend it.")


def results(text):
    """Only once the file has what GitHub requires."""
    document = json.loads(text)
    [run] = document["runs"]
    assert document["$schema"]
    assert (document["version"], run["columnKind"]) == ("2.1.0", "unicodeCodePoints")
    rules = {rule["id"]: rule for rule in run["tool"]["driver"]["rules"]}
    for result in run["results"]:
        rule, region = rules[result["ruleId"]], place(result)["region"]
        assert all(0 < len(rule[key]["text"]) <= 1024 for key in ("shortDescription", "fullDescription", "help"))
        assert result["message"]["text"]
        assert place(result)["artifactLocation"]["uri"]
        assert (1, 1) <= (region["startLine"], region["startColumn"]) <= (region["endLine"], region["endColumn"])
    assert len({fingerprint(result) for result in run["results"]}) == len(run["results"])
    return run["results"]


def place(result):
    return result["locations"][0]["physicalLocation"]


def fingerprint(result):
    return result["partialFingerprints"]["primaryLocationLineHash"]


def pointed_at(result):
    region = place(result)["region"]
    line = Path(place(result)["artifactLocation"]["uri"]).read_text("utf-8").splitlines()[region["startLine"] - 1]
    return line[region["startColumn"] - 1 : region["endColumn"] - 1]


def test_each_result_points_at_the_words_at_fault():
    found = results(report(ROWS, "out.sarif"))
    assert [(one["ruleId"], one["level"], pointed_at(one)) for one in found] == [
        ("grounding/quantity_mismatch", "error", "90 days"),
        ("grounding/quantity_mismatch", "error", "$7"),
        ("tools/untraced_id", "error", '"13"'),
        ("input/unreadable", "error", "{oops"),
        ("grounding/quantity_mismatch", "error", "$7.2 million"),
        ("breaker/halt", "error", "Revenue was $7.2 million in 2025."),
        ("guard/insufficient_evidence", "warning", "Paris is lovely."),
    ]


def test_a_repaired_answer_is_a_note_at_its_original_fault():
    [found] = results(report(ROWS[:1], "out.sarif.json", "--repair"))
    assert (found["level"], pointed_at(found)) == ("note", "90 days")


def test_every_kind_of_report_is_valid_by_the_schema(shared):
    schema = json.loads((shared / "vectors/sarif/sarif-schema-2.1.0.json").read_text("utf-8"))
    record_a_run()
    for text in (report([*ROWS, *HOSTILE_ROWS], "a.sarif"), report(ROWS[-1:], "b.sarif"), shown("c.sarif")):
        validate(json.loads(text), schema)


def test_a_live_run_has_its_halts_interventions_and_probes():
    record_a_run()
    demo, biased = (results(shown("out.sarif", "--tag", tag)) for tag in ("demo", "biased"))
    told = [(one["ruleId"], one["level"]) for one in demo if one["ruleId"].startswith("breaker")]
    assert told == [("breaker/repair", "error"), ("breaker/intervention", "note")] * 2
    assert "opposition was pruned for confidence 0.99" in demo[3]["message"]["text"]
    assert {("bias/gender", "warning"), ("breaker/escalate", "error")} <= {(r["ruleId"], r["level"]) for r in biased}


def test_a_fingerprint_survives_a_move_and_a_repeated_row_has_its_own():
    [first] = results(report(ROWS[:1], "out.sarif"))
    moved, again = results(report([ROWS[-1], ROWS[0], ROWS[0]], "out.sarif"))
    assert fingerprint(first) == fingerprint(moved) != fingerprint(again)


def test_paths_are_from_the_root_of_the_repository(monkeypatch):
    for folder in (".git", "evals"):
        Path(folder).mkdir()
    monkeypatch.chdir("evals")
    [found] = results(report(ROWS[:1], "out.sarif", name="my rows#1.jsonl"))
    assert place(found)["artifactLocation"]["uri"] == "evals/my%20rows%231.jsonl"


def test_a_file_that_cannot_be_read_is_a_result():
    run = command("check", "absent.csv", "--no-ledger", "--format", "SARIF")
    assert (run.exit_code, [one["ruleId"] for one in results(run.stdout)]) == (2, ["input/unreadable"])


def test_text_is_neither_a_link_nor_a_placeholder():
    write_sarif(
        [SarifResult(RULE, "error", r"\[a](b) {0} " + "\x1b", FileRegion("f"), "")], out := io.StringIO(), category="x"
    )
    assert results(out.getvalue())[0]["message"]["text"] == r"\\\[a\](b) {{0}} \\x1b"


@pytest.mark.parametrize(("limit", "value"), [("MOST_RESULTS", 10), ("MOST_GZIPPED_BYTES", 6_000)])
def test_past_a_limit_the_gravest_are_kept_and_the_file_says_so(monkeypatch, limit, value):
    monkeypatch.setattr(sarif, limit, value)
    noise = random.Random(0)
    many = [
        SarifResult(RULE, level, noise.randbytes(200).hex(), FileRegion("f"), "")
        for level in ["note"] * 90 + ["error"] * 3
    ]
    write_sarif(many, out := io.StringIO(), category="x")
    levels = [one["level"] for one in results(out.getvalue())]
    assert levels.count("error") == 3
    assert len(levels) <= sarif.MOST_RESULTS
    assert len(gzip.compress(out.getvalue().encode())) <= sarif.MOST_GZIPPED_BYTES
    assert f"{len(levels)} of 93 results" in out.getvalue()
