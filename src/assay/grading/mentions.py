"""The values that a sentence names, and what it does with each: asserts it, denies it, lists it or only talks of it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Literal, NamedTuple, Protocol

from assay.core.comparison import Equivalence
from assay.grading.question import Question
from assay.grading.words import NOTHING, Sentence, Token, listed, plain_tokens, table, tagged
from assay.text.plain import BOLD, BOX

Stance = Literal["asserted", "denied", "tentative", "unclaimed"]
NEW_CLAUSE = frozenset({"pause", "stop", "contrast", "concluding", "subordinate", "and"})

_TURNS = frozenset({"contrast", "concluding", "retraction", "rethinking"})
_TRAITS = frozenset({"subordinate", "after_contrast", "concluding", "continuing", "total", "aside"})
_MAIN_VERBS = ("is", "are", ":", "=")
_LONGEST_LINK = 40
_LINKS = frozenset({"pause", "and", "alternative", "filler"})
_BESIDE_OR = frozenset({"filler", "maybe", "linking", "copula", "pause", "stop", "function", "preposition"})
_BREAKDOWN = re.compile(r"(?: [a-z]+){0,2}(?::| —) ")
_ENDS_IN_YEAR = re.compile(r"\b(?:1\d|20)\d\d\Z")
_PART_OF = re.compile(r"%|/|half|third|quarter")


@dataclass
class Mention:
    """`start` and `end` are places in the flat text."""

    start: int
    end: int
    value: Any = None
    """What the target that found it made of it."""
    traits: set[str] = field(default_factory=set)
    """Those with a weight in `cues.toml` rank it. "marked" wins outright, and "operand" never does."""
    stance: Stance = "asserted"
    items: list["Mention"] = field(default_factory=list)
    """The members, where it is a list."""
    alternatives: bool = False
    """Whether they are joined by "or"."""

    @property
    def members(self) -> list["Mention"]:
        return self.items or [self]


class Said(NamedTuple):
    mention: Mention
    sentence: Sentence


Judged = tuple[Equivalence, Said | None]


class Expected(Protocol):
    """The reference. It lends its kind to the search for the answer, and its value only to `compare`."""

    @property
    def plural(self) -> bool:
        """Whether the right answer is a list."""

    def mentions(self, sentence: Sentence) -> list[Mention]:
        """In order, and without overlap."""

    def weigh(self, mention: Mention, sentence: Sentence) -> None:
        """Add the traits that come from the question, which is read only when there is a choice to make."""

    def compare(self, mention: Mention, sentence: Sentence) -> Equivalence: ...


@dataclass
class Reach:
    """The forces of the words met so far that still hold."""

    forces: set[str] = field(default_factory=set)
    brackets: int = 0
    since_negation: int = 0
    opens_clause: bool = True
    last_value: Mention | None = None
    """The last value, while the clause goes on."""

    def meet(self, token: Token) -> None:
        tags, forces = token.tags, self.forces
        self.since_negation += "filler" not in tags
        opens, self.opens_clause = self.opens_clause, token.text in "(;,—"
        if token.text in "()":
            self.brackets = max(self.brackets + (1 if token.text == "(" else -1), 0)
            forces -= {"negated", "aside"} if token.text == ")" else set()
        if self.last_value and {"total", "concluding"} <= tags:  # "21 km in total" looks back
            self.last_value.traits.add("total")
        elif tags:
            if "belief" in tags and forces & {"negated", "faulted"}:
                forces.add("unclaimed")
            self._end_forces(token)
            forces.update(force for force in table("forces") if tags & listed("forces", force))
            forces.update({"aside"} if opens and "checking" in tags else ())
            self.since_negation *= not tags & listed("forces", "negated")
            if "answer_named" in forces and (tags & {"copula", "linking", "stop"} or token.text == "should be"):
                forces.add("answer_due")

    def _end_forces(self, token: Token) -> None:
        tags, forces = token.tags, self.forces
        if tags & _TURNS or token.text == ";":
            forces -= {"disbelieved", "tentative", "unclaimed", "subordinate"}
        if "pause" in tags or token.text in ("then", ";", "—"):
            forces -= {"conditional", "subordinate", "total"}
        if tags & NEW_CLAUSE:
            self.last_value = None
            forces -= {"unsure", "faulted"}
        if tags & NEW_CLAUSE or "copula" in tags:
            forces.discard("negated")
        # The main verb ends a clause that describes its subject: "the number who came is 5".
        if token.text in _MAIN_VERBS and "describing" in forces:
            forces -= {"subordinate", "describing"}
        if "subordinate" in tags and token.text not in ("because", "since", "although", "though", "while", "whereas"):
            forces.add("describing")

    def judge(self, mention: Mention, sentence: Sentence) -> None:
        boxed = sentence.flat.has(BOX, mention.start) or sentence.flat.has(BOX, mention.end - 1)
        if "computed" in mention.traits:  # working is asserted, whatever story leads up to it
            self.forces -= {"conditional", "negated"} | ({"subordinate"} if "describing" in self.forces else set())
        mention.traits |= self.forces & _TRAITS - ({"concluding"} if "distanced" in mention.traits else set())
        mention.traits |= {"boxed", "marked"} if boxed else {"marked"} if "answer_due" in self.forces else set()
        if self.brackets and sentence.flat.text[sentence.start] != "(" and "label" not in mention.traits:
            mention.traits.add("bracketed")
        stance = self._boxed_stance() if boxed else self._stance(sentence, mention.start)
        mention.stance = "unclaimed" if sentence.text.endswith("?") else stance
        self.since_negation += 1
        self.last_value, self.opens_clause = mention, False
        if mention.stance == "asserted" and {"marked", "after_copula"} <= mention.traits:
            self.forces -= {"answer_named", "answer_due"}

    def _boxed_stance(self) -> Stance:
        """A box is a commitment, whatever doubts lead up to it."""
        if ("negated" in self.forces and self.since_negation <= 1) or "disbelieved" in self.forces:
            return "denied"
        return "unclaimed" if "unsure" in self.forces or {"conditional", "unclaimed"} <= self.forces else "asserted"

    def _stance(self, sentence: Sentence, start: int) -> Stance:
        if self.forces & {"unclaimed", "conditional"}:
            return "unclaimed"
        if self.forces & {"negated", "disbelieved"}:
            return "denied"
        is_overcome = "after_contrast" in self.forces
        doubts = (token for token in sentence.tokens if "unsure" in token.tags) if "unsure" in sentence.tags else ()
        is_unsure = any(token.start > start or not is_overcome for token in doubts)
        return "tentative" if "tentative" in self.forces or is_unsure else "asserted"


def read_stances(
    sentence: Sentence, mentions: list[Mention], question: Question | None = None, *, plural: bool = False
) -> list[Mention]:
    """The mentions, with lists joined into one, each with its stance and traits."""
    negated_question = "negated_verb" in sentence.tags and question is not None and question.asks("negated")
    mentions = list(_joined(sentence, mentions, plural))
    parts = _interleave(sentence, mentions)
    reach = Reach()
    for index, part in enumerate(parts):
        if isinstance(part, Token):
            reach.meet(part)
            continue
        before, after = (_neighbour(parts, index, step) for step in (-1, 1))
        _note_place(part, before, after, sentence)
        reach.judge(part, sentence)
        _note_what_follows(part, parts[index + 1 : index + 5], negated_question)
        is_example = "example" in before.tags and "phrase" not in part.traits
        if is_example or ("condition" in after.tags and "contrast" in sentence.tags):
            part.stance = "unclaimed"
        if "marked" in part.traits and "continued" in after.tags:
            part.traits.add("operand")
    _note_operands(sentence, mentions)
    _note_breakdown(sentence, mentions)
    return mentions


def _link(sentence: Sentence, left: Mention, right: Mention) -> str | None:
    """The word that makes a list of two neighbours: "or", "and", or a bare comma."""
    if right.start - left.end > _LONGEST_LINK:
        return None
    tokens = list(tagged(plain_tokens(sentence.flat.text, left.end, right.start)))
    for index, token in enumerate(tokens):
        if "alternative" in token.tags or (token.text == "/" and len(tokens) == 1):
            nouns = [word for word in tokens[:index] if word.text.isalpha() and not word.tags & {"and", "filler"}]
            loose = all(word.tags & _BESIDE_OR or not word.text.isalpha() for word in tokens[index + 1 :])
            return "or" if loose and len(nouns) <= ("computed" not in right.traits) else None
    boxed = sentence.flat.has(BOX, left.end - 1) and sentence.flat.has(BOX, right.start)
    marks = ";" if boxed or "phrase" in left.traits else ""
    if not all(token.tags & _LINKS or token.text == marks for token in tokens):
        return None
    if any("maybe" in token.tags for token in tokens):
        return "or"
    return "and" if any("and" in token.tags for token in tokens) else "," if tokens or boxed else None


def _joined(sentence: Sentence, mentions: list[Mention], plural: bool) -> Iterator[Mention]:
    links = [_link(sentence, *pair) for pair in pairwise(mentions)]
    start = 0
    for index, link in enumerate([*links, None] if mentions else []):
        if link:
            continue
        items, used = mentions[start : index + 1], links[start:index]
        start = index + 1
        # In "for n = 5, 42 is the sum" the comma only ends a phrase.
        goes_on = any(map(str.isalpha, sentence.flat.text[items[-1].end : min(items[-1].end + 3, sentence.end)]))
        if not used or (used == [","] and goes_on and not plural and not sentence.flat.has(BOX, items[0].start)):
            yield from items
        else:
            traits = set.intersection(*(item.traits for item in items))
            yield Mention(items[0].start, items[-1].end, traits=traits, items=items, alternatives="or" in used)


def _interleave(sentence: Sentence, mentions: list[Mention]) -> list[Token | Mention]:
    parts: list[Token | Mention] = []
    words, at = sentence.words, 0
    for mention in [*mentions, None]:
        start = at
        while at < len(words) and (mention is None or words[at].end <= mention.start):
            at += 1
        parts += tagged(words[start:at])
        if mention:
            parts.append(mention)
            while at < len(words) and words[at].start < mention.end:
                at += 1
    return parts


def _neighbour(parts: list[Token | Mention], index: int, step: int) -> Token:
    """The nearest word on one side that is more than a filler."""
    for at in range(index + step, index + 6 * step, step):
        part = parts[at] if 0 <= at < len(parts) else NOTHING
        if isinstance(part, Mention):
            return Token("value", part.start, part.end, frozenset({"value"}))
        if "filler" not in part.tags and part.text not in (".", "。", "!", ")"):
            return part
    return NOTHING


def _note_place(mention: Mention, before: Token, after: Token, sentence: Sentence) -> None:
    opens = not before.text or bool(before.tags & (NEW_CLAUSE | {"rethinking", "retraction"}))
    closes = not after.text or bool(after.tags & {"pause", "stop", "subordinate"}) or after.text == "("
    traits = {
        "bold": sentence.flat.has(BOLD, mention.start) and after.text != ":",
        "alone": not before.text and closes and after.text != ":",
        "after_copula": before.tags & {"copula", "linking", "rethinking", "retraction"} or before.text == "which is",
        "subject": opens and "copula" in after.tags and after.text != ":",
        "after_preposition": "preposition" in before.tags,
        "distanced": "distancing" in before.tags and " to " not in sentence.flat.text[mention.start : mention.end],
        "marked": "chosen" in before.tags or "approved" in after.tags,
        "operand": "label" in before.tags,
        "partial": "applied_before" in before.tags or "applied_after" in after.tags,
    }
    mention.traits.update(name for name, holds in traits.items() if holds)


def _note_what_follows(mention: Mention, parts: list[Token | Mention], negated_question: bool) -> None:
    """ "42 is not it", "42 would be a mistake", "Istanbul is often mistaken for it"."""
    linked = False
    for part in parts:
        if isinstance(part, Mention) or not (part.tags or part.text in ".。"):
            return
        denies = "rejected" in part.tags or ("negated_verb" in part.tags and not negated_question)
        if (denies and not linked) or (linked and "fault" in part.tags):
            mention.stance = "denied"
        elif (linked and "hearsay" in part.tags) or ("maybe" in part.tags and part.text.startswith("is ")):
            mention.stance = "unclaimed"
        if not (part.tags & {"copula", "linking", "filler"} or part.text in ("would", ")")) or part.text in ":=":
            return
        linked |= bool(part.tags & {"copula", "linking"})


def _note_breakdown(sentence: Sentence, mentions: list[Mention]) -> None:
    """In "45 minutes: 30 to drive and 15 to park", what follows the colon only explains."""
    for index, (whole, part) in enumerate(pairwise(mentions[:-1])):
        between = sentence.flat.text[whole.end : part.start]
        if whole.traits & {"operand", "after_preposition", "symbolic"} or not _BREAKDOWN.match(between):
            continue
        if not any(other.traits & {"total", "concluding", "marked"} for other in mentions[index + 1 :]):
            for other in mentions[index + 1 :]:
                other.traits.add("aside")
        return


def _note_operands(sentence: Sentence, mentions: list[Mention]) -> None:
    """What is added, multiplied or set equal to something else is working."""
    text = sentence.flat.text
    for left, right in reversed(list(pairwise(mentions))):
        between = list(tagged(plain_tokens(text, left.end, right.start)))
        words = [token.text for token in between]
        if (
            words in (["to"], ["until"])
            and "distanced" in left.traits
            and _ENDS_IN_YEAR.search(text, left.start, left.end)
        ):
            right.traits.add("distanced")  # neither end of a period is more the answer than the other
        is_operator = len(words) == 1 and ("operator" in between[0].tags or words[0] in listed("scanner", "joining"))
        if is_operator or (words == ["of"] and _PART_OF.search(text, left.start, left.end)):
            right.traits.add("operand")
            left.traits.add("operand")
        in_sum = right.traits & {"continues", "operand"} and any(word in "=≈+-−*×·/÷x" for word in words)
        if in_sum and not any(token.tags & (NEW_CLAUSE - {"stop"}) for token in between):
            left.traits.add("operand")
