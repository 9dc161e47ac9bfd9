"""Finding the retrieved text in a prompt, as RAG frameworks lay it out, and parting it from the question and orders.

A template puts the user's words at one end of the message, and they may imitate any layout. So the block farthest from
the question is the app's, and text between it and the question is marked as possibly typed.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

_NAMES = r"context|documents?|sources?|passages?|search[ _]results?"
_TAG = re.compile(rf"<(/?)({_NAMES})(\s[^<>]{{0,2000}})?>", re.I)
_INNER_TAG = re.compile(rf"</?(?:{_NAMES}|(?:source|document)_\w+)(?:\s[^<>]{{0,2000}})?>", re.I)
_ID = re.compile(r"""\b(?:id|index)=["']?([\w.-]{1,40})""")
_WRAPPERS = ("context", "documents", "sources", "passages", "search_results")
_LINE = r"^[ \t]{0,16}(?:#{1,4} |\*\*)?"
_COLON = r"(?:\*\*)?:(?:\*\*)?"
_LABEL = re.compile(
    rf"(?:{_LINE}(?:(?:relevant|retrieved) )?(?:context|documents|sources|passages|search results)"
    rf"|(?<=[.!] )Context|\b(?:documents|information) for the context){_COLON}",
    re.I | re.M,
)
_RULE = re.compile(r"^[ \t]{0,16}(-{3,200}+|={3,200}+)[ \t]*+$", re.M)
_INTRODUCTION = re.compile(r"\bfollowing (?:\w+ ){0,3}(?:context|documents|sources|passages)\b", re.I)
_TO_ANSWER = re.compile(r"answer|respon|question|assist", re.I)
_QUESTION = re.compile(rf"{_LINE}(?:user )?(?:question|query){_COLON}|<(?:user_query|question|query)>", re.I | re.M)
_AFTER_QUESTION = re.compile(
    rf"</(?:user_query|question|query)>|{_LINE}(?:helpful |final )?answer{_COLON}\s*+\Z", re.I | re.M
)
_NAMED = re.compile(
    rf"\b(?:following|provided|given|above|below|retrieved|these|the|several) (?:\w+ ){{0,3}}(?:{_NAMES})\b"
    r"|\bcontext information\b",
    re.I,
)
_ABOUT_ONESELF = re.compile(r"\s*+(?:I|My|We|Our)\b")
_PARAGRAPH = re.compile(r"\n[ \t]*+\n")
_NEAR = 400


class RetrievedPassage(NamedTuple):
    text: str
    may_be_typed: bool = False
    """It stands where the user's own words could have reached."""


@dataclass(frozen=True)
class Retrieved:
    passages: list[RetrievedPassage]
    orders: str
    question: str
    is_closed: bool
    """False where the text may be background, and not what the answer has to come from."""


class _Block(NamedTuple):
    start: int
    body: int
    end: int | None = None
    """Of the body. None for a block that runs on to the question."""
    after: int = 0
    tag: str = ""
    id: str = ""


def between_marks(text: str, opener: str, closer: str) -> Retrieved | None:
    """For the marks that a policy names."""
    kept, passages, place = [], [], 0
    while (start := text.find(opener, place)) >= 0 and (end := text.find(closer, start + len(opener))) >= 0:
        kept.append(text[place:start])
        passages.append(RetrievedPassage(text[start + len(opener) : end].strip()))
        place = end + len(closer)
    return Retrieved(passages, "", "".join([*kept, text[place:]]).strip(), is_closed=True) if passages else None


def _tagged(text: str) -> list[_Block]:
    """The outermost pairs of tags. Orders may mention a tag, so a closing tag pairs with the nearest opening one."""
    opened: dict[str, re.Match[str]] = {}
    blocks: list[_Block] = []
    for tag in _TAG.finditer(text):
        name = tag[2].lower()
        if not tag[1]:
            opened[name] = tag
        elif (opener := opened.pop(name, None)) is not None:
            while blocks and blocks[-1].start > opener.start():
                blocks.pop()
            if not blocks or blocks[-1].after <= opener.start():
                named = _ID.search(opener[3] or "")
                blocks.append(_Block(*opener.span(), *tag.span(), name, named[1] if named else ""))
    return blocks


def _ruled(text: str) -> Iterator[_Block]:
    """Text after a rule that follows a mention of the context, up to the last such rule before the question."""
    rules = list(_RULE.finditer(text))
    for number, rule in enumerate(rules):
        if _NAMED.search(text[max(rule.start() - _NEAR, 0) : rule.start()].rstrip().rpartition("\n\n")[2]):
            same = [one for one in rules[number + 1 :] if one[1] == rule[1]]
            asked = _QUESTION.search(text, same[0].end()) if same else None
            same = [one for one in same if one.start() < asked.start()] if asked else same
            yield _Block(*rule.span(), *same[-1].span()) if same else _Block(*rule.span())
            return


def _introduced(text: str) -> Iterator[_Block]:
    """The paragraphs after an order to answer from the following context."""
    found = _INTRODUCTION.search(text)
    is_order = found and _TO_ANSWER.search(text, max(found.start() - _NEAR, 0), found.end() + _NEAR)
    if found and is_order and (gap := _PARAGRAPH.search(text, found.end(), found.end() + 2 * _NEAR)):
        yield _Block(*gap.span())


def _outside(text: str, blocks: list[_Block]) -> str:
    """The text with spaces for the blocks, so that nothing in them is taken for a label."""
    edges = [0, *(place for block in blocks for place in (block.start, block.after)), len(text)]
    pieces = pairwise(edges)
    return "".join(
        "\0" * (end - start) if number % 2 else text[start:end] for number, (start, end) in enumerate(pieces)
    )


def _split(text: str, *, typed: bool = False) -> list[RetrievedPassage]:
    """A passage for each document in a block, so that citation markers count them. Chunks of one id are one."""
    blocks = _tagged(text)
    if len(blocks) == 1 and blocks[0].tag in _WRAPPERS and not _outside(text, blocks).strip("\0 \t\r\n"):
        text = text[blocks[0].body : blocks[0].end]
        blocks = _tagged(text)
    by_id: dict[str, list[str]] = {}
    for block in blocks:
        by_id.setdefault(block.id or f" {block.start}", []).append(text[block.body : block.end])
    texts = [*map("\n\n".join, by_id.values()), _outside(text, blocks).replace("\0", "")]
    return [RetrievedPassage(plain, typed) for one in texts if (plain := _INNER_TAG.sub("\n", one).strip())]


def _run_of(text: str, blocks: list[_Block]) -> int:
    """Where a list of tagged documents ends. A wrapper holds the whole list, so it ends with itself."""
    end = blocks[0].after
    for block in blocks[1:] if blocks[0].tag not in _WRAPPERS else ():
        if block.tag != blocks[0].tag or text[end : block.start].strip():
            break
        end = block.after
    return end


def _question_in(text: str) -> tuple[str, str]:
    """The orders, and the question after its label."""
    label = _QUESTION.search(text)
    orders, question = (text[: label.start()], text[label.end() :]) if label else ("", text)
    return orders, _AFTER_QUESTION.sub("", question).strip()


def _context_first(text: str, bare: str, block: _Block, tags: list[_Block]) -> tuple[list[RetrievedPassage], str]:
    """The passages, and the text that follows them."""
    if block.tag:
        end = _run_of(text, tags)
        later = [one for tag in tags if tag.start >= end for one in _split(text[tag.start : tag.after], typed=True)]
        return [*_split(text[block.start : end]), *later], bare[end:].replace("\0", "")
    if block.end is not None:
        return _split(text[block.body : block.end]), text[block.after :]
    # A page of questions and answers has such labels too, so the last one is the user's.
    if asked := [label.start() for label in _QUESTION.finditer(bare, block.body)]:
        between = _split(text[asked[0] : asked[-1]], typed=True)
        return [*_split(text[block.body : asked[0]]), *between], text[asked[-1] :]
    return _split(text[block.body :]), ""


def _question_first(text: str, bare: str, blocks: list[_Block]) -> tuple[list[RetrievedPassage], str]:
    """The last block is the app's. Any before it may be a part of the question."""
    first = last = blocks[0]
    for before, block in pairwise(blocks):
        is_nested = before.end is not None and block.start < before.after
        is_joined = not bare[before.after or before.body : block.start].strip() and before.tag not in _WRAPPERS
        last = last if is_nested or is_joined else block
    end = blocks[-1].after if last.tag else last.end
    own = _AFTER_QUESTION.sub("", text[last.start if last.tag else last.body : end])
    between = _split(text[first.start if first.tag else first.body : last.start], typed=True)
    return [*between, *_split(own)], text[blocks[-1].after if last.tag else last.after :] if end else ""


def _after_examples(text: str) -> Retrieved | None:
    """A prompt of worked examples, whose last question has its context between two rules and no answer yet."""
    rules = list(_RULE.finditer(text))[-2:]
    if len(rules) < 2 or rules[0][1] != rules[1][1] or not _AFTER_QUESTION.fullmatch(text, rules[1].end() + 1):
        return None
    if not (labels := list(_QUESTION.finditer(text, 0, rules[0].start()))):
        return None
    passages, question = _split(text[rules[0].end() : rules[1].start()]), text[labels[-1].end() : rules[0].start()]
    return Retrieved(passages, text[: labels[-1].start()].strip(), question.strip(), True) if passages else None


def find_retrieved(text: str, *, is_users: bool) -> Retrieved | None:
    """The retrieved text in a user's or a system message, or None if it is not laid out as such."""
    tags = _tagged(text)
    bare = _outside(text, tags)
    blocks = sorted([*tags, *(_Block(*label.span()) for label in _LABEL.finditer(bare)), *_ruled(bare)])
    asked = _QUESTION.search(bare)
    early = [block for block in blocks if not asked or block.start < asked.start()]
    for opening in _introduced(bare[: asked.start() if asked else None]):
        # Unlabelled documents may hold a label or a rule of their own.
        if not early or (not early[0].tag and bare[opening.body : early[0].start].strip()):
            early = [opening]
    passages, after = _context_first(text, bare, early[0], tags) if early else ([], "")
    if (
        is_users
        and not (passages or any(one.end and not one.tag for one in blocks))
        and (found := _after_examples(text))
    ):
        return found
    block = early[0] if passages else next((one for one in blocks if asked and one.start > asked.start()), None)
    if block is None:
        return None
    if not passages:
        passages, after = _question_first(text, bare, blocks[blocks.index(block) :])
    return _parted(text, block, passages, after, is_users=is_users) if passages else None


def _parted(text: str, block: _Block, passages: list[RetrievedPassage], after: str, *, is_users: bool) -> Retrieved:
    """People also write "Context:" before their own situation, and prompts before the assistant's."""
    before, tag = text[: block.start], block.tag
    is_closed = tag not in ("", "context") or bool(_NAMED.search(f"{text[: block.body]}\n{after}"))
    if not is_users:
        return Retrieved(passages, f"{before.strip()}\n\n{after.strip()}".strip(), "", is_closed)
    is_template = bool(tag or _QUESTION.search(f"{before}\n{after}"))
    is_closed |= is_template and not _ABOUT_ONESELF.match(passages[0].text)
    if not (is_template or after.strip()):  # with no label, the question is the last paragraph
        body, _, after = passages[-1].text.rpartition("\n\n")
        passages, after = ([*passages[:-1], RetrievedPassage(body)], after) if body and "?" in after else (passages, "")
    orders, question = _question_in(after)
    if question and (orders or _QUESTION.search(after) or not _QUESTION.search(before)):
        return Retrieved(passages, f"{before.strip()}\n\n{orders.strip()}".strip(), question, is_closed)
    orders, question = _question_in(before)
    return Retrieved(passages, orders.strip(), question, is_closed)
