"""Sources as passages: the statements of a text, and the fields of a JSON record."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from assay.core.jsontext import Json, decoded, number_text, pointer
from assay.core.verdict import Evidence, Span
from assay.text.facts import Fact, Quantity
from assay.text.facts.reader import read_any_language
from assay.text.facts.units import read_unit
from assay.text.markup import squeeze
from assay.text.sentences import sentences
from assay.text.statements import MAX_LABEL_CHARS, statements
from assay.text.words import stem

Form = Literal["prose", "heading", "question", "field", "true", "false", "null"]

_KEY_GAP = re.compile(r"[_\s.-]+|(?<=[a-z])(?=[A-Z])(?!Fi\b)")
_NAMING_KEYS = ("name", "title", "label", "product", "item", "plan", "sku", "id")
_ADJECTIVE = re.compile(r"(?:^(?:in|on) .*|.*(?:ble|ed|ive|ent|ly|al|ic|ous|y| for \w+)|open|paid|free|valid)$")
_LETTER = re.compile(r"[^\W\d]")
_PROSE_WORDS = 9
_KEY_UNITS = {"c": "°C", "f": "°F", "g": "gram", "m": "metre", "s": "second", "pct": "%", "kmh": "km/h"}
_MONEY_KEYS = "price cost total amount fee balance rate tax subtotal due paid refund charge discount shipping deposit"
_FLAGS: dict[str, Form] = {"true": "true", "yes": "true", "false": "false", "no": "false", "none": "false"}


@dataclass(frozen=True, slots=True)
class Passage:
    source: int
    text: str
    form: Form = "prose"
    label: str = ""
    """What it is about: a heading, a row and column, or the keys above a field."""
    key: str = ""
    """A field's own key, in words."""
    start: int = 0
    path: str | None = None
    currency: str = ""
    unit: str = ""
    """The currency and the unit that a field's record names."""

    def evidence(self, span: Span | None = None) -> Evidence:
        """Where the passage, or a span of its text, is in its source."""
        if self.path is not None:
            return Evidence(source=self.source, path=self.path)
        start, end = span or (0, len(self.text))
        return Evidence(source=self.source, span=(self.start + start, self.start + end))

    @property
    def record(self) -> str | None:
        """The pointer of the object or list that holds a field."""
        return None if self.path is None else self.path.rpartition("/")[0]

    def reading(self) -> str:
        """The passage as a sentence."""
        text, label = squeeze(self.text).rstrip(":") or ":", self.label
        if self.form in ("prose", "heading", "question"):
            label = " ".join(dict.fromkeys(label.split())) if self.path else label
            text = f"{label}{' ' if label.endswith('?') else ': '}{text}" if label else text
            return text if text[-1] in ".!?\"”'。" else f"{text}."
        if self.form in ("true", "false"):
            flag = _flag_reading(self.key, self.form == "true")
            return f"{label}: it {flag}." if label else f"It {flag}."
        subject = " ".join(part for part in ("The", label, self.key) if part)
        return f"{subject} is {'unknown' if self.form == 'null' else text.rstrip('.')}."


def _flag_reading(key: str, value: bool) -> str:
    verb, _, rest = key.partition(" ")
    if verb == "can" and rest:
        return f"{'can' if value else 'cannot'} {rest}"
    if verb in ("is", "has") and rest:
        key = rest
    if verb == "is" or (verb != "has" and _ADJECTIVE.match(key)):
        return f"is {'' if value else 'not '}{key}"
    return f"has {'' if value else 'no '}{key}"


def passages_of(source: Json, index: int) -> list[Passage]:
    """A text that is itself JSON, as a tool's result often is, is read as fields."""
    source = decoded(source)
    if isinstance(source, str):
        return list(_prose(source, index))
    fields = list(_fields(source, index, "", "", ""))
    named = {(field.record, field.key): field.text for field in fields if field.form == "field"}
    return [
        replace(
            field,
            currency=named.get((field.record, "currency"), named.get(("", "currency"), "")),
            unit=named.get((field.record, "unit"), ""),
        )
        for field in fields
    ]


def facts_of(passage: Passage) -> list[Fact]:
    """The facts that a passage states. A question states none."""
    if passage.form in ("true", "false", "null", "question"):
        return []
    return [_with_unit(fact, passage) for fact in read_any_language(passage.text)]


def _with_unit(fact: Fact, passage: Passage) -> Fact:
    """A field's bare number takes the unit that its key names (`weight_kg`), or its record's currency."""
    if passage.form != "field" or not isinstance(fact, Quantity) or fact.unit or fact.text != passage.text:
        return fact
    key = [word.strip("()") for word in passage.key.split()]
    if "cents" in key:
        return replace(fact, value=fact.value / 100, step=fact.step / 100, unit=read_unit(passage.currency.upper()))
    names = [passage.unit] if passage.unit and key[-1:] in (["value"], ["result"], ["amount"], ["quantity"]) else []
    names += [_KEY_UNITS[key[-1]]] if len(key) > 1 and key[-1] in _KEY_UNITS else []
    names += [" ".join(key[-2:]), *(key[-1:] if key[-2:-1] != ["per"] else []), *(word.upper() for word in key[-1:])]
    if passage.currency and {stem(word) for word in key} & set(map(stem, _MONEY_KEYS.split())):
        names.append(passage.currency.upper())
    unit = next((unit for name in names if len(name) > 1 and (unit := read_unit(name))), None)
    return fact if unit is None else replace(fact, unit=unit, text=f"{fact.text} {unit.name}")


def name_field(passages: Sequence[Passage]) -> Passage | None:
    """The field that tells a source which is one record from others like it."""
    fields = {one.path[1:]: one for one in passages if one.path and one.record == "" and one.form == "field"}
    values = {key: one.text if key.endswith("id") or _LETTER.search(one.text) else None for key, one in fields.items()}
    return fields.get(_naming_key(values, in_list=True) or "")


def named_by(name: Passage, passages: Sequence[Passage]) -> list[Passage]:
    """The fields of such a source, labelled with the record's name."""
    return [
        one if one.form == "prose" or one.path == name.path else replace(one, label=f"{name.text} {one.label}".strip())
        for one in passages
    ]


def _prose(text: str, source: int) -> Iterator[Passage]:
    asked = ""
    for statement in statements(text):
        is_question = statement.text.endswith(("?", "？"))
        form: Form = "question" if is_question else "prose"
        if statement.role == "heading" and not is_question:
            form = "heading"
        if statement.role == "cell":
            form = _FLAGS.get(statement.text.lower(), "field")
            row, _, column = statement.label.rpartition(", ")
            yield Passage(source, statement.text, form, row, column.lower(), statement.span[0])
        else:
            yield Passage(source, statement.text, form, asked or statement.label, "", statement.span[0])
        asked = squeeze(statement.text)[-MAX_LABEL_CHARS:] if is_question else ""


def _fields(value: Json, source: int, path: str, label: str, key: str) -> Iterator[Passage]:
    if isinstance(value, dict):
        naming = _naming_key(value, in_list=path.rpartition("/")[2].isdigit()) if path else None
        for name, item in value.items():
            owner = (label, key, str(value[naming]) if naming and name != naming else "")
            above = " ".join(part for part in owner if part)[-MAX_LABEL_CHARS:]
            in_words = _KEY_GAP.sub(" ", name).strip().lower()[:MAX_LABEL_CHARS]
            yield from _fields(item, source, path + pointer([name]), above, in_words)
    elif isinstance(value, list) and value:
        for position, item in enumerate(value):
            yield from _fields(item, source, f"{path}/{position}", label, key)
    elif value is None or value == "":
        yield Passage(source, "null", "null", label, key, path=path)
    elif isinstance(value, bool | list):
        yield Passage(source, "true" if value else "false", "true" if value else "false", label, key, path=path)
    elif isinstance(value, str) and len(value.split()) >= _PROSE_WORDS:
        for start, end in sentences(value):
            yield Passage(source, value[start:end], "prose", f"{label} {key}".strip(), path=path)
    else:
        text = value if isinstance(value, str) else number_text(value)
        for start, end in sentences(text) if len(text) > MAX_LABEL_CHARS else [(0, len(text))]:
            yield Passage(source, text[start:end], _FLAGS.get(text.lower(), "field"), label, key, path=path)


def _naming_key(record: dict[str, Json], *, in_list: bool) -> str | None:
    """The key whose value tells this record from others like it."""
    short = [key for key, value in record.items() if isinstance(value, str) and 0 < len(value) <= 60]
    named = (key for wanted in _NAMING_KEYS for key in short if key.lower().split("_")[-1] == wanted)
    return next(named, short[0] if in_list and short and short[0] == next(iter(record)) else None)
