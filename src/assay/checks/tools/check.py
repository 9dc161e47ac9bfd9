"""The rule of the `tools` check, step by step."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from pydantic import Field

from assay.checks.tools.acting import action_of, acts, carries_answer, is_trusted, question_for
from assay.checks.tools.calls import Call, CallFinding, definitions_of, read_calls, schemas_of
from assay.checks.tools.rules import Allowance, ToolRule, broken_bounds, misspelt_rules, source_rule
from assay.core.case import Case, ToolCall
from assay.core.check import Check, Context, ModelRef, Outcome, Part
from assay.core.jsontext import Json, leaves, read_json, show
from assay.core.parts import OUTPUT_TOOL
from assay.core.verdict import Evidence, Finding
from assay.models.runtime import CPU
from assay.support import BUILT_IN, Model

if TYPE_CHECKING:
    from assay.checks.tools.consent import Consent
    from assay.checks.tools.transcript import Transcript

_SMALL_DIGITS = 2
_MAX_NAMES_SHOWN = 12
_OF_THE_POLICY = ("rule_not_applied", "rule_not_evaluated", "unusable_schema", "model_unavailable")


class Tools(Check):
    name = "tools"
    version = "2"
    can_admit = True
    fix = "none"
    shared_settings = ("model", "provider")

    rules: dict[str, ToolRule] = Field(default_factory=dict)
    allow_unlisted: bool = True
    """Whether a tool with no rule may be called."""
    trace: bool = True
    """Whether there is a conversation to hold the calls to. Without one, only schemas and rules are applied."""
    model: str = BUILT_IN
    """Reads whether the user asked for an action or agreed to it. By default, it is the model of `grounding`."""
    provider: str = CPU

    def models(self) -> list[ModelRef]:
        return Model(self.model, self.provider).needs() if self.trace else []

    @property
    def admits(self) -> Part:
        return "tool_calls"

    def run(self, case: Case, context: Context) -> Outcome | None:
        wanted = _expected_calls(case)
        if not case.tool_calls and not wanted:
            message = "No call was expected, and none was made."
            passed = Finding(check=self.name, status="pass", code="no_call_expected", exact=True, message=message)
            return None if wanted is None else Outcome([passed])
        # The reader of facts is slow to load, and most cases have no calls.
        from assay.checks.tools.consent import Consent
        from assay.checks.tools.expected import compare
        from assay.checks.tools.transcript import Transcript

        schemas, definitions, transcript = schemas_of(case), definitions_of(case), Transcript(case, context)
        calls, model = read_calls(case.tool_calls, schemas), Model(self.model, self.provider)
        consent = Consent(transcript, context, model, lambda name: self.acts(name, definitions.get(name)))
        acting = {call.index for call in calls if self.acts(call.name, definitions.get(call.name))}
        findings = [finding for call in calls for finding in self._misfits(call, schemas, context)]
        findings += self._past_limits(calls, transcript, schemas)
        compared: set[int] = set()
        if wanted is not None:
            compared, faults = compare(calls, read_calls(wanted, schemas))
            findings += faults
        elif case.reference is not None:
            findings += _unanswered(case, context)
        findings += self._against_conversation(calls, transcript, consent, context, acting, compared)
        expected = {call.name for call in wanted or ()}
        findings += [
            _unchecked(call) for call in calls if not (call.name in expected or self._can_check(call, schemas))
        ]
        findings += misspelt_rules(calls, self.rules, schemas)
        by_call: dict[str, list[Finding]] = defaultdict(list)
        for finding in findings:
            by_call[finding.path.split("/")[2] if finding.path else ""].append(finding)
        summed = []
        for call in calls:
            own = by_call[str(call.index)]
            own = self._held(call, own, consent) if call.index in acting else own
            summed += _summed_up(call, own, was_expected=call.index in compared)
        return Outcome([*summed, *by_call[""]])

    def holding_questions(self, case: Case) -> dict[int, str]:
        calls, definitions = read_calls(case.tool_calls, schemas_of(case)), definitions_of(case)
        return {call.index: question_for(call) for call in calls if self.acts(call.name, definitions.get(call.name))}

    def acts(self, name: str, definition: Json = None) -> bool:
        """Whether a call of this tool may change anything."""
        return acts(name, self.rules.get(name), definition)

    def _misfits(self, call: Call, schemas: dict[str, Json] | None, context: Context) -> Iterator[Finding]:
        rule = self.rules.get(call.name)
        if schemas is not None and call.name not in schemas:
            from difflib import get_close_matches

            names = get_close_matches(call.name[:100], schemas, _MAX_NAMES_SHOWN, cutoff=0)
            message = f"There is no tool named {show(call.name)}. The tools include: {', '.join(names) or 'none'}."
            yield call.finding(CallFinding("fail", "unknown_tool", message))
        elif not (rule.allowed if rule else self.allow_unlisted):
            yield call.finding(CallFinding("fail", "tool_not_allowed", f"The policy does not allow `{call.name}`."))
        elif call.unreadable:
            yield call.finding(CallFinding("fail", "invalid_arguments", f"The arguments {call.unreadable}."), ())
        else:
            yield from _schema_faults(call, context) if call.schema is not None else ()
            yield from broken_bounds(call, rule) if rule else ()

    def _past_limits(
        self, calls: Sequence[Call], transcript: "Transcript", schemas: dict[str, Json] | None
    ) -> Iterator[Finding]:
        allowances: dict[str, Allowance] = {}
        for call in calls:
            if (rule := self.rules.get(call.name)) and rule.has_limits:
                if call.name not in allowances:
                    earlier = (one.logged for one in transcript.calls_of(call.name))
                    allowances[call.name] = Allowance(rule, read_calls(earlier, schemas))
                yield from allowances[call.name].spend(call)

    def _against_conversation(
        self,
        calls: Sequence[Call],
        transcript: "Transcript",
        consent: "Consent",
        context: Context,
        acting: set[int],
        compared: set[int],
    ) -> Iterator[Finding]:
        from assay.checks.tools.conditions import Conditions
        from assay.checks.tools.trace_values import trace

        definitions = definitions_of(transcript.case)
        conditions = Conditions(
            transcript, context, lambda name: not is_trusted(name, self.rules.get(name), definitions.get(name))
        )
        for call in (call for call in calls if not call.unreadable):
            if rule := self.rules.get(call.name):
                yield from conditions.out_of_order(call, rule)
                yield from conditions.unmet(call, rule)
                if rule.confirm is not False:
                    yield from consent.unconfirmed(call, None if rule.confirm is True else rule.confirm)
            if self.trace and call.index in acting - compared:
                yield from conditions.untrusted_values(call, rule, consent.agreed_turns)
                if not rule or rule.confirm is False:
                    yield from consent.unasked(call, definitions.get(call.name))
        settled = compared if self.trace else {call.index for call in calls}
        # An answer's values may be the model's own. A tool that is only taken to carry one may act on a made-up id.
        is_answer = all(carries_answer(self.rules.get(call.name), definitions.get(call.name)) for call in calls)
        unspared = {place for call in calls for place in _possible_handles(call)} if is_answer else ()
        for found in trace(transcript, calls, self.rules, settled, consent.agreed_turns):
            is_spared = (
                is_answer and found.status == "fail" and not (found.code == "untraced_id" and found.path in unspared)
            )
            yield found.model_copy(update={"status": "undecided", "exact": False}) if is_spared else found

    def _held(self, call: Call, findings: list[Finding], consent: "Consent") -> list[Finding]:
        """A doubt holds a call that acts. The user's yes lifts it, unless the doubt is about a policy's rule."""
        doubts = [found for found in findings if found.status == "undecided"]
        if not doubts or any(found.status == "fail" for found in findings):
            return findings
        rule = self.rules.get(call.name)
        from_results = {call.place(path) for path, _ in leaves(call.arguments) if source_rule(rule, path) == "result"}
        if any(found.code in _OF_THE_POLICY or found.path in from_results for found in doubts):
            question = f"I cannot {action_of(call)} yet: I could not check the rules. Can you help?"
        elif consent.releases(call):
            return [found for found in findings if found.status == "pass"]
        else:
            question = question_for(call)
        return [doubts[0].model_copy(update={"question": question}), *doubts[1:]]

    def _can_check(self, call: Call, schemas: dict[str, Json] | None) -> bool:
        takes_nothing = call.name in (schemas or ()) and not call.arguments
        return call.schema is not None or takes_nothing or call.name in self.rules


def _possible_handles(call: Call) -> Iterator[str]:
    """The places of the values that a tool might act on: all but small numbers, as of the sources that it cites."""
    if not call.name.startswith(OUTPUT_TOOL):
        yield from (call.place(path) for path, value in leaves(call.arguments) if len(str(value)) > _SMALL_DIGITS)


def _expected_calls(case: Case) -> list[ToolCall] | None:
    """In a table's cell the calls are JSON text."""
    if not isinstance(case.reference, str):
        return case.reference if isinstance(case.reference, list) else None
    if not case.tool_calls or not case.reference.lstrip().startswith(("[", "{")):
        return None
    try:
        written = read_json(case.reference)
        reference = Case(answer="", reference=[written] if isinstance(written, dict) else written).reference
    except ValueError:
        return None
    return reference if isinstance(reference, list) else None


def _schema_faults(call: Call, context: Context) -> list[Finding]:
    from assay.core.json_schema import UnusableSchemaError, faults

    try:
        found = faults(call.arguments, call.schema, context)
    except UnusableSchemaError as error:
        return [call.finding(CallFinding("undecided", "unusable_schema", f"The schema of `{call.name}` {error}."))]
    return [
        call.finding(
            CallFinding("fail", "schema_violation", f"In `{call.name}`{path and f', at {path}'}: {cause}."), path
        )
        for path, cause in found
    ]


def _unchecked(call: Call) -> Finding:
    message = f"There is no schema, expected call or rule to check `{call.name}` against."
    return call.finding(CallFinding("undecided", "unchecked_call", message))


def _unanswered(case: Case, context: Context) -> list[Finding]:
    if case.steps or context.answer.claims(case.question):
        return []
    message = "The reference is an answer, and the model has only called tools."
    return [Finding(check="tools", status="undecided", code="no_answer", message=message)]


def _summed_up(call: Call, findings: Sequence[Finding], *, was_expected: bool) -> list[Finding]:
    """The call's faults, or else its doubts, or else one pass that holds its evidence. One fault an argument."""
    for status in ("fail", "undecided"):
        first: dict[str | None, str] = {}
        found = [one for one in findings if one.status == status]
        if kept := [
            one for one in found if one.path == call.place() or first.setdefault(one.path, one.code) == one.code
        ]:
            return kept
    evidence: dict[Evidence, None] = dict.fromkeys(place for one in findings for place in one.evidence)
    code, verb = ("expected_call", "was expected") if was_expected else ("valid_call", "is valid")
    return [call.finding(CallFinding("pass", code, f"The call of `{call.name}` {verb}.", tuple(evidence)))]
