"""The page in Chromium. With SCREENSHOTS set to a folder, each step is saved there."""

import json
import os
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.api.test_datasets import DATA, NASTY, as_csv
from tests.servers import Server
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


def look(page, name):
    page.wait_for_load_state()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png", full_page=True)


def upload(page, content):
    page.wait_for_load_state()  # or the script that submits the form may not have run
    page.set_input_files(
        "input[type=file]", {"name": "mine.csv", "mimeType": "text/csv", "buffer": content}
    )


def test_from_upload_through_errors_to_the_report(page):
    look(page, "home")
    upload(page, b"1,5\n2,5\n")
    expect(page.get_by_role("alert")).to_contain_text("one number or two")
    upload(page, as_csv({NASTY[1]: NASTY * 10, NASTY[0]: DATA["y"]}))
    expect(page.get_by_role("columnheader").last).to_contain_text(NASTY[0])
    page.get_by_label("Formula, if").fill("~ dose")
    page.get_by_label("weibull").check()
    page.get_by_role("button", name="Compare models").click()
    expect(page.get_by_role("alert")).to_contain_text("Unknown column 'dose'")
    expect(page.get_by_label("weibull")).to_be_checked()
    look(page, "error")
    page.get_by_label("Formula, if").fill("~ `=1+1`")
    page.keyboard.press("Enter")
    expect(page.locator(".verdict")).to_contain_text(f"{NASTY[0]} by bjic is “weibull")
    repeated = subprocess.run(
        ["sh", "-c", page.locator("#curl").inner_text()], capture_output=True, check=True
    )
    assert json.loads(repeated.stdout)["selected"] in page.locator(".verdict").inner_text()


@pytest.mark.parametrize(
    ("example", "width"), [("rivers", 1150), ("cars", 1150), ("Faithful", 380)]
)
def test_an_example(page, example, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.get_by_role("button", name=example).click()
    expect(page.get_by_role("heading", name="What to compare")).to_be_visible()
    look(page, f"{example}-choices")
    page.get_by_role("button", name="Compare models").click()
    expect(page.locator("figure svg")).to_have_count(4)
    look(page, example)
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    assert download.value.path().read_text().startswith("name,family,status")


def start_study(page, trials):
    page.get_by_role("link", name="scales fitted").click()
    box = page.get_by_label("The request")
    expect(box).to_be_visible()
    page.wait_for_load_state()
    box.fill(box.input_value().replace('"trials": 500', f'"trials": {trials}'))
    look(page, "study")
    page.get_by_role("button", name="Start the study").click()


def test_a_study_shows_its_progress_and_can_be_stopped(page, http):
    start_study(page, 10_000_000)
    bar = page.get_by_role("progressbar")
    expect(bar).not_to_have_attribute("value", bar.get_attribute("value"))
    look(page, "progress")
    job = page.url.partition("/ui/")[2].partition("?")[0]
    assert http.get(f"/v1/{job}").json()["status"] == "running"
    page.get_by_role("button", name="Stop and delete").click()
    expect(bar).to_have_count(0)
    assert http.get(f"/v1/{job}").status_code == 404


def test_a_study_ends_in_its_report(page):
    start_study(page, 50_000)
    expect(page.locator(".verdict")).to_contain_text("50,000 trials")
    look(page, "rates")


def test_the_page_and_the_explorer_with_a_key_under_a_prefix(page, tmp_path):
    with Server(tmp_path, api_keys="s3cret;key", root_path="/fit", workers=1) as server:
        page.goto(f"{server.url}/fit/")
        for key in ("wrong", "s3cret;key"):
            page.get_by_label("API key").fill(key)
            page.keyboard.press("Enter")
            if key == "wrong":
                expect(page.get_by_role("alert")).to_contain_text("not valid")
        page.get_by_role("button", name="rivers").click()
        page.get_by_role("button", name="Compare models").click()
        expect(page.locator(".verdict")).to_be_visible()  # until then the page may reload itself
        page.wait_for_load_state()
        expect(page.locator("#curl")).to_contain_text("/fit/v1/selections")
        assert "s3cret" not in page.content()
        page.context.clear_cookies()
        page.goto(f"{server.url}/fit/docs")
        page.get_by_role("button", name="Authorize").first.click()
        page.get_by_label("auth-bearer-value").fill("s3cret;key")
        page.get_by_role("button", name="Apply credentials").click()
        page.get_by_role("button", name="Close").last.click()
        page.get_by_text("/v1/criteria", exact=True).first.click()
        page.get_by_role("button", name="Try it out").click()
        page.get_by_role("button", name="Execute").click()
        expect(page.locator(".live-responses-table")).to_contain_text("bjic")
