"""The programs in the manual of version 0.1 still run, and the files that it wrote still open."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from assay import Policy
from assay.batteries import Results, fork_score, run_batteries
from assay.choice import Chooser
from assay.compare.comparison import comparison_replayers
from assay.compare.study import Study
from assay.compare.study.analysis import analyse
from tests.test_manual import FENCE

RELEASE = Path(__file__).with_name("release_0_1")
PROGRAMS = dict(re.findall(r"^## (\w+)\n(.*?)(?=^## |\Z)", (RELEASE / "programs.md").read_text("utf-8"), re.S | re.M))


@pytest.mark.full
@pytest.mark.parametrize("page", PROGRAMS)
def test_its_programs_run(page):
    program = "\n".join(text for _, text in FENCE.findall(PROGRAMS[page]))
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert program and run.returncode == 0, run.stderr


def test_its_chooser_loads_with_its_settings():
    def letters(texts):
        return [[text.count(letter) for letter in "abcdefgh"] for text in texts]

    chooser = Chooser.load(RELEASE / "chooser.safetensors", model=letters)
    assert (chooser.radius, chooser.delta) == (1.0, 0.05)
    assert [choice.label for choice in chooser.choose_many(["baab", "hggh", "cded"])] == ["early", "late", None]


def test_its_study_keeps_its_votes_and_sides():
    """One rater has voted on three of the 50 pairs, each time for the new text."""
    study = Study(RELEASE / "study")
    assert (study.next_ballot("Ann").number, study.next_ballot("Ann").total) == (4, 50)
    preference = analyse(study).preference
    assert (preference.new, preference.old, preference.tied) == (3, 0, 0)


def test_its_pinned_parent_is_still_compared():
    child = run_batteries(only=["syllogism", "falsification", "time", "transfer"], sample=8, policy=Policy(fast=True))
    score = fork_score(Results.load(RELEASE / "parent.json"), child)
    assert (score.score, sum(change.tasks for change in score.sub_batteries)) == (0, 8)


@pytest.mark.parametrize(
    "line", (RELEASE / "comparisons.jsonl").read_text("utf-8").splitlines(), ids=["checks", "ballots"]
)
def test_its_comparisons_replay_to_the_last_digit(line):
    rerun = comparison_replayers()["comparison"](json.loads(line))
    assert rerun.replayed == rerun.recorded
