"""The `[judge]` and `[panel]` tables of a policy."""

from typing import Any, Literal, Self

from pydantic import Field, ValidationError, model_validator

from assay.core.data import load_toml
from assay.core.errors import InputError, describe
from assay.core.jsontext import Json
from assay.settings import PolicyTable

VERSION = "1"
"""Changed whenever the same findings and replies may give another prompt or verdict."""


class JudgeSettings(PolicyTable):
    confidence: float = Field(default=0.9, gt=0.5, le=1)
    """The judge is not asked where the local model is at least this sure that the answer is right, or wrong."""
    sample: float = Field(default=0, ge=0, le=1)
    """The share of the locally decided answers that it also sees, only to count how often it disagrees."""
    source_chars: int = Field(default=60_000, ge=1_000)
    """Longer sources are shown as the passages that bear most on the claims."""


def _stock_roles() -> dict[str, str]:
    return dict(load_toml(__file__, "prompts.toml")["roles"])


class PanelRole(PolicyTable):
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
        stock = _stock_roles()
        if str(role.get("name")) not in stock:
            raise ValueError(f"a role needs a `brief`, unless its `name` is one of: {', '.join(stock)}")
        return role | {"brief": stock[role["name"]]}


class PanelSettings(PolicyTable):
    roles: list[PanelRole] = Field(
        default_factory=lambda: [*map(PanelRole.model_validate, _stock_roles())], min_length=2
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
