import json

import pytest

from assay.text.passages import passages_of

ORDER = {"status": "shipped", "giftWrap": False, "is_paid": True, "eta": None, "a/b": [{"name": "Mug", "qty": 2}]}


@pytest.mark.parametrize("source", [ORDER, json.dumps(ORDER)])
def test_fields_are_read_as_sentences_with_pointers(source):
    assert [(passage.evidence().path, passage.reading()) for passage in passages_of(source, 0)] == [
        ("/status", "The status is shipped."),
        ("/giftWrap", "It has no gift wrap."),
        ("/is_paid", "It is paid."),
        ("/eta", "The eta is unknown."),
        ("/a~1b/0/name", "The a/b name is Mug."),
        ("/a~1b/0/qty", "The a/b Mug qty is 2."),
    ]


def test_text_that_only_starts_like_json_is_prose():
    (passage,) = passages_of("[1] Returns are free.", 3)
    assert passage.evidence().model_dump() == {"source": 3, "span": [0, 21]}


def test_an_answer_in_a_source_keeps_its_question():
    assert passages_of("Do you ship abroad? No.", 0)[-1].reading() == "Do you ship abroad? No."
