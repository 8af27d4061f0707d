"""Open a page in headless Chromium, to picture it or to test it."""

import os
import shutil
from contextlib import contextmanager, nullcontext

from playwright.sync_api import sync_playwright

CHROMIUM = (
    os.environ.get("STOVSP_CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
)
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@contextmanager
def launched():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_QUIET)
        yield browser
        browser.close()


@contextmanager
def opened(path, width=1100, height=900, touch=False, browser=None):
    """The page, and a list of its console errors and its requests for anything but itself.

    It has a browser to itself, unless it is given one that is `launched`.
    """
    with nullcontext(browser) if browser else launched() as browser:
        page = browser.new_page(viewport={"width": width, "height": height}, has_touch=touch)
        page.set_default_timeout(120_000)  # milliseconds, for a machine that is busy
        url, faults = path.resolve().as_uri(), []
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", lambda request: request.url != url and faults.append(request.url))
        page.goto(url)
        page.wait_for_function("[...document.querySelectorAll('.chart')].every(c => c.data)")
        yield page, faults
        page.close()
