"""The one loop that holds a streamed reply and releases what has passed. It knows no vendor's format."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import aclosing, suppress
from dataclasses import replace

from starlette.responses import Response
from starlette.types import Send

from assay.guard.streaming import Stream, withholds
from assay.server.errors import Dialect, HttpError
from assay.server.exchange import Exchange, Progress, reading_reply
from assay.server.service import uninterrupted
from assay.server.upstream import UpstreamReply
from assay.server.workers import Job
from assay.wire.base import ModelReply, UnreadableReplyError, field_of
from assay.wire.sse import KEEP_ALIVE

_SECONDS_QUIET = 2.0
"""After so long with nothing sent, a comment tells the client and any gateway that the reply is still coming."""


class _Client:
    """The status goes out with the first event, so that a failure before then is an error that a client can retry."""

    def __init__(self, send: Send, headers: Mapping[str, str]) -> None:
        self._send, self.headers = send, {**headers, "x-accel-buffering": "no"}
        self._turn, self._spoke, self.has_begun = asyncio.Lock(), time.monotonic(), False

    async def write(self, events: str, *, is_last: bool = False) -> None:
        if not events:
            return
        async with self._turn:
            if not self.has_begun:
                self.has_begun = True
                named = Response(headers=self.headers, media_type="text/event-stream").raw_headers
                headers = [pair for pair in named if pair[0] != b"content-length"]
                await self._send({"type": "http.response.start", "status": 200, "headers": headers})
            await self._send({"type": "http.response.body", "body": events.encode(), "more_body": not is_last})
            self._spoke = time.monotonic()

    async def keep_alive(self) -> None:
        while True:
            await asyncio.sleep(self._spoke + _SECONDS_QUIET - time.monotonic())
            if time.monotonic() - self._spoke >= _SECONDS_QUIET:
                await self.write(KEEP_ALIVE)


class StreamedReply:
    def __init__(self, exchange: Exchange, reply: UpstreamReply, send: Send, dialect: Dialect) -> None:
        self._exchange, self._reply, self._dialect = exchange, reply, dialect
        self._service, self._settings = exchange.service, exchange.service.settings
        self._codec = exchange.protocol.stream(keeps_reasoning=self._settings.reasoning == "pass")
        self._client = _Client(send, reply.headers)
        self._choices: dict[int, tuple[Stream, Progress]] = {}

    async def run(self) -> None:
        keeping_alive, stopped_by = asyncio.ensure_future(self._client.keep_alive()), "client"
        try:
            await self._read()
            last = await self._finish()
        except HttpError as error:
            stopped_by = "upstream"
            if not self._client.has_begun:
                raise
            self._service.monitor.errors.labels(error.code).inc()
            last = self._exchange.protocol.error_event(error.body(self._dialect))
        finally:
            keeping_alive.cancel()
            self._reply.close()
            if self._choices and not self._exchange.is_recorded:
                await uninterrupted(self._record_what_left(stopped_by))
        await self._client.write(last, is_last=True)

    async def _read(self) -> None:
        """The upstream is read while a step is checked, so the next step takes all that came meanwhile."""
        try:
            async with aclosing(self._reply.events()) as arrivals:
                async for events in arrivals:
                    for data in events:
                        await self._client.write(self._take(data))
                        if self._codec.has_ended:
                            return
                    await self._release()
        except HttpError:
            await self._release()
            raise

    def _take(self, data: bytes) -> str:
        event, opening = None if data == b"[DONE]" else self._reply.read(data), ""
        with reading_reply():
            for index, text in self._codec.take(event):
                if index not in self._choices:
                    exchange = self._exchange
                    is_held = exchange.protocol.is_structured or self._settings.watch
                    stream = Stream(self._service.guard.pipeline, whole=is_held, reasons_first=exchange.reasons_first)
                    self._choices[index] = stream, Progress()
                    opening += self._codec.opening(index) if not self._settings.watch else ""
                self._choices[index][0].add(text)
            return self._codec.relay(event) if self._settings.watch and event else opening

    async def _release(self, *indexes: int) -> None:
        for index in indexes or self._choices:
            stream, progress = self._choices[index]
            if (text := stream.next_step()) is None:
                continue
            with reading_reply():
                so_far = self._codec.before_text()
                found = await asyncio.to_thread(self._exchange.prompt.before, so_far)
            if so_far is not None:
                await self._exchange.examine_commentary(so_far, progress)
            job = Job(found.case.model_copy(update={"answer": text}), found.typed, progress.observations, is_local=True)
            record = await self._service.queue.run(replace(job, request=self._exchange.number))
            progress.observations = record.observations
            stream.is_held |= not progress.keeps_commentary
            if passed := stream.release(found.case, record.verdict):
                with reading_reply():
                    events = self._codec.send(index, passed)
                stream.is_held |= events is None
                progress.sent += passed if events is not None else ""
                await self._client.write(events or "")

    async def _finish(self) -> str:
        with reading_reply():
            body = self._codec.whole()
            choices = self._exchange.protocol.read_reply(body)
        indexes = sorted(self._choices)
        progress = [self._choices[index][1] for index in indexes] or [Progress()]
        records = await self._exchange.examine(choices, progress, self._codec.id)
        for index, record in zip(indexes, records, strict=False):
            # So that the client gets the same text however fast the upstream wrote it.
            if withholds(record.verdict, self._settings) or record.verdict.held:
                await self._release(index)
        written = await self._exchange.settle(body, choices, records, progress)
        self._client.headers["x-assay-decision"] = written["assay"]["decision"]
        with reading_reply():
            return self._codec.finish(written, relayed=self._settings.watch)

    async def _record_what_left(self, stopped_by: str) -> None:
        """For a stream that ended before its verdict."""
        arrived: dict[int, ModelReply] = {}
        with suppress(UnreadableReplyError):
            arrived = self._codec.so_far()
        left = []
        for index, (_, progress) in sorted(self._choices.items()):
            choice = arrived.get(index, ModelReply())
            # A stream may break off before a call's name has come.
            calls = [one for one in choice.tool_calls if field_of(one.get("function") or one, "name")]
            text, calls = (choice.text, calls) if self._settings.watch else (progress.sent, [])
            left.append(replace(choice, text=text, tool_calls=calls, finish_reason="aborted", commentary=""))
        try:
            progresses = [progress for _, (_, progress) in sorted(self._choices.items())]
            records = await self._exchange.examine(left, progresses, self._codec.id, f"stopped_by={stopped_by}")
            await self._exchange.record(records)
        except HttpError as error:
            self._service.monitor.errors.labels(error.code).inc()
