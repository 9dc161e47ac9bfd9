"""Putting the source's own sentence in place of one that it contradicts, where dropping that would leave no answer."""

from collections.abc import Iterator

from assay.repair.draft import Edit
from assay.repair.figures import facts_of
from assay.repair.layout import Layout, Sentence
from assay.repair.shelf import weighty
from assay.repair.trial import Trial
from assay.repair.wording import pattern
from assay.text.citations import find_marks
from assay.text.markup import squeeze
from assay.text.passages import Passage
from assay.text.words import language_of

_LEANS_ON_ANOTHER = r"\W*(?:{pointing}|{personal}|{concluding}|{joining}|{replying}|{plain_stance}[,.]|I\b)"
_MOST_WORDS = 40


def restatements(trial: Trial) -> Iterator[Edit]:
    layout, used = Layout(trial.answer, trial.ids), set()
    said = {squeeze(sentence.text) for sentence in layout.sentences}
    for fault in trial.faults(trial.answer):
        if not (fault.status == "fail" and fault.span and fault.evidence and fault.kind == "contradicted"):
            continue
        passage, places = trial.shelf.holding(fault.evidence[0]), layout.at(fault.span)
        # An open source is a system prompt, whose words are not for the user.
        if passage is None or len(places) != 1 or passage.source in trial.case.open_sources or passage in used:
            continue
        sentence, new = layout.sentences[places[0]], squeeze(passage.text)
        if new not in said and _stands_alone(passage) and _speaks_of(passage, sentence, trial.asked):
            used.add(passage)
            yield Edit(_with_emphasis(trial.answer, sentence), new, fault.code, [passage.evidence()])


def _stands_alone(passage: Passage) -> bool:
    text = passage.text
    is_sentence = (
        passage.form == "prose" and text[0].isupper() and text.endswith(".") and len(text.split()) <= _MOST_WORDS
    )
    return is_sentence and not (pattern(_LEANS_ON_ANOTHER).match(text) or find_marks(text))


def _speaks_of(passage: Passage, sentence: Sentence, asked: str) -> bool:
    """It is about what was asked, has half the words of the sentence or the question, and needs no working."""
    given, ours, theirs = weighty(passage.text), weighty(sentence.text), weighty(asked)
    if sentence.role not in ("sentence", "item") or (passage.label and not weighty(passage.label) & (ours | theirs)):
        return False
    if not ours & theirs <= given | weighty(passage.label):  # a price of delivery, where that of a helmet was asked
        return False
    if len({language_of(passage.text), language_of(f"{asked}\n{sentence.text}")} - {None}) > 1:
        return False
    if facts_of(sentence.text) and (facts_of(asked) or pattern("{working}|=").search(f"{asked}\n{sentence.text}")):
        return False
    return len(given & (ours | theirs)) >= 2 and any(2 * len(given & one) >= len(one) > 0 for one in (ours, theirs))


def _with_emphasis(text: str, sentence: Sentence) -> tuple[int, int]:
    start, end = sentence.span
    before, after = text[max(start - 3, 0) : start], text[end : end + 3]
    return start - len(before) + len(before.rstrip("*_`")), end + len(after) - len(after.lstrip("*_`"))
