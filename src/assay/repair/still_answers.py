"""Whether a rewrite can stand in for the answer. The checks cannot tell: a true remark on anything passes them."""

from collections.abc import Sequence

from assay.core.jsontext import Json
from assay.core.verdict import Finding
from assay.repair.rechecking import ADMITTED, Rechecker
from assay.text.claims import claims
from assay.text.document import Document
from assay.text.facts import Identifier
from assay.text.facts.match import comparable, same
from assay.text.facts.reader import read_facts
from assay.text.markup import squeeze
from assay.text.sources import Sources, passage_at
from assay.text.statements import Statement
from assay.text.words import read_words, sense_list, senses_of

_FIGURES_COMPARED = 3
_MOST_NAMES = 20


def content_words(text: str) -> frozenset[str]:
    """The words that tell what a text is about."""
    return senses_of(text) - sense_list("light")


def _topic(text: str) -> frozenset[str]:
    """Two texts are not about one thing because both count days."""
    return content_words(text) - content_words(" ".join(fact.text for fact in read_facts(text)))


def rewrite_outcome(rechecker: Rechecker, text: str, added: Sequence[Json] = ()) -> str:
    """The checks' decision on a rewrite, or why it may not be released although they admit it."""
    if (outcome := rechecker.outcome(text, added)) != ADMITTED:
        return outcome
    now, before = rechecker.checked(text, added), rechecker.blind(rechecker.answer)
    old, new = rechecker.read(rechecker.answer), rechecker.read(text)
    failed = [fault for check, fault in before.faults if check and check.judges_support and fault.status == "fail"]
    contradicted = [fault for fault in failed if fault.kind == "contradicted"]
    if _swaps_subject(rechecker.asked, old, new):
        return "does_not_answer"
    if not now.is_shown_right:
        question, sources = rechecker.case.question or "", rechecker.sources(added)
        disputed = _topic(question) & _topic(old.text) & _cited(sources, contradicted)
        settled = _cited(sources, [found for _, found in now.passes]) | _topic(text)
        settled = settled.union(*(_topic(found.passage.reading()) for found in sources.search(text, 1)))
        if not is_on_topic(question, old.text, text) or disputed - settled:
            return "does_not_answer"
        supported = [found for check, found in before.passes if check and check.judges_support and found.evidence]
        faulty = _statements_of(old, [fault for _, fault in before.faults if fault.status == "fail"])
        if _drops(set(_statements_of(old, supported)) - set(faulty), new) or _drops_a_step(old, faulty, new):
            return "drops_content"
    # Added sources may support what the first ones lacked, but do not overrule them.
    wrong = {squeeze(one.text) for one in _statements_of(old, contradicted if added else failed)}
    return outcome if wrong.isdisjoint(squeeze(one.text) for one in new.statements) else "fault_remains"


def is_on_topic(question: str | None, before: str, after: str) -> bool:
    """Whether a rewrite speaks of what was asked, or of what the answer that it replaces spoke of."""
    asked, said = _topic(question or ""), _topic(after)
    shared = said & (asked | _topic(before))
    if any(comparable(new, old) for old in read_facts(before)[:_FIGURES_COMPARED] for new in read_facts(after)):
        return bool(shared) or not said
    is_bare = len(said) < 2 or all(word.counts for word in read_words(after))  # "It is Paris", "Ada Lovelace"
    replies = any(claim.role in ("yes", "no") for claim in claims(after, question))
    return is_bare or replies or len(shared) >= 2 or (bool(shared) and 2 * len(asked & said) >= len(asked) > 0)


def _cited(sources: Sources, findings: Sequence[Finding]) -> frozenset[str]:
    """The topic of the passages that the findings point at."""
    passages = (passage_at(sources, place) for found in findings for place in found.evidence)
    return _topic(" ".join(passage.reading() for passage in passages if passage))


def _statements_of(answer: Document, findings: Sequence[Finding]) -> list[Statement]:
    spans = [found.span for found in findings if found.span and found.step is None]
    return [one for one in answer.statements if any(start < one.span[1] and one.span[0] < end for start, end in spans)]


def _drops(supported: set[Statement], new: Document) -> bool:
    """Whether most words of a supported statement are gone. It may have been a warning or a condition."""
    kept = content_words(new.text)
    topics = (_topic(statement.text) for statement in supported)
    return any(len(topic) > 1 and 2 * len(topic & kept) < len(topic) for topic in topics)


def _drops_a_step(old: Document, faulty: Sequence[Statement], new: Document) -> bool:
    """An item of a list that no check has faulted must stay, even if it was in doubt."""
    return _drops({one for one in old.statements if one.role == "item" and one not in faulty}, new)


def _swaps_subject(asked: str, old: Document, new: Document) -> bool:
    """Whether the order or version that the user named has given way to another."""
    named = [fact for fact in read_facts(asked) if isinstance(fact, Identifier)][-_MOST_NAMES:]
    had, has = ([name for name in named if any(same(name, fact) for fact in text.facts)] for text in (old, new))
    rivals = (fact for fact in new.facts if any(comparable(name, fact) for name in had if name not in has))
    return any(not any(same(rival, fact) for fact in old.facts) for rival in rivals)
