"""Server-sent events. Every protocol names an event in its JSON too, so only the data is read."""

import json

from assay.core.jsontext import Json

DONE = "data: [DONE]\n\n"
KEEP_ALIVE = ": held\n\n"


def encode_event(value: Json, name: str | None = None) -> str:
    return (f"event: {name}\n" if name else "") + f"data: {json.dumps(value)}\n\n"


class EventReader:
    """Takes a stream in pieces that may be cut at any byte."""

    def __init__(self) -> None:
        self._line: list[bytes] = []
        self._data: list[bytes] = []

    def add(self, piece: bytes) -> list[bytes]:
        """The data of each event that the piece completes."""
        *ended, rest = piece.split(b"\n")
        events = []
        for end in ended:
            line, self._line = b"".join([*self._line, end]).rstrip(b"\r"), []
            if line.startswith(b"data:"):
                self._data.append(line[5:])
            elif not line:
                events.append(b"\n".join(self._data).strip())
                self._data = []
        self._line.append(rest)
        return [data for data in events if data]

    def finish(self) -> list[bytes]:
        """Some servers end their last event with no blank line."""
        return self.add(b"\n\n")
