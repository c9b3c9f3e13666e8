import shutil
from threading import Thread

import pytest

from gatebench.report.page.live import Live
from gatebench.report.page.server import Server
from support import missing

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


# Not for the whole session: Playwright's event loop would get in the way of other tests.
@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        missing("chromium", "it is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens an address. A script error, a refused script or any further request fails the test."""
    page, faults, visited = browser.new_page(), [], set()
    page.set_default_timeout(30_000)
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda request: request.url in visited or faults.append(request.url))

    def go(url):
        visited.add(url.partition("#")[0])
        assert page.goto(url).ok
        return page

    yield go
    page.close()
    assert faults == []


@pytest.fixture
def served(tmp_path):
    """The address at which `tmp_path` is served."""
    with Server("127.0.0.1", 0, Live(tmp_path, {})) as server:
        Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server.url
        server.shutdown()
