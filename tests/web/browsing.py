"""What a person does on the page. With SCREENSHOTS set to a folder, each look is saved there."""

import os
import re

import numpy as np
from playwright.sync_api import expect


def look(page, name):
    """Check that the page fits a desktop and a phone, in light and dark."""
    page.wait_for_load_state()
    for width, scheme in ((380, "dark"), (1150, "light")):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{name}-{scheme}.png", full_page=True)


def upload(page, content, name="mine.csv"):
    page.wait_for_load_state()  # or the script that submits the form may not have run
    with page.expect_navigation():
        file = {"name": name, "mimeType": "text/csv", "buffer": content}
        page.set_input_files("input[type=file]", file)


def press(page, name, role="button"):
    with page.expect_navigation():
        page.get_by_role(role, name=name).click()


def unfold(page, summary):
    page.locator("summary", has_text=summary).click()


def compare(page):
    press(page, "Compare models")
    expect(page.locator(".verdict")).to_be_visible()  # until then the page may reload itself
    page.wait_for_load_state()


def saved(page, name, role="link"):
    with page.expect_download() as download:
        page.get_by_role(role, name=name).click()
    return download.value.suggested_filename, download.value.path().read_text()


def shows(page, *values):
    return holds(" ".join(page.locator("main td:visible").all_inner_texts()), *values)


def holds(text, *values):
    """Say whether a text has these numbers, to their fourth digit."""
    plain = text.replace(",", "").replace("\N{MINUS SIGN}", "-")
    numbers = np.array(re.findall(r"-?\d+\.?\d*(?:e[-+]?\d+)?", plain), float)
    return all(np.isclose(numbers, own, rtol=6e-4, atol=0).any() for own in values)
