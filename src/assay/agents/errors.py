"""Why a tool did not run, or a step did not go on."""

from typing import TYPE_CHECKING

from assay.core.errors import AssayError
from assay.core.verdict import Verdict

if TYPE_CHECKING:
    from assay.agents.trace import TraceStep


class CallRefusedError(AssayError):
    """The tool did not run. The message is written for the agent, to be handed back as the tool's result.

    `verdict` is None where the call was stopped before it was checked.
    """

    def __init__(self, message: str, verdict: Verdict | None = None) -> None:
        super().__init__(message)
        self.verdict = verdict


class CallHeldError(CallRefusedError):
    """The tool acts, the call could not be verified, and nobody approved it."""

    @property
    def question(self) -> str | None:
        """What to ask the user. Give it to `run.say` and their answer to `run.tell`, and a yes releases the call."""
        return next((finding.question for finding in self.verdict.held), None) if self.verdict is not None else None


class EscalatedError(AssayError):
    """No repair could fix `step`, so the run waits for a person. `output` is what it returned, if this call ran it."""

    def __init__(self, message: str, step: "TraceStep", output: object = None) -> None:
        super().__init__(message)
        self.step, self.output = step, output

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (str(self), self.step, self.output)
