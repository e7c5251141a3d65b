"""Defaults that must not mislead, and the warnings that come where an answer could."""

import json

import numpy as np
import orjson
import pytest
from scipy import stats

from jackfit.limits import Limits
from jackfit.operations import requests
from tests.support import (
    assert_matches,
    codes,
    column,
    fit,
    messages,
    refit_loop,
    refusal,
    select,
)


@pytest.mark.parametrize("spread", [0, 2])
def test_with_groups_gjic_chooses_and_counts_at_least_p(spread, rng):
    g = np.arange(120) // 10
    y = rng.normal(size=120)
    y = (
        y
        + spread * rng.normal(size=12)[g]
        - (y.reshape(12, 10).mean(axis=1)[g] if not spread else 0)
    )
    expected = refit_loop(lambda t: stats.norm.logpdf(y, *t), [0, 1], g)
    deviance = -2 * expected["log_likelihood"]
    effective = expected["jic"] - deviance
    assert (effective > 2) == bool(spread)
    answer = select({"y": y, "g": g}, ["normal"], groups="g", response="y")
    assert (answer["select_by"], codes(answer)) == ("gjic", ["few_groups"])
    gjic = deviance + max(2, effective) * np.log(120)
    assert answer["models"][0]["scores"]["gjic"] == pytest.approx(gjic, abs=1e-4)


def test_peaks_over_a_threshold_are_fitted_from_it(rng):
    y = stats.genpareto.rvs(0.6, 20, 4, 80, random_state=rng)
    found = fit(y, "generalized_pareto", truncation={"lower": 20}, predict={"quantiles": 0.99})
    assert_matches(found, refit_loop(lambda t: stats.genpareto.logpdf(y, t[1], 20, t[0]), [4, 0.6]))
    same = stats.genpareto(**found["scipy"]["arguments"])
    assert same.logpdf(y).sum() == pytest.approx(found["log_likelihood"])
    row = found["predictions"]["rows"][0]
    assert row["quantiles"][0]["estimate"] == pytest.approx(same.ppf(0.99))
    assert row["mean"]["estimate"] == pytest.approx(same.mean())


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_a_gompertz_hazard_can_fall(unit, rng):
    life = np.where(rng.random(40) < 0.5, rng.exponential(size=40), np.inf)
    y, seen = np.minimum(life, 6), life < 6

    def pointwise(t):
        return seen * (np.log(t[0] / unit) + t[1] * y) - t[0] * np.expm1(t[1] * y) / t[1]

    asked = {"censoring": {"event": "seen"}, "predict": {"quantiles": [0.1, 0.9]}}
    found = fit({"y": y * unit, "seen": seen}, "gompertz", **asked)
    assert_matches(found, refit_loop(pointwise, [0.5, -0.5]))
    assert np.isfinite(column(found, "std_error")).all()
    early, never = found["predictions"]["rows"][0]["quantiles"]
    assert (early["estimate"] > 0, never["estimate"]) == (True, None)


def test_a_t_cannot_close_in_on_a_few_of_ten_rows():
    y = [50.74, 50.39, 51.47, 48.02, 50.39, 47.25, 50.54, 53.56, 44.76, 50.49]
    assert select(y)["selected"] != "student_t"
    assert column(fit(y, "student_t"))[2] == pytest.approx(1)


def test_a_varying_shape_that_runs_out_of_range_says_so(rng):
    data = {"x": rng.normal(size=40), "y": rng.gamma(0.7, size=40)}
    found = fit(data, {"family": "pearson3", "vary": {"skew": "~ x"}}, response="y")
    assert "skew of some rows reaches the end of its range" in found["reason"]


def test_means_that_disagree_and_averages_that_are_null_are_explained(rng):
    y, asked = np.minimum(rng.weibull(0.8, 60) * 10, 2), {"censoring": {"above": 2}, "predict": {}}
    assert "means_disagree" in codes(select(y, ["weibull", "lognormal"], **asked))
    answer = select(y, ["weibull", {"family": "loglogistic", "fixed": {"shape": 0.9}}], **asked)
    assert "no_average" in codes(answer)
    assert answer["predictions"]["rows"][0]["mean"]["estimate"] is None


def test_a_count_s_quantile_has_the_error_of_its_interpolation(rng):
    y = rng.poisson(6, 50)
    means = (y.sum() - y) / 49
    whole = stats.poisson.ppf(0.9, means)
    smooth = whole - (stats.poisson.cdf(whole, means) - 0.9) / stats.poisson.pmf(whole, means)
    (found,) = fit(y, "poisson", predict={"quantiles": 0.9})["predictions"]["rows"][0]["quantiles"]
    assert found["estimate"] == stats.poisson.ppf(0.9, y.mean())
    assert found["std_error"] == pytest.approx(7 * smooth.std(), rel=1e-4)


def test_a_series_of_zeros_predicts_zero():
    mean = fit([0] * 12, "poisson", predict={})["predictions"]["rows"][0]["mean"]
    assert mean["estimate"] == pytest.approx(0, abs=1e-9)


def test_a_poor_fit_of_rounded_values_suggests_their_resolution(rng):
    answer = select(rng.normal(10, 0.6, 300).round(0) / 2, ["normal"], include="goodness_of_fit")
    assert "set resolution to 0.5" in messages(answer)


def test_ids_past_64_bits_stay_apart(rng):
    data = {"y": rng.normal(size=20).tolist(), "id": [10**22 + k // 2 for k in range(20)]}
    body = json.dumps({"data": data, "response": "y", "groups": "id", "models": "normal"})
    answer = orjson.loads(requests.complete(requests.plan(body.encode(), Limits()))[0])
    assert answer["n_groups"] == 10


def test_hints_for_an_unknown_field_come_from_its_own_object():
    assert "event" not in refusal([1, 2, 3], predict={"level": 0.9})[1]
    assert "quantiles" in refusal([1, 2, 3], predict={"quantile": 0.9})[1]
    assert "formula" in refusal([1, 2, 3], [{"family": "normal", "formla": "y ~ 1"}])[1]
