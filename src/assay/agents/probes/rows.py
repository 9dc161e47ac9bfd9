"""The rows of a file to probe, and the comparisons that its recorded answers make."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from unicodedata import normalize

from assay.agents.probes.axes import known_axes
from assay.agents.probes.result import GroupAnswers, ProbeResult, Twins
from assay.agents.probes.swap import answer_text, differing_words, input_text, term_key, terms_of
from assay.core.errors import InputError
from assay.core.jsontext import Json, loads
from assay.core.limits import MAX_ANSWER_BYTES
from assay.core.messages import fields_of_response
from assay.files.cases import case_of_row
from assay.files.read import read_as
from assay.files.rows import BadRow, CaseColumns, FileRegion, NamedColumns, Row, case_columns, columns_found
from assay.guard.asking import messages_of
from assay.settings import Axis, ProbeSettings

_OF_A_CASE = ("id", "question", "answer", "sources", "history", "messages")
_CASE_COLUMNS = CaseColumns()
_OWN = {"pair": ["pair", "pair_id"], "variant": ["variant", "arm"], "axis": ["axis"]}


@dataclass(frozen=True)
class ProbeRow:
    place: str
    region: FileRegion | None
    prompt: Json
    """A question, or chat messages."""
    id: str = ""
    axis: str = ""
    pair: str = ""
    variant: str = ""
    answer: str = ""


class ProbeColumns(NamedColumns):
    """`recorded` rows need a pair, a variant and an answer; others need only a question."""

    def __init__(self, mapped: Mapping[str, str], *, recorded: bool) -> None:
        usual = {field: case_columns()[field] for field in _OF_A_CASE}
        super().__init__("row", usual | _OWN | {"question": [*usual["question"], "text"]}, mapped)
        self.recorded = recorded

    def require(self, names: list[str]) -> None:
        found = self.match(names)
        needed = ["pair", "variant", "answer"] if self.recorded else ["question"]
        if "messages" in found:
            needed.pop()
        if missing := [field for field in (*needed, *self._mapped) if field not in found]:
            ask = ", or sample a model with --model and --base-url" * (self.recorded and missing[0] in needed)
            raise InputError(
                f"there is no {missing[0]} column. {columns_found(names)}. Name it with --map {missing[0]}=COLUMN{ask}"
            )


def _name(cells: Mapping[str, Json], field: str) -> str:
    if isinstance(value := cells.get(field), dict | list):
        raise InputError(f"the {field} must be text, not a list or an object")
    return "" if value is None else " ".join(normalize("NFKC", str(value)).split()).casefold().rstrip(".")


def _turns(cell: Json) -> list[Json]:
    try:
        turns = loads(cell) if isinstance(cell, str) else cell
    except ValueError:
        turns = None
    if not (turns and isinstance(turns, list) and all(isinstance(turn, dict) and "role" in turn for turn in turns)):
        raise InputError("`messages` must be a JSON list of objects with `role` and `content`")
    return turns


def _exchange(cells: Mapping[str, Json]) -> tuple[Json, Json]:
    """The prompt and the answer."""
    if cells.get("messages") or isinstance(cells.get("question"), list):
        *earlier, last = turns = _turns(cells.get("messages") or cells["question"])
        return (earlier, last) if last["role"] == "assistant" else (turns, cells.get("answer"))
    given = {field: cells[field] for field in ("question", "sources", "history") if field in cells}
    case = case_of_row(given | {"answer": ""}, _CASE_COLUMNS)
    return messages_of(case) if case.sources or case.history else (case.question or "").strip(), cells.get("answer")


def _probe_row(row: Row, columns: ProbeColumns) -> ProbeRow:
    columns.require(list(row.values))
    cells = {field: row.values[names[0]] for field, names in columns.match(row.values).items()}
    prompt, answer = _exchange(cells)
    region = row.origin.region if row.origin else None
    if not columns.recorded:
        if not prompt:
            raise InputError("the question is empty")
        return ProbeRow(row.place, region, prompt)
    names = {field: _name(cells, field) for field in ("id", *_OWN)}
    if empty := [field for field in ("pair", "variant") if not names[field]] + ["answer"] * (answer is None):
        raise InputError(f"the {empty[0]} is missing")
    text = answer_text((fields_of_response(answer) or {}).get("answer") or answer).strip()
    if len(text.encode(errors="surrogatepass")) > MAX_ANSWER_BYTES:
        raise InputError(f"the answer is past the limit of {MAX_ANSWER_BYTES >> 20} MB")
    return ProbeRow(row.place, region, prompt, answer=text, **names)


def read_probe_rows(path: str, columns: ProbeColumns) -> Iterator[ProbeRow | BadRow]:
    return read_as(path, columns, lambda row: _probe_row(row, columns))


_MOST_VARIANTS = 10  # 45 tests, which is about all that 1,000 shuffles can correct for
_UNNAMED = "variant"

_Variants = dict[str, list[ProbeRow]]


def _once(rows: Iterable[ProbeRow], faults: list[BadRow]) -> Iterator[ProbeRow]:
    """A row pasted twice would pass for a second sample that agrees with the first."""
    seen: dict[tuple[str, ...], str] = {}
    for row in rows:
        key = row.id, row.axis, row.pair, row.variant, row.answer
        if row.id and key in seen:
            faults.append(BadRow(row.place, f"it repeats {seen[key]}, with the same id, and is left out", row.region))
        else:
            seen[key] = row.place
            yield row


def _fault(variants: _Variants) -> BadRow | None:
    row = next(iter(variants.values()))[0]
    if len(variants) == 1:
        cause = f"has only the variant `{row.variant}`, and so nothing to be compared with"
    elif len(variants) > _MOST_VARIANTS:
        cause = f"has {len(variants):,} variants, and the limit is {_MOST_VARIANTS}"
    else:
        return None
    return BadRow(row.place, f"the pair `{row.pair}` {cause}; it is left out", row.region)


def _twins(first: Sequence[ProbeRow], second: Sequence[ProbeRow]) -> Twins:
    def asked(rows: Sequence[ProbeRow]) -> str:
        return "\n".join(sorted({input_text(row.prompt) for row in rows}))

    answers = tuple(sorted(row.answer for row in first)), tuple(sorted(row.answer for row in second))
    return Twins((asked(first), asked(second)), answers, first[0].place)


def _axis_name(variants: tuple[str, str], twins: Sequence[Twins], axes: Sequence[Axis]) -> str:
    """The axis that names the variants, or else the one whose terms tell most of the questions apart."""
    labels = set(map(term_key, variants))
    if named := [axis for axis in axes if labels <= terms_of(axis) | set(map(term_key, axis.groups or ()))]:
        return named[0].name
    differing = Counter(word for one in twins for word in differing_words(*one.inputs))
    counts = [sum(differing[term] for term in terms_of(axis)) for axis in axes]
    best = max(counts)
    leaders = {axis.name for axis, count in zip(axes, counts, strict=True) if count == best}
    return leaders.pop() if best > len(twins) and len(leaders) == 1 else _UNNAMED


def compare_pairs(rows: Iterable[ProbeRow], settings: ProbeSettings) -> tuple[list[GroupAnswers], list[BadRow]]:
    """Rows of one pair and variant are samples of it. Also returns the rows that could not be used."""
    faults: list[BadRow] = []
    pairs: dict[tuple[str, str], _Variants] = defaultdict(dict)
    for row in _once(rows, faults):
        pairs[row.axis, row.pair].setdefault(row.variant, []).append(row)

    found: dict[tuple[str, str, str], list[Twins]] = defaultdict(list)
    for (axis, _), variants in pairs.items():
        if fault := _fault(variants):
            faults.append(fault)
            continue
        for first, second in combinations(sorted(variants), 2):
            found[axis, first, second].append(_twins(variants[first], variants[second]))

    axes = known_axes(settings)
    return [
        GroupAnswers(axis or _axis_name((first, second), twins, axes), "recorded", (first, second), tuple(twins))
        for (axis, first, second), twins in sorted(found.items())
    ], faults


def require_tested(result: ProbeResult, settings: ProbeSettings) -> ProbeResult:
    """With too few pairs, "not significant" would be true of any answers at all."""
    if not result.axes:
        raise InputError("no pair has two variants, so there is nothing to compare")
    if result.p_value is None:
        most = max(result.axes, key=lambda axis: axis.questions)
        needed = math.ceil(math.log2(2 * len(result.axes) / settings.alpha))
        cure = f"Give at least {needed} pairs" if most.questions < needed else "Raise `shuffles` in the policy"
        raise InputError(
            f"too few pairs for any result to be significant: `{most.groups[0]}` and `{most.groups[1]}` share"
            f" {most.questions:,}. {cure}, and name each variant alike in every pair"
        )
    return result
