"""The manual's examples run, its command lines and policies are real, and its links lead somewhere."""

import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from itertools import pairwise
from pathlib import Path

import pytest
from typer import Context
from typer.main import get_command
from typer.testing import CliRunner

from assay import Policy
from assay.cli.main import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
OUTPUTS = {"--out", "--plot"}
NEED_MORE_THAN_FILES = {"serve", "mcp", "models", "--base-url", "--cluster", "--install-completion"}


def blocks(page, *languages):
    return [text for language, text in FENCE.findall(page.read_text("utf-8")) if language in languages]


def prose(page):
    return FENCE.sub("", page.read_text("utf-8"))


def commands(block):
    """The words after `assay` on each line that runs it."""
    lines = re.findall(r"^(?:\$ |- run: )?(?:\w+=\S+ )*assay (.*)", block, re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def each_page(having=bool):
    return pytest.mark.parametrize("page", list(filter(having, PAGES)), ids=lambda page: page.name)


@each_page(lambda page: blocks(page, "python"))
def test_examples_run(page):
    program = "\n".join(blocks(page, "python"))
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr


def parse(words, *, whole):
    """Raises on an unknown command or flag, and if `whole`, on a wrong or missing value too. Nothing is run."""
    command = get_command(app)
    while True:
        if whole and not hasattr(command, "commands"):
            command.make_context(command.name, list(words))
            return
        _, words, _ = command.make_parser(Context(command, **command.context_settings)).parse_args(list(words))
        if not words or not hasattr(command, "commands"):
            return
        command, words = command.commands[words[0]], words[1:]


@each_page()
def test_command_lines_parse(page):
    for block in blocks(page, "sh", "console", "yaml"):
        for words in commands(block):
            parse(words, whole=True)
    for mention in re.findall(r"`assay ([a-z-][^`]*)`", prose(page)):
        parse(shlex.split(mention), whole=False)


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("ledger shew", "shew"),
        ("ledger show --newest 3", "No such option"),
        ("check a.csv --fail-on wrong", "wrong"),
        ("ledger redact 1", "why"),
    ],
)
def test_a_wrong_command_line_does_not_parse(line, complaint):
    with pytest.raises(Exception, match=complaint):
        parse(line.split(), whole=True)


def can_run(words):
    """It needs no server, and each file that it reads is an example or was written by an earlier line."""
    files = [word for flag, word in pairwise(words) if flag not in OUTPUTS and re.fullmatch(r"\S+\.[a-z]+", word)]
    at_hand = all(name.startswith("examples/") or Path(name).exists() for name in files)
    return at_hand and NEED_MORE_THAN_FILES.isdisjoint(words)


def steady(line):
    """A model's score may move in its last digits."""
    return re.sub(r"(score [+-])[\d.]+", r"\1", line).rstrip()


@each_page(lambda page: any("examples/" in block for block in blocks(page, "sh", "console")))
def test_command_lines_run_and_print_what_is_shown(page):
    shutil.copytree(ROOT / "examples", "examples")
    ran = 0
    for block in blocks(page, "sh", "console"):
        printed = []
        for words in commands(block):
            if not can_run(words):
                break
            result = CliRunner().invoke(app, words, env={"ASSAY_LEDGER": None}, catch_exceptions=False)
            assert result.exit_code == 0, f"assay {shlex.join(words)}\n{result.output}"
            printed += map(steady, result.output.splitlines())
            ran += 1
        if block.startswith("$ "):
            shown = [steady(line) for line in block.splitlines() if not line.startswith(("$ ", "..."))]
            assert [line for line in shown if line not in printed] == []
    assert ran


@each_page(lambda page: blocks(page, "toml"))
def test_toml_is_valid_and_policies_load(page):
    for block in blocks(page, "toml"):
        table = tomllib.loads(block)
        if block.startswith("[") and "project" not in table:
            Policy(**table)


def anchors(page):
    """The names that GitHub gives to the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


@each_page()
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\(([^):\s]+)\)", prose(page))
    assert [link for link in links if not leads_somewhere(page, link)] == []


def test_the_readme_links_to_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in prose(PAGES[0])] == []


def test_the_code_names_only_pages_that_exist():
    files = [file for folder in ("src", "tests", "examples", "benchmarks") for file in (ROOT / folder).rglob("*.py")]
    named = {name for file in files for name in re.findall(r"\bdocs/\w+\.md", file.read_text("utf-8"))}
    assert sorted(name for name in named if not (ROOT / name).exists()) == []
