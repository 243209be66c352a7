import shutil
from pathlib import Path

import pytest

from evalledger.cli.demo import run_demo

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    return run_demo(tmp_path_factory.mktemp("demo"))


# Not for the session: Playwright keeps an event loop running, which other tests cannot share.
@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="install the `dev` extra")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("put `chromium` on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a file. The test fails on any console message, dialog or other request."""
    pages, urls, complaints = [], [], []

    def opened(file, width=1280, **options):
        page = browser.new_page(viewport={"width": width, "height": 800}, **options)
        page.set_default_timeout(20_000)
        urls.append(Path(file).resolve().as_uri())
        page.on("request", lambda r: r.url in urls or complaints.append(r.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda complaint: complaints.append(complaint))
        page.goto(urls[-1])
        pages.append(page)
        return page

    yield opened
    for page in pages:
        page.close()
    assert not complaints
