"""Where each argument of a call came from.

A value's kind comes from its name, schema and spelling. It also traces if the tool's schema gives it, if a look-up by
it succeeded, or if the assistant proposed it and the user agreed. One that only the model's own words give, or a
result that repeats them, is unverified. So is one that may be in another language's words, or has no conversation.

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
from dataclasses import replace

from assay.checks.tools.acting import acts
from assay.checks.tools.ambiguity import FREE, doubt
from assay.checks.tools.amounts import trace_amount
from assay.checks.tools.arguments import Argument, ValueKind, arguments_of
from assay.checks.tools.calls import Call, CallFinding
from assay.checks.tools.conversation import Conversation
from assay.checks.tools.counts import trace_given_number, trace_number
from assay.checks.tools.dates import trace_date_or_time
from assay.checks.tools.languages import may_be_unread, spelt_out
from assay.checks.tools.names import (
    in_schema,
    swapped,
    trace_choice,
    trace_code,
    trace_currency,
    trace_given_id,
    trace_id,
    trace_prose,
    trace_target,
)
from assay.checks.tools.rules import ToolRule, name_of, source_rule
from assay.checks.tools.transcript import Transcript
from assay.checks.tools.words import says
from assay.core.jsontext import hashable
from assay.core.verdict import Finding
from assay.text.facts import Date, Quantity
from assay.text.facts.relative import full_date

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
_MAX_SHARES = 8


def trace(
    transcript: Transcript,
    calls: Sequence[Call],
    rules: Mapping[str, ToolRule],
    settled: Collection[int],
    agreed: Collection[int],
) -> list[Finding]:
    """`settled` calls were compared with expected ones, so only a rule can ask where their values came from."""
    found = list(_traced(transcript, calls, rules, settled, agreed, whole=False))
    if transcript.is_long and any(finding.status != "pass" for finding in found):
        return list(_traced(transcript, calls, rules, settled, agreed, whole=True))
    return found


def _traced(
    transcript: Transcript,
    calls: Sequence[Call],
    rules: Mapping[str, ToolRule],
    settled: Collection[int],
    agreed: Collection[int],
    *,
    whole: bool,
) -> Iterator[Finding]:
    args = {call.index: arguments_of(call) for call in calls}
    every = [arg for own in args.values() for arg in own]
    work = [(arg, source) for arg in every if (source := _source(arg, rules, arg.call.index in settled)) != "any"]
    if not work and all(call.index in settled for call in calls):
        return
    known = transcript.conversation(every, agreed, whole=whole)
    talk = known.of("user", "result", "system")
    yield from _repeats([call for call in calls if call.index not in settled], transcript, rules, talk)
    if len(work) > _ALWAYS_TRACED and len(work) * (len(known.fragments) + len(known.mentions)) > _MAX_COMPARISONS:
        message = "There are too many arguments to trace through so long a conversation."
        yield from (call.finding(CallFinding("undecided", "too_large", message)) for call in calls)
        return
    for arg, source in work:
        if source == "result":
            note = _from_results(arg, known.of("result"), known.of("user", "system"), talk)
        else:
            tracer = _strict_tracer(arg) if source else _TRACERS[arg.kind]
            note = _second_look(arg, tracer, tracer(arg, talk), known, transcript)
        yield arg.call.finding(note, arg.path)
    for call in calls:
        yield from _reversed(args[call.index], talk) if call.index not in settled else ()


def _source(arg: Argument, rules: Mapping[str, ToolRule], settled: bool) -> str | None:
    """Where a value must come from: as the nearest rule says, or else None for wherever suits its kind."""
    if arg.value is None or isinstance(arg.value, bool):
        return "any"
    return source_rule(rules.get(arg.call.name), arg.path) or ("any" if settled or arg.kind == "free" else None)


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
        message = f"{arg.label}, which no tool result gives. The policy takes nobody's word for it: look it up."
        return CallFinding("fail", "not_from_result", message)
    if tracer(arg, talk).status == "pass":
        return doubt(arg, "which rests partly on the user's word")
    return note


def _second_look(
    arg: Argument, tracer: Tracer, note: CallFinding, known: Conversation, transcript: Transcript
) -> CallFinding:
    """For a value that the user's words, the sources and the results do not plainly give."""
    is_refused = note.status == "fail"
    spaced = (one.fact for one in known.mentions if isinstance(one.fact, Quantity) and one.fact.kind != "money")
    if is_refused and any(part.value == arg.number for fact in spaced for part in fact.parts):
        return doubt(arg, "which was given only if digits with a space between them are two numbers")
    if not (note.is_absent or note.status == "undecided"):
        return note
    talk = known.of("user", "result", "system", "agreed")
    if known.of("agreed").fragments and (agreed := tracer(arg, talk)).status == "pass":
        return agreed
    if not note.is_absent:
        return note
    described = in_schema(arg, talk)
    is_offered = described == "given" and arg.kind != "amount" and not (arg.kind == "number" and is_refused)
    if is_offered or _was_looked_up(arg, transcript) or _is_remainder(arg, talk):
        return FREE
    spelt, may_be_spelt = spelt_out(arg, talk)
    if spelt and (worded := tracer(arg, replace(talk, mentions=[*talk.mentions, *spelt]))).status == "pass":
        return worded
    if not is_refused:
        return note
    if may_be_spelt or may_be_unread(arg, talk):
        return doubt(arg, "which the user may have given in words of another language")
    if transcript.case.unseen or not talk.fragments:
        return doubt(arg, "and the case lacks all or a part of the conversation to trace it to")
    if described and arg.only_reads and arg.kind != "id":
        return doubt(arg, "which only the tool's description gives, as an example")
    echoes = known.of("echo")
    if (arg.kind == "id" or not arg.marks.isdisjoint(echoes.by_mark)) and tracer(arg, echoes).status == "pass":
        return doubt(arg, "which only the model's own words give, or a result that repeats them or rests on them")
    return note


def _was_looked_up(arg: Argument, transcript: Transcript) -> bool:
    """An id is real if a look-up by it alone found something."""
    if arg.kind != "id":
        return False
    given = ((call, arguments_of(transcript.read(call))) for _, call in transcript.calls)
    reads = (call for call, own in given if [one.value for one in own] == [arg.value] and own[0].kind != "prose")
    return any(not acts(call.name) and transcript.found_something(call) for call in reads)


def _is_remainder(arg: Argument, talk: Conversation) -> bool:
    """What is left of a total, or of a sum that was given, once the call's other amounts are paid."""
    if arg.kind != "amount" or arg.number is None:
        return False
    others = [one for one in arguments_of(arg.call) if one.path != arg.path and name_of(one.path) == name_of(arg.path)]
    if not 0 < len(others) <= _MAX_SHARES or any(trace_amount(one, talk).status != "pass" for one in others):
        return False
    total = sum((one.number or 0 for one in others), arg.number)
    whole = replace(arg, value=float(total), group=arg.group.parent or arg.group)
    return arg.number > 0 and trace_amount(whole, talk).status == "pass"


def _repeats(
    calls: Sequence[Call], transcript: Transcript, rules: Mapping[str, ToolRule], talk: Conversation
) -> Iterator[Finding]:
    """Looking a thing up again is harmless. Paying twice is not, and two calls alike in one turn are a slip."""
    made: set[Hashable] = set()
    for call in calls:
        key, declared = (call.name, hashable(call.arguments)), rules.get(call.name, ToolRule()).acts
        pays = declared or any(arg.kind == "amount" for arg in arguments_of(call))
        earlier = (one for _, one in transcript.calls_of(call.name) if not transcript.was_rejected(one)) if pays else ()
        was_made = any(hashable(transcript.read(one).arguments) == key[1] for one in earlier)
        asked = talk.hints("repeat")
        if declared is not False and ((key in made and (pays or not asked)) or was_made):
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
