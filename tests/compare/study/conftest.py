import csv
from pathlib import Path

import pytest

from assay.compare.study import StudyPair, build_study


@pytest.fixture
def pairs():
    """One text of each pair is concrete: the new one in 40 pairs, and the old one in 10."""
    made = []
    for number in range(50):
        concrete, abstract = (
            f"Café {number}: the hammer broke\nthe window.",
            f"Café {number}: the idea broke\nthe rule.",
        )
        made.append(StudyPair(f"p{number}", "Write.", *((abstract, concrete) if number % 5 else (concrete, abstract))))
    return made


@pytest.fixture
def study(pairs):
    return build_study("study", pairs, raters=2)


@pytest.fixture
def filled():
    """A rater's sheet with its header, filled in by one who prefers the concrete text and gives it this much trust."""

    def fill(rater="rater-1", trust=3):
        with Path(f"study/sheets/{rater}.csv").open(encoding="utf-8-sig", newline="") as file:
            header, *rows = csv.reader(file)
        for row in rows:
            row[4:7] = ("A", str(trust), "3") if "hammer" in row[2] else ("B", "3", str(trust))
        return [header, *rows]

    return fill


@pytest.fixture
def save():
    def write(rows, path="study/sheets/back.csv", *, encoding="utf-8", delimiter=","):
        with Path(path).open("w", encoding=encoding, newline="") as file:
            csv.writer(file, delimiter=delimiter).writerows(rows)

    return write
