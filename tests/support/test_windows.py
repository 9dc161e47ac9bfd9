from hypothesis import given
from hypothesis import strategies as st

from assay.core.case import Turn
from assay.core.data import load_toml
from assay.support import trained
from assay.support.language import languages_of
from assay.support.windows import Hint, Reading, in_parts, size_of
from assay.text.document import Document
from assay.text.sources import Sources


def reading(answer, sources, question=""):
    return Reading(Document(answer), Sources.of(sources), [Turn(content=question)])


def hinted(part, hint):
    return "".join(letter for letter, hints in zip(part.text, part.hints, strict=True) if hints & hint)


def test_each_figure_is_hinted_by_where_it_could_come_from():
    read = reading("At $12 a day, 3 days cost $36, plus $9.", ["Parking is $12 a day, for up to 2 days."], "3 days?")
    window = read.window(read.answer.statements)
    kinds = (Hint.FIGURE_STATED, Hint.FIGURE_IN_TURNS, Hint.FIGURE_DERIVED, Hint.FIGURE_ABSENT)
    assert [hinted(window.said[0], kind) for kind in kinds] == ["$12 a day", "3 days", "$36", "$9"]
    assert hinted(window.premise, Hint.USERS_IS_MORE) == "2 days"
    assert hinted(window.premise, Hint.USER) == " User: 3 days?"


def test_the_passage_of_each_statement_is_found_in_a_long_source():
    source = " ".join(f"Locker {number} holds {number + 5000} parcels." for number in range(2, 2_000))
    read = reading("Locker 7 holds 5007 parcels. Locker 1999 holds 6999 parcels.", [source])
    window = read.window(read.answer.statements)
    assert window.is_partial
    assert size_of(window.premise.text) < 1_000
    assert all(statement.text in window.premise.text for statement in read.answer.statements)


PIECES = [
    "Yes",
    "fee",
    ". ",
    "\n- ",
    "\n| a | b |\n|---|---|\n",
    "|",
    "$5",
    "May 3",
    "```\n",
    "退",
    "\ud800",
    "word " * 60,
]
TEXT = st.lists(st.sampled_from(PIECES), max_size=20).map(" ".join)


@given(TEXT, TEXT)
def test_every_statement_is_read_once_and_every_passage_is_where_the_window_says(answer, source):
    read = reading(answer, [source, {"key": source, "list": [{"fee": 1}, None]}], source)
    windows = [read.window(part) for part in in_parts(read.answer.statements)]
    assert [statement for window in windows for statement in window.statements] == read.answer.statements
    for window in windows:
        assert all(len(part.text) == len(part.hints) for part in (window.premise, *window.said))
        assert all(said.text.endswith(one.text) for said, one in zip(window.said, window.statements, strict=True))
        assert all(window.premise.text[start:end].endswith(one.text) for one, (start, end) in window.passages)


def test_languages_are_those_of_the_answer_and_its_sources():
    english = "Unused items can be returned within 30 days."
    assert languages_of(reading("Yes.", [english])) == {"en"}
    assert languages_of(reading("Sie können es innerhalb von 30 Tagen zurückgeben.", [english])) == {"de", "en"}
    assert languages_of(reading("30日以内なら返品できます。", [{"days": 30}])) == {"ja"}
    assert languages_of(reading("Palautus on mahdollinen 30 päivän ajan.", [english])) == {"fi", "en"}


def test_each_calibration_is_that_of_the_weights_beside_it():
    calibration = load_toml(trained.__file__, "weights/calibration.toml")
    for checkpoint, name in trained.CHANGES.items():
        assert calibration[name]["version"] == trained.version_of(trained.change_of(checkpoint))
