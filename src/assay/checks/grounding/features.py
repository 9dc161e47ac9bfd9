"""A claim's evidence as the numbers that the fitted trees read. None depends on the size or format of a case."""

import math
import re
from collections.abc import Mapping, Sequence
from itertools import groupby, pairwise

from assay.checks.grounding.evidence import Dossier
from assay.checks.grounding.index import weigh, weight
from assay.checks.grounding.wording import displaced_names, reversal
from assay.text.words import Word, fold, sense_list, senses_of, stem_list, word_list

_PART = re.compile(r"[,;:]|\b(?:and|but|because|plus|with)\b")
_TYPICAL_WORDS = 8

Features = dict[str, float]
Judged = Sequence[Sequence[float]]
"""Entailment, neutral and contradiction, for each premise that the model read."""


def features(dossier: Dossier) -> Features:
    return _coverage(dossier) | _figures(dossier) | _clashes(dossier) | _force(dossier)


def _coverage(dossier: Dossier) -> Features:
    query, chosen = dossier.query, dossier.chosen
    senses = frozenset(word.sense for word in query.plain_words)
    near = frozenset().union(*(entry.senses for entry in dossier.nearby))
    pairs = frozenset(pairwise(word.sense for word in query.words if word.counts))
    given = frozenset().union(*(entry.pairs for entry in dossier.nearby[:8]))
    runs = groupby(query.plain_words, key=lambda word: word.sense in dossier.covered)

    parts = [
        weigh(part & dossier.known) / weigh(part)
        for text in _PART.split(query.claim.text)
        if weigh(part := senses_of(text) & senses) >= 1
    ]

    def share(held: frozenset[str]) -> float:
        return weigh(senses & held) / weigh(senses) if senses else 1.0

    return {
        "words": weigh(senses),
        "is_heading": query.claim.role == "heading",
        "best_cover": share(chosen[0].senses if chosen else frozenset()),
        "cover": share(dossier.covered),
        "near_cover": share(near),
        "source_cover": share(dossier.known),
        "pair_cover": len(pairs & given) / len(pairs) if pairs else 1.0,
        "uncovered": weigh(senses - dossier.covered),
        "novel": weigh(senses - dossier.known),
        "novel_unasked": weigh(senses - dossier.known - query.talk.asked),
        "uncovered_run": max((sum(weight(word.sense) for word in run) for held, run in runs if not held), default=0),
        "novel_names": sum(word.sense not in dossier.known | query.talk.asked for word in dossier.names),
        "distant_names": sum(word.sense not in dossier.covered | query.talk.asked for word in dossier.names),
        "worst_part_cover": min(parts, default=1.0),
        "passages": sum(entry.passage.form == "prose" for entry in chosen),
    }


def _figures(dossier: Dossier) -> Features:
    found = [figure for figure in dossier.figures if not figure.is_small_word]

    def count(*standings: str) -> int:
        return sum(figure.standing in standings for figure in found)

    placed = [figure for figure in found if figure.source]
    return {
        "figures_borne": count("stated", "derived"),
        "figures_loose": count("loose"),
        "figures_derived": count("derived"),
        "figures_unborne": count("mismatch", "missing", "unsure", "misplaced"),
        "figures_absent": count("mismatch", "missing"),
        "figures_misplaced": count("misplaced"),
        "small_words_absent": sum(not figure.is_borne for figure in dossier.figures if figure not in found),
        "rival_tie": max((figure.lead for figure in found if figure.standing == "mismatch"), default=-1),
        "rival_lead": max((figure.lead for figure in placed if figure.rival), default=-3),
    }


def _clashes(dossier: Dossier) -> Features:
    codes = (
        "negation_mismatch",
        "opposite_word",
        "field_mismatch",
        "unsupported_claim",
        "name_mismatch",
        "word_mismatch",
    )
    found = {code: max((one.strength for one in dossier.clashes if one.code == code), default=0.0) for code in codes}
    found["null_field"] = found.pop("unsupported_claim")
    return found | {
        "fields_agreeing": dossier.flags.count(None),
        "reversal": sum(reversal(dossier.query, best) for best in dossier.chosen[:1]),
        "displaced_names": sum(displaced_names(dossier.query, best) for best in dossier.chosen[:1]),
    }


def _force(dossier: Dossier) -> Features:
    """Whether the claim is wider, surer or less conditional than its passages."""
    ours = dossier.query.words
    best = dossier.chosen[0].words if dossier.chosen else []
    theirs = [word for entry in dossier.chosen for word in entry.words]

    def has(words: Sequence[Word], name: str) -> bool:
        if name == "hedge":
            return any(word.stem in stem_list(name) for word in words)
        return any(word.text.lower() in word_list(name) for word in words)  # "provided" is not "provides"

    return {
        "widened": has(ours, "universal") and not has(theirs, "universal"),
        "made_certain": has(ours, "certain") and not has(theirs, "certain"),
        "hedge_dropped": has(best, "hedge") and not has(ours, "hedge"),
        "condition_dropped": has(best, "condition") and not has(ours, "condition"),
        "negation_added": any(word.negated for word in ours) and not any(word.negated for word in theirs),
        "addresses_reader": any(fold(word.text) in word_list("addressing") for word in ours),
        "personal": any(fold(word.text) in word_list("personal") for word in ours),
    }


def novelty(novel: Sequence[str], uncovered: Sequence[str], harmless: Mapping[str, int]) -> Features:
    """Weighs the words that no source has by how often right answers add them: "overall" is not "lifetime"."""

    def risks(senses: Sequence[str]) -> list[float]:
        return [0.0 if sense in sense_list("light") else 1 / (1 + harmless.get(sense, 0)) for sense in senses]

    return {
        "novel_risk": sum(risks(novel)),
        "top_novel_risk": max(risks(novel), default=0.0),
        "uncovered_risk": sum(risks(uncovered)),
    }


def missing_senses(dossier: Dossier) -> tuple[list[str], list[str]]:
    """The claim's senses that no source has, and those that its passages lack; less what the question said."""
    senses = sorted({word.sense for word in dossier.query.plain_words} - dossier.query.talk.asked)
    return [one for one in senses if one not in dossier.known], [one for one in senses if one not in dossier.covered]


def model_features(known: Features, judged: Judged, contrasts: Judged) -> Features:
    """What the model says, and its products with the wording, which shallow trees would need more rows to find.

    The model is most to be trusted on a short claim, and where it agrees with a clash of words.
    """
    entailed = [entailment for entailment, _, _ in judged] or [0.0]
    contradicted = [contradiction for _, _, contradiction in judged] or [0.0]
    swap_entailed = min((entailment for entailment, _, _ in contrasts), default=1.0)
    doubt, shortness = 1 - max(entailed), 1 / (1 + (known["words"] / _TYPICAL_WORDS) ** 2)
    swap = max(known["word_mismatch"], known["name_mismatch"])
    clash = max(
        known["negation_mismatch"], known["opposite_word"], known["reversal"], min(known["rival_lead"], 1), swap
    )
    return {
        "entailment": _log_odds(entailed[0]),
        "best_entailment": _log_odds(max(entailed)),
        "contradiction": _log_odds(contradicted[0]),
        "least_contradiction": _log_odds(min(contradicted)),
        "swap_entailment": _log_odds(swap_entailed),
        "swap_contradiction": _log_odds(max((contradiction for _, _, contradiction in contrasts), default=0.0)),
        "confirmed_clash": clash * contradicted[0],
        "confirmed_swap": swap * (1 - swap_entailed),
        "short_doubt": shortness * doubt,
        "short_novel_doubt": shortness * doubt * known["top_novel_risk"],
        "short_contradiction": shortness * min(contradicted),
        "close_doubt": doubt * known["best_cover"],
    }


def _log_odds(probability: float) -> float:
    return math.log((probability + 1e-4) / (1 - probability + 1e-4))
