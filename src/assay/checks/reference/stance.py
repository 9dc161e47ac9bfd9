"""What a sentence does with each value that it names: asserts it, denies it, lists it, or only talks of it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from assay.checks.reference.cues import NOTHING, Token, plain_tokens, tagged
from assay.checks.reference.markup import BOLD, BOX
from assay.checks.reference.mention import Mention, Stance
from assay.checks.reference.passage import Sentence

_LONGEST_LINK = 40
_LINKS = frozenset({"pause", "and", "alternative"})
_BESIDE_OR = frozenset({"filler", "maybe", "linking", "copula", "pause", "stop", "function", "preposition"})
_NEW_CLAUSE = frozenset({"pause", "stop", "contrast", "concluding", "subordinate", "and"})
_PART_OF = re.compile(r"%|/|half|third|quarter")


def read_stances(sentence: Sentence, mentions: list[Mention], *, plural: bool, negated_question: bool) -> list[Mention]:
    """The mentions, with lists joined into one, each with its stance and traits."""
    mentions = list(_joined(sentence, mentions, plural))
    parts = _interleave(sentence, mentions)
    reach = _Reach()
    for index, part in enumerate(parts):
        if isinstance(part, Token):
            reach.meet(part)
            continue
        before, after = (_neighbour(parts, index, step) for step in (-1, 1))
        _note_place(part, before, after, sentence)
        reach.apply(part, sentence)
        if "rejected" in after.tags or ("negated_verb" in after.tags and not negated_question):
            part.stance = "denied"
        reach.pass_by(part)
    _note_operands(sentence, mentions)
    return mentions


def _link(sentence: Sentence, left: Mention, right: Mention) -> str | None:
    """The word that makes a list of two neighbours: "or", "and", or a bare comma."""
    if right.start - left.end > _LONGEST_LINK:
        return None
    tokens = list(tagged(plain_tokens(sentence.flat.text, left.end, right.start)))
    for index, token in enumerate(tokens):
        if "alternative" in token.tags or token.text == "/":
            nouns = [word for word in tokens[:index] if word.text.isalpha() and not word.tags & {"and", "filler"}]
            loose = all(word.tags & _BESIDE_OR or not word.text.isalpha() for word in tokens[index + 1 :])
            return "or" if loose and len(nouns) <= 1 else None
    boxed = sentence.flat.has(BOX, left.end - 1) and sentence.flat.has(BOX, right.start)
    if not all(token.tags & (_LINKS | {"filler"}) or (boxed and token.text == ";") for token in tokens):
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
    opens = not before.text or bool(before.tags & (_NEW_CLAUSE | {"rethinking", "retraction"}))
    closes = not after.text or bool(after.tags & {"pause", "stop", "subordinate"}) or after.text == "("
    traits = {
        "bold": sentence.flat.has(BOLD, mention.start) and after.text != ":",
        "alone": not before.text and closes and after.text != ":",
        "after_copula": before.tags & {"copula", "linking", "rethinking", "retraction"} or before.text == "which is",
        "subject": opens and "copula" in after.tags and after.text != ":",
        "after_preposition": "preposition" in before.tags,
        "distanced": "distancing" in before.tags,
        "marked": "chosen" in before.tags or "approved" in after.tags,
        "operand": before.tags & {"label", "applied_before"} or "applied_after" in after.tags,
    }
    mention.traits.update(name for name, holds in traits.items() if holds)


def _note_operands(sentence: Sentence, mentions: list[Mention]) -> None:
    """What is added, multiplied or set equal to something else is working."""
    text = sentence.flat.text
    for left, right in reversed(list(pairwise(mentions))):
        between = list(tagged(plain_tokens(text, left.end, right.start)))
        operator = len(between) == 1 and "operator" in between[0].tags
        share = [token.text for token in between] == ["of"] and _PART_OF.search(text, left.start, left.end)
        if operator or share:
            right.traits.add("operand")
        in_sum = right.traits & {"continues", "operand"} and any(map(_is_sign, between))
        if operator or share or (in_sum and not any(token.tags & (_NEW_CLAUSE - {"stop"}) for token in between)):
            left.traits.add("operand")


def _is_sign(token: Token) -> bool:
    return token.text in "=≈+-−*×·/÷x"


@dataclass
class _Reach:
    """The words met so far whose force still holds."""

    negated: bool = False
    disbelieved: bool = False
    tentative: bool = False
    unclaimed: bool = False
    conditional: bool = False
    subordinate: bool = False
    contrasted: bool = False
    concluding: bool = False
    total: bool = False
    answer_named: bool = False
    answer_due: bool = False
    brackets: int = 0
    since_negation: int = 0

    def meet(self, token: Token) -> None:
        tags = token.tags
        self.brackets = max(self.brackets + (token.text == "(") - (token.text == ")"), 0)
        self.since_negation += "filler" not in tags
        if not tags:
            self.negated &= token.text != ")"
            return
        if tags & {"contrast", "concluding", "retraction", "rethinking"} or token.text == ";":
            self.disbelieved = self.tentative = self.unclaimed = self.subordinate = False
        if tags & {"pause", "stop"} or token.text == "then":
            self.conditional = self.subordinate = self.total = False
        if tags & _NEW_CLAUSE or "copula" in tags:
            self.negated = False
        if tags & {"negation", "negated_verb", "disbelief"}:
            self.negated, self.since_negation = True, 0
        self.disbelieved |= "disbelief" in tags
        self.tentative |= "maybe" in tags
        self.unclaimed |= bool(tags & {"hearsay", "unsure"})
        self.conditional |= "condition" in tags
        # The main verb ends a clause that describes its subject: "the number who came is 5".
        describes = (
            self.subordinate and "copula" in tags and self.since_negation >= 0 and token.text in ("is", ":", "=")
        )
        self.subordinate = "subordinate" in tags or (self.subordinate and not describes)
        self.contrasted |= bool(tags & {"contrast", "rethinking"})
        self.concluding |= "concluding" in tags
        self.total |= "total" in tags
        self.answer_named = "answer" in tags or (self.answer_named and "contrast" not in tags)
        if self.answer_named and (tags & {"copula", "linking", "stop", "answer"} or token.text == "should be"):
            self.answer_due = "answer" not in tags or self.answer_due

    def apply(self, mention: Mention, sentence: Sentence) -> None:
        boxed = sentence.flat.has(BOX, mention.start) or sentence.flat.has(BOX, mention.end - 1)
        traits = {
            "boxed": boxed,
            "marked": boxed or self.answer_due,
            "subordinate": self.subordinate,
            "bracketed": self.brackets and not sentence.text.startswith("(") and "label" not in mention.traits,
            "after_contrast": self.contrasted,
            "concluding": self.concluding,
            "total": self.total,
        }
        mention.traits.update(name for name, holds in traits.items() if holds)
        mention.stance = self._stance(sentence, boxed)

    def _stance(self, sentence: Sentence, boxed: bool) -> Stance:
        """A box is a commitment, whatever doubts lead up to it."""
        if boxed:
            if (self.negated and self.since_negation <= 1) or self.disbelieved:
                return "denied"
            return "unclaimed" if self.conditional and self.unclaimed else "asserted"
        if self.unclaimed or self.conditional or sentence.flat.text[sentence.end - 1] == "?":
            return "unclaimed"
        if self.negated or self.disbelieved:
            return "denied"
        return "tentative" if self.tentative or "unsure" in sentence.tags else "asserted"

    def pass_by(self, mention: Mention) -> None:
        self.since_negation += 1
        if self.answer_due and mention.stance == "asserted" and "after_copula" in mention.traits:
            self.answer_named = self.answer_due = False
