"""The result files of other tools, as rows with a case's own columns, and the wrappers that they put round a text."""

import ast
import re
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from assay.core.errors import InputError
from assay.core.jsontext import Json, as_text, dumps, loads
from assay.core.limits import MAX_ANSWER_BYTES
from assay.core.messages import fields_of_response
from assay.files.rows import Row, Rows, case_columns, fold

Values = Mapping[str, Json]

_TOKEN_COUNT = re.compile(r"(?:total|prompt|completion|input|output|num|n)?tokens(?:used)?|tokencount|evalcount")
_USAGE = ("usage", "tokenusage", "usagemetadata")
_TEXT_KEYS = ("output", "text", "content", "completion", "response", "answer", "generatedtext", "outputtext", "message")
_ENDING_KEYS = ("finish_reason", "finishReason", "stop_reason", "done_reason")
_MAY_BE_WRAPPER = re.compile(r"""\s*(?:\[\s*\[\s*["']|(?:\[\s*)?\{(?=.*(?i:token|usage|_count|choices|_text)))""", re.S)
_LANGSMITH_PARTS = {"inputs": "inputs", "input": "inputs", "outputs": "outputs", "reference": "reference_outputs"}
_LANGSMITH_COLUMN = re.compile(r"(inputs?|outputs|reference)\.(.+)")
_VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}")


@dataclass(frozen=True)
class Export:
    """One row of a tool's file."""

    columns: dict[str, Json]
    no_answer: str | None = None
    """Why it holds no answer to check."""


def decoded(cell: Json) -> Json:
    """The list or object in a table's cell, as JSON or as pandas writes it. Anything else stays as it is."""
    if not (isinstance(cell, str) and cell.lstrip().startswith(("{", "["))):
        return cell
    try:
        return loads(cell)
    except ValueError:
        if len(cell) > MAX_ANSWER_BYTES:
            return cell
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(cell.strip())
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return cell


def _object(value: Json) -> dict[str, Json]:
    return {str(key): item for key, item in value.items()} if isinstance(value, dict) else {}


def _only(value: Json) -> Json:
    return value[0] if isinstance(value, list) and len(value) == 1 else None


def _whole(number: Json) -> str:
    """A whole number's digits, though pandas or a spreadsheet has made 2.0 or "2" of it."""
    return re.sub(r"\A(\d+)\.0\Z", r"\1", str(number))


def _numbered(own: Json, repeat: Json, first: int) -> str | None:
    """The id of a row, with the number of its repeat after the first."""
    if own is None:
        return None
    own = _whole(own) if isinstance(own, float) else str(own)
    return own if repeat in (None, "") or _whole(repeat) == str(first) else f"{own}/{_whole(repeat)}"


def _failed(error: Json, status: Json = None) -> str:
    while isinstance(error, dict) and (inner := error.get("message") or error.get("error")):
        error = inner
    said = "" if not error else as_text(error)
    cause = f"{f' with status {status}' if status else ''}{f': {said[:200]}' if said else ''}"
    return f"the request failed{cause.rstrip('.')}. The model gave no answer, so run it again or remove the row"


def _counts_tokens(value: Values) -> bool:
    return any(
        (isinstance(item, int | dict) and _TOKEN_COUNT.fullmatch(fold(key)))
        or (fold(key) in _USAGE and any("token" in name.lower() or name == "total" for name in _object(item)))
        for key, item in value.items()
    )


def _finish_reason(response: Json) -> Json:
    response = _object(response)
    places = (response, _object(_only(response.get("choices"))), _object(response.get("response_metadata")))
    if response.get("object") == "response" and response.get("status") in ("incomplete", "failed", "cancelled"):
        reason = _object(response.get("incomplete_details")).get("reason")
        return "error" if response["status"] != "incomplete" else reason if reason == "content_filter" else "length"
    return next((place[key] for place in places for key in _ENDING_KEYS if place.get(key)), None)


def _structure(cell: Json) -> Json:
    return decoded(cell) if isinstance(cell, str) and _MAY_BE_WRAPPER.match(cell) else cell


def nested_text(cell: Json) -> str | None:
    """The text of `[["text"]]`."""
    return text if isinstance(text := _only(_only(_structure(cell))), str) else None


def reply_in(cell: Json, column: str) -> dict[str, Json] | None:
    """The `answer`, and any `tool_calls` and `finish_reason`, of a cell that wraps them. None if it is the answer."""
    value = _structure(cell)
    if (text := nested_text(value)) is not None:
        return {"answer": text}
    wrapper = _object(_only(value) or value)
    if "status_code" in wrapper and "body" in wrapper:
        if _whole(wrapper["status_code"]) != "200":
            raise InputError(_failed(wrapper["body"], wrapper["status_code"]))
        if (reply := reply_in(wrapper["body"], f"{column}.body")) is None:
            raise InputError("the response's `body` is not a model's reply. Name the text with --map answer=PATH")
        return reply
    if "model" in wrapper and wrapper.get("choices") == []:
        raise InputError(_failed(wrapper.get("error")))
    if wrapper.get("type") == "ai" and "content" in wrapper:  # LangChain's message
        value = wrapper | {"role": "assistant"}
    ending = {"finish_reason": _finish_reason(wrapper)}
    if reply := fields_of_response(value):
        return reply | ending
    if not (_counts_tokens(wrapper) or "generated_text" in wrapper):
        return None
    keys = [key for key in wrapper if fold(key) in _TEXT_KEYS and wrapper[key] is not None]
    if len(keys) != 1:
        raise InputError(
            f"`{column}` holds an object with token counts, and its text is not plain to see. Its keys are: "
            f"{', '.join(wrapper)[:200]}. Name the text with --map answer={column}.KEY"
        )
    own = {"answer": wrapper[keys[0]], "tool_calls": wrapper.get("tool_calls") or None}
    inner = reply_in(wrapper[keys[0]], f"{column}.{keys[0]}") or {}
    return own | ending | {key: item for key, item in inner.items() if item is not None}


def _without(row: Values, *read: str) -> dict[str, Json]:
    return {key: value for key, value in row.items() if key not in read}


def _usual(record: Values, field: str, *others: str) -> Json:
    """What a record of the user's own holds under a usual name of the field."""
    by_name = {fold(key): value for key, value in record.items() if value is not None}
    return next((by_name[name] for name in map(fold, (*case_columns()[field], *others)) if name in by_name), None)


def _export(rest: Values, no_answer: str | None = None, **fields: Json) -> Export:
    """A column that the user has added to the file, such as `reference`, stands."""
    found = {name: value for name, value in fields.items() if value is not None}
    return Export({"answer": None} | found | dict(rest), no_answer)


def _batch(row: Values) -> Export | None:
    """OpenAI's rows have a `response` and an `error`, and Anthropic's a `result`."""
    result, response = _object(decoded(row.get("result"))), _object(decoded(row.get("response")))
    if "custom_id" not in row:
        return None
    if "type" in result:
        fault = None if result["type"] == "succeeded" else _failed(result.get("error") or f"it was {result['type']}")
        return _export(_without(row, "custom_id", "result"), fault, id=row["custom_id"], answer=result.get("message"))
    if "status_code" in response or (row.get("error") and not row.get("response")):
        rest = _without(row, "custom_id", "id", "response", "error")
        return _export(rest, None if response else _failed(row["error"]), id=row["custom_id"], answer=response)
    return None


def _is_harness(row: Values) -> bool:
    return "doc_id" in row and "resps" in row and "filtered_resps" in row


def _harness(row: Values) -> Export | None:
    """lm-evaluation-harness has a list of replies for each request. The whole reply is read, and not its filter's."""
    if not _is_harness(row):
        return None
    replies, requests = decoded(row["resps"]), decoded(row.get("arguments"))
    answer = _only(_only(replies))
    no_answer = None
    if not isinstance(answer, str):
        no_answer = (
            "`resps` holds log-likelihoods or several replies, and not one text. Run a task that generates text, or"
            " name one reply with --map answer=resps.0.0"
        )
    prompt = _object(_object(requests).get("gen_args_0")).get("arg_0")
    question = _usual(_object(decoded(row.get("doc"))), "question", "problem") or _only(prompt) or prompt
    target = row.get("target")
    if isinstance(target, str):  # GSM8K's target is the working, with the result after this mark
        target = target.rpartition("\n#### ")[2]
    rest = _without(row, "doc_id", "doc", "target", "arguments", "resps", "doc_hash", "prompt_hash", "target_hash")
    return _export(rest, no_answer, id=_whole(row["doc_id"]), question=question, answer=answer, target=target)


def once_per_document(rows: Rows) -> Rows:
    """lm-evaluation-harness writes every reply again for each of a task's filters, one filter after another."""
    filters: dict[str, Json] = {}
    for row in rows:
        if isinstance(row, Row) and _is_harness(row.values):
            document, own = dumps([row.values["doc_id"], row.values.get("doc_hash")]), row.values.get("filter")
            if filters.setdefault(document, own) != own:
                continue
        yield row


def is_promptfoo(row: Values) -> bool:
    return "vars" in row and "prompt" in row and ("testCase" in row or "success" in row)


def _expected(test: Values, variables: Values) -> Json:
    """The value of a test's one `equals` assertion, or failing that of its one `contains`."""
    asserts = [_object(one) for one in test.get("assert") or ()]
    for types in (("equals",), ("contains", "icontains")):
        value = _only([one.get("value") for one in asserts if one.get("type") in types])
        if isinstance(value, str):
            value = _VARIABLE.sub(lambda found: str(variables.get(found[1], found[0])), value)
        if value is not None and not (isinstance(value, str) and ("{{" in value or value.startswith("file://"))):
            return value
    return None


def _promptfoo(row: Values) -> Export | None:
    """A row's own `error` also holds a failed assertion, so only a row with no output is a failed request."""
    if not is_promptfoo(row) or not isinstance(row["vars"], dict):
        return None
    response, variables, test = _object(row.get("response")), _object(row["vars"]), _object(row.get("testCase"))
    reference = _usual(variables, "reference", "expected", "answer")
    output, number = response.get("output"), row.get("testIdx")
    is_calls = isinstance(output, list) and bool(output) and all("function" in _object(call) for call in output)
    return _export(
        {key: row[key] for key in ("provider", "success", "score") if key in row} | {"vars": variables},
        _failed(response.get("error") or row.get("error")) if output is None else None,
        id=_numbered(number, row.get("promptIdx"), 0),
        question=_usual(variables, "question") or _object(row["prompt"]).get("raw"),
        answer=None if is_calls else output,
        tool_calls=output if is_calls else None,
        reference=_expected(test, variables) if reference is None else reference,
        sources=_usual(variables, "sources"),
        finish_reason=response.get("finishReason"),
    )


def _inspect(row: Values) -> Export | None:
    """With a target the final output is graded. Without one, the whole conversation is checked."""
    if not ({"epoch", "input", "target", "output"} <= row.keys() and isinstance(row["output"], dict)):
        return None
    target, messages = row["target"], [_object(message) for message in row.get("messages") or ()]
    if row.get("choices") and isinstance(target, list):  # each of these letters is needed, and not any one
        target = ", ".join(map(str, target))
    asked = [message for message in messages if message.get("role") == "user"][-1:]
    error = row.get("error") or row["output"].get("error")
    return _export(
        {key: row[key] for key in ("epoch", "scores", "metadata") if row.get(key)},
        _failed(error) if error else None,
        id=_numbered(row.get("id"), row["epoch"], 1),
        question=None if messages else row["input"],
        messages=(asked if target else messages) or None,
        answer=row["output"],
        target=target or None,
        sources=_usual(_object(row.get("metadata")), "sources"),
    )


def _part(name: str) -> str:
    """A header as LangSmith spells it, if a spreadsheet's user has retyped it as `Reference Outputs`."""
    return name.lower().replace(" ", "_")


def is_export_column(name: str) -> bool:
    """Of the tools, only LangSmith exports tables."""
    return _part(name) in _LANGSMITH_PARTS.values() or _LANGSMITH_COLUMN.fullmatch(name) is not None


def is_export_header(names: Iterable[str]) -> bool:
    parts = {_part(name).partition(".")[0] for name in names if is_export_column(name)}
    return "outputs" in parts and not parts.isdisjoint(("inputs", "input"))


def _said(record: Values, field: str, *others: str) -> Json:
    """The text in a chain's inputs or outputs: under a usual name, the only value, or the last of its messages."""
    found = _usual(record, field, *others)
    if found is None and isinstance(messages := decoded(record.get("messages")), list) and messages:
        return messages if field == "question" else messages[-1]
    return _only(list(record.values())) if found is None else found


def _langsmith(row: Values) -> Export | None:
    """An export has an object each for `inputs`, `outputs` and `reference_outputs`, or a dotted column for each key."""
    if not any(name.lower().startswith("outputs") for name in row) or not is_export_header(row):
        return None
    parts: dict[str, dict[str, Json]] = {"inputs": {}, "outputs": {}, "reference_outputs": {}}
    for name, cell in row.items():
        if _part(name) in parts and cell:
            parts[_part(name)] |= value if isinstance(value := decoded(cell), dict) else {name: cell}
            if isinstance(value, str) and value.startswith('{"'):
                raise InputError(f"`{name}` begins like an object but is not valid JSON; was the cell cut short?")
        elif (dotted := _LANGSMITH_COLUMN.fullmatch(name)) and cell not in ("", None):
            parts[_LANGSMITH_PARTS[dotted[1]]][dotted[2]] = cell
    inputs, outputs, expected = parts.values()
    answer = outputs if fields_of_response(outputs) else _said(outputs, "answer", "result", "text", "content")
    no_answer = None
    if "dataset_id" in row and not expected:
        no_answer = "this is an example of a LangSmith dataset, and holds no model's answer; export an experiment"
    elif answer is None and row.get("error"):
        no_answer = _failed(row["error"])
    elif answer is None and outputs:
        no_answer = f"`outputs` has the keys {', '.join(outputs)[:200]}. Name the answer with --map answer=outputs.KEY"
    reference = _said(expected, "reference", *case_columns()["answer"])
    ids = ("example_id", "reference_example_id", "id")
    number, repetition = next((row[key] for key in ids if row.get(key)), None), row.get("repetition")
    return _export(
        {name: cell for name, cell in _without(row, *ids, "run").items() if not is_export_column(name)},
        no_answer,
        id=_numbered(number, repetition or None, 1),
        question=_said(inputs, "question"),
        answer=answer,
        reference=(reply_in(reference, "reference_outputs") or {"answer": reference})["answer"],
        sources=_usual(inputs | outputs, "sources", "documents", "source_documents", "docs"),
    )


_READERS: tuple[Callable[[Values], Export | None], ...] = (_batch, _harness, _promptfoo, _inspect, _langsmith)


def export_of(row: Values) -> Export | None:
    """None unless the row has the shape that one of the tools writes."""
    try:
        return next(filter(None, (read(row) for read in _READERS)), None)
    except TypeError as error:
        raise InputError(f"the row has another tool's columns, but not their usual contents: {error}") from None
