"""Running tasks on this installation, or putting them to a model, and grading each."""

import hashlib
import os
import platform
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path

from assay.batteries.catalogue import (
    SUB_BATTERIES,
    all_read,
    choose,
    read_fixtures,
    sampled,
    shipped,
    sub_battery,
)
from assay.batteries.results import BatteryResult, Results, TaskResult
from assay.batteries.task import CARRIERS, ModelQuestion, Task, TaskEnvironment, hidden_channels
from assay.canon import forms
from assay.core.errors import AssayError, InputError
from assay.core.jsontext import Json, digest
from assay.guard.pipeline import Pipeline
from assay.guard.policy import PolicyLike, resolve_policy
from assay.ledger import Ledger
from assay.models.async_bridge import at_once
from assay.models.chat import ChatModel, ModelLike, as_chat_model
from assay.models.replies import Reply
from assay.models.reply_cache import NO_REPLY, ReplyCache

PASSED = "as_expected"

_OPENING_WORD = re.compile(r"\W{0,8}(yes|no)[*_]{0,2}[,.!;:\n]", re.IGNORECASE)

PathLike = str | os.PathLike[str]
Progress = Callable[[int], Callable[[], None]]
"""Takes the number of tasks, and gives what to call after each."""

_Graded = tuple[Task, TaskResult, Reply | None]

_LIBRARIES = ("lark", "mpmath", "sympy", "sentencex", "pystemmer")


def model_identity(model: ChatModel) -> dict[str, Json]:
    """All that may change a model's replies."""
    return {"name": model.name} | model.settings.model_dump(exclude={"timeout", "concurrency", "retries"})


class ModelSession:
    """One model's replies. With a `folder`, each is kept there as it comes, until `forget`."""

    def __init__(self, model: ChatModel, folder: Path | None) -> None:
        self._model = model
        self._cache = ReplyCache(folder, name=f"replies-{digest(model_identity(model))[:16]}.jsonl")

    def replies(self, questions: Sequence[ModelQuestion], advance: Callable[[], None]) -> list[Reply]:
        """A call that fails says nothing of the model, so it stops the run and is never graded."""
        failed: list[Reply] = []

        def ask(question: ModelQuestion) -> Reply:
            if failed:
                return failed[0]
            asked = question.messages if isinstance(question.messages, str) else question.messages[-1]["content"]
            temperature = self._model.settings.temperature or 0
            reply = self._cache.ask(self._model, question.messages, question=asked, temperature=temperature)
            if reply.status in NO_REPLY:
                failed.append(reply)
            advance()
            return reply

        replies = at_once(ask, questions, self._model.settings.concurrency)
        if failed:
            raise AssayError(self._cache.failure(self._model, failed[0]))
        return replies

    def forget(self) -> None:
        """The next run must ask afresh, since the same name may then stand for another model."""
        self._cache.forget()


def _result(task: Task, reason: str, **detail: Json) -> TaskResult:
    flags = {"harvested": task.is_harvested, "hidden_channels": hidden_channels([task.to_dict(), detail])}
    told = {"source": task.mode} | detail | {name: flag for name, flag in flags.items() if flag}
    return TaskResult(id=task.id, passed=reason == PASSED, reason=reason, detail=told)


def grade_installation(task: Task, environment: TaskEnvironment) -> TaskResult:
    if task.carrier not in CARRIERS:
        return _result(task, "unsupported_carrier", message=f"The carriers are: {', '.join(sorted(CARRIERS))}.")
    try:
        observed, fault = task.fault(environment)
    except AssayError as error:
        return _result(task, "cannot_run", message=str(error))
    except Exception as error:  # noqa: BLE001  a crash of any kind fails its task and no other
        return _result(task, "crashed", message=f"{type(error).__name__}: {error}")
    return _result(task, "unexpected", observed=observed, message=fault) if fault else _result(task, PASSED)


def grade_model(task: Task, question: ModelQuestion, reply: Reply) -> TaskResult:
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


@cache
def _installation() -> list[str]:
    """A version number stays while a checkout changes, so the code itself is hashed."""
    package = Path(__file__).parents[1]
    files = sorted(file for file in package.rglob("*") if file.suffix in (".py", ".toml", ".lark", ".json", ".txt"))
    code = hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).hexdigest()
    return [code, platform.python_version(), *map(version, _LIBRARIES)]


def _runtime_digest(environment: TaskEnvironment, model: ChatModel | None) -> str:
    pipeline = Pipeline(environment.policy)
    return digest(
        [_installation(), pipeline.stored_policy, pipeline.versions, sorted(forms()), model and model_identity(model)]
    )


def _ledger_figures(location: PathLike) -> dict[str, float | None]:
    with Ledger(location) as ledger:
        size, verified, self_model = ledger.snapshot().size, ledger.verify(), ledger.self_model()
    return {
        "calibration_error": self_model.calibration_error if self_model else None,
        "audit_completeness": min(verified.signed, verified.size) / size if size else None,
    }


def _battery_result(graded: Sequence[_Graded], runtime: str, model: ChatModel | None) -> BatteryResult:
    tasks = [result for _, result, _ in graded]
    replies = [reply for task, _, reply in graded if reply is not None and not task.is_harvested]
    passed = sum(task.passed for task in tasks)
    metrics = {"tasks": len(tasks), "passed": passed, "pass_rate": passed / len(tasks)}
    metrics |= {"calls": len(replies), "tokens": sum(reply.tokens for reply in replies)}
    return BatteryResult(
        battery=graded[0][0].family,
        sub_battery=graded[0][0].name,
        fixture_digest=digest(sorted(digest(task.to_dict()) for task, _, _ in graded)),
        runtime_digest=runtime,
        metrics=metrics,
        tasks=tasks,
        model=model.name if model else None,
    )


def _test(tasks: Sequence[Task], environment: TaskEnvironment, advance: Callable[[], None]) -> Iterable[_Graded]:
    for task in tasks:
        yield task, grade_installation(task, environment), None
        advance()


def _ask(
    tasks: Sequence[Task], environment: TaskEnvironment, session: ModelSession, advance: Callable[[], None]
) -> Iterable[_Graded]:
    asked = [
        (task, question) for task in tasks if task.carrier in CARRIERS and (question := task.question(environment))
    ]
    replies = session.replies([question for _, question in asked], advance)
    for (task, question), reply in zip(asked, replies, strict=True):
        yield task, grade_model(task, question, reply), reply
    yield from _test([task for task in tasks if task.carrier not in CARRIERS], environment, advance)
    session.forget()


def run_tasks(
    tasks: Sequence[Task],
    *,
    policy: PolicyLike = None,
    model: ModelLike | None = None,
    sample: int | None = None,
    ledger: PathLike | None = None,
    resume_in: PathLike | None = None,
    progress: Progress = lambda total: lambda: None,
) -> Results:
    chat = None if model is None else as_chat_model(model)
    figures = {} if ledger is None else _ledger_figures(ledger)
    with TaskEnvironment(resolve_policy(policy)) as environment:
        tasks = [task for task in tasks if chat is None or task.question(environment)]
        tasks = tasks if sample is None else sampled(tasks, sample)
        if not tasks:
            raise InputError("none of the chosen tasks can be put to a model" if chat else "no tasks were chosen")
        advance, runtime = progress(len(tasks)), _runtime_digest(environment, chat)
        if chat is None:
            graded = list(_test(tasks, environment, advance))
        else:
            graded = list(
                _ask(tasks, environment, ModelSession(chat, None if resume_in is None else Path(resume_in)), advance)
            )
    groups = ([one for one in graded if one[0].name == name] for name in SUB_BATTERIES)
    return Results(results=[_battery_result(group, runtime, chat) for group in groups if group], **figures)


def run_batteries(
    *,
    only: str | Iterable[str] | None = None,
    fixtures: PathLike | Iterable[PathLike] = (),
    policy: PolicyLike = None,
    model: ModelLike | None = None,
    sample: int | None = None,
    ledger: PathLike | None = None,
    resume_in: PathLike | None = None,
) -> Results:
    """What `assay battery run` does. A model's replies are kept in the folder `resume_in` until the run is whole."""
    built_in = shipped()
    paths = [fixtures] if isinstance(fixtures, str | os.PathLike) else fixtures
    own = all_read(read_fixtures([os.fspath(path) for path in paths], beside=built_in))
    tasks = choose(built_in, own, [only] if isinstance(only, str) else only)
    return run_tasks(tasks, policy=policy, model=model, sample=sample, ledger=ledger, resume_in=resume_in)


class Battery:
    """One sub-battery. Its subject is `model` if there is one, and otherwise this installation under `policy`."""

    def __init__(self, name: str, *, policy: PolicyLike = None, model: ModelLike | None = None) -> None:
        self.name = sub_battery(name).name
        self._policy, self._model = policy, model

    def run(self, fixtures_path: PathLike | None = None) -> BatteryResult:
        """Run its tasks in that file, or those that ship. A row with no `sub_battery` is taken as one of its own."""
        if fixtures_path is None:
            tasks = shipped()
        else:
            tasks = all_read(read_fixtures([os.fspath(fixtures_path)], default=self.name))
        own = [task for task in tasks if task.name == self.name]
        return run_tasks(own, policy=self._policy, model=self._model).results[0]
