"""An answer given as JSON."""

import json
import re
from typing import NamedTuple

from assay.core.jsontext import Json, dumps, loads, number_text
from assay.core.verdict import Span
from assay.grading.cues import listed, table

_OPENING = re.compile(r'\{\s*"')
_MAX_TRIES = 8


class Field(NamedTuple):
    text: str
    span: Span


def answer_field(text: str) -> Field | None:
    """The answer in the JSON object that ends the text: the field named for it, or the only field."""
    end = text.rfind("}") + 1
    if not end or '":' not in text or len(text[end:].strip("` \n")) > 0:
        return None
    for opening, _ in zip(_OPENING.finditer(text, 0, end), range(_MAX_TRIES), strict=False):
        record = read_json(text[opening.start() : end])
        if isinstance(record, dict):
            return _field(record, text, (opening.start(), end))
    return None


def read_json(text: str) -> Json:
    try:
        return loads(text)
    except ValueError:
        return None


def _field(record: dict[str, Json], text: str, span: Span) -> Field:
    names = {name.lower().replace(" ", "_"): name for name in record}
    known = (names[name] for name in table("names")["json_keys"].split() if name in names)
    lone = len(record) == 1 and listed("names", "other_keys").isdisjoint(next(iter(names)).split("_"))
    key = next(known, next(iter(record)) if lone else None)
    if key is None or record[key] is None:
        return Field("", span)
    value = record[key]
    if isinstance(value, dict) and value:
        return _field(value, text, span)
    written = number_text(value) if isinstance(value, float) else value if isinstance(value, str) else dumps(value)
    unit = next((record[names[name]] for name in ("unit", "units", "currency") if name in names), None)
    spelled = json.dumps(value, ensure_ascii=False)[1:-1] if isinstance(value, str) else written
    named = text.find(json.dumps(key, ensure_ascii=False), *span)
    at = text.find(spelled, named + len(key) + 2, span[1]) if named >= 0 else -1
    span = (at, at + len(spelled)) if at >= 0 else span
    return Field(f"{written} {unit}" if isinstance(unit, str) else written, span)
