"""Which parts of a step's output are its own claims, and what the checks and the user's measure make of them."""

import json
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cache
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from assay.agents.outputs import OutputValue, changed, field_of, leaves, mark, walk
from assay.agents.state import RunState
from assay.agents.trace import CheckedText
from assay.checks.tools.words import pieces
from assay.core.case import Case
from assay.core.data import load_toml
from assay.core.verdict import Verdict
from assay.guard.guard import Guard
from assay.guard.policy import Policy
from assay.guard.steps.context import skipped_scopes
from assay.guard.steps.narration import without_plain_narration
from assay.models.async_bridge import resolve
from assay.repair.rechecking import content_words
from assay.scoring import finite
from assay.settings import NodeSettings
from assay.text.facts.reader import read_facts
from assay.text.sources import Sources

_FEWEST_WORDS = 3
_LONGEST_LABEL = 8
"""In characters, for scripts that are written without spaces."""
_QUANTITIES = ("money", "percent", "measure")


@cache
def _words(name: str) -> frozenset[str]:
    return frozenset(load_toml(__file__, "words.toml")[name].split())


def _ends_in(key: str, kind: str) -> bool:
    return not _words(kind).isdisjoint(pieces(key)[-1:])


def _is_called(name: str, kind: str) -> bool:
    words = {word for word in pieces(name) if not word.isdigit()} - _words("neutral")
    return bool(words) and words <= _words(kind)


def is_label(text: str) -> bool:
    """Too short to be a sentence."""
    is_unspaced = len(text) > _LONGEST_LABEL and not text.isascii() and " " not in text
    return not is_unspaced and len(text.split(maxsplit=_FEWEST_WORDS)) < _FEWEST_WORDS


def _quantities(text: str) -> list[str]:
    return [fact.text for fact in read_facts(text) if fact.kind in _QUANTITIES]


def _is_prose(leaf: OutputValue) -> bool:
    """Whether it can be read without its key."""
    return bool(leaf.role) or not leaf.keys or _ends_in(leaf.key, "answers") or not is_label(str(leaf.value))


def _is_prompt(leaf: OutputValue) -> bool:
    """A message in the user's voice that bears a name is an agent's report to its team."""
    return leaf.role in ("user", "system") and not field_of(leaf.holder, "name")


def _label(leaf: OutputValue) -> str:
    return "" if _is_prose(leaf) else f"{' '.join(pieces(leaf.key))}: "


def text_of(leaf: OutputValue) -> str:
    return f"{_label(leaf)}{leaf.value}"


class ClaimScope:
    """What a node may say. `names` are its own, then that of the node which it is part of, if any."""

    def __init__(self, names: Sequence[str], policy: Mapping[str, NodeSettings], graph: Collection[str]) -> None:
        self._settings = next((policy[name] for name in names if name in policy), NodeSettings())
        self._is_adviser = any(_is_called(name, "advisers") for name in names)
        self._is_leader = any(_is_called(name, "leaders") for name in names)
        self._routes = _words("exits").union(map(str.casefold, graph))

    def only_advises(self, leaf: OutputValue) -> bool:
        """Whether its names show that it says what to do, or what the node thinks of another's work."""
        if self._settings.open is False or _ends_in(leaf.key, "answers"):
            return False
        if _is_prompt(leaf):
            return True
        in_record = bool(leaf.keys) and not leaf.role
        return self._is_adviser or (self._is_leader and in_record) or any(_ends_in(key, "advice") for key in leaf.keys)

    def is_open(self, leaf: OutputValue, text: str, turns: Callable[[], Sequence[str]]) -> bool:
        """In advice, a sum or measure that the user did not give still needs a source."""
        if not self.only_advises(leaf) or self._settings.open:
            return bool(self._settings.open)
        return _is_prompt(leaf) or all(any(one in turn for turn in turns()) for one in _quantities(text))

    def is_claim(self, leaf: OutputValue, sources_speak_of: Callable[[str], bool]) -> bool:
        """A route, a grade, an id or a counter claims nothing, and would be refused for want of a source."""
        value, fields = str(leaf.value), self._settings.fields
        if leaf.is_evidence or leaf.is_choice or leaf.role == "failed_tool" or not value.strip():
            return False
        if fields is not None:
            return not set(fields).isdisjoint(leaf.keys) or bool(fields and not leaf.keys)
        if _ends_in(leaf.key, "requests"):
            return False
        if not is_label(value) or _ends_in(leaf.key, "answers") or _quantities(value):
            return True
        advises = self._settings.open or self.only_advises(leaf)
        if _is_prose(leaf):
            return not advises and value.strip().casefold() not in self._routes
        if _words("bookkeeping").issuperset(pieces(leaf.key)) or (advises and _ends_in(leaf.key, "grades")):
            return False
        return any(map(str.isdigit, value)) and sources_speak_of(_label(leaf))


def value_of(leaf: OutputValue, text: str) -> object | None:
    """What a new text is in the leaf's place, or None if it cannot stand there."""
    label = _label(leaf)
    if not text.lower().startswith(label):
        return None
    if isinstance(leaf.value, str):
        return text[len(label) :]
    try:
        number = json.loads(text[len(label) :].rstrip(". ").replace(",", ""))
    except ValueError:
        return None
    if type(number) not in (int, float):
        return None
    return Decimal(str(number)) if isinstance(leaf.value, Decimal) else number


def rewritten(output: Any, texts: Mapping[str, CheckedText]) -> Any:
    """The output with each new text in place of the old, and with its label on each LangChain message."""

    def replace(leaf: OutputValue) -> object:
        new = texts.get(old := text_of(leaf))
        return leaf.value if new is None or new.text == old else value_of(leaf, new.text or "")

    def label(message: Any, own: list[OutputValue]) -> object:
        said = [texts[text] for text in map(text_of, own) if text in texts and texts[text].decision]
        if not said or not isinstance(notes := field_of(message, "response_metadata"), dict):
            return message
        weakest = min(said, key=lambda one: (one.decision == "admitted", one.score))
        found = weakest.model_dump(include={"decision", "reason", "receipt"})
        return changed(message, {"response_metadata": notes | {"assay": found}})

    return walk(output, replace, label) if texts else output


_variants: WeakKeyDictionary[Guard, dict[tuple[bool, bool], Guard]] = WeakKeyDictionary()


def _guard_for(guard: Guard, *, is_last: bool, repairs: bool) -> Guard:
    """A step is measured with no repair or panel, since the breaker must see its fault."""
    variants, policy = _variants.setdefault(guard, {}), guard.policy
    if (is_last, repairs) not in variants:
        only = [check.name for check in guard.pipeline.checks if check.scope not in skipped_scopes(is_last=is_last)]
        repair = dict(policy.repair or {}) | {"unverified": True} if repairs else None
        changes = {"only": only or policy.only, "repair": repair, "panel": None}
        variants[is_last, repairs] = guard.with_policy(Policy(**dict(policy) | changes))
    return variants[is_last, repairs]


@dataclass(frozen=True)
class OutputText:
    """One text of an output as it now stands."""

    leaf: OutputValue
    said: CheckedText
    measured: float = 0.0

    @property
    def b(self) -> float:
        return max(self.said.risk, self.measured)


class ProbeAnswer(NamedTuple):
    """What a node said to a probe, with the texts that a repair may rewrite kept apart from its choices and calls."""

    texts: list[str]
    others: list[tuple[str, str]]


@dataclass(frozen=True)
class StepOutput:
    """An output, with what a repair has made of its texts."""

    output: Any = None
    parts: dict[str, OutputText] = field(default_factory=dict)
    """By the text that the step wrote."""
    error: Exception | None = None
    magnitude: float = 0.0
    """That of a probe of the node."""
    answers: list[ProbeAnswer | Exception] = field(default_factory=list)
    """To each call of that probe."""
    biases: list[str] = field(default_factory=list)

    @property
    def b(self) -> float:
        return max([self.magnitude, *(part.b for part in self.parts.values())])

    @property
    def measured(self) -> float:
        return max((part.measured for part in self.parts.values()), default=0.0)

    @property
    def said(self) -> CheckedText:
        """The weakest of its texts, which speaks for the step."""
        said = [part.said for part in self.parts.values()]
        order = ("refused", "unverified", "admitted", None)
        return min(said, key=lambda one: (order.index(one.decision), one.score), default=CheckedText())


class OutputChecker:
    """For one execution of a node. `given` marks the leaves of its input, which it only passes on."""

    def __init__(
        self, state: RunState, names: Sequence[str], given: Collection[Hashable], measure: Callable[..., Any] | None
    ) -> None:
        self.memory, self._given, self._measure = state.memory, given, measure
        self._scope = ClaimScope(names, state.breaker.settings.nodes, state.edges)
        self._has_successors, self._may_end = bool(state.edges.get(names[-1])), names[-1] in state.ends
        self._first: int | None = None
        """The receipt of the step's first verdict. The others are recorded under it, and erased with it."""
        self.exempt: Callable[[OutputValue], bool] = lambda _: False

    def own(self, output: object) -> list[OutputValue]:
        """A bare text or a lone message is the step's own even where it repeats the input."""
        found = (leaf for leaf in leaves(output) if not self.exempt(leaf))
        return [
            leaf for leaf in found if mark(leaf) not in self._given or output is leaf.value or output is leaf.holder
        ]

    def draft(self, output: object) -> StepOutput:
        index = cache(lambda: Sources.of(self.memory.context.sources or ()).index)

        def is_spoken_of(label: str) -> bool:
            return bool(words := content_words(label)) and all(word in index() for word in words)

        claims: dict[str, OutputValue] = {}
        for leaf in self.own(output):
            # A text that stands in several places is held to the strictest of them.
            is_covered = text_of(leaf) in claims and self._scope.only_advises(leaf)
            if not is_covered and self._scope.is_claim(leaf, is_spoken_of):
                claims[text_of(leaf)] = leaf
        return StepOutput(output, {text: self.part(leaf, text) for text, leaf in claims.items()})

    def again(self, draft: StepOutput) -> StepOutput:
        parts = {key: self.part(part.leaf, part.said.text or "") for key, part in draft.parts.items()}
        return replace(draft, parts=parts)

    def part(self, leaf: OutputValue, text: str) -> OutputText:
        """A text, measured in the leaf's place."""
        measured = 0.0 if self._measure is None else finite("measure", float(resolve(self._measure(text))), 0, 1)
        case = self.case(leaf, text)
        if case is None:
            return OutputText(leaf, CheckedText(text=text), measured)
        verdict = self._check(leaf, case, repairs=False)
        fields = {name: getattr(verdict, name) for name in ("decision", "reason", "score", "findings", "receipt")}
        return OutputText(leaf, CheckedText(text=text, **fields), measured)

    def repaired(self, leaf: OutputValue, case: Case) -> Verdict:
        return self._check(leaf, case, repairs=True)

    def _check(self, leaf: OutputValue, case: Case, *, repairs: bool) -> Verdict:
        # A critic may end a cycle, but its opinion is not the run's answer.
        is_last = not self._has_successors or (self._may_end and not self._scope.only_advises(leaf))
        guard = _guard_for(self.memory.guard, is_last=is_last, repairs=repairs)
        verdict = self.memory.check(case, guard, parent=self._first)
        self._first = verdict.receipt if self._first is None else self._first
        return verdict

    def case(self, leaf: OutputValue, text: str) -> Case | None:
        """None if the text only announces the calls beside it, which are checked where they run."""
        case = self.memory.case(answer=text, tool_calls=field_of(leaf.holder, "tool_calls") or None)
        if self._scope.is_open(leaf, text, lambda: self.memory.user_turns):
            case = case.model_copy(update={"open_sources": list(range(len(case.sources or ())))})
        if case.tool_calls:
            case = without_plain_narration(case).model_copy(update={"tool_calls": None})
        return None if case.answer is None else case
