"""The passages of a case's sources that are worth showing to a chat model."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence

from assay.core.verdict import Evidence
from assay.text.citations import Catalogue, CitationTarget, find_marks
from assay.text.passages import Passage
from assay.text.sources import Sources

_MOST_QUERIES = 50


def passage_at(sources: Sources, evidence: Evidence) -> Passage | None:
    """The passage in which the evidence begins."""
    if not 0 <= evidence.source < len(sources):
        return None
    passages = [one for one in sources.each[evidence.source].passages if one.path == evidence.path]
    after = bisect_right(passages, evidence.span[0] if evidence.span else 0, key=lambda passage: passage.start)
    return passages[max(after - 1, 0)] if passages else None


def best_passages(sources: Sources, queries: Sequence[str], most: int, first: Iterable[Evidence] = ()) -> list[Passage]:
    """Those that `first` points into, then each query's best in turn; in the order of the sources."""
    if len(sources.passages) <= most:
        return sources.passages
    rankings = [sources.search(query, most) for query in queries[:_MOST_QUERIES]]
    in_turn = [ranking[rank].passage for rank in range(most) for ranking in rankings if rank < len(ranking)]
    pointed = [passage for evidence in list(first)[:most] if (passage := passage_at(sources, evidence))]
    chosen = list(dict.fromkeys([*pointed, *in_turn]))[:most]
    return sorted(chosen, key=lambda passage: (passage.source, passage.start, passage.path or ""))


def citation_labels(sources: Sources, passages: Sequence[Passage], answer: str) -> list[str | None]:
    """For each passage, the label by which the answer would cite it."""
    catalogue = Catalogue(sources.targets, find_marks(answer, sources.ids))
    holders = ([target for target in sources.targets if _holds(target, passage)] for passage in passages)
    return [catalogue.label(max(some, key=lambda target: target.start)) if some else None for some in holders]


def _holds(target: CitationTarget, passage: Passage) -> bool:
    is_inside = f"{passage.path or ''}/".startswith(f"{target.path}/")
    return target.source == passage.source and target.start <= passage.start and is_inside
