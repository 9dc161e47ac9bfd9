"""Finding what an erasure takes and where its text is repeated, erasing it, and logging that it was done."""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

from assay.core.jsontext import Json
from assay.ledger import events, search, tree
from assay.ledger.database import Transaction
from assay.ledger.events import REDACTION, STEP, TURN, VERDICT, Event
from assay.ledger.leaves import TERM_BYTES, seal
from assay.ledger.merkle import HASH_BYTES
from assay.ledger.signed_notes import ProofError
from assay.ledger.tree import PAGE, EntryReader, EntryRow, pages

ERASED_OPENING = "erased_batch_opening"
"""The tag of a redaction that took the first verdict of a batch."""

_REST_OF_DIGEST = HASH_BYTES - TERM_BYTES
_SPOKEN_FIELDS = {"question", "answer", "content", "text", "prompt", "arguments", "result"}
_SHORTEST_TELLING_TEXT = 12
"""Characters. A shorter text, such as "Yes, please", is in many entries by chance."""
_IDENTIFIER = re.compile(r"\d{4}(?:[ -]\d{4}){3}\b|\d(?:[ -]?\d){8,}|(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+")
"""A card number, another long number or an e-mail address, which may be repeated in other words."""
_ESCAPE = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+')
_GAP = r"[\s\-\u2010-\u2015]"
_IN_A_WORD = "[0-9a-z\u00df-\u052f]"
"""In the scripts that put spaces between words."""


@dataclass(frozen=True)
class ErasurePlan:
    entries: list[int]
    """All that the erasure takes."""
    copies: list[int]
    """The other entries that hold a text of theirs, as a later turn does in its history."""
    files: dict[str, int] = field(default_factory=dict)
    """How many lines it takes from each file in which Assay kept a model's replies."""


def erased_run_tag(run: str) -> str:
    """The tag of a redaction that took steps of the run with this random id."""
    return f"erased_run={run}"


def erased_batch_tag(batch: str) -> str:
    """The tag of a redaction that took verdicts of the batch with this random id."""
    return f"erased_batch={batch}"


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("\u2019", "'").casefold()


class Phrase:
    """A text to find as whole words, whatever its case, spaces and hyphens."""

    def __init__(self, text: str) -> None:
        self.squeezed = re.sub(_GAP, "", _folded(text))

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        body = f"{_GAP}*".join(map(re.escape, self.squeezed))
        return re.compile(f"(?!(?<={_IN_A_WORD}){_IN_A_WORD}){body}(?!(?<={_IN_A_WORD}){_IN_A_WORD})")


def phrases_of(texts: Iterable[str]) -> list[Phrase]:
    return [phrase for phrase in map(Phrase, texts) if phrase.squeezed]


def _values(value: Json, spoken: str = "") -> Iterator[tuple[str, str]]:
    """Each text, whole number and key, with the spoken field that it lies in, if it does."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield "", name
            yield from _values(item, spoken or (name if name in _SPOKEN_FIELDS else ""))
    elif isinstance(value, list):
        for item in value:
            yield from _values(item, spoken)
    elif type(value) in (str, int):
        yield spoken, str(value)
        if isinstance(value, str) and "\\" in value:  # JSON inside a text, as a call's arguments are, has escapes
            yield "", _ESCAPE.sub(lambda escape: json.loads(f'"{escape[0]}"'), value)


def holds(stored: object, phrases: Sequence[Phrase]) -> bool:
    text = stored.decode(errors="replace") if isinstance(stored, bytes) else ""
    with suppress(ValueError, RecursionError):  # a row that was tampered with is searched as it stands
        text = "\0".join(value for _, value in _values(json.loads(text)))
    squeezed = re.sub(_GAP, "", text := _folded(text))
    return any(phrase.squeezed in squeezed and phrase.pattern.search(text) for phrase in phrases)


def holding(transaction: Transaction, texts: Iterable[str]) -> list[int]:
    """The entries that hold any of the texts, in their own content or in a shared source. It reads the whole log."""
    if not (phrases := phrases_of(texts)):
        return []
    found = set()
    for page in pages(range(tree.size(transaction))):
        rows = transaction.run(
            "SELECT entry, content FROM assay_entries WHERE entry BETWEEN ? AND ?", page[0], page[-1]
        )
        found |= {entry for entry, content in rows if holds(content, phrases)}
    sql, after = f"SELECT digest, body FROM assay_parts WHERE digest > ? ORDER BY digest LIMIT {PAGE}", b""
    while rows := transaction.run(sql, after):
        terms = [digest[:TERM_BYTES] for digest, body in rows if holds(body, phrases)]
        found |= {entry for (entry,) in transaction.run_among("SELECT entry FROM assay_terms WHERE term IN (?)", terms)}
        after = rows[-1][0]
    return sorted(found)


def taken_with(transaction: Transaction, indexes: Iterable[int]) -> list[int]:
    """These entries and all that goes with them, less what is erased already.

    A run's step and the verdicts on its attempts repeat each other's text, so any of them takes the whole step.
    """
    tops = climbing = set(indexes)
    sql = f"SELECT parent FROM assay_entries WHERE kind IN ('{VERDICT}', '{STEP}') AND parent >= 0 AND entry IN (?)"
    while climbing := {parent for (parent,) in transaction.run_among(sql, list(climbing))} - tops:
        tops = tops | climbing
    family = search.with_descendants(transaction, tops)
    sql = "SELECT entry FROM assay_entries WHERE erased_by IS NULL AND entry IN (?)"
    return sorted({entry for (entry,) in transaction.run_among(sql, [*family, *_loose_turns(transaction, family)])})


def _loose_turns(transaction: Transaction, indexes: Sequence[int]) -> list[int]:
    """Items that were added to a conversation have no verdict, so they go with any turn of that conversation."""
    turns = f"assay_terms t JOIN assay_entries e ON e.entry = t.entry WHERE e.kind || '' = '{TURN}'"
    terms = {term for (term,) in transaction.run_among(f"SELECT t.term FROM {turns} AND t.entry IN (?)", indexes)}
    sql = f"SELECT e.entry FROM {turns} AND e.parent IS NULL AND t.term IN (?)"
    return [entry for (entry,) in transaction.run_among(sql, list(terms))]


def plan(transaction: Transaction, indexes: Iterable[int]) -> ErasurePlan:
    taken, texts = taken_with(transaction, indexes), set[str]()
    for page in pages(taken):
        for row in transaction.run_among("SELECT content FROM assay_entries WHERE entry IN (?)", page):
            with suppress(ValueError, TypeError, RecursionError):
                for text in (text for spoken, text in _values(json.loads(row[0])) if spoken):
                    texts.update(_IDENTIFIER.findall(text), [text] * (len(text) >= _SHORTEST_TELLING_TEXT))
    return ErasurePlan(taken, sorted(set(holding(transaction, texts)) - set(taken)))


def _places(reader: EntryReader, row: EntryRow) -> dict[str, dict[str, Json]]:
    """Where an entry stood in its run or batch. None of this is derived from a case."""
    try:
        content = reader.open(row)[1]
    except ProofError:
        return {}
    match row.kind, content and content.labels, content and content.data:
        case events.STEP, _, {"run": str(run), "step": {"step": int(step)}}:
            return {"steps": {run: [step]}}
        case events.VERDICT, {events.BATCH: [batch], events.OPENS: [*_, name_key]}, _:
            return {"batches": {batch: [row.entry]}, "openings": {batch: [name_key]}}
        case events.VERDICT, {events.BATCH: [batch]}, _:
            return {"batches": {batch: [row.entry]}}
        case events.REDACTION, _, dict(data):  # its reason is erased, and the rest is handed on
            return {name: places for name, places in data.items() if name != "why"}
    return {}


def _redaction(transaction: Transaction, erased: Sequence[int], why: str) -> Event:
    """It keeps the places of what is gone, so that a report or a resume does not take them for work not yet done."""
    reader, kept = EntryReader(transaction), dict[str, dict[str, list[Json]]]()
    for row in chain.from_iterable(map(reader.rows, pages(erased))):
        for name, places in _places(reader, row).items():
            for owner, values in places.items():
                kept.setdefault(name, {}).setdefault(owner, []).extend(values)
    tags = [*map(erased_run_tag, kept.get("steps", ())), *map(erased_batch_tag, kept.get("batches", ()))]
    return Event(REDACTION, {"why": why, **kept}, tags=tags + [ERASED_OPENING] * ("openings" in kept))


def erase(transaction: Transaction, indexes: Iterable[int], why: str) -> list[int]:
    """Returns the entries that were not erased before."""
    if not (erased := taken_with(transaction, indexes)):
        return []
    [redaction] = tree.append(transaction, [seal(_redaction(transaction, erased, why))], erases=erased)
    transaction.run_each(
        "UPDATE assay_entries SET salt = NULL, content = NULL, erased_by = ? WHERE entry = ?",
        [(redaction, entry) for entry in erased],
    )
    terms = {term for (term,) in transaction.run_among("SELECT term FROM assay_terms WHERE entry IN (?)", erased)}
    transaction.run_among("DELETE FROM assay_terms WHERE entry IN (?)", erased)
    # An entry has a term for each shared value that it uses: the start of that value's digest.
    unused = "NOT EXISTS (SELECT 1 FROM assay_terms WHERE term = ?)"
    transaction.run_each(
        f"DELETE FROM assay_parts WHERE digest BETWEEN ? AND ? AND {unused}",
        [(term, term + b"\xff" * _REST_OF_DIGEST, term) for term in terms if isinstance(term, bytes)],
    )
    return erased
