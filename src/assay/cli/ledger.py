"""`assay ledger`: reading, proving and erasing. The ledger itself is imported only once a command runs."""

import json
import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from assay.cli.options import (
    DEFAULT_LEDGER,
    PLAIN,
    Format,
    FormatOption,
    Formats,
    LedgerOption,
    OutOption,
    TagOption,
    chosen,
    group,
    open_ledger,
    open_output,
    spare,
    write_json,
    write_result,
    write_rows,
)
from assay.core.errors import InputError, counted
from assay.reports.items import Report
from assay.reports.status import complain
from assay.reports.writers import DOCUMENTS, write_document

if TYPE_CHECKING:
    from assay.audit.replay import Replay
    from assay.ledger import Entry, Ledger
    from assay.ledger.erasure import ErasurePlan

_RECEIPT = Formats(*PLAIN, in_a_file=Format.JSON)


class Decision(StrEnum):
    ADMITTED = "admitted"
    REPAIRED = "repaired"
    REFUSED = "refused"
    UNVERIFIED = "unverified"


def entry_number(text: str) -> int:
    """It is read as `show` prints it too, as `#17`."""
    try:
        return int(text.removeprefix("#"))
    except ValueError:
        raise typer.BadParameter(
            f"{text!r} is not an entry's number. To find the number of a case, run: assay ledger show --id ID"
        ) from None


_SHOWN = Formats(*PLAIN, *DOCUMENTS)
_FIXTURES = Formats(*PLAIN, in_a_file=Format.JSONL)

Indexes = Annotated[
    list[int] | None, typer.Argument(metavar="N", parser=entry_number, help="Entries, by their receipt numbers.")
]
DecisionOption = Annotated[
    Decision | None, typer.Option(case_sensitive=False, help="Only verdicts with this decision.")
]
CheckOption = Annotated[str | None, typer.Option(metavar="NAME", help="Only verdicts with a finding of this check.")]
CaseOption = Annotated[str | None, typer.Option("--id", "--case", metavar="ID", help="Only the case with this id.")]
SinceOption = Annotated[str | None, typer.Option(metavar="TIME", help="From this ISO date or time, by default in UTC.")]
UntilOption = Annotated[str | None, typer.Option(metavar="TIME", help="Before this time, or to the end of this date.")]
KindOption = Annotated[str | None, typer.Option(metavar="NAME", help="Only this kind, such as verdict or redaction.")]
LastOption = Annotated[int | None, typer.Option(metavar="N", min=1, help="Only the newest N that match.")]


def _moment(text: str | None, *, end_of_day: bool = False) -> datetime | None:
    if text is None:
        return None
    try:
        with suppress(ValueError):
            return datetime.combine(date.fromisoformat(text), time(), UTC) + timedelta(days=end_of_day)
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        raise InputError(f"{text!r} is not a time; write it as 2026-03-01 or 2026-03-01T09:30+01:00") from None


def _filters(since: str | None, until: str | None, **others: Any) -> dict[str, Any]:
    given = {"since": _moment(since), "until": _moment(until, end_of_day=True), **others}
    return {name: value for name, value in given.items() if value is not None}


def _select(log: "Ledger", indexes: list[int] | None, filters: dict[str, Any]) -> Iterable["Entry"]:
    if indexes and filters:
        raise InputError("give entry numbers or filters, not both")
    return [log.entry(index) for index in indexes] if indexes else log.entries(**filters)


def show(
    indexes: Indexes = None,
    decision: DecisionOption = None,
    check: CheckOption = None,
    case: CaseOption = None,
    tag: TagOption = None,
    since: SinceOption = None,
    until: UntilOption = None,
    kind: KindOption = None,
    last: LastOption = None,
    ledger: LedgerOption = DEFAULT_LEDGER,
    form: Annotated[Format | None, _SHOWN.option()] = None,
    out: OutOption = None,
) -> None:
    """List the entries that meet every filter, oldest first, or show some in full by number."""
    from assay.reports.entries import items_of
    from assay.reports.ledger import count_entries, write_entries

    filters = _filters(since, until, decision=decision, check=check, case=case, tags=tag, kind=kind, last=last)
    faulty: Counter[bool] = Counter()

    def count(entry: "Entry") -> "Entry":
        faulty[entry.fault is not None] += 1
        return entry

    with open_ledger(ledger) as log:
        entries = map(count, _select(log, indexes, filters))
        with open_output(out) as file:
            if (form := _SHOWN.chosen(form, out)) is Format.TEXT:
                write_entries(entries, file, whole=bool(indexes))
            elif form in DOCUMENTS:
                name = "ledger" if "://" in ledger else ledger  # a URL may hold a password
                items = items_of(log, _select(log, indexes, filters), entries, name)
                write_document(Report(", ".join([name, *(tag or ())]), "ledger", items), form, file)
            else:
                write_rows((entry.to_dict() for entry in entries), form, file)
    print(f"Showed {count_entries(faulty.total())}.", file=sys.stderr)
    if faulty[True]:
        complain(f"{count_entries(faulty[True])} had been tampered with; run `assay ledger verify`")


def replay(
    indexes: Indexes = None,
    run_models: Annotated[
        bool, typer.Option("--run-models", help="Run the local models again, in place of their recorded outputs.")
    ] = False,
    tag: TagOption = None,
    since: SinceOption = None,
    until: UntilOption = None,
    last: LastOption = None,
    ledger: LedgerOption = DEFAULT_LEDGER,
    form: FormatOption = None,
    out: OutOption = None,
) -> None:
    """Run entries again under their stored policy. Exit with 1 if any verdict differs or cannot be reached again."""
    from assay.agents.probes.analysis import probe_replayers
    from assay.agents.replay import step_replayers
    from assay.audit import replay as replaying
    from assay.audit.replay import choice_replayers
    from assay.compare.comparison import comparison_replayers
    from assay.reports.ledger import describe_replay, summarise_replays

    filters = _filters(since, until, tags=tag, last=last)
    statuses: Counter[str] = Counter()

    def count(replays: Iterable["Replay"]) -> Iterator["Replay"]:
        for replayed in replays:
            statuses[replayed.status] += 1
            yield replayed

    with open_ledger(ledger) as log:
        entries = _select(log, indexes, filters)
        by_kind = replaying.replayers(run_models=run_models) | choice_replayers(run_models=run_models)
        by_kind |= probe_replayers(run_models=run_models)
        by_kind |= comparison_replayers()
        by_kind |= step_replayers()
        replays = count(replaying.replay(log, entries, by_kind))
        with open_output(out) as file:
            if (form := chosen(form, out)) is Format.TEXT:
                file.writelines(describe_replay(replayed) + "\n" for replayed in replays if replayed.failed)
            else:
                write_rows(map(vars, replays), form, file)
        # An entry that was removed, or forged with a verdict to match, shows only in the log as a whole.
        fault = None if indexes or filters else log.verify().fault
    print(summarise_replays(statuses), file=sys.stderr)
    if fault:
        complain(f"the log does not verify: {fault}")
    if fault or statuses.keys() - replaying.PASSING:
        raise typer.Exit(1)


def harvest(
    refused: Annotated[bool, typer.Option("--refused", help="Take every other refused case too.")] = False,
    ledger: LedgerOption = DEFAULT_LEDGER,
    form: Annotated[Format | None, _FIXTURES.option("By default jsonl.")] = None,
    out: OutOption = None,
) -> None:
    """Write the wrong answers that the witness caught as fixtures for the batteries. Erased entries are left out."""
    from assay.audit import labels

    # All is read before the output is opened, so that a fault in the ledger leaves older fixtures as they were.
    with open_ledger(ledger) as log:
        fixtures = list(labels.harvest(log, refused=refused))
    with open_output(out) as file:
        write_rows(fixtures, Format.JSON if _FIXTURES.chosen(form, out) is Format.JSON else Format.JSONL, file)
    print(f"{counted(len(fixtures), 'fixture')} harvested.", file=sys.stderr)


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None


def _printed(path: Path, field: str) -> str:
    """What `key` or `checkpoint` wrote to a file, in either format. A shell or a mail may have changed its spaces."""
    text = (content := _read(path)).decode(json.detect_encoding(content), errors="replace")
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        text = str(json.loads(text)[field])
    return "\n".join(line.strip() for line in text.strip().splitlines()) + "\n"


def _verify_receipt(receipt: Path, key: str, form: Format, out: Path | None) -> bool:
    from assay.ledger import verify_receipt
    from assay.reports.ledger import describe_receipt, write_entries

    result = verify_receipt(_read(receipt), key=key)
    with open_output(out) as file:
        write_result(result.to_dict(), describe_receipt(result), form, file)
        if form is Format.TEXT:
            write_entries(result.entries, file, whole=True)
    return bool(result)


def verify(
    receipt: Annotated[Path | None, typer.Option(metavar="FILE", help="Check this receipt, with no ledger.")] = None,
    key: Annotated[
        str | None,
        typer.Option("--key", metavar="KEY", help="The verifier key that you trust, or a file that holds it."),
    ] = None,
    checkpoint: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Hold the log against this older checkpoint.")
    ] = None,
    ledger: LedgerOption = DEFAULT_LEDGER,
    form: FormatOption = None,
    out: OutOption = None,
) -> None:
    """Name the first entry that was edited, removed or reordered, or check a receipt. Exit with 1 on a fault."""
    from assay.reports.ledger import describe_verification

    spare([receipt, checkpoint], out=out)
    if key and os.path.isfile(key):  # noqa: PTH113 (pathlib's raises on a long name)
        spare([key], out=out)
        key = _printed(Path(key), "key")
    elif key and "+" not in key:
        raise InputError("--key names no file, and is not a verifier key: give what `assay ledger key` wrote")
    if receipt and (checkpoint or not key):
        raise InputError("--receipt goes with --key alone: give the key that `assay ledger key` printed")
    if receipt and key:
        holds = _verify_receipt(receipt, key, chosen(form, out), out)
    else:
        with open_ledger(ledger) as log:
            result = log.verify(checkpoint=_printed(checkpoint, "note") if checkpoint else None, key=key)
        with open_output(out) as file:
            write_result(result.to_dict(), describe_verification(result), chosen(form, out), file)
        holds = bool(result)
    if not holds:
        raise typer.Exit(1)


def receipt(
    index: Annotated[
        int | None, typer.Argument(metavar="N", parser=entry_number, help="The receipt number of a verdict.")
    ] = None,
    tag: TagOption = None,
    ledger: LedgerOption = DEFAULT_LEDGER,
    form: Annotated[Format | None, _RECEIPT.option("A receipt is always JSON; jsonl is one line.")] = None,
    out: OutOption = None,
) -> None:
    """Write the proof of one entry, or with --tag of everything about one run or order."""
    if (index is None) == (not tag):
        raise InputError("give either an entry's number or --tag")
    with open_ledger(ledger) as log:
        document = log.bundle(tags=tag or ()) if index is None else log.receipt(index)
    with open_output(out) as file:
        write_json(document, _RECEIPT.chosen(form, out), file, indent=2)


def checkpoint(ledger: LedgerOption = DEFAULT_LEDGER, form: FormatOption = None, out: OutOption = None) -> None:
    """Print the signed size and root of the log. Keep it where the ledger's owner cannot change it."""
    with open_ledger(ledger) as log:
        note = log.checkpoint()
    origin, size, root, *_ = note.split("\n")
    with open_output(out) as file:
        fields = {"origin": origin, "size": int(size), "root": root, "note": note}
        write_result(fields, note.removesuffix("\n"), chosen(form, out), file)


def key(ledger: LedgerOption = DEFAULT_LEDGER, form: FormatOption = None, out: OutOption = None) -> None:
    """Print the public key that verifies this ledger's checkpoints and receipts."""
    with open_ledger(ledger) as log:
        verifier = log.key()
    with open_output(out) as file:
        write_result({"key": verifier}, verifier, chosen(form, out), file)


def rotate_key(
    no_vouch: Annotated[
        bool, typer.Option("--no-vouch", help="The old key was lost or stolen, so it does not vouch for the new one.")
    ] = False,
    new_key: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Use this Ed25519 key in PEM, or make the new key there.")
    ] = None,
    ledger: LedgerOption = DEFAULT_LEDGER,
    form: FormatOption = None,
    out: OutOption = None,
) -> None:
    """Replace the signing key. The old key vouches for the new one, and old receipts still verify."""
    from assay.reports.ledger import describe_rotation

    spare([new_key], out=out)
    with open_output(out) as file, open_ledger(ledger) as log:
        path = log.rotate_key(vouch=not no_vouch, new_key_file=new_key)
        result = {"key": log.key(), "key_file": str(path), "vouched": not no_vouch}
        text = describe_rotation(log.key(), path, vouched=not no_vouch, is_named=new_key is not None)
        write_result(result, text, chosen(form, out), file)


def _is_confirmed(log: "Ledger", plan: "ErasurePlan", *, yes: bool) -> bool:
    from assay.reports.ledger import count_entries, write_erasure_preview

    write_erasure_preview(map(log.entry, plan.entries), plan.files, sys.stderr)
    question = f"Erase {count_entries(len(plan.entries))}{' and those lines' * bool(plan.files)} for good?"
    return yes or (sys.stdin.isatty() and typer.confirm(question, err=True))


def redact(
    why: Annotated[str, typer.Option(metavar="TEXT", help="The reason, which is logged.")],
    indexes: Indexes = None,
    tag: TagOption = None,
    text: Annotated[
        str | None, typer.Option("--text", metavar="TEXT", help="Every entry that holds this text, in a source too.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Erase what --tag or --text finds without asking.")] = False,
    ledger: LedgerOption = DEFAULT_LEDGER,
    form: FormatOption = None,
    out: OutOption = None,
) -> None:
    """Erase entries for good, by number, tag or text, with all that belongs to them. All proofs stay valid."""
    from assay.reports.ledger import describe_erasure

    if sum(map(bool, (indexes, tag, text and text.strip()))) != 1:
        raise InputError("say what to erase in one way: entry numbers, --tag or --text")
    if text and text.casefold() in why.casefold():
        raise InputError("the reason is logged, so it must not hold the text that is erased")
    # The output is opened first, so that a path which cannot be written stops the command before it erases.
    with open_output(out) as file, open_ledger(ledger) as log:
        plan = log.plan_erasure(indexes or (), tags=tag or (), text=text)
        if not ((named := indexes or plan.entries) or plan.files):
            raise InputError(f"no entry {'has that tag' if tag else 'holds that text'}, so nothing was erased")
        if not (indexes or _is_confirmed(log, plan, yes=yes)):
            raise InputError("nothing was erased; add --yes to erase the entries above")
        erased = log.redact(named, why=why, text=text)
        redaction = log.entry((erased or named)[0]).erased_by if named else None
        result = {"erased": erased, "redaction": redaction, "same_text": plan.copies, "files": plan.files}
        write_result(result, describe_erasure(named, erased, redaction, plan), chosen(form, out), file)


app = group(help="Read, prove, replay and erase what was recorded.", example="assay ledger verify")
app.command(epilog="Example: assay ledger show --decision refused --last 20")(show)
app.command(epilog="Example: assay ledger verify --receipt receipt.json --key key.txt")(verify)
app.command(epilog="Example: assay ledger replay --last 100")(replay)
app.command(epilog="Example: assay ledger receipt 1 --out receipt.json")(receipt)
app.command(epilog="Example: assay ledger checkpoint --out monday.txt")(checkpoint)
app.command(epilog="Example: assay ledger key --out key.txt")(key)
app.command("rotate-key", epilog="Example: assay ledger rotate-key")(rotate_key)
app.command(epilog="Example: assay ledger redact 1 --why 'Erasure request 114'")(redact)
app.command(epilog="Example: assay ledger harvest --out errors.jsonl")(harvest)
