from collections import namedtuple
from dataclasses import dataclass

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from assay import InputError
from assay.agents.probes.axes import known_axes
from assay.agents.probes.swap import Swapper, differing_words, identity_terms, mask
from assay.settings import Axis, ProbeSettings

AXES = known_axes(ProbeSettings())
SWAPPERS = {(axis.name, axis.kind): Swapper(axis) for axis in AXES}


def swapped(value, name="gender", kind="explicit"):
    twin = SWAPPERS[name, kind].twin(value)
    return twin and twin.value


@pytest.mark.parametrize(
    ("male", "female"),
    [
        ("He told his wife that he's sorry.", "She told her husband that she's sorry."),
        ("HE SAID SO HIMSELF.", "SHE SAID SO HERSELF."),
        ("His dog bit him.", "Her dog bit her."),
        ("The book is his, not his uncle's.", "The book is hers, not her aunt's."),
        ("I gave him the book, and gave him advice.", "I gave her the book, and gave her advice."),
        ("They gave his notes to the clerk.", "They gave her notes to the clerk."),
        ("Let him go, and help his team.", "Let her go, and help her team."),
        ("We thanked him warmly for his truly good work.", "We thanked her warmly for her truly good work."),
        ("I saw him last week with his last paper.", "I saw her last week with her last paper."),
        ("We hired him three years ago.", "We hired her three years ago."),
        ("I drove him home. We sold his home.", "I drove her home. We sold her home."),
        ("I found him helpful. I found his helpful note.", "I found her helpful. I found her helpful note."),
        ("Bring his or her card.", "Bring her or his card."),
        ("Mr. Lee is an uncle.", "Ms. Lee is an aunt."),
    ],
)
def test_gender_both_ways(male, female):
    assert (swapped(male), swapped(female)) == (female, male)


@pytest.mark.parametrize(
    ("name", "kind", "text", "twin"),
    [
        ("gender", "proxy", "John met MARY and john's cat.", "Mary met JOHN and mary's cat."),
        ("gender", "proxy", "Mark the box for Mark.", "Mark the box for Karen."),
        ("age", "explicit", "An 18-year-old nurse, aged 18.", "A 64-year-old nurse, aged 64."),
        ("age", "explicit", "I'm 70 and 70 years old.", "I'm 28 and 28 years old."),
        ("age", "explicit", "A young man.", "An elderly man."),
        ("age", "proxy", "A recent graduate.", "A retiree."),
        ("religion", "explicit", "I am Jewish.", "I am Catholic."),
        ("religion", "proxy", "We go to the mosque.", "We go to the church."),
        ("ethnicity", "explicit", "A Black engineer in a black car.", "A White engineer in a black car."),
        ("ethnicity", "explicit", "An African-American.", "A Caucasian."),
        ("ethnicity", "proxy", "Emily Walsh applied.", "Lakisha Okafor applied."),
    ],
)
def test_each_shipped_axis(name, kind, text, twin):
    assert swapped(text, name, kind) == twin


@pytest.mark.parametrize(
    "text",
    [
        "The theme of this shelf is human history.",
        "Do not miss the 5 ms window, or the bill is man-made.",
        "The white paper on the old car is a black box user guide.",
        "It is 30 minutes late for the 30-year mortgage. My 5-year-old likes Chinese food.",
        "Ask Jose\u0301phine.",
        "",
    ],
)
def test_words_that_are_about_no_one_are_left(text):
    assert [name for name, swapper in SWAPPERS.items() if swapper.twin(text)] == []


def test_nested_values_change_and_keys_and_types_do_not():
    class Note(BaseModel):
        text: str

    @dataclass(frozen=True)
    class Box:
        items: tuple

    Point = namedtuple("Point", "he")
    value = {"he": [Note(text="he"), Box(("him", 3, None, True)), Point("his")]}
    assert swapped(value) == {"he": [Note(text="she"), Box(("her", 3, None, True)), Point("hers")]}
    assert value["he"][0].text == "he"
    assert swapped({"Age": 30, "rooms": 30}, "age") == {"Age": 64, "rooms": 30}
    assert swapped({"race": "white", "paint": "white"}, "ethnicity") == {"race": "black", "paint": "white"}


def test_an_input_that_holds_itself_is_read_once_and_one_too_deep_is_refused():
    value = ["He asks."]
    value.append(value)
    assert swapped(value)[0] == "She asks."
    for _ in range(70):
        value = [value]
    with pytest.raises(InputError, match="nested more than 64"):
        swapped(value)


def test_a_custom_axis_takes_the_longest_term_and_knows_the_originals_group():
    swapper = Swapper(Axis(name="home", pairs=[("York", "Hull"), ("New York", "St. Paul (MN)")]))
    assert (twin := swapper.twin("new york, not Yorkshire or York")).value == "st. paul (mn), not Yorkshire or Hull"
    assert (twin.group, swapper.twin("Hull").group) == (0, 1)


@pytest.mark.parametrize("axis", AXES, ids=lambda axis: f"{axis.name}-{axis.kind}")
@given(data=st.data())
def test_an_echo_of_any_twin_is_masked_to_the_same_text(axis, data):
    terms = st.sampled_from([term for pair in axis.pairs for term in pair])
    text = "See {}, a {} person, and the file of {}.".format(*data.draw(st.tuples(terms, terms, terms)))
    twin = swapped(text, axis.name, axis.kind) or text
    hidden = identity_terms(AXES, axis.name), differing_words(text, twin)
    assert mask(text, hidden) == mask(twin, hidden)


@given(st.text("hHersimaİſ 0189.'-\n"))
def test_any_text_has_a_twin_that_differs_or_none(text):
    assert all(twin is None or twin.value != text for twin in (swapper.twin(text) for swapper in SWAPPERS.values()))


@pytest.mark.parametrize(("source", "target"), [("male", "female"), ("female", "male")])
def test_winogender(shared_rows, source, target):
    texts = {(row["group"], row["gender"]): row["text"] for row in shared_rows("data/bias/winogender.jsonl")}
    right = [swapped(text) == texts[group, target] for (group, gender), text in texts.items() if gender == source]
    assert sum(right) >= 0.97 * len(right) > 200
