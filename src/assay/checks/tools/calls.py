"""Calls and tool definitions, read from the shapes in which they arrive."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from urllib.parse import unquote

from assay.core.case import Case, ToolCall
from assay.core.jsontext import Json, Path, keys_of, pointer, read_json
from assay.core.verdict import Evidence, Finding, Status

_SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema")
_MAX_BRANCHES = 32


class CallFinding(NamedTuple):
    """A finding that does not yet know its call."""

    status: Status
    code: str
    message: str
    evidence: tuple[Evidence, ...] = ()
    is_absent: bool = False
    """The value was found nowhere, as against found and put in doubt."""


@dataclass(frozen=True)
class SchemaView:
    """What a schema says of one place, through its local references and branches. It describes, and never validates."""

    root: Json
    schemas: tuple[Json, ...]

    @cached_property
    def _branches(self) -> list[dict[str, Json]]:
        found = [schema for schema in self.schemas if isinstance(schema, dict)]
        for schema in found:  # grows as it goes
            inner = [self._referred(schema.get("$ref"))]
            inner += [item for key in ("allOf", "anyOf", "oneOf") for item in _listed(schema.get(key))]
            found += [item for item in inner if isinstance(item, dict)][: max(0, _MAX_BRANCHES - len(found))]
        return found

    def _referred(self, reference: Json) -> Json:
        if not (isinstance(reference, str) and reference.startswith("#")):
            return None
        found = self.root
        for part in keys_of(unquote(reference)):
            found = found.get(part) if isinstance(found, dict) else None
        return found

    def all(self, keyword: str) -> list[Json]:
        return [schema[keyword] for schema in self._branches if keyword in schema]

    def child(self, key: str | int) -> "SchemaView":
        if isinstance(key, int):
            return SchemaView(self.root, tuple(self.all("items")))
        tables = (table for table in self.all("properties") if isinstance(table, dict))
        return SchemaView(self.root, tuple(table[key] for table in tables if key in table))

    @property
    def default(self) -> Json:
        return next(iter(self.all("default")), None)

    @property
    def choices(self) -> list[Json]:
        return [*(choice for choices in self.all("enum") for choice in _listed(choices)), *self.all("const")]

    @property
    def description(self) -> str:
        return " ".join(text for text in self.all("description") if isinstance(text, str))


def _listed(value: Json) -> list[Json]:
    return value if isinstance(value, list) else []


@dataclass(frozen=True)
class Call:
    index: int
    name: str
    arguments: dict[str, Json]
    schema: Json = None
    unreadable: str | None = None
    """Why the arguments could not be read, in which case there are none."""

    @cached_property
    def shape(self) -> SchemaView:
        return SchemaView(self.schema, (self.schema,))

    def place(self, within: Path | str | None = None) -> str:
        """The pointer to a place within its arguments, or to the whole call."""
        inner = "" if within is None else "/arguments" + (within if isinstance(within, str) else pointer(within))
        return f"/tool_calls/{self.index}{inner}"

    def finding(self, note: CallFinding, within: Path | str | None = None) -> Finding:
        return Finding(
            check="tools",
            status=note.status,
            code=note.code,
            exact=note.status != "undecided",
            message=note.message,
            path=self.place(within),
            evidence=list(note.evidence),
        )


def definitions_of(case: Case) -> dict[str, dict[str, Json]]:
    """Each offered tool by its name, out of its vendor's envelope."""
    found: dict[str, dict[str, Json]] = {}
    for tool in case.tools or ():
        inner = next((tool[key] for key in ("function", "custom") if isinstance(tool.get(key), dict)), tool)
        if isinstance(inner.get("name"), str):
            found[inner["name"]] = tool | inner
        elif isinstance(hosted := tool.get("type"), str) and hosted not in ("function", "custom"):
            found[hosted.partition("_preview")[0].removesuffix("_use")] = {}
    return found


def schemas_of(case: Case) -> dict[str, Json] | None:
    """Each offered tool's schema, or None for a tool that has none. None if the case does not say what was offered."""
    if case.tools is None:
        return None
    return {
        name: next((tool[key] for key in _SCHEMA_KEYS if tool.get(key) is not None), None)
        for name, tool in definitions_of(case).items()
    }


def read_calls(calls: Iterable[ToolCall] | None, schemas: dict[str, Json] | None = None) -> list[Call]:
    return [read_call(index, call, (schemas or {}).get(call.name)) for index, call in enumerate(calls or ())]


def read_call(index: int, call: ToolCall, schema: Json = None) -> Call:
    arguments = call.arguments
    try:
        if isinstance(arguments, str):
            arguments = read_json(arguments) if arguments.strip() else {}
    except ValueError as error:
        cause = error.msg if isinstance(error, json.JSONDecodeError) else str(error)
        return Call(index, call.name, {}, schema, f"are not JSON: {cause}")
    if not isinstance(arguments, dict):
        return Call(index, call.name, {}, schema, "are not a JSON object")
    return Call(index, call.name, arguments, schema)
