"""Values in words that the reader of facts leaves alone, because in most texts they are no values."""

from assay.grading.cues import tagged
from assay.grading.mention import Mention
from assay.grading.passage import Sentence
from assay.grading.value import Value
from assay.text.facts.number_words import FOREIGN
from assay.text.facts.reader import read_fact


def in_words(sentence: Sentence) -> list[Mention]:
    """ "All real numbers", or a foreign number word that closes the sentence, as in "die Antwort ist zwölf"."""
    phrases = [token for token in tagged(sentence.words, "formulas") if token.tags]
    if phrases:
        return [Mention(token.start, token.end, Value(min(token.tags), whole=min(token.tags))) for token in phrases]
    words = [token for token in sentence.tokens if token.text[0].isalnum() or token.text == ":"]
    if not words or words[-1].text not in FOREIGN or (words[1:] and "copula" not in words[-2].tags):
        return []
    last, digits = words[-1], str(FOREIGN[words[-1].text])
    return [Mention(last.start, last.end, Value(digits, read_fact(digits), whole=digits))]


def with_pairs(sentence: Sentence, mentions: list[Mention], links: tuple[str, ...], sign: str) -> list[Mention]:
    """The mentions, with two whole numbers and a link, as in "3 out of 4" or "5 to 2", made one value."""
    joined: list[Mention] = []
    for mention in mentions:
        last = joined[-1] if joined else None
        linked = last and sentence.flat.text[last.end : mention.start] in links
        if last and linked and last.value.whole.isdecimal() and mention.value.whole.isdecimal():
            text = f"{last.value.text}{sign}{mention.value.text}"
            joined[-1] = Mention(last.start, mention.end, Value(text, read_fact(text), whole=text))
        else:
            joined.append(mention)
    return joined
