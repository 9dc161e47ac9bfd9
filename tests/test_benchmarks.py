"""`make bench` finds the commands of the figures, and puts each new table in its own place."""

import re
from collections import Counter

from benchmarks.__main__ import BY_THE_CLOCK, IN_TURN, PAGE, ROOT, commands, with_tables

FIGURES = PAGE.read_text("utf-8")


def test_each_command_of_the_figures_is_a_script():
    names = {command.split()[0] for command in commands(FIGURES)}
    assert [name for name in names if not (ROOT / "benchmarks" / f"{name}.py").exists()] == []
    assert {start.split()[0] for start in BY_THE_CLOCK + IN_TURN} <= names


def test_a_command_is_found_once_even_if_it_is_wrapped():
    page = "`python -m benchmarks.scale\nrows` and `python -m\nbenchmarks.style`, as `python -m benchmarks.scale rows`"
    assert commands(page) == ["scale rows", "style"]


def test_no_two_tables_share_a_heading_row():
    headings = Counter(re.findall(r"^(\|.*)\n\|---", FIGURES, re.MULTILINE))
    assert [heading for heading, count in headings.items() if count > 1] == []


def test_a_new_table_replaces_only_the_one_with_its_heading_row():
    page = "Text\n\n| A |\n|---|\n| 1 |\n| 2 |\n\nMore\n\n| B |\n|---|\n| 3 |\n"
    output = "a log line\n\n| A |\n|---|\n| 9 |\ndone\n\n| C |\n|---|\n| 4 |\n"
    assert with_tables(page, output) == "Text\n\n| A |\n|---|\n| 9 |\n\nMore\n\n| B |\n|---|\n| 3 |\n"
