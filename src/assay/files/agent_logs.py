"""Logs that spread one run of an agent over many records: OpenTelemetry's GenAI spans and Pydantic AI's messages.

Each run becomes one row, with its conversation as `messages`.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

from assay.core.jsontext import Json, dumps
from assay.core.parts import has_parts, is_pydantic_message
from assay.files.exports import decoded
from assay.files.rows import BadRow, Row, Rows

_INPUT, _OUTPUT, _OPERATION = "gen_ai.input.messages", "gen_ai.output.messages", "gen_ai.operation.name"
_TOOLS = "gen_ai.tool.definitions"
_MODEL_CALLS = ("chat", "generate_content", "text_completion")
_NO_MESSAGES = (
    f"the span has no `{_OUTPUT}`. Either the request failed, or the messages were not recorded: most instrumentations"
    " need OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental and"
    " OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=span_only"
)
_CUT_SHORT = (
    "the span's `{}` is not valid JSON. If it was cut short, raise OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT or your backend's"
    " limit"
)
_NO_MODEL_CALLS = f"the file holds OpenTelemetry spans, but none is a model's call with `{_OUTPUT}`"


def rows_of_runs(rows: Rows) -> Rows:
    """Other rows pass through. Runs come last, since the records of one may lie anywhere in the file."""
    spans: list[_GenAISpan] = []
    conversations: dict[str, dict[str, Row]] = defaultdict(dict)
    first_span, arrays = None, 0
    for row in rows:
        if isinstance(row, BadRow):
            yield row
        elif is_pydantic_message(row.values):
            # With no id of its own, a conversation is an array. A later dump of it repeats its messages.
            arrays += row.opens_array
            conversations[str(row.values.get("conversation_id") or arrays)].setdefault(dumps(row.values), row)
        elif "resourceSpans" in row.values or _is_span(row.values):
            first_span = first_span or row
            spans += (span for span in _spans(row) if span.is_model_call or _OUTPUT in span.attributes)
        else:
            yield row
    if first_span and not spans:
        yield BadRow(first_span.place, _NO_MODEL_CALLS)
    traces: dict[str, list[_GenAISpan]] = defaultdict(list)
    for span in spans:
        traces[span.trace].append(span)
    for trace in traces.values():
        yield from _trace_rows(trace)
    for messages in conversations.values():
        yield from _conversation_rows(list(messages.values()))


def _conversation_rows(rows: list[Row]) -> Rows:
    """A run ends where the next `run_id` starts. Its row is placed at its last reply."""
    messages, reply = [row.values for row in rows], None
    for end, row in enumerate(rows, 1):
        reply = row if row.values["kind"] == "response" else reply
        run = row.values.get("run_id")
        if end < len(rows) and messages[end].get("run_id") == run:
            continue
        if reply is None:
            yield BadRow(row.place, "the run has no response of the model to check")
        else:
            ending = reply.values.get("finish_reason")
            yield replace(reply, values=_given(id=run, messages=messages[:end], finish_reason=ending))
        reply = None


def _given(**columns: Json) -> dict[str, Json]:
    return {name: value for name, value in columns.items() if value}


def _objects(value: Json) -> list[dict[str, Json]]:
    value = decoded(value)
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]


@dataclass(frozen=True)
class _GenAISpan:
    row: Row
    trace: str
    id: Json
    attributes: dict[str, Json]

    @property
    def is_model_call(self) -> bool:
        return self.attributes.get(_OPERATION) in _MODEL_CALLS

    @property
    def unreadable(self) -> str | None:
        """The attribute without which a reply would be checked against less than the model saw."""
        texts = (name for name in (_OUTPUT, _INPUT, _TOOLS) if isinstance(decoded(self.attributes.get(name)), str))
        return next((name for name in texts if self.attributes[name].strip() not in ("", "null")), None)


def is_span_header(names: Collection[str]) -> bool:
    return _is_span(dict.fromkeys(names, ""))


def _is_span(row: Mapping[str, Json]) -> bool:
    has_start = not row.keys().isdisjoint(("start_time", "start_timestamp", "startTimeUnixNano"))
    return "attributes" in row and has_start and _identity(row)[1] is not None


def _identity(span: Mapping[str, Json]) -> tuple[str, Json]:
    """The ids of its trace and of itself, which the SDK's console exporter puts under `context`."""
    ids = {**span, **next(iter(_objects(span.get("context"))), {})}
    return str(ids.get("traceId") or ids.get("trace_id")), ids.get("spanId", ids.get("span_id"))


def _spans(row: Row) -> Iterator[_GenAISpan]:
    """The conventions allow the messages on the span, or on an event of it."""
    scopes = (scope for one in _objects(row.values.get("resourceSpans")) for scope in _objects(one.get("scopeSpans")))
    found = [span for scope in scopes for span in _objects(scope.get("spans"))]
    for span in found if "resourceSpans" in row.values else [row.values]:
        attributes: dict[str, Json] = {}
        for holder in (*_objects(span.get("events")), span):
            given = decoded(holder.get("attributes"))
            attributes |= given if isinstance(given, dict) else _pairs(given)
        trace, own = _identity(span)
        yield _GenAISpan(replace(row, place=f"{row.place}, span {own}", values={}), trace, own, attributes)


def _pairs(pairs: Json) -> dict[str, Json]:
    return {str(pair.get("key")): _otlp_value(pair.get("value")) for pair in _objects(pairs)}


def _otlp_value(value: Json) -> Json:
    """OTLP wraps each value in an object that names its type, and writes an integer as text."""
    match value:
        case {"kvlistValue": dict(inner)}:
            return _pairs(inner.get("values"))
        case {"arrayValue": dict(inner)}:
            return [_otlp_value(item) for item in _objects(inner.get("values"))]
        case {"intValue": str(digits)} if digits.removeprefix("-").isdecimal() and len(digits) <= len(str(-(2**63))):
            return int(digits)
    return next(iter(value.values()), None) if isinstance(value, dict) else None


def _calls(messages: list[dict[str, Json]]) -> list[str]:
    parts = (part for message in messages if has_parts(message) for part in _objects(message["parts"]))
    calls = (part for part in parts if part.get("type") == "tool_call")
    return [dumps(call.get("id") or [call.get("name"), decoded(call.get("arguments"))]) for call in calls]


def _trace_rows(spans: list[_GenAISpan]) -> Rows:
    """A row for each reply, unless it only led on to a later request, in whose row it is a step.

    An agent's own span repeats its model's calls without their tools' results, so it is read only if they are missing.
    """
    spans = [span for span in spans if span.is_model_call] or spans
    inputs = [_objects(span.attributes.get(_INPUT)) for span in spans]
    longest_input: dict[str, int] = {}
    for messages in sorted(inputs, key=len):
        longest_input |= dict.fromkeys(_calls(messages), len(messages))
    # A run's earlier steps may have been offered other tools than its last.
    offered = (tool for span in spans for tool in _objects(span.attributes.get(_TOOLS)))
    tools = list({dumps(tool.get("name") or tool): tool for tool in offered}.values())
    for span, messages in zip(spans, inputs, strict=True):
        if span.unreadable:
            yield BadRow(span.row.place, _CUT_SHORT.format(span.unreadable))
            continue
        if not (replies := _objects(span.attributes.get(_OUTPUT))):
            yield BadRow(span.row.place, _NO_MESSAGES)
        system = decoded(span.attributes.get("gen_ai.system_instructions"))
        prompt = [{"role": "system", "parts": system if isinstance(system, list) else [system]}] if system else []
        for number, reply in enumerate(replies):
            if not any(longest_input.get(call, 0) > len(messages) for call in _calls([reply])):
                values = _given(
                    id=f"{span.id}/{number}" if number else span.id,
                    messages=[*prompt, *messages, reply],
                    tools=tools,
                    finish_reason=reply.get("finish_reason"),
                    trace_id=span.trace,
                )
                yield replace(span.row, values=values)
