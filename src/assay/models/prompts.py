"""Writing a prompt in which users' text stays text, and reading the fields of a model's reply."""

import re
from collections.abc import Mapping
from string import Template

from assay.core.jsontext import Json, dumps, load_at
from assay.models.replies import Message

_OPENING = re.compile(r'\{\s*"')
_LABELLED = re.compile(r"^[ \t*_#\d.)-]{0,8}(\w[\w ]{1,20})[*_]{0,2} ?[:=](.*)$", re.MULTILINE)
# A value in quotation marks is taken whole, so that nothing inside it is read as a field.
_NEARLY_JSON = re.compile(
    r"""["'](\w[\w ]{1,20})["'] ?:\s*+(?:(["'])((?:(?!\2)[^\\]|\\.)*+)\2(?=[ \t\r]*+(?:[,}]|$))|([^,}\n]*))""",
    re.MULTILINE,
)


def quoted(text: Json) -> str:
    """Text on one line and in quotation marks that it cannot close, so that it never reads as part of the prompt."""
    return dumps(text)


def fill_prompt(templates: Mapping[str, str], **parts: str) -> list[Message]:
    """The messages of a `system` and a `user` template, with each `$name` filled in."""
    roles = ("system", "user")
    return [{"role": role, "content": Template(templates[role]).substitute(parts).strip()} for role in roles]


def read_fields(text: str) -> list[tuple[str, Json]]:
    """Each field that a judge's reply gives: in JSON, in what is nearly JSON, or on a labelled line.

    A field that is given twice is listed twice, so that the caller can reject a reply that says two things.
    """
    try:
        fields, prose = _in_json(text)
    except ValueError:
        fields, prose = [], text
    if prose.count("{") > prose.count("}"):  # cut short
        return []
    fields += [(found[1], found[3] or found[4]) for found in _NEARLY_JSON.finditer(prose)]
    fields += [(line[1], line[2].strip(" \t\r*_")) for line in _LABELLED.finditer(prose)]
    return [(name.strip().lower(), value) for name, value in fields]


def _in_json(text: str) -> tuple[list[tuple[str, Json]], str]:
    """The fields of the reply's objects, and the text around them. Raises `ValueError` unless all are valid."""
    fields: list[tuple[str, Json]] = []
    prose, end = [], 0
    while opening := _OPENING.search(text, end):
        prose.append(text[end : opening.start()])
        record, end = load_at(text, opening.start())
        fields += record.items()
    return fields, "\n".join([*prose, text[end:]])
