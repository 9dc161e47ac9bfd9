"""Turns labelled answers into the windows that the model is fitted on, through the product's own reader."""

import gzip
import json
import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

from assay.core.case import Turn
from assay.core.verdict import Span
from assay.models.runtime import Tokenizer
from assay.support.windows import Reading, Tokens, Window, in_parts, tokens_of
from assay.text.document import TextCache
from assay.text.statements import Statement
from assay.text.words import senses_of
from training.answers import Labelled

NO_CLAIM, SUPPORTED, UNSUPPORTED, CONTRADICTED = 1, 2, 4, 8
_ANY = NO_CLAIM | SUPPORTED | UNSUPPORTED | CONTRADICTED
_FAULTS = {"unsupported": UNSUPPORTED, "contradicted": CONTRADICTED, "fault": UNSUPPORTED | CONTRADICTED}
_MAX_TOKENS = 1_400
# How often a pass draws a row. Rows that are many and unlike assistants' answers are drawn less.
_REPEATS = {
    "infotabs": 0.5,
    "fool_me_twice": 0.6,
    "begin_wow": 0.7,
    "ragtruth": 1.5,
    "d2t_spans": 1.3,
    "assistant": 1.5,
}
_OTHER_LANGUAGES_REPEAT = 2.5
_UNRELATED = "unrelated"


def augmented(rows: Sequence[Labelled]) -> Iterator[Labelled]:
    """Adds what the writers left out: stray passages among the sources, and sources that are no help."""
    own = [row for row in rows if row.is_fully_marked and row.set != "intent"]
    for row in rows:
        draw = random.Random(row.id)
        if not row.is_fully_marked or row.set == "intent":
            yield row
            continue
        others = [other for other in draw.sample(own, 6) if other.group != row.group]
        strays = [draw.choice(other.sources) for other in others if other.sources]
        if draw.random() < 0.12:
            cut = draw.randrange(len(strays) + 1)
            row = replace(row, sources=[*strays[:cut], *row.sources, *strays[cut:]])
        yield row
        if row.right and draw.random() < 0.15:
            yield replace(row, id=f"{row.id}-{_UNRELATED}", sources=strays[: draw.randrange(3)], right=False)


def windows_of(row: Labelled, cache: TextCache) -> Iterator[Window]:
    sources = cache.sources(row.sources)
    answer = cache.document(row.answer, sources)
    reading = Reading(answer, sources, [Turn(role=role, content=content) for role, content in row.turns])
    statements, draw = answer.statements, random.Random(f"{row.id} windows")
    if row.split == "train" and row.marks and len(statements) > 1 and not row.id.endswith(_UNRELATED):
        faulty = [place for place, one in enumerate(statements) if _fault_of(row, one)]
        last = draw.choice(faulty or range(len(statements)))
        if (chance := draw.random()) < 0.08:  # as a stream reads it
            statements = statements[: last + 1]
        elif chance < 0.16:  # as a second look does
            statements = statements[last : last + 1]
    return map(reading.window, in_parts(statements))


def _overlap(span: Span, other: Sequence[Any]) -> int:
    return int(min(span[1], other[1]) - max(span[0], other[0]))


def _is_marked(row: Labelled, statement: Statement, tag: str) -> bool:
    return sum(max(_overlap(statement.span, one), 0) for one in row.marks if one[2] == tag) * 2 > len(statement.text)


def _fault_of(row: Labelled, statement: Statement) -> int:
    """A fault that only leaves words out has an empty mark, which counts where it touches."""
    touching = (one for one in row.marks if _overlap(statement.span, one) >= (1 if one[0] < one[1] else 0))
    found = [_FAULTS[one[2]] for one in touching if one[2] in _FAULTS]
    return max(found, default=0)


def _classes(row: Labelled, statement: Statement, *, is_located: bool) -> int:
    if _is_marked(row, statement, "n"):
        return NO_CLAIM
    if row.id.endswith(_UNRELATED):
        return _ANY if statement.role == "heading" else SUPPORTED | UNSUPPORTED
    if fault := _fault_of(row, statement):
        return fault
    if not (row.right or is_located):
        return _ANY
    if _is_marked(row, statement, "open"):
        return UNSUPPORTED
    is_claim = row.is_fully_marked or len(statement.text) >= len(row.answer) - 1
    return SUPPORTED if is_claim and statement.role not in ("heading", "code") else SUPPORTED | NO_CLAIM


def _nearest(window: Window, statement: Statement) -> int:
    """The passage that clearly shares most words. The model learns from these to name one where none does."""
    senses = senses_of(statement.text)
    shared = [len(senses & senses_of(f"{passage.key} {passage.text}")) for passage, _ in window.passages]
    second, best = sorted([0, 0, *shared])[-2:]
    return shared.index(best) if best >= 2 and best > second else -1


def example_of(row: Labelled, window: Window, tokens: Tokens, *, is_alone: bool) -> dict[str, Any]:
    faults = [] if row.id.endswith(_UNRELATED) else [mark for mark in row.marks if mark[2] in _FAULTS]
    is_whole = any(end - start >= len(row.answer) - 1 for start, end, _ in faults) and not row.is_fully_marked
    classes = [_classes(row, one, is_located=bool(faults)) for one in window.statements]
    has_spans = (row.right or bool(faults)) and not is_whole
    faulty = [
        int(any(_overlap(span, one) > 0 for one in faults)) if span[0] < span[1] else -1 for span in tokens.characters
    ]
    claims = sum(one == SUPPORTED | UNSUPPORTED for one in classes)
    repeat = next((value for name, value in _REPEATS.items() if row.set.startswith(name)), 1.0)
    repeat *= 1 if row.language == "en" else _OTHER_LANGUAGES_REPEAT
    return {
        "repeat": repeat * (1.3 if row.right and row.is_fully_marked else 1),
        **{key: getattr(tokens, key) for key in ("ids", "hints", "statements", "passages")},
        "classes": classes,
        "has_fault": not row.right and not faults and is_alone and (claims > 1 or not row.is_fully_marked),
        "faulty": faulty if has_spans else [],
        "action": [int(_is_marked(row, one, "did")) for one in window.statements] if row.is_fully_marked else [],
        "evidence": [
            _nearest(window, one) if allowed & (SUPPORTED | CONTRADICTED) and has_spans else -1
            for one, allowed in zip(window.statements, classes, strict=True)
        ],
    }


def prepare(rows: Sequence[Labelled], tokenizer: Tokenizer, target: Path, share: float) -> None:
    """Writes the windows of the training rows. A CPU has time for only a `share` of them."""
    draw, partial = random.Random(0), target.with_suffix(".partial")
    with gzip.open(partial, "wt", 3) as file:
        for _, group in groupby(augmented([row for row in rows if row.split == "train"]), key=lambda row: row.group):
            cache = TextCache()
            for row in (row for row in group if draw.random() < share):
                windows = list(windows_of(row, cache))
                for window in windows:
                    if len((tokens := tokens_of(window, tokenizer)).ids) <= _MAX_TOKENS:
                        print(json.dumps(example_of(row, window, tokens, is_alone=len(windows) == 1)), file=file)
    partial.replace(target)
