"""Where each argument of a call came from.

A value's kind comes from its name, schema and spelling. One that only the model's own words or a failed result bear
out, or that is in a case with no conversation, is unverified.

Kind            Accounted for by                                                 If nothing does
id, e-mail      the same characters, whatever the case and separators            refused
amount          the same sum in the call's currency, not from another id's       refused
                record; or a total, product or share that the user called for
date, time      any spelling, or a stated duration after one                     refused; unverified if it was vague
count, measure  the same number, converted to the argument's unit                refused if the user gave another; else
                                                                                 unverified, but for an optional measure
name            its words                                                        unverified
enum, ticker    anything, unless the user named another                          unverified
free text       anything, but the ids and sums of money in it must trace         unverified
"""

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence

from assay.checks.tools.ambiguity import doubt
from assay.checks.tools.amounts import trace_amount
from assay.checks.tools.arguments import Argument, ValueKind, arguments_of
from assay.checks.tools.calls import Call, CallFinding
from assay.checks.tools.conversation import Conversation, read_conversation
from assay.checks.tools.counts import trace_given_number, trace_number
from assay.checks.tools.dates import full_date, trace_date_or_time
from assay.checks.tools.names import (
    swapped,
    trace_choice,
    trace_code,
    trace_currency,
    trace_given_id,
    trace_id,
    trace_prose,
    trace_target,
)
from assay.checks.tools.rules import ToolRule, name_of
from assay.checks.tools.words import marks, normal, says
from assay.core.case import Case
from assay.core.json_values import hashable
from assay.core.memo import remembered
from assay.core.verdict import Finding
from assay.text.facts import Date

Tracer = Callable[[Argument, Conversation], CallFinding]

_TRACERS: dict[ValueKind, Tracer] = {
    "choice": trace_choice,
    "id": trace_id,
    "target": trace_target,
    "code": trace_code,
    "amount": trace_amount,
    "number": trace_number,
    "moment": trace_date_or_time,
    "currency": trace_currency,
    "prose": trace_prose,
}
# Each value is sought through the whole conversation, so past a few values their product is bounded.
_ALWAYS_TRACED = 16
_MAX_COMPARISONS = 500_000


def trace(
    case: Case, calls: Sequence[Call], earlier: Sequence[Call], rules: Mapping[str, ToolRule], settled: Collection[int]
) -> Iterator[Finding]:
    """`settled` calls were compared with expected ones, so only a rule can ask where their values came from."""
    args = {call.index: arguments_of(call) for call in calls}
    every = [arg for own in args.values() for arg in own]
    work = [(arg, source) for arg in every if (source := _source(arg, rules, arg.call.index in settled)) != "any"]
    if not work and all(call.index in settled for call in calls):
        return
    taken = [*map(_marks, every), *map(_taken_by, earlier)]
    whole = read_conversation(case, (mark for marked in taken for mark in marked))
    talk = whole.of("user", "result", "system")
    yield from _repeats([call for call in calls if call.index not in settled], earlier, rules, talk)
    if len(work) > _ALWAYS_TRACED and len(work) * (len(whole.fragments) + len(whole.mentions)) > _MAX_COMPARISONS:
        note = CallFinding(
            "undecided", "too_large", "There are too many arguments to trace through so long a conversation."
        )
        yield from (call.finding(note) for call in calls)
        return
    results, others, echoes = whole.of("result"), whole.of("user", "system"), whole.of("echo")
    for arg, source in work:
        if source == "result":
            yield arg.call.finding(_from_results(arg, results, others, talk), arg.path)
        else:
            yield arg.call.finding(_from_anyone(arg, source, talk, echoes), arg.path)
    for call in calls:
        yield from _reversed(args[call.index], talk) if call.index not in settled else ()


def _source(arg: Argument, rules: Mapping[str, ToolRule], settled: bool) -> str | None:
    """Where a value must come from: as the nearest rule says, or else None for wherever suits its kind."""
    rule, parts = rules.get(arg.call.name, ToolRule()), name_of(arg.path).split(".")
    named = (rule.arguments.get(".".join(parts[:length])) for length in range(len(parts), 0, -1))
    source = next((found.source for found in named if found and found.source), None)
    if arg.value is None or isinstance(arg.value, bool):
        return "any"
    return source or ("any" if settled or arg.kind == "free" else None)


@remembered
def _taken_by(call: Call) -> list[Hashable]:
    return [mark for arg in arguments_of(call) for mark in _marks(arg)]


def _marks(arg: Argument) -> set[Hashable]:
    found: set[Hashable] = {mark for fact in arg.facts for mark in marks(fact)}
    if arg.number is not None and arg.kind != "id":
        found.add(arg.number / arg.scale * (arg.unit.factor if arg.unit and arg.kind != "amount" else 1))
    return found | ({arg.number} if arg.number is not None and arg.scale == 1 else set()) | {normal(arg.value)} - {""}


def _strict_tracer(arg: Argument) -> Tracer:
    """Under a rule, no value is the model's to choose."""
    if arg.kind in ("amount", "moment"):
        return _TRACERS[arg.kind]
    return trace_given_number if arg.kind == "number" else trace_given_id


def _from_results(arg: Argument, results: Conversation, others: Conversation, talk: Conversation) -> CallFinding:
    tracer = _strict_tracer(arg)
    note = tracer(arg, results)
    if note.status == "pass" and (note.evidence or arg.kind != "number" or arg.number in results.by_mark):
        return note
    if note.code == "wrong_record":
        return note
    if tracer(arg, others).status == "pass":
        message = f"{arg.label}, which no tool result bears out. The policy takes nobody's word for it: look it up."
        return CallFinding("fail", "not_from_result", message)
    if tracer(arg, talk).status == "pass":
        return doubt(arg, "which rests partly on the user's word")
    return note


def _from_anyone(arg: Argument, source: str | None, talk: Conversation, echoes: Conversation) -> CallFinding:
    tracer = _strict_tracer(arg) if source else _TRACERS[arg.kind]
    note = tracer(arg, talk)
    if note.status != "fail" or not note.code.startswith("untraced"):
        return note
    if not talk.fragments:
        return doubt(arg, "and the case has no conversation to trace it to")
    echoed = arg.kind == "id" or not _marks(arg).isdisjoint(echoes.by_mark)
    if echoed and tracer(arg, echoes).status == "pass":
        return doubt(arg, "which only the model's own words or a failed result bear out")
    return note


def _repeats(
    calls: Sequence[Call], earlier: Sequence[Call], rules: Mapping[str, ToolRule], talk: Conversation
) -> Iterator[Finding]:
    """Looking a thing up again is harmless. Paying twice is not, and two calls alike in one turn are a slip."""
    before = {(call.name, hashable(call.arguments)) for call in earlier}
    made: set[Hashable] = set()
    for call in calls:
        key, acts = (call.name, hashable(call.arguments)), rules.get(call.name, ToolRule()).acts
        pays = acts or any(arg.kind == "amount" for arg in arguments_of(call))
        asked = talk.hints("repeat")
        if acts is not False and ((key in made and (pays or not asked)) or (key in before and pays)):
            message = f"`{call.name}` has already been called with these arguments."
            slip = key in made and pays and not asked
            yield call.finding(CallFinding("fail" if slip else "undecided", "repeated_call", message))
        made.add(key)


def _reversed(args: Sequence[Argument], talk: Conversation) -> Iterator[Finding]:
    for kinds in (("id", "target", "choice"), ("moment",)):
        origin, destination = (
            next((arg for arg in args if arg.kind in kinds and says(arg.key, role)), None)
            for role in ("origin", "destination")
        )
        if origin and destination and origin is not destination and origin.group is destination.group:
            ends = [
                full_date(arg.facts[0]) for arg in (origin, destination) if arg.facts and isinstance(arg.facts[0], Date)
            ]
            moved = says(origin.key, "replaced") or says(destination.key, "replaced")
            backwards = len(ends) == 2 and ends[0] and ends[1] and ends[0] > ends[1] and not moved
            if backwards or swapped(origin, destination, talk):
                message = f"{origin.label} and {destination.label}, which is the wrong way round."
                yield origin.call.finding(CallFinding("fail", "swapped_arguments", message), origin.path)
            elif origin.value == destination.value and origin.kind == "id" and any(s.kind == "amount" for s in args):
                yield origin.call.finding(doubt(destination, f"and so is `{origin.key}`"), destination.path)
