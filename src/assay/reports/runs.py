"""What happened to a run and its steps, in words."""

from typing import TYPE_CHECKING

from assay.core.errors import counted
from assay.core.jsontext import Json

if TYPE_CHECKING:
    from assay.agents.breaker import BreakerReading
    from assay.agents.trace import Repair, Trace, TraceStep


def halt_message(trace: "Trace", step: "TraceStep", reading: "BreakerReading") -> str:
    verb = "was handed to a person" if reading.action == "escalate" else "was halted"
    cause = (
        "its output did not pass the checks" if reading.refused else "the run has not recovered from an earlier halt"
    )
    if not reading.refused and reading.b_net >= trace.settings.tau_enter:
        cause = f"the run's risk is past {trace.settings.tau_enter:g}"
    return (
        f"Step {step.step}, {step.agent}, {'would have been halted' if trace.settings.watch else verb}: {cause} "
        f"(B_net {reading.b_net:.3g}, caused by {reading.cause or step.agent})."
    )


def repair_message(step: "TraceStep", repair: "Repair") -> str:
    route = "the panel" if repair.route == "panel" else "the rewrite loop"
    told = [f"Step {step.step}, {step.agent}, went to {route}."]
    if repair.rewrites:
        told.append(f"Risk after each rewrite: {', '.join(f'{rewrite.b:.3g}' for rewrite in repair.rewrites)}.")
    if repair.panel:
        told.append(f"The panel's stance: {repair.panel['stance'] or 'none'}.")
        told += [f"{vote['role']} was pruned for {vote['pruned']}." for vote in repair.panel["votes"] if vote["pruned"]]
    return " ".join([*told, repair.error] if repair.error else told)


def significant_axes(step: "TraceStep") -> list[dict[str, Json]]:
    """Of the node's own probe; later probes are of its repairs."""
    return [axis for probe in step.probes[:1] for axis in probe["axes"] if axis.get("significant")]


def decision_of(step: "TraceStep") -> str | None:
    """How a step counts in a report. A refused step is repaired only if a repair of it passed and went on."""
    passed = step.released is not None and step.released.decision in ("admitted", "repaired")
    return "repaired" if step.decision != "admitted" and step.repairs and passed and not step.reset else step.decision


def stop_message(trace: "Trace") -> str | None:
    """What a reader must know first of a run that did not simply finish."""
    name = f"The run {trace.tag}" if trace.tag else "A run"
    for step in trace.steps:
        if step.is_escalated:
            return f"{name} stopped at step {step.step}, {step.agent}, which was handed to a person."
    if trace.erased:
        return f"{name} has lost {counted(len(trace.erased), 'step')} to erasure, so how it ended is not known."
    for step in (step for step in trace.steps if step.halt):
        place = f"at step {step.step}, {step.agent}" + f", which was {step.decision}" * (step.decision == "refused")
        if trace.settings.watch:
            return f"{name} was only watched. It would have been halted {place}."
        return f"{name} was halted {place}. It went on after {'a review by a person' if step.reset else 'a repair'}."
    return None
