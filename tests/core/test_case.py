import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay import Case, Evidence, Finding, InputError
from assay.core.jsontext import dumps, loads

any_text = st.text(st.characters() | st.sampled_from("\ud800\x00\u2028"), max_size=12)
any_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | any_text,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(any_text, inner, max_size=3),
    max_leaves=8,
)


@given(any_json)
def test_json_survives_utf8_on_one_line(value):
    text = dumps(value).encode().decode()
    assert len(text.splitlines()) == 1
    assert json.loads(text) == loads(text) == json.loads(json.dumps(value))


@given(any_text, any_json, any_json)
def test_a_case_is_rebuilt_from_its_dict(answer, source, other):
    case = Case(answer=answer, sources=[source], steps=[answer], note=other)
    assert Case(**case.to_dict()) == case


def test_numbers_keep_every_digit():
    assert Case(answer="x", reference=10**5000).reference == "1" + "0" * 5000
    assert Case(**loads('{"answer": 0.10000000000000000001}')).answer == "0.10000000000000000001"
    assert Case(answer=0, reference=0).to_dict() == {"answer": "0", "reference": "0"}


def test_no_sources_and_empty_sources_stay_apart():
    assert Case(answer="x").sources is None
    assert Case(**Case(answer="x", sources=[]).to_dict()).sources == []
    assert Case(answer="x", sources="one text").sources == ["one text"]


def test_tool_calls_in_either_shape():
    plain = Case(tool_calls=[{"name": "f", "arguments": "{bad"}])
    openai = Case(tool_calls=[{"type": "function", "function": {"name": "f", "arguments": "{bad"}}])
    assert plain == openai
    assert Case(answer="", reference=[{"name": "f", "arguments": {"a": 1}}]).reference[0].arguments == {"a": 1}
    assert Case(answer="", reference=[1, 2]).reference == ("1", "2")


def test_messages_become_fields():
    case = Case(
        messages=[
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": "Hi"},
            {"role": "assistant", "content": "Hello"},
            {"role": "user", "content": [{"type": "text", "text": "Where is it?"}, {"type": "image_url"}]},
            {"role": "assistant", "content": None, "tool_calls": [{"function": {"name": "find", "arguments": "{}"}}]},
            {"role": "tool", "content": "In Leeds."},
            {"role": "assistant", "content": "It is in Leeds."},
            {"role": "tool", "content": "Known too late."},
        ]
    )
    assert (case.question, case.answer) == ("Where is it?", "It is in Leeds.")
    assert (case.sources, case.open_sources) == (["Be brief.", "In Leeds."], [0])
    assert [turn.role for turn in case.history] == ["user", "assistant", "assistant"]
    assert case.history[2].tool_calls[0].name == "find"


def nested(depth):
    return [nested(depth - 1)] if depth else "x"


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"question": "q"}, "needs an `answer`"),
        ({"answer": "é" * (2**19 + 1)}, "1 MB"),
        ({"answer": "", "sources": ["x" * 2**20] * 11}, "10 MB"),
        ({"steps": ["x"] * 1001}, "1,000"),
        ({"answer": "", "sources": nested(65)}, "64 deep"),
        ({"messages": [{"role": "user", "content": "q"}]}, "no assistant turn"),
        ({"tool_calls": [{"arguments": {}}]}, "tool_calls.0.name"),
        ({"steps": [{"answer": "x", "b": 2}]}, "steps.0.b"),
    ],
)
def test_bad_cases_name_the_cause(fields, cause):
    with pytest.raises(InputError, match=cause):
        Case(**fields)


def test_a_case_at_the_limits_is_read_whole():
    assert len(Case(answer="x" * 2**20, sources=nested(64)).answer) == 2**20
    assert len(Case(steps=["x"] * 1000).steps) == 1000


def test_a_finding_has_the_documented_shape():
    shape = {"check": "c", "status": "fail", "code": "x", "exact": False, "message": "m", "span": [9, 16], "step": None}
    finding = Finding(**shape, evidence=[Evidence(source=0, span=(36, 43)), Evidence(source=1, path="/a")])
    assert finding.model_dump() == shape | {"evidence": [{"source": 0, "span": [36, 43]}, {"source": 1, "path": "/a"}]}
