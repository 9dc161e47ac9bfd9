"""The floor's rules, about the words of a sentence and about how sentences, lists and paragraphs go together.

What a writer quotes is not held against the writer.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, zip_longest
from statistics import fmean, pvariance

from assay.checks.style.prose import Prose, StyleFault, TaggedSentence, has_particulars, span_of
from assay.checks.style.tagging import FINITE, TaggedWord, words
from assay.core.verdict import Span

MOST_MODIFIERS = 0.25
MOST_PASSIVE_SENTENCES = 0.4

_SHORTEST_FOR_MODIFIERS = 6
_FEWEST_MODIFIERS = 3
_COUNT_REACH = 3
_AGENT_REACH = 2
_CONTRAST_REACH = 9
_STACCATO_WORDS = 4
_STACCATO_RUN = 3
_YEAR = re.compile(r"(?:1[5-9]|20)\d\d")


def hedges(prose: Prose) -> Iterator[StyleFault]:
    for sentence in prose.sentences:
        for span in sentence.own("hedges"):
            yield StyleFault(span, f"{prose.quote(span)} hedges. Make the claim, or say what it depends on.")


def stock_words(prose: Prose) -> Iterator[StyleFault]:
    for sentence in (*prose.titles, *prose.sentences):
        for span in sentence.own("stock"):
            yield StyleFault(span, f"{prose.quote(span)} is stock wording. Say the plain thing.")


def _names_agent(after: list[TaggedWord]) -> bool:
    """Whether "by" brings in who did it, and not a deadline, an amount or a means."""
    for index, token in enumerate(after[:_AGENT_REACH]):
        if token.word == "by":
            agent = after[index + 1 : index + 3]
            return bool(agent) and agent[0].tag not in ("CD", "VBG") and agent[0].word not in words("not_agents")
    return False


def _passives(sentence: TaggedSentence) -> Iterator[tuple[Span, bool]]:
    """Each form of "be" with its participle, and whether the doer is named.

    In "the file that was sent" or "wants to be paid" the grammar leaves no other subject, so those do not count.
    """
    tokens, auxiliary, is_bound = sentence.tokens, None, False
    for index, token in enumerate(tokens):
        if token.word in words("be"):
            auxiliary = auxiliary or token
        elif token.tag not in ("RB", "MD") and token.word not in words("auxiliaries"):
            if auxiliary and token.tag == "VBN" and not (is_bound or token.quoted):
                has_agent = _names_agent(tokens[index + 1 :])
                if has_agent or token.word not in words("states"):
                    yield span_of([auxiliary, token]), has_agent
            auxiliary, is_bound = None, index > 0 and token.word in words("binding")


def passive_voice(prose: Prose) -> Iterator[StyleFault]:
    """A passive that names its doer can always be turned round. One that does not is a fault only as a habit."""
    found = [list(_passives(sentence)) for sentence in prose.sentences]
    count = sum(map(bool, found))
    is_habit = count > MOST_PASSIVE_SENTENCES * len(found)
    for span, has_agent in (passive for passives in found for passive in passives):
        if has_agent:
            yield StyleFault(span, f"{prose.quote(span)} is passive. Put the doer first.")
        elif is_habit:
            yield StyleFault(
                span, f"{prose.quote(span)} is passive ({count} of {len(found)} sentences are). Say who acts."
            )


def _describes(token: TaggedWord) -> bool:
    """Words such as "not", "then" and "other" are tagged as modifiers, but no sentence is plainer without them."""
    return token.tag.startswith(("JJ", "RB")) and not token.quoted and token.word not in words("plain_modifiers")


def modifiers(prose: Prose) -> Iterator[StyleFault]:
    for sentence in prose.sentences:
        count, length = sum(map(_describes, sentence.words)), len(sentence.words)
        if length >= _SHORTEST_FOR_MODIFIERS and count >= _FEWEST_MODIFIERS and count > MOST_MODIFIERS * length:
            yield StyleFault(sentence.span, f"{count} of this sentence's {length} words are adjectives or adverbs.")


def _announcement(sentence: TaggedSentence, start: int) -> Span | None:
    """A count of the text's own points, as in "three key reasons". "Those two reasons" looks back, and is none."""
    tokens = sentence.tokens
    if tokens[start].quoted or (start and tokens[start - 1].word in words("looks_back")):
        return None
    is_signposted = sentence.has("signposts") or tokens[-1].word == ":"
    for token in tokens[start + 1 : start + 1 + _COUNT_REACH]:
        if token.word in words("points") or (is_signposted and token.word in words("loose_points")):
            return span_of([tokens[start], token])
        if token.word in words("billing"):
            is_signposted = True
        elif not token.tag.startswith("JJ"):
            break
    return None


def announced_counts(prose: Prose) -> Iterator[StyleFault]:
    for sentence in (*prose.titles, *prose.sentences):
        for index, token in enumerate(sentence.tokens):
            if token.word in words("counts") and (span := _announcement(sentence, index)):
                yield StyleFault(span, f"{prose.quote(span)} announces a count. Give the points without it.")


def _not_but(sentence: TaggedSentence) -> Iterator[Span]:
    """Y takes X's place. A "not" that denies a verb, or a "but" that opens a clause, is an ordinary contrast."""
    tokens = sentence.tokens
    for index in (index for index, token in enumerate(tokens) if token.word == "not" and not token.quoted):
        reach = [other.word for other in tokens[index : index + _CONTRAST_REACH]]
        if "but" not in reach:
            continue
        turn = index + reach.index("but")
        denied = next((other.tag for other in tokens[index:turn] if other.tag != "RB"), "")
        opens_clause = any(other.tag in (*FINITE, "PRP") for other in tokens[turn + 1 : turn + 4])
        if reach[1] in ("only", "just", "merely") or not (denied in ("VB", "VBP", "VBN") or opens_clause):
            yield span_of(tokens[index : turn + 1])


def _denies_then_says(sentence: TaggedSentence, following: list[TaggedWord]) -> Iterator[Span]:
    """As in "It is not X. It is Y", with a stop, a comma or a dash between the halves."""
    tokens = [*sentence.tokens, *following[:4]]
    said = [token.word for token in tokens]
    for index in range(1, len(sentence.tokens) - 1):
        if said[index - 1] in words("conditions"):
            return
        if said[index] in words("be") and said[index + 1] == "not" and not tokens[index].quoted:
            turns = range(index + 3, min(index + 2 + _CONTRAST_REACH, len(said) - 2))
            turn = next((turn for turn in turns if tokens[turn].tag == "." and said[turn + 1] in words("restating")), 0)
            if turn and said[turn + 2] in words("be") and said[turn + 3 : turn + 4] != ["not"]:
                yield span_of(tokens[index - 1 : turn + 3])


def _staccato(paragraph: list[TaggedSentence]) -> Iterator[Span]:
    run: list[TaggedSentence] = []
    for sentence in (*paragraph, None):
        if sentence and len(sentence.words) <= _STACCATO_WORDS and not sentence.is_quoted:
            run.append(sentence)
            continue
        if len(run) >= _STACCATO_RUN:
            yield span_of(run)
        run = []


def formulas(prose: Prose) -> Iterator[StyleFault]:
    for sentence, following in zip_longest(prose.sentences, prose.sentences[1:]):
        for span in (*_not_but(sentence), *_denies_then_says(sentence, following.tokens if following else [])):
            yield StyleFault(span, f"{prose.quote(span)} is the “not X but Y” formula. Say Y.")
    for paragraph in prose.paragraphs:
        for span in _staccato(paragraph):
            yield StyleFault(span, "A run of clipped sentences. Join them.")


def _is_sourced(sentence: TaggedSentence) -> bool:
    """It cites, links, or names who found it. "Studies show" names nobody."""
    if sentence.is_cited or any(token.word.startswith(("http", "www.")) for token in sentence.tokens):
        return True
    is_named = any(token.tag.startswith("NNP") or _YEAR.fullmatch(token.word) for token in sentence.tokens)
    return sentence.has("own_measure") or (is_named and sentence.has("attribution"))


def _statistics(sentence: TaggedSentence) -> Iterator[Span]:
    """Figures about the world at large, which a reader cannot check: a share, a ratio or a multiple."""
    tokens = sentence.tokens
    for start, end in sentence.places("statistics"):
        number = tokens[start - 1]
        is_share = tokens[start].word != "out" or tokens[end - 1].tag == "CD"
        if start and is_share and number.tag == "CD" and number.word != "100" and not number.quoted:
            yield span_of(tokens[start - 1 : end])


def vague_claims(prose: Prose) -> Iterator[StyleFault]:
    """A source covers its own sentence, the one before and the two after."""
    sourced = list(map(_is_sourced, prose.sentences))
    for index, sentence in enumerate(prose.sentences):
        if not sourced[index]:
            for span in sentence.own("vague"):
                yield StyleFault(span, f"{prose.quote(span)} is a vague claim. Say who, or how much.")
        is_example = any(other.has("supposing") for other in prose.sentences[max(index - 2, 0) : index + 1])
        if not is_example and not any(sourced[max(index - 2, 0) : index + 2]):
            for span in _statistics(sentence):
                yield StyleFault(span, f"{prose.quote(span)} has no source. Say who measured it.")


FLAT_RUN = 4
FLAT_WITHIN_WORDS = 3
LEAST_BURSTINESS = 0.7
ABSTRACT_PARAGRAPHS = 3

_FEWEST_FOR_BURSTINESS = 4
_FEWEST_FOR_A_TURN = 4
_FEWEST_WORDS_OF_A_PARAGRAPH = 12
_LONGEST_LABEL = 6


def _forms(item: TaggedSentence) -> frozenset[str]:
    """What an item may be. "Plan meals" is an order or a thing, and no tagger can say which."""
    tokens = item.tokens
    if any(token.word in ":–—" for token in tokens[1 : _LONGEST_LABEL + 1]):
        tokens = tokens[: next(index for index, token in enumerate(tokens) if index and token.word in ":–—")]
    first = next((token for token in tokens if token.is_word and token.tag != "RB"), item.words[0])
    if item.is_question:
        return frozenset({"a question"})
    if first.word == "to":
        return frozenset({"an infinitive"})
    if first.tag in ("IN", "WRB"):
        return frozenset({"an order", "a statement", "a thing"})
    if first.tag == "VBG":
        return frozenset({"an -ing phrase", "a thing"})
    if first.tag in ("VB", "VBP"):
        has_object = any(token.tag in ("DT", "PRP$", "PRP") for token in tokens[1:3])
        return frozenset({"an order"} if has_object else {"an order", "a thing"})
    is_clause = any(token.tag in FINITE for token in tokens[1:_LONGEST_LABEL])
    if first.tag in ("DT", "PRP", "PRP$", "EX"):
        return frozenset({"a statement" if is_clause else "a thing"})
    return frozenset({"a thing", "a statement"} | ({"an order"} if first.tag in ("NN", "NNP", "JJ") else set()))


def parallel_lists(prose: Prose) -> Iterator[StyleFault]:
    for items in prose.lists:
        forms = list(map(_forms, items))
        counts = Counter(form for possible in forms for form in sorted(possible))
        usual = counts.most_common(1)[0][0]
        for item, possible in zip(items, forms, strict=True):
            if usual not in possible:
                yield StyleFault(item.span, f"This item is not {usual}, as others of its list are.")


def _runs(
    sentences: Sequence[TaggedSentence], is_flat: Callable[[Sequence[TaggedSentence]], bool]
) -> Iterator[Sequence[TaggedSentence]]:
    start = 0
    while start + FLAT_RUN <= len(sentences):
        run = sentences[start : start + FLAT_RUN]
        if found := is_flat(run):
            yield run
        start += FLAT_RUN if found else 1


def _are_one_length(run: Sequence[TaggedSentence]) -> bool:
    lengths = [len(sentence.words) for sentence in run]
    return max(lengths) - min(lengths) <= FLAT_WITHIN_WORDS


def flat_rhythm(prose: Prose) -> Iterator[StyleFault]:
    sentences = prose.running
    for run in _runs(sentences, _are_one_length):
        lengths = ", ".join(str(len(sentence.words)) for sentence in run)
        yield StyleFault(span_of(run), f"Four sentences in a row are of one length ({lengths} words).")
    for run in _runs(sentences, lambda run: len({sentence.words[0].word for sentence in run}) == 1):
        yield StyleFault(span_of(run), f"Four sentences in a row begin with {prose.quote(run[0].words[0].span)}.")


def low_burstiness(prose: Prose) -> Iterator[StyleFault]:
    sentences = prose.running
    lengths = [len(sentence.words) for sentence in sentences]
    if len(lengths) >= _FEWEST_FOR_BURSTINESS and (found := pvariance(lengths) / fmean(lengths)) < LEAST_BURSTINESS:
        message = (
            f"TaggedSentence lengths vary too little: variance over mean is {found:.2f}, under {LEAST_BURSTINESS}."
        )
        yield StyleFault(span_of(sentences), message)


def no_instance(prose: Prose) -> Iterator[StyleFault]:
    def is_abstract(paragraph: list[TaggedSentence]) -> bool:
        return not any(sentence.has("examples") or has_particulars(sentence) for sentence in paragraph)

    for abstract, group in groupby(prose.paragraphs, is_abstract):
        run = [one for one in group if sum(len(sentence.words) for sentence in one) >= _FEWEST_WORDS_OF_A_PARAGRAPH]
        if abstract and len(run) >= ABSTRACT_PARAGRAPHS:
            message = f"{len(run)} paragraphs in a row have no name, number, quotation, example or thing to picture."
            yield StyleFault(span_of([run[0][0], run[-1][-1]]), message)


def _turns(sentence: TaggedSentence) -> bool:
    """It qualifies, explains or asks, or it brings in another voice."""
    if sentence.is_question or any(token.word in '"“' for token in sentence.tokens):
        return True
    return sentence.has("turns") or sentence.words[0].word in words("opening_turns")


def no_turn(prose: Prose) -> Iterator[StyleFault]:
    for paragraph in prose.paragraphs:
        if len(paragraph) >= _FEWEST_FOR_A_TURN and not any(map(_turns, paragraph)):
            message = "This paragraph only adds statements: it has no contrast, cause, condition or question."
            yield StyleFault(span_of(paragraph), message)
