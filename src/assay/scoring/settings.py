"""The `[scoring]` table of a policy."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class Scoring(BaseModel):
    """How steps are weighed, gated and rolled back. None of it changes a step's own decision."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    weights: Literal["m", "uniform"] = "m"
    gamma: float = Field(default=1.0, ge=0)
    beta: float = Field(default=0.0, ge=0)
    gate_mode: Literal["mul", "u_scale"] = "mul"
    routine: Literal["monotone", "published"] = "monotone"
    """By the method's published routine, evidence against a step raises its score."""
    rho: float = Field(default=0.2, ge=0, le=1)
    g_min: float = Field(default=0.0, ge=0, le=1)
    rollback_drop: float = Field(default=0.25, gt=0)
    max_rollbacks: int = Field(default=3, ge=0)
