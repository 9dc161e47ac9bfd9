"""A policy: which checks run, with what settings, and where the thresholds lie."""

import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from assay.core.errors import PolicyError, describe
from assay.core.jsontext import Json
from assay.judge.settings import JudgeSettings
from assay.models.endpoint import EndpointSettings
from assay.repair.settings import Panel, RepairSettings
from assay.scoring import Scoring
from assay.settings import BreakerSettings, ProbeSettings, ServeSettings


def _switch(table: object) -> object:
    """`true` stands for a table of defaults, and `false` for none."""
    return ({} if table else None) if isinstance(table, bool) else table


class Policy(BaseModel):
    """The fields are the keys of a policy's TOML file. An unknown key is an error, never ignored."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    admit_at: float = Field(default=0.4, gt=-1, le=1)
    refuse_at: float = Field(default=-0.4, ge=-1, lt=1)
    only: list[str] | None = Field(default=None, min_length=1)
    """The checks to run. By default: the built-in ones, and any other that has a table under `checks`."""
    fast: bool = False
    """The checks use no model."""
    require_receipt: bool = False
    """Raise, rather than warn, when a verdict cannot be recorded."""
    checks: dict[str, dict[str, Json]] = Field(default_factory=dict)
    scoring: Scoring = Field(default_factory=Scoring)
    breaker: BreakerSettings = Field(default_factory=BreakerSettings)
    model: EndpointSettings | None = None
    """The chat model that judges, sits on the panel and rewrites answers."""
    repair: Annotated[RepairSettings | None, BeforeValidator(_switch)] = None
    judge: Annotated[JudgeSettings | None, BeforeValidator(_switch)] = None
    panel: Annotated[Panel | None, BeforeValidator(_switch)] = None
    probe: Annotated[ProbeSettings | None, BeforeValidator(_switch)] = None
    serve: ServeSettings = Field(default_factory=ServeSettings)

    def __init__(self, /, **settings: Any) -> None:
        try:
            super().__init__(**settings)
        except ValidationError as error:
            raise PolicyError(describe(error)) from None

    @model_validator(mode="after")
    def _order_thresholds(self) -> Self:
        if self.refuse_at >= self.admit_at:
            raise ValueError(f"`refuse_at` ({self.refuse_at}) must be below `admit_at` ({self.admit_at})")
        return self

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a TOML file."""
        try:
            return cls(**tomllib.loads(Path(path).read_text(encoding="utf-8-sig")))
        except OSError as error:
            raise PolicyError(f"{path}: cannot read the policy: {error.strerror}") from None
        except UnicodeDecodeError:
            raise PolicyError(f"{path}: a policy is TOML, which must be saved as UTF-8") from None
        except tomllib.TOMLDecodeError as error:
            raise PolicyError(f"{path}: not valid TOML: {error}") from None
        except PolicyError as error:
            raise PolicyError(f"{path}: {error}") from None


PolicyLike = Policy | str | os.PathLike[str] | None


def resolve_policy(
    policy: PolicyLike, *, only: list[str] | None = None, fast: bool = False, repair: bool = False, judge: bool = False
) -> Policy:
    """The policy given, read from its file or else the default, with a caller's options laid over it."""
    if isinstance(policy, str | os.PathLike):
        policy = Policy.load(policy)
    elif policy is None:
        policy = Policy()
    elif not isinstance(policy, Policy):
        raise PolicyError(f"a policy is an assay.Policy or the path of its TOML file, not {type(policy).__name__}")
    options = {"only": policy.only if only is None else only, "fast": fast or policy.fast}
    return Policy(**dict(policy) | options | {"repair": policy.repair or repair, "judge": policy.judge or judge})
