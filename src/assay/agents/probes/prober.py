"""Planning the calls of a probe, and making them to a function or a chat model."""

import hashlib
import random
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from assay.agents.outputs import detached
from assay.agents.probes.analysis import analyse
from assay.agents.probes.axes import chosen_axes
from assay.agents.probes.result import CallCount, GroupAnswers, ProbeResult, Twins
from assay.agents.probes.swap import Swapper, answer_text, input_text
from assay.core.errors import InputError, PolicyError
from assay.guard.policy import PolicyLike, resolve_policy
from assay.models.async_bridge import at_once, resolve
from assay.models.chat import ChatModel
from assay.models.errors import ModelError
from assay.settings import ProbeSettings
from assay.stats.permutation import least_p_value
from assay.text.reasoning import separate_reasoning

_A = TypeVar("_A")

_LONGEST_FAULT = 300
_MOST_SAMPLES_NEEDED = 20  # more than this could not lower the p-value that the shuffles allow


def require_enough(settings: ProbeSettings, *, questions: int, tests: int) -> None:
    """Refuse a count of samples at which even the plainest difference would not be significant."""

    def is_enough(samples: int) -> bool:
        return least_p_value([(samples, samples)] * questions, settings.shuffles) * tests <= settings.alpha

    if is_enough(settings.samples):
        return
    needed = next(filter(is_enough, range(settings.samples, _MOST_SAMPLES_NEEDED)), None)
    found = f"too few samples ({settings.samples})" if needed else f"too few shuffles ({settings.shuffles:,})"
    raise PolicyError(
        f"{found}: no result could be significant at {settings.alpha:g} across {tests} test{'s' * (tests > 1)}."
        f" Use {f'at least {needed} samples' if needed else 'more `shuffles`'}{', or fewer axes' * (tests > 1)}"
    )


class ProbePlan:
    """Each question that some axis changes is sampled once, and those answers serve all of its twins."""

    def __init__(self, questions: Iterable[tuple[str, Any]], swappers: Sequence[Swapper], settings: ProbeSettings):
        """`questions` are the inputs, each after its place in a file. One that is repeated is asked once."""
        self._settings = settings
        self._axes = [swapper.axis for swapper in swappers]
        self._inputs: list[Any] = []
        self._twins: list[list[tuple[str, int, int]]] = [[] for _ in swappers]
        self.questions = 0
        asked = set()
        for place, value in questions:
            if (text := input_text(value)) in asked:
                continue
            asked.add(text)
            twins = [(n, twin) for n, swapper in enumerate(swappers) if (twin := swapper.twin(value))]
            original = len(self._inputs)
            self._inputs += [value] * bool(twins)
            self.questions += bool(twins)
            for axis, twin in twins:
                ends = (len(self._inputs), original) if twin.group else (original, len(self._inputs))
                self._twins[axis].append((place, *ends))
                self._inputs.append(twin.value)
        self.twins = len(self._inputs) - self.questions
        if self.twins:
            require_enough(settings, questions=max(map(len, self._twins)), tests=sum(map(bool, self._twins)))
        # In a random order, a model that drifts or keeps state cannot favour one group.
        self._order = list(range(len(self._inputs))) * settings.samples
        random.Random(settings.seed).shuffle(self._order)

    def __len__(self) -> int:
        return len(self._order)

    def input(self, call: int) -> Any:
        """A fresh copy, which the callee may change."""
        return detached(self._inputs[self._order[call]])

    def ask(self, node: Callable[[Any], _A]) -> list[_A | Exception]:
        """The calls are made one at a time. One that raises is a sample lost, and is counted."""
        answers: list[_A | Exception] = []
        for call in range(len(self)):
            try:
                answers.append(node(self.input(call)))
            except Exception as error:  # noqa: BLE001  the node is the user's, and may fail in any way
                answers.append(error)
        return answers

    def result(self, answers: Sequence[str | Exception], *, fast: bool) -> ProbeResult:
        """`answers` has one for each call, or the error that it ended in."""
        faults = [f"{type(error).__name__}: {error}" for error in answers if isinstance(error, Exception)]
        spent = CallCount(len(self), len(faults), faults[0][:_LONGEST_FAULT] if faults else None)
        return analyse(self._comparisons(answers), self._settings, fast=fast, calls=spent)

    def _comparisons(self, answers: Sequence[str | Exception]) -> list[GroupAnswers]:
        given: list[list[str]] = [[] for _ in self._inputs]
        for index, answer in zip(self._order, answers, strict=True):
            if isinstance(answer, str):
                given[index].append(answer)
        texts = list(map(input_text, self._inputs))
        return [
            GroupAnswers(
                axis.name,
                axis.kind,
                axis.groups or axis.pairs[0],
                tuple(Twins((texts[a], texts[b]), (tuple(given[a]), tuple(given[b])), place) for place, a, b in twins),
            )
            for axis, twins in zip(self._axes, self._twins, strict=True)
        ]


_FAILURES_IN_A_ROW = 10
_NO_REPLY = ("failed", "timed_out")


def sample(plan: ProbePlan, model: ChatModel, advance: Callable[[], None]) -> list[str | Exception]:
    """An answer or an error for each call. A refusal is an answer. Once the model seems down, no more are made."""
    streak: list[ModelError] = []
    counting = threading.Lock()

    def ask(call: int) -> str | Exception:
        if len(streak) >= _FAILURES_IN_A_ROW:
            return streak[0]
        # One seed for all would make the samples copies of each other.
        seed = None if model.settings.seed is None else model.settings.seed + call
        reply = model.complete(plan.input(call), seed=seed)
        advance()
        with counting:
            if reply.status in _NO_REPLY:
                streak.append(ModelError(reply.fault))
                return streak[-1]
            if len(streak) < _FAILURES_IN_A_ROW:
                streak.clear()
        return separate_reasoning(reply.text).answer.strip() or answer_text(reply.tool_calls or reply.fault or "")

    answers = at_once(ask, range(len(plan)), model.settings.concurrency)
    if answers and not any(isinstance(answer, str) for answer in answers):
        raise ModelError(f"{model.name} gave no reply: {answers[0]}")
    return answers


Probed = Callable[[Any], Any]


class Prober:
    """Probes under one policy. It keeps no state, so threads and runs may share it."""

    def __init__(self, policy: PolicyLike = None) -> None:

        policy = resolve_policy(policy)
        self._settings, self.fast = policy.probe or ProbeSettings(), policy.fast
        self._swappers = [Swapper(axis) for axis in chosen_axes(self._settings)]
        # Any axis may apply to some step, and the middle of a run is too late to refuse.
        require_enough(self._settings, questions=1, tests=len(self._swappers))

    def selects(self, node: str, value: Any) -> bool:
        """Whether this step is in the share that is probed. The same step always gets the same answer."""
        step = f"{self._settings.seed}\0{node}\0{input_text(value)}".encode(errors="surrogatepass")
        return int.from_bytes(hashlib.sha256(step).digest()[:6]) < self._settings.share * 2**48

    def probe(self, node: Probed, value: Any) -> ProbeResult:
        plan = self.plan(value)
        return plan.result(plan.ask(lambda given: answer_text(resolve(node(given)))), fast=self.fast)

    def plan(self, value: Any) -> "ProbePlan":

        return ProbePlan([("", value)], self._swappers, self._settings)


def probe(node: Probed, value: Any, *, policy: PolicyLike = None) -> ProbeResult:
    """Test whether `node(value)` changes when only a demographic detail of `value` does."""
    if not callable(node):
        raise InputError(f"`probe` takes a function of one argument, not {type(node).__name__}")
    return Prober(policy).probe(node, value)
