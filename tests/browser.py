"""Drive the system's Chromium with Playwright. A test that needs it skips where there is none."""

import shutil
from contextlib import contextmanager

import pytest

DESKTOP = {"width": 1280, "height": 900}
PHONE = {"width": 390, "height": 844}
_NAMES = ("chromium", "chromium-browser", "google-chrome")


@contextmanager
def browser_page(viewport=DESKTOP, **options):
    """Yield a page, and fail on any script error in it. `options` go to Playwright's `new_page`."""
    executable = next(filter(None, map(shutil.which, _NAMES)), None)
    if executable is None:
        pytest.skip("no Chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=executable) as browser:
        page = browser.new_page(viewport=viewport, **options)
        page.set_default_timeout(20_000)
        errors = []
        page.on("pageerror", errors.append)
        yield page
        assert not errors
