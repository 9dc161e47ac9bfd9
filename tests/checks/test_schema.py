import subprocess
import sys

import pytest

import assay

SCHEMA = {
    "type": "object",
    "properties": {"lines": {"type": "array", "items": {"type": "number"}}, "note": {"type": "string"}},
    "required": ["lines"],
}


def check(answer, *, schema=SCHEMA, admit=True, only=("schema",), **fields):
    policy = assay.Policy(checks={"schema": {"json_schema": schema, "admit": admit}})
    return assay.check(answer, policy=policy, only=only, **fields)


@pytest.mark.parametrize(
    "answer",
    [
        '{"lines": [1, 2.5]}',
        {"lines": []},
        '```json\n{"lines": [1]}\n```',
        '```\r\n{"lines": [1]}\r\n```\r\n',
        '```json {"lines": [1]}```',
        '\ufeff{"lines": [1]}',
        'Here is the JSON you asked for:\n\n```JSON\n{"lines": [1]}\n```\nLet me know if you need anything else.',
        '{"lines": [1], "note": "use ```code``` here"}',
        '~~~\n{"lines": [1],\n"note": "```"}\n~~~',
    ],
)
def test_json_that_fits_is_admitted_where_the_policy_says_so(answer):
    assert check(answer).decision == "admitted"
    assert check(answer, admit=False).reason == "insufficient_evidence"


@pytest.mark.parametrize(
    "answer",
    [
        "",
        "No JSON today.",
        '{"lines": [1]',
        '{"lines": [1],}',
        "{'lines': [1]}",
        '{"lines": [NaN]}',
        '{"lines": [1e999]}',
        '{"lines": "x", "lines": [1]}',
        '{"lines": [], "note": "two\nlines"}',
        '{"lines": [1]} and more',
        '```json\n{"lines": [1]}\n```\n```json\n{"lines": "x"}\n```',
        pytest.param("[" * 100_000, id="deep"),
    ],
)
def test_what_is_not_json_is_refused(answer):
    verdict = check(answer, admit=False)
    assert (verdict.decision, verdict.reason) == ("refused", "invalid_json")


def test_a_finding_gives_the_place():
    assert [(found.code, found.path) for found in check('{"lines": [1, "2"]}').findings] == [
        ("schema_violation", "/lines/1")
    ]
    answer = '```\n{"lines": oops}\n```'
    assert check(answer).findings[0].span[0] == answer.index("oops")


def test_a_claim_beside_the_json_is_not_admitted_with_it():
    assert check('```json\n{"lines": []}\n```\nYour refund has been approved.').reason == "unchecked_text"


def test_a_schema_that_cannot_be_applied_holds_back_a_right_answer():
    verdict = check(
        "4", schema={"$ref": "urn:example:elsewhere"}, admit=False, only=["schema", "reference"], reference=4
    )
    assert verdict.decision == "unverified"
    assert "never fetched" in verdict.findings[-1].message


def test_a_turn_that_only_calls_tools_need_not_be_json():
    calls = [{"name": "list_lines"}]
    verdict = check("Let me look.", admit=False, only=["schema", "tools"], tool_calls=calls, reference=calls)
    assert (verdict.decision, verdict.skipped) == ("admitted", ["schema"])


def test_the_schema_may_be_json_text_and_must_be_valid():
    assert check("3", schema='{"type": "integer"}').decision == "admitted"
    with pytest.raises(assay.PolicyError, match=r"checks\.schema\.json_schema.*not valid at /type"):
        check("3", schema={"type": "whole"})


def test_jsonschema_loads_only_when_a_case_needs_it():
    code = "import sys, assay; assay.check('4', reference=4); print({'jsonschema', 'regex'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "set()\n"


def test_a_claim_is_no_lead_in_for_ending_in_a_colon():
    assert check('Your refund is approved:\n```json\n{"lines": [1]}\n```').reason == "unchecked_text"
