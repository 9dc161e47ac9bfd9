"""The usual slips get the same answer from every command, and cost nothing."""

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from assay import InputError
from assay.cli.main import app

ROWS = [{"id": n, "question": f"How many in box {n}?", "answer": "4", "reference": 4, "right": True} for n in range(3)]


def assay(command):
    return CliRunner().invoke(app, command.split(), catch_exceptions=False)


@pytest.fixture(autouse=True)
def _files(_throwaway_folder):
    Path("rows.jsonl").write_text("\n".join(map(json.dumps, ROWS)))
    Path("wrong.csv").write_text("foo,bar\n1,2\n")
    Path("empty.csv").touch()
    Path("last.json").write_text("yesterday")


@pytest.mark.parametrize("file", ["typo.csv", "wrong.csv"])
@pytest.mark.parametrize(
    "command",
    ["check {}", "calibrate {} --label right", "choose {} --examples rows.jsonl", "battery run --fixtures {}"],
)
def test_an_input_that_cannot_be_read_is_one_fault_and_leaves_the_last_output(command, file):
    run = assay(f"{command.format(file)} --out last.json")
    assert (run.exit_code, Path("last.json").read_text()) == (2, "yesterday")
    (fault,) = run.stderr.splitlines()
    assert fault.startswith(f"assay: {file}: ")


def test_the_other_files_are_still_checked():
    run = assay("check typo.csv empty.csv rows.jsonl --no-ledger --out last.json")
    assert (run.exit_code, len(json.loads(Path("last.json").read_text()))) == (2, 3)
    assert [line.split(":")[1] for line in run.stderr.splitlines()[:2]] == [" typo.csv", " empty.csv"]


@pytest.mark.parametrize(
    "command",
    [
        "check rows.jsonl --out",
        "calibrate rows.jsonl --label right --out",
        "calibrate rows.jsonl --label right --plot",
        "choose rows.jsonl --examples rows.jsonl --save",
        "canon function-sampled@v1 x --png",
        "compare rows.jsonl rows.jsonl --out",
        "probe rows.jsonl --out",
        "battery pin --out",
        "study build rows.jsonl rows.jsonl --out",
        "models fetch --out",
    ],
)
def test_a_missing_folder_is_named_before_any_work(command):
    before = set(Path().iterdir())
    with pytest.raises(InputError, match="there is no folder gone"):
        assay(f"{command} gone/a.png")
    assert set(Path().iterdir()) == before


def test_a_suffix_that_promises_another_format_is_pointed_out():
    assert "a.xlsx will hold text" in assay("check rows.jsonl --out a.xlsx").stderr
    assert "a.html will hold text" in assay("ledger verify --out a.html").stderr
    for command in ("ledger key --out a.txt", "ledger receipt 0 --out a.txt", "check rows.jsonl --out a.log"):
        assert "will hold" not in assay(command).stderr


@pytest.mark.parametrize("command", ["compare rows.jsonl rows.jsonl", "battery run --only truthtables --sample 2"])
def test_a_single_result_is_one_line_of_jsonl(command):
    assert assay(f"{command} --out a.jsonl").exit_code == 0
    (line,) = Path("a.jsonl").read_text().splitlines()
    assert json.loads(line).keys() == json.loads(assay(f"{command} --format json").stdout).keys()


def test_verify_overwrites_no_proof_and_names_a_mistyped_key():
    for command in ("check rows.jsonl", "ledger key --out key.txt", "ledger receipt #1 --out receipt.json"):
        assert assay(command).exit_code == 0
    verify = "ledger verify --receipt receipt.json --key"
    for proof in ("receipt.json", "key.txt"):
        with pytest.raises(InputError, match="would overwrite"):
            assay(f"{verify} key.txt --out {proof}")
    with pytest.raises(InputError, match="--key names no file"):
        assay(f"{verify} kye.txt")
    assert assay(f"{verify} key.txt").exit_code == 0


@pytest.mark.parametrize("command", ["receipt t2", "show t2", "replay t2", "redact t2 --why asked"])
def test_an_id_in_place_of_a_number_is_told_how_to_find_the_number(command):
    run = assay(f"ledger {command}")
    assert run.exit_code == 2
    assert "assay ledger show --id ID" in run.stderr


def test_a_missing_chooser_is_named_as_any_other_file_is():
    with pytest.raises(InputError, match=r"^gone: cannot be read: No such file or directory$"):
        assay("choose rows.jsonl --chooser gone")


def test_evidence_in_a_column_of_another_name_is_pointed_out():
    Path("bot.csv").write_text("Answer,Passages\nTowels cost $3.,Towels cost $3.\n")
    run = assay("check bot.csv --fast")
    assert run.exit_code == 0
    assert "not read are: Passages. Name one with --map sources=COLUMN" in run.stderr
    assert assay("check bot.csv --fast --map sources=Passages").stderr == "Checked 1 case: 1 admitted.\n"
    assert "1 case had no sources or reference" in assay("check bot.csv rows.jsonl --fast").stderr
