from pathlib import Path

import pytest

from tests.browser import overflows
from tests.reports.samples import HOSTILE_ROWS, ROWS, record_a_run, report, shown

pytestmark = pytest.mark.full


def test_pages_are_styled_fetch_nothing_and_fit_a_phone(page):
    report([*ROWS, *HOSTILE_ROWS, {"id": "w" * 300, "answer": "w" * 3000}], "batch.html")
    record_a_run()
    shown("run.html")
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    addresses = [Path(name).resolve().as_uri() for name in ("batch.html", "run.html")]
    for address in addresses:
        page.goto(address)
        assert page.locator("script, img").count() == 0
        assert page.locator("mark.bad").first.evaluate("mark => getComputedStyle(mark).textDecorationStyle") == "wavy"
        assert page.get_by_role("img", name="B_net, by step").first.is_visible()
        for width in (1200, 360):
            page.set_viewport_size({"width": width, "height": 800})
            assert not overflows(page)
        grounds = set()
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            grounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert len(grounds) == 2
    assert fetched == addresses
