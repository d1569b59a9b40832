import shutil
from functools import partial

import firefox
import pytest
from chromium import launch, watched_tab

from polycarve.report import pictures


@pytest.fixture(scope="module")
def browser(request, tmp_path_factory):
    """A function that opens a tab: in Chromium, unless a test asks for "firefox"."""
    if getattr(request, "param", "chromium") == "firefox":
        pytest.importorskip("websockets")
        if not firefox.PROGRAM:
            pytest.skip("there is no firefox on PATH")
        running = firefox.Firefox(tmp_path_factory.mktemp("profile"))
        yield running.watched_tab
        running.close()
        return
    api = pytest.importorskip("playwright.sync_api")
    if not shutil.which("chromium"):
        pytest.skip("there is no chromium on PATH")
    with api.sync_playwright() as playwright:
        running = launch(playwright)
        # With less motion, a tour starts at rest and jumps at once.
        yield partial(watched_tab, running, reduced_motion="reduce")
        running.close()


@pytest.fixture
def visit(browser, tmp_path):
    problems, tabs = [], []

    def open_page(page, **options):
        path = tmp_path / f"page{len(tabs)}.html"
        page.save(path)
        tabs.append(browser(path, problems, **options))
        return tabs[-1]

    yield open_page
    for tab in tabs:
        tab.close()
    assert not problems


@pytest.fixture
def undrawn(monkeypatch):
    """Skip the pictures, which take most of the time."""
    monkeypatch.setattr(
        pictures, "_picture", lambda *_, **__: pictures.Picture("data:,", 1, "", [], "")
    )
