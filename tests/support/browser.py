"""Real Chromium. A test fails if any page logs an error, which includes a breach of the CSP."""

import re

import pytest

from tests.support.needs import program

# Generous, because the server and its worker may share two cores with other tests.
PATIENCE_MS = 90_000
# Chromium and htmx log every refusal, but a form that comes back with its errors is no fault.
_EXPECTED_REFUSAL = re.compile(r"(responded with a status of|Response Status Error Code) 4\d\d")


@pytest.fixture(scope="module")
def browser():
    """Per module: while Playwright runs, its event loop would upset other tests."""
    from playwright.sync_api import expect, sync_playwright

    chromium = program("chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium)
        yield launched
        launched.close()


@pytest.fixture
def new_page(browser):
    """Opens a page in a session of its own. Takes Playwright's context options."""
    contexts, problems = [], []

    def on_console(message):
        if message.type == "error" and not _EXPECTED_REFUSAL.search(message.text):
            problems.append(message.text)

    def on_response(response):
        if response.status >= 400 and "/static/" in response.url:
            problems.append(f"{response.status} for {response.url}")

    def open_page(**options):
        context = browser.new_context(**{"viewport": {"width": 1280, "height": 900}, **options})
        context.set_default_timeout(PATIENCE_MS)
        contexts.append(context)
        page = context.new_page()
        page.on("console", on_console)
        page.on("response", on_response)
        page.on("pageerror", lambda error: problems.append(str(error)))
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert problems == []


def loaded(element):
    """Wait for an element of the next page, then for that page's styles and scripts.

    Playwright itself waits only for the element, and a script misses what was done before it ran.
    """
    element.wait_for()
    element.page.wait_for_load_state()
    return element


def assert_accessible(page):
    """axe-core finds nothing serious or critical."""
    from axe_playwright_python.sync_playwright import Axe

    page.wait_for_load_state()
    # Without `preload`, axe does not fetch the stylesheets, which the CSP would refuse.
    options = {"resultTypes": ["violations"], "preload": False}
    violations = Axe().run(page, options=options).response["violations"]
    assert [
        (violation["id"], node["html"][:200], node["failureSummary"])
        for violation in violations
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"][:3]
    ] == []
