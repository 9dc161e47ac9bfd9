"""Reads an answer sentence by sentence, and holds what it commits to against the reference."""

import re
from dataclasses import replace
from decimal import Decimal

from assay.core.comparison import EQUAL
from assay.core.jsontext import Json, number_text
from assay.core.verdict import Span
from assay.grading.cues import NOTHING, plain_tokens, tagged
from assay.grading.finder import Finder, Found
from assay.grading.mention import Mention, Said, Target
from assay.grading.names import NameTarget
from assay.grading.passage import Sentence, read_sentences
from assay.grading.question import Question, root
from assay.grading.result import Grade
from assay.grading.rivals import IN_PASSING, OF_THE_WORKING, rivals
from assay.grading.structured import answer_field, read_json
from assay.grading.targets import gist_of, option_target, short_form, target_of
from assay.maths import Comparison
from assay.text.plain import PlainText, flatten

_MAX_CANDIDATES = 16
_BOX = re.compile(r"\\boxed\s*\{\s*[^\s}]")
_MAY_LIST_OPTIONS = re.compile(r"[\s(][Bb][).:]")
_MAY_CITE = re.compile(r"(?<!\\)\[|【|\([A-Za-z]{3}")
_GIVES_UP = frozenset({"unsure", "retraction", "negation", "maybe", "condition"})
_NO_ANSWER = Comparison(None, "it does not commit to an answer of the reference's kind", "no_answer")
_AMBIGUOUS = Comparison(None, "it does not show which of its values is the answer", "ambiguous_answer")
_FREE_TEXT = Comparison(None, "the reference is free text, which cannot be compared exactly", "free_text_reference")
_OF_OTHER_KIND = frozenset({"symbolic"})
_STATED = frozenset({"after_copula", "bold", "concluding", "result", "alone", "fits", "after_contrast", "corrected"})


def grade_by_reading(text: str, reference: str, question: str | None) -> Grade:
    if outcome := _compare_json(text, reference):
        return Grade(outcome, _whole(text), text.strip())
    if field := answer_field(text):
        return replace(_grade(field.text, reference, Question(question)), span=field.span)
    return _grade(text, reference, Question(question))


def stated_value(text: str, question: str | None) -> str | None:
    """The number or formula that a reply commits to, if there is just one."""
    asked = Question(question)
    target = target_of(short_form("0"), asked)
    answers = Finder(read_sentences(_read(text, _ending(text), "")), target, asked).find().answers if target else []
    said = {sentence.flat.text[mention.start : mention.end] for mention, sentence in answers}
    return said.pop() if len(said) == 1 else None


def _whole(text: str) -> Span:
    return len(text) - len(text.lstrip()), max(len(text.rstrip()), len(text) - len(text.lstrip()))


def _compare_json(text: str, reference: str) -> Comparison | None:
    if not reference.startswith("{") or not isinstance(wanted := read_json(reference), dict) or not wanted:
        return None
    given = read_json(text.strip().strip("`").removeprefix("json"))
    return Comparison(_typed(given) == _typed(wanted)) if isinstance(given, dict) else _NO_ANSWER


def _typed(value: Json) -> Json:
    """Python holds True equal to 1, and 0.1 to many decimals near it."""
    if isinstance(value, dict):
        return {key: _typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_typed(item) for item in value]
    return (value,) if isinstance(value, bool) else Decimal(number_text(value)) if isinstance(value, float) else value


def _ending(text: str) -> int:
    """Where the paragraph starts that ends a solution with its result. What comes before cannot change that."""
    at = text.rfind("\\boxed")
    if at >= 0 and _BOX.match(text, at):
        start = max(text.rfind("\n\n", 0, at), 0)
        earlier = text.rfind("\\boxed", max(start - 120, 0), start)
        return start if earlier < 0 else max(text.rfind("\n\n", 0, earlier), 0)
    start = max(text.rstrip().rfind("\n\n"), 0)
    opener = next(tagged(plain_tokens(text, start, start + 30)), NOTHING)
    marked_before = "answer" in text[:start].lower() or "box" in text[:start]
    return start if opener.text == "final answer" or ("concluding" in opener.tags and not marked_before) else 0


def _read(text: str, start: int, reference: str) -> PlainText:
    """[1, 2] is a citation mark, unless an answer in brackets is what is looked for."""
    if _MAY_CITE.search(text, start) and "\\boxed" not in text and not reference.startswith(("[", "(", "{")):
        from assay.text.citations import blank_marks

        text = " " * start + blank_marks(text[start:])
    return flatten(text, start)


def _grade(text: str, reference: str, question: Question) -> Grade:
    start = _ending(text)
    result = _grade_from(text, start, reference, question)
    return (
        _grade_from(text, 0, reference, question)
        if start and result == Grade(_NO_ANSWER) and _goes_back(text, start)
        else result
    )


def _goes_back(text: str, start: int) -> bool:
    """Whether the last paragraph only closes, and neither gives up nor takes anything back."""
    return not any(token.tags & _GIVES_UP for token in tagged(plain_tokens(text, start)))


def _grade_from(text: str, start: int, reference: str, question: Question) -> Grade:
    wanted = short_form(reference)
    flat = _read(text, start, wanted.text)
    if not wanted.text:
        return Grade(Comparison(None, "the reference is empty", "empty_reference"))
    target = target_of(wanted, question)
    if (target is None or isinstance(target, NameTarget)) and _is_worded_alike(flat.text, wanted.text):
        return Grade(EQUAL, _whole(text), flat.text.strip())
    sentences = read_sentences(flat)
    if target is None:
        return _grade_by_gist(sentences, wanted, question)
    result = _grade_target(sentences, target, question)
    if not result.outcome.equal and _MAY_LIST_OPTIONS.search(question.source):
        by_letter = option_target(wanted, question)
        return _grade_target(sentences, by_letter, question) if by_letter else result
    return result


def _is_worded_alike(text: str, reference: str) -> bool:
    """Case counts only in a symbol or a formula."""
    text = text.strip().rstrip(".!。")
    if len(reference) <= 2 or "\\" in reference or "^" in reference:
        return text == reference
    if len(text) > 2 * len(reference):
        return False
    return [word.text for word in plain_tokens(text)] == [word.text for word in plain_tokens(reference.rstrip("!"))]


def _grade_by_gist(sentences: list[Sentence], reference: Sentence, question: Question) -> Grade:
    """A sentence can be judged only if it adds one thing to the question, and the answer speaks of the same."""
    gist = gist_of(reference, question)
    target = gist and target_of(gist[0], question)
    if not gist or not target:
        return Grade(_FREE_TEXT)
    result = _grade_target(sentences, target, question)
    said = {root(word.text) for sentence in sentences for word in sentence.words}
    if result.outcome.equal is False and isinstance(target, NameTarget) and not gist[0].text.istitle():
        return replace(result, outcome=_FREE_TEXT)
    missing = len(gist[1] - said)
    if result.outcome.equal is not None and missing > (0 if result.outcome.equal and not question.given else 1):
        return replace(result, outcome=_FREE_TEXT)
    return replace(result, certain=bool(result.outcome.equal))


def _grade_target(sentences: list[Sentence], target: Target, question: Question) -> Grade:
    found = Finder(sentences, target, question).find()
    if not found.answers:
        return _without_answer(found, target)
    if len(found.answers) > _MAX_CANDIDATES:
        return _at(found.answers[-1], _AMBIGUOUS)
    outcomes = [target.compare(*said) for said in found.answers]
    last = found.answers[-1]
    if len(outcomes) > 1 and target.plural and not all(outcome.equal for outcome in outcomes):
        together = _together(found.answers)
        return _at(together, target.compare(*together) if _all_marked(found) else _verdict_of(outcomes))
    outcome = _verdict_of(outcomes)
    if outcome.equal:
        return _at(last, _doubt(found, target, question) or outcome)
    if outcome.equal is None or _all_marked(found):
        return _at(last, outcome, certain=outcome.code != "text_mismatch")
    return _refusal(found, outcome, target, question)


def _refusal(found: Found, outcome: Comparison, target: Target, question: Question) -> Grade:
    """The reference may stand elsewhere in the text, and the choice of another value is only a judgement."""
    last = found.answers[-1]
    others = [said for said in found.others if said.mention.stance == "asserted"][-_MAX_CANDIDATES:]
    if any(target.compare(*said).equal is not False for said in rivals(last, others, question)):
        return _at(last, _AMBIGUOUS)
    stated, minor = last.mention.traits & _STATED, IN_PASSING | OF_THE_WORKING
    if isinstance(target, NameTarget) and str(last.mention.value).islower():
        stated, minor = stated - {"fits"}, IN_PASSING  # it may be a verb, as in "they feed on bamboo"

    def may_be_right(unless: frozenset[str]) -> bool:
        return any(target.compare(*said).equal is not False for said in others if not said.mention.traits & unless)

    if not stated and may_be_right(unless=minor):
        return _at(last, _AMBIGUOUS)
    return _at(last, outcome, certain=outcome.code != "text_mismatch" and not may_be_right(unless=_OF_OTHER_KIND))


def _all_marked(found: Found) -> bool:
    return all("marked" in said.mention.traits for said in found.answers)


def _together(answers: list[Said]) -> Said:
    items = [item for mention, _ in answers for item in mention.items or [mention]]
    return Said(Mention(items[0].start, items[-1].end, items=items), answers[-1].sentence)


def _verdict_of(outcomes: list[Comparison]) -> Comparison:
    return outcomes[-1] if len({outcome.equal for outcome in outcomes}) == 1 else _AMBIGUOUS


def _is_put_forward(mention: Mention) -> bool:
    return bool(mention.traits & {"boxed", "bold"}) or {"marked", "after_copula"} <= mention.traits


def _doubt(found: Found, target: Target, question: Question) -> Comparison | None:
    """What keeps an equal value from being admitted: it is named in passing, is only working, or is denied later."""
    last = found.answers[-1].mention
    if all(said.mention.traits & IN_PASSING and not _is_put_forward(said.mention) for said in found.answers):
        return Comparison(None, "it names the value only in passing", "no_answer")
    unexplained = rivals(found.answers[-1], found.others, question)
    if any(not target.compare(*said).equal for said in unexplained[-_MAX_CANDIDATES:]):
        return _AMBIGUOUS
    denials = [said for said in found.others if said.mention.stance == "denied" and said.mention.start > last.start]
    if "boxed" not in last.traits and any(target.compare(*said).equal for said in denials[-_MAX_CANDIDATES:]):
        return _AMBIGUOUS
    return None


def _without_answer(found: Found, target: Target) -> Grade:
    for said in reversed(found.others[-_MAX_CANDIDATES:]):
        if said.mention.stance == "denied" and target.compare(*said).equal:
            return _at(said, Comparison(False, "it denies the right answer", "denied"))
        if said.mention.stance == "tentative" and said.mention.items:
            outcome = target.compare(*said)
            return _at(said, outcome if outcome.equal is False else _NO_ANSWER)
    return Grade(_NO_ANSWER)


def _at(said: Said, outcome: Comparison, *, certain: bool = True) -> Grade:
    flat, start, end = said.sentence.flat, said.mention.start, said.mention.end
    return Grade(outcome, flat.source_span(start, end), flat.text[start:end], certain)
