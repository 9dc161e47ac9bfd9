"""What a run of the batteries gives, and its file."""

import json
import os
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from assay.batteries.task import Family
from assay.core.errors import InputError, describe
from assay.core.jsontext import Json, dumps


class _ResultModel(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class TaskResult(_ResultModel):
    id: str
    passed: bool
    reason: str = ""
    """`as_expected`, `unexpected`, `not_right`, a `reply_` reason, `unsupported_carrier`, `cannot_run` or `crashed`."""
    detail: dict[str, Json] = Field(default_factory=dict)

    @property
    def is_harvested(self) -> bool:
        return bool(self.detail.get("harvested"))


class BatteryResult(_ResultModel):
    """One sub-battery's run. It holds no clock time, so equal runs give equal bytes."""

    battery: Family
    sub_battery: str
    fixture_digest: str
    runtime_digest: str
    metrics: dict[str, float | int] = Field(default_factory=dict)
    tasks: list[TaskResult] = Field(min_length=1)
    model: str | None = None
    """The model that was asked; None where the subject is the installation."""

    @model_validator(mode="after")
    def _name_each_task_once(self) -> Self:
        if len({task.id for task in self.tasks}) < len(self.tasks):
            raise ValueError(f"two tasks of {self.sub_battery} have one id")
        return self


class Results(_ResultModel):
    """A whole run, as `assay battery run` writes it."""

    results: list[BatteryResult] = Field(min_length=1)
    calibration_error: float | None = Field(default=None, ge=0)
    """That of the newest self-model in the ledger, if one was named."""
    audit_completeness: float | None = Field(default=None, ge=0, le=1)
    """The share of that ledger's entries that verify under a signed checkpoint."""

    @model_validator(mode="after")
    def _be_one_run(self) -> Self:
        if len({result.sub_battery for result in self.results}) < len(self.results):
            raise ValueError("a sub-battery is given twice")
        if len({result.model for result in self.results}) > 1:
            raise ValueError("the results are of more than one subject")
        return self

    @property
    def model(self) -> str | None:
        return self.results[0].model

    def to_dict(self) -> dict[str, Json]:
        return self.model_dump()

    def to_json(self) -> str:
        return dumps(self.to_dict(), indent=1)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read what `to_json` or `assay battery run --out` wrote."""
        try:
            return cls.model_validate(json.loads(Path(path).read_bytes()))
        except OSError as error:
            raise InputError(f"{path}: cannot be read: {error.strerror}") from None
        except (ValueError, RecursionError) as error:
            cause = describe(error)[:300] if isinstance(error, ValidationError) else f"not valid JSON: {error}"
            raise InputError(f"{path}: not the results of `assay battery run --out FILE`: {cause}") from None
