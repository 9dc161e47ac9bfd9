"""Telling a claim from a model's announcement of the calls beside it, such as "Paying invoice INV-5127 now"."""

import re
from collections.abc import Sequence

from assay.core.case import Case
from assay.core.check import Check, Context
from assay.core.jsontext import as_text
from assay.support import BUILT_IN, Model
from assay.support.scorer import Support, score
from assay.support.windows import Reading
from assay.text.claims import claims
from assay.text.document import Document
from assay.text.markup import blank
from assay.text.sources import Sources
from assay.text.stance import negations
from assay.text.words import read_words, sense_list, senses_of

_OPENING = re.compile(r"\W*(?:(?:I(?:['’]ll| will|['’]m| am)|let me) (?:now )?(?=\w)|(?=\w+ing\b))", re.IGNORECASE)
_AHEAD = re.compile(r"\w(?:['’]ll|ing)\b|\b(?:will|let|allow|moment|sec|second|minute)\b", re.IGNORECASE)
_DONE = re.compile(r"\b(?:done|all set) ?(?:[.!,—]|$)", re.IGNORECASE)
"""Made of small words, these would pass for small talk."""
_UNDER_WAY = "The assistant is working on the request, and will now {name}, with {arguments}. That takes a moment."
_ARGUMENT_CHARS = 600
_LIKELY = 0.5
_WORD_BREAK = re.compile(r"_|(?<=[a-z])(?=[A-Z])")


def model_of(checks: Sequence[Check]) -> Model | None:
    """The model that tells narration from a claim. None where a check is set to use an NLI model, which cannot."""
    settings = [dict(check) for check in checks if "model" in check.shared_settings]
    model = Model(settings[0]["model"], settings[0].get("provider", Model().provider)) if settings else Model()
    return model if model.name == BUILT_IN else None


def without_narration(case: Case, context: Context, model: Model | None) -> Case:
    """The case with spaces for what only announces its calls, so that spans hold; with no answer if no claim is left.

    The model reads the text with the calls as its only source. A sentence is narration if it claims nothing, or says
    no more than that source does, and does not report the action as done.
    """
    plain = without_plain_narration(case)
    if context.fast or model is None or plain.answer is None:
        return plain
    source = " ".join(_UNDER_WAY.format(name=name, arguments=arguments) for name, arguments in _in_words(case))
    reading = Reading(Document(case.answer or ""), Sources.of([source]))
    supports = score(reading, context, model)
    narration = filter(_is_narration, supports)
    text = blank(plain.answer, (one.statement.span for one in narration))
    return case.model_copy(update={"answer": text if claims(text) or _DONE.search(text) else None})


def _is_narration(support: Support) -> bool:
    """That source also supports "Order cancelled", which is not yet so. Only what lies ahead may rest on it."""
    text = support.statement.text
    if support.doubt or support.action >= _LIKELY or _DONE.search(text):
        return False
    if not _AHEAD.search(text):  # a figure is left for the checks, which have the real sources
        return not support.is_claim and not any(map(str.isdigit, text))
    return not support.is_claim or (support.fault < _LIKELY and not negations(text))


def without_plain_narration(case: Case) -> Case:
    """The same with no model, for sentences that say in a call's own words that it is under way."""
    found, calls = claims(case.answer or ""), _in_words(case)
    announced = [claim.span for claim in found if any(_restates(claim.text, *call) for call in calls)]
    has_claim = len(announced) < len(found) or _DONE.search(case.answer or "")
    return case.model_copy(update={"answer": blank(case.answer or "", announced) if has_claim else None})


def _in_words(case: Case) -> list[tuple[str, str]]:
    calls = case.tool_calls or ()
    return [(_WORD_BREAK.sub(" ", call.name).lower(), as_text(call.arguments)[:_ARGUMENT_CHARS]) for call in calls]


def _restates(sentence: str, name: str, arguments: str) -> bool:
    """Whether it says that the call is under way, in the call's own words."""
    opening = _OPENING.match(sentence)
    words = read_words(sentence[opening.end() :]) if opening else []
    if not words or words[0].sense not in senses_of(name.partition(" ")[0]) or any(word.negated for word in words):
        return False
    own = (
        senses_of(f"{name} {_WORD_BREAK.sub(' ', arguments)} {arguments}")
        | sense_list("small_talk")
        | senses_of("now right away")
    )
    return all(word.sense in own for word in words if word.counts)
