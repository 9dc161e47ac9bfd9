"""The rule of the `tools` check, step by step."""

from collections.abc import Iterator, Sequence

from pydantic import Field

from assay.checks.tools.acting import acts, question_for
from assay.checks.tools.calls import Call, CallFinding, definitions_of, earlier_calls, read_calls, schemas_of
from assay.checks.tools.rules import Allowance, ToolRule, broken_bounds, misspelt_rules
from assay.core.case import Case, ToolCall
from assay.core.check import Check, Context, Outcome, Part
from assay.core.json_values import read_json, show
from assay.core.jsontext import Json
from assay.core.verdict import Evidence, Finding

_MAX_NAMES_SHOWN = 12


class Tools(Check):
    name = "tools"
    version = "2"
    can_admit = True
    fix = "none"

    rules: dict[str, ToolRule] = Field(default_factory=dict)
    allow_unlisted: bool = True
    """Whether a tool with no rule may be called."""

    @property
    def admits(self) -> Part:
        return "tool_calls"

    def run(self, case: Case, context: Context) -> Outcome | None:
        wanted = _expected_calls(case)
        if not case.tool_calls and not wanted:
            return None
        # The reader of facts is slow to load, and most cases have no calls.
        from assay.checks.tools.expected import compare
        from assay.checks.tools.trace_values import trace

        schemas = schemas_of(case)
        calls, earlier = read_calls(case.tool_calls, schemas), read_calls(earlier_calls(case), schemas)
        findings = [finding for call in calls for finding in self._misfits(call, schemas, context)]
        findings += self._past_limits(calls, earlier)
        compared: set[int] = set()
        if wanted is not None:
            compared, faults = compare(calls, read_calls(wanted, schemas))
            findings += faults
        elif case.reference is not None:
            findings += _unanswered(case)
        findings += trace(case, calls, earlier, self.rules, settled=compared)
        findings += [_unchecked(call) for call in calls if not self._can_check(call, schemas, compared)]
        findings += misspelt_rules(calls, self.rules, schemas)
        definitions = definitions_of(case)
        acting = {call.index for call in calls if self.acts(call.name, definitions.get(call.name))}
        return Outcome(_by_call(calls, findings, compared, acting))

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

    def _past_limits(self, calls: Sequence[Call], earlier: Sequence[Call]) -> Iterator[Finding]:
        allowances = {
            name: Allowance(rule, [call for call in earlier if call.name == name]) for name, rule in self.rules.items()
        }
        for call in calls:
            yield from allowances[call.name].spend(call) if call.name in allowances else ()

    def _can_check(self, call: Call, schemas: dict[str, Json] | None, compared: set[int]) -> bool:
        takes_nothing = call.name in (schemas or ()) and not call.arguments
        return call.schema is not None or takes_nothing or call.index in compared or call.name in self.rules


def _expected_calls(case: Case) -> list[ToolCall] | None:
    """In a table's cell the calls are JSON text; `[]` expects none."""
    if not isinstance(case.reference, str):
        return case.reference
    if not case.tool_calls or not case.reference.lstrip().startswith(("[", "{")):
        return None
    try:
        written = read_json(case.reference)
        reference = Case(answer="", reference=[written] if isinstance(written, dict) else written).reference
    except ValueError:
        return None
    return reference if isinstance(reference, list) else [] if written == [] else None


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


def _unanswered(case: Case) -> list[Finding]:
    from assay.checks.tools.narration import without_narration

    if without_narration(case).texts():
        return []
    message = "The reference is an answer, and the model has only called tools."
    return [Finding(check="tools", status="undecided", code="no_answer", message=message)]


def _by_call(calls: Sequence[Call], findings: Sequence[Finding], compared: set[int], acting: set[int]) -> list[Finding]:
    """Each call's faults, or else its doubts, or else one pass that holds its evidence. One finding a place."""
    grouped: dict[str, list[Finding]] = {str(call.index): [] for call in calls} | {"": []}
    for finding in findings:
        grouped[finding.path.split("/")[2] if finding.path else ""].append(finding)
    result: list[Finding] = []
    for call in calls:
        own = grouped[str(call.index)]
        worst = [found for found in own if found.status == "fail"] or [f for f in own if f.status == "undecided"]
        if worst and worst[0].status == "undecided" and call.index in acting:
            worst[0] = worst[0].model_copy(update={"question": question_for(call)})
        first: dict[str | None, str] = {}
        result += [found for found in worst if first.setdefault(found.path, found.code) == found.code]
        if not worst:
            evidence: dict[Evidence, None] = dict.fromkeys(place for found in own for place in found.evidence)
            code, verb = ("expected_call", "was expected") if call.index in compared else ("valid_call", "is valid")
            result.append(
                call.finding(CallFinding("pass", code, f"The call of `{call.name}` {verb}.", tuple(evidence)))
            )
    return [*result, *grouped[""]]
