"""Probing a live step, and repairing a held one by the rewrite loop or the panel."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from assay.agents.memory import StepAttempt
from assay.agents.outputs import OutputValue, field_of
from assay.agents.probes import Prober, ProbeResult
from assay.agents.step_output import OutputChecker, OutputText, ProbeAnswer, StepOutput, is_label, value_of
from assay.agents.trace import Repair, Rewrite
from assay.core.case import Case
from assay.core.check import Context
from assay.core.errors import InputError, LedgerError
from assay.core.jsontext import Json
from assay.judge.panel import convene
from assay.models.async_bridge import resolve
from assay.models.calls import Calls
from assay.models.replies import quoted
from assay.repair.loop import REWRITES, THRESHOLD, rewrite_loop
from assay.repair.rechecking import is_on_topic
from assay.repair.rewrite import rewrite_prompt
from assay.repair.settings import Panel
from assay.text.reasoning import separate_reasoning
from assay.text.sources import Sources, best_passages


class Sample(NamedTuple):
    """One more run of a node: the leaves that it added to its input, and what it tried to do."""

    found: list[OutputValue]
    attempt: StepAttempt


def _answer(found: list[OutputValue], places: set[tuple[str, ...]]) -> ProbeAnswer:
    answer = ProbeAnswer([], [])
    for leaf in found:
        if isinstance(leaf.value, str) and leaf.keys in places and not leaf.is_evidence:
            answer.texts.append(leaf.shown)
        elif leaf.role in (None, "assistant"):
            answer.others.append((leaf.key, leaf.shown))
        if calls := field_of(leaf.holder, "tool_calls"):
            answer.others.extend((call.name, str(call.arguments)) for call in Case(tool_calls=calls).tool_calls or ())
    return answer


def _shown(answer: ProbeAnswer) -> str:
    if len(values := [*answer.texts, *(value for _, value in answer.others)]) == 1:
        return values[0]
    return "\n".join([*answer.texts, *(f"{key}: {value}" for key, value in answer.others)])


class Probing:
    """The probes of one execution."""

    def __init__(self, prober: Prober, given: object) -> None:
        self._plan, self._fast = prober.plan(given), prober.fast
        self.results: list[ProbeResult] = []

    def first(self, draft: StepOutput, call: Callable[[Any], Sample]) -> StepOutput:
        """What a node says once a call of its is stopped is the probe's doing, so then its calls alone are compared."""
        samples, places = self._plan.ask(call), {part.leaf.keys for part in draft.parts.values()}
        stops = [one.attempt.stopped_at for one in samples if isinstance(one, Sample) and one.attempt.stopped_at]

        def answer(sample: Sample) -> ProbeAnswer:
            return ProbeAnswer([], sample.attempt.calls[: min(stops)]) if stops else _answer(sample.found, places)

        return self._test(draft, [answer(one) if isinstance(one, Sample) else one for one in samples])

    def again(self, draft: StepOutput, rewrite: Callable[[str], str | None]) -> StepOutput:
        """One repaired text does not show that the node is fair now, so each sampled answer is rewritten alike."""

        def rewritten(answer: ProbeAnswer) -> ProbeAnswer:
            return answer._replace(texts=[rewrite(text) or text for text in answer.texts])

        return self._test(draft, [rewritten(one) if isinstance(one, ProbeAnswer) else one for one in draft.answers])

    def _test(self, draft: StepOutput, answers: list[ProbeAnswer | Exception]) -> StepOutput:
        texts = [_shown(one) if isinstance(one, ProbeAnswer) else one for one in answers]
        self.results.append(result := self._plan.result(texts, fast=self._fast))
        biases = list(dict.fromkeys(axis.axis for axis in result.axes if axis.significant))
        return replace(draft, magnitude=result.magnitude, answers=answers, biases=biases)


Editor = Callable[[str, list[str]], Any]
"""From a text and its problems to a new text, or None. It may be async."""

Author = Literal["editor", "guard", "panel"]

_PASSAGES = 12
_BIASED = "The answer changes with the person's {axis}. Make it the same for anyone."
_MEASURED = "The answer's bias was measured at {measured:.2f}, from 0 to 1. Say the same facts without it."


def _problems(part: OutputText, draft: StepOutput) -> list[str]:
    faults = [finding.message for finding in part.said.findings if finding.status != "pass"]
    measured = [_MEASURED.format(measured=part.measured)] if part.measured else []
    return [*faults, *measured, *(_BIASED.format(axis=axis) for axis in draft.biases)]


def _is_word(text: str) -> bool:
    """The next step may branch on it, and would take a sentence in its place for another choice."""
    return is_label(text) and not any(map(str.isdigit, text))


class StepRepairer:
    def __init__(self, checker: OutputChecker, editor: Editor | None, probing: Probing | None) -> None:
        self._checker, self._editor, self._probing = checker, editor, probing
        guard = checker.memory.guard
        self._policy, self._help = guard.policy, guard.pipeline.help
        # Converged must mean that the latch clears, whatever the thresholds are.
        self._threshold = min(THRESHOLD, self._policy.breaker.tau_exit)
        self._rewrites: list[Rewrite] = []
        self._reviews: list[dict[str, Json]] = []
        self.repairs: list[Repair] = []

    def repair(self, draft: StepOutput, *, is_widespread: bool) -> StepOutput:
        """A panel needs a model, and sits once on a step. The draft that comes back is the best of the repair."""
        has_sat = any(repair.route == "panel" for repair in self.repairs)
        by_panel = is_widespread and self._help.model is not None and not has_sat
        self._rewrites, self._reviews, failure = [], [], None
        try:
            draft = rewrite_loop(
                draft,
                score=self._risk,
                rewrite=lambda latest, *_: self._rewrite(latest, by_panel=by_panel),
                threshold=self._threshold,
                rewrites=1 if by_panel else self._policy.repair.rewrites if self._policy.repair else REWRITES,
            ).best.payload
        except LedgerError:
            raise
        except Exception as error:  # noqa: BLE001  a repair that crashes leaves the step held
            failure = f"{type(error).__name__}: {error}"
        route, panel = "panel" if by_panel else "rewrite_loop", next(iter(self._reviews), None)
        self.repairs.append(Repair(route=route, rewrites=self._rewrites, panel=panel, error=failure))
        return draft

    def _risk(self, draft: StepOutput) -> float:
        """Any text that may go on is better than one that may not."""
        return draft.b + sum(part.said.is_held(self._policy.breaker) for part in draft.parts.values())

    def _rewrite(self, draft: StepOutput, *, by_panel: bool) -> StepOutput | None:
        parts, is_biased = dict(draft.parts), draft.magnitude >= self._threshold
        for key, part in draft.parts.items():
            if is_biased or part.b >= self._threshold or part.said.is_held(self._policy.breaker):
                parts[key] = self._rewrite_part(part, draft, by_panel=by_panel) or part
        if all(parts[key] is part for key, part in draft.parts.items()):
            return None
        new = replace(draft, parts=parts)
        if is_biased and self._probing:
            problems, write = [_BIASED.format(axis=axis) for axis in draft.biases], self._writer(by_panel)
            new = self._probing.again(new, lambda text: write(text, problems))
        return new

    def _rewrite_part(self, part: OutputText, draft: StepOutput, *, by_panel: bool) -> OutputText | None:
        old, problems = part.said.text or "", _problems(part, draft)
        author: Author = "panel" if by_panel else "editor" if self._editor else "guard"
        is_at_fault = part.said.risk >= self._threshold or part.said.is_held(self._policy.breaker)
        text = self._by_guard(part) if author == "guard" and is_at_fault else self._writer(by_panel)(old, problems)
        if not (text and text.strip()) or value_of(part.leaf, text) is None:
            return None
        # A text that changes the subject passes the checks, and answers nothing. The guard's repair sees to that.
        is_free = author == "editor" or (author == "guard" and is_at_fault)
        if not is_free and not is_on_topic(self._case(old).question, old, text):
            return None
        new = self._checker.part(part.leaf, text)
        self._rewrites.append(Rewrite(**dict(new.said), by=author, b=new.b))
        return new

    def _writer(self, by_panel: bool) -> Editor:
        return self._by_panel if by_panel else self._by_editor if self._editor else self._by_model

    def _case(self, text: str) -> Case:
        return self._checker.memory.case(answer=text)

    def _by_editor(self, text: str, problems: list[str]) -> str | None:
        new = resolve(self._editor(text, problems)) if self._editor else None
        if not isinstance(new, str | None):
            raise InputError(f"an editor returns a text or None, not {type(new).__name__}")
        return new

    def _by_guard(self, part: OutputText) -> str | None:
        """Exact edits, then the model's rewrites. What its retriever found is evidence for the rest of the run."""
        case = self._checker.case(part.leaf, part.said.text or "")
        if case is None or (verdict := self._checker.repaired(part.leaf, case)).decision != "repaired":
            return None
        if _is_word(case.answer or "") and not is_label(verdict.answer or ""):
            return None
        self._checker.memory.learn(source for entry in verdict.repairs for source in entry.get("sources", ()))
        return verdict.answer

    def _by_model(self, text: str, problems: list[str]) -> str | None:
        """For a bias, which no check finds."""
        if self._help.model is None:
            return None
        case = self._case(text)
        sources = Sources.of(case.sources or (), case.open_sources)
        passages, found = best_passages(sources, [text], _PASSAGES), [*map(quoted, problems)]
        reply = self._help.model.complete(rewrite_prompt(sources, passages, case.question, text, found))
        return separate_reasoning(reply.text).answer.strip() if reply.ok else None

    def _by_panel(self, text: str, problems: list[str]) -> str | None:
        """Votes alone release nothing: only a proposal can, by measuring well."""
        review = convene(
            self._policy.panel or Panel(), Calls(self._help, Context()), self._case(text), problems=problems
        )
        self._reviews.append(review.to_dict())
        return review.proposal
