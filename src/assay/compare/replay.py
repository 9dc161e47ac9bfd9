"""Reaching a recorded comparison's result again, from its recorded measurements."""

from assay.audit.replay import Replayer, Rerun
from assay.compare.comparison import KIND
from assay.compare.conclusion import VERSION, Measured, conclude
from assay.core.errors import InputError
from assay.core.jsontext import Json


def _replay(data: dict[str, Json]) -> Rerun:
    try:
        result = conclude(Measured(**data["measured"]))
    except (ValueError, ArithmeticError, AttributeError) as error:
        raise InputError(f"its measurements are not those of a comparison: {error}") from None
    return Rerun(data["result"], result, {KIND: data["version"]}, {KIND: VERSION})


def comparison_replayers() -> dict[str, Replayer]:
    return {KIND: _replay}
