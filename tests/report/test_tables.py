"""What the reports of selections and predictions say."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

from jackfit.report.wording import number
from tests.report.cases import CASES, DATA, LONG, Reported, case, reported


def test_a_quantile_is_the_winners_beside_the_average_and_the_others():
    report = case("floods")
    bars = report.plot("Predicted quantile 0.99 (return period 100)").bars
    assert [bar.label.text for bar in bars[:3]] == ["gumbel", "average", "lognormal"]
    assert (
        bars[0].value.text == f"{stats.gumbel_r.ppf(0.99, *stats.gumbel_r.fit(DATA['flow'])):.1f}"
    )
    cell = report.answer["models"][0]["predictions"]["rows"][0]["quantiles"][0]
    assert bars[0].value.detail == f"{cell['lower']:.4g} to {cell['upper']:.4g}"
    assert "Annual peaks" in report.html


def test_every_quantity_row_and_contrast_is_labelled():
    assert [row[0].text for row in case("few failures").table("Predictions").rows] == [
        "quantile 0.5",
        "P(above 10)",
        "hazard at 10",
        "mean up to 12",
        "mean above quantile 0.9",
        "mean",
    ]
    labels = [row[0] for row in case("counts").table("quantile 0.9").rows]
    assert labels[2] == ("x = 4, z = 0, arm = high", "row 3")
    assert labels[3].detail == "ratio: 3 over 2"
    header = [cell.text for cell in case("classes").table("Predictions").header]
    assert header == ["row", "P(mild)", "P(fair)", "P(severe)"]
    assert case("doses").plot("Predicted dose at mean 50")


def test_a_cut_is_noted():
    new = {"x": np.arange(230.0)}
    fields = {"formula": "life ~ x", "predict": {"data": new}, "top": 2}
    html = reported(data=DATA, models=["normal", "gamma", "weibull"], **fields).html
    assert "the first 200 of 230 rows" in html
    assert "only the best 2 of 3" in html


def test_coefficients_say_their_link_and_baseline():
    report = case("counts")
    fit = smf.poisson("animals ~ x + z + arm", pd.DataFrame(DATA)).fit(disp=0)
    label, estimate, ratio, *_ = report.table("Estimates").rows[-1]
    assert label == ("arm[high]", "on log(mean)")
    assert estimate.text == f"{fit.params['arm[T.high]']:.4g}"
    assert ratio.text == f"{np.exp(fit.params['arm[T.high]']):.4g}"
    assert "baseline: arm = control" in report.html


def test_long_names_stay_whole():
    assert {bar.label.text for bar in case("doses").plot("Ranking").bars} == {
        LONG + "A",
        LONG + "B",
    }


def test_each_series_has_its_winner_and_a_bad_one_its_reason():
    data = {"k": ["a"] * 8 + ["b"], "y": DATA["life"][:9]}
    report = reported(data=data, by="k", response="y", models="exponential", predict={})
    good, bad = report.table("Every series").rows
    assert (good[1].text, bad[1].text) == ("exponential", "none")
    assert "Too few rows" in bad[1].detail
    assert report.table("Predictions").rows[0][1].text == f"{DATA['life'][:8].mean():.4g}"
    assert report.plot("k = a")


def test_later_series_share_the_labels_of_the_first():
    data = {"k": np.arange(150) // 5, "x": np.arange(150) % 5, "y": np.arange(150) % 7 + 1.5}
    asked = {"data": {"x": [2]}, "quantiles": 0.99}
    report = reported(data=data, by="k", formula="y ~ x", models="exponential", predict=asked)
    assert report.table("Predictions").rows[29][0] == ("29", "row 1, x = 2")
    assert "the first 24 of 30 series" in report.html


def test_a_kept_fit_labels_its_rows():
    rows = case("kept").table("mean").rows
    assert [row[0].text for row in rows] == [f"arm = low, x = {x}, z = 0" for x in range(1, 6)]


@pytest.mark.parametrize("name", CASES)
def test_an_answer_without_figures_or_newer_fields_has_a_report(name):
    answer = {k: v for k, v in case(name).answer.items() if k not in ("name", "request")}
    assert 'class="verdict"' in Reported(answer, {}).html


def test_figures_in_the_first_format_are_drawn_without_invented_points():
    lines = [["exponential", [0.99, 0.97]]]
    fit = {"kind": "survival", "x": [310, 1000], "y": [0.99, 0.99], "grid": [310, 1000]}
    figures = {"fit": fit | {"lines": lines}, "qq": [["exponential", [0, 1], [0, 1]]]}
    html = Reported(case("few failures").answer, figures).html
    assert "Fitted survival" in html
    assert "QQ plot" not in html


def test_a_callers_text_stays_text():
    text = "<i>$x^$ & #0b62a4 1.23456</i>"
    levels = [f"{text}{k % 3}" for k in range(90)]
    html = reported(
        data={text: DATA["life"], "g": levels, "x": DATA["x"]},
        name=text,
        response=text,
        models=[{"name": text, "family": "gamma", "formula": "~ g + x"}, "weibull"],
        predict={"data": {"g": levels[:2], "x": [1, 2]}},
    ).html
    assert html.count("&lt;i&gt;$x^$ &amp; #0b62a4 1.23456&lt;/i&gt;") > 10
    assert not re.search(r"<i>|<script|\bsrc=", html)


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (750.44, 40, "750.4"),
        (2003.271, 0.12, "2003.27"),
        (123456.7, None, "123,457"),
        (-0.0, 1, "0"),
    ],
)
def test_a_number_has_the_digits_that_its_error_warrants(value, error, text):
    assert number(value, error) == text
