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
from assay.checks.tools.words import marks, normal, pattern, pieces, says, table
from assay.core.check import Context
from assay.core.jsontext import Json, hashable
from assay.core.verdict import Finding
from assay.support import Model
from assay.support.scorer import Support, score
from assay.support.windows import Reading
from assay.text.document import Document
from assay.text.markup import squeeze
from assay.text.sentences import sentences
from assay.text.sources import Sources
from assay.text.stance import stance_at
from assay.text.words import read_words, senses_of

_OPEN_REPLIES = 3
"""A yes holds through this many of the user's turns, as when the agent goes on to ask which card to use."""
_TRACED_REPLIES = 12
_READ_TURNS = 8
_DESCRIPTION_CHARS = 120
_PLAINLY, _LIKELY = 0.9, 0.5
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
    def __init__(self, transcript: Transcript, context: Context, model: Model) -> None:
        self._transcript, self._turns, self._context, self._model = transcript, transcript.turns, context, model

    def _ask_model(self, claim: str, end: int) -> Support:
        """What the model makes of a claim about the conversation before `end`."""
        places = (n for n in reversed(range(end)) if self._transcript.is_users(n) or self._transcript.is_spoken(n))
        lines = [
            f"{'User' if self._transcript.is_users(n) else 'Assistant'}: {squeeze(self._turns[n].content)}"
            for n in sorted(islice(places, _READ_TURNS))
        ]
        return score(Reading(Document(claim), Sources.of(["\n".join(lines)])), self._context, self._model)[0]

    def unasked(self, call: Call, definition: Json) -> Iterator[Finding]:
        """An action that the user plainly did not ask for."""
        said = [self._turns[reply].content for _, reply in islice(self._transcript.replies(), _TRACED_REPLIES)]
        verb = _verb_of(call)
        named = [(text, word) for text in said for word in read_words(text) if word.sense in verb]
        is_offered = any(verb <= senses_of(self._turns[place].content) for place in self.agreed_turns)
        if not (verb and any(said)) or is_offered or (named and stance_at(named[0][0], named[0][1].span) == "asserted"):
            return
        support = self._ask_model(f"The user asks for this action: {_described(call, definition)}.", len(self._turns))
        if support.doubt and support.doubt[0] == "model_unavailable":
            yield call.finding(CallFinding("undecided", *support.doubt))
        elif _only_asks(said, call) and not named if support.doubt else support.fault >= _PLAINLY:
            message = f"The user did not ask for what `{call.name}` does."
            yield call.finding(CallFinding("undecided", "unasked_action", message))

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
            if asked is not None and not self._was_made(call, since=reply) and self._agrees(call, asked, reply):
                if (missing := next((arg for arg in args if not self._was_stated(arg, args, asked)), None)) is None:
                    return
                why = f"{missing.label}, which was not put to the user before they said yes"
                break
            if any(word.kind == "negation" for word in read_words(self._turns[reply].content)):
                break
        message = f"The policy needs the user's confirmation of `{call.name}`, and {why}."
        yield call.finding(CallFinding("undecided", "unconfirmed_action", message))

    def _agrees(self, call: Call, asked: int, reply: int) -> bool:
        """A plain yes to words that name the action is certain. The model reads any other exchange."""
        said = senses_of(f"{self._turns[asked].content} {self._turns[reply].content}")
        is_yes = opens_with_yes(self._turns[reply].content)
        if is_yes and _verb_of(call) <= said:
            return True
        support = self._ask_model(f"The user agreed to this action: {action_of(call)}.", reply + 1)
        return not support.doubt and (support.fault < _PLAINLY if is_yes else support.supported >= _LIKELY)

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


def _verb_of(call: Call) -> frozenset[str]:
    return senses_of(action_of(call).partition(" ")[0])


def _described(call: Call, definition: Json) -> str:
    """The action, with the start of its tool's description, as one sentence."""
    description = definition.get("description") if isinstance(definition, dict) else None
    text = squeeze(description)[:_DESCRIPTION_CHARS] if isinstance(description, str) else ""
    start = " ".join(word.text for word in read_words(text.partition(". ")[0]))
    return f"{action_of(call)} ({start})" if start else action_of(call)


def _only_asks(said: Sequence[str], call: Call) -> bool:
    """With no model: the tool plainly changes something, and the user has only asked where, when or what."""
    asks = (pattern("enquiry").match(text[start:end]) for text in said for start, end in sentences(text))
    return says(action_of(call).partition(" ")[0], "changing") and all(asks)


def _needs_stating(arg: Argument, names: Sequence[str] | None) -> bool:
    if names is None:
        return arg.kind in _CONFIRMED_KINDS
    is_named = any(f"{name_of(arg.path)}.".startswith(f"{name}.") for name in names)
    return is_named and arg.value is not None and not isinstance(arg.value, bool)


def _is_alike(arg: Argument, other: GivenFact) -> bool:
    if arg.kind == "id":
        return other.fact.kind == "code" and normal(other.fact.text)[:2] == normal(arg.value)[:2]
    return other.fact.kind in ({"money"} if arg.kind == "amount" else {fact.kind for fact in arg.facts})
