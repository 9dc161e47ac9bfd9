"""The guard: the one path from a case to a recorded verdict."""

import copy
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, Self

from assay.batch.running import in_commits, spread
from assay.core.case import Case
from assay.core.check import Check
from assay.core.errors import InputError, LedgerError, LedgerWarning, PolicyError
from assay.core.verdict import Record, Verdict
from assay.guard.pipeline import Pipeline
from assay.guard.policy import Policy, PolicyLike, resolve_policy
from assay.models.calls import Retriever, UserModels
from assay.models.chat import ModelLike, as_chat_model
from assay.models.endpoint import Endpoint

if TYPE_CHECKING:
    from distributed import Client

    from assay.guard.best_of import BestOf
    from assay.ledger import Ledger

CaseLike = Case | Mapping[str, Any]


def _as_case(case: CaseLike) -> Case:
    if isinstance(case, Case):
        return case
    if not isinstance(case, Mapping):
        raise InputError(f"a case is an assay.Case or a dict of its fields, not {type(case).__name__}")
    return Case(**{str(key): value for key, value in case.items()})


def _require_fields(fields: Mapping[str, Any]) -> None:
    if unknown := sorted(fields.keys() - Case.model_fields.keys() - {"messages"}):
        raise InputError(f"a case has no field `{unknown[0]}`. Its fields are: {', '.join(Case.model_fields)}")


def _warn_of_erased(case: Case) -> None:
    warnings.warn("a case was left out, since the verdict in its place was erased", LedgerWarning, stacklevel=4)


class Guard:
    """Checks cases under one policy, and records each verdict if it has a ledger. Threads may share it.

    `policy` is a `Policy` or its TOML file, `ledger` an SQLite file or a PostgreSQL URL, and `checks` are the
    caller's own, which run beside the built-in ones. `repair` and `judge` turn those on, as their tables do. `model`
    judges and rewrites answers, in place of the policy's `[model]`; `retriever` finds it more passages.
    """

    def __init__(
        self,
        *,
        policy: PolicyLike = None,
        ledger: str | os.PathLike[str] | None = None,
        checks: Sequence[Check] = (),
        repair: bool = False,
        judge: bool = False,
        model: ModelLike | None = None,
        retriever: Retriever | None = None,
    ) -> None:
        policy = resolve_policy(policy, repair=repair, judge=judge)
        if retriever is not None and not callable(retriever):
            raise InputError(f"a retriever is a function from a query to passages, not {type(retriever).__name__}")
        if model is None and policy.model:
            model = Endpoint(**dict(policy.model))
        self._checks = checks
        self.pipeline = Pipeline(policy, checks, UserModels(None if model is None else as_chat_model(model), retriever))
        self._location = ledger
        self._ledger: Ledger | None = None
        if ledger is not None:
            import assay.ledger

            self._ledger = assay.ledger.Ledger(ledger)
        elif self.policy.require_receipt:
            raise PolicyError("the policy requires receipts, but there is no ledger to record in")

    @property
    def policy(self) -> Policy:
        return self.pipeline.policy

    @property
    def ledger(self) -> "Ledger | None":
        return self._ledger

    def load_models(self) -> None:
        """Load the checks' local models now, not on the first case. Raises `AssayError` if one cannot be loaded."""
        self.pipeline.load_models()

    def check(self, case: CaseLike) -> Verdict:
        """The verdict on one case."""
        self._require_panel_model()
        return self.record([self.pipeline.run(_as_case(case))])[0]

    async def acheck(self, case: CaseLike) -> Verdict:
        """`check`, off the event loop."""
        from assay.models.async_bridge import off_loop

        return await off_loop(self.check, case)

    def ask(self, model: ModelLike, question: str, **fields: Any) -> Verdict:
        """Have `model` answer the question, then check, repair and record its answer.

        `fields` are those of a `Case`, such as `sources` and `history`. Without `sources`, the retriever finds them.
        """
        from assay.guard.asking import ask

        _require_fields(fields)
        chat, own = as_chat_model(model), self._repairing.help
        case, call = ask(chat, fields | {"question": question}, own.retriever)
        record = self._repairing.run(case, call, partial=True, help=UserModels(own.model or chat, own.retriever))
        return self.record([record])[0]

    async def aask(self, model: ModelLike, question: str, **fields: Any) -> Verdict:
        """`ask`, off the event loop. An async model or retriever runs on the caller's loop."""
        from assay.models.async_bridge import off_loop

        return await off_loop(self.ask, model, question, **fields)

    def check_many(
        self, cases: Iterable[CaseLike], *, workers: int = 1, cluster: "str | Client | None" = None
    ) -> list[Verdict]:
        """The verdicts in the order of the cases, the same for any number of worker processes or on a Dask cluster."""
        return [verdict for _, verdict in self.stream(cases, workers=workers, cluster=cluster)]

    def stream(
        self,
        cases: Iterable[CaseLike],
        *,
        workers: int = 1,
        cluster: "str | Client | None" = None,
        batch: str | None = None,
        resume: bool = False,
        on_erased: Callable[[Case], None] = _warn_of_erased,
    ) -> Iterator[tuple[Case, Verdict]]:
        """`check_many` in flat memory: each case with its verdict, as soon as that is recorded.

        Name the `batch` to be able to `resume` it: the verdicts that it has recorded then come from the ledger.
        A case whose verdict was erased is left out, and given to `on_erased`.
        """
        self._require_panel_model()
        if resume and (self._location is None or batch is None):
            raise InputError("to resume, the guard needs a ledger and the batch a name")
        check_all = spread(self.pipeline, workers=workers, cluster=cluster)
        read: Iterator[Case] = map(_as_case, cases)
        with ExitStack() as stack:
            ledger = self._ledger
            if self._location is not None and batch is not None and (first := next(read, None)):
                from assay.batch.running import Resumption, batch_keys
                from assay.ledger.batches import BatchLedger

                read = chain([first], read)
                ledger = own = stack.enter_context(BatchLedger(self._location, batch_keys(batch, self.pipeline, first)))
                if resume:
                    resumed = Resumption(read, self.pipeline)
                    yield from resumed.recorded(own.take_over(resumed.likeness), on_erased)
                    read = resumed.rest()
            for group in in_commits(stack.enter_context(closing(check_all(read)))):
                yield from zip((record.case for record in group), self.record(group, ledger), strict=True)

    def best_of(self, answers: Iterable[Any], *, delta: float = 0.4, **fields: Any) -> "BestOf":
        """The answer that most candidates agree on, if it leads by the margin. Refused ones have no vote."""
        from assay.guard.best_of import best_of

        _require_fields(fields)
        return best_of(self.check_many, self.ledger, answers, fields, delta=delta)

    def close(self) -> None:
        """Let go of the ledger's connections."""
        if self._ledger is not None:
            self._ledger.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @cached_property
    def _repairing(self) -> Pipeline:
        return Pipeline(resolve_policy(self.policy, repair=True), self._checks, self.pipeline.help)

    def with_policy(self, policy: Policy) -> "Guard":
        """A guard with the same ledger, model and checks of the caller's, under another policy."""
        other = copy.copy(self)
        vars(other).pop("_repairing", None)
        other.pipeline = Pipeline(policy, self._checks, self.pipeline.help)
        return other

    def _require_panel_model(self) -> None:
        if (self.policy.judge or self.policy.panel) and self.pipeline.help.model is None:
            raise PolicyError(
                "there is a judge or a panel but no chat model: add a [model] table, or --model and --base-url"
            )

    def record(self, records: list[Record], ledger: "Ledger | None" = None) -> list[Verdict]:
        """Write what `pipeline.run` gave to the ledger, if there is one. Returns the verdicts with their receipts."""
        verdicts = [record.verdict for record in records]
        if self._ledger is None:
            return verdicts
        try:
            receipts = (ledger or self._ledger).record(records)
        except LedgerError as error:
            if self.policy.require_receipt:
                raise
            warnings.warn(f"verdicts were given but not recorded: {error}", LedgerWarning, stacklevel=3)
            return verdicts
        return [verdict.model_copy(update={"receipt": n}) for verdict, n in zip(verdicts, receipts, strict=True)]


def check(
    answer: Any = None,
    *,
    policy: PolicyLike = None,
    only: str | Iterable[str] | None = None,
    fast: bool = False,
    repair: bool = False,
    **fields: Any,
) -> Verdict:
    """Check one answer, with no ledger and no side effects.

    `fields` are those of a `Case`, such as `question`, `reference` and `sources`.
    """
    if isinstance(answer, Case):
        fields, answer = answer.to_dict() | fields, answer.answer
    _require_fields(fields)
    names = None if only is None else [only] if isinstance(only, str) else list(only)
    return Guard(policy=resolve_policy(policy, only=names, fast=fast), repair=repair).check(fields | {"answer": answer})
