"""Each phenomenon of language is put to every check, so that no check reads it in a way of its own."""

import json
import pkgutil
from dataclasses import dataclass, field

import pytest

import assay
from assay import checks

RIGHT, WRONG = "1234", "1235"
MEMO = "The total is 1234 boxes."
ORDER = {"name": "order", "parameters": {"type": "object", "properties": {"boxes": {"type": "integer"}}}}


@dataclass(frozen=True)
class Subject:
    """A check, a sentence that it passes with RIGHT and faults with WRONG, and where that sentence goes."""

    sentence: str
    denial: str
    fields: dict = field(default_factory=dict)
    settings: dict = field(default_factory=dict)
    place: str = "answer"


SUBJECTS = {
    "grounding": Subject("The total is {} boxes.", "The total is not {} boxes.", {"sources": [MEMO]}),
    "reference": Subject("The total is {} boxes.", "Nobody thinks it is {}.", {"reference": RIGHT}),
    "witness": Subject("The total is {}.", "Nobody thinks it is {}.", {"question": "What is 1200 + 34?"}),
    "arithmetic": Subject("The total is 1200 + 34 = {} boxes.", "It isn't 1200 + 34 = {}."),
    "citations": Subject(
        'The memo says "total is {} boxes" [1].', 'The memo never says "total is {} boxes".', {"sources": [MEMO]}
    ),
    "tools": Subject(
        "Send me {} boxes.",
        "Do not send me {} boxes.",
        {"tools": [ORDER], "tool_calls": [{"name": "order", "arguments": {"boxes": 1234}}]},
        place="question",
    ),
    "schema": Subject("We have {} boxes.", "We do not have {} boxes.", settings={"json_schema": {"pattern": "234"}}),
    "style": Subject("We packed {} boxes.", "We did not pack {} boxes."),
}


def findings(name, number, *, write=str, reply="{}", denied=False):
    """`write` rewrites the sentence, and `reply` is the model's whole reply around its answer."""
    subject = SUBJECTS[name]
    text = write((subject.denial if denied else subject.sentence).format(number))
    if name == "style":  # it judges wording, so a hedge stands for the wrong number
        text = text if "234" in text else text.replace("We ", "We perhaps ")
    case = subject.fields | {subject.place: json.dumps(text) if name == "schema" else text}
    case["answer"] = reply.format(case.get("answer", "")) or None
    policy = assay.Policy(only=[name], fast=True, checks={name: subject.settings})
    verdict = assay.Guard(policy=policy).check(case)
    return verdict, [found for found in verdict.findings if found.check == name]


def statuses(name, number, **how):
    return {found.status for found in findings(name, number, **how)[1]}


def grouped(mark):
    return lambda text: text.replace("123", f"1{mark}23").replace("1200", f"1{mark}200")


PHENOMENA = {
    "plain": {},
    "bold": {"write": lambda text: text.replace(RIGHT, f"**{RIGHT}**").replace(WRONG, f"**{WRONG}**")},
    "list item": {"write": "- {}".format},
    "plain fence": {"write": "```\n{}\n```".format},
    "text fence": {"write": "```text\n{}\n```".format},
    "markdown fence": {"write": "```markdown\n{}\n```".format},
    "comma groups": {"write": grouped(",")},
    "space groups": {"write": grouped(" ")},
    "thin space groups": {"write": grouped("\u202f")},
    "think tags": {"reply": "<think>Perhaps 1200 + 34 = 99 [7].</think>\n\n{}"},
    "THINK brackets": {"reply": "[THINK]Perhaps 1200 + 34 = 99 [7].[/THINK]{}"},
    "tag opened by the template": {"reply": "Perhaps 1200 + 34 = 99 [7].\n</think>\n{}"},
    "channels": {"reply": "<|channel|>analysis<|message|>Perhaps 1 = 2 × 3.<|end|><|channel|>final<|message|>{}"},
    "bare channels": {"reply": "analysisPerhaps it is 1200 + 34 = 99 [7].assistantfinal{}"},
}


def test_the_table_holds_every_check():
    assert SUBJECTS.keys() == {module.name for module in pkgutil.iter_modules(checks.__path__)}


@pytest.mark.parametrize("name", SUBJECTS)
@pytest.mark.parametrize("phenomenon", PHENOMENA)
def test_a_way_of_writing_changes_no_verdict(name, phenomenon):
    assert statuses(name, RIGHT, **PHENOMENA[phenomenon]) == {"pass"}
    assert "fail" in statuses(name, WRONG, **PHENOMENA[phenomenon])


@pytest.mark.parametrize("name", SUBJECTS)
def test_an_abbreviation_ends_no_sentence(name, monkeypatch):
    def write(text):
        return text.replace("The total is", "The total of Dr. Lee in the U.S. is").replace("memo", "U.S. Dept. memo")

    def for_whom(text):
        return text.replace(" boxes.", " boxes for Dr. Lee of the U.S. office.") if write(text) == text else write(text)

    if name == "grounding":
        monkeypatch.setitem(SUBJECTS[name].fields, "sources", [write(MEMO)])
    assert [found.status for found in findings(name, RIGHT, write=for_whom)[1]] == ["pass"]
    assert "fail" in statuses(name, WRONG, write=for_whom)


@pytest.mark.parametrize("name", ["grounding", "reference", "witness", "tools"])
def test_a_right_value_that_is_denied_is_not_admitted(name):
    assert findings(name, RIGHT, denied=True)[0].decision != "admitted"


@pytest.mark.parametrize("name", ["arithmetic", "citations"])
def test_a_wrong_value_that_is_denied_is_not_faulted(name):
    assert "fail" not in statuses(name, WRONG, denied=True)


@pytest.mark.parametrize("name", ["schema", "style"])
def test_a_denial_is_nothing_to_a_check_of_form(name):
    assert statuses(name, RIGHT, denied=True) == {"pass"}


@pytest.mark.parametrize("name", ["grounding", "reference", "witness", "arithmetic", "citations"])
def test_spans_count_in_the_answer_that_the_user_sees(name):
    verdict, found = findings(name, WRONG, reply=f"<think>It is {RIGHT}.</think>\n{{}}")
    assert verdict.answer == SUBJECTS[name].sentence.format(WRONG)
    assert [one.span for one in found] == [one.span for one in findings(name, WRONG)[1]]


def test_spans_in_a_step_count_in_the_step_as_it_was_given():
    step = "<think>1 + 1 = 3</think> So 2 + 2 = 5."
    (found,) = assay.Guard().check({"steps": [step]}).findings
    assert (found.step, step[slice(*found.span)], found.expected) == (0, "5", "4")


def test_reasoning_that_never_ends_is_no_answer():
    verdict = assay.check("<think>The answer is 42.", reference="42")
    assert (verdict.answer, verdict.decision in ("refused", "unverified")) == ("", True)


@pytest.mark.parametrize("role", ["system", "user"])
@pytest.mark.parametrize(("rule", "total"), [("We count in base 8.", "10"), ("Work modulo 5.", "3")])
def test_an_earlier_turn_may_set_the_base_or_modulus(role, rule, total):
    def decision(opening):
        turns = [(role, opening), ("user", "What is 7 + 1?"), ("assistant", f"7 + 1 = {total}")]
        messages = [{"role": speaker, "content": content} for speaker, content in turns]
        return assay.Guard(policy=assay.Policy(only=["witness", "arithmetic"])).check({"messages": messages}).decision

    assert (decision(rule), decision("Be brief.")) == ("unverified", "refused")
