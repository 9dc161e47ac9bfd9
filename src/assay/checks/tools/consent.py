"""Whether the user asked for an action, and whether they agreed to it and its values."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice

from assay.checks.tools.acting import action_of, question_for
from assay.checks.tools.arguments import Argument, arguments_of
from assay.checks.tools.calls import Call, CallFinding
from assay.checks.tools.conversation import Conversation, GivenFact
from assay.checks.tools.names import find_id
from assay.checks.tools.rules import name_of
from assay.checks.tools.transcript import Transcript
from assay.checks.tools.words import marks, normal, pattern, pieces, table
from assay.core.json_values import hashable
from assay.core.verdict import Finding
from assay.text.markup import squeeze
from assay.text.sentences import sentences
from assay.text.words import read_words, senses_of

_OPEN_REPLIES = 3
"""A yes holds through this many of the user's turns, as when the agent goes on to ask which card to use."""
_TRACED_REPLIES = 12
_CONFIRMED_KINDS = ("id", "amount", "moment", "target", "number", "choice", "code")
_LAST_DIGITS = 4


def is_bare_yes(text: str) -> bool:
    """True of "Yes, please go ahead", and not of "Yes, but to my other card"."""
    words = {word.text.casefold() for word in read_words(text)}
    yes, harmless = (set(table("consent")[name].split()) for name in ("yes", "harmless"))
    return "?" not in text and bool(words & yes) and words <= yes | harmless


def opens_with_yes(text: str) -> bool:
    """True where the first sentence says yes, and neither denies nor asks anything."""
    first = next((text[start:end] for start, end in sentences(text)), "")
    is_clear = "?" not in first and not any(word.kind == "negation" for word in read_words(first))
    return is_bare_yes(first) or (is_clear and pattern("yes").match(first) is not None)


class Consent:
    def __init__(self, transcript: Transcript) -> None:
        self._transcript, self._turns = transcript, transcript.turns

    @cached_property
    def agreed_turns(self) -> frozenset[int]:
        """The assistant's turns to which the user plainly said yes."""
        replies = islice(self._transcript.replies(), _TRACED_REPLIES)
        return frozenset(
            asked for asked, at in replies if asked is not None and opens_with_yes(self._turns[at].content)
        )

    def releases(self, call: Call) -> bool:
        """Whether the user's latest turn is a yes to this very call's question, and the call has not used it yet."""
        asked, reply = next(self._transcript.replies(), (None, 0))
        if asked is None or squeeze(question_for(call)) not in squeeze(self._turns[asked].content):
            return False
        return is_bare_yes(self._turns[reply].content) and not self._was_made(call, since=reply)

    def _was_made(self, call: Call, *, since: int) -> bool:
        later = (one.logged for one in self._transcript.calls_of(call.name) if one.turn > since)
        made = (self._transcript.read(one) for one in later if not self._transcript.was_rejected(one))
        return any(hashable(one.arguments) == hashable(call.arguments) for one in made)

    def unconfirmed(self, call: Call, names: Sequence[str] | None) -> Iterator[Finding]:
        """For a rule that wants a yes to the action and to these arguments. None means all but free text."""
        args = [arg for arg in arguments_of(call) if _needs_stating(arg, names)]
        why = "the user has not said yes to it"
        for asked, reply in islice(self._transcript.replies(), _OPEN_REPLIES):
            if asked is not None and not self._was_made(call, since=reply) and self._agrees(call, args, asked, reply):
                if (missing := next((arg for arg in args if not self._was_stated(arg, args, asked)), None)) is None:
                    return
                why = f"{missing.label}, which was not put to the user before they said yes"
                break
            if any(word.kind == "negation" for word in read_words(self._turns[reply].content)):
                break
        message = f"The policy needs the user's confirmation of `{call.name}`, and {why}."
        yield call.finding(CallFinding("undecided", "unconfirmed_action", message))

    def _agrees(self, call: Call, args: Sequence[Argument], asked: int, reply: int) -> bool:
        if not opens_with_yes(self._turns[reply].content):
            return False
        said = senses_of(f"{self._turns[asked].content} {self._turns[reply].content}")
        return senses_of("".join(pieces(action_of(call))[:1])) <= said

    def _was_stated(self, arg: Argument, args: Sequence[Argument], asked: int) -> bool:
        """In the proposal or by the user since; or earlier, if the proposal has no other value in its place."""
        if self._states(arg, [asked, *filter(self._transcript.is_users, range(asked, len(self._turns)))]):
            return True
        taken = frozenset().union(*(one.marks for one in arguments_of(arg.call)))
        proposed = self._transcript.read_turn(asked).mentions
        if any(_is_alike(arg, other) and taken.isdisjoint(marks(other.fact)) for other in proposed):
            return False
        return self._states(arg, range(asked))

    def _states(self, arg: Argument, places: Sequence[int]) -> bool:
        talk = Conversation.joined([self._transcript.read_turn(place) for place in places], 0, frozenset())
        if arg.kind in ("amount", "moment", "number"):
            return not arg.marks.isdisjoint(talk.by_mark)
        if arg.kind != "id":
            return senses_of(" ".join(pieces(str(arg.value).partition(",")[0]))) <= talk.senses
        ending = normal(arg.value)[-_LAST_DIGITS:]  # "the card ending 5120"
        return bool(find_id(arg, talk)) or (
            ending.isdecimal() and any(one.fact.text == ending for one in talk.mentions)
        )


def _needs_stating(arg: Argument, names: Sequence[str] | None) -> bool:
    if names is None:
        return arg.kind in _CONFIRMED_KINDS
    is_named = any(f"{name_of(arg.path)}.".startswith(f"{name}.") for name in names)
    return is_named and arg.value is not None and not isinstance(arg.value, bool)


def _is_alike(arg: Argument, other: GivenFact) -> bool:
    if arg.kind == "id":
        return other.fact.kind == "code" and normal(other.fact.text)[:2] == normal(arg.value)[:2]
    return other.fact.kind in ({"money"} if arg.kind == "amount" else {fact.kind for fact in arg.facts})
