"""What counts as the maximum."""

import numpy as np
import pytest
from scipy import optimize, stats

from jackfit.core.families import FAMILIES
from tests.core.jackknife.test_deletions import awkward
from tests.support import assert_same_scores, climb, codes, column, fit, messages

SCALABLE = [n for n, f in FAMILIES.items() if not f.support.discrete and f.support.upper > 1]


@pytest.mark.parametrize("unit", [1e-9, 1e12])
@pytest.mark.parametrize("name", SCALABLE)
def test_units_shift_every_score_by_the_jacobian(name, unit):
    data, model = awkward(name, "leverage", 150)
    scaled = {**data, "y": data["y"] * unit, "x": data["x"] / unit + 1e5 / unit}
    assert_same_scores(fit(scaled, model), fit(data, model), 2e-4, shift=2 * 150 * np.log(unit))


@pytest.mark.parametrize("name", FAMILIES)
def test_the_order_of_rows_does_not_matter(name):
    data, model = awkward(name, "rare level", 2500)
    order = np.random.default_rng(0).permutation(2500)
    assert_same_scores(fit({k: v[order] for k, v in data.items()}, model), fit(data, model), 2e-4)


@pytest.mark.parametrize("name", ["normal", "logistic", "gev"])
def test_a_far_location_keeps_its_digits(name):
    y = np.random.default_rng(0).gumbel(size=300).round(3) * 1000
    assert_same_scores(fit(y.round() + 1e14, name), fit(y.round(), name))


def test_a_shifted_square_is_not_mistaken_for_an_alias():
    x = np.arange(40.0)
    y = np.random.default_rng(0).normal(0.01 * x**2)
    model = {"family": "normal", "formula": "y ~ x + I(x^2)"}
    assert_same_scores(fit({"y": y, "x": x + 1e6}, model), fit({"y": y, "x": x}, model))


def test_an_aliased_column_is_dropped_named_and_not_counted():
    rng = np.random.default_rng(0)
    a, b = rng.normal(1e6, 3, 30).round(1), rng.normal(-1e6, 3, 30).round(1)
    data = {"y": rng.poisson(4, 30), "a": a, "b": b, "total": (a + b).round(1)}
    found = fit(data, {"family": "poisson", "formula": "y ~ a + b + total"})
    assert_same_scores(found, fit(data, {"family": "poisson", "formula": "y ~ a + b"}))
    assert "'total'" in messages(found)


@pytest.mark.parametrize(
    ("name", "limit", "y"),
    [
        ("student_t", "normal", np.linspace(0, 1, 40)),
        ("negative_binomial", "poisson", np.tile([3, 4, 4, 5], 10)),
    ],
)
def test_a_limit_is_reached_exactly(name, limit, y):
    found, nested = fit(y, name), fit(y, limit)
    assert found["log_likelihood"] == pytest.approx(nested["log_likelihood"], abs=1e-10)
    assert found["scores"]["jic"] == pytest.approx(nested["scores"]["jic"], abs=1e-6)
    assert found["n_parameters"] == nested["n_parameters"] + 1
    assert found["parameters"][-1]["estimate"] is None
    assert "boundary" in codes(found)


def test_generalized_pareto_at_shape_minus_one_is_a_uniform():
    y = np.sqrt(np.linspace(0.01, 1, 30)) * 7
    found = fit(y, "generalized_pareto")
    assert column(found) == pytest.approx([7, -1])
    assert found["log_likelihood"] == pytest.approx(-30 * np.log(7))
    assert found["scores"]["jic"] == pytest.approx(60 * np.log(7) + 58 * np.log(7 / y[-2]))
    assert found["scores"]["cv1"] is None
    assert "row 30 is impossible" in messages(found)


@pytest.mark.parametrize("n", [25, 120])
def test_a_gev_regression_at_shape_minus_one_matches_a_linear_programme(n):
    rng = np.random.default_rng(3)
    x = rng.normal(size=n)
    y = 2 * x - rng.exponential(size=n) ** 2

    def supremum(rows):
        design = np.c_[np.ones(n), x][rows]
        ceiling = optimize.linprog(design.sum(0), -design, -y[rows], bounds=(None, None))
        return -len(design) * (np.log((ceiling.fun - y[rows].sum()) / len(design)) + 1)

    found = fit({"y": y, "x": x}, {"family": "gev", "formula": "y ~ x"})
    total = supremum(np.arange(n))
    jic = -2 * (n * total - sum(supremum(np.delete(np.arange(n), i)) for i in range(n)))
    assert found["log_likelihood"] == pytest.approx(total, abs=1e-6)
    assert found["scores"]["jic"] == pytest.approx(jic, abs=1e-4)


def test_an_identity_link_can_put_a_poisson_mean_at_zero():
    x, y = np.arange(8.0), np.array([0, 0, 0, 1, 2, 4, 6, 9])
    found = fit({"y": y, "x": x}, {"family": "poisson", "formula": "y ~ x", "link": "identity"})
    assert found["log_likelihood"] == pytest.approx(
        stats.poisson.logpmf(y, x * y.sum() / x.sum()).sum(), abs=1e-6
    )
    assert "boundary" in codes(found)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("name", ["student_t", "gev"])
def test_no_start_of_a_plain_optimiser_does_better(name, seed):
    rng = np.random.default_rng(seed)
    y = np.r_[rng.normal(0, 1, 22), rng.normal(9, 4, 10)] * 1000
    logpdf = {
        "student_t": lambda t: stats.t.logpdf(y, max(t[2], 0.3), t[0] * 1e3, np.exp(t[1]) * 1e3),
        "gev": lambda t: stats.genextreme.logpdf(
            y, -np.clip(t[2], -1, 2), t[0] * 1e3, np.exp(t[1]) * 1e3
        ),
    }[name]
    best = max(
        climb(lambda t: logpdf(t).sum(), start)[1] for start in ([0, 0, 1], [3, 2, 0.1], [3, 2, 20])
    )
    assert fit(y, name)["log_likelihood"] == pytest.approx(best, abs=1e-5)


def test_a_cauchy_regression_is_not_caught_by_a_cluster_of_leverage_points():
    rng = np.random.default_rng(0)
    x = np.r_[rng.normal(size=40), rng.normal(12, 0.3, 10)]
    y = np.r_[3 * x[:40], np.full(10, -10)] + rng.normal(0, 0.3, 50)
    assert column(fit({"y": y, "x": x}, {"family": "cauchy", "formula": "y ~ x"}))[
        1
    ] == pytest.approx(3, abs=0.2)


@pytest.mark.parametrize("n", [30, 600])
def test_separation_gives_the_supremum(n):
    x = np.linspace(-1, 1, n)
    found = fit({"y": x > 0.1, "x": x}, {"family": "binomial", "formula": "y ~ x"})
    assert found["log_likelihood"] == pytest.approx(0, abs=1e-8)
    assert found["scores"]["jic"] == pytest.approx(0, abs=1e-6)
    assert found["scores"]["cv1"] is None
    assert "separation" in codes(found)


def test_a_level_with_only_ones_still_predicts_its_rows():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=40), np.r_[rng.integers(0, 2, 37), 1, 1, 1]
    found = fit(
        {"y": y, "x": x, "g": ["a"] * 37 + ["b"] * 3},
        {"family": "binomial", "formula": "y ~ x + g"},
    )
    rest = fit({"y": y[:37], "x": x[:37]}, {"family": "binomial", "formula": "y ~ x"})
    assert found["scores"]["cv1"] == pytest.approx(rest["scores"]["cv1"], abs=1e-5)
    assert [p["estimate"] is None for p in found["parameters"]] == [False, False, True]


def test_a_deletion_that_separates_the_rest_has_no_cv1():
    x = np.linspace(-1, 1, 20)
    y = (x > 0) | (np.arange(20) == 2)
    found = fit({"y": y, "x": x}, {"family": "binomial", "formula": "y ~ x"})
    assert found["scores"]["jic"] is not None
    assert found["scores"]["cv1"] is None
    assert "row 3" in messages(found)


@pytest.mark.parametrize(
    "name", [n for n in SCALABLE if len(FAMILIES[n].parameters) > 1 and n != "generalized_pareto"]
)
@pytest.mark.parametrize("value", [7, 0.1])
def test_constant_data_fail_a_family_with_a_spread(name, value):
    assert f"every value is {value}" in fit([value] * 12, name)["reason"]


@pytest.mark.parametrize("name", ["normal", "logistic", "lognormal", "gamma"])
def test_a_perfect_fit_has_no_maximum(name):
    x = np.linspace(0.1, 3, 20)
    y = 2.3 * x + 0.7 if FAMILIES[name].shifts else np.exp(2.3 * x + 0.7)
    assert fit({"y": y, "x": x}, {"family": name, "formula": "y ~ x"})["status"] == "failed"


@pytest.mark.parametrize("name", ["cauchy", "student_t"])
@pytest.mark.parametrize("tie", [0, 12])
def test_mostly_tied_values_fail_a_heavy_tail(name, tie):
    y = np.r_[np.zeros(18), np.random.default_rng(0).standard_t(3, 12)] + tie
    assert "18 of 30 values are tied" in fit(y, name)["reason"]


def test_a_cauchy_line_with_a_fixed_scale_finds_the_higher_of_two_maxima():
    y, x = (
        np.array([1.54, 3.04, 3.89, 5.8, 1.77, 4.25, -2.44, 1.4]),
        np.array([1.55, 1.12, 0.69, 2.83, 1.78, 0.84, 0.13, 0.43]),
    )
    best = max(
        climb(lambda t: stats.cauchy.logpdf(y, t[0] + t[1] * x, 0.3).sum(), start)[1]
        for start in ([0, 2], [5, -2])
    )
    model = {"family": "cauchy", "formula": "y ~ x", "fixed": {"scale": 0.3}}
    assert fit({"y": y, "x": x}, model)["log_likelihood"] == pytest.approx(best)


@pytest.mark.parametrize("name", ["normal", "laplace"])
def test_a_formula_without_coefficients(name):
    x = np.linspace(1, 3, 20)
    y = np.random.default_rng(0).normal(x)
    model = {"family": name, "formula": "y ~ 0 + offset(x)"}
    found = fit({"y": y, "x": x}, model, predict={"data": {"x": 7}})
    assert_same_scores(found, fit(y - x, {"family": name, "fixed": {"loc": 0}}))
    assert found["predictions"]["rows"][0]["mean"]["estimate"] == 7
    assert fit({"y": y, "x": x}, {**model, "vary": {"scale": "~ x"}})["n_parameters"] == 2


@pytest.mark.parametrize("name", ["geometric", "negative_binomial", "zero_inflated_poisson"])
def test_a_level_of_zeros_gives_one_fit_under_either_link(name):
    data, model = (
        {"y": [0, 0, 0, 0, 1, 5, 2, 9, 3, 0, 14, 4], "g": list("aaaabbbbcccc")},
        {"family": name, "formula": "y ~ g"},
    )
    assert fit(data, {**model, "link": "identity"})["log_likelihood"] == pytest.approx(
        fit(data, model)["log_likelihood"], abs=1e-6
    )


@pytest.mark.parametrize(
    "name", ["poisson", "zero_inflated_poisson", "zero_inflated_negative_binomial"]
)
def test_counts_that_are_all_or_nearly_all_zero(name):
    assert fit([0] * 8, name)["log_likelihood"] == pytest.approx(0, abs=1e-9)
    scores = fit([0] * 7 + [1], name)["scores"]
    assert (scores["jic"], scores["cv1"]) == (pytest.approx(8.0283, abs=1e-4), None)
