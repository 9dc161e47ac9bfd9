"""How often each rule of the `style` check passes news articles, and chat models' summaries of them."""

from collections import Counter
from collections.abc import Iterable, Iterator

from assay.checks.style import RULES, Style
from assay.text.sentences import sentences
from benchmarks.common import SHARED, held_out, read_rows, table_head, table_row

PASSAGE_WORDS = 200
SENTENCES_A_PARAGRAPH = 4

Passage = dict[str, str]


def _passages(group: str, paragraphs: Iterable[str]) -> Iterator[Passage]:
    """Whole paragraphs, as many as it takes to reach the length of a short answer."""
    held: list[str] = []
    for paragraph in paragraphs:
        held.append(paragraph)
        if sum(len(one.split()) for one in held) >= PASSAGE_WORDS:
            yield {"group": group, "text": "\n\n".join(held)}
            held = []


def corpora() -> dict[str, list[Passage]]:
    """The news articles come without their paragraph breaks, so they are given one every four sentences."""
    rows = read_rows(SHARED / "data" / "grounding" / "ragtruth_summary.jsonl")
    news = []
    for group, article in {row["group"]: row["sources"][0] for row in rows}.items():
        said = [article[start:end] for start, end in sentences(article)]
        starts = range(0, len(said), SENTENCES_A_PARAGRAPH)
        news += _passages(group, (" ".join(said[start : start + SENTENCES_A_PARAGRAPH]) for start in starts))
    summaries = [{"group": row["group"], "text": row["answer"]} for row in rows]
    return {"News": news, "Models' summaries": summaries}


def main() -> None:
    style, columns = Style(), []
    for name, passages in corpora().items():
        found = [{fault.code for fault in style.faults(one["text"])} for one in passages if held_out(one)]
        broken = Counter(rule for rules in found for rule in rules)
        passed = [*(len(found) - broken[rule] for rule in RULES), sum(not rules for rules in found)]
        columns.append([name, len(found), *(f"{count / len(found):.0%}" for count in passed)])
    names = ["Rule", "Passages", *(f"`{rule}`" for rule in RULES), "All rules"]
    headings, *rows = zip(names, *columns, strict=True)
    table_head(*headings)
    for row in rows:
        table_row(*row)


if __name__ == "__main__":
    main()
