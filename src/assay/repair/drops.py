"""Leaving out what is at fault, and whatever rested on it or on a figure that has been corrected.

What rested on a fault is a leading "Yes", a ", so you qualify", a sentence that opens with "That means" or with a
pronoun that now points at nothing, and a heading with nothing under it. Where the user gave a figure or a time that the
correction may decide otherwise, only the corrected sentences stay.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from fractions import Fraction

from assay.core.verdict import Finding, Span
from assay.repair.draft import Draft, Edit
from assay.repair.figures import facts_of, repeats, within
from assay.repair.layout import Layout, Sentence, Why
from assay.repair.wording import pattern
from assay.text.claims import claims
from assay.text.claims import pattern as claim_pattern
from assay.text.facts import Date, Fact, Quantity, Time
from assay.text.facts.match import comparable

_MOST_COMPARED = 50
_PRONOUNS = ("it", "they", "he", "she")
RESTS_ON_FIGURE: Why = ("rests_on_corrected_figure", ())
_RESTS_ON_DROPPED: Why = ("rests_on_dropped_text", ())
_CONCLUSION = r"\W*(?:(?:{joining})\W+)?{concluding}"
_TAIL = r"(?:[,;(]|\s*[—–]|\s-)\s*{following}|\s(?:so|which means)\s{subject}"
_REASON = r",?\s*(?:because|(?<=, )as|since|given that)\s+(?={subject})|,?\s*because\s+(?!of\b)"
_POINTING = r"\W*(?:{joining}\W+)?(?!{pointing_at_nothing})(?P<word>{pointing}|{personal})"
_ASIDE = r",\s[^,.]{1,20},"
_REPLY = (
    rf"(?:{{replying}}|{{echoing}}(?!{_ASIDE}))"
    r"(?:,?\s(?:{replying}|{echoing}|{stressing})){0,3}(?:,?\sbut(?=\s)|(?=\s*[,.!:;—–]))"
)
_PERSON_BEFORE_ANY_NAME = r"(?:(?!(?-i: [A-Z])).)*?{personal}"
_CLAUSES = r"[;—–]|,\s+(?:and\s+|but\s+)?{subject}|\s(?:and|but)\s+{subject}"


class Drops:
    """Works out one round of drops. `asked` is what the user said, which shows what the answer was deciding."""

    def __init__(self, draft: Draft, question: str | None, asked: str, ids: Collection[str]) -> None:
        self._layout, self._facts = Layout(draft.text, ids), facts_of(draft.text)
        self._sentences = self._layout.sentences
        self._claims = claims(draft.text, question, ids)
        self._corrected: dict[int, list[Edit]] = defaultdict(list)
        for edit in draft.replaced:
            for place in self._layout.at(edit.span) if not edit.is_mark else ():
                self._corrected[place].append(edit)
        self._wrong = [edit.figures[0] for edit in draft.replaced if edit.figures][:_MOST_COMPARED]
        # "Can I return it after 60 days?" was decided by the wrong figure, and the right one may decide otherwise.
        self._at_stake = [
            figure
            for figure in facts_of(asked)[-_MOST_COMPARED:]
            if any(_turns(edit, figure) for edit in draft.replaced if edit.evidence)
        ]
        times = (edit.figures[0] for edit in draft.replaced if edit.evidence and edit.figures)
        self._is_at_stake = bool(self._at_stake or (_decides_by_time(asked) and any(map(_is_time, times))))
        self._dropped: dict[int, Why] = {}
        self._cuts: dict[int, list[Edit]] = defaultdict(list)

    def edits(self, faults: Sequence[Finding]) -> list[Edit] | None:
        """None if something that must go cannot."""
        replies = {claim.span for claim in self._claims if claim.role in ("yes", "no")}
        for fault in faults:
            for place in self._layout.at(fault.span) if fault.span and fault.span not in replies else ():
                self._dropped.setdefault(place, (fault.code, fault.evidence))
        self._drop_what_figures_decided()
        self._drop_what_follows()
        openings = ((one.span[0], pattern(_REPLY).match(one.text)) for one in self._sentences)
        replies |= {(start, start + opening.end()) for start, opening in openings if opening}
        faulted = {fault.span: fault for fault in faults}
        for span in sorted(replies):
            self._drop_reply(span, faulted.get(span))
        self._drop_empty_headings()
        if any(map(self._layout.is_fixed, self._dropped)):
            return None
        cuts = [cut for place, cuts in self._cuts.items() if place not in self._dropped for cut in cuts]
        return [*self._layout.removals(self._dropped), *cuts]

    def _drop_what_figures_decided(self) -> None:
        """Small talk goes too, since a "Sorry about that!" gives the old decision. An "I do not know" does not."""
        for place, sentence in enumerate(self._sentences):
            if place in self._corrected:
                rests = self._compares(sentence, self._cut_conclusions(place), self._corrected[place])
            else:
                mentions = within(self._facts, sentence.span)
                is_stale = any(repeats(mention, wrong) for mention in mentions for wrong in self._wrong)
                is_apart = sentence.role == "heading" or claim_pattern("abstention").search(sentence.text)
                rests = is_stale or (self._is_at_stake and not is_apart)
            if rests:
                self._dropped.setdefault(place, RESTS_ON_FIGURE)

    def _cut_conclusions(self, place: int) -> Span:
        """Cuts "you qualify because" before a corrected figure and ", so you qualify" after it; gives the rest."""
        sentence, edits = self._sentences[place], self._corrected[place]
        (start, end), text = sentence.span, sentence.text
        first, last = max(edits[0].span[0] - start, 0), edits[-1].span[1] - start
        head, tail = pattern(_REASON).search(text), pattern(_TAIL).search(text, last)
        if head and head.start() > 0 and head.end() <= first:
            self._cuts[place].append(self._cut_opening(start, start + head.end(), RESTS_ON_FIGURE))
            start += head.end()
        if tail and "=" not in text[tail.start() :]:
            stop = sentence.span[0] + len(text.rstrip(".!"))
            end = sentence.span[0] + len(text[: tail.start()].rstrip())
            self._cuts[place].append(Edit((end, stop), "", *RESTS_ON_FIGURE))
        return start, end

    def _compares(self, sentence: Sentence, kept: Span, edits: Sequence[Edit]) -> bool:
        """Whether the sentence says how its corrected figure stands to another, or what follows from it."""
        text = sentence.text[kept[0] - sentence.span[0] : kept[1] - sentence.span[0]]
        if "=" in text:
            return False
        own = {fact.span for edit in edits for fact in within(self._facts, edit.span)}
        others = [fact for fact in within(self._facts, kept) if fact.span not in own]
        if pattern(r"\W*{reason}\s+{subject}").match(text):
            return True
        if any(repeats(other, figure) for other in others for figure in (*self._at_stake, *self._wrong)):
            return True
        if self._is_at_stake and pattern(_CLAUSES).search(pattern(rf"^\W*(?:{_REPLY}|\w+)\W+").sub("", text)):
            return True
        turned = (_turns(edit, other) for edit in edits for other in others)
        return bool(pattern("{comparing}").search(text)) and any(turned)

    def _drop_what_follows(self) -> None:
        """A sentence that draws on the one before, or points back into it, goes with it."""
        is_first = True
        for place, sentence in enumerate(self._sentences):
            concludes = bool(pattern(_CONCLUSION).match(sentence.text))
            if place not in self._dropped and place - 1 in self._dropped:
                if concludes or self._points_back(place, is_first=is_first):
                    self._dropped[place] = _RESTS_ON_DROPPED
                else:
                    self._cuts[place] += self._cut_joining(sentence, is_first=is_first)
            elif concludes and place - 1 in self._corrected and not (place in self._corrected or "=" in sentence.text):
                self._dropped.setdefault(place, RESTS_ON_FIGURE)
            for below in self._layout.governed(place) if place in self._dropped else ():
                self._dropped.setdefault(below, _RESTS_ON_DROPPED)
            is_first &= place in self._dropped

    def _points_back(self, place: int, *, is_first: bool) -> bool:
        """Not if the dropped sentence opened with the same pronoun, and what both point at is still there."""
        sentence, before = self._sentences[place], self._sentences[place - 1]
        own, other = pattern(_POINTING).match(sentence.text), pattern(_POINTING).match(before.text)
        if own and other and own["word"].lower() == other["word"].lower() and own["word"].lower() in _PRONOUNS:
            return self._dropped[place - 1] is _RESTS_ON_DROPPED
        if sentence.role == "item" and sentence.line != before.line:
            return False
        return bool(own or (is_first and pattern(_PERSON_BEFORE_ANY_NAME).match(sentence.text)))

    def _cut_joining(self, sentence: Sentence, *, is_first: bool) -> Iterator[Edit]:
        start = sentence.span[0]
        if joining := pattern(r"{joining},\s+|(?:but|and)\s+").match(sentence.text):
            yield self._cut_opening(start, start + joining.end(), _RESTS_ON_DROPPED)
        elif is_first and (also := pattern(r"\salso\b").search(sentence.text)):
            yield Edit((start + also.start(), start + also.end()), "", *_RESTS_ON_DROPPED)

    def _drop_reply(self, span: Span, fault: Finding | None) -> None:
        """A "yes" or "no" stays only while the reason that follows it stands as it was written."""
        place = self._layout.at(span)[0]
        sentence = self._sentences[place]
        rest = pattern(r"[\W_]*").match(sentence.text, span[1] - sentence.span[0])
        opening = sentence.span[0] + (rest.end() if rest else 0)
        is_alone = opening >= sentence.span[1]
        reason = place + is_alone
        if not (fault or self._is_at_stake or reason in self._dropped or reason in self._corrected):
            return
        follows = _RESTS_ON_DROPPED if reason in self._dropped else RESTS_ON_FIGURE
        why = (fault.code, fault.evidence) if fault else follows
        if is_alone:
            self._dropped.setdefault(place, why)
        else:
            self._cuts[place].append(self._cut_opening(sentence.span[0], opening, why))

    def _cut_opening(self, start: int, end: int, why: Why) -> Edit:
        """Emphasis and currency signs belong to the words that stay, and a capital moves to the first of them."""
        text = self._layout.text
        while start and text[start - 1] in "*_":
            start -= 1
        while not (text[end - 1].isspace() or text[end - 1] in ",;:—–-"):
            end -= 1
        needs_capital = text[end].islower() and not text[end + 1 : end + 2].isupper()
        return Edit((start, end + 1), text[end].upper(), *why) if needs_capital else Edit((start, end), "", *why)

    def _drop_empty_headings(self) -> None:
        """Also one that counts the items below it, once some of those are gone."""
        for place, sentence in enumerate(self._sentences):
            below = self._layout.governed(place) if sentence.role == "heading" else range(0)
            gone = [at in self._dropped for at in below]
            items = len({self._sentences[at].line for at in below})
            counts = any(_size(fact) == items for fact in within(self._facts, sentence.span))
            if any(gone) and (all(gone) or counts):
                self._dropped.setdefault(place, _RESTS_ON_DROPPED)


def _size(fact: Fact | None) -> Fraction | None:
    return fact.base if isinstance(fact, Quantity) else None


def _decides_by_time(asked: str) -> bool:
    """As "I arrive tomorrow, can I still cancel?" does."""
    return bool(pattern("{relative_time}").search(asked) and pattern(r"(?:^|[.,;!?\n])\s?{deciding}").search(asked))


def _is_time(fact: Fact) -> bool:
    return isinstance(fact, Date | Time) or any(comparable(fact, period) for period in facts_of("1 day"))


def _turns(edit: Edit, other: Fact) -> bool:
    """Whether the correction may put the figure on the other side of `other`."""
    old, new = edit.figures or (None, None)
    if old is None or not comparable(old, other):
        return False
    was, now, mark = _size(old), _size(new), _size(other)
    return was is None or now is None or mark is None or (was - mark) * (now - mark) <= 0
