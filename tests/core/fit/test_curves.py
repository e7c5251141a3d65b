"""Curves with thin valleys, kinks and flat parameters."""

import numpy as np
import pytest
from scipy import optimize

from tests.support import assert_same_scores, codes, column, fit, select


def normal_maximum(squares, n):
    return -n / 2 * (np.log(2 * np.pi * squares / n) + 1)


@pytest.mark.parametrize("family", ["poisson", "gamma"])
def test_growth_in_calendar_years_is_the_log_linear_model(family, rng):
    year = np.arange(1990.0, 2020)
    data = {"year": year, "y": rng.poisson(20 * np.exp(0.06 * (year - 1990)))}
    asked = {"response": "y", "predict": {"data": {"year": np.arange(1990.0, 2190)}}}
    start = {"a": 1, "b": 0.01}
    curve = fit(data, {"family": family, "curve": "a * exp(b * year)", "start": start}, **asked)
    line = fit(data, {"family": family, "formula": "y ~ year"}, **asked)
    assert_same_scores(curve, line)
    assert column(curve)[:2] == pytest.approx([np.exp(column(line)[0]), column(line)[1]], rel=1e-5)
    errors = column(line, "std_error")[:2] * [column(curve)[0], 1]
    assert column(curve, "std_error")[:2] == pytest.approx(errors, rel=1e-4)
    ours, theirs = (model["predictions"]["rows"][35]["mean"] for model in (curve, line))
    assert ours == pytest.approx(theirs, rel=0.01)


def test_close_decay_rates_have_every_deletion_from_any_start(rng):
    x = np.arange(0.0, 330, 10)

    def residuals(b, kept):
        return (y - b[0] - b[1] * np.exp(-b[3] * x) - b[2] * np.exp(-b[4] * x))[kept]

    truth = [0.375, 1.94, -1.46, 0.0129, 0.0221]
    y = 0.375 + 1.94 * np.exp(-0.0129 * x) - 1.46 * np.exp(-0.0221 * x) + rng.normal(0, 3e-4, 33)
    maxima = []
    for kept in [x >= 0, *(x != value for value in x)]:
        found = optimize.least_squares(residuals, truth, args=(kept,), method="lm", xtol=1e-14)
        maxima.append(normal_maximum(2 * found.cost, kept.sum()))
    for start in ([0.5, 1.5, -1, 0.01, 0.02], [50, 150, -100, 1, 2]):
        model = {
            "family": "normal",
            "curve": "a + b * exp(-d * x) + c * exp(-e * x)",
            "start": dict(zip("abcde", start, strict=True)),
        }
        jic = fit({"x": x, "y": y}, model, response="y")["scores"]["jic"]
        assert jic == pytest.approx(-2 * (33 * maxima[0] - sum(maxima[1:])), abs=1e-4)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(
    ("curve", "start"),
    [
        ("a + b * pmax(x - k, 0)", {"a": 0, "b": 1, "k": 2}),
        ("pmax(a + b * x, c)", {"a": -5, "b": 1, "c": 1}),
    ],
)
def test_a_hinge_reaches_the_best_of_all_its_positions(curve, start, seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 10, 40)
    y = 1 + 2 * np.maximum(x - 5, 0) + rng.normal(size=40)
    hinges = np.maximum(x - np.r_[np.sort(x)[:-1], np.linspace(1, 9, 8001)][:, None], 0)
    hinges -= hinges.mean(axis=1, keepdims=True)
    squares = 40 * y.var() - ((hinges @ y) ** 2 / (hinges**2).sum(axis=1)).max()
    found = fit(
        {"x": x, "y": y}, {"family": "normal", "curve": curve, "start": start}, response="y"
    )
    assert found["log_likelihood"] == pytest.approx(normal_maximum(squares, 40), abs=1e-4)
    assert -2 * found["log_likelihood"] < found["scores"]["jic"] < found["scores"]["cv1"]


@pytest.mark.parametrize(
    ("curve", "flat"), [("a + b * (x > k)", "'k'"), ("a + b * k * x", "'b', 'k'")]
)
def test_a_curve_that_is_flat_in_a_parameter_fails_with_its_name(curve, flat, rng):
    x = np.arange(30.0)
    model = {"family": "normal", "curve": curve, "start": {"a": 1, "b": 1, "k": 10.5}}
    answer = select({"x": x, "y": (x > 15) + rng.normal(size=30)}, [model, "normal"], response="y")
    assert f"flat in {flat} at" in answer["models"][1]["reason"]
    assert "failed_candidates" in codes(answer)


def test_a_start_outside_the_expression_s_domain_is_named_as_the_cause():
    model = {"family": "normal", "curve": "log(k - x)", "start": {"k": -1}}
    found = fit({"x": [1, 2, 3, 4], "y": [2, 2, 1, 1]}, model, response="y")
    assert "not finite at the start" in found["reason"]
