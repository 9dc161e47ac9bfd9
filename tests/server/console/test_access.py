import json
import re
import time
from html import unescape

import pytest

from assay import InputError
from assay.server.access import Keys, Role
from assay.server.console import request
from tests.server.console.support import KEYS, WRONG, hidden, make_study, send, sign_in, words

PAGES = {
    Role.READ: ["entries", "entries/0", "entries/0/receipt", "review", "labels.jsonl"],
    Role.CALL: ["try"],
    Role.RATE: ["ballots?rater=Ada"],
}
FORMS = {Role.READ: ["review/0", "entries/0/label"], Role.CALL: ["try"], Role.RATE: ["ballots?rater=Ada"]}


@pytest.fixture
def study():
    return make_study("study")


@pytest.fixture
def client(connect, guard, study):
    guard.check(WRONG)
    return connect(keys=KEYS, study=study.folder)


def status(client, page):
    return client.get(f"/console/{page}").status_code


@pytest.mark.parametrize("held", [None, *Role])
def test_a_key_opens_its_own_pages_and_no_others(client, guard, held):
    if held:
        assert sign_in(client, held).status_code == 200
    shut, token = 403 if held else 401, hidden(client.get("/console/sign-in"))["token"]
    for role in Role:
        assert {status(client, page) for page in PAGES[role]} == {200 if role == held else shut}
    for action in (action for role in Role if role != held for action in FORMS[role]):
        fields = {"token": token, "label": "right", "answer": "Yes."}
        assert client.post(f"/console/{action}", data=fields).status_code == shut
    assert ("90 days" in client.get("/").text) == (held == Role.READ)
    assert guard.ledger.snapshot().size == 1


def test_signing_in_leads_back_and_adds_to_the_roles_held(client):
    sign_in(client, Role.CALL)
    response = send(client, "/console/entries?q=days", "/console/sign-in", key=KEYS[Role.READ])
    assert str(response.url) == "http://127.0.0.1/console/entries?q=days"
    assert status(client, "try") == 200


@pytest.mark.parametrize("then", ["//example.invalid/", "https://example.invalid/console/", "/v1/check"])
def test_signing_in_never_leads_out_of_the_console(client, then):
    fields = hidden(client.get("/console/review")) | {"key": KEYS[Role.READ], "then": then}
    assert client.post("/console/sign-in", data=fields, follow_redirects=False).headers["location"] == "/console/"


def test_a_wrong_key_is_not_shown_again(client):
    response = send(client, "/", "/console/sign-in", key="secret-to-nothing")
    assert (response.status_code, "none of this server" in response.text) == (401, True)
    assert "secret-to" not in response.text


def test_the_cookie_is_new_holds_no_key_and_ends_with_signing_out(client):
    client.get("/")
    before = dict(client.cookies)
    header = sign_in(client, Role.READ).history[0].headers["set-cookie"]
    during = dict(client.cookies)
    assert "secret-to" not in header and "HttpOnly" in header and "SameSite=lax" in header
    assert client.get("/v1/checkpoint").status_code == 401

    def status_with(cookies):
        [(name, value)] = cookies.items()
        return client.get("/console/review", headers={"cookie": f"{name}={value}"}).status_code

    assert (status_with(before), status_with(during)) == (401, 200)
    send(client, "/", "/console/sign-out")
    assert (status(client, "review"), status_with(during)) == (401, 401)


def test_a_session_runs_out(client, monkeypatch):
    sign_in(client, Role.READ)
    later = time.time() + request.LIFE_SECONDS + 1
    monkeypatch.setattr(request.time, "time", lambda: later)
    assert status(client, "review") == 401


def test_raters_who_keep_signing_in_push_out_only_the_oldest_rater():
    table = request.Sessions()
    reader, *raters = (table.sign_in("", {role: ""}) for role in [Role.READ, *[Role.RATE] * 1_001])
    assert [set(table.roles_of(one)) for one in (reader, *raters[:2])] == [{Role.READ}, set(), {Role.RATE}]


def test_a_program_can_export_with_its_key_in_a_header(client):
    assert (
        client.get("/console/labels.jsonl", headers={"authorization": f"Bearer {KEYS[Role.READ]}"}).status_code == 200
    )


@pytest.mark.parametrize("action", ["sign-in", "sign-out", *(action for role in Role for action in FORMS[role])])
def test_a_form_needs_this_browsers_token_even_with_no_keys(connect, guard, study, action):
    guard.check(WRONG)
    client = connect(study=study.folder)
    of_another = hidden(client.get("/console/try"))["token"]
    client.cookies.clear()
    own = hidden(client.get("/console/try"))["token"]
    fields = {"label": "right", "answer": "Yes.", "preference": "a", "ballot": study.next_ballot("Ada").id}
    for token, headers in [("", {}), ("é", {}), (of_another, {}), (own, {"origin": "http://example.invalid"})]:
        assert client.post(f"/console/{action}", data=fields | {"token": token}, headers=headers).status_code == 403
    assert (guard.ledger.snapshot().size, list(study.stored_votes())) == (1, [])
    assert client.post(f"/console/{action}", data=fields | {"token": own}).status_code == 200


def test_a_rater_votes_to_the_end_and_nothing_tells_the_arms(client, study):
    sign_in(client, Role.RATE)
    page, frames = client.get("/console/ballots?rater=Ada"), set()
    for _ in range(50):
        side = "a" if "Text A After" in words(page) else "b"
        fields = hidden(page)
        frame = page.text.replace(fields["ballot"], "").replace("Before", "").replace("After", "")
        frames.add("".join(character for character in frame if not character.isdigit()))
        page = client.post(page.url, data=fields | {"preference": side, "trust_a": "2", "trust_b": "5"})
    assert len(frames) == 1
    assert "That was the last one" in page.text
    side_of_new = {one.ballot: "a" if one.a == "new" else "b" for one in study.key.deal("ada")}
    votes = [vote for _, vote in study.stored_votes()]
    assert {vote.ballot: vote.preference for vote in votes} == side_of_new
    assert {(vote.trust_a, vote.trust_b) for vote in votes} == {(2, 5)}


@pytest.mark.parametrize("fault", [{"preference": "new"}, {"trust_a": "9"}, {"trust_b": "high"}, {"ballot": "../key"}])
def test_a_bad_vote_is_not_stored(client, study, fault):
    sign_in(client, Role.RATE)
    page = "/console/ballots?rater=Ada"
    assert send(client, page, page, **{"preference": "a"} | fault).status_code == 400
    assert list(study.stored_votes()) == []


def test_a_pair_that_cannot_be_judged_is_passed_whatever_was_ticked(client, study):
    sign_in(client, Role.RATE)
    page = "/console/ballots?rater=Ada"
    assert "Ballot 2 of 50" in send(client, page, page, **{"pass": "1"}, preference="a", comment="In Welsh.").text
    assert [(vote.preference, vote.comment) for _, vote in study.stored_votes()] == [(None, "In Welsh.")]


def resend(client, page, **fields):
    action = re.search(r'<main.*?action="([^"]*)"', page.text, re.S)[1]
    return client.post(unescape(action), data=hidden(page) | fields)


def test_a_vote_or_a_pass_can_be_corrected(client, study):
    sign_in(client, Role.RATE)
    page = "/console/ballots?rater=Ada"
    send(client, page, page, **{"pass": "1"})
    assert "You passed this ballot" in client.get(f"{page}&number=1").text
    assert "Ballot 2 of" in send(client, f"{page}&number=1", page, preference="b", trust_a="4", comment="<Oops>").text
    again = client.get(f"{page}&number=1").text
    assert re.findall(r'name="(\w+)" value="(\w+)" checked', again) == [("trust_a", "4"), ("preference", "b")]
    assert 'value="&lt;Oops&gt;"' in again
    assert [vote.preference for _, vote in study.stored_votes()] == ["b"]
    assert status(client, "ballots?rater=Ada&number=51") == 400


@pytest.mark.parametrize("keys", [KEYS, None])
def test_a_ballot_outlasts_its_sign_in_and_a_restart(connect, study, keys):
    before, after = (connect(keys=keys, study=study.folder) for _ in range(2))
    if keys:
        sign_in(before, Role.RATE)
    page = "/console/ballots?rater=Ada"
    after.cookies = before.cookies
    held = after.post(page, data=hidden(before.get(page)) | {"preference": "a", "comment": 'Say "hi"'})
    assert "saved yet" in held.text
    if keys:
        held = resend(after, held, key="secret-to-nothing")
        assert ("none of this server" in held.text, "secret-to" in held.text) == (True, False)
    assert list(study.stored_votes()) == []
    assert "Ballot 2 of 50" in resend(after, held, key=KEYS[Role.RATE]).text
    assert [(vote.preference, vote.comment) for _, vote in study.stored_votes()] == [("a", 'Say "hi"')]


def test_a_named_key_says_who_gave_a_label_or_a_vote(connect, guard, study):
    guard.check(WRONG)
    client = connect(keys=KEYS, named={(Role.READ, "Ana"): "anas", (Role.RATE, "Ana"): "anas"}, study=study.folder)
    sign_in(client, Role.RATE)
    assert status(client, "ballots?rater=ANA") == 400
    send(client, "/console/sign-in", "/console/sign-in", key="anas")
    assert "wrong, by Ana" in words(send(client, "/console/entries/0", "/console/entries/0/label", label="wrong"))
    assert json.loads(client.get("/console/labels.jsonl").text)["labelled_by"] == "Ana"
    send(client, "/console/ballots", "/console/ballots?rater=Bo", preference="tie")
    assert [vote.rater for _, vote in study.stored_votes()] == ["ana"]


def test_named_keys_come_from_the_environment_and_differ_between_people():
    keys = Keys.from_environment({"ASSAY_READ_KEY_FOR_ANA_LIMA": "one", "ASSAY_READ_KEY_FILE": "two"})
    assert (keys.holder_of("one"), keys.holder_of("two")) == ({Role.READ: "Ana Lima"}, {})
    for other in ("ASSAY_RATE_KEY_FOR_BO", "ASSAY_READ_KEY"):
        with pytest.raises(InputError, match="must differ"):
            Keys.from_environment({"ASSAY_READ_KEY_FOR_ANA": "one", other: "one"})
