"""The rules that look at what came before a call: its preconditions, the order of calls, and untrusted results."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cached_property

from assay.checks.tools.arguments import Argument, arguments_of
from assay.checks.tools.calls import Call, CallFinding
from assay.checks.tools.dates import is_today
from assay.checks.tools.rules import CallFacts, Precondition, ToolRule, compiled, source_rule
from assay.checks.tools.transcript import Transcript
from assay.checks.tools.words import ends_as, normal
from assay.core.check import Context
from assay.core.jsontext import Json, hashable, plain, read_json
from assay.core.verdict import Evidence, Finding
from assay.text.facts import Date, Time
from assay.text.facts.reader import read_facts
from assay.text.facts.relative import full_date

_CONTACTS = ("email", "phone", "url")
_FEWEST_CHARS = 3
_MAX_CAUSE_CHARS = 200


class Conditions:
    def __init__(self, transcript: Transcript, context: Context, is_untrusted: Callable[[str], bool]) -> None:
        self._transcript, self._context, self._is_untrusted = transcript, context, is_untrusted

    @cached_property
    def _untrusted(self) -> list[int]:
        tools = self._transcript.tool_of
        names = set(filter(self._is_untrusted, set(tools.values())))
        return [index for index, name in tools.items() if name in names and 0 <= index < len(self._transcript.sources)]

    def out_of_order(self, call: Call, rule: ToolRule) -> Iterator[Finding]:
        transcript = self._transcript
        for name in rule.after:
            made = (transcript.read(one) for _, one in transcript.calls_of(name) if transcript.has_succeeded(one))
            if not any(_is_about_the_same(first, call) for first in made):
                message = f"The policy needs a successful call of `{name}` about the same thing before `{call.name}`."
                yield call.finding(CallFinding("fail", "out_of_order", message))

    def unmet(self, call: Call, rule: ToolRule) -> Iterator[Finding]:
        for condition in rule.require:
            outcome = self._evaluate(condition, call)
            if outcome is False:
                message = f"The policy does not allow this call of `{call.name}`: {condition.reason}."
                yield call.finding(CallFinding("fail", "precondition_failed", message))
            elif outcome is not True:
                message = f"A rule for `{call.name}` could not be evaluated ({outcome}). It is: {condition.reason}."
                yield call.finding(CallFinding("undecided", "rule_not_evaluated", message))

    def _evaluate(self, condition: Precondition, call: Call) -> Json:
        """True, false, or why there is no answer. A function's outcome is recorded, so a replay does not call it."""
        if isinstance(condition.that, str):
            import cel

            program = compiled(condition.that)
            getters: dict[str, Callable[[], object]] = {
                "args": lambda: call.arguments,
                "records": lambda: self._records(call),
                "calls": lambda: self._calls,
                "now": lambda: self._now,
            }
            given = {name: get() for name, get in getters.items() if name in program.variables()}
            return _outcome(lambda: program.execute(cel.Context(variables=given, functions={"time": _time})))
        facts, function = (
            CallFacts(plain(call.arguments), self._records(call), plain(self._calls), self._now),
            condition.that,
        )
        request = [condition.model_dump(), call.name, call.arguments, len(self._transcript.turns)]
        return self._context.observe("precondition", request, lambda: _outcome(lambda: function(facts)))

    @cached_property
    def _results(self) -> dict[int, Json]:
        """Those that a rule may rely on, by their index. One that is JSON text is parsed."""
        transcript, untrusted = self._transcript, set(self._untrusted)
        return {
            index: _parsed(source)
            for index, source in enumerate(transcript.sources)
            if transcript.origin_of(index) == "result" and index not in untrusted and not transcript.has_failed(index)
        }

    @cached_property
    def _calls(self) -> list[dict[str, Json]]:
        transcript = self._transcript
        return [
            {
                "name": call.name,
                "args": transcript.read(call).arguments,
                "result": next((self._results.get(index) for index in transcript.results_of(call)), None),
            }
            for _, call in transcript.calls
            if transcript.has_succeeded(call)
        ]

    def _records(self, call: Call) -> dict[str, Json]:
        """For each argument, the fields of the objects that the results hold for its value. Later ones win."""
        records: dict[str, dict[str, Json]] = {}
        ids = {name: str(value) for name, value in call.arguments.items() if type(value) in (str, int)}
        for index, result in self._results.items():
            for name, value in ids.items():
                found = list(_objects_about(result, name, value))
                if not found and isinstance(result, dict) and self._was_asked_for(index, name, value):
                    found = [result]
                for fields in found:
                    records.setdefault(name, {}).update(plain(fields))
        return records

    def _was_asked_for(self, result: int, name: str, value: str) -> bool:
        asked = (
            self._transcript.read(call).arguments for _, call in self._transcript.calls if result in call.result_sources
        )
        return any(len(given) == 1 and str(given.get(name)) == value for given in asked)

    @cached_property
    def _now(self) -> datetime:
        """The time that the system prompt states, or else the clock's. A user's word for it does not count."""
        transcript = self._transcript
        prompts = (index for index in range(len(transcript.sources)) if transcript.origin_of(index) == "system")
        for mentions in (transcript.read_source(index).mentions for index in prompts):
            for mention, after in zip(mentions, [*mentions[1:], None], strict=False):
                if isinstance(mention.fact, Date) and is_today(mention) and (day := full_date(mention.fact)):
                    has_time = after and after.fragment is mention.fragment and isinstance(after.fact, Time)
                    seconds = after.fact.seconds if after and has_time and isinstance(after.fact, Time) else 0
                    return datetime(day.year, day.month, day.day, tzinfo=UTC) + timedelta(seconds=seconds)
        return _time(self._context.observe("clock", None, lambda: datetime.now(UTC).isoformat()))

    def untrusted_values(self, call: Call, rule: ToolRule | None, agreed: frozenset[int]) -> Iterator[Finding]:
        """A recipient, account or command that only a web page, mail or document gave."""
        transcript = self._transcript
        for arg in arguments_of(call) if self._untrusted else ():
            for value in _aimed_at(arg) if source_rule(rule, arg.path) != "any" else ():
                holders = (index for index in self._untrusted if value in normal(transcript.text_of(index)))
                if (index := next(holders, None)) is not None and not self._is_trusted(value, arg, agreed):
                    message = f"{arg.label}, which only the result of `{transcript.tool_of[index]}` gave. "
                    message += "Anyone may have written that."
                    found = CallFinding("undecided", "untrusted_value", message, (Evidence(source=index),))
                    yield call.finding(found, arg.path)
                    break

    def _is_trusted(self, value: str, arg: Argument, agreed: frozenset[int]) -> bool:
        """A result that only repeats what its call was given shows nothing."""
        transcript = self._transcript
        skipped = set(self._untrusted)
        for _, call in transcript.calls:
            skipped.update(call.result_sources if value in normal(call.arguments) else ())
        texts = [transcript.text_of(index) for index in range(len(transcript.sources)) if index not in skipped]
        texts += (turn.content for n, turn in enumerate(transcript.turns) if transcript.is_users(n) or n in agreed)
        return any(value in normal(text) for text in texts) or arg.value in arg.shape.choices


def _aimed_at(arg: Argument) -> list[str]:
    """The normal forms of whatever in the argument says where an action goes, or what it runs."""
    is_command = ends_as(arg.key, "command")
    values = [str(arg.value)] * (is_command or ends_as(arg.key, "recipient"))
    facts = read_facts(str(arg.value)) if is_command or values else arg.facts
    values += [fact.text for fact in facts if fact.kind in _CONTACTS]
    return [found for found in map(normal, values) if len(found) >= _FEWEST_CHARS and arg.kind != "free"]


def _is_about_the_same(first: Call, call: Call) -> bool:
    """They agree on each argument that both have. A bare `id` must be one of the later call's values."""
    values = {str(value) for value in call.arguments.values()}
    if "id" in first.arguments and "id" not in call.arguments and str(first.arguments["id"]) not in values:
        return False
    shared = first.arguments.keys() & call.arguments.keys()
    return all(hashable(first.arguments[name]) == hashable(call.arguments[name]) for name in shared)


def _objects_about(value: Json, name: str, wanted: str) -> Iterator[dict[str, Json]]:
    if isinstance(value, dict):
        if str(value.get(name, value.get("id"))) == wanted:
            yield value
        elif isinstance(value.get(wanted), dict):
            yield value[wanted]
    inner: Sequence[Json] = (
        list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []
    )
    for item in inner:
        yield from _objects_about(item, name, wanted)


def _parsed(source: Json) -> Json:
    with suppress(ValueError):
        return read_json(source) if isinstance(source, str) else source
    return source


def _time(text: str) -> datetime:
    """CEL's own `timestamp` wants a zone, which records often lack. Such a time is read as UTC."""
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _outcome(evaluate: Callable[[], object]) -> bool | str:
    try:
        result = evaluate()
    except KeyError as error:
        return f"nothing so far gives {error}; look it up first"
    except Exception as error:  # noqa: BLE001  a rule that fails in any way holds the call
        return f"{type(error).__name__}: {error}"[:_MAX_CAUSE_CHARS]
    return result if isinstance(result, bool) else f"it gave a {type(result).__name__}, not true or false"
