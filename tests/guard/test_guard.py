import asyncio
import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import assay
from assay import Check, Finding, Guard, Outcome, Policy


def scripted(label, status=None, score=None, *, admits=True, exact=False):
    class Scripted(Check):
        name, version, can_admit = label, "1", admits

        def run(self, case, context):
            if status == "crash":
                raise RuntimeError("boom")
            found = [Finding(check=label, status=status, code=label, exact=exact, message="m")] if status else []
            return Outcome(found, score)

    return Scripted()


@pytest.mark.parametrize(
    ("checks", "wanted"),
    [
        ([scripted("a", "pass", exact=True)], ("admitted", "a", 0.999999)),
        ([scripted("a", "pass", 0.4)], ("admitted", "a", 0.4)),
        ([scripted("a", "pass", 0.399)], ("unverified", "low_margin", 0.399)),
        ([scripted("a", "fail", -0.399)], ("unverified", "low_margin", -0.399)),
        ([scripted("a", "fail", -0.4)], ("refused", "a", -0.4)),
        ([scripted("a", "fail", 0.9)], ("unverified", "low_margin", 0.9)),
        ([scripted("a", "pass", 0.9), scripted("b", "pass", 0.5)], ("admitted", "a", 0.5)),
        ([scripted("a", "pass"), scripted("b", "fail", admits=False, exact=True)], ("refused", "b", -0.999999)),
        ([scripted("a", "crash"), scripted("b", "fail", -0.5)], ("refused", "b", -0.5)),
        ([scripted("a", "pass"), scripted("b", "crash", admits=False)], ("unverified", "check_crashed", 0)),
        ([scripted("a", "pass"), scripted("b", "undecided")], ("unverified", "b", 0)),
        ([scripted("a", "pass"), scripted("b", "undecided", admits=False)], ("admitted", "a", 0.999999)),
        ([scripted("a", "pass"), scripted("b")], ("admitted", "a", 0.999999)),
        ([scripted("a", "pass", 0.9, admits=False)], ("unverified", "insufficient_evidence", 0)),
        ([scripted("a")], ("unverified", "insufficient_evidence", 0)),
        ([scripted("a", "pass", math.nan)], ("unverified", "check_crashed", 0)),
    ],
)
def test_decision_table(checks, wanted):
    verdict = Guard(checks=checks).check({"answer": "x"})
    assert (verdict.decision, verdict.reason, verdict.score) == wanted


def test_an_exact_failure_refuses_whatever_the_threshold():
    assert assay.check("41", reference=42, policy=Policy(refuse_at=-1)).decision == "refused"


def test_check_has_no_side_effects(tmp_path):
    verdict = assay.check("The answer is 42.", reference=42, extra={"row": 7})
    assert (verdict.decision, verdict.receipt, verdict.extra) == ("admitted", None, {"row": 7})
    assert not list(tmp_path.iterdir())


def test_a_misspelt_argument_is_an_error():
    with pytest.raises(assay.InputError, match="no field `source`"):
        assay.check("x", source=["y"])


def test_a_right_answer_does_not_admit_a_call_that_nothing_checked():
    verdict = assay.check("42", reference=42, tool_calls=[{"name": "refund"}], only="reference")
    assert (verdict.decision, verdict.reason) == ("unverified", "unchecked_tool_calls")


CASES = [{"id": n, "answer": f"{n} + 1 = {n + 1}. The answer is {n}.", "reference": n - n % 2} for n in range(70)]


def test_threads_tasks_and_workers_agree():
    guard = Guard()
    alone = [guard.check(case) for case in CASES]
    assert [verdict.decision for verdict in alone] == ["admitted", "refused"] * 35

    async def gathered():
        return await asyncio.gather(*map(guard.acheck, CASES))

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(guard.check, CASES)) == alone
    assert asyncio.run(gathered()) == alone
    assert guard.check_many(CASES, workers=2) == alone
    assert guard.check_many(reversed(CASES)) == alone[::-1]


def test_workers_need_no_main_guard(tmp_path):
    script = tmp_path / "job.py"
    script.write_text("import assay\nprint(len(assay.Guard().check_many([{'answer': '1'}] * 40, workers=2)))")
    assert subprocess.check_output([sys.executable, script], text=True) == "40\n"


def test_receipts_count_from_zero():
    with Guard(ledger="a.db") as guard:
        assert [verdict.receipt for verdict in guard.check_many(CASES[:3])] == [0, 1, 2]
        assert guard.check(CASES[0]).receipt == 3


def test_a_ledger_that_cannot_be_written_warns_unless_receipts_are_required(tmp_path):
    (tmp_path / "file").touch()
    with pytest.warns(assay.LedgerWarning), Guard(ledger="file/a.db") as guard:
        verdict = guard.check(CASES[0])
    assert (verdict.decision, verdict.receipt) == ("admitted", None)
    with pytest.raises(assay.LedgerError), Guard(policy=Policy(require_receipt=True), ledger="file/a.db") as guard:
        guard.check(CASES[0])
    with pytest.raises(assay.PolicyError, match="no ledger"):
        Guard(policy=Policy(require_receipt=True))


def test_verdicts_before_a_bad_case_are_still_given():
    stream = Guard().stream([CASES[0], {"question": "no answer"}])
    assert next(stream)[1].decision == "admitted"
    with pytest.raises(assay.InputError):
        next(stream)
