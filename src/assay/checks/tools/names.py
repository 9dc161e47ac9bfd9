"""Tracing text: ids, the names of people and places, choices from a list, and the facts inside free text."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

from assay.checks.tools.ambiguity import FREE, absent, doubt, settle, traced, untraced
from assay.checks.tools.arguments import Argument
from assay.checks.tools.calls import CallFinding
from assay.checks.tools.conversation import Conversation, GivenFact, TextFragment
from assay.checks.tools.rules import number_of
from assay.checks.tools.words import ends_as, marks, normal, pattern, pieces
from assay.core.jsontext import keys_of, pointer, show
from assay.core.verdict import Evidence
from assay.text.facts import Identifier, Quantity
from assay.text.facts.match import same
from assay.text.facts.reader import read_facts
from assay.text.facts.units import read_unit
from assay.text.sentences import sentence_at
from assay.text.words import senses_of

_RUN = re.compile(r"[^\W\d_]+|\d+")
_EXACT_SPELLING = re.compile(r"[@/\\.:]")
# Only scripts that put spaces between words can run on into an id.
_ALNUM = "[0-9A-Za-zÀ-ÖØ-öø-ɏ]"
_BEFORE = rf"(?<!{_ALNUM})(?<!{_ALNUM}[-_‑.@/])"
_AFTER = rf"(?!{_ALNUM}|[-_‑.@]{_ALNUM})"
_ITEM_END = re.compile(r"[,;.)\d]")
_GROUPED_FROM = 10  # an IBAN or a card number is written in groups that its compact form does not show
_MIN_CODE_DIGITS = 3
_MAX_COMMON_CHARS = 6
_SMALL = 100
_MAX_RECORDS = 8
_MAX_PLACE_CODE_CHARS = 4


@lru_cache(maxsize=256)
def _spellings(text: str) -> re.Pattern[str]:
    if _EXACT_SPELLING.search(text) or not _RUN.search(text):
        flags = re.IGNORECASE if "/" not in text else re.NOFLAG
        return re.compile(_BEFORE + re.escape(text) + rf"(?!/{_ALNUM})" + _AFTER, flags)
    runs = _RUN.findall(text)
    spellings = ["[-_‑ #'’]{0,2}".join(map(re.escape, runs))]
    if len(normal(text)) >= _GROUPED_FROM:
        spellings.append("[ -]?".join(map(re.escape, "".join(runs))) + r"(?! \d)")
    return re.compile(f"{_BEFORE}(?:{'|'.join(spellings)}){_AFTER}", re.IGNORECASE)


def _written(text: str, fragments: list[TextFragment]) -> Iterator[GivenFact]:
    spellings, plain = _spellings(text), normal(text)
    for fragment in (fragment for fragment in fragments if plain in fragment.plain):
        for found in spellings.finditer(fragment.passage.text):
            yield fragment.mention(Identifier(found.span(), found[0], "code", normal(found[0])))


def _is_numeral(mention: GivenFact, arg: Argument) -> bool:
    """Whether a number in the conversation is this id, and not a price or a count that happens to equal it."""
    fact = mention.fact
    if not isinstance(fact, Quantity) or fact.kind in ("money", "percent") or fact.high is not None:
        return False
    if fact.value != arg.numeral or (fact.unit and fact.unit.name != "in"):  # "room 12 in the annex"
        return False
    if fact.value < _SMALL and mention.noun and mention.follows("counting"):  # "I have 2 questions"
        return False
    start, end = fact.number_span
    padded = str(arg.value).startswith("0") and mention.fragment.passage.text[start:end] != str(arg.value)
    counts = ends_as(mention.key, "amount") or ends_as(mention.key, "count")
    return not padded and (not counts or pieces(mention.key) == pieces(arg.key))


def find_id(arg: Argument, talk: Conversation) -> list[GivenFact]:
    text = str(arg.value if arg.number is None or isinstance(arg.value, str) else arg.number).strip()
    own = next((fact for fact in arg.facts if isinstance(fact, Identifier) and fact.kind != "code"), None)
    if not (plain := normal(text)):
        return []
    found = [
        mention
        for mention in talk.mentions
        if (arg.numeral is not None and _is_numeral(mention, arg))
        or (isinstance(mention.fact, Identifier) and own is not None and same(own, mention.fact))
        or (isinstance(mention.fact, Identifier) and plain.isdecimal() and _is_digits(mention.fact, text))
    ]
    is_numeral = number_of(text) is not None and len(plain) < _GROUPED_FROM
    return found or ([] if is_numeral else list(_written(text, talk.fragments)))


def _is_digits(fact: Identifier, text: str) -> bool:
    if fact.kind == "phone":
        return same(Identifier(fact.span, text, "phone", normal(text)), fact)
    return fact.text == text if "." in fact.text + text else normal(fact.text) == normal(text)


def trace_given_id(arg: Argument, talk: Conversation) -> CallFinding:
    """The value must have been given, whatever it looks like."""
    if matches := find_id(arg, talk):
        sorts = {match.sort for match in matches}
        peers = set[str]().union(*(ids for ids in talk.ids.values() if normal(arg.value) in ids))

        def is_alike(other: GivenFact) -> bool:
            return isinstance(other.fact, Identifier) and (other.sort in sorts or normal(other.fact.text) in peers)

        return settle(arg, matches, talk, is_alike)
    if place := _as_key(arg, talk):
        return FREE._replace(evidence=(place,))
    if part := _same_digits(arg, talk):
        if arg.shape.all("pattern") and normal(part.fact.text).isdecimal():  # the schema demands the prefix
            return settle(arg, [part], talk, lambda other: False)
        return doubt(arg, f"but what was given is {show(part.fact.text)}", [part])
    if any(one.fact.kind == "email" and one.fact.text.partition("@")[0] == arg.value for one in talk.mentions):
        return absent(arg, "which is only the first part of an e-mail address")
    return untraced(arg, "id", _look_alikes(arg, talk))


def _as_key(arg: Argument, talk: Conversation) -> Evidence | None:
    """Where a record is filed under the value, as in `{"cards": {"card_88": {...}}}`."""
    value = str(arg.value)
    if value.isalpha() or (value.isdecimal() and len(value) < _MIN_CODE_DIGITS):  # a field's name, or a place in a list
        return None
    for passage in (fragment.passage for fragment in talk.fragments):
        if passage.path and value in (keys := keys_of(passage.path)):
            return Evidence(source=passage.source, path=pointer(keys[: keys.index(value) + 1]))
    return None


def _same_digits(arg: Argument, talk: Conversation) -> GivenFact | None:
    """Where one is the other with a prefix: "ORD-48213" and "order 48213"."""
    plain = normal(arg.value)
    digits = "".join(filter(str.isdecimal, plain))
    for mention in talk.mentions if len(digits) >= _MIN_CODE_DIGITS and plain.endswith(digits) else ():
        given = normal(mention.fact.text)
        if (
            mention.fact.kind in ("code", "number")
            and digits in (given, plain)
            and _RUN.findall(given)[-1:] == [digits]
        ):
            return mention
    return None


def _look_alikes(arg: Argument, talk: Conversation) -> list[GivenFact]:
    kinds, start = {fact.kind for fact in arg.facts}, normal(arg.value)[:2]
    return [one for one in talk.mentions if one.fact.kind in kinds and normal(one.fact.text).startswith(start)]


def trace_id(arg: Argument, talk: Conversation) -> CallFinding:
    """Some values that look like ids are the model's to know or to choose."""
    note, text = trace_given_id(arg, talk), str(arg.value)
    if note.code != "untraced_id" or ends_as(arg.key, "id"):
        return note
    if "/" in text or not (arg.facts or any(map(str.isdecimal, text))):  # an address, or a file's name
        return absent(arg)
    spare = "".join(one.fact.text for one in talk.spare)
    if arg.only_reads and arg.numeral is not None and not any(map(str.isdecimal, spare)):
        return absent(arg)  # such as a line to start reading at, where the user gave no number
    is_named = arg.names_a_thing or ends_as(arg.key, "target")
    is_contact = any(fact.kind in ("email", "phone", "url") for fact in arg.facts)
    is_short = sum(map(str.isdecimal, text)) < _MIN_CODE_DIGITS and (len(text) <= _MAX_COMMON_CHARS or text.islower())
    is_common = is_short and not (is_named or is_contact or _look_alikes(arg, talk))  # "A4", "last_30_days"
    return FREE if is_common else note


def trace_code(arg: Argument, talk: Conversation) -> CallFinding:
    """A model may know the code of a company or an airport, but not pass over the one that the user wrote."""
    if talk.spare_codes and not any(_written(arg.value, talk.fragments)):
        return doubt(arg, f"but the user wrote {talk.spare_codes[0]}")
    return FREE


def _other_region(name: str, rest: str, talk: Conversation) -> str | None:
    """The "Texas" of the user's "Paris, Texas", where the call has "Paris, France". Abbreviations are not compared."""
    own = rest.partition(",")[0].strip()
    if not own.istitle() or senses_of(own) <= talk.senses:
        return None
    regions = (match.precedes("region") for match in _written(name, talk.of("user").fragments))
    return next((one[1] for one in regions if one and one[1].istitle() and len(one[1]) > 1), None)


def trace_target(arg: Argument, talk: Conversation) -> CallFinding:
    """A model may complete a name, as in "Paris, France", or know a place's code."""
    name, _, rest = arg.value.partition(",")
    if not normal(name) or normal(name) in ("all", "everyone"):
        is_asked = talk.hints("all") or (name.strip() and any(_written(name, talk.fragments)))
        return FREE if is_asked or arg.only_reads else absent(arg, "which nobody asked for")
    if name.isupper() and len(name) <= _MAX_PLACE_CODE_CHARS:
        return trace_code(arg, talk)
    if region := _other_region(name, rest, talk):
        return doubt(arg, f"but the user wrote {show(f'{name}, {region}')}")
    initials = "".join(word[0] for word in name.split())
    if senses_of(" ".join(pieces(name))) <= talk.senses or (
        initials[1:] and any(w.text == initials for w in talk.asked)
    ):
        return FREE
    return FREE if any(_written(name, talk.fragments)) else absent(arg, "which nobody named")


def trace_choice(arg: Argument, talk: Conversation) -> CallFinding:
    """A model may infer a choice, but not pass over the one that the user named."""
    named = {
        choice: senses <= talk.wanted
        for choice in arg.shape.choices
        if isinstance(choice, str) and (senses := senses_of(" ".join(pieces(choice))))
    }
    own = senses_of(" ".join(pieces(arg.call.name) + pieces(arg.key)))
    others = [c for c, asked in named.items() if asked and normal(c) not in talk.used and not senses_of(c) <= own]
    if others and named.get(arg.value) is False:
        return doubt(arg, f"but the user named {show(others[0])}")
    return FREE


def trace_currency(arg: Argument, talk: Conversation) -> CallFinding:
    unit = read_unit(arg.value.upper()) if len(arg.value) == len("USD") else None
    if unit and unit.currencies and talk.currencies and unit.currencies.isdisjoint(talk.currencies):
        return doubt(arg, "but the conversation is in another currency")
    return FREE


def trace_prose(arg: Argument, talk: Conversation) -> CallFinding:
    """A model writes free text as it likes, but a sum of money or an id in it was not its to make up."""
    own = senses_of(arg.value)
    if arg.required and ends_as(arg.key, "sought") and own and talk.fragments and own.isdisjoint(talk.senses):
        return doubt(arg, "which has no word in common with the conversation")
    places: list[GivenFact] = []
    for fact in read_facts(arg.value):
        is_code = fact.kind == "code" and sum(map(str.isdecimal, fact.text)) >= _MIN_CODE_DIGITS
        if is_code or fact.kind in ("money", "email", "phone"):
            match = next(filter(None, map(talk.by_mark.get, sorted(marks(fact), key=str))), None)
            if match is None and talk.used.isdisjoint(marks(fact)):
                return doubt(arg, f"and nobody gave {show(fact.text)}")
            places += [match] if match else []
    return traced(places)


def swapped(origin: Argument, destination: Argument, talk: Conversation) -> bool:
    """Whether the user said "to" before the origin and "from" before the destination, and never otherwise."""
    users = talk.of("user")
    for arg, wrong, right in ((origin, "to", "from"), (destination, "from", "to")):
        records = {match.record for match in find_id(arg, talk)[:_MAX_RECORDS] if match.record.is_json}
        names = [text for record in records for text in record.texts[:_MAX_RECORDS] if text]  # "from checking"
        found = [*find_id(arg, users), *(match for name in names for match in _written(name, users.fragments))]
        if not any(match.follows(wrong) for match in found) or any(match.follows(right) for match in found):
            return False
    return True


def in_schema(arg: Argument, talk: Conversation) -> Literal["given", "example"] | None:
    """Whether the schema gives the value, or only shows it as an example of its form.

    An example gives the value if it says what that stands for, and the user named it: "for example, 2 is gardening".
    """
    if arg.value in arg.shape.choices:
        return "given"
    text, value = arg.shape.description, str(arg.value)
    asked = talk.wanted - senses_of(" ".join(pieces(f"{arg.call.name} {arg.key} {value}")))
    places = [found.span() for found in _spellings(value).finditer(text)] if normal(value) else []
    for start, end in places:
        is_example = pattern("example").search(text, sentence_at(text, (start, end))[0], start)
        if not is_example or asked & senses_of(_ITEM_END.split(text[end:])[0]):
            return "given"
    return "example" if places else None
