"""Calls against the calls that were expected: in any order, and as many of each.

Nulls, defaults and the spelling of a date make no difference. Nor does the order of a list, unless it holds numbers or
is named like `route` or `steps`. Free text in other words is unverified.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from assay.checks.tools.calls import Call, CallFinding, SchemaView
from assay.checks.tools.rules import name_of
from assay.checks.tools.words import ends_as, marks, says
from assay.core.jsontext import Json, Path, hashable, show
from assay.core.verdict import Finding
from assay.text.facts import Date, Identifier, Time
from assay.text.facts.reader import read_fact, read_facts

_MAX_CANDIDATES = 8
_MAX_SPELLING_CHARS = 200


class _Difference(NamedTuple):
    path: Path
    given: Json
    wanted: Json

    @property
    def is_wording(self) -> bool:
        """Whether the two may mean the same, as free text in other words may."""
        if not (isinstance(self.given, str) and isinstance(self.wanted, str)):
            return str(self.given) == str(self.wanted)
        given, wanted = ([marks(fact) for fact in read_facts(text)] for text in (self.given, self.wanted))
        if ends_as(name_of(self.path), "prose"):
            return not (given and wanted) or any(
                all(one in b for one in a) for a, b in ((given, wanted), (wanted, given))
            )
        shorter, longer = sorted((self.given.casefold(), self.wanted.casefold()), key=len)
        return longer.startswith(f"{shorter},")  # "Paris" and "Paris, France"


def compare(calls: Sequence[Call], expected: Sequence[Call]) -> tuple[set[int], list[Finding]]:
    """The indexes of the calls whose arguments were compared, and the faults."""
    waiting: dict[Hashable, list[Call]] = defaultdict(list)
    for want in expected:
        waiting[want.name, _canonical(want.arguments, want.shape, "")].append(want)
    unmatched = []
    for call in calls:
        if alike := waiting.get((call.name, _canonical(call.arguments, call.shape, ""))):
            alike.pop()
        else:
            unmatched.append(call)
    left: dict[str, list[Call]] = defaultdict(list)
    for want in (want for alike in waiting.values() for want in alike):
        left[want.name].append(want)

    compared, faults = {call.index for call in calls}, []
    for call in unmatched:
        if not (candidates := left[call.name]):
            message = f"This call of `{call.name}` is beyond those that were expected."
            faults.append(call.finding(CallFinding("fail", "unexpected_call", message)))
            continue
        ranked = [
            (list(_differences(call.arguments, want.arguments, call.shape, ())), want)
            for want in candidates[:_MAX_CANDIDATES]
        ]
        differences, want = min(ranked, key=lambda pair: (sum(not one.is_wording for one in pair[0]), len(pair[0])))
        candidates.remove(want)
        if not want.arguments:
            compared.remove(call.index)  # only the tool was named
        else:
            faults += [call.finding(_note(difference), difference.path) for difference in differences]
    for want in (want for candidates in left.values() for want in candidates):
        message = f"A call of `{want.name}` with {show(want.arguments)} was expected, and was not made."
        faults.append(Finding(check="tools", status="fail", code="missing_call", exact=True, message=message))
    return compared, faults


def _note(difference: _Difference) -> CallFinding:
    given, wanted = ("left out" if value is None else show(value) for value in difference[1:])
    message = (
        f"`{name_of(difference.path)}` is {given}; the expected call has it {'as ' * (wanted != 'left out')}{wanted}."
    )
    return (
        CallFinding("undecided", "other_wording", message)
        if difference.is_wording
        else CallFinding("fail", "wrong_argument", message)
    )


def _differences(given: Json, wanted: Json, shape: SchemaView, path: Path) -> Iterator[_Difference]:
    given, wanted = (shape.default if value is None else value for value in (given, wanted))
    if _canonical(given, shape, name_of(path)) == _canonical(wanted, shape, name_of(path)):
        return
    if isinstance(given, dict) and isinstance(wanted, dict):
        for key in given | wanted:
            yield from _differences(given.get(key), wanted.get(key), shape.child(key), (*path, key))
    elif isinstance(given, list) and isinstance(wanted, list) and len(given) == len(wanted):
        for index, pair in enumerate(zip(given, wanted, strict=True)):
            yield from _differences(*pair, shape.child(index), (*path, index))
    else:
        yield _Difference(path, given, wanted)


def _canonical(value: Json, shape: SchemaView, name: str) -> Hashable:
    """Equal for arguments that a tool would take alike: nulls and defaults are left out, and spellings are one."""
    if isinstance(value, dict):
        given = ((key, item, shape.child(key)) for key, item in value.items() if item is not None)
        return frozenset(
            (key, _canonical(item, inner, key))
            for key, item, inner in given
            if hashable(item) != hashable(inner.default)
        )
    if isinstance(value, list):
        inner = shape.child(0)
        items = [_canonical(item, inner, name) for item in value]
        numbers = not says(name, "id") and any(type(item) in (int, float) for item in value)
        ordered = numbers or says(name, "ordered") or len(set(items)) < len(items)
        return tuple(items) if ordered else ("in any order", frozenset(items))
    return _spelling(value, name) if isinstance(value, str) else hashable(value)


def _spelling(text: str, name: str) -> Hashable:
    fact = read_fact(text) if len(text) <= _MAX_SPELLING_CHARS else None
    if isinstance(fact, Date) and fact.month and not fact.swappable:
        return ("date", fact.year, fact.month, fact.day)
    if isinstance(fact, Time):
        return ("time", fact.seconds, fact.zone)
    if isinstance(fact, Identifier) and fact.kind in ("email", "phone"):
        return (fact.kind, fact.key)
    if (ends_as(name, "prose") or ends_as(name, "target")) and "/" not in text:
        return " ".join(text.casefold().split()).rstrip(".!?")
    return text
