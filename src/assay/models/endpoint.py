"""A chat model behind a server that the user names, with OpenAI's API or Anthropic's. There is no default one."""

import os
import time
from functools import lru_cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from assay.core.errors import InputError, MissingExtraError
from assay.core.jsontext import Json
from assay.core.messages import text_of_content
from assay.models.chat import ChatModel, ChatSettings, read_settings
from assay.models.errors import ModelError, RejectedRequestError

if TYPE_CHECKING:
    from openai import AsyncOpenAI

_NO_KEY = "none"  # the client insists on a key, and would otherwise send OPENAI_API_KEY to any server
_CLIENTS_KEPT = 16
_ANTHROPIC_VERSION, _ANTHROPIC_TOKENS = "2023-06-01", 8_192


class EndpointSettings(ChatSettings):
    """The `[model]` table of a policy. It is recorded, so nothing in it may be a secret."""

    name: str = Field(min_length=1)
    base_url: str
    api: Literal["openai", "anthropic"] | None = None
    """By default Anthropic's for its own host and for a `base_url` that ends in /anthropic, and otherwise OpenAI's."""
    api_key_env: str | None = None
    """The environment variable that holds the key. Without it no key is sent."""
    retries: int = Field(default=2, ge=0)
    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    """The one to try first. OpenAI's reasoning models take only the second, and say so."""

    @field_validator("base_url")
    @classmethod
    def _plain_url(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("give the server's address in full, such as http://localhost:8000/v1")
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise ValueError("the address is recorded, so it cannot hold a password or a query; use `api_key_env`")
        return url

    @field_validator("api_key_env")
    @classmethod
    def _variable_name(cls, name: str | None) -> str | None:
        if name is not None and not (name.isascii() and name.isidentifier()):
            raise ValueError("give the name of the environment variable that holds the key, not the key")
        return name


def anthropic_request(model: str, messages: list[dict[str, Json]], options: dict[str, Json]) -> dict[str, Json]:
    """A body for Anthropic's Messages API, which takes the system prompt apart and needs a limit of tokens."""
    if "tools" in options:
        raise ModelError("tools can be offered only to a model behind OpenAI's API")
    system = "\n\n".join(text_of_content(one["content"]) for one in messages if one["role"] == "system")
    body: dict[str, Json] = {"model": model, "messages": [one for one in messages if one["role"] != "system"]}
    body |= {"max_tokens": options.get("max_tokens", _ANTHROPIC_TOKENS)} | ({"system": system} if system else {})
    body |= {"temperature": options["temperature"]} if "temperature" in options else {}
    if schema := options.get("schema"):
        body["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
    return body


@lru_cache(_CLIENTS_KEPT)
def _client(base_url: str, key: str, retries: int, _process: int) -> "AsyncOpenAI":
    import openai

    account = {"OpenAI-Organization": openai.omit, "OpenAI-Project": openai.omit}
    headers: dict[str, Any] = account | {"Authorization": f"Bearer {key}"}
    return openai.AsyncOpenAI(base_url=base_url, api_key=key, max_retries=retries, default_headers=headers)


class Endpoint(ChatModel):
    """The model `name` at `base_url`. `settings` are the other keys of a policy's `[model]` table."""

    settings: EndpointSettings

    def __init__(self, name: str, *, base_url: str, **settings: Any) -> None:
        super().__init__(name, read_settings(EndpointSettings, settings | {"name": name, "base_url": base_url}))
        self._tokens_field = self.settings.max_tokens_field
        address = urlsplit(base_url)
        is_theirs = address.hostname == "api.anthropic.com" or address.path.rstrip("/").endswith("/anthropic")
        self._is_anthropic = self.settings.api == "anthropic" or (self.settings.api is None and is_theirs)
        if find_spec("openai") is None:
            raise MissingExtraError("llm", "a chat model behind an endpoint")
        if not self._key():
            # The name is left out, in case it is a key that was given in place of a name.
            raise InputError("the environment variable that is named for the model's key is not set")

    def _key(self) -> str:
        variable = self.settings.api_key_env
        return _NO_KEY if variable is None else os.environ.get(variable, "").strip()

    def _send(self, messages: list[dict[str, Json]], options: dict[str, Json], timeout: float) -> object:
        if self._is_anthropic:
            return self._post(messages, options, timeout)
        field, until = self._tokens_field, time.monotonic() + timeout
        request = {field if name == "max_tokens" else name: value for name, value in options.items()}
        if schema := request.pop("schema", None):
            form = {"name": "reply", "strict": True, "schema": schema}
            request["response_format"] = {"type": "json_schema", "json_schema": form}
        try:
            return self._post(messages, request, timeout)
        except RejectedRequestError as error:
            if "max_tokens" not in request or "max_completion_tokens" not in str(error):
                raise
        self._tokens_field = "max_completion_tokens"
        return self._send(messages, options, max(0, until - time.monotonic()))

    def _post(self, messages: list[dict[str, Json]], options: dict[str, Json], timeout: float) -> object:
        """The async client, since it can be cancelled: the time-out then covers every retry and the waits between."""
        import openai

        from assay.models.async_bridge import on_spare_loop

        own = self.settings
        request: dict[str, Any] = options | {"model": self.name, "messages": messages, "timeout": timeout}
        client = _client(own.base_url, self._key(), own.retries, os.getpid())
        try:
            if self._is_anthropic:
                url = own.base_url.rstrip("/").removesuffix("/v1") + "/v1/messages"
                key: dict[str, Any] = {
                    "Authorization": openai.omit,
                    "x-api-key": self._key(),
                    "anthropic-version": _ANTHROPIC_VERSION,
                }
                body, sent = anthropic_request(self.name, messages, options), openai.RequestOptions(headers=key)
                return on_spare_loop(client.post(url, body=body, cast_to=object, options=sent), timeout)
            call = client.chat.completions.with_raw_response.create(**request)
            return on_spare_loop(call, timeout).http_response.json()
        except openai.APITimeoutError:
            raise TimeoutError from None
        except openai.APIConnectionError as error:
            raise ModelError(f"cannot reach {own.base_url}: {error.__cause__ or error}") from None
        except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
            raise RejectedRequestError(super()._describe(error)) from None
        except openai.AuthenticationError:
            hint = "check the key" if own.api_key_env else "name the key's variable with --api-key-env or `api_key_env`"
            raise ModelError(f"{own.base_url} did not accept the request (401); {hint}") from None
        except ValueError as error:
            raise ModelError(f"the exchange with {own.base_url} was not valid JSON: {error}") from None

    def _describe(self, error: Exception) -> str:
        """A server may echo the key in its error."""
        text = str(error) if isinstance(error, ModelError) else super()._describe(error)
        return text.replace(self._key(), "[key]") if self.settings.api_key_env else text
