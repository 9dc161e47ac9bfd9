import json

import pytest

from assay.ledger import Event, verify_receipt
from assay.server.access import Role
from assay.server.console import request
from tests.browser import overflows
from tests.server.console.support import KEYS, RIGHT, SCRIPT, SOURCE, WRONG, live_run, make_study
from tests.server.console.tls import tls_proxy
from tests.server.scripted import running

pytestmark = pytest.mark.full


def tab_to(page, name):
    """Press Tab until the control that says `name` has the focus."""
    for _ in range(40):
        page.keyboard.press("Tab")
        if name in page.evaluate("document.activeElement.closest('label, a, button')?.innerText ?? ''"):
            return
    pytest.fail(f"the keyboard does not reach {name!r}")


def enter(page):
    with page.expect_navigation():
        page.keyboard.press("Enter")


def test_every_page_keeps_a_script_as_text_fits_a_phone_and_loads_nothing_from_elsewhere(page):
    text = f"{SCRIPT} {'w' * 200} \u202e\ud800"
    with running(None, study=make_study("study", prefix=SCRIPT).folder) as served:
        answer = f"6 × 7 = 43. {text}"
        live_run(served.guard, SOURCE, tag=text)
        case = {"id": text, "question": text, "answer": answer, "sources": [SOURCE, text], "tags": [text], text: text}
        index = served.guard.check(case).receipt
        served.guard.ledger.append([Event("note", {text: text}, parent=index)])
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        page.set_viewport_size({"width": 320, "height": 700})
        entries = ["entries?kind=*", "entries/0/run", f"entries/{index}", f"entries/{index + 1}"]
        for address in ["", *entries, "review", "ballots?rater=Ada", f"entries?q={SCRIPT}", "try"]:
            assert page.goto(f"{served.url}/console/{address}").ok
            if address == "try":
                page.get_by_label("what the model said").fill(SCRIPT)
                page.get_by_role("button", name="Check").click()
                page.get_by_role("article").wait_for()
            assert "<script>alert(1)" in page.inner_text("main"), address
            assert page.locator("script, img").count() == 0, address
            assert not overflows(page), address
        assert [url for url in asked if not url.startswith((served.url, "data:"))] == []


def test_a_reader_signs_in_labels_and_downloads_by_keyboard(page):
    with running(None, keys=KEYS) as served:
        served.guard.check_many([RIGHT, WRONG])
        page.goto(f"{served.url}/console/review")
        page.get_by_label("Key").press_sequentially(KEYS[Role.READ])
        enter(page)
        assert page.inner_text("mark.bad") == "90 days"
        assert page.evaluate("getComputedStyle(document.querySelector('.asking')).position") == "sticky"
        for label in ("Wrong", "Right"):
            tab_to(page, label)
            enter(page)
        tab_to(page, "Export the labels")
        with page.expect_download() as labels:
            page.keyboard.press("Enter")
        rows = map(json.loads, labels.value.path().read_text().splitlines())
        assert [(row["answer"], row["label"]) for row in rows] == [(SOURCE, "right"), (WRONG["answer"], "wrong")]

        page.goto(f"{served.url}/console/entries")
        tab_to(page, "You have 90 days")
        enter(page)
        tab_to(page, "Download the receipt")
        with page.expect_download() as receipt:
            page.keyboard.press("Enter")
        assert verify_receipt(json.loads(receipt.value.path().read_text()), key=served.guard.ledger.key())

        tab_to(page, "Sign out")
        enter(page)
        assert page.goto(f"{served.url}/console/entries/1").status == 401


def test_a_rater_votes_by_keyboard(page):
    study = make_study("study")
    with running(None, keys=KEYS, study=study.folder) as served:
        page.goto(served.url)
        for field, typed in [("Key", KEYS[Role.RATE]), ("Your name", "Ada")]:
            page.get_by_label(field).press_sequentially(typed)
            enter(page)
        assert page.get_by_role("navigation").get_by_role("link").all_inner_texts() == ["Ballots"]
        for first, key in [(study.rubric.trust_scale[0], "Space"), (study.rubric.trust_scale[0], "ArrowDown")]:
            tab_to(page, first)
            page.keyboard.press(key)
        tab_to(page, "Text A")
        page.keyboard.press("ArrowRight")
        enter(page)
        assert page.inner_text("h1") == "Ballot 2 of 50"
    [(_, vote)] = study.stored_votes()
    assert (vote.rater, vote.trust_a, vote.trust_b, vote.preference) == ("ada", 1, 2, "tie")


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).click()


def test_the_console_on_postgresql_behind_a_tls_proxy(page, cluster, monkeypatch):
    with (
        tls_proxy() as proxy,
        running(None, keys=KEYS, ledger=cluster.new_location(), hosts=[proxy.name]) as served,
    ):
        proxy.upstream, console, ledger = served.url, f"https://{proxy.name}/console", served.guard.ledger
        served.guard.check_many(
            [RIGHT | {"tags": {"order": 1}}, WRONG | {"tags": {"order": 10}, "question": "Don’t I?"}]
        )
        live_run(served.guard, SOURCE, tag="shop")
        page.goto(f"{console}/try?example=1")
        for role in (Role.CALL, Role.READ):
            page.get_by_label("Key").fill(KEYS[role])
            press(page, "Sign in")
            page.goto(f"{console}/entries")
        assert [cookie["secure"] for cookie in page.context.cookies()] == [True]
        for text, found in {"order=1": ["#0"], "don't": ["#1"], "order=": [], "fail": []}.items():
            page.get_by_role("searchbox").fill(text)
            press(page, "Search")
            assert page.locator(".place span").all_inner_texts() == found
        for address in ("", "entries/1", "entries/2/run", "entries?kind=*"):
            assert page.goto(f"{console}/{address}").ok

        monkeypatch.setattr(request, "SECONDS_TO_READ", 3600)
        page.goto(f"{console}/review?before=2")
        for _ in range(2):
            press(page, "Wrong")
        assert "1 answer labelled" in page.inner_text("main")
        press(page, "Undo")
        assert "0 answers labelled" in page.inner_text("main")

        page.goto(f"{console}/try?example=1")
        press(page, "Check")
        size = ledger.snapshot().size
        page.reload()
        assert (page.inner_text("mark.bad"), ledger.snapshot().size) == ("90 days", size)
        assert page.url.startswith(console)
        assert ledger.verify()
