"""Verdicts as OpenTelemetry `gen_ai.evaluation.result` events. No global provider is ever set or changed."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from assay.core.errors import MissingExtraError
from assay.core.verdict import Verdict

if TYPE_CHECKING:
    from opentelemetry.context import Context
    from opentelemetry.logs import LoggerProvider

__all__ = ["emit_evaluation"]


def emit_evaluation(
    verdict: Verdict,
    *,
    response_id: str | None = None,
    context: "Context | None" = None,
    logger_provider: "LoggerProvider | None" = None,
) -> None:
    """Emit one event, as a child of the span in `context` or else the current one, through the host's provider.

    The explanation is the verdict's reason. No text of the user's, the sources' or the model's is in the event.
    """
    if find_spec("opentelemetry") is None:
        raise MissingExtraError("otel", "an OpenTelemetry event")
    from opentelemetry.logs import get_logger

    # The convention is still in development, so its names stand here alone.
    attributes: dict[str, str | float | None] = {
        "gen_ai.evaluation.name": "assay",
        "gen_ai.evaluation.score.value": verdict.score,
        "gen_ai.evaluation.score.label": verdict.decision,
        "gen_ai.evaluation.explanation": verdict.reason,
        "gen_ai.response.id": response_id,
        "error.type": next((found.code for found in verdict.errors), None),
        "assay.receipt": verdict.receipt,
    }
    get_logger("assay", logger_provider=logger_provider).emit(
        event_name="gen_ai.evaluation.result",
        context=context,
        attributes={name: value for name, value in attributes.items() if value is not None},
    )
