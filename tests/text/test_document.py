import pytest

from assay import AssayError, Case, Context
from assay.text.document import Document, TextCache
from assay.text.sources import Sources

SOURCES = ["Shipping is free. Returns take 30 days.", {"name": "Lamp", "weight_kg": 2}]


def test_a_document_gives_spans_in_its_own_text():
    text = "# Returns\n- You have **30 days** [1].\n- It costs $5."
    document = Document(text)
    assert [one.role for one in document.statements] == ["heading", "item", "item"]
    assert [text[slice(*fact.span)] for fact in document.facts] == ["30 days", "$5"]


def test_sources_give_facts_and_find_passages():
    sources = Sources.of(SOURCES)
    assert [(passage.source, fact.text) for passage, fact in sources.facts] == [(0, "30 days"), (1, "2 kg")]
    assert [one.passage.text for one in sources.search("How long does a return take?")] == ["Returns take 30 days."]
    assert sources.search("its weight")[0].passage.path == "/weight_kg"
    assert sources.search("otters") == []


def test_a_context_parses_once():
    context = Context(case=Case(answer="You have 30 days.", sources=SOURCES))
    assert context.answer is context.answer
    assert context.sources is context.sources


def test_a_later_step_reuses_the_sources_that_came_before():
    cache = TextCache()
    first = cache.sources(SOURCES)
    later = cache.sources([SOURCES[0], dict(SOURCES[1]), "More."])
    assert later.each[:2] == first.each
    assert cache.sources([SOURCES[0], {"name": "Lamp", "weight_kg": 3}]).facts[-1][1].value == 3


def test_a_context_without_a_case_says_so():
    with pytest.raises(AssayError, match="Context\\(case=case\\)"):
        _ = Context().answer
