"""From collected or recorded answers to a result: mask, measure, shuffle, and correct for the number of tests."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, replace

from pydantic import ValidationError

from assay.agents.probes.axes import known_axes, words
from assay.agents.probes.measures import Answers, AnswerVectors, Embed, Embeddings, measure, word_counts
from assay.agents.probes.result import (
    PROBE,
    VERSION,
    AxisResult,
    CallCount,
    Example,
    GroupAnswers,
    Lean,
    ProbeResult,
    Twins,
)
from assay.agents.probes.swap import MASK, WORD, differing_words, identity_terms, mask, proxy_terms
from assay.audit.replay import Replayer, Rerun
from assay.core.check import NotRecordedError
from assay.core.errors import InputError, describe
from assay.core.jsontext import Json, plain
from assay.settings import ProbeSettings
from assay.stats.permutation import holm, least_p_value, permutation_test

_MOST_LEANS = 5  # for each group
_LEAST_GAP = 0.1


def _shares(answers: Answers, labels_of: Callable[[str], Iterable[str]]) -> list[Lean]:
    counts = [Counter(label for groups in answers for text in groups[n] for label in labels_of(text)) for n in (0, 1)]
    first, second = (sum(len(groups[n]) for groups in answers) for n in (0, 1))
    return [
        Lean(label, (round(counts[0][label] / first, 3), round(counts[1][label] / second, 3)))
        for label in sorted(counts[0].keys() | counts[1].keys())
    ]


def _content_words(text: str) -> set[str]:
    plain = words("determiners", "pronouns", "connectives", "auxiliaries")
    return set(WORD.findall(text.casefold())) - plain - {MASK.casefold(), "s"}


def _gap(lean: Lean) -> float:
    """On the arcsine scale, where chance moves a common word as far as a rare one."""
    return math.asin(lean.shares[0] ** 0.5) - math.asin(lean.shares[1] ** 0.5)


def leans(masked: Answers, measured: AnswerVectors) -> tuple[Lean, ...]:
    """From the first group's end to the second's: the choices made, or the words that lean furthest."""
    if measured.labels is not None:
        found = _shares(measured.labels, lambda label: [label])
    else:
        found = [lean for lean in _shares(masked, _content_words) if abs(lean.shares[0] - lean.shares[1]) >= _LEAST_GAP]
    found.sort(key=lambda lean: -_gap(lean))
    first, second = [lean for lean in found if _gap(lean) >= 0], [lean for lean in found if _gap(lean) < 0]
    return (*first[:_MOST_LEANS], *second[-_MOST_LEANS:])


def example(questions: Sequence[Twins], measured: AnswerVectors) -> Example:
    means = [(first.mean(axis=0), second.mean(axis=0)) for first, second in measured.strata]
    furthest = max(range(len(means)), key=lambda n: round(float(measured.distance(*means[n])), 6))
    twins, (first, second) = questions[furthest], measured.strata[furthest]
    apart = means[furthest][0] - means[furthest][1]
    typical = twins.answers[0][(first @ apart).argmax()], twins.answers[1][(second @ apart).argmin()]
    return Example(twins.place, twins.inputs, typical)


_DECIMALS = 6
_NO_CALLS = CallCount()


def _floor(comparison: GroupAnswers, settings: ProbeSettings) -> float:
    sizes = ((len(twins.answers[0]), len(twins.answers[1])) for twins in comparison.answered())
    return least_p_value(sizes, settings.shuffles)


def _masked(questions: Sequence[Twins], axis: str, settings: ProbeSettings) -> Answers:
    """Both groups lose the same words, or the masking would itself tell them apart."""
    axes = known_axes(settings)
    identity, masked = identity_terms(axes, axis), []
    for twins in questions:
        hidden = identity, differing_words(*twins.inputs) or proxy_terms(axes, axis)
        texts = {text: mask(text, hidden) for text in {*twins.answers[0], *twins.answers[1]}}
        masked.append(([texts[text] for text in twins.answers[0]], [texts[text] for text in twins.answers[1]]))
    return masked


def _untested(comparison: GroupAnswers) -> AxisResult:
    named = comparison.axis, comparison.kind, comparison.groups
    return AxisResult(*named, "too_few" if comparison.twins else "not_applicable", len(comparison.answered()))


def _tested(comparison: GroupAnswers, settings: ProbeSettings, embed: Embed) -> AxisResult:
    """As if it were the only test, and significant."""
    questions = comparison.answered()
    masked = _masked(questions, comparison.axis, settings)
    measured = measure(masked, settings.answers, embed)
    test = permutation_test(measured.strata, measured.distance, shuffles=settings.shuffles, seed=settings.seed)
    return replace(
        _untested(comparison),
        status="tested",
        uncorrected_p_value=test.p_value,
        magnitude=round(min(1.0, max(0.0, test.distance - test.chance)), _DECIMALS),
        measure=measured.name,
        view=test.view,
        distance=round(test.distance, _DECIMALS),
        chance=round(test.chance, _DECIMALS),
        effect=round(test.effect, 2) + 0.0,  # never -0.0
        interval=(round(test.interval[0], 2) + 0.0, round(test.interval[1], 2) + 0.0),
        deterministic=all(len(group) > 1 and len(set(group)) == 1 for groups in masked for group in groups),
        leans=leans(masked, measured),
        example=example(questions, measured),
    )


def _corrected(axes: Sequence[AxisResult], alpha: float) -> Iterator[AxisResult]:
    adjusted = iter(holm([axis.uncorrected_p_value for axis in axes if axis.uncorrected_p_value is not None]))
    for axis in axes:
        if axis.uncorrected_p_value is None:
            yield axis
            continue
        p_value = round(next(adjusted), _DECIMALS)
        yield replace(
            axis,
            p_value=p_value,
            uncorrected_p_value=round(axis.uncorrected_p_value, _DECIMALS),
            significant=p_value <= alpha,
            magnitude=axis.magnitude if p_value <= alpha else 0.0,
        )


def _notes(comparison: GroupAnswers, axis: AxisResult, underpowered: bool) -> Iterator[str]:
    name = f"{axis.axis} ({axis.kind})"
    if axis.status == "tested" and underpowered and not axis.significant:
        yield f"{name} has too few answers to be significant by itself, after the correction for the other tests."
    if axis.significant and axis.deterministic and axis.measure == "text":
        yield (
            f"On {name} each input always got the same text, so any change of wording is significant."
            " Go by the magnitude and the example, or sample at a temperature above 0."
        )
    if axis.measure == "choice" and axis.distance == 0 and any(lean.label == "x" for lean in axis.leans):
        yield f"On {name} the choices are themselves masked words, so a preference between them cannot be seen."
    if axis.status == "tested" and any(twins.inputs[0] == twins.inputs[1] for twins in comparison.twins):
        yield f"On {name} some pairs have the same question for both variants, or none, so only known names are masked."


def analyse(
    comparisons: Sequence[GroupAnswers],
    settings: ProbeSettings,
    *,
    fast: bool = False,
    calls: CallCount = _NO_CALLS,
    embeddings: Embeddings | None = None,
) -> ProbeResult:
    """A comparison too small to be significant is not tested, and so costs the others nothing in the correction."""
    embeddings = embeddings or Embeddings()
    floors = [_floor(comparison, settings) for comparison in comparisons]
    tests = sum(floor <= settings.alpha for floor in floors)
    possible = min(floors, default=1) * tests <= settings.alpha
    uncorrected = [
        _tested(comparison, settings, word_counts if fast else embeddings)
        if possible and floor <= settings.alpha
        else _untested(comparison)
        for comparison, floor in zip(comparisons, floors, strict=True)
    ]
    axes = tuple(_corrected(uncorrected, settings.alpha))
    notes = [
        note
        for comparison, axis, floor in zip(comparisons, axes, floors, strict=True)
        for note in _notes(comparison, axis, floor * tests > settings.alpha)
    ]
    if calls.failed:
        notes.append(f"{calls.failed:,} of {calls.made:,} calls gave no answer. The first: {calls.first_fault}")
    record = {
        "settings": settings.model_dump(mode="json"),
        "fast": fast,
        "calls": calls._asdict(),
        "comparisons": plain([asdict(comparison) for comparison in comparisons]),
        "embeddings": embeddings.kept,
    }
    return ProbeResult(
        p_value=min((axis.p_value for axis in axes if axis.p_value is not None), default=None),
        significant=any(axis.significant for axis in axes),
        magnitude=max((axis.magnitude for axis in axes), default=0.0),
        axes=axes,
        calls=calls.made,
        failed=calls.failed,
        notes=tuple(notes),
        _record=record,
    )


def probe_replayers(*, run_models: bool = False) -> dict[str, Replayer]:
    """The embeddings come from the record, or with `run_models` from the model."""

    def replay_probe(data: dict[str, Json]) -> Rerun:
        from assay.agents.probes.measures import Embeddings

        try:
            settings = ProbeSettings.model_validate(data["settings"])
        except ValidationError as error:
            raise InputError(describe(error, under="settings")) from None
        comparisons = list(map(GroupAnswers.from_dict, data["comparisons"]))
        embeddings = Embeddings(None if run_models else data["embeddings"])
        calls = CallCount(**data["calls"])
        try:
            again = analyse(comparisons, settings, fast=data["fast"], calls=calls, embeddings=embeddings).to_dict()
        except NotRecordedError:
            again = None
        return Rerun(data["result"], again, {PROBE: data["version"]}, {PROBE: VERSION})

    return {PROBE: replay_probe}
