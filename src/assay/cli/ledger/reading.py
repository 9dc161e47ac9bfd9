"""`assay ledger show`, `replay` and `harvest`, which read entries."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from enum import StrEnum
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
    open_ledger,
    open_output,
    write_rows,
)
from assay.core.errors import InputError, counted
from assay.reports.items import Report
from assay.reports.status import complain
from assay.reports.writers import DOCUMENTS, write_document

if TYPE_CHECKING:
    from assay.audit.replay import Replay
    from assay.ledger import Entry, Ledger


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
