"""What every page is made of: one layout, one stylesheet, and macros for verdicts and charts.

A page has no script and no `style` attribute, and loads nothing from another host. Whatever a template prints is
escaped, so users' and models' text stays text.
"""

import base64
import hashlib
from functools import cache
from importlib.resources import files

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from assay.core.errors import counted, shortened
from assay.core.jsontext import as_text
from assay.guard.explaining import score_text, why
from assay.reports import runs
from assay.reports.blocks import printable
from assay.reports.html import charts
from assay.reports.html.card import Card, Marker

__all__ = ["environment", "render", "stylesheet"]


_TONES = {
    "good": ("admitted", "pass", "stands", "better", "proceed", "normal"),
    "info": ("repaired", "intervention", "recovery"),
    "bad": ("refused", "fail", "reject", "worse", "halt", "escalated"),
    "warn": ("unverified", "undecided", "revise", "inconclusive", "warning"),
}
_TONE_OF = {word: tone for tone, words in _TONES.items() for word in words}


@cache
def stylesheet() -> str:
    return files(__package__).joinpath("assay.css").read_text(encoding="utf-8")


def _shown(value: object) -> object:
    """Controls and the marks that reorder text are written out, as they are in a terminal."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return printable(value.replace("\r\n", "\n"))
    return "" if value is None else value


@cache
def environment(*packages: str) -> Environment:
    """The kit's templates, and those in the `templates` folder of each of these packages."""
    pages = Environment(
        loader=ChoiceLoader([PackageLoader(package) for package in (*packages, __package__)]),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    digest = base64.b64encode(hashlib.sha256(stylesheet().encode()).digest()).decode()
    pages.globals.update(css=Markup(stylesheet()), css_digest=digest, card_of=Card, marker_of=Marker)
    pages.globals.update(charts=charts, runs=runs, why=why)
    pages.filters.update(
        tone=lambda word: _TONE_OF.get(word, "plain"),
        number=lambda number: f"{number:,}",
        counted=counted,
        percent=lambda share, places=1: f"{share:.{places}%}",
        score=score_text,
        shortened=shortened,
        text=as_text,
    )
    return pages


def render(template: str, **context: object) -> str:
    """A page that needs no other file."""
    return environment().get_template(template).render(context)
