"""How far the sources support each statement of an answer: by copies alone, a trained model, or a user's NLI model."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product, starmap
from typing import Literal

from assay.core.check import Context
from assay.core.data import load_toml
from assay.core.jsontext import Json
from assay.core.verdict import Span
from assay.models.entailment import judge_on_record
from assay.models.errors import ModelError, TooLongError
from assay.support import BUILT_IN, Model
from assay.support.copies import Copy, copy_of, is_unrelated
from assay.support.figures import compared, is_stated
from assay.support.language import MEASURED, languages_of
from assay.support.trained import CHANGES, ENGLISH, MULTILINGUAL, load_trained
from assay.support.windows import Reading, Window, in_parts
from assay.text.claims import Claim, asserted
from assay.text.passages import Passage
from assay.text.sentences import sentence_at
from assay.text.stance import negations
from assay.text.statements import Statement
from assay.text.words import senses_of

Basis = Literal["copy", "english", "multilingual", "entailment", "words"]

_CLASSES = ("no_claim", "supported", "unsupported", "contradicted")
_SURE = 0.999
_NEARLY_SURE = 0.97
_FURTHER_WINDOWS = 3
_NLI_SHARE = 0.5
_A_LIMIT = ("low_margin", "This applies a source's limit to the user's own figure, which the model cannot settle.")


@dataclass(frozen=True)
class Support:
    """What the sources make of one statement. The four chances add up to 1."""

    statement: Statement
    no_claim: float = 0.0
    supported: float = 0.0
    unsupported: float = 0.0
    contradicted: float = 0.0
    basis: Basis = "words"
    """What judged it. `words` is a guess from shared words, which neither admits nor refuses."""
    action: float = 0.0
    """The chance that it reports an action as done. Only the trained model gives it."""
    faulty: Span | None = None
    """The words of the answer that are likeliest to be at fault."""
    passages: Sequence[Passage] = ()
    """Those that bear most on it, best first."""
    copy: Copy | None = None
    is_reply: bool = False
    """Whether it answers a user. The trained models are warier of replies than of summaries and reports."""
    doubt: tuple[str, str] | None = None
    """The code and message of what kept it from being judged."""

    @property
    def fault(self) -> float:
        return self.unsupported + self.contradicted

    @property
    def is_claim(self) -> bool:
        return self.no_claim < 0.5

    @property
    def is_broken(self) -> bool:
        return self.doubt is not None and self.doubt[0] == "model_unavailable"


def score(reading: Reading, context: Context, model: Model) -> list[Support]:
    """One for each statement of the answer, in order. Whatever a model says is recorded in the context."""
    statements = reading.answer.statements
    copies = [copy_of(statement, reading) for statement in statements]
    if context.fast:
        return _by_words(reading, copies, ("needs_model", "Only a model can tell whether the sources support this."))
    if all(copies):
        return [_of_copy(statement, copy) for statement, copy in zip(statements, copies, strict=True) if copy]
    languages = languages_of(reading)
    if unmeasured := sorted(languages - (MEASURED if model.name == BUILT_IN else {"en"})):
        message = f"The model is not measured on this language ({', '.join(unmeasured)}), so only copies are checked."
        return _by_words(reading, copies, ("unsupported_language", message))
    try:
        if model.name == BUILT_IN:
            scored = list(_by_trained_model(reading, context, model.provider, languages))
        else:
            scored = _by_entailment(reading, context, model, copies)
    except ModelError as error:
        return _by_words(reading, copies, ("model_unavailable", f"This was not checked: {error}."))
    # A faithful copy amid other statements is left to the model, since it may not hold for this user.
    pairs = zip(scored, copies, strict=True)
    return [_of_copy(one.statement, copy) if copy and not copy.is_faithful else one for one, copy in pairs]


def chance_of(supports: Sequence[Support], *, contradictions_only: bool = False) -> float:
    """The calibrated chance that none of the statements is at fault. It is never above that of the weakest."""
    chances, is_reply = [_SURE], any(one.is_reply for one in supports)
    for basis in {one.basis for one in supports}:
        faults = [one.contradicted if contradictions_only else one.fault for one in supports if one.basis == basis]
        if basis in CHANGES.values():
            chances += [_weighed(basis, features(group, is_reply=is_reply)) for group in (faults, [max(faults)])]
        else:
            chances.append(1 - max(faults))
    return max(min(chances), 1 - _SURE)


def unjudged(statement: Statement, doubt: tuple[str, str]) -> Support:
    return Support(statement, supported=0.5, unsupported=0.5, doubt=doubt)


def features(faults: Sequence[float], *, is_reply: bool) -> list[float]:
    """What the calibration weighs. The count offsets the product, so that length alone does not count against it."""
    clear = [min(max(1 - fault, 1e-4), 1 - 1e-4) for fault in faults]
    return [_logit(min(clear)), _logit(max(math.prod(clear), 1e-9)), math.log(len(clear)), float(is_reply), 1.0]


def _logit(chance: float) -> float:
    return math.log(chance / (1 - chance))


def _calibration(basis: str) -> Json:
    return load_toml(__file__, "weights/calibration.toml")[basis]


def _weighed(basis: str, values: Sequence[float]) -> float:
    logit = math.fsum(weight * value for weight, value in zip(_calibration(basis)["weights"], values, strict=True))
    return (1 + math.tanh(logit / 2)) / 2


def _of_copy(statement: Statement, copy: Copy) -> Support:
    sure = _SURE if copy.is_exact else _NEARLY_SURE
    right = sure if copy.is_faithful else 1 - sure
    return Support(statement, 0.0, right, 0.0, 1 - right, "copy", passages=[copy.source.passage], copy=copy)


def _claims_by_statement(reading: Reading) -> Iterator[tuple[Statement, list[Claim]]]:
    """The claims that the rules find in each statement. The rules pass over only what is plainly no claim."""
    claims, place = reading.answer.claims(reading.question), 0
    for statement in reading.answer.statements:
        first = place
        while place < len(claims) and claims[place].span[0] < statement.span[1]:
            place += 1
        yield statement, claims[first:place]


def _by_words(reading: Reading, copies: Sequence[Copy | None], doubt: tuple[str, str]) -> list[Support]:
    supports = []
    for (statement, claims), whole in zip(_claims_by_statement(reading), copies, strict=True):
        part, copy = statement, whole
        if copy is None and len(claims) == 1 and claims[0].role == statement.role and claims[0].text != statement.text:
            part = replace(statement, span=claims[0].span, text=claims[0].text)  # without "According to the policy,"
            copy = copy_of(part, reading)
        if not claims:
            supports.append(Support(statement, no_claim=1.0))
        elif copy:
            supports.append(_of_copy(part, copy))
        elif doubt[0] == "needs_model" and is_unrelated(statement, reading):
            supports.append(Support(statement, supported=1 - _NEARLY_SURE, unsupported=_NEARLY_SURE, basis="copy"))
        else:
            right, nearest = 0.35 + 0.15 * _coverage(statement, reading), reading.related(statement)[:1]
            why = ("unchecked_code", "This line of code is in no source.") if statement.role == "code" else doubt
            found = Support(statement, 0.0, right, 1 - right, passages=[one.passage for one in nearest])
            supports.append(replace(found, doubt=doubt if doubt[0] == "model_unavailable" else why))
    return supports


def _coverage(statement: Statement, reading: Reading) -> float:
    """1 if the sources have every figure of the statement and most of its words, and down to 0 as they lack them."""
    senses, given = senses_of(statement.text), [fact for one in reading.related(statement) for fact in one.facts]
    has_figures = all(is_stated(fact, [*given, *reading.user_facts]) for fact in statement.facts)
    share = sum(sense in reading.sources.index for sense in senses) / len(senses) if senses else 1.0
    return min(share / 0.8, 1.0) * (1.0 if has_figures else 0.5)


def _by_trained_model(reading: Reading, context: Context, provider: str, languages: set[str]) -> Iterator[Support]:
    read = partial(_read, context, ENGLISH if languages == {"en"} else MULTILINGUAL, provider)
    for part in in_parts(reading.answer.statements):
        for support in _judged(part, reading, read, is_searchable=len(languages) == 1):
            is_guess = support.contradicted > 0.5 and _applies_limit(support, reading)
            kept = replace(unjudged(support.statement, _A_LIMIT), passages=support.passages) if is_guess else support
            yield replace(kept, is_reply=bool(reading.question))


def _applies_limit(support: Support, reading: Reading) -> bool:
    """Whether it holds the user's own figure against a source's. The models take that figure for a misquoted one.

    It is one where the answer adds only the source's words to the user's, or only repeats what the user asked.
    """
    if not reading.user_facts:
        return False
    statement, near = support.statement, reading.nearby(support.statement.text)
    given = [fact for one in near for fact in one.facts]
    limits = [fact for one in near if one.passage in support.passages for fact in one.facts]
    own = [fact for fact in statement.facts if not is_stated(fact, given)]
    users = [fact for fact in reading.user_facts if any(is_stated(one, [fact]) for one in own)]
    if not all(is_stated(fact, users) for fact in own) or not any(starmap(compared, product(users, limits))):
        return False
    told = " ".join(reading.user_text[slice(*sentence_at(reading.user_text, fact.span))] for fact in users)
    theirs = senses_of(" ".join(passage.text for passage in support.passages))
    added = senses_of(statement.text) - senses_of(told) - senses_of("yes")
    is_misquote = added <= theirs and (bool(added) or "?" in told) and not negations(statement.text)
    return not is_misquote


def _judged(
    statements: list[Statement], reading: Reading, read: Callable[[Window], list[Support]], *, is_searchable: bool
) -> list[Support]:
    """Words find no passage in another language, so there what seems unsupported is tried against further passages."""
    window = reading.window(statements)
    try:
        supports = read(window)
    except TooLongError:
        window = reading.window(statements, share=0.3)
        supports = read(window)
    seen = {passage for passage, _ in window.passages}
    for _ in range(0 if is_searchable else _FURTHER_WINDOWS):
        if len(seen) < len(reading.sources.parsed) and window.is_partial and any(one.fault > 0.3 for one in supports):
            window = reading.window(statements, skip=seen)
            seen.update(passage for passage, _ in window.passages)
            supports = [min(pair, key=lambda one: one.unsupported) for pair in zip(supports, read(window), strict=True)]
    if is_searchable or not window.is_partial or len(seen) == len(reading.sources.parsed):
        return supports
    doubt = ("low_margin", "The sources are long and in another language, so not all of them were read for this.")
    return [unjudged(one.statement, doubt) if one.unsupported > 0.3 else one for one in supports]


def _read(context: Context, name: str, provider: str, window: Window) -> list[Support]:
    def compute() -> Json:
        try:
            return load_trained(name, provider).read(window)
        except ModelError as error:
            return {"error": str(error), "too_long": isinstance(error, TooLongError)}

    texts = [part.text for part in (window.premise, window.before, *window.said)]
    observed = context.observe("support", [name, _calibration(CHANGES[name])["version"], *texts], compute)
    if isinstance(observed, dict):
        raise (TooLongError if observed["too_long"] else ModelError)(observed["error"])
    return [
        Support(
            statement,
            **dict(zip(_CLASSES, one["classes"], strict=True)),
            basis=CHANGES[name],
            action=one["action"],
            faulty=(statement.span[0] + one["faulty"][0], statement.span[0] + one["faulty"][1]),
            passages=[window.passages[place][0] for place in one["passages"]],
        )
        for statement, one in zip(window.statements, observed, strict=True)
    ]


def _by_entailment(reading: Reading, context: Context, model: Model, copies: Sequence[Copy | None]) -> list[Support]:
    """An NLI model calls much that is right neutral, so the words that the sources share temper it."""
    supports = _by_words(reading, copies, ("low_margin", "The sources may not support this."))
    for place, (statement, claims) in enumerate(_claims_by_statement(reading)):
        hypothesis = " ".join(claim.reading() for claim in asserted(claims, reading.question))
        if supports[place].basis == "words" and hypothesis and statement.role != "code":
            window = reading.window([statement], share=_NLI_SHARE)
            premise = window.premise.text[: window.passages[-1][1][1]] if window.passages else ""
            found = judge_on_record(context, model.name, model.provider, premise.replace(" ## ", " "), hypothesis)
            values = [found.entailment, found.contradiction, _coverage(statement, reading), 1.0]
            right = _weighed("entailment", values)
            against = (1 - right) * found.contradiction
            chances = (0.0, right, 1 - right - against, against)
            supports[place] = Support(statement, *chances, basis="entailment", passages=supports[place].passages)
    return supports
