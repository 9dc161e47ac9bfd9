"""Leaving out what is at fault, and whatever rested on it or on a figure that has been corrected."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from fractions import Fraction

from assay.core.verdict import Finding, Span
from assay.repair.draft import Draft, Edit
from assay.repair.figures import facts_of, repeats, within
from assay.repair.layout import Layout, Sentence, Why
from assay.repair.wording import pattern
from assay.text.claims import claims
from assay.text.compare import comparable
from assay.text.facts import Fact, Quantity

_MOST_COMPARED = 50
_PRONOUNS = ("it", "they", "he", "she")
RESTS_ON_FIGURE: Why = ("rests_on_corrected_figure", ())
_RESTS_ON_DROPPED: Why = ("rests_on_dropped_text", ())
_CONCLUSION = r"\W*(?:(?:{joining})\W+)?{concluding}"
_TAIL = r"(?:[,;(]|\s*[—–]|\s-)\s*{following}|\s(?:so|which means)\s{subject}"
_REASON = r",?\s*(?:because|(?<=, )as|since|given that)\s+(?={subject})|,?\s*because\s+(?!of\b)"
_POINTING = r"\W*(?:{joining}\W+)?(?!{pointing_at_nothing})(?P<word>{pointing}|{personal})"
_LABEL = r"(?:[\w'’-]+ +){0,3}[\w'’-]+ *:\s"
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
            if any(comparable(figure, edit.figures[0]) for edit in draft.replaced if edit.figures and edit.evidence)
        ]
        self._dropped: dict[int, Why] = {}
        self._cuts: dict[int, list[Edit]] = defaultdict(list)

    def edits(self, faults: Sequence[Finding]) -> list[Edit] | None:
        """None if something that must go cannot, since code does not survive the loss of a line."""
        replies = {claim.span for claim in self._claims if claim.role in ("yes", "no")}
        for fault in faults:
            for place in self._layout.at(fault.span) if fault.span and fault.span not in replies else ():
                self._dropped.setdefault(place, (fault.code, fault.evidence))
        self._drop_what_figures_decided()
        self._drop_what_follows()
        faulted = {fault.span: fault for fault in faults}
        for span in sorted(replies):
            self._drop_reply(span, faulted.get(span))
        self._drop_empty_headings()
        if any(self._sentences[place].role == "code" for place in self._dropped):
            return None
        cuts = [cut for place, cuts in self._cuts.items() if place not in self._dropped for cut in cuts]
        return [*self._layout.removals(self._dropped), *cuts]

    def _drop_what_figures_decided(self) -> None:
        claiming = {place for claim in self._claims for place in self._layout.at(claim.span)}
        for place, sentence in enumerate(self._sentences):
            if place in self._corrected:
                rests = self._compares(sentence, self._cut_conclusions(place), self._corrected[place])
            else:
                mentions = within(self._facts, sentence.span)
                is_stale = any(repeats(mention, wrong) for mention in mentions for wrong in self._wrong)
                rests = is_stale or (bool(self._at_stake) and place in claiming and sentence.role != "heading")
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
        if self._at_stake:
            has_other = any(comparable(other, figure) for other in others for figure in self._at_stake)
            return has_other or bool(pattern(_CLAUSES).search(pattern(r"^\W*\w+\W+").sub("", text)))
        turned = (_turns(edit, other) for edit in edits for other in others)
        return bool(pattern("{comparing}").search(text)) and any(turned)

    def _drop_what_follows(self) -> None:
        """A sentence that draws on the one before, or points back into it, goes with it."""
        for place, sentence in enumerate(self._sentences):
            if place in self._dropped:
                for below in self._layout.governed(place) if sentence.role == "heading" else ():
                    self._dropped.setdefault(below, _RESTS_ON_DROPPED)
                continue
            concludes = bool(pattern(_CONCLUSION).match(sentence.text))
            if place - 1 in self._dropped and (concludes or self._points_back(place)):
                self._dropped[place] = _RESTS_ON_DROPPED
            elif place - 1 in self._dropped:
                self._cuts[place] += self._cut_joining(place)
            elif (
                concludes and place - 1 in self._corrected and place not in self._corrected and "=" not in sentence.text
            ):
                self._dropped[place] = RESTS_ON_FIGURE

    def _points_back(self, place: int) -> bool:
        """Not if the dropped sentence opened with the same pronoun, and what both point at is still there."""
        own, before = (pattern(_POINTING).match(self._sentences[at].text) for at in (place, place - 1))
        if own and before and own["word"].lower() == before["word"].lower() and own["word"].lower() in _PRONOUNS:
            return self._dropped[place - 1] is _RESTS_ON_DROPPED
        if self._is_labelled_by(place - 1, place):
            return True
        if self._sentences[place].role == "item" and self._sentences[place].line != self._sentences[place - 1].line:
            return False
        is_first = len(self._dropped) >= place and all(at in self._dropped for at in range(place))
        return bool(
            own or (is_first and pattern(r"^(?:(?!(?-i: [A-Z])).)*?{personal}").match(self._sentences[place].text))
        )

    def _is_labelled_by(self, first: int, place: int) -> bool:
        """As "Free returns." is by "Members: no fee." on the same line."""
        line = self._sentences[place].line
        while first and first - 1 in self._dropped and self._sentences[first - 1].line == line:
            first -= 1
        opens_line = self._sentences[first].line == line and (not first or self._sentences[first - 1].line != line)
        return opens_line and bool(pattern(_LABEL).match(self._sentences[first].text))

    def _cut_joining(self, place: int) -> Iterator[Edit]:
        start, text = self._sentences[place].span[0], self._sentences[place].text
        if joining := pattern(r"{joining},\s+|(?:but|and)\s+").match(text):
            yield self._cut_opening(start, start + joining.end(), _RESTS_ON_DROPPED)
        elif (also := pattern(r"\salso\b").search(text)) and place <= len(self._dropped) and 0 in self._dropped:
            yield Edit((start + also.start(), start + also.end()), "", *_RESTS_ON_DROPPED)

    def _drop_reply(self, span: Span, fault: Finding | None) -> None:
        """A "yes" or "no" stays only while the reason that follows it stands as it was written."""
        place = self._layout.at(span)[0]
        sentence = self._sentences[place]
        rest = pattern(r"[\W_]*").match(sentence.text, span[1] - sentence.span[0])
        opening = sentence.span[0] + (rest.end() if rest else 0)
        is_alone = opening >= sentence.span[1]
        reason = place + is_alone
        if not (fault or self._at_stake or reason in self._dropped or reason in self._corrected):
            return
        why = (
            (fault.code, fault.evidence) if fault else _RESTS_ON_DROPPED if reason in self._dropped else RESTS_ON_FIGURE
        )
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


def _turns(edit: Edit, other: Fact) -> bool:
    """Whether the correction may put the figure on the other side of `other`."""
    old, new = edit.figures or (None, None)
    if old is None or not comparable(old, other):
        return False
    was, now, mark = _size(old), _size(new), _size(other)
    return was is None or now is None or mark is None or (was - mark) * (now - mark) <= 0
