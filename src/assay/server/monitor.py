"""What the server tells its operator: Prometheus metrics and, if asked for, OpenTelemetry events."""

import time
from collections.abc import Mapping, Sequence
from functools import partial
from typing import get_args
from urllib.parse import urlsplit

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from assay.core.errors import InputError, MissingExtraError
from assay.core.verdict import Decision, Record, Verdict
from assay.integrations.opentelemetry import emit_evaluation
from assay.server.errors import log
from assay.stats.distributions import interval
from assay.wire.base import Release

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)
_UNCHECKED_IN_A_ROW = 5
_SECONDS_BETWEEN_WARNINGS = 3_600
_NOTHING_TO_CHECK_BY = (
    "The last {count} replies passed unverified, since no source came with them. If your app retrieves text, put it in "
    '<context> tags or name its marks with `context` under [serve], or send it as {{"assay": {{"sources": [...]}}}}. '
    'If the system prompt holds all the facts, set `system_prompt = "closed"`.'
)


class Collector:
    """An OTLP collector, reached through a provider of our own."""

    def __init__(self, url: str) -> None:
        try:
            from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter
            from opentelemetry.sdk.logs import LoggerProvider
            from opentelemetry.sdk.logs.export import BatchLogRecordProcessor
            from opentelemetry.sdk.resources import Resource
        except ImportError:
            raise MissingExtraError("otel", "--otel-endpoint") from None
        if urlsplit(url).scheme not in ("http", "https"):
            raise InputError("give --otel-endpoint in full, such as http://localhost:4318")
        exporter = OTLPLogExporter(url.rstrip("/").removesuffix("/v1/logs") + "/v1/logs")
        self._provider = LoggerProvider(Resource.create({"service.name": "assay"}))
        self._provider.add_log_record_processor(BatchLogRecordProcessor(exporter))

    def emit(self, verdict: Verdict, headers: Mapping[str, str]) -> None:
        from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

        parent = TraceContextTextMapPropagator().extract(headers)
        emit_evaluation(verdict, response_id=verdict.id, context=parent, logger_provider=self._provider)

    def close(self) -> None:
        self._provider.shutdown()


class Monitor:
    """Its registry is its own, and no label comes from a caller, so the number of series is bounded."""

    def __init__(self, collector: Collector | None) -> None:
        self._collector, self.registry = collector, CollectorRegistry()
        own = self.registry
        ProcessCollector(registry=own)
        self.in_flight = Gauge("assay_requests_in_hand", "Requests that hold a place in the queue.", registry=own)
        self.errors = Counter("assay_errors", "Requests turned away or broken off.", ["code"], registry=own)
        self.seconds = Histogram("assay_check_seconds", "Time to wait and be checked.", buckets=_SECONDS, registry=own)
        self._decisions = Counter("assay_decisions", "Verdicts given.", ["decision"], registry=own)
        self._unrecorded = Counter("assay_unrecorded", "Verdicts given with no receipt.", registry=own)
        self._broken = Counter("assay_check_errors", "Checks that crashed or lost a model.", ["code"], registry=own)
        self._withheld = Counter("assay_withheld", "Replies kept from their client.", ["cause"], registry=own)
        self._unchecked = Counter("assay_without_sources", "Replies passed with nothing to check by.", registry=own)
        self._judge_calls = Counter("assay_judge_calls", "Calls of the judge.", registry=own)
        self._judge_faults = Counter("assay_judge_faults", "What the judge left unsettled.", ["reason"], registry=own)
        self._tokens = Counter("assay_model_tokens", "Tokens of the judge and of repair.", ["side"], registry=own)
        self._samples = Counter("assay_judge_samples", "Local verdicts that the judge saw.", ["result"], registry=own)
        self._agreed = self._disagreed = 0
        share = Gauge("assay_judge_disagreement", "Of the samples, with a 95% interval.", ["bound"], registry=own)
        for place, bound in enumerate(("estimate", "lower", "upper")):
            share.labels(bound).set_function(partial(self._disagreement, place))
        self._unchecked_in_a_row, self._warned = 0, -float("inf")
        for counter, labels in (
            (self._decisions, get_args(Decision)),
            (self._samples, ("agrees", "disagrees")),
            (self._broken, ("check_crashed", "model_unavailable")),
            (self._withheld, ("refused", "unverified", "check_error", "held_call", "text_beside_call")),
        ):
            for label in labels:
                counter.labels(label)

    @property
    def warning(self) -> str | None:
        """Set while replies keep passing with nothing to check them by."""
        count = self._unchecked_in_a_row
        return _NOTHING_TO_CHECK_BY.format(count=count) if count >= _UNCHECKED_IN_A_ROW else None

    def saw_release(self, record: Record, release: Release) -> None:
        case, verdict = record.case, record.verdict
        if not release.keeps_calls:
            cause = "check_error" if verdict.errors else verdict.decision if release.notice else "held_call"
            self._withheld.labels(cause).inc()
        elif verdict.decision == "refused" and release.text is not None:
            self._withheld.labels("text_beside_call").inc()
        has_evidence = case.sources == [] or len(case.sources or ()) > len(case.open_sources)
        if has_evidence or case.reference or verdict.decision != "unverified":
            self._unchecked_in_a_row = 0
        elif release.keeps_calls and not case.tool_calls:
            self._unchecked.inc()
            self._unchecked_in_a_row += 1
            if self.warning and time.monotonic() - self._warned > _SECONDS_BETWEEN_WARNINGS:
                self._warned = time.monotonic()
                log.warning("%s", self.warning)

    def saw(self, verdicts: Sequence[Verdict], headers: Mapping[str, str]) -> None:
        for verdict in verdicts:
            self._decisions.labels(verdict.decision).inc()
            self._unrecorded.inc(verdict.receipt is None)
            for error in verdict.errors:  # its message may quote the answer, so it is in the ledger alone
                self._broken.labels(error.code).inc()
                log.error("the %s check could not run (%s); see entry %s", error.check, error.code, verdict.receipt)
            self._count_judge(verdict)
            if self._collector:
                self._collector.emit(verdict, headers)

    def _count_judge(self, verdict: Verdict) -> None:
        for side in ("input", "output") if verdict.cost else ():
            self._tokens.labels(side).inc((verdict.cost or {})[f"{side}_tokens"])
        if (judged := verdict.judge) is None:
            return
        self._judge_calls.inc(judged["calls"])
        for reason, count in judged["faults"].items():
            self._judge_faults.labels(reason).inc(count)
        if (agrees := judged.get("agrees")) is not None:
            self._samples.labels("agrees" if agrees else "disagrees").inc()
            self._agreed, self._disagreed = self._agreed + agrees, self._disagreed + (not agrees)

    def _disagreement(self, place: int) -> float:
        total = self._agreed + self._disagreed
        return (self._disagreed / total, *interval(self._disagreed, total))[place] if total else float("nan")

    def close(self) -> None:
        if self._collector:
            self._collector.close()
