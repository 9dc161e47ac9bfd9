"""Reads an answer sentence by sentence, and holds what it commits to against the references."""

import re
from dataclasses import replace
from itertools import islice

from assay.core.comparison import EQUAL, Equivalence
from assay.grading.answer import AMBIGUOUS, DENIED, NAME_FORM, NO_ANSWER, Grade
from assay.grading.assertion import NOT_ASSERTED, Clause
from assay.grading.extract import IN_PASSING, OF_THE_WORKING, Finder, Found, rivals
from assay.grading.mentions import Expected, Mention, Said
from assay.grading.names import NameGrader
from assay.grading.numeric import grade_parts, is_measured
from assay.grading.question import Question
from assay.grading.targets import SYMBOLIC, gist_of, is_phrase, option_target, short_form, target_of
from assay.grading.words import NOTHING, Sentence, plain_tokens, read_sentences, root, tagged
from assay.text.plain import PlainText, flatten
from assay.text.sentences import trim

_MAX_CANDIDATES = 16
_BOX = re.compile(r"\\boxed\s*\{\s*[^\s}]")
_MAY_LIST_OPTIONS = re.compile(r"[\s(][Bb][).:]")
_MAY_CITE = re.compile(r"(?<!\\)\[|【|\([A-Za-z]{3}")
_FREE_TEXT = Equivalence(None, "the reference is free text, which cannot be compared exactly", "free_text_reference")
_OF_OTHER_KIND = frozenset({"symbolic"})
_STATED = frozenset({"after_copula", "bold", "concluding", "result", "alone", "fits", "after_contrast", "corrected"})


def grade_by_reading(text: str, references: list[str], question: str | None) -> Grade:
    asked, start = Question(question), _ending(text)
    wanted = [one for one in map(short_form, references) if one.text]
    if not wanted:
        return Grade(Equivalence(None, "the reference is empty", "empty_reference"))
    targets = [(one, target_of(one, asked)) for one in wanted]
    results = [_grade_value(text, start, one, target, asked) for one, target in targets if target]
    if (worded := [one for one, target in targets if not target]) and not any(one.outcome.equal for one in results):
        results[:0] = _grade_words(text, start if "\\boxed" in text else 0, worded, asked)
    return min(results, key=lambda result: (True, None, False).index(result.outcome.equal))


def stated_value(text: str, question: str | None) -> str | None:
    """The number or formula that a reply commits to, if there is just one."""
    asked = Question(question)
    target = target_of(short_form("0"), asked)
    answers = Finder(read_sentences(_read(text, _ending(text), "")), target, asked).find().answers if target else []
    said = {sentence.flat.text[mention.start : mention.end] for mention, sentence in answers}
    return said.pop() if len(said) == 1 else None


def _ending(text: str) -> int:
    """Where the paragraph starts that ends a solution with its result. What comes before cannot change that."""
    at = text.rfind("\\boxed")
    if at >= 0 and _BOX.match(text, at):
        start = max(text.rfind("\n\n", 0, at), 0)
        earlier = text.rfind("\\boxed", max(start - 120, 0), start)
        return start if earlier < 0 else max(text.rfind("\n\n", 0, earlier), 0)
    start = max(text.rstrip().rfind("\n\n"), 0)
    return start if next(tagged(plain_tokens(text, start, start + 30)), NOTHING).text == "final answer" else 0


def _read(text: str, start: int, reference: str) -> PlainText:
    """[1, 2] is a citation mark, unless an answer in brackets is what is looked for."""
    if _MAY_CITE.search(text, start) and "\\boxed" not in text and not reference.startswith(("[", "(", "{")):
        from assay.text.citations import blank_marks

        text = " " * start + blank_marks(text[start:])
    return flatten(text, start)


def _grade_value(text: str, start: int, reference: Sentence, target: Expected, question: Question) -> Grade:
    sentences = read_sentences(_read(text, start, reference.text), question.source)
    result = _grade_target(sentences, target, question)
    if start and result == Grade(NO_ANSWER):
        return _grade_value(text, 0, reference, target, question)
    return result if result.outcome.equal else _by_letter(sentences, reference, question) or result


def _by_letter(sentences: list[Sentence], reference: Sentence, question: Question) -> Grade | None:
    """Where the reference is the text of a choice, its letter is a right answer too."""
    target = option_target(reference, question) if _MAY_LIST_OPTIONS.search(question.source) else None
    return _grade_target(sentences, target, question) if target else None


def _grade_words(text: str, start: int, references: list[Sentence], question: Question) -> list[Grade]:
    flat = _read(text, start, references[0].text)
    if any(flat.text.strip().rstrip(".!。") == one.text for one in references):
        return [Grade(EQUAL, trim(text, (0, len(text))), flat.text.strip())]
    sentences = read_sentences(flat, question.source)
    names = _graded(*NameGrader([one.text for one in references], question).grade(sentences), question)
    results = []
    for one in references:
        if by_letter := _by_letter(sentences, one, question):
            results.append(by_letter)
        elif in_parts := grade_parts(sentences, one, question):
            results.append(_graded(*in_parts, question))
        elif is_phrase(one) or (names.outcome.equal and not SYMBOLIC.search(one.text)):
            results.append(names)
        else:
            results.append(_grade_by_gist(sentences, one, question))
    return results


def _grade_by_gist(sentences: list[Sentence], reference: Sentence, question: Question) -> Grade:
    """A sentence can be judged only if it adds one thing to the question, and the answer speaks of the same."""
    if not (gist := gist_of(reference, question)):
        return Grade(_FREE_TEXT)
    if target := target_of(gist[0], question):
        result = _grade_target(sentences, target, question)
    else:
        result = _graded(*NameGrader([gist[0].text], question).grade(sentences), question)
    said = {root(word.text) for sentence in sentences for word in sentence.words}
    missing = len(gist[1] - said)
    if result.outcome.equal is not None and missing > (0 if result.outcome.equal and not question.given else 1):
        return replace(result, outcome=_FREE_TEXT)
    return replace(result, certain=bool(result.outcome.equal) and result.certain)


def _grade_target(sentences: list[Sentence], target: Expected, question: Question) -> Grade:
    found = Finder(sentences, target, question).find()
    if not found.answers:
        return _without_answer(found, target)
    if len(found.answers) > _MAX_CANDIDATES:
        return _at(found.answers[-1], AMBIGUOUS)
    outcomes = [target.compare(*said) for said in found.answers]
    if outcomes[-1].code == "rounded":  # the exact figure may stand beside it, as in "29,032 feet (8,849 m)"
        beside = (said for said in found.others if said.sentence is found.answers[-1].sentence)
        is_given = any(
            said.mention.stance == "asserted" and target.compare(*said).equal
            for said in islice(beside, _MAX_CANDIDATES)
        )
        outcomes[-1] = EQUAL if is_given else outcomes[-1]
    last, is_marked = found.answers[-1], all("marked" in said.mention.traits for said in found.answers)
    outcome = outcomes[-1] if len({one.equal for one in outcomes}) == 1 else AMBIGUOUS
    if len(outcomes) > 1 and target.plural and not outcome.equal:
        items = [item for mention, _ in found.answers for item in mention.members]
        together = Said(Mention(items[0].start, items[-1].end, items=items), last.sentence)
        return _graded(target.compare(*together) if is_marked else outcome, together, question)
    if outcome.equal:
        return _graded(_doubt(found, target, question) or outcome, last, question)
    if outcome.equal is None or is_marked:
        return _at(last, outcome)
    return _refusal(found, outcome, target, question)


def _refusal(found: Found, outcome: Equivalence, target: Expected, question: Question) -> Grade:
    """The reference may stand elsewhere in the text, and the choice of another value is only a judgement."""
    last = found.answers[-1]
    others = [said for said in found.others if said.mention.stance == "asserted"][-_MAX_CANDIDATES:]
    if any(target.compare(*said).equal is not False for said in rivals(last, others, question)):
        return _at(last, AMBIGUOUS)

    def may_be_right(unless: frozenset[str]) -> bool:
        return any(target.compare(*said).equal is not False for said in others if not said.mention.traits & unless)

    if not last.mention.traits & _STATED and may_be_right(unless=IN_PASSING | OF_THE_WORKING):
        return _at(last, AMBIGUOUS)
    return _at(last, outcome, certain=not may_be_right(unless=_OF_OTHER_KIND))


def _doubt(found: Found, target: Expected, question: Question) -> Equivalence | None:
    """What keeps an equal value from being admitted: it is named in passing, is only working, or is denied later."""
    last = found.answers[-1].mention
    is_forward = last.traits & {"boxed", "bold"} or {"marked", "after_copula"} <= last.traits
    if question.asks("when") and last.traits & IN_PASSING == {"subordinate"}:  # "in season 5, which began in 1994"
        is_forward = is_forward or any(word.text == "which" for word in _clause(found.answers[-1], question).lead[:1])
    stated = [said for said in found.answers if is_forward or not said.mention.traits & IN_PASSING]
    if not any(_clause(said, question).asserts for said in stated):
        return NOT_ASSERTED
    unexplained = rivals(found.answers[-1], found.others, question)
    if any(not target.compare(*said).equal for said in unexplained[-_MAX_CANDIDATES:]):
        return AMBIGUOUS
    denials = [said for said in found.others if said.mention.stance == "denied" and said.mention.start > last.start]
    if "boxed" not in last.traits and any(target.compare(*said).equal for said in denials[-_MAX_CANDIDATES:]):
        return AMBIGUOUS
    return None


def _without_answer(found: Found, target: Expected) -> Grade:
    for said in reversed(found.others[-_MAX_CANDIDATES:]):
        if said.mention.stance == "denied" and target.compare(*said).equal:
            return _at(said, DENIED)
        if said.mention.stance == "tentative" and said.mention.items:
            outcome = target.compare(*said)
            return _at(said, outcome if outcome.equal is False else NO_ANSWER)
    return Grade(NO_ANSWER)


def _clause(said: Said, question: Question) -> Clause:
    return Clause(*said, question, measured=is_measured(said.mention))


def _graded(outcome: Equivalence, said: Said | None, question: Question) -> Grade:
    """A pass is certain only if no word around the value is unknown, and other words are never certainly wrong."""
    if said is None:
        return Grade(outcome)
    certain = (
        outcome != NAME_FORM and _clause(said, question).is_certain
        if outcome.equal
        else outcome.code != "text_mismatch"
    )
    return _at(said, outcome, certain=certain)


def _at(said: Said, outcome: Equivalence, *, certain: bool = True) -> Grade:
    flat, start, end = said.sentence.flat, said.mention.start, said.mention.end
    return Grade(outcome, flat.source_span(start, end), flat.text[start:end], certain)
