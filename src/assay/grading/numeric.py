"""A reference that is a number, measure, date, time, code or piece of maths, or several, perhaps with labels."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from assay.core.comparison import EQUAL, every, some
from assay.core.digits import COMMA_GROUPS
from assay.grading.amounts import compare_values, in_base_units, is_rounding
from assay.grading.answer import AMBIGUOUS, NO_ANSWER, OTHER_ORDER, SEVERAL
from assay.grading.assertion import NOT_ASSERTED, Clause
from assay.grading.marked_answer import is_spelled_alike, squeeze
from assay.grading.mentions import Judged, Mention, Said, read_stances
from assay.grading.question import Question
from assay.grading.scanner import WrittenValue, scan, try_parse
from assay.grading.words import Sentence, is_content, plain_tokens, root, table, tagged
from assay.maths import Equivalence, MathsError, Node, equivalent, parse, symbols
from assay.maths.regions import is_region
from assay.maths.shapes import FORMS, has_form, labelled, members, sequence
from assay.maths.tree import Chain, Symbol, bare, is_chain
from assay.text.facts import Date, Identifier, Quantity, Time, Unit
from assay.text.facts.match import comparable, same
from assay.text.facts.numbers import FOREIGN
from assay.text.facts.reader import read_fact

_LONGEST_LIST, _SHORT_QUESTION = 64, 120
_BARE_LIST = re.compile(r"-?\d+(?:,\d+)+")
_STRUCTURE = re.compile(r"[,;=<>≤≥≠±∓∈∪∅ℝ|]|\\(?!d?frac|sqrt|pi\b)")
_DECLARATION = re.compile(r"[a-z] ?(?:\\in|∈) ?(?:\\mathbb ?\{?[ZNR]\}?|[ℤℕℝZN])")
# Braces, a choice of signs, an inequality or named values leave no room for an order.
_OF_A_SET = re.compile(r"(?<![\w^_}])\{|\\[{]|[±=<>≤≥∪]|\\(?:pm|cup|[lg]eq?)\b")
_YEAR = re.compile(r"\b(?:1\d|20)\d\d\b")
_POINT_NAME = re.compile(r"\A[A-Z] ?(?=\()")
_MAY_BE_GROUPED = re.compile(r"\d,\d{3}")
_GROUPED = re.compile(f"-?{COMMA_GROUPS}")
_OTHER_FORM = Equivalence(None, "it is not in the form that the question asks for", "no_answer")
_SIGNS = re.compile(
    r"(?P<mixed>\d(?= ?\\[dt]?frac| \d+/| ?[¼-¾]))|(?P<fraction>/|frac|[¼-¾])|(?P<decimal>\.0*[1-9])|(?P<root>sqrt|√)"
    r"|(?P<power>\^|\*\*|[⁰¹²³⁴-⁹]|(?<=\d)[eE](?=[-+]?\d))|(?P<bracket>\)(?=[(^²]))|(?P<order>[<>≤≥]|\\[lg]eq?\b)"
)
_TWO_VALUES = re.compile(r"\d.*(?:[,;]| and) .*\d")
_BETWEEN_PARTS = re.compile(r"[,;] | and |\n")
_MAX_LABELS, _LAST_SENTENCES, _LONGEST_SENTENCE = 3, 12, 2000


def _values(mention: Mention) -> list[WrittenValue]:
    return [item.value for item in mention.members]


def _signs(formula: str) -> set[str | None]:
    return {found.lastgroup for found in _SIGNS.finditer(formula)}


def _are_glued(*mentions: Mention) -> bool:
    return all(mention.value.unit and mention.value.text.isalnum() for mention in mentions)


def _is_declaration(mention: Mention, sentence: Sentence) -> bool:
    """ "k ∈ ℤ" and "for all x" say what a letter stands for, and are no part of the answer."""
    text = mention.value.whole
    quantified = len(text) == 1 and sentence.flat.text.endswith((" all ", " any ", " every "), 0, mention.start)
    return (quantified and text.isalpha()) or bool(_DECLARATION.fullmatch(text))


@dataclass
class NumericTarget:
    wanted: Mention
    text: str
    question: Question

    @cached_property
    def _value(self) -> WrittenValue:
        return _values(self.wanted)[0]

    @cached_property
    def _tree(self) -> Node | None:
        """The reference as a whole, where it is more than a single value."""
        value = self._value
        if self.wanted.items:
            return try_parse(self.text, grouping=" " in self.text)
        if value.fact and value.whole == value.text:
            listed = _BARE_LIST.fullmatch(value.text) and not _GROUPED.fullmatch(value.text)
            return try_parse(value.text, grouping=False) if listed else None
        tree = try_parse(value.whole) if _STRUCTURE.search(value.whole) else None
        if tree is None or value.unit:
            return None
        name, content = labelled(tree)
        several = members(content) != [content] or sequence(content) or is_region(content)
        return tree if several or is_chain(content, "relation") or (name and symbols(content)) else None

    @property
    def plural(self) -> bool:
        if (tree := self._tree) is None:
            return bool(self.wanted.items)
        return bool(self.wanted.items) or not is_chain(tree, "relation") or is_region(tree) or members(tree) != [tree]

    def mentions(self, sentence: Sentence) -> list[Mention]:
        found = scan(sentence)
        found = [mention for mention in found if not _is_declaration(mention, sentence)] or found
        if not any(mention.value.fact or mention.value.marked for mention in found):
            found = _in_words(sentence) or found
        if self._value.quantity and 0 < self._value.quantity.base < 1 and self._value.quantity.kind != "measure":
            found = _with_pairs(sentence, found, (" out of ", " in "), "/")
        elif ":" in self.text and self.question.asks("ratio"):
            found = _with_pairs(sentence, found, (" to ",), ":")
        elif self._value.quantity and self._value.quantity.high:
            found = _with_pairs(sentence, found, (" to ", " until "), "–")
        for left, right in pairwise(found):  # "3h 45m" is one amount, even where the reader cannot add it up
            if right.start == left.end + 1 and sentence.flat.text[left.end] == " " and _are_glued(left, right):
                left.traits.add("partial")
                right.traits.add("partial")
        algebra = self._value.has_variables or self._value.letter or self.wanted.items or self._tree is not None
        for mention in found:
            value: WrittenValue = mention.value
            if value.marked:
                continue
            other_kind = value.fact is not None and not self._may_answer(value)
            lone_letter = value.whole.isalpha() and value.has_variables and not self._value.text.isalpha()
            if other_kind or lone_letter or (not algebra and value.has_variables):
                mention.traits.add("symbolic")
        return found

    def _may_answer(self, value: WrittenValue) -> bool:
        fact, wanted = value.fact, self._value.fact
        if isinstance(wanted, Date | Time | Identifier):
            numeral = isinstance(wanted, Identifier) and isinstance(fact, Quantity) and not fact.worded
            numeral |= isinstance(wanted, Date) and bool(_YEAR.fullmatch(value.text))
            return type(fact) is type(wanted) or numeral or self.question.asks("ratio")
        if isinstance(fact, Date) or (_YEAR.fullmatch(self.text) and self.question.asks("when")):
            return bool(_YEAR.search(value.text)) and len(self._value.text) == 4
        if isinstance(fact, Quantity):
            return not fact.ordinal or (isinstance(wanted, Quantity) and wanted.ordinal) or not fact.worded
        return isinstance(fact, Identifier) or ":" in self.text

    def weigh(self, mention: Mention, sentence: Sentence) -> None:
        values = _values(mention)
        if all(map(self._is_echo, values)):
            mention.traits.add("echo")
        if "distanced" not in mention.traits and self.question.leads_to(sentence, mention.start, mention.end):
            mention.traits.add("beside_topic")
        if (fits := self._fits(mention, values[-1])) is not None:
            mention.traits.add("fits" if fits else "misfit")

    def _is_echo(self, value: WrittenValue) -> bool:
        if value.fact and value.whole == value.text:
            return any(same(value.fact, fact) for fact in self.question.facts)
        return len(value.whole) > 2 and squeeze(value.whole) in self.question.squeezed

    def _fits(self, mention: Mention, value: WrittenValue) -> bool | None:
        """Whether it is the sort of thing that is asked for, if that can be told."""
        wanted, quantity, question = self._value, value.quantity, self.question
        if self._tree is not None or wanted.has_variables:
            return True if mention.items or not value.fact else None
        if isinstance(value.fact, Date):
            return not isinstance(wanted.fact, Date) or value.fact.kind == wanted.fact.kind or bool(value.fact.weekday)
        if quantity and wanted.quantity and quantity.ordinal != wanted.quantity.ordinal:
            return False
        if quantity and quantity.worded and quantity.value == 1 and not quantity.unit:
            return False
        if quantity and wanted.quantity and wanted.unit:
            return comparable(quantity, wanted.quantity) if quantity.unit or value.nouns else None
        counted = question.counted | {root(noun) for noun in wanted.nouns}
        if counted & {root(noun) for noun in value.nouns[:2]}:
            return True
        return self._unit_fits(value.unit) if value.unit and value.unit.dimension else None

    def _unit_fits(self, unit: Unit) -> bool | None:
        if asked := self.question.unit:
            return (unit.amount or unit).dimension == (asked.amount or asked).dimension
        kind = "percent" if unit.name == "%" else "money" if unit.currencies else unit.dimension[0][0]
        return self.question.asks(kind) or (False if self.question.asks("count") and kind != "percent" else None)

    def compare(self, mention: Mention, sentence: Sentence) -> Equivalence:
        text = sentence.flat.text[mention.start : mention.end]
        try:
            outcome = self._compare(mention, text, sentence.flat.text[max(mention.start - 300, 0) : mention.end + 100])
        except MathsError as error:
            outcome = Equivalence(None, str(error), error.code)
        if outcome.equal is None and outcome.code == "unreadable" and text == self.text:
            return EQUAL
        if outcome.equal and self._repeats_question(text):
            return Equivalence(None, "it only repeats the question", "no_answer")
        return _OTHER_FORM if outcome.equal and self._lacks_form(_values(mention)) else outcome

    def _lacks_form(self, values: list[WrittenValue]) -> bool:
        """x² - 1 equals (x - 1)(x + 1), and is no answer to a question that says to factor."""
        forms = [form for form in FORMS if self.question.asks(form)]
        if not forms and self.question.names_a_form:  # any other form is known only by the signs of the reference
            return _signs(values[0].text) != _signs(self._value.text)
        if not forms or values[1:] or not (said := values[0].formula) or not (wanted := self._value.formula):
            return False
        try:
            return not any(has_form(said, wanted, form) for form in forms)
        except MathsError:
            return True

    def _repeats_question(self, text: str) -> bool:
        """17 × 23 equals 391, and is no answer to "What is 17 × 23?"."""
        said = squeeze(text)
        if said == squeeze(self.text) or said.replace(",", "").isdecimal() or self.question.source[_SHORT_QUESTION:]:
            return False
        repeated = re.search(rf"(?<![\d.]){re.escape(said)}(?!\.?\d)", self.question.squeezed)
        return bool(repeated) and self.question.asks("compute") and not self.question.asks("which")

    def _compare(self, mention: Mention, text: str, context: str) -> Equivalence:
        values = _values(mention)
        if len(values) > _LONGEST_LIST and not self.plural:
            return SEVERAL
        if is_spelled_alike(text, self.text) and not any(value.fact for value in values):
            return EQUAL
        if self._tree is not None or self.wanted.items:
            whole = self._compare_in_order(mention, text, context)
            # 3,5 may be three and a half.
            decimal = self._value.fact and self._value.text == self.text and len(values) == 1
            if whole.equal or not decimal:
                return whole
        if len(values) == self.text.count(",") + 1 > 1 and _BARE_LIST.fullmatch(self.text):  # 30,150 may be two
            numbers = [value.number() for value in values]
            pair = _list_of(numbers), parse(self.text, grouping=False)
            if equivalent(*pair).equal:
                return EQUAL if self.question.is_unordered or equivalent(*pair, ordered=True).equal else OTHER_ORDER
        outcomes = [self._compare_single(value, "marked" in mention.traits, context) for value in values]
        if len(outcomes) == 1 or all(outcome.equal for outcome in outcomes):
            return outcomes[0]
        restated = all(
            outcome.equal or outcome.code == "rounded" or self._is_restatement(value)
            for outcome, value in zip(outcomes, values, strict=True)
        )
        return some(outcomes, SEVERAL) if restated else every(SEVERAL if o.equal is False else o for o in outcomes)

    def _is_restatement(self, value: WrittenValue) -> bool:
        """The 0.33 of "1/3, or about 0.33"."""
        if value.quantity is None or isinstance(self._value.fact, Date | Time | Identifier):
            return False
        units = (value.unit, self._value.unit)
        is_converted = all(units) or any(unit and unit.name == "%" for unit in units)
        sides = [(side.number(), side.unit if is_converted else None) for side in (value, self._value)]
        number, exact = (in_base_units(amount, unit) if unit else amount for amount, unit in sides)
        return is_rounding(value, number, exact)

    def _compare_single(self, value: WrittenValue, marked: bool, context: str) -> Equivalence:
        outcome = compare_values(value, self._value, self.question, context)
        if not outcome.equal and value.earlier and self._is_restatement(value):
            return compare_values(value.earlier, self._value, self.question, context)
        if outcome.equal and value.subject and not value.has_variables and not self._names_what_is_asked(value, marked):
            return Equivalence(None, "it is an equation that has not been solved", "no_answer")
        return outcome

    def _names_what_is_asked(self, value: WrittenValue, marked: bool) -> bool:
        """2x = 10 does not answer with 10, unless 2x is what was asked for."""
        subject = try_parse(value.subject)
        if subject is None or not symbols(subject) or (value.subject.isalpha() and len(value.subject) > 1):
            return True
        if labelled(Chain("relation", (subject, Symbol("?")), ("=",)))[0]:
            name, wanted = subject, try_parse(self._value.subject or "0")
            return not (isinstance(name, Symbol) and isinstance(wanted, Symbol)) or name == wanted
        asked = re.search(re.escape(squeeze(value.subject)) + r"(?![-+=\d^])", self.question.squeezed)
        return bool(asked) or (marked and not self.question.asks("solve"))

    def _compare_in_order(self, mention: Mention, text: str, context: str) -> Equivalence:
        """Another order passes only where it plainly does not matter."""
        outcome = self._compare_whole(mention, text, context, ordered=False)
        if not outcome.equal or not (mention.items or "," in text):
            return outcome
        is_set = mention.alternatives or self.wanted.alternatives or _OF_A_SET.search(f"{text} {self.text}")
        if is_set or self.question.is_unordered:
            return outcome
        in_order = self._compare_whole(mention, text, context, ordered=True)
        return in_order if in_order.equal or self.question.asks("ordered") else OTHER_ORDER

    def _compare_whole(self, mention: Mention, text: str, context: str, *, ordered: bool) -> Equivalence:
        values, wanted = _values(mention), _values(self.wanted)
        if self.wanted.items and any(value.unit or (value.fact and not value.quantity) for value in (*values, *wanted)):
            return self._compare_items(values, wanted, ordered, context)
        tree = self._tree or _listed(wanted, self.wanted.alternatives)
        text = _POINT_NAME.sub("", text) if sequence(tree) else text
        readings = [try_parse(text), try_parse(text, grouping=False) if _MAY_BE_GROUPED.search(text) else None]
        given = [reading for reading in readings if reading] or [_listed(values, mention.alternatives)]
        outcomes = [equivalent(reading, tree, ordered=ordered) for reading in given]
        is_solved = len(values) == 1 and values[0].subject and not is_chain(bare(tree), "relation")
        if outcomes[0].equal is None and is_solved:
            return equivalent(values[0].number(), tree, ordered=ordered)
        return some(outcomes, outcomes[0])

    def _compare_items(
        self, values: list[WrittenValue], wanted: list[WrittenValue], ordered: bool, context: str
    ) -> Equivalence:
        if len(values) != len(wanted):
            return Equivalence(False, "they have different numbers of parts")
        if ordered or len(values) > _LONGEST_LIST:
            return every(compare_values(*pair, self.question, context) for pair in zip(values, wanted, strict=True))
        table = [[compare_values(value, other, self.question, context) for other in wanted] for value in values]
        return every(some(row, Equivalence(False)) for row in (*table, *zip(*table, strict=True)))


def _listed(values: list[WrittenValue], alternatives: bool) -> Node:
    """A list whose words or labels the grammar cannot read, from its members."""
    items = tuple(value.number() if value.fact else try_parse(value.whole) or parse(value.text) for value in values)
    return _list_of(items, "or" if alternatives else "and")


def _list_of(items: Sequence[Node], link: str = ",") -> Node:
    return Chain("list", tuple(items), (link,) * (len(items) - 1)) if items[1:] else items[0]


def _in_words(sentence: Sentence) -> list[Mention]:
    """ "All real numbers", or a foreign number word that closes the sentence, as in "die Antwort ist zwölf"."""
    phrases = [token for token in tagged(sentence.words, "formulas") if token.tags]
    if phrases:
        return [
            Mention(token.start, token.end, WrittenValue(min(token.tags), whole=min(token.tags))) for token in phrases
        ]
    words = [token for token in sentence.tokens if token.text[0].isalnum() or token.text == ":"]
    if not words or words[-1].text not in FOREIGN or (words[1:] and "copula" not in words[-2].tags):
        return []
    last, digits = words[-1], str(FOREIGN[words[-1].text])
    return [Mention(last.start, last.end, WrittenValue(digits, read_fact(digits), whole=digits))]


def _with_pairs(sentence: Sentence, mentions: list[Mention], links: tuple[str, ...], sign: str) -> list[Mention]:
    """The mentions, with two whole numbers and a link, as in "3 out of 4" or "5 to 2", made one value."""
    joined: list[Mention] = []
    for mention in mentions:
        last = joined[-1] if joined else None
        linked = last and sentence.flat.text[last.end : mention.start] in links
        if last and linked and last.value.whole.isdecimal() and mention.value.whole.isdecimal():
            text = f"{last.value.text}{sign}{mention.value.text}"
            joined[-1] = Mention(last.start, mention.end, WrittenValue(text, read_fact(text), whole=text))
        else:
            joined.append(mention)
    return joined


def is_measured(mention: Mention) -> bool:
    """Whether a value is more than a bare number, which a sentence may merely speak of."""
    value = mention.members[-1].value
    if not isinstance(value, WrittenValue):
        return False
    counts = bool(value.nouns) and is_content(next(tagged(plain_tokens(value.nouns[0]))))
    return counts or bool(
        value.unit or value.earlier or _STRUCTURE.search(value.text) or (value.fact and not value.quantity)
    )


def _labelled(sentence: Sentence) -> Iterator[tuple[set[str], Mention]]:
    """The last value in each part of the sentence, with the words of that part."""
    cuts = (cut.start() for cut in _BETWEEN_PARTS.finditer(sentence.flat.text, sentence.start, sentence.end))
    mentions = read_stances(sentence, scan(sentence), plural=True)
    items = [
        replace(item, stance=one.stance, alternatives=one.alternatives) for one in mentions for item in one.members
    ]
    for start, end in pairwise([sentence.start, *cuts, sentence.end]):
        if item := next((item for item in reversed(items) if start <= item.start < end), None):
            words = (
                word for word in sentence.tokens if start <= word.start < item.start or item.end <= word.start < end
            )
            yield {root(table("measures").get(word.text, word.text)) for word in words if is_content(word)}, item


def grade_parts(sentences: list[Sentence], reference: Sentence, question: Question) -> Judged | None:
    """Each part against the last value that the answer gives under its label. None if the reference has no parts."""
    parts = list(_labelled(reference)) if len(reference.text) < 200 and _TWO_VALUES.search(reference.text) else []
    last = [one for one in sentences[-_LAST_SENTENCES:] if parts and len(one.text) < _LONGEST_SENTENCE]
    given = [(words, Said(item, one)) for one in last for words, item in _labelled(one)]
    results = []
    for labels, wanted in parts:
        others = set().union(*(words for words, item in parts if item is not wanted))
        if not others or not 0 < len(labels - others) <= _MAX_LABELS:
            return None
        fitting = (
            said for words, said in reversed(given) if words & (labels - others) and not words & (others - labels)
        )
        results.append(_grade_part(next(fitting, None), wanted, question))
    return min(results, key=lambda result: (False, None, True).index(result[0].equal), default=None)


def _grade_part(said: Said | None, wanted: Mention, question: Question) -> Judged:
    if said is None or said.mention.alternatives:
        return SEVERAL if said else NO_ANSWER, said
    if said.mention.stance != "asserted" or not Clause(*said, question, measured=True).asserts:
        return NOT_ASSERTED, said
    try:
        return compare_values(said.mention.value, replace(wanted.value, nouns=[]), question, said.sentence.text), said
    except MathsError:
        return AMBIGUOUS, said
