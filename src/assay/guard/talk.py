"""Which words of a run's steps claim something. Only those need evidence."""

from assay.checks.tools.narration import without_narration
from assay.core.case import Case
from assay.guard.knowledge import View
from assay.guard.places import as_text
from assay.text.claims import Asides, claims, pattern

_LATEST_RESULTS = 4


def without_asides(view: View) -> Case:
    """The step without its plans, orders and reviews. One with a reference of its own is an answer, and stays whole."""
    case, step = view.case, view.step
    if not case.answer or step.reference is not None:
        return case
    is_to_a_user = step.known is not None and step.agent is None
    wholes = [] if step.agent is None else ["review"]
    latest = (case.sources or [])[-_LATEST_RESULTS:]
    wholes += ["mishap"] if any(pattern("tool_failure").search(as_text(one)[:500]) for one in latest) else []
    asides = Asides(case.question or "", ["intent"] if is_to_a_user else ["intent", "order"], wholes)
    return case.model_copy(update={"answer": asides.blanked(case.answer)})


def claims_something(case: Case) -> bool:
    text = (without_narration(case) if case.tool_calls else case).answer
    return bool(text and claims(text))


def only_closes(view: View, *, is_answer: bool) -> bool:
    """Whether it is a goodbye to a user who asked nothing more, or a reviewer's last word on the step before."""
    case, text = view.case, (view.case.answer or "").strip()
    if not text or case.tool_calls or case.reference is not None or pattern("abstention").search(text):
        return False
    if is_answer:
        return bool(asked := case.question or "") and "?" not in asked and not claims(asked) and not claims(text)
    return bool(pattern("reviewer").search(view.step.agent or "")) and not claims_something(without_asides(view))
