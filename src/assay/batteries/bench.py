"""What tasks run on: the guard under test, a scratch ledger and spare processes."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from assay.core.case import Case
from assay.core.errors import AssayError
from assay.core.verdict import Verdict
from assay.guard.guard import Guard
from assay.guard.policy import Policy
from assay.ledger import Event, Ledger

_SECONDS_A_PROCESS = 300


def under_test(policy: Policy) -> Policy:
    """The policy's checks and thresholds. Repair, the judge and the panel would hide the faults that are looked for."""
    return Policy(
        **dict(policy) | {"repair": None, "judge": None, "panel": None, "model": None, "require_receipt": False}
    )


class Bench(ExitStack):
    """Each part is made on first use, and is gone when the block ends."""

    def __init__(self, policy: Policy) -> None:
        super().__init__()
        self.policy = under_test(policy)
        self._guards = {fast: Guard(policy=self.policy_for(fast=fast)) for fast in (False, True)}
        self._processes: list[Any] = []
        self._tags = 0

    def policy_for(self, *, fast: bool) -> Policy:
        return Policy(**dict(self.policy) | {"fast": fast or self.policy.fast})

    def check(self, case: Case, *, fast: bool) -> Verdict:
        """Raises if a check could not run, so that a broken guard passes no task by admitting nothing."""
        verdict = self._guards[fast].check(case)
        if verdict.errors:
            raise AssayError(verdict.errors[0].message)
        return verdict

    @cached_property
    def location(self) -> Path:
        return Path(self.enter_context(TemporaryDirectory(prefix="assay-"))) / "ledger.db"

    @cached_property
    def ledger(self) -> Ledger:
        # A key of its own, so that the user's key never signs a scratch log.
        ledger = self.enter_context(self.open_ledger())
        ledger.append([Event("battery", {})])
        return ledger

    def open_ledger(self) -> Ledger:
        return Ledger(self.location, key_file=self.location.with_suffix(".key"))

    def new_tag(self) -> str:
        """Tasks share the ledger, and each finds its own entries by a tag."""
        self._tags += 1
        return f"task={self._tags}"

    def in_processes(self, count: int, function: Callable[..., str], *arguments: object) -> list[str]:
        """The function's result in each of `count` other processes, which have different hash seeds."""
        from loky import ProcessPoolExecutor

        while len(self._processes) < count:
            pool = ProcessPoolExecutor(1, env={"PYTHONHASHSEED": str(len(self._processes) + 1)})
            self.callback(pool.shutdown, kill_workers=True)
            self._processes.append(pool)
        pending = [pool.submit(function, *arguments) for pool in self._processes[:count]]
        return [future.result(_SECONDS_A_PROCESS) for future in pending]
