"""The `[repair]` table of a policy, and the panel as users hold it."""

from typing import TYPE_CHECKING

from pydantic import BaseModel, ConfigDict, Field

from assay.core.case import Case
from assay.core.check import Context
from assay.core.jsontext import Json
from assay.judge.settings import PanelSettings
from assay.models.calls import Calls, UserModels
from assay.models.chat import ModelLike, as_chat_model
from assay.repair.loop import REWRITES

if TYPE_CHECKING:
    from assay.judge.panel import Review

VERSION = "2"
"""Changed whenever the same findings and replies may give another repair, prompt or vote."""


class RepairSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    edits: bool = True
    """Try the edits that need no model."""
    unverified: bool = False
    """Also repair an answer in which no fault was found, but only doubts."""
    rewrites: int = Field(default=REWRITES, ge=0)
    max_tokens: int = Field(default=16_000, ge=1)
    """For all the rewrites of one answer, sent and received."""
    seconds: float = Field(default=120, gt=0, le=86_400)
    """For all the rewrites of one answer."""
    passages: int = Field(default=12, ge=1)


class Panel(PanelSettings):
    """Several judges that review an answer at once, and how their votes are counted."""

    def review(self, model: ModelLike, answer: str, *, question: str | None = None, sources: Json = None) -> "Review":
        """The votes on one answer, with no checks and no record. Only a `Guard` turns votes into a decision."""
        from assay.judge.panel import convene

        calls = Calls(UserModels(as_chat_model(model)), Context())
        return convene(self, calls, Case(question=question, answer=answer, sources=sources))
