"""Choices written out one at a time, and their summary."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TextIO

from assay.choice.rows import TextRow
from assay.choice.rule import Choice
from assay.core.jsontext import Json, dumps
from assay.reports.blocks import one_line, printable, share
from assay.reports.writers import Format, csv_cell

Chosen = Iterable[tuple[TextRow, Choice]]

_COLUMNS = ("id", "label", "refusal", "reason", "margin", "ranking", "receipt")
_LONGEST_TEXT = 70


def _outcome(choice: Choice) -> str:
    if choice.refusal == "between":
        return f"refused, between {choice.ranking[0].label} and {choice.ranking[1].label} (margin {choice.margin:.3f})"
    if choice.refusal:
        return "refused, none of these" + "".join(f" (nearest {near.label})" for near in choice.ranking[:1])
    return f"{choice.label} ({f'margin {choice.margin:.3f}' if len(choice.ranking) > 1 else 'the only option'})"


def _line(number: int, row: TextRow, choice: Choice) -> str:
    text = row.text if len(row.text) <= _LONGEST_TEXT else row.text[: _LONGEST_TEXT - 1] + "…"
    is_wrong = row.is_labelled and choice and choice.label != row.label
    fault = f", but labelled {row.label or 'off-topic'}" if is_wrong else ""
    return one_line(f"{row.id or f'row {number}'}: {text} -> {_outcome(choice)}{fault}") + "\n"


def write_choices(chosen: Chosen, form: Format, out: TextIO, *, top: int) -> None:
    rows: Iterator[dict[str, Json]] = ({"id": row.id, **choice.to_dict(top=top)} for row, choice in chosen)
    if form is Format.JSONL:
        out.writelines(dumps(row) + "\n" for row in rows)
    elif form is Format.JSON:
        out.write("[")
        out.writelines(f"{',' * bool(number)}\n{dumps(row)}" for number, row in enumerate(rows))
        out.write("\n]\n")
    elif form is Format.CSV:
        writer, clean = csv.writer(out), printable if out.isatty() else str
        writer.writerow(_COLUMNS)
        writer.writerows([csv_cell(row[column], clean) for column in _COLUMNS] for row in rows)
    else:
        out.writelines(_line(number, *pair) for number, pair in enumerate(chosen, 1))


class ChoiceTally:
    """Counts the choices that pass through it."""

    def __init__(self) -> None:
        self._outcomes: Counter[str] = Counter()
        self._in_scope: Counter[str] = Counter()
        self._off_topic: Counter[str] = Counter()
        self.unrecorded = 0

    def count(self, chosen: Chosen) -> Chosen:
        for row, choice in chosen:
            self._outcomes[choice.refusal or "answered"] += 1
            self.unrecorded += choice.receipt is None
            if row.is_labelled:
                kind = self._off_topic if row.label is None else self._in_scope
                kind["refused" if not choice else "right" if choice.label == row.label else "wrong"] += 1
            yield row, choice

    def summary(self) -> str:
        outcomes, labelled = self._outcomes, self._in_scope + self._off_topic
        lines = [
            f"Answered {share(outcomes['answered'], outcomes.total())}. Refused "
            f"{outcomes['none_of_these']:,} as none of these and {outcomes['between']:,} as between two."
        ]
        if labelled:
            lines.append(f"Wrong among answered: {share(labelled['wrong'], labelled['wrong'] + labelled['right'])}.")
        if self._in_scope:
            lines.append(f"In scope and answered rightly: {share(self._in_scope['right'], self._in_scope.total())}.")
        if self._off_topic:
            lines.append(f"Out of scope and refused: {share(self._off_topic['refused'], self._off_topic.total())}.")
        return "\n".join(lines)
