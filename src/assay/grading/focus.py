"""Whether a phrase is put forward as the answer to the question, or only spoken of."""

from assay.grading.cues import Token, listed, plain_tokens, tagged
from assay.grading.mention import Mention
from assay.grading.passage import Sentence
from assay.grading.question import Question, root, topic_of
from assay.maths import Comparison

IN_PASSING = Comparison(None, "it names it only in passing", "no_answer")
_CLAUSE_CHARS = 80
_BREAKS = frozenset({"pause", "contrast", "subordinate", "and", "concluding"})


def _until_break(tokens: list[Token]) -> list[Token]:
    ends = (at for at, token in enumerate(tokens) if token.tags & _BREAKS or token.text in (";", ".", "("))
    end = next(ends, len(tokens))
    kept = tokens[: end + (end < len(tokens) and tokens[end].text == "until")]
    return [token for token in kept if "filler" not in token.tags]


def _clause(mention: Mention, sentence: Sentence) -> tuple[list[Token], list[Token]]:
    """The words of its clause before it, the nearest first, and those after it."""
    text = sentence.flat.text
    before = list(tagged(plain_tokens(text, max(sentence.start, mention.start - _CLAUSE_CHARS), mention.start)))
    after = list(tagged(plain_tokens(text, mention.end, min(sentence.end, mention.end + _CLAUSE_CHARS))))
    return _until_break(before[::-1]), _until_break(after)


def clause_roots(mention: Mention, sentence: Sentence) -> set[str]:
    """The words of its clause that carry meaning."""
    before, after = _clause(mention, sentence)
    return topic_of([*before, *after])


def note_focus(mention: Mention, sentence: Sentence, question: Question) -> None:
    """A phrase fits if the words of the question lead up to it, or follow from it."""
    before, after = _clause(mention, sentence)
    words = {root(token.text) for token in before or after}
    if question.topic and 2 * len(question.topic & words) >= min(len(question.topic), 3):
        mention.traits.add("fits")
        if question.topic <= words:  # a clause that says all of the question back answers it, wherever it stands
            mention.traits.discard("subordinate")
    if not before and after and after[0].text.isalpha():
        mention.traits.add("subject")
    if sentence.flat.text.endswith((" is a ", " is an "), 0, mention.start):
        mention.traits.add("lead_in")


def is_offered(mention: Mention, sentence: Sentence, question: Question) -> bool:
    """ "Ottawa has cold winters" does not name a capital, and nor does "the former capital is Ottawa"."""
    if mention.traits & {"marked", "alone"} or mention.stance != "asserted":
        return True
    before, after = _clause(mention, sentence)
    qualifiers = listed("names", "qualifiers")
    if any(token.text in qualifiers and root(token.text) not in question.roots for token in (*before, *after)):
        return False
    note_focus(mention, sentence, question)
    if mention.traits & {"bold", "fits"} or (before and before[0].text == ":" and not after):
        return True
    words = [token for token in before or after if token.text.isalpha() and not token.tags]
    new = [token for token in words if root(token.text) not in question.roots]
    if question.given:
        addressed = len(before) > 1 and before[-1].text in ("you", "it", "they", "that", "this")
        return not new or (len(new) == 1 and (len(words) > 1 or addressed))
    return not new or bool(before) or "copula" in after[0].tags
