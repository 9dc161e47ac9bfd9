"""Logs in each vendor's shape, as cases."""

import pytest

import assay
from assay import Case

TERMS = "Unused items can be returned within 30 days."
CALL = {"role": "assistant", "tool_calls": [{"function": {"name": "get_terms", "arguments": "{}"}}]}
PICTURE = "data:image/png;base64,iVBORw0KGgo"


def user(content):
    return {"role": "user", "content": content}


def said(content):
    return {"role": "assistant", "content": content}


def test_results_from_before_the_users_latest_turn_are_open():
    first = [user("How long?"), CALL, {"role": "tool", "content": TERMS}]
    later = [*first, said(TERMS), user("And the capital of France?"), CALL, {"role": "tool", "content": "Paris."}]
    assert Case(messages=[*first, said(TERMS)]).open_sources == []
    assert Case(messages=[*later, said("Paris.")]).open_sources == [0]


def test_an_earlier_step_is_still_held_to_the_results_of_its_own_turn():
    log = [user("How long?"), CALL, {"role": "tool", "content": TERMS}]
    invented = said("Our warehouse in Lisbon employs 400 people.")
    assert assay.check(messages=[*log, invented, user("Thanks"), said("Bye!")]).decision == "refused"
    assert assay.check(messages=[*log, said(TERMS), user("Go on"), invented]).decision == "unverified"


def test_documents_and_search_results_are_closed_sources_for_their_turn():
    document = {"type": "document", "title": "Terms", "source": {"type": "text", "data": TERMS}}
    found = {"type": "search_result", "source": "kb", "title": "Post", "content": [{"type": "text", "text": "Free."}]}
    case = Case(messages=[user([document, found, {"type": "text", "text": "How long?"}]), said("30 days.")])
    assert (case.question, case.sources, case.open_sources) == ("How long?", [f"Terms\n\n{TERMS}", "Post\n\nFree."], [])


@pytest.mark.parametrize(
    "result",
    [
        {"type": "computer_call_output", "output": {"type": "computer_screenshot", "image_url": PICTURE}},
        {"type": "function_call_output", "output": [{"type": "input_image", "image_url": PICTURE}]},
        user([{"type": "tool_result", "content": [{"type": "image", "source": {"data": PICTURE}}]}]),
        {"type": "file_search_call", "queries": ["terms"], "results": None},
    ],
)
def test_what_cannot_be_read_is_no_source_and_leaves_the_others_open(result):
    case = Case(messages=[user("How long?"), CALL, {"role": "tool", "content": TERMS}, result, said("30 days.")])
    assert (case.sources, case.open_sources, case.unseen) == ([TERMS], [0], True)


def test_records_that_have_a_type_are_read_whole():
    records = [{"type": "file", "name": "terms.txt", "size": 30}]
    case = Case(messages=[user("List them"), CALL, {"role": "tool", "content": records}, said("One.")])
    assert ("terms.txt" in case.sources[0], case.unseen) == (True, False)
