"""Finds the equalities of a text: where each side starts and stops among the words around it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from assay.checks.arithmetic import cues
from assay.checks.arithmetic.clauses import clauses
from assay.checks.arithmetic.sides import Side
from assay.checks.arithmetic.tokens import Kind, Token, tokenize
from assay.core.verdict import Span
from assay.text.facts.numbers import DecimalMark

_MAX_LABEL_WORDS = 5
_NEIGHBOURS = 6

_OPERANDS = (Kind.NUMBER, Kind.CLOSE)
_SEPARATORS = (Kind.WORD, Kind.BREAK, Kind.RELATION)
_STOP = Token(Kind.BREAK, "", 0, 0)
_JOINS = (Kind.OPERATOR, Kind.RELATION, Kind.CLOSE)


@dataclass(frozen=True, slots=True)
class Link:
    """Two sides and the relation between them. A chain of equalities has a link for each."""

    left: Side
    relation: Token
    right: Side
    before: list[Token]
    """The last few tokens before the left side."""
    after: list[Token]
    earlier: Side | None
    """The side before the left one in the chain."""
    modulus: Side | None
    """From a "(mod n)" at the end of the chain."""

    @property
    def chained(self) -> bool:
        return bool(self.before) and self.before[-1].kind is Kind.RELATION


def _settle_brackets(tokens: list[Token]) -> list[Token]:
    """Brackets around an equality or a remark are punctuation, and a comma outside brackets is too."""
    settled: list[Token] = []
    opened: list[tuple[int, int, int]] = []
    relations = remarks = 0
    for token in tokens:
        if token.kind is Kind.OPEN:
            opened.append((len(settled), relations, remarks))
        elif token.kind is Kind.RELATION:
            relations += 1
        elif token.kind is Kind.WORD:
            remarks += 1
        elif token.text == "," and (not opened or relations > opened[-1][1] or remarks > opened[-1][2]):
            token.kind = Kind.BREAK
        elif token.kind is Kind.CLOSE and opened:
            index, relations_before, remarks_before = opened.pop()
            if relations > relations_before:
                token.kind = settled[index].kind = Kind.BREAK if token.text != "}" else Kind.UNKNOWN
            elif remarks > remarks_before and token.text == ")" and _is_remark(settled, index):
                settled[index:] = [Token(Kind.WORD, "()", settled[index].start, token.end)]
                continue
        settled.append(token)
    return settled


def _is_remark(tokens: list[Token], opening: int) -> bool:
    if tokens[opening + 1].kind is Kind.WORD:
        return True
    return (
        opening > 0
        and tokens[opening - 1].kind in (*_OPERANDS, Kind.WORD)
        and not any(token.kind is Kind.OPERATOR for token in tokens[opening : opening + 4 * _MAX_LABEL_WORDS])
    )


def _label_end(tokens: list[Token], start: int) -> int:
    """Where the words end that follow a number and say what it counts, as in "9 eggs/day"."""
    end = start
    while end < min(len(tokens), start + _MAX_LABEL_WORDS):
        token = tokens[end]
        rate = token.text == "/" and end + 1 < len(tokens) and tokens[end + 1].kind is Kind.WORD
        if not rate and (token.kind is not Kind.WORD or token.text.lower() in cues.words("not_labels")):
            break
        end += 1
    return end


def _absorb_labels(tokens: list[Token]) -> list[Token]:
    """Notes each number's label, and drops its words where the calculation goes on after them."""
    kept, index = [], 0
    while index < len(tokens):
        token = tokens[index]
        kept.append(token)
        index += 1
        if token.kind in _OPERANDS and (end := _label_end(tokens, index)) > index:
            token.label = " ".join(word.text.lower() for word in tokens[index:end] if word.text != "()")
            following = tokens[end] if end < len(tokens) else _STOP
            is_verb = following.worded and following.kind is Kind.RELATION and end - index > 1
            if following.kind in _JOINS and not is_verb:
                index = end
            elif tokens[index].text == "/":
                index += 2
    return kept


def _apply_frames(tokens: list[Token]) -> None:
    """ "The sum of 3 and 4 is" becomes "3 + 4 is"."""
    for index in range(4, len(tokens)):
        first, between, second, relation = tokens[index - 3 : index + 1]
        if not (first.number and second.number and between.kind is Kind.WORD and relation.kind is Kind.RELATION):
            continue
        for count in (3, 1):
            lead = tokens[max(0, index - 3 - count) : index - 3]
            frame = cues.CUES["frames"].get(" ".join(word.text.lower() for word in lead))
            if frame and frame[0] == between.text:
                between.kind, between.text, between.worded, first.label = Kind.OPERATOR, frame[1], True, ""
                lead[-1].kind = Kind.BREAK
                if frame[0] == "from":
                    tokens[index - 3], tokens[index - 1] = second, first


def _split_modulus(tokens: list[Token], *, congruence: bool) -> tuple[list[Token], Side | None]:
    """A side without the "(mod 7)" that ends it. Without brackets that is an operator, but in a congruence."""
    for index in range(len(tokens) - 2, 0, -1):
        if tokens[index].text == r"\pmod" or (
            congruence and tokens[index].text.endswith("mod") and tokens[-1].text != ")"
        ):
            return tokens[:index], Side(tokens[index + 1 :])
        if index > 1 and tokens[index].text.endswith("mod") and tokens[index - 1].text == "(":
            return tokens[: index - 1], Side(tokens[index + 1 : -1])
    return tokens, None


def _chain(tokens: list[Token], runs: list[Span]) -> list[Link]:
    congruence = any(tokens[end].text == "≡" for _, end in runs[:-1])
    split = [_split_modulus(tokens[start:end], congruence=congruence) for start, end in runs]
    sides = [Side(own) for own, _ in split]
    modulus = next((modulus for _, modulus in reversed(split) if modulus), None)
    return [
        Link(
            left=sides[index],
            relation=tokens[left[1]],
            right=sides[index + 1],
            before=tokens[max(0, left[0] - _NEIGHBOURS) : left[0]],
            after=tokens[right[1] : right[1] + _NEIGHBOURS],
            earlier=sides[index - 1] if index else None,
            modulus=split[index + 1][1] or modulus,
        )
        for index, (left, right) in enumerate(pairwise(runs))
    ]


def _chains(tokens: list[Token]) -> Iterator[list[Link]]:
    """A side is a run of tokens with no word, punctuation or relation in it."""
    runs: list[Span] = []
    start = 0
    for index, token in enumerate([*tokens, _STOP]):
        if token.kind in _SEPARATORS:
            runs += [(start, index)] if index > start else []
            if token.kind is not Kind.RELATION or index == start:
                yield from [_chain(tokens, runs)] if len(runs) > 1 else []
                runs = []
            start = index + 1


def find_chains(text: str, decimal: DecimalMark | None) -> Iterator[list[Link]]:
    """Each chain of equalities in a plain text, in order."""
    for start, end in clauses(text):
        tokens = _settle_brackets(list(tokenize(text, start, end, decimal)))
        _apply_frames(tokens)
        yield from _chains(_absorb_labels(tokens))
