"""How often each rule of the style floor passes edited human prose, and a chat model's summaries beside it.

python -m benchmarks.style [HANDBOOK]

HANDBOOK is the folder of English pages of Debian's `debian-handbook` package.
"""

import html
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from assay.checks.style import RULES, Style
from assay.reports.blocks import table
from assay.reports.text import sections_text
from assay.text.sentences import sentences
from benchmarks.common import SHARED, held_out, read_rows

HANDBOOK = Path("/usr/share/doc/debian-handbook/html/en-US")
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


def _handbook(folder: Path) -> Iterator[Passage]:
    for page in sorted(folder.glob("*.html")):
        found = re.findall(r'<div class="para">(.*?)</div>', page.read_text("utf-8"), re.DOTALL)
        plain = (html.unescape(re.sub(r"<[^>]+>", "", re.sub(r"</?code[^>]*>", "`", one))) for one in found)
        yield from _passages(page.name, (" ".join(one.split()) for one in plain))


def corpora(handbook: Path) -> dict[str, list[Passage]]:
    """The news articles come without their paragraph breaks, so they are given one every four sentences."""
    rows = read_rows(SHARED / "data" / "grounding" / "ragtruth_summary.jsonl")
    news = []
    for group, article in {row["group"]: row["sources"][0] for row in rows}.items():
        said = [article[start:end] for start, end in sentences(article)]
        starts = range(0, len(said), SENTENCES_A_PARAGRAPH)
        news += _passages(group, (" ".join(said[start : start + SENTENCES_A_PARAGRAPH]) for start in starts))
    summaries = [{"group": row["group"], "text": row["answer"]} for row in rows]
    return {"news": news, "handbook": list(_handbook(handbook)), "model summaries": summaries}


def main(handbook: Path) -> None:
    style, columns = Style(), []
    for name, passages in corpora(handbook).items():
        found = [{fault.code for fault in style.faults(one["text"])} for one in passages if held_out(one)]
        broken = Counter(rule for rules in found for rule in rules)
        passed = [*(len(found) - broken[rule] for rule in RULES), sum(not rules for rules in found)]
        columns.append([f"{name} ({len(found)})", *(f"{count / len(found):.0%}" if found else "-" for count in passed)])
    headings, *rows = zip(["passes", *RULES, "all rules"], *columns, strict=True)
    print(sections_text([table(headings, rows)]))


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else HANDBOOK)
