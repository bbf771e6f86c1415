"""Pages in a real browser: the system's Chromium, driven by Playwright.

    with chromium() as browser, visit(browser, folder / "report.html") as page:
        assert page.inner_text("h1")

Leaving `visit` fails the test if the page logged an error or asked for anything but itself.
"""

import shutil
from contextlib import contextmanager

import pytest

NAMES = ("chromium", "chromium-browser", "google-chrome")


@contextmanager
def chromium():
    """Playwright allows one of these at a time, so a fixture around it should have module scope."""
    program = next(filter(None, map(shutil.which, NAMES)), None)
    if program is None:
        pytest.skip("Chromium is not on PATH (Debian: apt-get install chromium)")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def visit(browser, path, **options):
    """A page in a fresh, offline profile. `options` go to Playwright's `new_context`."""
    context = browser.new_context(**{"offline": True, "viewport": {"width": 1200, "height": 900}} | options)
    address, problems = path.resolve().as_uri(), []

    def requested(request):
        if request.url != address and not request.url.startswith(("data:", "blob:")):
            problems.append(f"request: {request.url}")

    def logged(message):
        if message.type in ("error", "warning"):
            problems.append(f"console: {message.text}")

    context.on("request", requested)
    context.on("console", logged)
    context.on("weberror", lambda failure: problems.append(f"script: {failure.error}"))
    try:
        page = context.new_page()
        page.goto(address)
        yield page
        assert not problems, problems
    finally:
        context.close()
