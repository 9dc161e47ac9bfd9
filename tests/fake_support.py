"""A stand-in for the trained model, for tests of what happens after a refusal."""

import re

import pytest

from assay.support.scorer import Support, score


def _score(reading, context, model):
    """With `fast`, a claim whose figure no source has is unsupported. The real scorer only doubts it."""
    given = set(re.findall(r"\d+", str([source.content for source in reading.sources.each])))

    def judged(support):
        is_invented = support.doubt and not given.issuperset(re.findall(r"\d+", support.statement.text))
        return Support(support.statement, unsupported=1.0, basis="entailment") if is_invented else support

    return [judged(support) for support in score(reading, context, model)]


@pytest.fixture(autouse=True)
def refusing_invented_figures(monkeypatch):
    monkeypatch.setattr("assay.checks.grounding.answer.score", _score)
