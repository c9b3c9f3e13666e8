import shutil
from threading import Thread

import pytest

from gatebench.report.page.live import Live
from gatebench.report.page.server import Server
from support import missing

DESKTOP = {"width": 1280, "height": 720}
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    # Optimising scripts that run once costs more than it saves.
    "--js-flags=--no-opt --no-maglev",
]


# Not for the whole session: Playwright's event loop would get in the way of other tests.
@pytest.fixture(scope="module")
def tab():
    """One for all of a file's tests, since a new one costs more than most of them."""
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        missing("chromium", "it is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=QUIET)
        page = browser.new_page(viewport=DESKTOP)
        page.set_default_timeout(30_000)
        yield page
        browser.close()


@pytest.fixture
def visit(tab):
    """Opens an address. A script error, a refused script or any further request fails the test."""
    faults, visited = [], set()
    listeners = {
        "pageerror": lambda error: faults.append(str(error)),
        "console": lambda message: message.type == "error" and faults.append(message.text),
        "request": lambda request: request.url in visited or faults.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def go(url):
        visited.add(url.partition("#")[0])
        assert tab.goto(url).ok
        return tab

    yield go
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    tab.evaluate("document.body.replaceChildren()")
    tab.set_viewport_size(DESKTOP)
    assert faults == []


@pytest.fixture
def served(tmp_path):
    """The address at which `tmp_path` is served."""
    with Server("127.0.0.1", 0, Live(tmp_path, {})) as server:
        Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server.url
        server.shutdown()
