"""Analyses done in a browser by the controls alone, against scipy and statsmodels."""

import json
import subprocess

import numpy as np
import pytest
import statsmodels.api as sm
from playwright.sync_api import expect
from scipy import stats

from tests.api.test_datasets import DATA, NASTY, as_csv
from tests.web.browsing import compare, holds, look, press, saved, shows, unfold, upload
from tests.web.firefox import firefox

RNG = np.random.default_rng(5)
FLOW = stats.gumbel_r(100, 30).rvs(60, random_state=RNG).round(1)
HUNDRED_YEAR_FLOOD = stats.gumbel_r(*stats.gumbel_r.fit(FLOW)).ppf(0.99)
FLOODS = as_csv({"flow": FLOW.tolist(), "year": list(range(1960, 2020))})
HEIGHT = RNG.uniform(0, 900, 80).round()
COUNT = RNG.poisson(np.exp(0.5 + 0.002 * HEIGHT))
ANIMALS = as_csv(
    {"Elevation (m)": HEIGHT.tolist(), "rain": RNG.random(80).tolist(), "count": COUNT.tolist()}
)


def tick(page, *families):
    unfold(page, "Single families")
    for family in families:
        page.get_by_label(family, exact=True).check()


def test_a_return_level_and_what_can_be_saved(page):
    look(page, "home")
    upload(page, FLOODS, "river.csv")
    expect(page.get_by_label("Response")).to_have_value("flow")
    tick(page, "gumbel", "normal")
    page.get_by_label("Return periods").fill("100")
    compare(page)
    assert shows(page, HUNDRED_YEAR_FLOOD)
    look(page, "flood")
    name, scores = saved(page, "scores (CSV)")
    assert name == "river-csv-flow.csv" and scores.startswith("name,family,status")
    answer = json.loads(saved(page, "everything")[1])
    level = answer["models"][0]["predictions"]["rows"][0]["quantiles"][0]
    assert shows(page, level["lower"], level["upper"])
    assert "gumbel" in saved(page, "estimates")[1] and "0.99" in saved(page, "predictions")[1]
    assert "river.csv" in saved(page, "the report")[1]


def test_the_same_in_firefox(server, tmp_path):
    (tmp_path / "river.csv").write_bytes(FLOODS)
    with firefox(tmp_path / "profile") as browser:
        browser.command("Navigate", url=server.url)
        browser.on("[type=file]", "ElementSendKeys", text=str(tmp_path / "river.csv"))
        browser.on("#periods", "ElementSendKeys", text="100")
        assert not browser.on("#below", "IsElementDisplayed")
        for control in ("#family summary", "[value=gumbel]", "button.main"):
            browser.on(control, "ElementClick")
        browser.on(".verdict", "GetElementText")
        assert holds(browser.on("main", "GetElementText"), HUNDRED_YEAR_FLOOD)


def test_lifetimes_with_a_status_in_words(page):
    hours = np.minimum(stats.weibull_min(1.6, scale=900).rvs(70, random_state=1), 800).round(1)
    state = np.where(hours == 800, "Running", np.where(np.arange(70) % 2, "Worn", "Broke"))
    upload(page, as_csv({"hours": hours.tolist(), "state": state.tolist()}))
    expect(page.get_by_label("Status column")).to_be_hidden()
    page.get_by_label("How was it observed?").select_option("right")
    page.get_by_label("Status column").select_option("state")
    tick(page, "weibull")
    page.get_by_label("Quantiles").fill("10%")
    press(page, "Compare models")
    expect(page.get_by_role("alert")).to_contain_text("Status column: Tick the values")
    for word in ("Worn", "Broke"):
        page.get_by_label(word).check()
    look(page, "lifetimes-form")
    compare(page)
    seen = stats.CensoredData.right_censored(hours, hours == 800)
    assert shows(page, stats.weibull_min(*stats.weibull_min.fit(seen, floc=0)).ppf(0.1))
    expect(page.locator("main")).to_contain_text("censored")
    look(page, "lifetimes")


def test_several_formulas_are_changed_and_their_fit_used_on_another_file(page):
    upload(page, ANIMALS, "survey.csv")
    press(page, "Compare models")
    expect(page.get_by_role("alert")).to_contain_text("Response: Choose the column")
    page.get_by_label("Formulas").fill("count ~ Elevation (m)\ncount ~ rain")
    page.get_by_role("button", name="Elevation (m)").click()
    expect(page.get_by_label("Formulas")).to_have_value(
        "count ~ Elevation (m)\ncount ~ rain + `Elevation (m)`"
    )
    compare(page)
    expect(page.locator(".verdict")).to_contain_text("poisson")
    press(page, "Results", "link")
    page.get_by_role("link", name="survey.csv: count ~ `Elevation (m)`").first.click()
    press(page, "Change it", "link")
    expect(page.get_by_label("Formulas")).to_contain_text("count ~ rain +")
    page.get_by_label("Formulas").fill("count ~ Elevation (m)")
    tick(page, "poisson")
    page.get_by_label("New rows").fill("Elevation (m)\n250\n700")
    compare(page)
    peer = sm.GLM(COUNT, sm.add_constant(HEIGHT), sm.families.Poisson()).fit()
    assert shows(page, *peer.predict([[1, 250], [1, 700]]))
    look(page, "regression")
    assert json.loads(saved(page, "the fit")[1])["format"] == 1
    press(page, "Use this fit", "link")
    look(page, "rows-for-a-fit")
    upload(page, b"site;Elevation (m)\na;120,5\nb;810\n", "new.csv")
    assert shows(page, *peer.predict([[1, 120.5], [1, 810]]))
    look(page, "prediction")
    assert saved(page, "Save all rows", "button")[0] == "new-csv-predictions.csv"


def test_weights_and_one_answer_for_each_series(page):
    y, n = RNG.normal(50, 4, 24).round(2), RNG.integers(1, 9, 24)
    upload(page, as_csv({"lot": ["a", "b"] * 12, "y": y.tolist(), "n": n.tolist()}))
    page.get_by_label("Response").select_option("y")
    unfold(page, "Weights, groups")
    page.get_by_label("Frequency weights").select_option("n")
    page.get_by_label("A separate answer").select_option("lot")
    tick(page, "normal")
    page.get_by_label("Quantiles").fill("0.5")
    compare(page)
    assert shows(page, *(np.average(y[k::2], weights=n[k::2]) for k in (0, 1)))
    look(page, "series")


def test_errors_name_their_control_and_text_stays_text(page):
    upload(page, as_csv({NASTY[1]: NASTY * 10, NASTY[0]: DATA["y"]}), NASTY[0][:15])
    expect(page.get_by_role("columnheader").last).to_contain_text(NASTY[0])
    page.get_by_label("Formulas").fill("dose")
    tick(page, "weibull")
    page.get_by_label("Quantiles").fill("0,9")
    press(page, "Compare models")
    expect(page.get_by_role("alert")).to_contain_text("probabilities: '0,9' could be one number")
    page.get_by_label("Quantiles").fill("0.9")
    press(page, "Compare models")
    expect(page.get_by_role("alert")).to_contain_text("each line: Unknown column 'dose'")
    expect(page.get_by_label("Formulas")).to_have_attribute("aria-invalid", "true")
    expect(page.get_by_label("weibull", exact=True)).to_be_checked()
    look(page, "error")
    page.get_by_label("Formulas").fill(NASTY[1])
    press(page, "Edit the request")
    box = page.get_by_label("The request")
    written = box.input_value()
    box.fill(written.replace('"quantiles"', '"quantile"'))
    press(page, "Run it")
    expect(page.get_by_role("alert")).to_contain_text("At /predict/quantile: Unknown field")
    look(page, "request")
    box.fill(written.replace("weibull", "gamma"))
    press(page, "Run it")
    expect(page.locator(".verdict")).to_contain_text("gamma")
    repeated = subprocess.run(
        ["sh", "-c", page.locator("#curl").text_content()], capture_output=True, check=True
    )
    assert json.loads(repeated.stdout)["selected"] in page.locator(".verdict").inner_text()
    press(page, "Change it", "link")
    expect(box).to_contain_text("gamma")


@pytest.mark.parametrize("example", ["rivers", "cars", "Faithful"])
def test_an_example_by_the_keyboard_alone(page, example):
    for target in (example, "Compare models"):
        for _ in range(80):
            page.keyboard.press("Tab")
            if page.evaluate(
                "text => document.activeElement.matches('button')"
                " && document.activeElement.textContent.includes(text)",
                target,
            ):
                break
        with page.expect_navigation():
            page.keyboard.press("Enter")
    expect(page.locator("figure svg").first).to_be_visible()
    look(page, example)


def test_a_study_is_changed_and_run_again(page):
    press(page, "A line among polynomials", "link")
    page.get_by_label("Its parameters").fill("loc = 2 * x + 5")
    page.get_by_label("Sample sizes").fill("20, 40")
    page.get_by_label("Trials at each").fill("300")
    page.get_by_label("order 4").uncheck()
    page.get_by_label("More candidates").fill("logistic: x")
    press(page, "Start the study")
    expect(page.get_by_role("alert")).to_contain_text("Its parameters, one on each line: ")
    look(page, "study-form")
    page.get_by_label("Its parameters").fill("loc = 2 * x + 5\nscale = 3")
    press(page, "Start the study")
    expect(page.locator(".verdict")).to_be_visible()
    look(page, "study")
    request = json.loads(saved(page, "everything")[1])["request"]
    assert request["truth"]["parameters"] == {"loc": "2 * x + 5", "scale": 3}
    assert (request["sample_sizes"], request["trials"]) == ([20, 40], 300)
    assert [model["family"] for model in request["models"]] == ["normal"] * 4 + ["logistic"]
    press(page, "Change it", "link")
    expect(page.get_by_label("logistic, ~ x")).to_be_checked()
    expect(page.get_by_label("Trials at each")).to_have_value("300")
