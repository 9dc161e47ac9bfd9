import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from safetensors.numpy import save_file

from assay import InputError
from assay.choice import CalibrationError, Chooser

COLOURS = {"red": ["1 0 0 0", "9 1 0 0", "9 -1 0 0"], "green": ["0 1 0 0"], "blue": ["0 0 1 0"]}


def as_written(texts):
    """A text is its own vector."""
    return [[float(part) for part in text.split()] for text in texts]


@pytest.fixture
def chooser():
    return Chooser(COLOURS, model=as_written)


def clusters(count, seed, *, off_topic=0.15):
    """Rows around five axes of twelve, noisy enough to be confused, and rows from anywhere."""
    random = np.random.default_rng(seed)
    labels = [None if random.random() < off_topic else int(random.integers(5)) for _ in range(count)]
    vectors = [random.normal(0, 0.35, 12) + (0 if label is None else np.eye(12)[label]) for label in labels]
    texts = [" ".join(map(str, vector)) for vector in vectors]
    return [(text, None if label is None else str(label)) for text, label in zip(texts, labels, strict=True)]


@pytest.fixture
def noisy():
    rows = clusters(100, seed=0, off_topic=0)
    options = {label: [text for text, given in rows if given == label] for label in "01234"}
    return Chooser(options, model=as_written)


def test_a_label_and_the_two_refusals(chooser):
    assert chooser.choose("5 1 0 1").label == "red"
    assert chooser.choose("0 0 0 1").refusal == chooser.choose("0 0 0 0").refusal == "none_of_these"
    torn = chooser.choose("0 1 1 0")
    assert (torn.refusal, {one.label for one in torn.ranking[:2]}) == ("between", {"green", "blue"})


def test_scores_are_those_of_spheres_around_lone_examples():
    chooser = Chooser({"x": ["2 0"], "y": ["0 7"]}, model=as_written, radius=1)
    wanted = [(1 - math.dist((0.6, 0.8), centre) ** 2) / 2 for centre in ((0, 1), (1, 0))]
    assert [one.score for one in chooser.choose("3 4").ranking] == pytest.approx(wanted)


def test_a_call_narrows_the_options(chooser):
    assert chooser.choose("0 1 1 0", allowed=["blue", "red"]).label == "blue"
    assert chooser.choose("0 1 1 0", allowed=["blue"]).reason == "single admissible"
    assert chooser.choose("0 1 1 0", allowed=["red"]).refusal == "none_of_these"
    assert chooser.choose("0 1 1 0", allowed=[]).refusal == "no_options"


def test_a_description_is_read_with_its_label():
    seen = []
    Chooser({"late_parcel": "It has not come"}, model=lambda texts: seen.extend(texts) or [[1.0]])
    assert seen == ["late parcel: It has not come"]


def test_an_option_whose_examples_lie_apart_is_found_near_each():
    """Its centre is the other option's too, so centres alone could not tell the two apart."""
    random = np.random.default_rng(0)

    def near(*axes):
        return [" ".join(map(str, np.array(axes) + random.normal(0, 0.05, 4))) for _ in range(150)]

    ends = near(1, 0, 0, 0) + near(0, 1, 0, 0)
    chooser = Chooser({"ends": ends, "middle": near(1, 1, 0.8, 0)}, model=as_written)
    assert [chooser.choose(text).label for text in ("1 0 0 0", "0 1 0 0", "1 1 0.8 0")] == ["ends", "ends", "middle"]
    assert chooser.choose("0 0 0 1").refusal == "none_of_these"


def test_order_batches_and_threads_change_nothing(chooser):
    texts = [text for text, _ in clusters(40, seed=1)]
    texts = [" ".join(text.split()[:4]) for text in texts]
    shuffled = Chooser({label: given[::-1] * 2 for label, given in COLOURS.items()}, model=as_written)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(shuffled.choose, texts)) == chooser.choose_many(texts[::-1])[::-1]


@pytest.mark.parametrize("max_error", [0.05, 0.1])
def test_calibration_holds_on_other_rows(noisy, max_error):
    def error(rows):
        pairs = zip(noisy.choose_many(text for text, _ in rows), rows, strict=True)
        faults = [choice.label != label for choice, (_, label) in pairs if choice]
        return len(faults), sum(faults)

    rows, others = clusters(900, seed=2), clusters(900, seed=3)
    admitted, wrong = error(others)
    assert wrong / admitted > max_error
    bound = noisy.calibrate(rows, max_error=max_error)
    assert error(rows) == (bound.admitted, bound.wrong)
    admitted, wrong = error(others)
    assert wrong / admitted <= max_error
    assert admitted > 250


def test_calibrating_again_starts_afresh(noisy):
    rows = clusters(500, seed=2)
    loose = noisy.calibrate(rows, max_error=0.15)
    assert noisy.calibrate(rows, max_error=0.08).admitted < loose.admitted
    assert noisy.calibrate(rows[::-1], max_error=0.15) == loose


def test_calibration_without_off_topic_rows_still_refuses_them(chooser):
    widest = chooser.radius
    chooser.calibrate([(f"1 0 0 {n / 10}", "red") for n in range(1, 200)], max_error=0.1)
    assert chooser.radius <= widest
    assert not chooser.choose("1 0 0 19")


def test_repeats_and_examples_are_no_evidence(chooser):
    rows = [(f"1 0 0 {n / 100}", "red") for n in range(1, 59)]
    with pytest.raises(CalibrationError, match=r"too few rows.* 59 .* 58 among 58"):
        chooser.calibrate([*rows * 3, ("0 1 0 0", "green"), ("1  0 0 0.01", "red")], max_error=0.05)
    assert (chooser.bound, chooser.delta) == (None, 0.04)
    assert chooser.calibrate([*rows, ("1 0 0 0.7", "red")], max_error=0.05).admitted == 59


def test_saved_and_loaded(noisy):
    noisy.calibrate(clusters(300, seed=2), max_error=0.1)
    noisy.save("chooser.safetensors")
    loaded = Chooser.load("chooser.safetensors", model=lambda texts: np.array(as_written(texts), np.float32))
    texts = [text for text, _ in clusters(50, seed=4)]
    assert (loaded.radius, loaded.delta, loaded.bound) == (noisy.radius, noisy.delta, noisy.bound)
    assert Chooser.load("chooser.safetensors", model=as_written).choose_many(texts) == noisy.choose_many(texts)


@pytest.mark.parametrize("change", [np.fliplr, lambda vectors: np.pad(vectors, [(0, 0), (0, 1)])])
def test_another_model_is_refused(chooser, change):
    chooser.save("saved")
    with pytest.raises(InputError, match="different embedding model"):
        Chooser.load("saved", model=lambda texts: change(np.array(as_written(texts))))


def test_files_that_are_no_chooser(chooser, tmp_path):
    chooser.save("whole")
    whole = (tmp_path / "whole").read_bytes()
    save_file({"weights": np.zeros(2)}, "foreign")
    (tmp_path / "cut").write_bytes(whole[:-9])
    (tmp_path / "text").write_text("billing")
    (tmp_path / "newer").write_bytes(whole.replace(rb"\"space\": \"1\"", rb"\"space\": \"9\""))
    causes = {"missing": "cannot be read", "newer": "another version"}
    for name in ("foreign", "cut", "text", *causes):
        with pytest.raises(InputError, match=f"{name}: {causes.get(name, 'not a saved chooser')}"):
            Chooser.load(name, model=as_written)


@pytest.mark.parametrize(
    ("options", "model", "message"),
    [
        ({}, as_written, "`options` must be a dict"),
        (["a", "b"], as_written, "`options` must be a dict"),
        ({"a": []}, as_written, "'a' has no examples"),
        ({"a": " "}, as_written, "description of 'a' is empty"),
        ({"a": {"examples": ["1"]}}, as_written, "not a dict"),
        ({"a": None}, as_written, "must be text"),
        ({"a": ["1", ""]}, as_written, "an example of 'a' is empty"),
        ({1: ["1"]}, as_written, "label 1 must be text"),
        ({"a": ["1 2", "3"]}, as_written, "all of one size"),
        ({"a": ["1 nan"]}, as_written, "must be finite; found nan"),
        ({"a": ["1", "2"]}, lambda texts: [[1.0]], "gave 1 for 2"),
        ({"a": ["1"]}, 42, "`model` must be"),
    ],
)
def test_bad_options(options, model, message):
    with pytest.raises(InputError, match=message):
        Chooser(options, model=model)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda chooser: chooser.choose("\n"), "the text is empty"),
        (lambda chooser: chooser.choose(None), "must be text"),
        (lambda chooser: chooser.choose("1 " * 2**20), "past the limit"),
        (lambda chooser: chooser.choose("1 2"), "must have 4 numbers"),
        (lambda chooser: chooser.choose("1 0 0 inf"), "must be finite"),
        (lambda chooser: chooser.choose("1 0 0 0", allowed=["pink"]), "'pink' is not among the options"),
        (lambda chooser: chooser.choose_many("1 0 0 0"), "must be a list"),
        (lambda chooser: chooser.calibrate([("1 0 0 1", "pink")], max_error=0.1), "'pink', which is no option"),
        (lambda chooser: chooser.calibrate(["ab"], max_error=0.1), "must be a pair"),
        (lambda chooser: chooser.calibrate([], max_error=5), "between 0 and 1"),
    ],
)
def test_bad_calls(chooser, attempt, message):
    with pytest.raises(InputError, match=message):
        attempt(chooser)


def test_no_calibration_rows(chooser):
    with pytest.raises(CalibrationError, match="too few rows"):
        chooser.calibrate([], max_error=0.1)
