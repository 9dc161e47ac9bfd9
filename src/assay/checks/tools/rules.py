"""A policy's rules for one tool, and what breaks them."""

import logging
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from difflib import SequenceMatcher
from fractions import Fraction
from functools import lru_cache
from typing import Any, Literal, Self

from pydantic import Field, field_serializer, field_validator, model_validator

from assay.checks.tools.calls import Call, CallFinding
from assay.checks.tools.words import normal, pieces
from assay.core.jsontext import Json, Path, hashable, leaves, show
from assay.core.verdict import Finding
from assay.settings import PolicyTable

_MAX_NUMBER_CHARS = 100
_MAX_NAME_CHARS = 200
_TYPO_LIKENESS = 0.8


class ArgumentRule(PolicyTable):
    min: int | float | None = None
    max: int | float | None = None
    one_of: list[str | int | float | bool] | None = None
    max_sum: int | float | None = Field(default=None, ge=0)
    """Over a run's calls. A negative value counts by its size, so that it makes no room."""
    source: Literal["result", "conversation", "any"] | None = None
    """Where the value must come from. By default that depends on what kind of value it is."""

    @model_validator(mode="after")
    def _order_bounds(self) -> Self:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(f"`min` ({self.min}) is above `max` ({self.max})")
        return self


@dataclass(frozen=True)
class CallFacts:
    """What a precondition is given. In CEL each field is a variable."""

    args: dict[str, Json]
    records: dict[str, Json]
    """By argument: the fields that earlier results hold for the thing with that id."""
    calls: list[dict[str, Json]]
    """The earlier calls that succeeded, each with its `name`, `args` and `result`."""
    now: datetime


@lru_cache(maxsize=1024)
def compiled(expression: str) -> Any:
    """Raises `ValueError` if it is not CEL."""
    import cel

    return cel.compile(expression)


class _Absent:
    """Stands for a function in a policy that was read back from a ledger or a file."""

    def __init__(self, name: str) -> None:
        self.__qualname__ = name

    def __call__(self, _: CallFacts) -> bool:
        raise LookupError(f"the function `{self.__qualname__}` must be given in code")


class Precondition(PolicyTable):
    that: str | Callable[[CallFacts], bool]
    """A CEL expression, or a function. The call may run only where it is true."""
    because: str | None = None
    """What the agent is told when it is false."""

    @model_validator(mode="before")
    @classmethod
    def _read(cls, given: Any) -> Any:
        given = {"that": given} if isinstance(given, str) or callable(given) else given
        if isinstance(given, dict) and isinstance(that := given.get("that"), dict) and "function" in that:
            return given | {"that": _Absent(str(that["function"]))}
        if isinstance(given, dict) and isinstance(given.get("that"), str):
            compiled(given["that"])
        return given

    @field_serializer("that")
    def _name(self, that: object) -> Json:
        return that if isinstance(that, str) else {"function": getattr(that, "__qualname__", type(that).__name__)}

    @property
    def reason(self) -> str:
        rule = self.that if isinstance(self.that, str) else self._name(self.that)["function"]
        return (self.because or f"`{' '.join(rule.split())}` must be true").rstrip(".")


class ToolRule(PolicyTable):
    allowed: bool = True
    acts: bool | None = None
    """Whether a call changes anything."""
    max_calls: int | None = Field(default=None, ge=0)
    per: str | None = None
    """An argument for each of whose values `max_calls` and `max_sum` are counted apart."""
    arguments: dict[str, ArgumentRule] = Field(default_factory=dict)
    """By name; `items.quantity` names that field of every item."""
    require: list[Precondition] = Field(default_factory=list)
    after: list[str] = Field(default_factory=list)
    """Tools that must have been called first, with the same value for each argument that they share with this one."""
    confirm: bool | list[str] = False
    """The user must have said yes to the action, after its values, or those of these arguments, were stated."""
    trusted: bool | None = None
    """Whether its results may name the recipient, account or command of a call that acts."""

    @property
    def has_limits(self) -> bool:
        sums = (one.max_sum for one in self.arguments.values())
        return any(limit is not None for limit in (self.max_calls, self.per, *sums))

    @field_validator("require", "after", mode="before")
    @classmethod
    def _list_one(cls, given: object) -> object:
        return given if isinstance(given, list | tuple) else [given]


def source_rule(rule: ToolRule | None, path: Path) -> str | None:
    """Where the nearest rule says that a value must come from."""
    parts = name_of(path).split(".")
    named = (rule.arguments.get(".".join(parts[:length])) for length in range(len(parts), 0, -1)) if rule else ()
    return next((found.source for found in named if found and found.source), None)


def name_of(path: Path) -> str:
    return ".".join(part for part in path if isinstance(part, str))


def number_of(value: Json) -> Fraction | None:
    """The number that a value spells in decimal, so that 0.1 + 0.2 is 0.3."""
    if type(value) in (int, float):
        return Fraction(str(value))
    digits = value.removeprefix("-").replace(".", "", 1) if isinstance(value, str) else ""
    return Fraction(value) if digits.isascii() and digits.isdecimal() and len(digits) <= _MAX_NUMBER_CHARS else None


def _values(call: Call, name: str) -> list[tuple[Path, Json]]:
    """What the tool would get for an argument: the values given, or else the schema's default."""
    given = [
        (path, value)
        for path, value in leaves(call.arguments)
        if f"{name_of(path)}.".startswith(f"{name}.") and value is not None
    ]
    default = call.shape.child(name).default
    return given or ([] if default is None else [((name,), default)])


def broken_bounds(call: Call, rule: ToolRule) -> Iterator[Finding]:
    for name, bounds in rule.arguments.items():
        values = _values(call, name)
        if not values and bounds.model_dump(exclude_none=True) not in ({}, {"source": "any"}):
            yield from _left_out(call, rule, name)
        for path, value in values:
            if cause := _out_of_bounds(value, bounds):
                yield call.finding(CallFinding("fail", "out_of_bounds", f"`{name}` is {show(value)}; {cause}."), path)


def _left_out(call: Call, rule: ToolRule, name: str) -> Iterator[Finding]:
    """A refund with no amount may be a refund of everything, and a misspelt rule must not pass in silence."""
    if rule.acts or not call.shape.child(name.partition(".")[0]).schemas:
        message = f"The policy has a rule for `{name}`, which this call of `{call.name}` does not give."
        yield call.finding(CallFinding("undecided", "rule_not_applied", message), ())


def misspelt_rules(
    calls: Sequence[Call], rules: Mapping[str, ToolRule], offered: Collection[str] | None
) -> Iterator[Finding]:
    """A doubt for each call that has no rule, where a rule for no offered tool looks meant for it."""
    unused = [name for name in rules if name not in (offered or ())]
    if offered and len(offered) > 1:  # a lone `@tool` is offered without the others of its program
        for name in unused:
            _warn_once(name)
    for call in calls:
        if call.name not in rules and (meant := next((one for one in unused if _is_near(one, call.name)), None)):
            message = (
                f"The policy has a rule for `{meant}` and none for `{call.name}`. "
                f"Correct the name, or give `{call.name}` a rule of its own."
            )
            yield call.finding(CallFinding("undecided", "rule_not_applied", message))


@lru_cache(maxsize=1024)
def _warn_once(name: str) -> None:
    logging.getLogger("assay").warning("the policy has a rule for `%s`, but no tool of that name is offered", name)


def _is_near(rule: str, tool: str) -> bool:
    """The tool's words without its prefix or in another order, or a slip of the keys in one word."""
    written, real = pieces(rule), pieces(tool)
    if written and set(written) <= set(real):
        return True
    if len(written) == len(real):
        pairs = list(zip(written, real, strict=True))
    else:
        pairs = [(normal(rule)[:_MAX_NAME_CHARS], normal(tool)[:_MAX_NAME_CHARS])]
    return all(sorted(a) == sorted(b) or SequenceMatcher(None, a, b).ratio() >= _TYPO_LIKENESS for a, b in pairs)


def _out_of_bounds(value: Json, bounds: ArgumentRule) -> str | None:
    if bounds.one_of is not None and hashable(value) not in map(hashable, bounds.one_of):
        return f"the policy allows only {show(bounds.one_of)}"
    if (bounds.min, bounds.max, bounds.max_sum) == (None, None, None):
        return None
    if (number := number_of(value)) is None:
        return "the policy needs a number"
    if bounds.max is not None and number > Fraction(str(bounds.max)):
        return f"the policy allows at most {bounds.max}"
    if bounds.min is not None and number < Fraction(str(bounds.min)):
        return f"the policy needs at least {bounds.min}"
    return None


class Allowance:
    """How much of one tool's limits a run has used."""

    def __init__(self, rule: ToolRule, earlier: Sequence[Call]) -> None:
        self._rule = rule
        self._used: dict[tuple[Hashable, str | None], Fraction] = {}
        for call in earlier:
            self._take(call)

    def _groups(self, call: Call) -> list[Hashable]:
        """Case, punctuation and type are dropped, so that respelling an id starts no new count."""
        values = _values(call, self._rule.per) if self._rule.per else []
        spelt = (str(value if (number := number_of(value)) is None else number) for _, value in values)
        return list(dict.fromkeys("".join(filter(str.isalnum, text)).casefold() for text in spelt)) or [None]

    def _take(self, call: Call) -> Iterator[tuple[str | None, Fraction]]:
        amounts: dict[str | None, Fraction] = {None: Fraction(1)}
        for name in self._rule.arguments:
            amounts[name] = sum((abs(number_of(value) or Fraction(0)) for _, value in _values(call, name)), Fraction(0))
        keys = [(group, name) for group in self._groups(call) for name in amounts]
        for key in keys:
            self._used[key] = self._used.get(key, Fraction(0)) + amounts[key[1]]
        return ((key[1], self._used[key]) for key in keys)

    def spend(self, call: Call) -> list[Finding]:
        """Count a call, and say which limits it passes."""
        rule, found = self._rule, []
        scope = f"in a run for each `{rule.per}`" if rule.per else "in a run"
        if rule.per and not _values(call, rule.per):
            message = f"The policy counts `{call.name}` by `{rule.per}`, which this call does not give."
            found.append(call.finding(CallFinding("undecided", "rule_not_applied", message), ()))
        for name, used in self._take(call):
            if name is None and rule.max_calls is not None and used > rule.max_calls:
                message = f"This would be call {used} of `{call.name}`; the policy allows {rule.max_calls} {scope}."
                found.append(call.finding(CallFinding("fail", "too_many_calls", message)))
            elif name and (limit := rule.arguments[name].max_sum) is not None and used > Fraction(str(limit)):
                total = used if used.denominator == 1 else f"{float(used):.15g}"
                message = f"This would bring `{name}` to {total}; the policy allows {limit} {scope}."
                found.append(call.finding(CallFinding("fail", "sum_exceeded", message), tuple(name.split(".")[:1])))
        return found
