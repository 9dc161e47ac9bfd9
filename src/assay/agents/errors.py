"""Why a tool did not run. Each message is written for the agent, to be handed back as the tool's result."""

from assay.core.errors import AssayError
from assay.core.verdict import Verdict


class CallRefusedError(AssayError):
    """The tool did not run. `verdict` is None where the call was stopped before it was checked."""

    def __init__(self, message: str, verdict: Verdict | None = None) -> None:
        super().__init__(message)
        self.verdict = verdict


class CallHeldError(CallRefusedError):
    """The tool acts, the call could not be verified, and nobody approved it."""
