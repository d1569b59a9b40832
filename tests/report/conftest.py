import shutil
from contextlib import closing
from itertools import count

import firefox
import pytest
from chromium import Chromium
from pages import DESKTOP

from polycarve.report import pictures


@pytest.fixture(scope="module")
def browser(request, tmp_path_factory):
    """Chromium, unless a test asks for "firefox"."""
    if getattr(request, "param", "chromium") == "firefox":
        pytest.importorskip("websockets")
        if not firefox.PROGRAM:
            pytest.skip("there is no firefox on PATH")
        with closing(firefox.Firefox(tmp_path_factory.mktemp("profile"))) as running:
            yield running
        return
    api = pytest.importorskip("playwright.sync_api")
    if not shutil.which("chromium"):
        pytest.skip("there is no chromium on PATH")
    with api.sync_playwright() as playwright, closing(Chromium(playwright)) as running:
        yield running


@pytest.fixture
def visit(browser, tmp_path):
    """A function that shows a page in the browser's tab, and returns the tab."""
    numbers = count()

    def open_page(page, viewport=DESKTOP, **options):
        path = tmp_path / f"page{next(numbers)}.html"
        page.save(path)
        return browser.open(path, viewport, **options)

    browser.problems.clear()
    yield open_page
    assert not browser.problems


@pytest.fixture
def undrawn(monkeypatch):
    """Skip the pictures, which take most of the time."""
    monkeypatch.setattr(
        pictures, "_picture", lambda *_, **__: pictures.Picture("data:,", 1, "", [], "")
    )
