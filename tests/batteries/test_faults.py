"""Each sub-battery passes as the product stands, and notices a fault that is planted in the product's own code."""

import itertools
import os
from collections import Counter
from dataclasses import replace

import pytest

from assay.batteries.catalogue import SUB_BATTERIES, shipped
from assay.batteries.running import run_tasks
from assay.batteries.task import hidden_channels
from assay.canon import forms, prose, symbolic
from assay.checks.citations import scope
from assay.checks.grounding import Grounding
from assay.checks.reference import Reference
from assay.core.check import Context, Outcome
from assay.core.verdict import Finding
from assay.guard import pipeline
from assay.ledger import Ledger, SelfModel, erasure
from assay.text.facts import match as compare

TASKS = shipped()


def around(patch, owner, name, faulty):
    real = getattr(owner, name)
    patch.setattr(owner, name, lambda *args, **options: faulty(real, *args, **options))


def misread(old, new):
    def plant(patch):
        around(patch, symbolic, "truth_table", lambda real, text: real(text.replace(old, new)))

    return plant


def unfinished_formulas_accepted(patch):
    around(patch, symbolic, "truth_table", lambda real, text: real(text.rstrip("&|")))


def case_folded(patch):
    around(patch, prose, "_folded", lambda real, text: real(text).lower())


def last_mark_dropped(patch):
    around(patch, prose, "find_marks", lambda real, text: real(text)[:-1])


def marks_own_no_claim(patch):
    patch.setattr(scope, "_owner", lambda *_: None)


def passes_everything(check):
    finding = Finding(check=check.name, status="pass", code="fine", message="Fine.")
    return lambda patch: patch.setattr(check, "run", lambda *_: Outcome([finding]))


def newest_source_unread(patch):
    def run(real, self, case, context):
        case = case.model_copy(update={"sources": (case.sources or [])[:-1]})
        return real(self, case, Context(case=case))

    around(patch, Grounding, "run", run)


def any_figure_follows(patch):
    patch.setattr(compare, "_quantity_follows", lambda *_: True)


def snapshots_ignored(patch):
    around(patch, Ledger, "entries", lambda real, self, snapshot=None, **query: real(self, **query))


def snapshots_lag(patch):
    def lagging(real, self, size=None):
        return real(self, real(self).size - 1 if size is None else size)

    around(patch, Ledger, "snapshot", lagging)


def measurements_not_stored(patch):
    around(patch, SelfModel, "event", lambda real, self: real(replace(self, measured={})))


def nothing_erased(patch):
    patch.setattr(erasure, "erase", lambda *_: [])


def last_clause_unread(patch):
    around(patch, symbolic, "truth_table", lambda real, text: real(text.rsplit(" & ", 1)[0]))


def process_in_the_bytes(patch):
    around(patch, prose, "_folded", lambda real, text: f"{real(text)}{os.getpid()}")


def drifting_band(patch):
    count = itertools.count()
    around(patch, pipeline, "band", lambda real, score: f"{real(score)}{next(count)}")


FAULTS = {
    "syntax": unfinished_formulas_accepted,
    "semantics": case_folded,
    "syllogism": misread("~(", "("),
    "synthesis": newest_source_unread,
    "semiotics": misread("hot", "cold"),
    "transfer": passes_everything(Grounding),
    "transfer-learning": passes_everything(Reference),
    "triangulation": any_figure_follows,
    "truthtables": misread("xor", "|"),
    "transitivity": misread("->", "<->"),
    "time": snapshots_ignored,
    "function": last_mark_dropped,
    "formulate": marks_own_no_claim,
    "finetuning": measurements_not_stored,
    "falsification": passes_everything(Reference),
    "feedback-loop": snapshots_lag,
    "react": newest_source_unread,
    "rearrange": last_clause_unread,
    "restore": nothing_erased,
    "replicate": process_in_the_bytes,
    "resonate": drifting_band,
}


@pytest.mark.parametrize("name", SUB_BATTERIES)
def test_a_planted_fault_lowers_the_pass_rate(name, monkeypatch):
    tasks = [task for task in TASKS if task.name == name]
    [sound] = run_tasks(tasks).results
    assert [(task.id, task.detail) for task in sound.tasks if not task.passed] == []
    FAULTS[name](monkeypatch)
    # Each new process takes seconds to load all the forms, and the fault is planted in one.
    [broken] = run_tasks([task for task in tasks if name != "replicate" or task.pi_star_ref == "text@v1"]).results
    assert broken.metrics["pass_rate"] < sound.metrics["pass_rate"] == 1
    # The fault is seen in a result, and is not merely a crash.
    assert "unexpected" in {task.reason for task in broken.tasks}
    assert all(task.passed for task in broken.tasks if task.detail["source"] == "embedded")


def test_what_ships_is_whole():
    mathematics = [task for task in TASKS if task.id.startswith("mathematics")]
    assert len(mathematics) >= 110
    assert len(TASKS) - len(mathematics) >= 662
    assert Counter(kind.family for kind in SUB_BATTERIES.values()) == {"5S": 5, "5T": 6, "5F": 5, "5R": 5}
    assert {task.pi_star_ref for task in TASKS if task.name == "syntax"} <= set(forms())
    assert len({task.pi_star_ref for task in TASKS if task.name == "syntax"}) == 16
    assert all(task.modality_notes and not hidden_channels(task.to_dict()) for task in TASKS)
    for name, kind in SUB_BATTERIES.items():
        modes = {task.mode for task in TASKS if task.name == name}
        assert modes == ({"live", "embedded"} if kind.family == "5F" else {"live"})


def test_what_ships_loads_no_model():
    with_cases = ("synthesis", "semiotics", "transfer", "transfer-learning", "falsification", "react")
    assert all(task.fast for task in TASKS if task.name in (*with_cases, "replicate", "resonate"))
