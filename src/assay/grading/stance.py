"""What a sentence does with each value that it names: asserts it, denies it, lists it, or only talks of it."""

import re
from collections.abc import Iterator
from itertools import pairwise

from assay.grading.cues import NOTHING, Token, listed, plain_tokens, tagged
from assay.grading.mention import Mention
from assay.grading.passage import Sentence
from assay.grading.reach import NEW_CLAUSE, Reach
from assay.text.plain import BOLD, BOX

_LONGEST_LINK = 40
_LINKS = frozenset({"pause", "and", "alternative"})
_BESIDE_OR = frozenset({"filler", "maybe", "linking", "copula", "pause", "stop", "function", "preposition"})
_BREAKDOWN = re.compile(r"(?: [a-z]+){0,2}(?::| —) ")
_PART_OF = re.compile(r"%|/|half|third|quarter")


def read_stances(sentence: Sentence, mentions: list[Mention], *, plural: bool, negated_question: bool) -> list[Mention]:
    """The mentions, with lists joined into one, each with its stance and traits."""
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
        if "example" in before.tags or ("condition" in after.tags and _is_taken_back(sentence, after)):
            part.stance = "unclaimed"
        if "marked" in part.traits and "continued" in after.tags:
            part.traits.add("operand")
    _note_operands(sentence, mentions)
    _note_breakdown(sentence, mentions)
    return mentions


def _is_taken_back(sentence: Sentence, condition: Token) -> bool:
    """ "It would be 50 if the shop were open, but it is closed"."""
    before = sentence.flat.text[max(condition.start - _LONGEST_LINK, sentence.start) : condition.start]
    return "contrast" in sentence.tags and " would be " in before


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
    opens = not before.text or bool(before.tags & (NEW_CLAUSE | {"rethinking", "retraction"}))
    closes = not after.text or bool(after.tags & {"pause", "stop", "subordinate"}) or after.text == "("
    traits = {
        "bold": sentence.flat.has(BOLD, mention.start) and after.text != ":",
        "alone": not before.text and closes and after.text != ":",
        "after_copula": before.tags & {"copula", "linking", "rethinking", "retraction"} or before.text == "which is",
        "subject": opens and "copula" in after.tags and after.text != ":",
        "after_preposition": "preposition" in before.tags,
        "distanced": "distancing" in before.tags,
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
        operator = len(between) == 1 and (
            "operator" in between[0].tags or between[0].text in listed("scanner", "joining")
        )
        share = [token.text for token in between] == ["of"] and _PART_OF.search(text, left.start, left.end)
        if operator or share:
            right.traits.add("operand")
        in_sum = right.traits & {"continues", "operand"} and any(map(_is_sign, between))
        if operator or share or (in_sum and not any(token.tags & (NEW_CLAUSE - {"stop"}) for token in between)):
            left.traits.add("operand")


def _is_sign(token: Token) -> bool:
    return token.text in "=≈+-−*×·/÷x"
