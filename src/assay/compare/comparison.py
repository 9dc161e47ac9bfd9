"""A whole comparison: pair the arms, measure them, conclude, record the result, and replay it from the ledger."""

import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from assay.audit.replay import Replayer, Rerun
from assay.checks.style import Style
from assay.compare.arms import ATTEMPTS, Arm, is_writing, write_arms
from assay.compare.ballots import BallotRows, Votes, fill_in, make_ballots, read_ballots, unblind
from assay.compare.conclusion import VERSION, Measured, conclude
from assay.compare.figures import (
    Verdicts,
    check_arms,
    decisions_of,
    is_unfinished,
    lengths_of,
    outcome_of,
    regressions_of,
    ungraded_of,
)
from assay.compare.pairs import (
    SIDES,
    Pair,
    PromptRows,
    Rows,
    Side,
    asked,
    column,
    name_of,
    read_pairs,
    read_prompts,
    some,
)
from assay.compare.writing import Detector, detect, drift, floor_of, measure_signals
from assay.core.errors import InputError, LedgerError, LedgerWarning, MissingExtraError
from assay.core.jsontext import Json
from assay.guard.guard import Guard
from assay.guard.policy import Policy
from assay.models.chat import ModelLike, as_chat_model
from assay.models.reply_cache import ReplyCache

FORMAT = "assay-comparison/1"
CHECK_CRASHED = "check_crashed"
KIND = "comparison"

_Warnings = Iterator[tuple[str, str]]


@dataclass(frozen=True)
class Comparison:
    """`decision` is `better`, `worse` or `inconclusive`, and `summary` says it in a sentence."""

    decision: str
    summary: str
    passes: bool
    pairs: list[Pair] = field(repr=False)
    _result: dict[str, Json] = field(repr=False)

    def to_dict(self) -> dict[str, Json]:
        """What `assay compare --format json` prints."""
        return deepcopy(self._result)


def _attempts(pairs: Sequence[Pair], side: Side) -> list[int] | None:
    given = [str(column(pair.case(side), "attempts")) for pair in pairs]
    return list(map(int, given)) if all(text.isdecimal() and len(text) < 10 for text in given) else None


def _with_writing(measured: Measured, pairs: Sequence[Pair], policy: Policy) -> Measured:
    floor = floor_of(policy)
    texts: dict[str, list[str]] = {side: [pair.text(side) for pair in pairs] for side in SIDES}
    return replace(
        measured,
        floor={side: list(map(floor, texts[side])) for side in SIDES},
        signals=measure_signals(pairs, policy),
        drift={side: drift(texts[side]).to_dict() for side in SIDES},
    )


def _is_of_writing(pairs: Sequence[Pair], measured: Measured, policy: Policy) -> bool:
    """Where checks say what is right, style is measured only if ballots or the policy ask about it."""
    if measured.votes or Style.name in (*policy.checks, *(policy.only or ())):
        return True
    admitted = any("admitted" in decisions for decisions in measured.decisions.values())
    return not admitted and all(is_writing(pair.case(side)) for pair in pairs for side in SIDES)


def _lost(pairs: Sequence[Pair], votes: Sequence[Votes]) -> list[dict[str, Json]]:
    return [
        {
            "id": pair.id,
            "question": pair.question,
            **{side: {"answer": pair.text(side)} for side in SIDES},
            "rationales": {f"{side}_first": vote.rationale for side, vote in zip(SIDES, both, strict=True)},
        }
        for pair, both in zip(pairs, votes, strict=True)
        if outcome_of(both[0].keep, both[1].keep) == "loss"
    ]


def _arm_warnings(pairs: Sequence[Pair], verdicts: Verdicts) -> _Warnings:
    """What may make the arms differ, or look alike, through no merit of theirs."""
    if count := sum(asked(pair.old) != asked(pair.new) for pair in pairs):
        yield "questions_differ", f"The arms give another question for the same id in {count:,} of {len(pairs):,} rows."
    for side in SIDES:
        if count := sum(is_unfinished(pair.case(side)) for pair in pairs):
            yield "unfinished", f"{count:,} of the {side} arm's replies were cut off, empty or declined."
        if errors := [verdict.errors[0].message for verdict in verdicts[side] if verdict.errors]:
            lost = f"A check could not run on {len(errors):,} of the {side} arm's answers, so none of those counts."
            yield CHECK_CRASHED, f"{lost} {errors[0]}"


def _record(guard: Guard, data: Mapping[str, Json]) -> int | None:
    if guard.ledger is None:
        return None
    from assay.ledger import Event

    try:
        return guard.ledger.append([Event(KIND, data)])[0]
    except LedgerError as error:
        if guard.policy.require_receipt:
            raise
        warnings.warn(f"the comparison was made but not recorded: {error}", LedgerWarning, stacklevel=4)
        return None


def note_folder(guard: Guard, folder: str | os.PathLike[str] | None) -> None:
    """Tell the ledger where replies are about to be kept, so that an erasure reaches them even if the run stops."""
    if guard.ledger is None or folder is None:
        return
    from assay.ledger.database import NoLedgerError
    from assay.ledger.events import KEPT_FOLDER, Event

    data = {"folder": str(Path(folder).resolve())}
    with suppress(LedgerError):  # a ledger that cannot be written is reported with the verdicts
        with suppress(NoLedgerError):
            if any(entry.data == data for entry in guard.ledger.entries(kind=KEPT_FOLDER)):
                return
        guard.ledger.append([Event(KEPT_FOLDER, data)])


def compare_pairs(
    pairs: list[Pair],
    *,
    names: Mapping[Side, str],
    guard: Guard,
    ballots: BallotRows | None,
    detector: Detector | None,
    cost: dict[str, Json] | None,
    workers: int = 1,
    advance: Callable[[], None] = lambda: None,
) -> Comparison:
    votes, faults = ([], []) if ballots is None else unblind(pairs, read_ballots(ballots))
    verdicts = check_arms(pairs, guard, workers=workers, advance=advance)
    notes = list(_arm_warnings(pairs, verdicts))
    if faults:
        notes.append(("ballots_unread", f"Not read: {some(faults, between='; ', most=3)}."))
    if cost and cost["reused"]:
        reused = f"{cost['reused']:,} of the replies were kept from an earlier run"
        notes.append(("replies_reused", f"{reused}. If a model has changed under the same name, use --fresh."))

    measured = Measured(
        decisions=decisions_of(verdicts),
        ungraded=ungraded_of(pairs, verdicts),
        lengths=list(map(lengths_of, pairs)),
        registers=[pair.register for pair in pairs],
        attempts={side: _attempts(pairs, side) for side in SIDES},
        votes=[[asdict(replace(vote, rationale="")) for vote in both] for both in votes] or None,
        detector=[[detect(detector, pair.text(side)) for side in SIDES] for pair in pairs] if detector else None,
    )
    try:
        measured = (
            _with_writing(measured, pairs, guard.policy) if _is_of_writing(pairs, measured, guard.policy) else measured
        )
    except MissingExtraError as error:
        notes.append(("style_not_measured", f"The floor, signals and drift were not measured: {error}"))

    result = conclude(measured)
    # The texts stay in the verdicts' entries alone, so that erasing one of those erases the text.
    receipts = {side: [verdict.receipt for verdict in verdicts[side]] for side in SIDES}
    entry = {"version": VERSION, "names": names, "result": result, "measured": asdict(measured), "receipts": receipts}
    result = {"format": FORMAT, **deepcopy(result), "cost": cost, "receipt": _record(guard, entry)}
    for side in SIDES:
        result["arms"][side]["name"] = names[side]
    result["checks"]["regressions"] = regressions_of(pairs, verdicts)
    if votes:
        result["ballots"]["regressions"] = _lost(pairs, votes)
    result["warnings"] += [{"code": code, "message": message} for code, message in notes]
    return Comparison(result["decision"], result["summary"], result["passes"], pairs, result)


def _name(arm: Arm | Rows, side: Side) -> str:
    return as_chat_model(arm.model).name if isinstance(arm, Arm) else name_of(arm, side)


def compare(
    old: Arm | Rows,
    new: Arm | Rows,
    *,
    prompts: PromptRows | None = None,
    guard: Guard | None = None,
    judge: ModelLike | None = None,
    ballots: BallotRows | None = None,
    detector: Detector | None = None,
    attempts: int = ATTEMPTS,
    seed: int = 0,
    resume_in: str | os.PathLike[str] | None = None,
) -> Comparison:
    """What `assay compare` does. An arm is a file or rows of answers, or an `Arm` that first answers the `prompts`.

    `judge` fills in the ballots, or `ballots` holds them filled in. The comparison goes into the `guard`'s ledger.
    """
    if judge is not None and ballots is not None:
        raise InputError("give a `judge` or filled-in `ballots`, not both")
    if detector is not None and not callable(detector):
        raise InputError(f"a detector is a function from a text to a number, not {type(detector).__name__}")
    guard, replies = guard or Guard(), ReplyCache(resume_in)
    note_folder(guard, resume_in)
    judge = None if judge is None else as_chat_model(judge)
    arms: dict[Side, Arm | Rows] = {"old": old, "new": new}
    if isinstance(old, Arm) or isinstance(new, Arm) or prompts is not None:
        cases = read_prompts(prompts)
        pairs = write_arms(arms, cases, policy=guard.policy, attempts=attempts, seed=seed, replies=replies)
    else:
        pairs = read_pairs(old, new)
    if judge is not None:
        ballots = fill_in(make_ballots(pairs, seed=seed), judge, replies)
    names = {side: _name(arm, side) for side, arm in arms.items()}
    return compare_pairs(pairs, names=names, guard=guard, ballots=ballots, detector=detector, cost=replies.cost)


def _replay(data: dict[str, Json]) -> Rerun:
    try:
        result = conclude(Measured(**data["measured"]))
    except (ValueError, ArithmeticError, AttributeError) as error:
        raise InputError(f"its measurements are not those of a comparison: {error}") from None
    return Rerun(data["result"], result, {KIND: data["version"]}, {KIND: VERSION})


def comparison_replayers() -> dict[str, Replayer]:
    return {KIND: _replay}
