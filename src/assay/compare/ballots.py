"""Blind ballots: each pair in both orders, having a chat model fill them in, and reading the votes and ratings."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from assay.compare.pairs import SIDES, Pair, Side, some
from assay.core.data import load_toml
from assay.core.errors import InputError
from assay.core.jsontext import Json, digest, dumps
from assay.files.read import read_rows
from assay.files.rows import BadRow, NamedColumns, Row, columns_found, fold
from assay.models.async_bridge import at_once
from assay.models.chat import ModelLike, as_chat_model
from assay.models.errors import ModelError
from assay.models.replies import Reply, fill_prompt, quoted, read_fields
from assay.models.reply_cache import NO_REPLY, ReplyCache
from assay.text.reasoning import separate_reasoning

Choice = Literal["a", "b", "tie"]

WRONG_TEXT = "the row has another ballot's text; were some columns sorted without the others?"

VOTE_WORDS = load_toml(__file__, "votes.toml")

_CHOICES: dict[str, Choice] = {word: choice for choice, words in VOTE_WORDS["votes"].items() for word in words.split()}
_AROUND = frozenset(VOTE_WORDS["around"]["words"].split())
_RATING = re.compile(r"(\d(?:[.,]\d+)?)\s*(?:(?:/|out of|of)\s*5|[-.:(]\D*)?")

SCALES = ("momentum", "clarity", "voice_authority", "readability", "trustworthiness")
FIELDS = ("rationale", "keep", "want_next", *(f"{scale}_{place}" for scale in SCALES for place in "ab"))
"""What the judge fills in."""

_LONGEST_QUOTED = 80
_ID = re.compile("b[0-9a-f]{15}")

BallotRows = str | os.PathLike[str] | Iterable[Mapping[str, Any]]

_FIELDS = {fold(name): name for name in FIELDS}
_MOST_FAILURES_IN_A_ROW = 5


def read_choice(cell: str) -> Choice | None:
    """None unless the cell says one thing: "not A", "A/B" and "n/a" are no votes."""
    text = unicodedata.normalize("NFKC", cell).casefold().strip()
    if text.replace(" ", "").strip("'") in ("=", "a=b", "b=a"):
        return "tie"
    said = [word for word in re.findall(r"-?\d+|[^\W\d]+|[?<>]", text) if word not in _AROUND]
    return _CHOICES.get(said[0]) if len(said) == 1 else None


def read_rating(cell: str) -> float | None:
    found = _RATING.fullmatch(unicodedata.normalize("NFKC", cell).strip().lstrip("'"))
    rating = float(found[1].replace(",", ".")) if found else 0
    return rating if 1 <= rating <= 5 else None


def letters_of(text: str) -> str:
    """What is left of a text however it was encoded, wrapped or quoted."""
    return re.sub("[^a-z0-9]", "", text.lower())


@dataclass(frozen=True)
class BallotVote:
    """One ballot, unblinded. `keep` and `want_next` are `old`, `new` or `tie`."""

    state: Literal["cast", "unreadable", "missing"]
    keep: str | None = None
    want_next: str | None = None
    ratings: dict[str, dict[str, float]] = field(default_factory=dict)
    """By scale, then by arm."""
    rationale: str = field(default="", compare=False)


Votes = tuple[BallotVote, BallotVote]
"""On one prompt: with the old arm shown first, then with the new."""


def _order(first: Side) -> tuple[Side, Side]:
    return first, "new" if first == "old" else "old"


def ballot_id(pair: Pair, first: Side) -> str:
    """Made of the two texts as shown, so it tells nothing of the arms, and fits no other answers."""
    a, b = map(pair.text, _order(first))
    return "b" + digest([pair.id, a, b, a == b and first])[:15]


def make_ballots(pairs: Sequence[Pair], *, seed: int = 0) -> list[dict[str, Json]]:
    """Two blank ballots for each pair, one in each order, shuffled. None names an arm or a prompt's id."""
    ballots = [
        {"id": ballot_id(pair, a), "prompt": pair.question, "a": pair.text(a), "b": pair.text(b)}
        for pair in pairs
        for a, b in map(_order, SIDES)
    ]
    ballots.sort(key=lambda ballot: digest([seed, ballot["id"]]))
    return [ballot | dict.fromkeys(FIELDS) for ballot in ballots]


def ballot_key(pairs: Sequence[Pair]) -> dict[str, Json]:
    """The prompt and the arms of each ballot, which its judge must not see."""
    key = {ballot_id(pair, a): {"prompt": pair.id, "a": a, "b": b} for pair in pairs for a, b in map(_order, SIDES)}
    return {"format": "assay-ballot-key/1", "ballots": key}


def cell(value: Json) -> str:
    return "" if value is None else str(value).strip()


def _vote(given: defaultdict[str, str], first: Side) -> BallotVote:
    arms: dict[str | None, str] = {**dict(zip("ab", _order(first), strict=True)), "tie": "tie"}
    if (keep := arms.get(read_choice(given["keep"]))) is None:
        return BallotVote("unreadable" if given["keep"] else "missing", rationale=given["rationale"])
    ratings = {}
    for scale in SCALES:
        marks = {arms[place]: mark for place in "ab" if (mark := read_rating(given[fold(scale) + place]))}
        if len(marks) == len(SIDES):
            ratings[scale] = marks
    return BallotVote("cast", keep, arms.get(read_choice(given["wantnext"])), ratings, given["rationale"])


def _faults(given: Mapping[str, str], vote: BallotVote) -> Iterator[str]:
    if vote.state == "unreadable" or (vote.state == "missing" and vote.rationale):
        said = " ".join((vote.rationale or given["keep"]).split())
        yield f"no vote for A, B or tie ({said[:_LONGEST_QUOTED]})"
    filled = {name for name, value in given.items() if value} if vote.state == "cast" else set()
    for scale in SCALES:
        if scale not in vote.ratings and filled & {fold(scale) + place for place in "ab"}:
            yield f"`{scale}` needs a rating from 1 to 5 for each passage"


class _BallotColumns(NamedColumns):
    def __init__(self) -> None:
        super().__init__("ballot", {"id": ["id"]} | {name: [name] for name in FIELDS}, {})

    def require(self, names: list[str]) -> None:
        if not {"id", "keep"} <= self.match(names).keys():
            raise InputError(f"ballots need the columns `id` and `keep`. {columns_found(names)}")


def read_ballots(ballots: BallotRows) -> list[Row | BadRow]:
    if not isinstance(ballots, str | os.PathLike):
        return [Row(f"ballot {number}", dict(row)) for number, row in enumerate(ballots, 1)]
    columns = _BallotColumns()
    rows = list(read_rows(os.fspath(ballots), columns))
    if not (read := [row for row in rows if isinstance(row, Row)]):
        raise InputError(str(rows[0]))
    try:
        columns.require(list(dict.fromkeys(name for row in read for name in row.values)))
    except InputError as error:
        raise InputError(f"{ballots}: {error}") from None
    return rows


def _one_of(votes: Sequence[BallotVote]) -> BallotVote:
    """Files that were merged may hold a ballot twice. Two that disagree are no vote."""
    filled = [vote for vote in votes if vote.state != "missing"] or [BallotVote("missing")]
    return filled[0] if all(vote == filled[0] for vote in filled) else BallotVote("unreadable")


def _letters(a: str, b: str) -> tuple[str, str]:
    return letters_of(a), letters_of(b)


def unblind(pairs: Sequence[Pair], rows: Iterable[Row | BadRow]) -> tuple[list[Votes], list[str]]:
    """The votes on each pair, and the faults of the rows that could not be read or are no ballots."""
    first_of = {ballot_id(pair, first): first for pair in pairs for first in SIDES}
    found: dict[str, list[BallotVote]] = {id: [] for id in first_of}
    shown = {ballot_id(pair, a): _letters(*map(pair.text, _order(a))) for pair in pairs for a in SIDES}
    faults, strangers, every_shown = [], [], set(shown.values()) - {_letters("", "")}
    for row in rows:
        if isinstance(row, BadRow):
            faults.append(str(row))
            continue
        given = defaultdict(str, {fold(name): cell(value) for name, value in row.values.items()})
        id, texts = given["id"].lower(), _letters(given["a"], given["b"])
        if id in found and texts != shown[id] and texts in every_shown:
            found[id].append(BallotVote("unreadable"))
            faults.append(f"{row.place}: {WRONG_TEXT}")
        elif id in found:
            found[id].append(vote := _vote(given, first_of[id]))
            faults += [f"{row.place}: {fault}" for fault in _faults(given, vote)]
        elif id and (_ID.fullmatch(id) or read_choice(given["keep"])):
            strangers.append(f"`{id}` ({row.place})")
        else:
            faults.append(f"{row.place}: there is no ballot's `id`")
    if strangers:
        raise InputError(f"these ballots are not of these answers: {some(strangers)}. Was an id or an answer changed?")
    faults += [f"`{id}` is filled in twice, differently" for id, votes in found.items() if _is_contested(votes)]
    return [(_one_of(found[ballot_id(pair, "old")]), _one_of(found[ballot_id(pair, "new")])) for pair in pairs], faults


def _is_contested(votes: Sequence[BallotVote]) -> bool:
    return _one_of(votes).state == "unreadable" and all(vote.state != "unreadable" for vote in votes)


def _flat(fields: Sequence[tuple[str, Json]]) -> Iterator[tuple[str, Json]]:
    """A model may nest the ratings, by scale or by passage."""
    for name, value in fields:
        yield fold(name), value
        for inner, mark in value.items() if isinstance(value, dict) else ():
            yield from ((fold(name + inner), mark), (fold(inner + name), mark))


def read_reply(reply: Reply) -> dict[str, Json]:
    """The fields of a ballot. Where the call failed they stay blank."""
    if reply.status in NO_REPLY:
        return {"rationale": reply.fault}
    text = separate_reasoning(reply.text).answer.strip()
    stated = [(_FIELDS[name], value) for name, value in _flat(read_fields(text) or [("keep", text)]) if name in _FIELDS]
    choices = {read_choice(cell(value)) for name, value in stated if name == "keep"}
    if not reply.ok or len(choices) != 1 or None in choices:
        return {"keep": "unreadable", "rationale": reply.fault or text}
    return {name: dumps(value) if isinstance(value, dict | list) else value for name, value in stated}


def fill_in(ballots: Sequence[Mapping[str, Json]], judge: ModelLike, replies: ReplyCache) -> list[dict[str, Json]]:
    """One failed call leaves its ballot blank. A judge that has stopped answering stops the run."""
    model, limit = as_chat_model(judge), min(_MOST_FAILURES_IN_A_ROW, len(ballots))
    failures: list[Reply] = []

    def fill(ballot: Mapping[str, Json]) -> dict[str, Json]:
        parts = {name: quoted(ballot[name]) for name in ("prompt", "a", "b")}
        messages = fill_prompt(load_toml(__file__, "requests.toml")["judge"], **parts)
        temperature = model.settings.temperature or 0
        reply = replies.ask(model, messages, purpose=ballot["id"], question=ballot["prompt"], temperature=temperature)
        so_far = failures[:] = [*failures, reply] if reply.status in NO_REPLY else []
        if len(so_far) >= limit:
            raise ModelError(f"the judge: {replies.failure(model, reply)}")
        return {**ballot, **read_reply(reply)}

    return at_once(fill, ballots, model.settings.concurrency)
