"""Replies that are a list of items, as in OpenAI's Responses API and Anthropic's Messages API.

Some items hold the answer's text. The others are reasoning, calls for the client, and what the upstream ran itself.
"""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from assay.wire.base import ModelReply, Object, Protocol, Release, StreamCodec


class TextItem(NamedTuple):
    place: int
    gap: str
    """What stands between it and the text before it, in the answer that is checked."""
    text: str


def answer_of(texts: Sequence[TextItem]) -> str:
    return "".join(one.gap + one.text for one in texts)


def locate(texts: Sequence[TextItem], offset: int) -> tuple[int, str]:
    """The item in which the answer's first `offset` characters end, and its text up to there."""
    found = texts[0].place, ""
    for one in texts:
        if (offset := offset - len(one.gap)) <= 0:
            break
        found, offset = (one.place, one.text[:offset]), offset - len(one.text)
    return found


class ItemProtocol(Protocol):
    @abstractmethod
    def texts(self, items: list[Object]) -> list[TextItem]: ...

    @abstractmethod
    def calls(self, items: list[Object]) -> list[int]:
        """The places of the calls that the client is to run."""

    @abstractmethod
    def is_reasoning(self, item: Object) -> bool: ...

    @abstractmethod
    def sealed(self, item: Object) -> Object:
        """The item without readable reasoning."""

    @abstractmethod
    def with_text(self, item: Object | None, text: str, release: Release) -> list[Object]:
        """What stands in place of an item of text. `item` is None where the reply had none."""

    def released_items(self, items: list[Object], release: Release) -> list[Object]:
        if not release.keeps_reasoning:
            items = [self.sealed(item) for item in items]
        if release.text is None:
            return items
        texts, calls = self.texts(items), set(self.calls(items))
        place, start = locate(texts, len(release.sent)) if texts else (len(items), "")
        replaced = {one.place for one in texts}
        kept: list[Object] = []
        stays = not texts
        for index in reversed(range(len(items))):
            if index == place:
                stays = True
                kept += self.with_text(items[index], start + release.text, release)
                continue
            if release.sent and index < place:
                stays = True
            elif index in calls:
                stays = release.keeps_calls or not texts
            elif not self.is_reasoning(items[index]):  # reasoning stays or goes with the item that follows it
                stays = index not in replaced and not release.notice and (index < place or release.keeps_calls)
            if stays and (release.keeps_calls or index not in calls):
                kept.append(items[index])
        return kept[::-1] + ([] if texts else self.with_text(None, release.text, release))


class ItemStream(StreamCodec):
    """Items leave in their order, so those before a text leave with its first sentence."""

    def __init__(self, protocol: ItemProtocol, *, keeps_reasoning: bool) -> None:
        self._protocol, self._keeps_reasoning = protocol, keeps_reasoning
        self._told = 0
        """How many items have left whole."""
        self._open: str | None = None
        """The text that has left of the next one, once it has begun."""
        self._sent = ""

    @abstractmethod
    def _items(self) -> list[Object]:
        """Those that have arrived. The last may be unfinished."""

    @abstractmethod
    def _begin(self) -> str:
        """The events that open the stream."""

    @abstractmethod
    def _start_text(self, place: int, item: Object) -> str: ...

    @abstractmethod
    def _more_text(self, place: int, item: Object, text: str) -> str: ...

    @abstractmethod
    def _tell(self, place: int, item: Object, sent: str | None) -> Iterator[str]:
        """The events of a whole item, or of its rest if it has begun with `sent`."""

    def before_text(self) -> ModelReply:
        return self.so_far()[0]

    def send(self, choice: int, text: str) -> str | None:
        protocol, items = self._protocol, self._items()
        texts = protocol.texts(items)
        if not answer_of(texts).startswith(self._sent + text):  # reasoning was taken out of it
            return None
        place, start = locate(texts, len(self._sent + text))
        sealed = [protocol.sealed(item) for item in items[:place]]
        if min(protocol.calls(items), default=place) < place or (self._keeps_reasoning and sealed != items[:place]):
            return None
        events = self._tell_all(sealed)
        if self._open is None:
            events, self._open = events + self._start_text(place, items[place]), ""
        if rest := start[len(self._open) :]:
            events += self._more_text(place, items[place], rest)
        self._open, self._sent = start, self._sent + text
        return events

    def _tell_all(self, items: list[Object]) -> str:
        events = [] if self._sent else [self._begin()]
        for place in range(self._told, len(items)):
            events += self._tell(place, items[place], self._open)
            self._told, self._open = place + 1, None
        return "".join(events)
