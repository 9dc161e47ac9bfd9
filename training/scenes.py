"""Reads the scene files in `training/data`, whose format is in `training/README.md`.

`python training/scenes.py FILE...` counts what each file holds, and lists its badly formed answers.
"""

import re
import sys
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

_KEYWORD = re.compile(r"^(===|---$|SYSTEM:|SOURCE:|USER:|ASSISTANT:|ANSWER:)", re.MULTILINE)
_SLOT = re.compile(r"\{\{((?:(?!\{\{).)*?) ?(=>|~>) ?((?:(?!\{\{).)*?)\}\}(?!\})", re.DOTALL)
_TAG = re.compile(r"<(/?)(n|did|open|contradicted|unsupported|slot)>")
_FAULTS = {"=>": "contradicted", "~>": "unsupported"}

Mark = tuple[int, int, str]


@dataclass
class Exchange:
    """A conversation and its marked answer, which stands for one right answer and a wrong one for each slot."""

    id: str
    group: str
    language: str
    system: str
    sources: list[str]
    turns: list[tuple[str, str]] = field(default_factory=list)
    marked: str = ""

    @property
    def slots(self) -> int:
        return len(_SLOT.findall(self.marked))

    def answer(self, wrong: Collection[int] = ()) -> tuple[str, list[Mark]]:
        """The answer with the wrong side of the given slots, and the span of each mark in it."""
        numbers = iter(range(self.slots))

        def side(slot: re.Match[str]) -> str:
            fault = _FAULTS[slot[2]]
            return f"<{fault}>{slot[3]}</{fault}>" if next(numbers) in wrong else slot[1]

        tagged = _SLOT.sub(side, self.marked)
        text, marks, opened, at = "", [], {}, 0
        for tag in _TAG.finditer(tagged):
            text += tagged[at : tag.start()]
            at = tag.end()
            if not tag[1]:
                opened[tag[2]] = len(text)
            elif tag[2] in opened:
                marks.append((opened.pop(tag[2]), len(text), tag[2]))
            else:
                raise ValueError(f"{self.id}: </{tag[2]}> closes nothing")
        text += tagged[at:]
        if opened or ("{{" in text and "}}" in text and ("=>" in text or "~>" in text)):
            raise ValueError(f"{self.id}: a tag or slot is not closed, or slots nest")
        return text, marks


def read(path: Path) -> Iterator[Exchange]:
    parts = _KEYWORD.split(path.read_text("utf-8"))
    scenes = exchanges = 0
    scene = current = Exchange("", "", "", "", [])
    for keyword, text in zip(parts[1::2], map(str.strip, parts[2::2]), strict=True):
        if keyword == "===":
            scenes, exchanges = scenes + 1, 0
            scene = current = Exchange("", f"{path.stem}-{scenes}", text.rpartition("|")[2].strip(), "", [])
        elif keyword == "---":
            exchanges += 1
            current = Exchange(
                f"{scene.group}-{exchanges}", scene.group, scene.language, scene.system, [*scene.sources]
            )
        elif keyword == "SYSTEM:":
            current.system = text
        elif keyword == "SOURCE:":
            current.sources.append(text)
        elif keyword == "ANSWER:":
            current.marked = text
            yield current
        else:
            current.turns.append((keyword[:-1].lower(), text))


def main() -> None:
    for path in map(Path, sys.argv[1:]):
        exchanges = list(read(path))
        for exchange in exchanges:
            try:
                for wrong in [(), *((slot,) for slot in range(exchange.slots))]:
                    exchange.answer(wrong)
            except ValueError as error:
                print(f"{error}: {exchange.marked[:80]}")
        scenes, slots = len({each.group for each in exchanges}), sum(each.slots for each in exchanges)
        print(f"{path.name}: {scenes} scenes, {len(exchanges)} right answers, {slots} wrong ones")


if __name__ == "__main__":
    main()
