"""The console's templates, on top of the kit that the reports use, and entries arranged for them."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import get_args
from urllib.parse import urlencode

from jinja2 import Environment

from assay.core.case import Case
from assay.core.jsontext import Json, as_text
from assay.core.verdict import Decision, Evidence, Verdict
from assay.guard.explaining import sources_of
from assay.ledger import Entry, Ledger
from assay.reports import html
from assay.reports.entries import items_of
from assay.reports.html.card import Highlight, Piece, excerpt, laid_out, nearest
from assay.reports.items import Judged

ROOT = "/console"
_MOST_SOURCES = 50
"""Of those that no finding points to."""
_AROUND_EVIDENCE = 6_000


@dataclass(frozen=True)
class EntryView:
    entry: Entry
    unproved: str | None
    """Why it is not what was signed, though it agrees with its own hashes."""
    judged: Judged | None
    """None unless it is a verdict that can be read. Any other entry is shown as its fields."""

    @property
    def case(self) -> Case | None:
        return self.judged.case if self.judged else None

    @property
    def verdict(self) -> Verdict | None:
        return self.judged.verdict if self.judged else None


def view_of(ledger: Ledger, entry: Entry) -> EntryView:
    judged = (item for item in items_of(ledger, (), [entry], "") if isinstance(item, Judged))
    return EntryView(entry, None if entry.fault else ledger.fault_of(entry.index), next(judged, None))


@dataclass(frozen=True)
class SourceView:
    number: int
    pieces: list[Piece]
    is_code: bool
    is_open: bool
    origin: str | None
    """Where the proxy found it in the request."""


def _marked(source: Json, places: list[Evidence]) -> tuple[list[Piece], bool]:
    if any(place.span for place in places):
        marks = [Highlight(place.span, "info") for place in places if place.span]
        return excerpt(as_text(source), marks, around=_AROUND_EVIDENCE), False
    text, spans = laid_out(source)
    marks = [Highlight(nearest(spans, place.path), "info") for place in places if place.path]
    return excerpt(text, marks, around=_AROUND_EVIDENCE), len(spans) > 1


def marked_sources(case: Case, verdict: Verdict) -> tuple[list[SourceView], int]:
    """The sources with the evidence marked in them, and how many more there are."""
    findings = verdict.first.findings
    places: defaultdict[int, list[Evidence]] = defaultdict(list)
    # What shows a fault would be lost among the whole sentences that support the rest.
    for finding in [finding for finding in findings if finding.status == "fail"] or findings:
        for place in finding.evidence:
            places[place.source].append(place)
    sources = sources_of(case, verdict)
    kept = [number for number in range(len(sources)) if number < _MOST_SOURCES or number in places]
    origins = verdict.extra.get("source_origins")
    named = dict(enumerate(origins if isinstance(origins, list) else ()))
    marked = [SourceView(n, *_marked(sources[n], places[n]), n in case.open_sources, named.get(n)) for n in kept]
    return marked, len(sources) - len(kept)


def url(path: str = "", /, **query: object) -> str:
    """The address of a page. Empty values are left out."""
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return f"{ROOT}/{path}{'?' * bool(given)}{urlencode(given, errors='replace')}"


@cache
def stylesheet() -> str:
    return html.stylesheet() + files(__package__).joinpath("console.css").read_text(encoding="utf-8")


def _indented(value: Json) -> str:
    return laid_out(value)[0]


@cache
def templates() -> Environment:
    pages = html.environment(__package__)
    version = hashlib.sha256(stylesheet().encode()).hexdigest()[:12]
    pages.globals.update(
        url=url,
        decisions=get_args(Decision),
        marked_sources=marked_sources,
        stylesheet_url=url("console.css", v=version),
    )
    pages.filters.update(indented=_indented)
    return pages
