from pathlib import Path

import pytest
from typer.testing import CliRunner

from assay.cli.main import app
from assay.cli.options import PLAIN, Format, Formats


@pytest.mark.parametrize(
    ("name", "of_all", "of_plain"),
    [
        ("a.JSONL", "jsonl", "jsonl"),
        ("a.ndjson", "jsonl", "jsonl"),
        ("a.htm", "html", "text"),
        ("a.xml", "junit", "text"),
        ("a.sarif", "sarif", "text"),
        ("a.sarif.json", "sarif", "json"),
        ("json", "text", "text"),
    ],
)
def test_a_suffix_names_a_format_that_the_command_writes(name, of_all, of_plain):
    assert Formats(*Format).chosen(None, Path(name)) == of_all
    assert Formats(*PLAIN).chosen(None, Path(name)) == of_plain
    assert Formats(*Format).chosen(Format.CSV, Path(name)) == "csv"


def test_a_format_of_another_command_is_refused_with_those_of_this_one():
    run = CliRunner().invoke(app, ["ledger", "verify", "--format", "html"])
    assert run.exit_code == 2
    assert "'html' is not one of text, json, jsonl." in run.output
