from collections import Counter
from pathlib import Path

import pytest

from assay import AssayError, InputError, Policy
from assay.checks.style import RULES
from assay.compare import Arm, arms, compare
from assay.compare.arms import ATTEMPTS, write_arms
from assay.compare.pairs import read_prompts
from assay.core.data import load_toml
from assay.models.replies import Reply
from assay.models.reply_cache import ReplyCache
from assay.repair import ScriptedModel

HEDGES = Policy(checks={"style": {"floor": False, "hedges": True}})
CLEAN, HEDGED = "The ferry left the quay at six.", "The ferry perhaps left the quay today."
LONG = "The ferry left the quay at six with nine cars, two vans and a horse on its deck."


def generate_arms(old, new, prompts=None, *, policy=None, attempts=ATTEMPTS, seed=0, resume_in=None):
    options = {"policy": policy, "attempts": attempts, "seed": seed, "replies": ReplyCache(resume_in)}
    return write_arms({"old": old, "new": new}, read_prompts(prompts), **options)


def generate(old, new, prompts=("Write.",), **options):
    old, new = ScriptedModel(old), ScriptedModel(new)
    return generate_arms(Arm(old), Arm(new), prompts, policy=HEDGES, **options), new.calls


def test_twenty_prompts_ship_in_three_registers():
    prompts = read_prompts()
    assert Counter(prompt.extra["register"] for prompt in prompts) == {"technical": 7, "narrative": 7, "polemic": 6}
    assert len({prompt.question for prompt in prompts}) == 20


def test_a_users_prompts_come_from_a_table_or_from_lines():
    Path("set.csv").write_text("Prompt,Register,Answer\nWhy?,Polemic,Stale\nHow?,,\n")
    Path("set.txt").write_text("\ufeffWhy?\r\n\r\nHow?\r\n", encoding="utf-8")
    Path("sheet.txt").write_text("ID\tPrompt\r\n1\tWhy?\r\n2\tHow?\r\n", encoding="utf-16")
    Path("column.txt").write_text("Question\nWhy?\nHow?\n")
    for name in ("set.csv", "set.txt", "sheet.txt", "column.txt"):
        assert [(prompt.question, prompt.answer) for prompt in read_prompts(name)] == [("Why?", ""), ("How?", "")]
    assert read_prompts("set.csv", columns={"reference": "Answer"})[0].reference == "Stale"
    Path("other.csv").write_text("id,topic\n1,Why?\n")
    with pytest.raises(InputError, match="--map question=COLUMN"):
        read_prompts("other.csv")


def test_a_line_that_has_a_columns_name_in_it_is_still_a_prompt():
    lines = ["Why, and how?", "Define these: input, output, query", "Question, or answer?", "Then, why not?"]
    Path("set.txt").write_text("\n".join(lines))
    assert [prompt.question for prompt in read_prompts("set.txt")] == lines


def test_a_logged_conversation_is_asked_again_without_its_answer():
    turns = [("user", "Hello."), ("assistant", "Hi."), ("user", "Why?"), ("assistant", "Stale.")]
    _, calls = generate(CLEAN, CLEAN, [{"messages": [{"role": role, "content": text} for role, text in turns]}])
    assert [turn["content"] for turn in calls[0]] == ["Hello.", "Hi.", "Why?"]


def test_briefs_rotate_by_the_prompts_place():
    model = ScriptedModel(CLEAN)
    arm = Arm(model, system="Be brief.", briefs=["One.", "Two."])
    generate_arms(Arm(ScriptedModel(CLEAN)), arm, ["c", "b", "a"], attempts=1)
    asked = [(system["content"], user["content"]) for system, user in model.calls]
    assert asked == [("Be brief.\n\nOne.", "c"), ("Be brief.\n\nTwo.", "b"), ("Be brief.\n\nOne.", "a")]


def test_a_passage_under_the_floor_is_written_again():
    [pair], calls = generate(CLEAN, [HEDGED, CLEAN])
    assert (pair.new.answer, pair.old.extra["attempts"], pair.new.extra["attempts"]) == (CLEAN, 1, 2)
    assert "Do not hedge." in calls[1][-1]["content"]


def test_each_rule_of_the_floor_has_its_advice():
    assert load_toml(arms.__file__, "requests.toml")["advice"].keys() == RULES.keys()


def test_an_unmatched_passage_is_written_again_to_the_old_ones_length():
    [pair], calls = generate(CLEAN, [LONG, CLEAN])
    assert pair.new.answer == CLEAN
    assert "about 7 words" in calls[1][-1]["content"]


def test_at_the_cap_the_best_draft_stands():
    [pair], calls = generate(CLEAN, [HEDGED, LONG, Reply(text=CLEAN, status="cut_off"), CLEAN])
    assert (pair.new.answer, len(calls)) == (LONG, 3)


def test_an_answer_that_checks_judge_gets_one_try_and_never_sees_the_reference():
    prompt = {"question": "How many?", "reference": "4711"}
    pairs, calls = generate("It is 4711.", [Reply(text="It is 4711.", status="cut_off")], [prompt])
    assert calls == [[{"role": "user", "content": "How many?"}]]
    [regression] = compare([pairs[0].old], [pairs[0].new]).to_dict()["checks"]["regressions"]
    assert regression["new"]["reason"] == "reply_cut_off"


def test_the_old_arm_may_be_a_frozen_file():
    rows = [{"id": "p", "question": "Write.", "answer": HEDGED}]
    [pair] = generate_arms(rows, Arm(ScriptedModel(CLEAN)), rows, policy=HEDGES)
    assert (pair.old.answer, pair.new.answer) == (HEDGED, CLEAN)
    with pytest.raises(InputError, match="the old arm has no row for `narrative-1`"):
        generate_arms(rows, Arm(ScriptedModel(CLEAN)))


def test_a_stopped_run_resumes_and_pays_for_no_reply_twice():
    prompts = ["a", "b", "c"]
    with pytest.raises(AssayError, match=r"the new arm, on `b`.*run it again to resume"):
        generate(CLEAN, [HEDGED, CLEAN, HEDGED, ConnectionError()], prompts, resume_in="kept")
    with next(Path("kept").iterdir()).open("a") as file:
        file.write('\n["half a line')
    pairs, calls = generate([CLEAN], CLEAN, prompts, resume_in="kept")
    assert (len(calls), [pair.new.extra["attempts"] for pair in pairs]) == (2, [2, 2, 1])
    assert len(generate(CLEAN, CLEAN, prompts, resume_in="kept", seed=1)[1]) == 3


def test_a_passage_that_the_floor_cannot_judge_is_paid_for_once():
    french = "Le bac a quitté le quai à six heures, et nous ne sommes pas encore dans la ville avec les autres."
    assert len(generate(french, french)[1]) == 1


def test_a_frozen_arm_gives_its_references_before_any_call():
    frozen, model = [{"id": "p", "answer": "4", "reference": "4"}], ScriptedModel(HEDGED)
    with pytest.raises(InputError, match="two different references"):
        generate_arms(frozen, Arm(model), [{"id": "p", "question": "How many?", "reference": "5"}])
    assert not model.calls
    generate_arms(frozen, Arm(model), [{"id": "p", "question": "How many?"}], policy=HEDGES)
    assert len(model.calls) == 1


def test_after_a_change_only_what_changed_is_asked_again():
    def asked(prompts, system):
        old, new = ScriptedModel(CLEAN), ScriptedModel(CLEAN)
        generate_arms(Arm(old), Arm(new, system=system), prompts, attempts=1, resume_in="kept")
        return [[call[-1]["content"] for call in model.calls] for model in (old, new)]

    assert asked(["a", "b"], "One.") == [["a", "b"], ["a", "b"]]
    assert asked(["c", "a"], "One.") == [["c"], ["c"]]
    assert asked(["c", "a"], "Two.") == [[], ["c", "a"]]
