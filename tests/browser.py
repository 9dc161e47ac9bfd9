"""A real Chromium, for the tests of pages."""

import shutil

import pytest

_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    """Playwright holds this thread's event loop while it runs, so it must not outlast the module that asks for it."""
    from playwright.sync_api import sync_playwright

    if (chromium := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        pytest.skip("needs Chromium on PATH")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium, args=_QUIET)
        yield launched
        launched.close()


@pytest.fixture
def page(browser):
    """A tab with its own cookies. The test fails if a dialog opens or the content security policy is broken."""
    context = browser.new_context(viewport={"width": 1200, "height": 900}, ignore_https_errors=True)
    context.set_default_timeout(120_000)
    tab, faults = context.new_page(), []
    tab.on("dialog", lambda dialog: (faults.append(f"dialog: {dialog.message}"), dialog.dismiss()))
    tab.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
    yield tab
    context.close()
    assert not faults


def overflows(tab):
    """Whether the page is wider than the window."""
    return tab.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")
