"""The `[judge]` table of a policy."""

from pydantic import BaseModel, ConfigDict, Field

VERSION = "1"
"""Changed whenever the same findings and replies may give another prompt or verdict."""


class JudgeSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    confidence: float = Field(default=0.95, gt=0.5, le=1)
    """The judge is not asked where the local model is at least this sure that the answer is right, or wrong."""
    sample: float = Field(default=0, ge=0, le=1)
    """The share of the locally decided answers that it also sees, only to count how often it disagrees."""
    source_chars: int = Field(default=40_000, ge=1_000)
    """Longer sources are shown as the passages that bear most on the claims."""
