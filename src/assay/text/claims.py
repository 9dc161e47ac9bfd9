"""What an answer asserts, by rule. Greetings, questions, plans and admissions that nothing was found assert nothing."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

from assay.core.verdict import Span
from assay.text.citations import blank_marks
from assay.text.facts import Fact
from assay.text.facts.reader import read_facts
from assay.text.lexicon import load_table
from assay.text.markup import blank, blank_matches, squeeze
from assay.text.sentences import sentences, trim
from assay.text.statements import Role, Statement, statements
from assay.text.words import fold, read_words, senses_of, word_list

_EDGES = " \t\r\n,;:—–"
_FRAGMENT_WORDS = 7


@dataclass(frozen=True, slots=True)
class Claim:
    span: Span
    text: str
    """The text of the span with markup, citation marks and framing blanked out, so that offsets still hold."""
    role: Role | Literal["yes", "no"] = "sentence"
    """A "yes" or "no" asserts or denies the question."""
    label: str = ""
    """What it is about: its heading and lead-in, or its row and column."""

    def reading(self) -> str:
        """The claim as a sentence. A fragment takes in its label, without which it says little."""
        text = squeeze(self.text).rstrip(":")
        is_fragment = self.role == "cell" or len(text.split()) <= _FRAGMENT_WORDS
        text = f"{self.label}: {text}" if self.label and is_fragment else text[:1].upper() + text[1:]
        return text if text.endswith((".", "!", "?", '"', "”", "。")) else f"{text}."


@cache
def pattern(name: str) -> re.Pattern[str]:
    """A pattern of `claims.toml`."""
    table = load_table("claims.toml")
    source = re.sub(r"\{([a-z]+)\}", lambda part: f"(?:{table['parts'][part[1]]})", table["patterns"][name])
    return re.compile(source, re.VERBOSE | re.IGNORECASE)


def claims(answer: str, question: str | None = None, ids: Collection[str] = ()) -> list[Claim]:
    """The claims of an answer, in order. A heading that only repeats the question is none.

    `ids` are the names by which the answer may cite its sources.
    """
    asked = senses_of(question or "")
    body = blank_matches(pattern("letter"), blank_marks(answer, ids))
    return [claim for statement in statements(body) for claim in _claims_in(statement, asked)]


def _claims_in(statement: Statement, asked: frozenset[str]) -> Iterator[Claim]:
    if statement.role in ("code", "cell"):
        if statement.text.strip("{}[]();,-–— "):
            yield Claim(statement.span, statement.text, statement.role, statement.label)
        return
    text, start = blank_matches(pattern("framing"), statement.text), statement.span[0]
    denial = pattern("denial").match(text)
    if (reply := denial or pattern("agreement").match(text)) and (span := trim(text, reply.span(), f"{_EDGES}.!-")):
        yield Claim((start + span[0], start + span[1]), text[span[0] : span[1]], "no" if denial else "yes")
        text = " " * reply.end() + text[reply.end() :]
    label = statement.label and squeeze(blank_matches(pattern("framing"), statement.label)).strip(_EDGES)
    label = "" if not label or _is_small_talk(label) else label
    for begin, end in _asserted(text, asked if statement.role == "heading" else frozenset()):
        yield Claim((start + begin, start + end), text[begin:end], statement.role, label)


def _asserted(text: str, given: frozenset[str]) -> Iterator[Span]:
    """The runs of clauses that assert something."""
    turns = [turn.span() for turn in pattern("turn").finditer(text)]
    clauses = list(zip([0, *(end for _, end in turns)], [*(start for start, _ in turns), len(text)], strict=True))
    runs: list[Span] = []
    joined = False
    for start, end in clauses:
        clause = text[start:end]
        # Inside a run, a clause of small words ("but it is not") belongs to the claim before it.
        keeps = not _claims_nothing(clause) and (
            not _is_small_talk(clause, given) or (joined and not _is_courtesy(clause))
        )
        if keeps and joined:
            runs[-1] = (runs[-1][0], end)
        elif keeps:
            runs.append((start, end))
        joined = keeps
    yield from (span for run in runs if (span := trim(text, run, _EDGES)))


def _claims_nothing(clause: str) -> bool:
    if clause.rstrip(" \"”')").endswith(("?", "？")):
        return not pattern("leading_question").search(clause)
    return any(pattern(name).search(clause) for name in ("abstention", "referral", "pleasantry", "plan"))


def _is_courtesy(clause: str) -> bool:
    return any(fold(word.text) in ("i", "me", "thanks", "thank", "please") for word in read_words(clause))


def _is_small_talk(clause: str, given: frozenset[str] = frozenset()) -> bool:
    words = (word for word in read_words(blank_matches(pattern("courtesy"), clause)) if word.counts)
    return all(fold(word.text) in word_list("small_talk") or word.sense in given for word in words)


_PRONOUNS = frozenset({"i", "you", "we", "they", "it", "he", "she", "there"})
_DETERMINERS = frozenset({"the", "a", "an", "my", "your", "our", "this", "that", "these", "those"})
_PREDICATE_ENDINGS = ("ed", "ble", "free", "open", "safe", "valid")
_PREDICATE_OPENINGS = _DETERMINERS | {"be", "have", "get", "come", "include", "in", "on", "part", "still"}
_SECOND_PERSON = {"i": "you", "my": "your", "me": "you", "am": "are", "you": "we", "your": "our", "i'm": "you're"}


def asserted(claims: Iterable[Claim], question: str) -> Iterator[Claim]:
    """The claims, with each "yes" or "no" written out. One that answers no such question is only a manner."""
    for claim in claims:
        if claim.role not in ("yes", "no"):
            yield claim
        elif statement := as_statement(question, affirmed=claim.role == "yes"):
            yield replace(claim, text=statement)


def _last_question(text: str) -> str:
    """The last sentence that asks something, or else the last sentence."""
    found = [text[start:end] for start, end in sentences(text)]
    return next((sentence for sentence in reversed(found) if sentence.endswith("?")), found[-1] if found else "")


def as_statement(question: str, *, affirmed: bool) -> str | None:
    """None if the question is not one that "yes" or "no" answers."""
    asked = _last_question(question)
    if parts := pattern("polar_question").match(asked):
        verb, words = parts["verb"].lower(), parts["rest"].rstrip("?.! ").split()
        place = _subject_length(words)
        inserted = [verb] * (not affirmed or verb not in ("do", "does", "did")) + ["not"] * (not affirmed)
        words[place:place] = inserted
    elif asked.endswith("?") and not pattern("open_question").match(asked):
        words = pattern("question_tag").sub("", asked).rstrip("? ").split()
        words = words if affirmed else ["it", "is", "not", "true", "that", *words]
    else:
        return None
    return " ".join(_SECOND_PERSON.get(word.lower(), word) for word in words) or None


def _subject_length(words: list[str]) -> int:
    """A guess, which the entailment model forgives where it is a word out."""
    if not words or words[0].lower() in _PRONOUNS:
        return 1
    shortest = 2 if words[0].lower() in _DETERMINERS else 1
    for place, word in enumerate(words[shortest:], shortest):
        if word.endswith(_PREDICATE_ENDINGS) or word in _PREDICATE_OPENINGS:
            return place
    return min(shortest + 1, max(len(words) - 1, 1))


_LIST_MARK = re.compile(r"(?:^|(?<=[.:;] )|(?<=\n))(?:[Ss]tep )?(\d{1,2})[.):](?= +[^\W\d])")
_PERIOD = re.compile(r"(?:19|20)\d\d|[QH][1-4]|FY ?\d+")
_LISTED_WORDS = 4
_COUNTS = ("first", "once", "one", "two", "three")


@dataclass(frozen=True)
class Asides:
    asked: str
    """What the user said. An aside may repeat its figures, and no others."""
    openings: Sequence[str]
    """The patterns that may open a clause of an aside."""
    wholes: Sequence[str]
    """The patterns that a whole clause may fit."""

    def blanked(self, text: str) -> str:
        """The text with spaces in their place, so that spans hold."""
        unnumbered = blank(text, _numbering(text))
        spans = [claim.span for claim in claims(unnumbered) if claim.role != "cell" and self._is_aside(claim.text)]
        return blank(unnumbered, spans)

    def _is_aside(self, sentence: str) -> bool:
        turns = list(pattern("aside_turn").finditer(sentence))
        starts, ends = [0, *(turn.end() for turn in turns)], [*(turn.start() for turn in turns), len(sentence)]
        wholes, may_list = ("lead_in", *self.wholes), False
        for turn, start, end in zip([None, *turns], starts, ends, strict=True):
            clause = sentence[start:end].strip()
            if not any(map(str.isalnum, clause)) or any(pattern(name).match(clause) for name in wholes):
                continue
            opening = next(filter(None, (pattern(name).match(clause) for name in self.openings)), None)
            is_listed = may_list and turn and turn["listing"] and len(clause.split()) <= _LISTED_WORDS
            if not (opening or is_listed) or _asserts(clause[opening.end() if opening else 0 :]):
                return False
            may_list = True
        return all(map(self._is_given, read_facts(sentence)))

    def _is_given(self, fact: Fact) -> bool:
        if _PERIOD.fullmatch(fact.text) or fact.text.lower() in _COUNTS:
            return True
        return re.search(rf"(?<![\w.,]){re.escape(fact.text)}(?![.,]?\w)", self.asked) is not None


def _asserts(clause: str) -> bool:
    """True of "that it has shipped", and not of "whether it has shipped"."""
    inquiry = pattern("inquiring").search(clause)
    return pattern("asserting").search(clause[: inquiry.start()] if inquiry else clause) is not None


def _numbering(text: str) -> list[Span]:
    """The 1, 2, 3 of a list, which may be written on one line."""
    marks = list(_LIST_MARK.finditer(text))
    is_list = len(marks) > 1 and all(int(mark[1]) == number for number, mark in enumerate(marks, 1))
    return [mark.span() for mark in marks] if is_list else []
