"""Reports in Chromium, on a phone. With SCREENSHOTS set to a folder, each is saved there."""

import os

import pytest
from playwright.sync_api import sync_playwright

from tests.report.cases import CASES, case
from tests.support import needed


@pytest.fixture(scope="module")
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=needed("chromium"), args=["--disable-background-networking"]
        )
        yield browser.new_page(viewport={"width": 380, "height": 800}, offline=True)


@pytest.mark.parametrize("name", CASES)
def test_it_fits_a_phone_and_each_table_shows_a_number(page, name):
    page.set_content(case(name).html)
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=f"{folder}/report {name}.png", full_page=True)
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert page.evaluate(
        """[...document.querySelectorAll('.scroll td:first-of-type')].every(cell =>
        cell.getBoundingClientRect().right - 1
        <= cell.closest('.scroll').getBoundingClientRect().right)"""
    )


def test_plots_follow_the_colour_scheme(page):
    page.set_content(case("floods").html)
    colours = set()
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        colours.add(page.locator(".chart text").first.evaluate("e => getComputedStyle(e).fill"))
    assert len(colours) == 2


def test_the_keyboard_opens_a_fold_and_reaches_its_table(page):
    page.set_content(case("floods").html)
    for key in ("Tab", "Enter", "Tab"):
        page.keyboard.press(key)
    assert page.evaluate("document.activeElement.ariaLabel") == "Predictions"
