"""Headless Chromium, through Playwright's synchronous API.

Keep a `chromium()` block to one test module (a module-scoped fixture): while it is open, Playwright
holds a running asyncio loop in this thread, which Trio tests must not meet.
"""

import asyncio
import os
from contextlib import contextmanager

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from support.programs import find_program

PATIENCE_MS = 20_000
DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 375, "height": 720}, "is_mobile": True, "has_touch": True}


@contextmanager
def chromium(*args):
    """A browser, started with these extra command-line arguments."""
    path = os.environ.get("TUTORIUM_TEST_CHROMIUM") or find_program(
        "chromium", "chromium-browser", "google-chrome"
    )
    expect.set_options(timeout=PATIENCE_MS)
    # Unless a policy is set, trio-asyncio hands out loops of its own, which break Playwright.
    asyncio.set_event_loop_policy(asyncio.DefaultEventLoopPolicy())
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=list(args))
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def visitor(browser, **options):
    """A fresh profile. Fails on leaving if a script threw or the page broke its own CSP."""
    context = browser.new_context(**{**DESKTOP, "reduced_motion": "reduce", **options})
    context.set_default_timeout(PATIENCE_MS)
    problems = []

    def on_console(message):
        if "Content Security Policy" in message.text and "frame-ancestors" not in message.text:
            problems.append(message.text)

    context.on("weberror", lambda error: problems.append(error.error.stack or str(error.error)))
    context.on("console", on_console)
    try:
        yield context
    finally:
        context.close()
    assert not problems, problems


def accessibility_findings(page):
    """What axe-core finds on the page, of any impact, one line each."""
    # axe would fetch the style sheets again, against the page's CSP.
    results = Axe().run(page, options={"resultTypes": ["violations"], "preload": False})
    return [
        f"{violation['impact']} {violation['id']}: {node['html'][:120]} {node['failureSummary']}"
        for violation in results.response["violations"]
        for node in violation["nodes"]
    ]
