import io
from xml.etree.ElementTree import fromstring

from hypothesis import given
from hypothesis import strategies as st

from assay.reports.junit import JUnitCase, write_junit
from tests.reports.samples import HOSTILE_ROWS, MARKUP, ROWS, record_a_run, report, shown


def outcomes(text):
    return {
        case.get("name"): next((child.tag for child in case if child.tag != "system-out"), "passed")
        for case in fromstring(text).iter("testcase")
    }


def test_only_what_is_admitted_passes():
    text = report(ROWS, "out.xml")
    assert outcomes(text) == dict.fromkeys(("days", "record", "call", "run"), "failure") | {
        "rows.jsonl, line 4": "error",
        "nothing": "skipped",
        "right": "passed",
    }
    root = fromstring(text)
    for element in (root, *root):
        assert [element.get(name) for name in ("tests", "failures", "errors", "skipped")] == ["7", "4", "1", "1"]
    assert [case.get("line") for case in root.iter("testcase")] == list("1234567")
    assert "source 0: Unused items can be returned within »30 days«." in root.find(".//failure").text


def test_the_gate_decides_whether_unverified_fails():
    assert outcomes(report(ROWS, "out.xml", "--fail-on", "unverified"))["nothing"] == "failure"


def test_rows_keep_their_lines_across_workers():
    assert report(ROWS * 8, "two.xml", "--workers", "2") == report(ROWS * 8, "one.xml")


def test_a_live_step_passes_if_it_was_released_checked():
    record_a_run()
    assert outcomes(shown("out.xml")) == {
        "step 0, researcher": "passed",
        "step 1, analyst": "passed",
        "step 2, writer": "passed",
        "step 0, lender": "failure",
        "days": "failure",
    }


def test_markup_stays_text():
    assert next(iter(outcomes(report(HOSTILE_ROWS, "out.xml")))).startswith(MARKUP)


@given(st.lists(st.text(st.characters(), max_size=8), max_size=5))
def test_any_text_gives_xml_with_every_test(texts):
    write_junit([JUnitCase(text, text, "failure", text, text) for text in texts], out := io.StringIO())
    assert len(fromstring(out.getvalue().encode()).findall("testsuite/testcase/failure")) == len(texts)
