"""Running recorded verdicts, choices and generations again, and saying why any result differs."""

import json
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, Literal

from assay.core.case import Case
from assay.core.check import Check, NotRecordedError
from assay.core.errors import AssayError, InputError
from assay.core.jsontext import Json, dumps
from assay.core.verdict import Verdict
from assay.guard.pipeline import Pipeline
from assay.guard.policy import Policy
from assay.ledger import Entry, Ledger
from assay.ledger.events import VERDICT
from assay.models.calls import asked_of_user

Status = Literal["same", "version_changed", "differs", "tampered", "cannot_run", "erased", "skipped"]

PASSING = {"same", "erased", "skipped"}
_POLICIES_KEPT = 16


@dataclass(frozen=True)
class Rerun:
    """What a replayer makes of one entry."""

    recorded: Mapping[str, Json]
    replayed: Mapping[str, Json] | None
    """None if it now asks for a model output that the record does not hold."""
    recorded_versions: Mapping[str, str] = field(default_factory=dict)
    versions: Mapping[str, str] = field(default_factory=dict)
    skipped: Container[str] = ()
    """The checks that had no part in it, so that their versions are the last to explain a change."""


Replayer = Callable[[dict[str, Json]], Rerun]
"""Takes an entry's data. Raises `AssayError` if it cannot be run here."""


@dataclass(frozen=True)
class Replay:
    index: int
    kind: str
    status: Status
    detail: str | None = None
    changes: dict[str, dict[str, Json]] = field(default_factory=dict)
    """Each field that differs, as `recorded` and as `replayed`."""

    @property
    def failed(self) -> bool:
        return self.status not in PASSING


def replayers(*, checks: Sequence[Check] = (), run_models: bool = False) -> dict[str, Replayer]:
    """The guard's own replayers, by kind of entry. Higher floors add theirs to the table."""

    @lru_cache(_POLICIES_KEPT)
    def pipeline_under(policy: str) -> Pipeline:
        return Pipeline(Policy(**json.loads(policy)), checks)

    def replay_verdict(data: dict[str, Json]) -> Rerun:
        pipeline = pipeline_under(dumps(data["policy"]))
        # A chat model's replies are always the recorded ones: a replay never calls an endpoint that a ledger names.
        recorded = asked_of_user(data["observations"]) if run_models else data["observations"]
        was, versions = data["verdict"], (data["checks"], pipeline.versions)
        try:
            verdict = pipeline.run(Case(**data["case"]), recorded, partial=run_models).verdict
        except NotRecordedError:
            return Rerun(was, None, *versions, skipped=was["skipped"])
        if run_models and verdict.errors and not Verdict.model_validate(was).errors:
            raise AssayError(verdict.errors[0].message)
        return Rerun(was, verdict.to_dict(), *versions, skipped=set(was["skipped"]) & set(verdict.skipped))

    return {VERDICT: replay_verdict}


def replay(ledger: Ledger, entries: Iterable[Entry], by_kind: Mapping[str, Replayer]) -> Iterator[Replay]:
    for entry in entries:
        outcome = _replay(entry, by_kind.get(entry.kind))
        # Whoever rewrote an entry with its hashes could have changed its versions too, so the proof comes first.
        if outcome.failed and (fault := ledger.fault_of(entry.index)):
            outcome = Replay(entry.index, entry.kind, "tampered", fault, outcome.changes)
        yield outcome


def _replay(entry: Entry, replayer: Replayer | None) -> Replay:
    index, kind = entry.index, entry.kind
    if entry.fault:
        return Replay(index, kind, "tampered", entry.fault)
    if entry.data is None:
        return Replay(index, kind, "erased")
    if replayer is None:
        return Replay(index, kind, "skipped")
    try:
        rerun = replayer(entry.data)
    except (AssayError, LookupError, TypeError) as error:  # the last two: data of another shape than was recorded
        return Replay(index, kind, "cannot_run", str(error))

    changes = _changes(rerun)
    if rerun.replayed is not None and not changes:
        return Replay(index, kind, "same")
    if moved := {name: was for name, was in rerun.recorded_versions.items() if rerun.versions.get(name) != was}:
        named = [name for name in moved if name not in rerun.skipped] or moved
        why = "; ".join(f"`{name}` was version {moved[name]} and is {rerun.versions.get(name)}" for name in named)
        return Replay(index, kind, "version_changed", why, changes)
    if rerun.replayed is None:
        return Replay(index, kind, "differs", "it now asks for a model output that the record does not hold")
    return Replay(index, kind, "differs", "the entry is intact and the versions are the same", changes)


def _changes(rerun: Rerun) -> dict[str, dict[str, Json]]:
    """Only the recorded fields count, so that a field which a later Assay adds is no difference."""
    if rerun.replayed is None:
        return {}
    replayed = json.loads(dumps(dict(rerun.replayed)))  # as it would have been stored
    pairs = ((name, was, replayed.get(name)) for name, was in rerun.recorded.items())
    return {name: {"recorded": was, "replayed": now} for name, was, now in pairs if was != now}


if TYPE_CHECKING:
    from assay.choice import Chooser

_CHOOSERS_KEPT = 4


def _replay_generation(data: dict[str, Json]) -> Rerun:
    from assay.choice.generation import generate_again
    from assay.choice.rule import VERSION

    return Rerun(data["result"], generate_again(data), {"choice": data["version"]}, {"choice": VERSION})


def _replay_scores(data: dict[str, Json]) -> Rerun:
    from assay.choice.rule import VERSION
    from assay.choice.scores import choose_again, outcome_of

    return Rerun(data["choice"], outcome_of(choose_again(data)), {"choice": data["version"]}, {"choice": VERSION})


def choice_replayers(*, run_models: bool = False) -> dict[str, Replayer]:
    """A chooser's scores are a model's output: they come from the record, or with `run_models` from its examples."""

    @lru_cache(_CHOOSERS_KEPT)
    def fitted(options: str, model: str | None, radius: float, delta: float) -> "Chooser":
        from assay.choice import Chooser

        if model is None:
            raise InputError("its embeddings came from the caller's own function; replay it without running models")
        return Chooser(json.loads(options), model=model, radius=radius, delta=delta)

    def replay_text(data: dict[str, Json]) -> Rerun:
        from assay.choice import rule, space
        from assay.choice.scores import outcome_of

        if (made_by := data.get("chooser")) is None:
            return _replay_scores(data)
        chooser = fitted(made_by["options"], made_by["model"], made_by["radius"], data["delta"])
        choice = chooser.choose(data["text"], allowed=[label for _, label, _ in data["candidates"]])
        then = {"choice": data["version"], "space": made_by["space"]}
        return Rerun(data["choice"], outcome_of(choice), then, {"choice": rule.VERSION, "space": space.VERSION})

    return {"choice": replay_text if run_models else _replay_scores, "generation": _replay_generation}
