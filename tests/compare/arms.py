"""Small arms and judges whose outcome is known."""

from assay.compare.ballots import make_ballots
from assay.compare.pairs import read_pairs


def passages(word, count=20, *, length=10):
    return [
        {"id": n, "question": f"Write on topic {n}.", "answer": " ".join([word, str(n), *["river"] * (length - 2)])}
        for n in range(count)
    ]


def pairs_of(count=20):
    return read_pairs(passages("stale", count), passages("fresh", count))


def sums(right):
    return [{"id": n, "answer": f"It is {n + (not is_right)}.", "reference": n} for n, is_right in enumerate(right)]


def place_of(ballot, word):
    return "A" if ballot["a"].startswith(word) else "B"


def number_of(ballot):
    return int(ballot["a"].split()[1])


def voted(pairs, wins):
    """Ballots on which the new arm wins the first so many prompts, and loses the rest."""
    return [
        ballot | {"keep": place_of(ballot, "fresh" if number_of(ballot) < wins else "stale")}
        for ballot in make_ballots(pairs)
    ]
