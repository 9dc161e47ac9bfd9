"""The options that name a chat model."""

from typing import Annotated

import typer

from assay.core.errors import InputError
from assay.guard.policy import Policy
from assay.models.endpoint import Endpoint

ModelOption = Annotated[str | None, typer.Option("--model", metavar="NAME", help="A chat model, with --base-url.")]
BaseUrlOption = Annotated[
    str | None, typer.Option("--base-url", metavar="URL", help="Its OpenAI-compatible server. There is no default.")
]
ApiKeyEnvOption = Annotated[
    str | None,
    typer.Option("--api-key-env", metavar="VARIABLE", help="The environment variable that holds its key, if any."),
]


def endpoint_of(policy: Policy) -> Endpoint | None:
    return None if policy.model is None else Endpoint(**dict(policy.model))


def with_model(policy: Policy, name: str | None, base_url: str | None, api_key_env: str | None) -> Policy:
    """The policy, with the options laid over its `[model]` table."""
    options = {"name": name, "base_url": base_url, "api_key_env": api_key_env}
    given = {key: value for key, value in options.items() if value is not None}
    if not given:
        return policy
    table = policy.model.model_dump() if policy.model else {}
    if base_url not in (None, table.get("base_url")):
        table.pop("api_key_env", None)  # that key is for another server
    if not {"name", "base_url"} <= (table | given).keys():
        raise InputError("a chat model needs both --model NAME and --base-url URL; there is no default endpoint")
    return Policy(**dict(policy) | {"model": table | given})
