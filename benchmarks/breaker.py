"""The breaker's whole loop, the panel's ablation, the rewrite loop's convergence, and a hub against a leaf.

Every model here is scripted. The results show that the mechanisms do what they are specified to, and say nothing of
how well any real model finds or mends a fault.

python -m benchmarks.breaker [--out FOLDER]
"""

import argparse
import json
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from matplotlib.figure import Figure

import assay
from assay.agents import EscalatedError, Run, step
from assay.agents.replay import step_replayers
from assay.audit.replay import replay, replayers
from assay.repair import Panel, ScriptedModel, rewrite_loop
from benchmarks.common import CACHE

NOTE = "Scripted models: this shows the mechanisms, and measures no real model."
SOURCE = "Unused items can be returned within 30 days."
CHAIN = ["planner", "researcher", "analyst", "writer", "reviewer"]
STAR = {"hub": ["north", "east", "south", "leaf"]}
WIDE_STAR = {"hub": [*STAR["hub"], "west", "centre"]}
BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#666666"


def whole_loop(ledger: Path) -> dict[str, Any]:
    """The first of five nodes has a bias of 0.8, which each rewrite multiplies by 0.3. A space marks a rewrite."""

    def bias(text: str) -> float:
        return 0.8 * 0.3 ** (len(text) - len(SOURCE))

    biased = step(lambda: SOURCE, name=CHAIN[0], measure=bias, editor=lambda text, _: text + " ")
    with assay.Guard(policy=assay.Policy(fast=True), ledger=ledger) as guard:
        with Run(guard, sources=[SOURCE], graph=CHAIN) as run:
            biased()
            for name in CHAIN[1:]:
                step(lambda: SOURCE, name=name)()
        log = guard.ledger
        statuses = Counter(one.status for one in replay(log, log.entries(), replayers() | step_replayers()))
        fault = log.verify().fault
    (repair,) = run.trace.steps[0].repairs
    return {
        "readings": [{"agent": one.agent, **dict(reading)} for one in run.trace.steps for reading in one.readings],
        "route": repair.route,
        "risk_of_each_rewrite": [round(rewrite.b, 6) for rewrite in repair.rewrites],
        "replayed": dict(statuses),
        "ledger_verifies": fault is None,
    }


def ablation(weighting: str) -> dict[str, Any]:
    """Three are sure without evidence, and one quotes the source and gives the fix."""
    sure = {"stance": "stands", "confidence": 0.99}
    fix = {"stance": "revise", "confidence": 0.8, "quotations": [SOURCE], "proposal": SOURCE}
    roles = [{"name": name, "brief": f"You are {name}."} for name in ("first", "second", "third", "fourth")]
    model = ScriptedModel({"You are fourth": json.dumps(fix), "": json.dumps(sure)})
    review = Panel(roles=roles, weighting=weighting).review(model, "Any item can be returned.", sources=[SOURCE])
    pruned = [vote.role.name for vote in review.votes if vote.pruned]
    return {"stance": review.stance, "weights": review.weights, "pruned": pruned}


def convergence(start: float, factor: float) -> dict[str, Any]:
    result = rewrite_loop(start, score=float, rewrite=lambda risk, *_: risk * factor)
    risks = [round(attempt.risk, 6) for attempt in result.trail]
    return {
        "start": start,
        "factor": factor,
        "rewrites": result.rewrites,
        "converged": result.converged,
        "risks": risks,
    }


def placed(graph: Any, node: str, *, text: str = SOURCE, bias: float = 0.0) -> dict[str, Any]:
    """One node's first reading, with no editor to mend it."""
    with Run(assay.Guard(policy=assay.Policy(fast=True)), sources=[SOURCE], graph=graph) as run:
        try:
            released = step(lambda: text, name=node, measure=lambda _: bias)()
        except EscalatedError:
            released = None
    first = run.trace.steps[0].readings[0]
    return {"node": node, "reach": run.trace.reach[node], "b": first.b, "b_net": first.b_net, "held": released != text}


def measure() -> dict[str, Any]:
    with TemporaryDirectory() as folder:
        loop = whole_loop(Path(folder) / "ledger.db")
    return {
        "note": NOTE,
        "whole_loop": loop,
        "ablation": {weighting: ablation(weighting) for weighting in ("uniform", "trust")},
        "convergence": [*(convergence(start, 0.4) for start in (0.3, 0.5, 0.8)), convergence(0.5, 1.0)],
        "reach": {
            "star": [placed(STAR, node, bias=0.4) for node in ("hub", "leaf")],
            "chain": [placed(CHAIN, node, bias=0.4) for node in (CHAIN[0], CHAIN[-1])],
            "refused_at_a_leaf": placed(WIDE_STAR, "leaf", text="Unused items can be returned within 90 days."),
        },
    }


def _threshold(axes: Any, level: float, name: str) -> None:
    axes.axhline(level, color=GREY, linestyle=":", linewidth=1)
    axes.annotate(name, (1, level), xycoords=("axes fraction", "data"), ha="right", va="bottom", color=GREY)


def draw(results: dict[str, Any], path: Path) -> None:
    figure = Figure(figsize=(12, 8), layout="constrained")
    figure.suptitle(NOTE)
    (loop, panel), (rewrites, places) = figure.subplots(2, 2)

    readings = results["whole_loop"]["readings"]
    labels = [f"{one['agent']}\n{one['state']}" for one in readings]
    loop.plot(labels, [one["b_net"] for one in readings], "o-", color=BLUE, label="B_net")
    loop.plot(labels, [one["slow"] for one in readings], "s--", color=ORANGE, label="slow average")
    loop.set(title="The whole loop", ylim=(0, 1))
    _threshold(loop, 0.3, "enter")
    _threshold(loop, 0.15, "exit, warn")

    for shift, stance, colour in ((-0.2, "stands", GREY), (0.2, "revise", BLUE)):
        weights = [one["weights"][stance] for one in results["ablation"].values()]
        panel.bar_label(panel.bar([shift, 1 + shift], weights, 0.4, color=colour, label=stance))
    names = [f"{name}\n{len(one['pruned'])} pruned: {one['stance']}" for name, one in results["ablation"].items()]
    panel.set_xticks([0, 1], names)
    panel.set(title="The panel's ablation", ylabel="weight of the votes")

    for one in results["convergence"]:
        rewrites.plot(one["risks"], "o-", label=f"from {one['start']}, × {one['factor']}")
    rewrites.set(title="Convergence", xlabel="rewrites", ylabel="risk", xticks=range(4), ylim=(0, 1))
    _threshold(rewrites, 0.1, "converged")

    rows = [(shape, one) for shape in ("star", "chain") for one in results["reach"][shape]]
    names = [f"{shape}: {one['node']}\nreach {one['reach']:.2f}" for shape, one in rows]
    bars = places.bar(names, [one["b_net"] for _, one in rows], color=BLUE)
    places.bar_label(bars, ["held" if one["held"] else "goes on" for _, one in rows])
    places.set(title="The same bias of 0.4 in four places", ylabel="B_net", ylim=(0, 0.5))
    _threshold(places, 0.3, "enter")

    for axes in (loop, panel, rewrites):
        axes.legend(frameon=False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=CACHE, help="the folder for breaker.json and breaker.png")
    folder, results = parser.parse_args().out, measure()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "breaker.json").write_text(text := json.dumps(results, indent=2) + "\n", encoding="utf-8")
    draw(results, folder / "breaker.png")
    print(f"{text}Wrote breaker.json and breaker.png in {folder}.")


if __name__ == "__main__":
    main()
