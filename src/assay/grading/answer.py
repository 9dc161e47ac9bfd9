"""The text that is graded: what its reader sees, up to where the model runs on, or the answer field of its JSON."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from assay.core.comparison import Equivalence
from assay.core.jsontext import Json, as_text, loads, number_text
from assay.core.verdict import Span
from assay.grading.words import NOTHING, listed, plain_tokens, table, tagged
from assay.text.markup import blank_matches
from assay.text.reasoning import blank_reasoning

_UNSEEN = re.compile(r"~~[^~\n]{1,200}~~|<!--[^<>]{0,2000}-->")
_IS_FULL_WIDTH = re.compile("[\uff01-\uff5e]")
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F) if chr(code) not in "，；"}
_OPENING = re.compile(r'\{\s*"')
_MAX_TRIES = 8
_NEXT_TURN = re.compile(
    r"""^[ \t]*[#*\[]{0,4}[ ]?
        (?:(?:Question|Problem|Exercise)(?:[ ]?\#?\d{1,3})?|Q|User|USER|Human|Instruction)[*\]]{0,2}:
      | <\|(?:im_start|im_end|user|eot_id|start_header_id|endoftext)\|> | <(?:start|end)_of_turn> | \[INST\] | </s>""",
    re.VERBOSE | re.MULTILINE,
)
# A marked answer, and then a paragraph that asks something and goes on to answer it.
_NEXT_PROBLEM = re.compile(
    r"(?:[Aa]nswer(?: is|:)|\\boxed|####|^A:)[^\n]{1,80}\n\n(?=([^\n?]{20,600}\?) *\n(\(?A[).] )?)", re.MULTILINE
)
_TABLE_ROW = re.compile(r"^\|.*\| *$", re.MULTILINE)
_WORD = re.compile(r"\w+")
_OPENING_WORDS = 12

SEVERAL = Equivalence(False, "it gives more than one answer", "hedged")
DENIED = Equivalence(False, "it denies the right answer", "denied")
NO_ANSWER = Equivalence(None, "it does not commit to an answer of the reference's kind", "no_answer")
AMBIGUOUS = Equivalence(None, "it does not show which of its values is the answer", "ambiguous_answer")
NAME_FORM = Equivalence(True, "it is a shorter or longer form of the name, which two people may share")
OTHER_ORDER = Equivalence(None, "it gives the same items in another order, which may matter", "other_order")


@dataclass(frozen=True)
class Grade:
    outcome: Equivalence
    span: Span | None = None
    """Where the answer stands in the text."""
    said: str = ""
    certain: bool = True
    """False where other words of the answer, or another choice of its value, could overturn the outcome."""


def visible(text: str) -> str:
    """The text at its own length, with hidden reasoning and struck-out words blanked."""
    if not text.isascii() and _IS_FULL_WIDTH.search(text):
        text = text.translate(_FULL_WIDTH)
    if "~~" in text or "<!--" in text:
        text = blank_matches(_UNSEEN, text)
    if "-|" in text or "- |" in text:  # the bars of a table are no absolute values
        text = _TABLE_ROW.sub(lambda row: f" {row[0].rstrip()[1:-1].replace('|', ':')}".ljust(len(row[0])), text)
    return blank_reasoning(text.replace(" , ", ",  "))


def run_ons(text: str, question: str | None) -> Iterator[tuple[int, bool]]:
    """Where a question or a turn starts that the model made up, and whether it may only reword the real one."""
    asked = _WORD.findall((question or "").lower())
    if asked and "?" in text and (problem := _NEXT_PROBLEM.search(text)) and _is_new_problem(problem, asked):
        yield problem.end(), True
    for turn in islice(_NEXT_TURN.finditer(text), _MAX_TRIES):
        line = text[turn.end() : turn.end() + 200].lstrip(" *\n").partition("\n")[0]
        words = _WORD.findall(line.lower())[:_OPENING_WORDS]
        is_repeated, is_first = bool(words) and " ".join(words) in " ".join(asked), not text[: turn.start()].strip()
        if is_first and asked and words and not is_repeated:  # it works by asking itself questions
            return
        if not (is_first or is_repeated):
            yield turn.start(), not asked or 2 * len(set(words) & set(asked)) > len(set(words))


def _is_new_problem(problem: re.Match[str], asked: list[str]) -> bool:
    """It has options, or two figures and mostly new words. A model that asks itself says "I", "but" or "wait"."""
    words, known = _WORD.findall(problem[1].lower()), {*asked, *_WORD.findall(problem.string[: problem.end()].lower())}
    is_new = [word not in known for word in words if len(word) > 3]
    has_matter = problem[2] or (sum(map(str.isdigit, words)) > 1 and 2 * sum(is_new) >= len(is_new))
    opener = next(tagged(plain_tokens(problem[1], 0, len(problem[1]))), NOTHING)
    is_own = opener.tags & {"contrast", "rethinking", "concluding"} or listed("plain", "speaker").intersection(words)
    return bool(has_matter) and any(is_new) and not is_own


class Field(NamedTuple):
    text: str
    span: Span


def answer_field(text: str) -> Field | None:
    """The answer in the JSON object that ends the text: the field named for it, or the only field."""
    end = text.rfind("}") + 1
    if not end or '":' not in text or len(text[end:].strip("` \n")) > 0:
        return None
    for opening in islice(_OPENING.finditer(text, 0, end), _MAX_TRIES):
        record = read_json(text[opening.start() : end])
        if isinstance(record, dict):
            return _field(record, text, (opening.start(), end))
    return None


def read_json(text: str) -> Json:
    try:
        return loads(text)
    except ValueError:
        return None


def _field(record: dict[str, Json], text: str, span: Span) -> Field:
    names = {name.lower().replace(" ", "_"): name for name in record}
    known = (names[name] for name in table("words")["json_keys"].split() if name in names)
    lone = len(record) == 1 and listed("words", "other_keys").isdisjoint(next(iter(names)).split("_"))
    key = next(known, next(iter(record)) if lone else None)
    if key is None or record[key] is None:
        return Field("", span)
    value = record[key]
    if isinstance(value, dict) and value:
        return _field(value, text, span)
    written = number_text(value) if isinstance(value, float) else as_text(value)
    unit = next((record[names[name]] for name in ("unit", "units", "currency") if name in names), None)
    spelled = json.dumps(value, ensure_ascii=False)[1:-1] if isinstance(value, str) else written
    named = text.find(json.dumps(key, ensure_ascii=False), *span)
    at = text.find(spelled, named + len(key) + 2, span[1]) if named >= 0 else -1
    span = (at, at + len(spelled)) if at >= 0 else span
    return Field(f"{written} {unit}" if isinstance(unit, str) else written, span)
