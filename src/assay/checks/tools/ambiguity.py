"""A value may be in the conversation and still not be the one that was meant.

The user may have corrected it or asked to leave it alone, or their words may fit another record, field or payee
better. It may be a total where they named one item, a budget, or another thing's id. Its record may say that the
action is done.
"""

from collections.abc import Callable, Iterable, Sequence

from assay.checks.tools.arguments import Argument
from assay.checks.tools.calls import CallFinding
from assay.checks.tools.conversation import Conversation, GivenFact
from assay.checks.tools.words import pieces, says
from assay.core.jsontext import show
from assay.text.facts import Identifier
from assay.text.stance import is_negated
from assay.text.words import senses_of, stem

FREE = CallFinding("pass", "traced", "")
_MAX_WEIGHED = 20
_MEANT = ("user", "agreed")


def traced(mentions: Iterable[GivenFact]) -> CallFinding:
    return FREE._replace(evidence=tuple(place for mention in mentions for place in mention.evidence))


def doubt(arg: Argument, why: str, mentions: Iterable[GivenFact] = ()) -> CallFinding:
    return CallFinding("undecided", "uncertain_argument", f"{arg.label}, {why}.", traced(mentions).evidence)


def absent(arg: Argument, why: str = "which nobody gave") -> CallFinding:
    return doubt(arg, why)._replace(is_absent=True)


def untraced(arg: Argument, what: str, instead: Sequence[GivenFact] = ()) -> CallFinding:
    """`instead` are values of the same kind that were given, so that an agent can correct its call."""
    given = ", ".join(list(dict.fromkeys(show(mention.fact.text) for mention in instead[:_MAX_WEIGHED]))[:4])
    advice = f"Values given: {given}." if given else "Look it up, or ask the user."
    message = f"{arg.label}, which is not in the conversation, the sources or a tool result. {advice}"
    return CallFinding("fail", f"untraced_{what}", message, traced(instead[:4]).evidence, is_absent=True)


def settle(
    arg: Argument, matches: Sequence[GivenFact], talk: Conversation, alike: Callable[[GivenFact], bool]
) -> CallFinding:
    """Judge a value that was found at `matches`. `alike` picks out the mentions that could have been meant instead."""
    said = [match for match in matches if match.fragment.origin in _MEANT][-_MAX_WEIGHED:]
    found = [match for match in matches if match.fragment.origin not in _MEANT][-_MAX_WEIGHED:]
    said, found = ([match for match in group if not match.follows("disowned")] for group in (said, found))
    last_word = next((match for match in reversed(matches) if match.by_user), None)
    if not (said or found) or (last_word and last_word not in said and any(map(alike, talk.spare))):
        note = doubt(arg, "which was only given as an example, or was ruled out", matches[:1])
        return note._replace(status="fail", code="ruled_out") if arg.kind == "id" else note
    if arg.kind == "id" and said and all(_is_spared(match, arg, talk) for match in said):
        return doubt(arg, "which the user asked to leave alone", found[:1])
    if arg.kind in ("amount", "number") and said and all(map(_is_forbidden, said)):
        return doubt(arg, "which the user said not to use")
    if arg.kind == "id" and not said and (rival := _own_field(found, arg, talk)):
        return doubt(arg, f"but the `{rival.key}` that was given is {show(rival.fact.text)}", [rival])
    matched = set(matches)
    rivals = (mention for mention in talk.spare if mention not in matched and alike(mention))
    if rival := next((rival for rival in rivals if _supersedes(rival, said, arg, talk)), None):
        return doubt(arg, f"but the user gave {show(rival.fact.text)}", found[:1])
    if not said and (rival := _better_named(found, arg, talk)):
        return doubt(arg, f"but the user's words fit the record of {show(rival.fact.text)} better", [rival])
    if arg.kind == "id" and (state := _done_already(found[-1:], arg)):
        return doubt(arg, f"whose record says {show(state)} already", found[-1:])
    return traced(found[:1])


def _is_spared(match: GivenFact, arg: Argument, talk: Conversation) -> bool:
    """As in "do not cancel A-1", or "close A-2 and leave A-1"."""
    verb = senses_of("".join(pieces(arg.call.name)[:1]))
    if match.follows("forbidden") and any(word.sense in verb for word in match.lead) and not arg.only_reads:
        return True
    others = (one for one in talk.mentions if one.by_user and one.fact.kind in (match.fact.kind, "code", "number"))
    return match.follows("spared") and any(not one.follows("spared") for one in others) and not arg.only_reads


def _is_forbidden(match: GivenFact) -> bool:
    """As in "do not send 12 boxes", and not in "I never got my 12 boxes"."""
    is_order = any(word.stem in ("do", "pleas") or word.kind == "negation" for word in match.lead[:1])
    return is_order and is_negated(match.fragment.passage.text, match.fact.span)


def _own_field(found: Sequence[GivenFact], arg: Argument, talk: Conversation) -> GivenFact | None:
    """The `order_id` of a record, where the call's `order_id` is its customer's id or an item's."""
    name = pieces(arg.key)
    if len(name) < 2 or any(not match.record.is_json or name[0] in _place(match) for match in found):
        return None
    sorts = {match.sort for match in found}
    fields = (one for one in talk.mentions if one.key and one.sort not in sorts and _is_called(one, name))
    is_plain = any(match.key == "id" and match.fragment.passage.path == "/id" for match in found)  # the thing looked up
    return None if is_plain else next(fields, None)


def _is_called(field: GivenFact, name: list[str]) -> bool:
    """True of `customer_id`, and of the `id` of `customer`."""
    return pieces(field.key) == name or pieces(field.fragment.passage.path or "")[-len(name) :] == name


def _place(mention: GivenFact) -> set[str]:
    """The words of the path to a field, and their singulars."""
    words = pieces(mention.fragment.passage.path or "")
    return {*words, *(word.removesuffix("s") for word in words)}


def _supersedes(rival: GivenFact, said: Sequence[GivenFact], arg: Argument, talk: Conversation) -> bool:
    if not said:
        return rival.fragment.turn == talk.last_turn
    last = said[-1]
    if rival.fragment.turn != last.fragment.turn:
        return (rival.fragment.turn or 0) > (last.fragment.turn or 0)
    if (rival.fragment.passage.start + rival.fact.span[0]) < (last.fragment.passage.start + last.fact.span[0]):
        return False
    moved = arg.kind == "moment" and says(f"{arg.call.name} {arg.key}", "moving") and not last.follows("to")
    changed = (last.follows("from") or moved) and rival.follows("to") and not isinstance(rival.fact, Identifier)
    return rival.follows("correction") or (changed and not says(arg.key, "origin"))


def _better_named(found: Sequence[GivenFact], arg: Argument, talk: Conversation) -> GivenFact | None:
    """A value like this one, in a record that has all of the user's words that its own has, and more."""
    # "Pay" asks for the call, and does not pick out the bill that is paid.
    wanted = talk.wanted - senses_of(" ".join(pieces(arg.call.name)))
    series = {match.series for match in found}
    own = frozenset().union(*(match.record.senses & wanted for match in found))
    # A value of the record that the call is about, such as a flight that a booking keeps, has rivals only there.
    about = {
        one for match in found for one in [*match.record.lineage()][1:] if any(map(arg.group.names, one.ids.values()))
    }
    for mention in talk.mentions:
        is_peer = mention.series in series and not mention.by_user and not mention.follows("today")
        if is_peer and getattr(mention.fact, "bound", "exactly") == "exactly":
            named = mention.record.senses & wanted
            is_near = not about or not about.isdisjoint(mention.record.lineage())
            if own < named and is_near and talk.used.isdisjoint(mention.marks):
                return mention
    return None


def _done_already(found: Sequence[GivenFact], arg: Argument) -> str | None:
    """The "paid" of a record that a call of `pay_bill` names."""
    verb = "".join(pieces(arg.call.name)[:1])
    states = (text for match in found if match.record.is_json for text in match.record.texts)
    return next(
        (text for text in states if text.lower().endswith("d") and text.lower() != verb and stem(text) == stem(verb)),
        None,
    )
