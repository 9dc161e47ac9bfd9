"""Ledger entries, verifications and replays as a person reads them."""

from collections import Counter
from collections.abc import Iterable
from typing import TextIO

from pydantic import ValidationError
from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from assay.audit.replay import Replay
from assay.core.case import Case
from assay.core.errors import InputError, counted
from assay.core.jsontext import Json, dumps
from assay.core.verdict import Verdict
from assay.ledger import Entry
from assay.ledger.audit import Verification
from assay.ledger.events import VERDICT
from assay.ledger.receipts import ReceiptCheck
from assay.reports.escape import one_line
from assay.reports.terminal import render_verdict

_LONGEST_VALUE = 200


def count_entries(number: int) -> str:
    return counted(number, "entry", "entries")


def _value(value: Json, *, whole: bool = False) -> str:
    text = value if isinstance(value, str) else dumps(value)
    return one_line(text if whole or len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + "…")


def _fields(fields: dict[str, Json], *, whole: bool) -> list[RenderableType]:
    return [Text.assemble((f"{one_line(name)}: ", "dim"), _value(value, whole=whole)) for name, value in fields.items()]


def _verdict(data: dict[str, Json], *, whole: bool) -> list[RenderableType]:
    verdict = Verdict.model_validate(data["verdict"])
    heading = render_verdict(verdict, Case(**data["case"]))
    if not whole:
        return [heading]
    findings = {f"finding {n}": f"{f.check}, {f.status}: {f.message}" for n, f in enumerate(verdict.findings)}
    rest = {name: value for name, value in data.items() if name not in ("case", "verdict") and value}
    return [heading, *_fields(data["case"] | findings | rest, whole=True)]


def _body(entry: Entry, *, whole: bool) -> list[RenderableType]:
    if entry.fault:
        return [Text(f"TAMPERED: {one_line(entry.fault)}", "bold red")]
    if entry.data is None:
        return [Text(f"erased by entry {entry.erased_by}", "dim")]
    try:
        if entry.kind == VERDICT:
            return _verdict(entry.data, whole=whole)
    except (ValidationError, InputError, KeyError):  # a later Assay's verdict is still shown, as its fields
        pass
    return _fields(entry.data, whole=whole)


def write_entries(entries: Iterable[Entry], out: TextIO, *, whole: bool = False) -> None:
    """`whole` shows every field in full, where a list shows each verdict as `assay check` did."""
    watched = out.isatty()
    console = Console(force_terminal=watched, width=None if watched else 120)
    for entry in entries:
        facts = [entry.time, entry.kind, *([] if entry.parent is None else [f"of entry {entry.parent}"]), *entry.tags]
        heading = Text.assemble((f"#{entry.index}  ", "bold"), ("  ".join(map(_value, facts)), "dim"))
        with console.capture() as capture:
            console.print(heading, Padding.indent(Group(*_body(entry, whole=whole)), 2))
        out.writelines(line.rstrip(" ") + "\n" for line in capture.get().splitlines())


def describe_verification(result: Verification) -> str:
    if result.fault:
        return f"FAILED: {one_line(result.fault)}"
    erased = f", {result.erased:,} of them erased" if result.erased else ""
    lines = [f"OK: {count_entries(result.size)}{erased}.", f"root {result.root}", f"key  {result.key}"]
    if result.signed < result.size:
        lines.append(
            f"Not signed yet, and so not proved: {count_entries(result.size - result.signed)}, "
            f"from entry {result.signed}. Run `assay ledger checkpoint` on a host that has the key."
        )
    return "\n".join(lines)


def describe_replay(replay: Replay) -> str:
    lines = [f"entry {replay.index}: {replay.status}: {one_line(replay.detail or '')}"]
    for name, change in replay.changes.items():
        lines.append(f"  {one_line(name)}: {_value(change['recorded'])} -> {_value(change['replayed'])}")
    return "\n".join(lines)


def summarise_replays(statuses: Counter[str]) -> str:
    counts = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
    return f"Replayed {count_entries(statuses.total())}{': ' * bool(counts)}{counts}."


def describe_receipt(result: ReceiptCheck) -> str:
    if result.fault:
        return f"FAILED: {one_line(result.fault)}"
    return f"OK: the key's holder signed a log that holds what follows ({count_entries(len(result.entries))})."


def describe_redaction(index: int, erased: list[int], redaction: int | None) -> str:
    if not erased:
        return f"Entry {index} was already erased, by entry {redaction}."
    children = f" and {count_entries(len(erased) - 1)} under it" if len(erased) > 1 else ""
    return (
        f"Erased entry {index}{children}, and logged that as entry {redaction}.\n"
        "A source that other entries use stays until the last of them is erased."
    )
