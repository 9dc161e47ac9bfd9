"""Tasks made of two others: one pattern under other labels, in another task, or in another domain."""

import re
from abc import abstractmethod
from typing import Self

from pydantic import Field, model_validator

from assay.batteries.form_tasks import (
    RearrangeTask,
    SemanticsTask,
    SyllogismTask,
    SyntaxTask,
    TransitivityTask,
    TruthtablesTask,
)
from assay.batteries.guard_tasks import FalsificationTask, FormulateTask, FunctionTask, SynthesisTask, TriangulationTask
from assay.batteries.task import Task, TaskEnvironment
from assay.core.jsontext import Json

_ON_FORMS: tuple[type[Task], ...] = (
    SyntaxTask,
    SemanticsTask,
    RearrangeTask,
    SyllogismTask,
    TransitivityTask,
    TruthtablesTask,
)
_ON_CLAIMS: tuple[type[Task], ...] = (FunctionTask, FormulateTask, SynthesisTask, TriangulationTask, FalsificationTask)
_PARTS = {kind.name: kind for kind in _ON_FORMS + _ON_CLAIMS}
_NOT_LABELS = frozenset({"sub_battery", "pi_star_ref", "other_form", "carrier", "rule", "relation", "decision"})
_HOLDS = "holds"


class _PairedTask(Task):
    expected: Json = Field(default_factory=lambda: [_HOLDS, _HOLDS])

    @abstractmethod
    def _rows(self) -> tuple[dict[str, Json], dict[str, Json]]: ...

    def parts(self) -> list[Task]:
        """Each takes from this task the common fields that it does not give."""
        common = self.model_dump(include={"id", "carrier", "domain", "pi_star_ref", "fast"}, exclude_none=True)
        parts = []
        for row in map(dict, self._rows()):
            if (kind := _PARTS.get(str(row.pop("sub_battery", None)))) is None:
                raise ValueError(f"the `sub_battery` of a part must be one of: {', '.join(_PARTS)}")
            parts.append(kind.model_validate(common | row))
        return parts

    @model_validator(mode="after")
    def _differ(self) -> Self:
        one, other = self.parts()
        if one == other:
            raise ValueError("its two parts are the same task")
        return self

    def observe(self, environment: TaskEnvironment) -> Json:
        return [part.fault(environment)[1] or _HOLDS for part in self.parts()]


class SemioticsTask(_PairedTask):
    """A task passes as it is written, and again with its labels swapped."""

    family, name = "5S", "semiotics"

    task: dict[str, Json]
    swap: dict[str, str] = Field(min_length=1)
    """Whole words, all replaced at once."""

    def _rows(self) -> tuple[dict[str, Json], dict[str, Json]]:
        labels = "|".join(map(re.escape, sorted(self.swap, key=len, reverse=True)))
        label = re.compile(rf"(?<![^\W\d])(?:{labels})(?![^\W\d])")

        def swapped(value: Json) -> Json:
            if isinstance(value, dict):
                return {key: item if key in _NOT_LABELS else swapped(item) for key, item in value.items()}
            if isinstance(value, list):
                return list(map(swapped, value))
            return label.sub(lambda found: self.swap[found[0]], value) if isinstance(value, str) else value

        return self.task, swapped(self.task)


class TransferTask(_PairedTask):
    """A pattern that holds in one task holds in another."""

    family, name = "5T", "transfer"

    pattern: str
    source: dict[str, Json]
    target: dict[str, Json]

    def _rows(self) -> tuple[dict[str, Json], dict[str, Json]]:
        return self.source, self.target


class TransferLearningTask(TransferTask):
    """A pattern holds in another domain or carrier."""

    name = "transfer-learning"

    @model_validator(mode="after")
    def _cross_over(self) -> Self:
        if len({(part.domain, part.carrier) for part in self.parts()}) == 1:
            raise ValueError("`source` and `target` must differ in `domain` or `carrier`")
        return self
