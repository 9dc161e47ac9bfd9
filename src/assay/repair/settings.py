"""The `[repair]` and `[panel]` tables of a policy."""

from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from assay.core.case import Case
from assay.core.check import Context
from assay.core.errors import InputError, describe
from assay.core.jsontext import Json
from assay.models.calls import Calls, UserModels
from assay.models.functions import ModelLike, as_chat_model
from assay.repair.loop import REWRITES
from assay.repair.wording import table

if TYPE_CHECKING:
    from assay.repair.votes import Review

VERSION = "1"
"""Changed whenever the same findings and replies may give another repair, prompt or vote."""


class _Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class RepairSettings(_Settings):
    edits: bool = True
    """Try the edits that need no model."""
    unverified: bool = False
    """Also mend an answer in which no fault was found, but only doubts."""
    rewrites: int = Field(default=REWRITES, ge=0)
    max_tokens: int = Field(default=16_000, ge=1)
    """For all the rewrites of one answer, sent and received."""
    seconds: float = Field(default=120, gt=0, le=86_400)
    """For all the rewrites of one answer."""
    passages: int = Field(default=12, ge=1)


class Role(_Settings):
    """A stock role's name stands for that role."""

    name: str = Field(min_length=1)
    brief: str = Field(min_length=1)
    reliability: float = Field(default=1, ge=0)

    @model_validator(mode="before")
    @classmethod
    def _from_stock(cls, role: Json) -> Json:
        role = {"name": role} if isinstance(role, str) else role
        if not isinstance(role, dict) or "brief" in role:
            return role
        stock = table("prompts")["roles"]
        if str(role.get("name")) not in stock:
            raise ValueError(f"a role needs a `brief`, unless its `name` is one of: {', '.join(stock)}")
        return role | {"brief": stock[role["name"]]}


class Panel(_Settings):
    """Several roles that review an answer at once, and how their votes are counted."""

    roles: list[Role] = Field(
        default_factory=lambda: [*map(Role.model_validate, table("prompts")["roles"])], min_length=2
    )
    weighting: Literal["uniform", "trust"] = "uniform"
    passages: int = Field(default=20, ge=1)

    def __init__(self, /, **settings: Any) -> None:
        try:
            super().__init__(**settings)
        except ValidationError as error:
            raise InputError(describe(error)) from None

    @model_validator(mode="after")
    def _name_each_once(self) -> Self:
        if len({role.name for role in self.roles}) < len(self.roles):
            raise ValueError("each role needs a name of its own")
        return self

    def review(self, model: ModelLike, answer: str, *, question: str | None = None, sources: Json = None) -> "Review":
        """The votes on one answer, with no checks and no record. Only a `Guard` turns votes into a decision."""
        from assay.repair.panel import convene

        calls = Calls(UserModels(as_chat_model(model)), Context())
        return convene(self, calls, Case(question=question, answer=answer, sources=sources), [])
