"""Each step of a recorded run as a case of its own, and which of its words claim something."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from assay.core.case import Case, Known, Step, Turn
from assay.core.jsontext import Json, as_text
from assay.guard.steps.context import StepContext
from assay.guard.steps.narration import without_plain_narration
from assay.text.claims import Asides, claims, pattern

_LATEST_RESULTS = 4
_FAILURE_CHARS = 500


class StepView(NamedTuple):
    """A step as a case of its own. Its sources keep their indexes in `Case.all_sources`."""

    place: int
    step: Step
    case: Case


def steps_of(case: Case) -> list[Step]:
    """A run's own answer or calls are its last step."""
    if case.answer is None and case.tool_calls is None:
        return case.steps
    return [*case.steps, Step(answer=case.answer, tool_calls=case.tool_calls)]


class _Walk:
    """Takes the steps in order, and gives each what was known before it."""

    def __init__(self, case: Case) -> None:
        self._case, self._context = case, StepContext()
        self._given, self._open = case.sources or [], set(case.open_sources)
        self._last_asked = list(accumulate((i * (turn.role == "user") for i, turn in enumerate(case.history)), max))
        asked = len(case.history) if case.question_at is None else case.question_at
        for turn in case.history[:asked]:
            self._context.add_turn(turn)
        if case.question is not None:
            self._context.ask(case.question)
        for turn in case.history[asked:]:
            self._context.add_turn(turn)
        # Where a run has sources, a claim made before the first of them is unsupported, and not beyond checking.
        self._is_grounded = any(part.sources is not None for part in (case, *case.steps)) or bool(case.all_sources())

    def views(self, step: Step) -> Iterator[Case]:
        """One, or two where the step holds both calls and what it said on seeing their results."""
        context = self._context
        self._take_given(step.known.sources if step.known else len(self._given))
        if step.known:
            yield self._logged(step, step.known)
            context.repeated.hear(step)
            return
        self._learn(step)
        part, calls = step, step.tool_calls
        if step.results and calls:
            of_calls, of_text = (step.reference, None) if isinstance(step.reference, list) else (None, step.reference)
            yield self._view(step.model_copy(update={"answer": None, "reference": of_calls}))
            part = step.model_copy(update={"tool_calls": None, "reference": of_text})
            context.repeated.hear(step.model_copy(update={"answer": None}))
        places = [context.add_source(result) for result in step.results or ()]
        if calls and len(places) == len(calls):
            calls = [call.model_copy(update={"result_sources": [at]}) for call, at in zip(calls, places, strict=True)]
        if part.answer is not None or part.tool_calls is not None:
            yield self._view(part)
        if step.answer or calls:
            if step.question is not None:
                context.add_turn(Turn(content=self._asked(step)))
            context.add_turn(Turn(role="assistant", content=step.answer, tool_calls=calls))
        context.repeated.hear(step)

    def _take_given(self, count: int) -> None:
        """A log's sources come in as they became known, since each may repeat what the agents had said by then."""
        for index in range(len(self._context.sources), min(count, len(self._given))):
            self._context.add_source(self._given[index], is_open=index in self._open)

    def _learn(self, step: Step) -> None:
        for index, source in enumerate(step.sources or ()):
            self._context.add_source(source, is_open=index in step.open_sources)
        for turn in step.history:
            self._context.add_turn(turn)
        if step.question is not None and step.answer is None and step.tool_calls is None:  # a new turn of the user's
            self._context.next_question(self._asked(step) or "")

    def _asked(self, step: Step) -> str | None:
        """A step's own question binds that step alone."""
        return self._context.question if step.question is None else self._context.repeated.blanked(step.question)

    def _logged(self, step: Step, known: Known) -> Case:
        history, question = self._case.history[: known.turns], self._case.question
        asked = self._case.question_at
        if step.question is not None:  # an earlier turn of the user's, which the log's history holds too
            question, asked = step.question, None
            if history and history[place := self._last_asked[len(history) - 1]].role == "user":
                asked = place
                del history[place]
        sources = self._context.sources[: known.sources]
        closed_from = known.sources if known.closed_from is None else known.closed_from
        opened = self._context.open_sources[: bisect_left(self._context.open_sources, closed_from)]
        return self._case_of(
            step, sources=sources, open_sources=opened, history=history, question=question, question_at=asked
        )

    def _view(self, step: Step) -> Case:
        known = self._context.fields()
        if step.question is not None:
            known |= {
                "question": self._asked(step),
                "history": self._context.turns,
                "question_at": len(self._context.turns),
            }
        return self._case_of(step, **known | {"sources": known["sources"] if self._is_grounded else None})

    def _case_of(self, step: Step, **known: Json) -> Case:
        own = {"answer": step.answer, "tool_calls": step.tool_calls, "reference": step.reference, "steps": []}
        tools = self._case.tools if step.tools is None else step.tools
        return self._case.model_copy(update=known | own | {"tools": tools})


def views_of(case: Case) -> Iterator[StepView]:
    """A step that only brings sources, results or a question has no view."""
    walk = _Walk(case)
    for place, step in enumerate(steps_of(case)):
        yield from (StepView(place, step, view) for view in walk.views(step))


def _is_failure(result: Json) -> bool:
    return pattern("tool_failure").search(as_text(result)[:_FAILURE_CHARS]) is not None


def was_rejected(case: Case, view: StepView) -> bool:
    """Whether each call of the step came back with an error."""
    results, known = view.step.results or [], view.step.known
    if known and known.turns < len(case.history):
        places = (index for call in case.history[known.turns].tool_calls or () for index in call.result_sources)
        results = [source for index in places for source in (case.sources or [])[index : index + 1]]
    return len(results) >= len(view.case.tool_calls or ()) > 0 and all(map(_is_failure, results))


def without_asides(view: StepView) -> Case:
    """The step without its plans, orders and reviews. One with a reference of its own is an answer, and stays whole."""
    case, step = view.case, view.step
    if not case.answer or step.reference is not None:
        return case
    is_to_a_user = step.known is not None and step.agent is None
    wholes = [] if step.agent is None else ["review"]
    latest = (case.sources or [])[-_LATEST_RESULTS:]
    wholes += ["mishap"] if any(map(_is_failure, latest)) else []
    asides = Asides(case.question or "", ["intent"] if is_to_a_user else ["intent", "order"], wholes)
    said = case.model_copy(update={"answer": asides.blanked(case.answer)})
    is_plain_talk = not case.tool_calls and without_plain_narration(said).answer is None
    return case.model_copy(update={"answer": ""}) if is_plain_talk else said


def claims_something(case: Case) -> bool:
    text = (without_plain_narration(case) if case.tool_calls else case).answer
    return bool(text and claims(text))


def only_closes(view: StepView, *, is_answer: bool) -> bool:
    """Whether it is a goodbye to a user who asked nothing more, or a reviewer's last word on the step before."""
    case, text = view.case, (view.case.answer or "").strip()
    if not text or case.tool_calls or case.reference is not None or pattern("abstention").search(text):
        return False
    if is_answer:
        return bool(asked := case.question or "") and "?" not in asked and not claims(asked) and not claims(text)
    return bool(pattern("reviewer").search(view.step.agent or "")) and not claims_something(without_asides(view))
