"""Running recorded choices and generations again. NumPy is imported only if the log holds one."""

import json
from functools import lru_cache
from typing import TYPE_CHECKING

from assay.core.errors import InputError
from assay.core.jsontext import Json
from assay.guard.replay import Replayer, Rerun

if TYPE_CHECKING:
    from assay.choice import Chooser

_CHOOSERS_KEPT = 4


def _replay_generation(data: dict[str, Json]) -> Rerun:
    from assay.choice.generation import generate_again
    from assay.choice.rule import VERSION

    return Rerun(data["result"], generate_again(data), {"choice": data["version"]}, {"choice": VERSION})


def _replay_scores(data: dict[str, Json]) -> Rerun:
    from assay.choice.rule import VERSION
    from assay.choice.scores import choose_again, outcome_of

    return Rerun(data["choice"], outcome_of(choose_again(data)), {"choice": data["version"]}, {"choice": VERSION})


def choice_replayers(*, run_models: bool = False) -> dict[str, Replayer]:
    """A chooser's scores are a model's output: they come from the record, or with `run_models` from its examples."""

    @lru_cache(_CHOOSERS_KEPT)
    def fitted(options: str, model: str | None, radius: float, delta: float) -> "Chooser":
        from assay.choice import Chooser

        if model is None:
            raise InputError("its embeddings came from the caller's own function; replay it without running models")
        return Chooser(json.loads(options), model=model, radius=radius, delta=delta)

    def replay_text(data: dict[str, Json]) -> Rerun:
        from assay.choice import rule, space
        from assay.choice.scores import outcome_of

        if (made_by := data.get("chooser")) is None:
            return _replay_scores(data)
        chooser = fitted(made_by["options"], made_by["model"], made_by["radius"], data["delta"])
        choice = chooser.choose(data["text"], allowed=[label for _, label, _ in data["candidates"]])
        then = {"choice": data["version"], "space": made_by["space"]}
        return Rerun(data["choice"], outcome_of(choice), then, {"choice": rule.VERSION, "space": space.VERSION})

    return {"choice": replay_text if run_models else _replay_scores, "generation": _replay_generation}
