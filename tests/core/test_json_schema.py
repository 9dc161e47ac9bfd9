import socket

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay import Context
from assay.core import json_schema
from assay.core.json_schema import UnusableSchemaError, faults


def paths(value, schema):
    return [fault.path for fault in faults(value, schema, Context())]


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"multipleOf": 0.01}, 19.99, 19.999),
        ({"pattern": r"^\d{2}:\d{2}$"}, "12:30", "12:30\n"),
        ({"pattern": r"^\d+$"}, "12", "١٢"),
        ({"pattern": r"^[$]\$\p{L}+$"}, "$$é", "$$1"),
        ({"pattern": r"^(?!\.)\w+$"}, "a", ".a"),
        ({"format": "date"}, "2024-02-29", "2026-02-29"),
        ({"format": "date"}, "2026-03-14", "20260314"),
        ({"format": "date-time"}, "2026-03-14T19:30:00Z", "2026-03-14"),
        ({"format": "time"}, "00:00", "25:00"),
        ({"format": "email"}, "a@example.org", "a.example.org"),
        ({"format": "uuid"}, "550E8400-e29b-41d4-a716-446655440000", "550e8400"),
        ({"uniqueItems": True}, [1, True, {"a": 1}], [{"a": 1}, {"a": 1.0}]),
        ({"patternProperties": {"^x": {"type": "integer"}}, "additionalProperties": False}, {"x1": 1}, {"x1": "1"}),
        ({"patternProperties": {"^x": {}}, "additionalProperties": {"type": "null"}}, {"x": 1, "y": None}, {"y": 1}),
        ({"$schema": "http://json-schema.org/draft-04/schema#", "maximum": 5, "exclusiveMaximum": True}, 4, 5),
        ({"properties": {"next": {"$ref": "#"}}, "type": "object"}, {"next": {"next": {}}}, {"next": {"next": 1}}),
    ],
)
def test_keywords(schema, good, bad):
    assert not paths(good, schema)
    assert paths(bad, schema)


def test_a_path_is_a_json_pointer():
    schema = {"properties": {"a/b": {"items": {"type": "integer"}}}, "additionalProperties": False}
    assert paths({"a/b": [1, "2"], "c~": 0}, schema) == ["/a~1b/1", "/c~0"]


def test_a_remote_reference_is_not_fetched():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        with pytest.raises(UnusableSchemaError, match="never fetched"):
            paths(1, {"$ref": f"http://127.0.0.1:{server.getsockname()[1]}/schema.json"})
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_reference_to_a_file_is_not_read(tmp_path):
    (tmp_path / "any.json").write_text("{}")
    with pytest.raises(UnusableSchemaError, match="never fetched"):
        paths(1, {"$ref": (tmp_path / "any.json").as_uri()})


SLOW, SLOW_TEXT = "^(a|aa)+$", "a" * 80 + "!"
DOUBLING = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(40)} | {"d40": {}}


@pytest.mark.parametrize(
    ("schema", "value", "cause"),
    [
        ({"pattern": SLOW}, SLOW_TEXT, "timed out"),
        ({"patternProperties": {SLOW: {}}}, {SLOW_TEXT: 1}, "timed out"),
        ({"items": {"$schema": "http://json-schema.org/draft-07/schema#", "pattern": SLOW}}, [SLOW_TEXT], "timed out"),
        ({"unevaluatedProperties": False, "patternProperties": {SLOW: {}}}, {SLOW_TEXT: 1}, "not supported"),
        ({"pattern": "((a{1000}){1000}){1000}"}, "a", "too large"),
        ({"pattern": "("}, "a", "cannot be read"),
        ({"$ref": "#"}, 1, "without end"),
        ({"$defs": DOUBLING, "$ref": "#/$defs/d0"}, 1, "too much work"),
        ({"$ref": "#/$defs/missing"}, 1, "not part of it"),
        ({"type": "OBJECT"}, {}, "not valid at /type"),
        ("object", {}, "not"),
    ],
)
def test_a_schema_that_cannot_be_applied_says_why(schema, value, cause, monkeypatch):
    monkeypatch.setattr(json_schema, "_PATTERN_SECONDS", 0.05)
    with pytest.raises(UnusableSchemaError, match=cause):
        paths(value, schema)


def test_a_time_out_is_replayed_from_the_record(monkeypatch):
    monkeypatch.setattr(json_schema, "_PATTERN_SECONDS", 0.05)
    first = Context()
    with pytest.raises(UnusableSchemaError):
        faults(SLOW_TEXT, {"pattern": SLOW}, first)
    assert list(first.observations.values()) == [None]


def test_a_fault_stands_beside_a_part_that_cannot_be_applied():
    assert paths({"a": 1, "b": 1}, {"properties": {"a": {"type": "string"}, "b": {"$ref": "#/missing"}}}) == ["/a"]


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-3, 3) | st.sampled_from(["a", "ab", "b"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["a", "ab", "b"]), inner),
    max_leaves=6,
)
SCHEMAS = st.recursive(
    st.sampled_from([True, False, {"type": "integer"}, {"multipleOf": 2}, {"pattern": "^a"}, {"uniqueItems": True}]),
    lambda inner: st.fixed_dictionaries(
        {},
        optional={
            "items": inner,
            "not": inner,
            "additionalProperties": inner,
            "properties": st.fixed_dictionaries({"b": inner}),
            "patternProperties": st.fixed_dictionaries({"^ab": inner}),
        },
    ),
    max_leaves=5,
)


@given(VALUES, SCHEMAS)
def test_the_bounded_keywords_agree_with_the_library(value, schema):
    assert (not paths(value, schema)) == jsonschema.Draft202012Validator(schema).is_valid(value)
