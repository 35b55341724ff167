"""The system's Chromium, driven as a person would: by roles and visible words."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

PHONE = {"width": 375, "height": 720}
PATIENCE_MS = 15_000

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    # No name resolves, so nothing but loopback can be reached.
    flags = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=flags)


def visit(browser, link, **options):
    """Open a link in a browser of one's own, with no cookies."""
    page = browser.new_context(**options).new_page()
    page.set_default_timeout(PATIENCE_MS)
    page.goto(link)
    return page


def tasks_frame(page):
    return page.frame_locator("iframe")


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).first.click()


def answer_page(page, choose):
    """Answer and submit the open page. `choose` gets a task's section and names a label."""
    frame = tasks_frame(page)
    expect(frame.get_by_role("button", name="Submit")).to_be_enabled()
    for section in frame.locator("section").all():
        section.get_by_label(choose(section), exact=True).check()
    with page.expect_navigation():
        press(frame, "Submit")


def wait_until(page, condition):
    for _ in range(PATIENCE_MS // 50):
        if condition():
            return
        page.wait_for_timeout(50)
    pytest.fail("The page never reached the expected state")
