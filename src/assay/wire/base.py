"""What the proxy needs from a protocol, and the strict readers that the protocols share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from assay.core.errors import AssayError
from assay.core.jsontext import Json, digest

Object = dict[str, Json]

Recall = Callable[[str, int | None], list[Json]]
"""From a key to what was kept under it, oldest first: the last so many, or all."""

RANDOM_ID_CHARS = 20
"""A shorter id may be a counter, which recurs between users."""

_WRONG_SHAPE = "it is not in the shape of the API that was called"


class UnreadableReplyError(AssayError):
    """The message is in our own words. What could not be read was not checked, so none of it is quoted."""


class BrokenStreamError(AssayError):
    """A stream ended before it said that it was whole."""


class Kept(NamedTuple):
    """Something that a later request needs, stored under the verdict of one choice."""

    choice: int
    keys: Sequence[str]
    own: Json
    """What the same caller gets back."""
    shared: Json = None
    """What any other caller gets, such as the same app after a change of key. It must disclose nothing."""


@dataclass(frozen=True)
class ModelReply:
    """One of the replies in a response."""

    text: str = ""
    tool_calls: Sequence[Object] = ()
    finish_reason: str = ""
    """The server's word for why it ended, such as `stop` or `length`."""
    tools: list[Json] | None = None
    """The tools that it could call."""
    hosted: Sequence[Json] = ()
    """The calls that the upstream ran for it, and their results, as messages."""
    commentary: str = ""
    """Progress notes, which are shown to the user but are not the answer."""


@dataclass(frozen=True)
class Release:
    """What leaves of one choice."""

    sent: str = ""
    """The text that a stream has already released."""
    text: str | None = None
    """What follows `sent` in place of the model's text. None lets the model's text through."""
    notice: str | None = None
    """Set if the reply is refused."""
    is_same_answer: bool = False
    """`text` differs from the model's only in that it has no reasoning."""
    keeps_calls: bool = True
    keeps_reasoning: bool = False
    """Readable reasoning. Sealed reasoning always leaves."""
    keeps_commentary: bool = True


class StreamCodec(ABC):
    """Reads the upstream's events and writes the client's. Only text is sent before the verdict."""

    @abstractmethod
    def take(self, event: Object | None) -> list[tuple[int, str]]:
        """Keeps an event, where None is `[DONE]`. Returns the text in it that may leave early, by choice."""

    @property
    @abstractmethod
    def has_ended(self) -> bool:
        """Whether the upstream has said that nothing follows."""

    @abstractmethod
    def so_far(self) -> dict[int, ModelReply]:
        """What has arrived, by choice."""

    def before_text(self) -> ModelReply | None:
        """The reply so far, in a protocol where evidence or commentary can come ahead of the text."""
        return None

    def opening(self, choice: int) -> str:
        """The events, if any, that tell the client at once that a choice has begun."""
        return ""

    @abstractmethod
    def whole(self) -> Object:
        """The body that the same reply would have had without streaming."""

    @property
    @abstractmethod
    def id(self) -> Json:
        """The upstream's id of the reply."""

    @abstractmethod
    def send(self, choice: int, text: str) -> str | None:
        """The events that carry the next checked text, or None if it has to wait for the verdict."""

    @abstractmethod
    def relay(self, event: Object) -> str:
        """The event unchanged, for a server that only watches. The last events wait to carry the label."""

    @abstractmethod
    def finish(self, body: Object, *, relayed: bool) -> str:
        """The events that tell the rest of a body from `Protocol.write_reply`."""


class Protocol(ABC):
    """One request in a vendor's format, and the reading and writing of its reply."""

    path: ClassVar[str]
    """Under the upstream's base URL."""

    body: Object
    """The request to send upstream, with what the proxy had kept back put in again."""
    messages: list[Json]
    """All that the model is shown, for the reader in `core.messages`."""
    tools: list[Json] | None
    is_structured: bool
    """The client will parse the text as JSON."""

    @abstractmethod
    def __init__(self, body: Object, recall: Recall) -> None:
        """Raises `InputError` for a request that cannot be checked."""

    @abstractmethod
    def read_reply(self, body: Object) -> list[ModelReply]: ...

    @abstractmethod
    def write_reply(self, body: Object, releases: Sequence[Release]) -> Object:
        """The body for the client, but for its label."""

    def label_reply(self, body: Object, labels: Sequence[Object]) -> Object:
        """The body unchanged, but for the labels of its choices, where those have a place."""
        return body

    @abstractmethod
    def to_keep(self, body: Object, written: Object) -> Iterator[Kept]:
        """What later requests need of a reply that the client was sent as `written`."""

    @abstractmethod
    def stream(self, *, keeps_reasoning: bool) -> StreamCodec: ...

    @classmethod
    @abstractmethod
    def error_event(cls, error: Object) -> str:
        """The event that ends a stream with an error body."""

    @classmethod
    @abstractmethod
    def ask(cls, model: str, messages: list[Object], options: Object) -> Object:
        """A request of Assay's own, from chat messages and the options of `ChatModel.complete`."""


def free_text_call(call: Object) -> Object:
    """A custom tool takes text, where the checks read an object."""
    return {"name": call.get("name"), "arguments": {"input": call.get("input")}}


def prompts_so_far(messages: Sequence[Json], system: Json = None) -> list[str]:
    """For each place up to the end, a digest of all that the client had told the model by then, pictures included.

    It belongs in the key of anything that has no random id, so that no other conversation can recall it.
    """
    digests = [digest(_told(system))]
    for message in messages:
        is_told = field_of(message, "role") not in (None, "assistant") or kind_of(message).endswith("_output")
        told = field_of(message, "content") or field_of(message, "output")
        digests.append(digest([digests[-1], _told(told)]) if is_told else digests[-1])
    return digests


def _told(content: Json) -> list[Json]:
    """Clients move their cache marks between requests, and turn a text into a part to carry one."""
    parts = content if isinstance(content, list) else [content]
    bare = (without(part, ("cache_control",)) if isinstance(part, dict) else part for part in parts)
    return [field_of(part, "text") or part for part in bare]


def one_object(value: Json) -> Object:
    if not isinstance(value, dict):
        raise UnreadableReplyError(_WRONG_SHAPE)
    return value


def objects(value: Json) -> list[Object]:
    """Null stands for an empty list."""
    if not isinstance(value, list | None):
        raise UnreadableReplyError(_WRONG_SHAPE)
    return [one_object(item) for item in value or ()]


def string(value: Json) -> str:
    """Null stands for an empty text."""
    if not isinstance(value, str | None):
        raise UnreadableReplyError(_WRONG_SHAPE)
    return value or ""


def kind_of(item: Json) -> str:
    """The `type` of an item, or "" for anything else."""
    kind = item.get("type") if isinstance(item, dict) else None
    return kind if isinstance(kind, str) else ""


def field_of(value: Json, name: str) -> Json:
    """A field of a part of a request, which may be of any type."""
    return value.get(name) if isinstance(value, dict) else None


def only(record: Object, names: Sequence[str]) -> Object:
    return {name: value for name, value in record.items() if name in names}


def without(record: Object, names: Sequence[str]) -> Object:
    return {name: value for name, value in record.items() if name not in names}
