import shutil

import pytest

_OFFLINE = ("gpu", "quic", "background-networking", "component-update", "sync")


@pytest.fixture(scope="package")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("the report's browser tests need Chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{name}" for name in _OFFLINE)]
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def open_page(browser):
    """Opens a report, and fails the test if the page has an error or asks for any other file."""
    page, problems = browser.new_page(), []
    page.on("pageerror", problems.append)
    page.on("console", problems.append)
    page.on("request", lambda request: request.is_navigation_request() or problems.append(request.url))

    def open_report(path):
        page.goto(path.as_uri())
        return page

    yield open_report
    page.close()
    assert problems == []
