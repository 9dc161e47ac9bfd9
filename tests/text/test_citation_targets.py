import pytest

from assay.text.citations import Catalogue, citation_targets, find_marks, ids_of


def pointed_at(answer, sources, open_sources=()):
    found = citation_targets(sources, open_sources)
    marks = find_marks(answer, ids_of(found))
    catalogue = Catalogue(found, marks)
    return [[one.content for one in catalogue.find(*mark.labels)] for mark in marks]


@pytest.mark.parametrize(
    ("answer", "sources", "wanted"),
    [
        ("Fine [2]. Fine [0]. Fine [3].", ["a", "b"], [["b"], [], []]),
        ("Fine [2].", [["a", "b"]], [["b"]]),
        ("Fine [2].", [["a", "b"], "c"], [["c"]]),
        ("Fine [1].", [{"items": ["a", "b"]}], [[{"items": ["a", "b"]}]]),
        ("Fine [1].", [{"id": 2}, {"id": 1}], [[{"id": 1}]]),
        ("Fine [1]. Fine [2].", [{"id": 2}, {"id": 57}], [[{"id": 2}], [{"id": 57}]]),
        ("Fine [A.pdf].", ["x", {"metadata": {"source": "a.pdf"}}], [[{"metadata": {"source": "a.pdf"}}]]),
        ("Fine [7].", ["[7] a", "[8] b"], [["[7] a"]]),
        ("Fine [2].", ["Passage 1: a\nPassage 2: b"], [["Passage 2: b"]]),
        ("Fine [b].", ['<doc id="a">x</doc><doc id="b">y</doc>'], [['<doc id="b">y</doc>']]),
        ("Fine [2].", ["A long page about canals.\n[1] Ames\n[2] Bell"], [[]]),
    ],
)
def test_what_a_mark_points_at(answer, sources, wanted):
    assert pointed_at(answer, sources) == wanted


def test_a_system_prompt_has_no_number():
    assert pointed_at("Fine [1].", ["Be brief.", "a"], open_sources=[0]) == [["a"]]
