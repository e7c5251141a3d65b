"""Named curves reach the fit that scipy finds from the truth, in any units and with no start."""

import os

import numpy as np
import pytest
from scipy import optimize, special

from tests.support import assert_matches, column, fit, refit_loop

SEEDS = int(os.environ.get("CURVE_SEEDS", "10"))


def sigmoid(x, bottom, top, ed50, slope, asymmetry=1):
    return (
        bottom
        + (top - bottom) / (1 + (2 ** (1 / asymmetry) - 1) * (ed50 / x) ** slope) ** asymmetry
    )


# Each curve, and the range of each parameter, for x from 0 to 10.
CURVES = {
    "log_logistic_3": (lambda x, *t: sigmoid(x, 0, *t), [(1, 2), (0.5, 4), (-3, -0.8)]),
    "log_logistic_4": (sigmoid, [(-1, 0.3), (1, 2), (0.5, 4), (0.8, 3)]),
    "log_logistic_5": (sigmoid, [(-1, 0.3), (1, 2), (0.5, 3), (1.5, 3), (0.4, 1.5)]),
    "michaelis_menten": (lambda x, a, k: a * x / (k + x), [(1, 2), (0.1, 8)]),
    "logistic_growth": (
        lambda x, a, r, m: a * special.expit(r * (x - m)),
        [(1, 2), (0.4, 2), (2, 8)],
    ),
    "gompertz_growth": (
        lambda x, a, r, m: a * np.exp(-np.exp(-r * (x - m))),
        [(1, 2), (0.3, 2), (1, 6)],
    ),
    "exponential_decay": (lambda x, a, r: a * np.exp(-r * x), [(1, 2), (0.05, 2)]),
    "asymptotic": (lambda x, a, b, r: a + (b - a) * np.exp(-r * x), [(1, 2), (-1, 0.5), (0.2, 2)]),
    "power_law": (lambda x, a, b: a * x**b, [(1, 2), (-1, 3)]),
}


@pytest.mark.parametrize("name", CURVES)
def test_each_reaches_the_least_squares_fit(name):
    (curve, ranges), missed = CURVES[name], []
    for seed in range(SEEDS):
        rng = np.random.default_rng(seed)
        truth, (x_unit, y_unit) = rng.uniform(*np.array(ranges).T), 10 ** rng.uniform(-6, 6, 2)
        x = np.geomspace(0.02, 10, 40) if "log_l" in name else rng.uniform(0.05, 10, 40)
        y = rng.normal(mean := curve(x, *truth), 0.02 * np.ptp(mean))
        best = optimize.least_squares(
            lambda t, x=x, y=y: curve(x, *t) - y, truth, xtol=1e-14, ftol=1e-14
        )
        data = {"x": x * x_unit, "y": y * y_unit}
        model = fit(data, {"family": "normal", "curve": f"{name}(x)"}, response="y")
        if model["status"] != "ok" or column(model)[-1] / y_unit > np.sqrt(best.cost / 20) * (
            1 + 1e-6
        ):
            missed.append((seed, model["reason"]))
    assert len(missed) <= SEEDS // 100, missed


def test_a_curve_s_own_parameters_vary(rng):
    x, g = np.tile([0, 0.1, 0.3, 1, 3, 10, 30, 100], 3), np.repeat([0, 1, 2], 8)
    y = rng.normal(sigmoid(x, 500, 9000, np.array([0.4, 3, 25])[g], -1.5), 200)
    candidate = {"family": "normal", "curve": "log_logistic_4(x)", "vary": {"ed50": "~ factor(g)"}}
    model = fit({"x": x, "g": g, "y": y}, candidate, response="y")

    def pointwise(t):
        mean = sigmoid(x, 1e3 * t[0], 1e3 * t[1], np.exp(t[2] + np.r_[0, t[3:5]][g]), t[5])
        return -np.square((y - mean) / np.exp(t[6])) / 2 - t[6] - np.log(2 * np.pi) / 2

    assert_matches(model, refit_loop(pointwise, [0.5, 9, -1, 2, 4, -1.5, 5]))
    assert column(model)[3:5] == pytest.approx(np.log([3 / 0.4, 25 / 0.4]), abs=0.25)
