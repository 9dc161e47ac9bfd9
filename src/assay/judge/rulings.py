"""Reading a judge's reply, and verifying each ruling: its quotations, its sums, and the origin of each figure.

A ruling that cannot be verified has a fault, and decides nothing.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property

from assay.core.jsontext import Json, as_text
from assay.core.verdict import Evidence, Span
from assay.judge.request import VERDICTS, Item, JudgeRequest, Quotable, reply_schema, words_of
from assay.maths import MathsError, evaluate, parse
from assay.models.calls import Calls
from assay.models.replies import Reply, estimate_tokens, read_fields
from assay.support.figures import is_derived, is_stated
from assay.text.citations import blank_marks
from assay.text.facts import Date, Fact, Quantity, Time
from assay.text.facts.match import comparable, follows
from assay.text.facts.reader import read_any_language
from assay.text.markup import squeeze
from assay.text.passages import Passage, facts_of
from assay.text.reasoning import separate_reasoning
from assay.text.sources import passage_at
from assay.text.words import language_of, senses_of

_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_DATE_OR_TIME = re.compile(r"\d:\d\d|\d{4}-\d\d-\d\d")
_MOST_COUNTED = 12
_DIGITS_OF_AN_ID = 3

FAULTS = {
    "unreadable": "its reply could not be read",
    "failed_control": "it passed a test item that nothing supports",
    "left_out": "it gave no ruling on this",
    "no_quotation": "it quoted no evidence",
    "quotation_not_found": "its quotation is not in the material",
    "unrelated_quotation": "its quotation is about something else",
    "wrong_sum": "its sum is wrong",
    "unverified_figure": "a figure is neither quoted nor computed",
}
"""Why a ruling does not count. A call that gave no whole reply has the fault `reply_` and the reply's status."""

_TOKENS_AN_ITEM = 150
_MOST_QUOTATIONS = 100
_REASON_CHARS = 400


class WrongSumError(Exception):
    """One of the judge's sums is false."""


def results_of(sums: Sequence[str], given: Sequence[Fact]) -> list[Fraction]:
    """What each sum comes to, if it starts from a given figure or an earlier result. One that is no sum is ignored."""
    known, results = set(_numbers_of(given)), []
    for written in sums:
        working, _, said = written.replace("≈", "=").rpartition("=")
        if _DATE_OR_TIME.search(written):
            continue
        try:
            exact, stated = (evaluate(parse(side)).real for side in (working.partition("=")[0], said))
        except MathsError:
            continue
        # The result may be rounded either way, and a share may be written as a percentage with no sign.
        step = Fraction(1, 10 ** len(said.strip().partition(".")[2]))
        if abs(exact - stated) >= step and not ("/" in working and abs(100 * exact - stated) < step):
            raise WrongSumError
        operands = [Fraction(number) for number in _NUMBER.findall(working.replace(",", ""))]
        if len(operands) > 1 and not known.isdisjoint(operands):
            results += [abs(exact), abs(stated)]
            known.add(abs(stated))
    return results


def _numbers_of(facts: Sequence[Fact]) -> Iterator[Fraction]:
    for fact in facts:
        yield from map(Fraction, _NUMBER.findall(fact.text.replace(",", "")))
        yield from (fact.value, fact.base) if isinstance(fact, Quantity) else ()


def has_origin(
    figure: Fact, *, quoted: Sequence[Fact], users: Sequence[Fact], results: Sequence[Fraction], said: Sequence[Fact]
) -> bool | None:
    """True if it is quoted, the user's or computed from those. False if the quotations give another in its place.

    `said` are all the figures of the answer.
    """
    if is_stated(figure, [*quoted, *users]) or _is_result(figure, results) or is_derived(figure, [*users, *quoted]):
        return True
    rivals = (other for other in quoted if comparable(figure, other))
    is_replaced = any(not any(is_stated(one, [rival]) for one in said) for rival in rivals)
    return False if is_replaced and needs_origin(figure) else None


def needs_origin(figure: Fact) -> bool:
    """A count of the sources' own items is stated nowhere, and no sum can be written for a date or a time."""
    if not isinstance(figure, Quantity):
        is_short_name = figure.kind == "code" and sum(map(str.isdigit, figure.text)) < _DIGITS_OF_AN_ID  # Q3, SHA1
        return not (isinstance(figure, Date | Time) or is_short_name)
    return not (_is_worded(figure) or (figure.unit is None and figure.value <= _MOST_COUNTED))


def _is_worded(figure: Fact) -> bool:
    """A bare "one", "second" or "half" is often no figure at all."""
    return isinstance(figure, Quantity) and figure.worded and (figure.unit is None or figure.value <= 1)


def _is_result(figure: Fact, results: Sequence[Fraction]) -> bool:
    if not isinstance(figure, Quantity):
        return False
    if figure.high is not None:
        return figure.value in results and figure.high in results
    size = replace(figure, value=abs(figure.value))
    scales = (1, 100) if figure.kind == "percent" else (1, 10**3, 10**6, 10**9)
    values = (result * scale for result in results for scale in scales)
    return any(value == size.value or follows(size, replace(size, value=value, bound="exactly")) for value in values)


@dataclass(frozen=True)
class ItemRuling:
    verdict: str | None = None
    """None if it has a fault."""
    fault: str | None = None
    reason: str = ""
    """The judge's own, or the fault in words."""
    evidence: list[Evidence] = field(default_factory=list)
    span: Span | None = None
    """Where the words are that it quotes from the answer."""
    is_partial: bool = False
    """The judge saw only a part of what the assistant saw."""


@dataclass(frozen=True)
class Opinion:
    """One judge's reply."""

    reply: Reply
    text: str
    fields: list[tuple[str, Json]]
    rulings: dict[Item, ItemRuling]


def consult(request: JudgeRequest, calls: Calls, briefs: dict[str, str] | None = None) -> list[Opinion]:
    """The opinion of one judge, or of one for each role's brief, all asked at once."""
    prompts = {f"panel: {name}": request.messages(brief) for name, brief in (briefs or {}).items()}
    replies = calls.chat(
        prompts or {"judge": request.messages()},
        expected=_TOKENS_AN_ITEM * len(request.numbered) + estimate_tokens(request.case.answer or ""),
        schema=reply_schema(with_stance=bool(prompts)),
    )
    verifier = RulingVerifier(request)
    return [verifier.read(reply) for reply in replies]


def texts_of(given: Json) -> list[str]:
    """A field that should be a list of texts."""
    items = given if isinstance(given, list) else [given]
    return [as_text(item) for item in items if item not in (None, "")]


def _faulty(fault: str) -> ItemRuling:
    return ItemRuling(fault=fault, reason=FAULTS[fault])


def _verdict_of(entry: dict[str, Json]) -> str | None:
    verdict = str(entry.get("verdict")).strip().lower().replace(" ", "_")
    return verdict if verdict in VERDICTS else None


def _find(quotation: str, places: Sequence[Quotable]) -> list[Evidence]:
    return next((found for place in places if (found := place.find(quotation))), [])


def source_evidence(request: JudgeRequest, quotation: str) -> list[Evidence]:
    """Where it is in the sources. One word of a text shows nothing, though a field may have no more."""
    found = _find(quotation, request.shown_sources)
    return found if len(words_of(quotation)) > 1 else [place for place in found if place.path is not None]


class RulingVerifier:
    def __init__(self, request: JudgeRequest) -> None:
        self._request, self._answer = request, request.case.answer or ""
        self._asked = "\n".join(turn.content for turn in request.turns if turn.role == "user")

    def read(self, reply: Reply) -> Opinion:
        text = separate_reasoning(reply.text).answer.strip() if reply.ok else ""
        fields = read_fields(text)
        lists = [value for name, value in fields if name == "rulings" and isinstance(value, list)]
        entries = self._entries(lists[0]) if len(lists) == 1 else {}
        controls = [_verdict_of(entry) for entry in entries.get(self._request.control, ())]
        void = None
        if not reply.ok:
            void = ItemRuling(fault=f"reply_{reply.status}", reason=reply.fault or "")
        elif not entries:
            void = _faulty("unreadable")
        elif controls not in (["unsupported"], ["contradicted"]):
            void = _faulty("failed_control" if controls else "left_out")
        rulings = {item: void or self._verified(item, entries.get(item, [])) for item in self._request.items}
        return Opinion(reply, text, fields, rulings)

    def _entries(self, listed: list[Json]) -> dict[Item, list[dict[str, Json]]]:
        by_id = {str(number): item for number, item in self._request.numbered.items()}
        entries: dict[Item, list[dict[str, Json]]] = {}
        for entry in listed:
            if isinstance(entry, dict) and (item := by_id.get(str(entry.get("id")))):
                entries.setdefault(item, []).append(entry)
        return entries

    def _verified(self, item: Item, entries: list[dict[str, Json]]) -> ItemRuling:
        if len(entries) != 1 or (verdict := _verdict_of(entries[0])) is None:
            return _faulty("unreadable" if entries else "left_out")
        quotes, sums = (texts_of(entries[0].get(name)) for name in ("quotes", "sums"))
        if max(len(quotes), len(sums)) > _MOST_QUOTATIONS:
            return _faulty("unreadable")
        reason = squeeze(str(entries[0].get("reason") or ""))[:_REASON_CHARS]
        quotes = list(filter(words_of, quotes))
        in_sources = {quote: found for quote in quotes if (found := source_evidence(self._request, quote))}
        evidence = list(dict.fromkeys(place for found in in_sources.values() for place in found))
        span = next((found[0].span for quote in quotes if (found := self._in_answer.find(quote))), None)
        fault = None
        if verdict in ("supported", "contradicted"):
            fault = self._fault_of_quotes(item, verdict, quotes, has_source=bool(evidence), has_answer=span is not None)
        if item.kind == "claim" and not fault:
            if verdict == "supported" and not evidence:  # it repeats the user, which admits nothing by itself
                verdict = "no_claim"
            fault = self._fault_of_claim(item, verdict, list(in_sources), evidence, sums)
        elif verdict == "no_claim":
            fault = "unreadable"
        return (
            _faulty(fault) if fault else ItemRuling(verdict, None, reason, evidence, span, not self._request.is_whole)
        )

    def _fault_of_quotes(
        self, item: Item, verdict: str, quotes: list[str], *, has_source: bool, has_answer: bool
    ) -> str | None:
        """Each must be somewhere in the material, and one must be where evidence for such an item can be."""
        places = [*self._request.shown_sources, *self._users, *self._references, *self._assistants]
        if not all(_find(quote, places) for quote in quotes):
            return "quotation_not_found"
        has_user = any(_find(quote, self._users) for quote in quotes)
        if item.kind == "reference":
            is_shown = any(_find(quote, self._references) for quote in quotes) and (
                has_answer or verdict != "supported"
            )
        elif item.kind == "call" and verdict == "supported":
            is_shown = has_user or (has_source and not self._asked)
        else:
            is_shown = has_source or has_user
        return None if is_shown else "no_quotation"

    def _fault_of_claim(
        self, item: Item, verdict: str, quotes: list[str], evidence: list[Evidence], sums: list[str]
    ) -> str | None:
        if verdict == "unsupported":
            return None
        passages = [passage for place in evidence if (passage := passage_at(self._request.sources, place))]
        quoted = [fact for quote in quotes for fact in read_any_language(quote)]
        quoted += [fact for passage in passages if passage.form == "field" for fact in facts_of(passage)]
        try:
            results = results_of(sums, [*quoted, *self._users_figures, *self._figures]) if sums else []
        except WrongSumError:
            return "wrong_sum"
        if verdict == "contradicted":
            return None
        if verdict == "supported" and self._is_unrelated(item, quotes, passages):
            return "unrelated_quotation"
        for figure in read_any_language(item.text):
            origin = has_origin(figure, quoted=quoted, users=self._users_figures, results=results, said=self._said)
            if origin is False or (origin is None and needs_origin(figure) and not self._is_in_sources(figure)):
                return "unverified_figure"
        return None

    def _is_unrelated(self, item: Item, quotes: list[str], passages: list[Passage]) -> bool:
        """Only English prose can be told to share no word with the claim or the question."""
        theirs = " ".join([*quotes, *(passage.reading() for passage in passages)])
        ours = f"{item.label} {item.text} {self._asked}"
        is_english = all(language_of(text) in ("en", None) for text in (theirs, ours, self._answer))
        is_plain = is_english and "".join(words_of(theirs + ours)).isascii() and not any(one.key for one in passages)
        return is_plain and senses_of(ours).isdisjoint(senses_of(theirs))

    def _is_in_sources(self, figure: Fact) -> bool:
        return is_stated(figure, self._figures) or bool(_find(figure.text, self._request.shown_sources))

    @cached_property
    def _figures(self) -> list[Fact]:
        return [fact for _, fact in self._request.sources.facts]

    @cached_property
    def _users_figures(self) -> list[Fact]:
        return read_any_language(self._asked)[::-1]

    @cached_property
    def _said(self) -> list[Fact]:
        return read_any_language(blank_marks(self._answer))

    @cached_property
    def _users(self) -> list[Quotable]:
        return [Quotable.of(turn.content) for turn in self._request.turns if turn.role == "user"]

    @cached_property
    def _references(self) -> list[Quotable]:
        return [Quotable.of(reference) for reference in self._request.references]

    @cached_property
    def _in_answer(self) -> Quotable:
        return Quotable.of(self._answer)

    @cached_property
    def _assistants(self) -> list[Quotable]:
        """A judge may quote these to explain itself. They are no evidence."""
        case, turns = self._request.case, self._request.turns
        calls = [*(case.tool_calls or ()), *(call for turn in turns for call in turn.tool_calls or ())]
        others = [*(turn.content for turn in turns), *([call.name, call.arguments] for call in calls), case.tools or []]
        return [self._in_answer, *map(Quotable.of, others)]
