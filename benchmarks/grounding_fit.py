"""Rebuilds the weights of `grounding` from the groups that are not held out."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from assay.checks.grounding import Grounding
from assay.checks.grounding.assess import Reader, assess_by_rule
from assay.checks.grounding.estimate import WEIGHTS
from assay.checks.grounding.evidence import Dossier
from assay.checks.grounding.features import Judged, features, missing_senses, model_features, novelty
from assay.checks.grounding.index import Index
from assay.checks.grounding.query import Conversation, Query, overlaps
from assay.text.claims import asserted, claims
from benchmarks.common import held_out
from benchmarks.grounding_data import OWN, CachedContext, Row, case_of, labelled_sets

DECAY = 0.6
# One-word faults are rare in the public sets and common in use, and BEGIN's many rows are much alike.
SET_WEIGHTS = {OWN: 5.0, "summedits": 1.5, "wice": 2.0, "begin_wow": 0.7}
MIN_GROUPS = 2
# More evidence against a claim never raises its probability, nor does more for it lower it.
RISING = {
    "best_cover",
    "cover",
    "near_cover",
    "source_cover",
    "pair_cover",
    "worst_part_cover",
    "entailment",
    "best_entailment",
}
RISING |= {"figures_borne", "figures_derived", "fields_agreeing", "swap_entailment"}
FREE = {"addresses_reader", "words", "is_heading", "passages", "figures_loose"}


@dataclass
class Example:
    """One claim. `right` is None where its answer is wrong and the label does not say which claim is."""

    dataset: str
    row: Row
    span: tuple[int, int]
    right: bool | None
    missing: tuple[list[str], list[str]]
    features: dict[str, float]
    readings: tuple[Judged, Judged]
    judged: dict[str, float] = field(default_factory=dict)


def _label(row: Row, span: tuple[int, int], claim_count: int) -> bool | None:
    if row["right"]:
        return True
    faults = [(start, end) for start, end, _ in row.get("wrong_spans", ())]
    if (start := row["answer"].find(row.get("fault") or "\0")) >= 0:
        faults.append((start, start + len(row["fault"])))
    if faults:
        return not any(overlaps(span, fault) for fault in faults)
    return False if claim_count == 1 else None


def examples_of(dataset: str, row: Row, reader: Reader) -> Iterator[Example]:
    case = case_of(row)
    index, talk = Index(case.sources or ()), Conversation(case.question, case.history)
    found = claims(row["answer"], talk.question)
    found = [claim for claim in found if claim.role not in ("yes", "no")] or list(asserted(found, talk.question))
    for claim in found:
        dossier = Dossier(Query(claim, talk), index)
        if assess_by_rule(dossier) is None:
            right, readings = _label(row, claim.span, len(found)), reader.read(dossier)
            yield Example(dataset, row, claim.span, right, missing_senses(dossier), features(dossier), readings)


def harmless_words(examples: list[Example]) -> dict[str, int]:
    """For each sense, in how many groups a right claim adds it to its sources.

    An example's own group is left out of the counts that it is given, as it would be for a new case.
    """
    groups: dict[str, set[str]] = defaultdict(set)
    for example in examples:
        for sense in example.missing[0] if example.right else ():
            groups[sense].add(example.row["group"])
    for example in examples:
        counts = {sense: len(groups[sense] - {example.row["group"]}) for sense in example.missing[1]}
        example.features |= novelty(*example.missing, {sense: n for sense, n in counts.items() if n >= MIN_GROUPS})
        example.judged = model_features(example.features, *example.readings)
    return {sense: len(seen) for sense, seen in sorted(groups.items()) if len(seen) >= MIN_GROUPS}


def table(examples: Iterable[Example], names: list[str]) -> np.ndarray:
    return np.array([[(one.features | one.judged)[name] for name in names] for one in examples], dtype=float)


def _chance_right(examples: list[Example], predicted: np.ndarray) -> np.ndarray:
    """The labels, with the blame for a wrong answer shared among its claims as the last fit suggests."""
    all_right: dict[int, float] = defaultdict(lambda: 1.0)
    for example, chance in zip(examples, predicted, strict=True):
        all_right[id(example.row)] *= chance
    return np.array(
        [
            1 - (1 - chance) / (1 - all_right[id(one.row)]) if one.right is None else float(one.right)
            for one, chance in zip(examples, predicted, strict=True)
        ]
    ).clip(0, 1)


def fit(examples: list[Example], names: list[str]) -> HistGradientBoostingClassifier:
    values, count = table(examples, names), len(examples)
    weight = np.array([SET_WEIGHTS.get(example.dataset, 1.0) for example in examples])
    directions = [0 if name in FREE else 1 if name in RISING else -1 for name in names]
    predicted = np.full(count, 0.5)
    for _ in range(2):
        right = _chance_right(examples, predicted)
        weights = np.r_[weight * right, weight * (1 - right)]
        used = weights > 0
        forest = HistGradientBoostingClassifier(
            max_iter=200, learning_rate=0.06, max_depth=4, max_leaf_nodes=10, min_samples_leaf=20, l2_regularization=10,
            max_features=0.3, monotonic_cst=directions, early_stopping=False, random_state=0,
        )  # fmt: skip
        forest.fit(np.r_[values, values][used], np.repeat([1, 0], count)[used], sample_weight=weights[used])
        predicted = forest.predict_proba(values)[:, 1]
    return forest


def _tree(nodes: np.ndarray, place: int = 0) -> list | float:
    node = nodes[place]
    if node["is_leaf"]:
        return round(float(node["value"]), 4)
    split = [int(node["feature_idx"]), round(float(node["num_threshold"]), 4)]
    return [*split, _tree(nodes, node["left"]), _tree(nodes, node["right"])]


def exported(examples: list[Example], names: list[str]) -> dict:
    forest = fit(examples, names)  # scikit-learn has no public view of these trees
    trees = [_tree(tree.nodes) for (tree,) in forest._predictors]
    return {"features": names, "base": round(forest._baseline_prediction.item(), 4), "trees": trees}


def write_weights(examples: list[Example]) -> None:
    harmless = harmless_words(examples)
    plain, judged = list(examples[0].features), list(examples[0].judged)
    forests = {"with_model": exported(examples, plain + judged), "without_model": exported(examples, plain)}
    WEIGHTS.write_text(json.dumps({"decay": DECAY, **forests, "harmless": harmless}, separators=(",", ":")) + "\n")


def main() -> None:
    check = Grounding()
    reader = Reader(CachedContext(), check.model, check.provider)
    examples = [
        example
        for dataset, rows in labelled_sets().items()
        for row in rows
        if not held_out(row) and row["right"] is not None
        for example in examples_of(dataset, row, reader)
    ]
    write_weights(examples)
    print(f"Fitted on {len(examples):,} claims:", dict(Counter(example.dataset for example in examples)))


if __name__ == "__main__":
    main()
