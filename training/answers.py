"""Every labelled answer, from the project's own data and the public sets, and the split that each belongs to."""

import hashlib
import random
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from benchmarks.common import SHARED, held_out, read_rows
from training import scenes

Split = Literal["train", "calibration", "test"]

DATA = Path(__file__).with_name("data")
# Whole writers and whole sets are held out, since a model learns its writer.
_WRITERS: dict[str, Split] = {
    **dict.fromkeys(("concierge", "analyst", "abroad", "assistant-b"), "calibration"),
    **dict.fromkeys(("helpdesk", "researcher", "assistant-d", "assistant-e"), "test"),
}
_WHOLLY_HELD_OUT = ("wice", "expertqa")
_FAULTS = {"N": "unsupported", "Baseless Info": "unsupported", "C": "contradicted", "Conflict": "contradicted"}


@dataclass(frozen=True)
class Labelled:
    id: str
    set: str
    group: str
    split: Split
    answer: str
    sources: list[Any]
    right: bool
    turns: list[tuple[str, str]] = field(default_factory=list)
    marks: list[scenes.Mark] = field(default_factory=list)
    """A fault is `unsupported`, `contradicted` or, where its data does not say which, `fault`."""
    is_fully_marked: bool = False
    """Whether what claims nothing and what reports an action are marked too."""
    language: str = "en"
    has_system: bool = False

    def case(self) -> dict[str, Any]:
        turns = [{"role": role, "content": content} for role, content in self.turns]
        question = turns.pop()["content"] if turns and turns[-1]["role"] == "user" else None
        fields = {"id": self.id, "question": question, "answer": self.answer, "sources": self.sources}
        return fields | {"history": turns, "open_sources": [0] if self.has_system else []}


def labelled_answers() -> list[Labelled]:
    own = (row for path in sorted(DATA.glob("*.txt")) for row in _of_scenes(path))
    return [*own, *_of_pairs(), *_of_assistants(), *_of_public_sets()]


def _of_scenes(path: Path) -> Iterator[Labelled]:
    """For measuring, an exchange gives its right answer and one wrong one. For training it gives them all."""
    split = _WRITERS.get(path.stem, "train")
    for exchange in scenes.read(path):
        draw, slots = random.Random(exchange.id), range(exchange.slots)
        choices: list[tuple[int, ...]] = [(slot,) for slot in slots]
        if split != "train":
            choices = draw.sample(choices, min(len(choices), 1))
        elif len(slots) > 2:
            choices = [*draw.sample(choices, min(len(choices), 3)), tuple(draw.sample(slots, (len(slots) + 1) // 2))]
        sources = [exchange.system, *exchange.sources] if exchange.system else exchange.sources
        for wrong in [(), *choices]:
            answer, marks = exchange.answer(wrong)
            if answer.strip():
                name = "-".join([exchange.id, "wrong" if wrong else "right", *map(str, wrong)])
                row = Labelled(
                    name, path.stem, exchange.group, split, answer, sources, not wrong, exchange.turns, marks
                )
                yield replace(row, is_fully_marked=True, language=exchange.language, has_system=bool(exchange.system))


def _of_row(row: dict[str, Any], name: str, split: Split, fault: str = "fault") -> Labelled:
    turns = [(turn["role"], turn["content"]) for turn in row.get("history") or ()]
    turns += [("user", row["question"])] if row.get("question") else []
    spans = row.get("wrong_spans") or ()
    marks = [(start, end, _FAULTS.get(" ".join(kind).partition(" ")[2], fault)) for start, end, *kind in spans]
    answer, sources, language = row["answer"], row["sources"], row.get("lang", "en")
    return Labelled(
        row["id"], name, row["group"], split, answer, sources, row["right"], turns, marks, language=language
    )


def _of_pairs() -> Iterator[Labelled]:
    for row in (row for path in sorted(DATA.glob("*.jsonl")) for row in read_rows(path) if row["right"] is not None):
        start = row["answer"].find(row.get("fault") or "\0")
        spans = [(start, start + len(row["fault"]))] if start >= 0 else []
        yield _of_row(row | {"wrong_spans": spans}, "pairs", "train")


def _of_assistants() -> Iterator[Labelled]:
    for row in read_rows(SHARED / "cases" / "assistant_answers.jsonl"):
        writer = f"assistant-{row['id'][0]}"
        yield _of_row(
            row, writer, _WRITERS.get(writer, "train"), "unsupported" if row["kind"] == "invented" else "fault"
        )


def _of_public_sets() -> Iterator[Labelled]:
    for path in sorted((SHARED / "data" / "grounding").glob("*.jsonl")):
        for row in read_rows(path):
            is_fifth = hashlib.sha256(row["group"].encode()).digest()[1] % 5 == 0
            is_test = held_out(row) or path.stem in _WHOLLY_HELD_OUT
            split: Split = "test" if is_test else "calibration" if is_fifth else "train"
            if fault := _FAULTS.get(row.get("nli", "")):
                row["wrong_spans"] = [(0, len(row["answer"]))]
            yield _of_row(row, path.stem, split, fault or "fault")
