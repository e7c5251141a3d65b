import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import needed

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=needed("chromium"), args=["--disable-background-networking"]
        )


@pytest.fixture
def page(browser, server):
    page, faults = browser.new_page(viewport={"width": 1150, "height": 800}), []
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    page.on(
        "request",
        lambda request: request.url.startswith("http://127.0.0.1") or faults.append(request.url),
    )
    page.goto(server.url)
    yield page
    page.close()
    assert not faults
