"""Finding the retrieved text in a prompt, as RAG frameworks lay it out, and parting it from the question and orders.

A template puts the user's words at one end of the message, and they may imitate any layout. So the block farthest from
the question is the app's, and text between it and the question is marked as possibly typed. Where a second block
could as well be the app's, as in a template with worked examples, the message is contested.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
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
_ANSWER = re.compile(rf"{_LINE}(?:helpful |final )?answer{_COLON}", re.I | re.M)
_AFTER_QUESTION = re.compile(rf"</(?:user_query|question|query)>|{_ANSWER.pattern}\s*+\Z", re.I | re.M)
_NAMED = re.compile(
    rf"\b(?:following|provided|given|above|below|retrieved|these|the|several) (?:\w+ ){{0,3}}(?:{_NAMES})\b"
    r"|\bcontext information\b",
    re.I,
)
_ABOUT_ONESELF = re.compile(r"\s*+(?:I|My|We|Our)\b")
_PARAGRAPH = re.compile(r"\n[ \t]*+\n")
_LEAD_IN = re.compile(r":[ \t]*+\n{0,2}|[^\n.:]{0,80}:[ \t]*+\n{1,2}")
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
    is_contested: bool = False
    """Which block is the app's can only be guessed."""


class _Block(NamedTuple):
    start: int
    body: int
    end: int | None = None
    """Of the body. None for a block that runs on to the question."""
    after: int = 0
    tag: str = ""
    id: str = ""


def between_marks(text: str, opener: str, closer: str) -> Retrieved | None:
    """For the marks that a policy names. The first run of pairs is the app's, and later ones may be typed."""
    kept, texts, place = [], [], 0
    while (start := text.find(opener, place)) >= 0 and (end := text.find(closer, start + len(opener))) >= 0:
        kept.append(text[place:start])
        texts.append(text[start + len(opener) : end].strip())
        place = end + len(closer)
    own = next((number for number, gap in enumerate(kept) if number and gap.strip()), len(texts))
    passages = [RetrievedPassage(one, may_be_typed=number >= own) for number, one in enumerate(texts)]
    question = "".join([*kept, text[place:]]).strip()
    return Retrieved(passages, "", question, is_closed=True) if texts else None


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
            is_mention = opener.end() == tag.start() and text[opener.start() - 1 : opener.start()] == " "
            if not is_mention and (not blocks or blocks[-1].after <= opener.start()):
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
    """The text after an order to answer from the following context."""
    found = _INTRODUCTION.search(text)
    is_order = found and _TO_ANSWER.search(text, max(found.start() - _NEAR, 0), found.end() + _NEAR)
    if found and is_order:
        gap = _LEAD_IN.match(text, found.end()) or _PARAGRAPH.search(text, found.end(), found.end() + 2 * _NEAR)
        yield from [_Block(gap.end(), gap.end())] if gap else ()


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
        # With no label before it, the question may begin after any of the rules.
        inner = text.find(f"\n{text[block.start : block.body]}\n", block.body, block.end)
        own = block.end if inner < 0 or _QUESTION.search(bare, block.after) else inner
        return [*_split(text[block.body : own]), *_split(text[own : block.end], typed=True)], text[block.after :]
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
    return Retrieved(passages, text[: labels[-1].start()].strip(), question.strip(), is_closed=True)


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
    late = [block for block in blocks if asked and block.start > asked.start()]
    passages, after = _context_first(text, bare, early[0], tags) if early else ([], "")
    is_slot = bool(early) and (early[0] in blocks or text.startswith("\n", early[0].body))
    if late and not is_slot and all(passage.may_be_typed for passage in passages):
        passages = []  # the orders only spoke of the context, which follows the question
    has_examples = len(_QUESTION.findall(bare)) > 1
    is_ruled = any(block.end and not block.tag for block in blocks)
    if is_users and not passages and (has_examples or not is_ruled) and (found := _after_examples(text)):
        return found
    is_answered = bool(late) and _ANSWER.search(bare, 0, late[0].start) is not None
    if not (passages or is_slot) and is_answered and len(late) == 1 and _QUESTION.search(bare, late[0].body):
        early = late  # the questions before it were examples
        passages, after = _context_first(text, bare, late[0], tags)
    if passages:
        block, is_contested = early[0], _has_rival(text, early[0], blocks, is_asked=bool(asked))
    elif late:
        # The app's own block may be the early one, left empty since nothing was retrieved.
        block, is_contested = late[0], is_slot or (has_examples and (len(late) > 1 or is_answered))
        passages, after = _question_first(text, bare, late)
    if not passages:
        return None
    return replace(_parted(text, block, passages, after, is_users=is_users), is_contested=is_contested)


def _has_rival(text: str, first: _Block, blocks: list[_Block], *, is_asked: bool) -> bool:
    """Whether a block follows the first that is not one of its own documents."""
    if first.tag:
        end = _run_of(text, [block for block in blocks if block.tag])
    elif first.end is not None:
        end = first.after
    elif is_asked and (label := _QUESTION.search(text, first.body)):
        end = label.start()
    else:
        return any(block.start > first.start and not block.tag for block in blocks)
    return any(block.start >= end for block in blocks)


def _parted(text: str, block: _Block, passages: list[RetrievedPassage], after: str, *, is_users: bool) -> Retrieved:
    """People also write "Context:" before their own situation, and prompts before the assistant's."""
    before, tag = text[: block.start], block.tag
    is_closed = tag not in ("", "context") or bool(_NAMED.search(f"{text[: block.body]}\n{after}"))
    if not is_users:
        return Retrieved(passages, f"{before.strip()}\n\n{after.strip()}".strip(), "", is_closed)
    is_template = bool(tag or _QUESTION.search(f"{before}\n{after}"))
    is_closed |= is_template and not _ABOUT_ONESELF.match(passages[0].text)
    if not (is_template or after.strip()):  # with no label, the question is the last paragraph
        *others, last = passages
        body, _, end = last.text.rpartition("\n\n")
        if body and "?" in end:
            passages, after = [*others, last._replace(text=body)], end
        elif "?" not in before:
            passages = [*others, *[last._replace(text=body)] * bool(body), RetrievedPassage(end, may_be_typed=True)]
    orders, question = _question_in(after)
    if question and (orders or _QUESTION.search(after) or not _QUESTION.search(before)):
        return Retrieved(passages, f"{before.strip()}\n\n{orders.strip()}".strip(), question, is_closed)
    orders, question = _question_in(before)
    return Retrieved(passages, orders.strip(), question, is_closed)
