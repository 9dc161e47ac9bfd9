"""Ledger entries, verifications and replays as a person reads them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from pydantic import ValidationError

from assay.audit.replay import Replay
from assay.core.case import Case
from assay.core.errors import InputError, counted, shortened
from assay.core.jsontext import Json, as_text, dumps
from assay.core.verdict import Verdict
from assay.ledger import Entry
from assay.ledger.erasure import ErasurePlan
from assay.ledger.events import VERDICT
from assay.ledger.receipts import ReceiptCheck
from assay.ledger.signing import KEY_VARIABLE
from assay.ledger.verify import Verification
from assay.reports.blocks import Block, Listing, MarkedVerdict, Paragraph, Section, one_line
from assay.reports.text import write_sections

_LONGEST_VALUE = 200
_LONGEST_GIST = 100
_MOST_NUMBERS = 50


def count_entries(number: int) -> str:
    return counted(number, "entry", "entries")


def _value(value: Json, *, whole: bool = False) -> str:
    text = as_text(value)
    return one_line(text if whole or len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + "…")


def _fields(fields: dict[str, Json], *, whole: bool) -> Listing:
    return Listing([f"{one_line(name)}: {_value(value, whole=whole)}" for name, value in fields.items()])


def _verdict(data: dict[str, Json], *, whole: bool) -> list[Block]:
    verdict = Verdict.model_validate(data["verdict"])
    marked = MarkedVerdict(verdict, Case(**data["case"]))
    if not whole:
        return [marked]
    findings = {f"finding {n}": f"{f.check}, {f.status}: {f.message}" for n, f in enumerate(verdict.findings)}
    rest = {name: value for name, value in data.items() if name not in ("case", "verdict") and value}
    return [marked, _fields(data["case"] | findings | rest, whole=True)]


def _body(entry: Entry, *, whole: bool) -> list[Block]:
    if entry.fault:
        return [Paragraph(f"  TAMPERED: {one_line(entry.fault)}", "bad")]
    if entry.data is None:
        return [Paragraph(f"  erased by entry {entry.erased_by}", "muted")]
    if entry.kind == VERDICT:
        with suppress(ValidationError, InputError, KeyError):  # a later Assay's verdict is still shown, as its fields
            return _verdict(entry.data, whole=whole)
    return [_fields(entry.data, whole=whole)]


def _section(entry: Entry, *, whole: bool) -> Section:
    facts = [entry.time, entry.kind, *([] if entry.parent is None else [f"of entry {entry.parent}"]), *entry.tags]
    return Section("  ".join([f"#{entry.index}", *map(_value, facts)]), blocks=_body(entry, whole=whole))


def write_entries(entries: Iterable[Entry], out: TextIO, *, whole: bool = False) -> None:
    """`whole` shows every field in full, where a list shows each verdict as `assay check` did."""
    write_sections((_section(entry, whole=whole) for entry in entries), out, spaced=False)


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


def describe_rotation(key: str, file: Path, *, vouched: bool, is_named: bool) -> str:
    pointing = f" Set {KEY_VARIABLE} to it." if is_named else ""
    auditors = (
        "The old key vouches for it, so auditors can keep the key that they have."
        if vouched
        else "The old key does not vouch for it. Give every auditor this key by a way that they trust."
    )
    return (
        f"The ledger's key is now {key}\n{auditors}\nThe private key is in {one_line(str(file))}.{pointing} "
        "Back it up, copy it to each host that signs, and delete the old one unless another ledger uses it."
    )


def _gist(entry: Entry) -> str:
    data = entry.data or {}
    case = data["case"] if entry.kind == VERDICT and data else {}
    said = " / ".join(filter(None, (case.get("question"), case.get("answer"))))
    return one_line(shortened(said or entry.fault or dumps(case or data), _LONGEST_GIST))


def _kept_lines(files: dict[str, int]) -> list[str]:
    return [f"{counted(lines, 'line')} of the replies kept in {one_line(file)}" for file, lines in files.items()]


def write_erasure_preview(entries: Iterable[Entry], files: dict[str, int], out: TextIO) -> None:
    """One line for each entry and file that an erasure would take."""
    for entry in entries:
        facts = [f"#{entry.index}", entry.time[:19], entry.kind, *map(_value, entry.tags), _gist(entry)]
        print("  ".join(facts), file=out)
    out.writelines(f"{kept}\n" for kept in _kept_lines(files))


def _numbers(indexes: Sequence[int]) -> str:
    more = len(indexes) - _MOST_NUMBERS
    return " ".join(map(str, indexes[:_MOST_NUMBERS])) + f" and {more:,} more, which --format json lists" * (more > 0)


def describe_erasure(asked: list[int], erased: list[int], redaction: int | None, plan: ErasurePlan) -> str:
    lines = [f"Erased {kept}." for kept in _kept_lines(plan.files)]
    if not erased:
        return "\n".join(lines) or f"Entry {asked[0]} was already erased, by entry {redaction}."
    lines.insert(0, f"Erased {count_entries(len(erased))} ({_numbers(erased)}), and logged that as entry {redaction}.")
    if plan.copies:
        lines.append(f"Some of that text is still in {count_entries(len(plan.copies))}: {_numbers(plan.copies)}")
        lines.append("Erase those by number, or one text from everywhere with --text.")
    return "\n".join([*lines, "A source that other entries use stays until the last of them is erased."])
