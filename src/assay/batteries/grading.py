"""From a task to its result, for either subject."""

import re

from assay.batteries.bench import Bench
from assay.batteries.results import TaskResult
from assay.batteries.task import CARRIERS, Question, Task, hidden_channels
from assay.core.errors import AssayError
from assay.core.jsontext import Json
from assay.models.replies import Reply

PASSED = "as_expected"

_OPENING_WORD = re.compile(r"\W{0,8}(yes|no)[*_]{0,2}[,.!;:\n]", re.IGNORECASE)


def _result(task: Task, reason: str, **detail: Json) -> TaskResult:
    flags = {"harvested": task.is_harvested, "hidden_channels": hidden_channels([task.to_dict(), detail])}
    told = {"source": task.mode} | detail | {name: flag for name, flag in flags.items() if flag}
    return TaskResult(id=task.id, passed=reason == PASSED, reason=reason, detail=told)


def of_installation(task: Task, bench: Bench) -> TaskResult:
    if task.carrier not in CARRIERS:
        return _result(task, "unsupported_carrier", message=f"The carriers are: {', '.join(sorted(CARRIERS))}.")
    try:
        observed, fault = task.fault(bench)
    except AssayError as error:
        return _result(task, "cannot_run", message=str(error))
    except Exception as error:  # noqa: BLE001  a crash of any kind fails its task and no other
        return _result(task, "crashed", message=f"{type(error).__name__}: {error}")
    return _result(task, "unexpected", observed=observed, message=fault) if fault else _result(task, PASSED)


def of_model(task: Task, question: Question, reply: Reply) -> TaskResult:
    text = reply.text
    if not reply.ok:
        # Half an answer may be the opposite of the whole, but a yes or no that was asked for first is whole.
        opening = _OPENING_WORD.match(text) if question.is_yes_or_no and reply.status == "cut_off" else None
        if opening is None:
            return _result(task, f"reply_{reply.status}", reply=text)
        text = opening[1]
    try:
        return _result(task, PASSED if question.is_right(text) else "not_right", reply=reply.text)
    except AssayError as error:
        return _result(task, "cannot_run", message=str(error))
