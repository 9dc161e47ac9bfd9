"""Carrying on a batch from the verdicts that the ledger already holds of it."""

from collections.abc import Iterable, Iterator

from assay.batch.workers import Runner
from assay.core.case import Case
from assay.core.errors import InputError, LedgerError
from assay.core.jsontext import Json, dumps, ordered_digest
from assay.core.verdict import Verdict
from assay.ledger import Entry

_AFRESH = "or check the batch from its start, without resuming"


def batch_keys(name: str, pipeline: Runner, first: Case) -> list[str]:
    """The very batch; one whose file has moved; one that has changed, which must not pass for a new one."""
    case = first.to_dict()
    ways = ([name, case, pipeline.stored_policy], [case], [name])
    return [ordered_digest(way)[:32] for way in ways]


def _differences(was: dict[str, Json], now: dict[str, Json]) -> str:
    """As JSON, in which 1, 1.0 and true differ."""
    return ", ".join(f"`{key}`" for key in was | now if dumps(was.get(key)) != dumps(now.get(key)))


def _require_same_rules(data: dict[str, Json], pipeline: Runner) -> None:
    if data["policy"] != pipeline.stored_policy and (changed := _differences(data["policy"], pipeline.stored_policy)):
        raise InputError(f"the batch was begun under a policy that differs in {changed}. Use that policy, {_AFRESH}")
    if data["checks"] != pipeline.versions:
        changed = _differences(data["checks"], pipeline.versions)
        raise InputError(f"the batch was begun with another version of {changed}. Install that one, {_AFRESH}")


def recorded(entries: Iterable[Entry], cases: Iterator[Case], pipeline: Runner) -> Iterator[tuple[Case, Verdict]]:
    """Takes a case for each entry. Rows are matched by their place, so they need no ids, and may repeat."""
    for number, entry in enumerate(entries, 1):
        if (data := entry.data) is None:
            raise LedgerError(f"entry {entry.index}: {entry.fault or 'it was erased'}; run `assay ledger verify`")
        _require_same_rules(data, pipeline)
        if (case := next(cases, None)) is None:
            raise InputError(f"the input ends before case {number:,}, which the batch had. Restore it, {_AFRESH}")
        if dumps(given := case.to_dict()) != dumps(data["case"]):
            raise InputError(
                f"case {number:,} differs in {_differences(data['case'], given)} from the batch's, entry {entry.index}:"
                f" the input has changed. Restore the input, {_AFRESH}"
            )
        yield case, Verdict.model_validate(data["verdict"] | {"receipt": entry.index})
