"""ARMA errors, lags and forecasts, against R's arima, statsmodels and dense normal densities."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import linalg, signal, stats
from statsmodels.tsa.arima_process import arma_acovf

from jackfit.limits import Limits
from jackfit.operations import requests
from jackfit.schemas.studies import STUDIES
from tests.support import (
    answered,
    assert_matches,
    assert_same_scores,
    codes,
    column,
    fit,
    in_r,
    numbers,
    refit_loop,
    refusal,
    select,
    simulate,
)


def series(n, ar=(0.6,), ma=(0.4,), seed=0):
    rng = np.random.default_rng(seed)
    errors = signal.lfilter([1, *ma], [1, *-np.array(ar)], rng.normal(size=n + 500))[500:]
    return {"t": np.arange(n), "x": (x := rng.normal(size=n)), "y": 10 + x + errors}


def arma(p, q, formula="y ~ x"):
    return {"family": "normal", "formula": formula, "arma": [p, q]}


@pytest.mark.parametrize(
    ("ar", "ma"),
    [((0.5, -0.3, 0.2), ()), ((), (0.6, 0.3)), ((0.6,), (0.4,)), ((0.995,), ()), ((), (-0.97,))],
)
def test_the_likelihood_and_the_forecasts_are_those_of_r(ar, ma):
    data = series(150, ar, ma)
    script = f"""m <- arima(d$y, c({len(ar)}, 0, {len(ma)}), xreg = d$x, method = "ML",
        SSinit = "Rossignol2011", optim.control = list(reltol = 1e-15, maxit = 1000,
        ndeps = rep(1e-5, {len(ar + ma) + 2}))); f <- predict(m, 5, newxreg = 1:5);
        cat(m$loglik, f$pred, f$pred + qnorm(0.9) * f$se, m$coef[1:{len(ar + ma)}])"""
    likelihood, *rest = in_r(script.replace("\n", ""), data)
    asked = {"horizon": 5, "data": {"x": [1, 2, 3, 4, 5]}}
    model = fit(data, arma(len(ar), len(ma)), predict=asked, intervals=0.8)
    assert model["log_likelihood"] == pytest.approx(likelihood, abs=1e-7)
    mean, _, upper = numbers(model["predictions"]).T
    assert [*mean, *column(model)[3:]] == pytest.approx([*rest[:5], *rest[10:]], abs=1e-3)
    # R also counts its doubt about past innovations, which is of the order 1 / n.
    assert upper == pytest.approx(rest[5:10], abs=1 / 150)


def one_step(data, lengths):
    def pointwise(t):
        if abs(t[3]) >= 1:
            return np.full(len(data["y"]), -np.inf)
        covariances = arma_acovf([1, -t[3]], [1, t[4]], max(lengths), np.exp(2 * t[2]))
        root = np.linalg.cholesky(
            linalg.block_diag(*(linalg.toeplitz(covariances[:k]) for k in lengths))
        )
        errors = linalg.solve_triangular(root, data["y"] - t[0] - t[1] * data["x"], lower=True)
        return stats.norm.logpdf(errors) - np.log(np.diag(root))

    return pointwise


def test_a_deletion_drops_one_term_and_keeps_its_row():
    data = series(25, seed=3)
    assert_matches(fit(data, arma(1, 1)), refit_loop(one_step(data, [25]), [10, 1, 0, 0.5, 0.4]))


def test_each_group_is_a_series_that_is_deleted_whole(rng):
    lengths = [1, 2, 9, 14, 20, 20]
    data = series(sum(lengths)) | {"g": np.arange(6).repeat(lengths)}
    expected = refit_loop(one_step(data, lengths), [10, 1, 0, 0.5, 0.4], data["g"])
    order = rng.permutation(sum(lengths))
    shuffled = {name: values[order] for name, values in data.items()}
    assert_matches(fit(shuffled, arma(1, 1), groups="g", order="t"), expected)


def test_a_root_on_the_unit_circle_is_reached_and_named():
    y = np.diff(np.random.default_rng(2).normal(size=61))
    model = fit({"y": y}, arma(0, 1, "y ~ 1"))
    assert column(model)[-1] == pytest.approx(-1, abs=1e-5)
    assert "boundary" in codes(model)
    covariance = linalg.toeplitz([2, -1, *[0] * 58]) * column(model)[1] ** 2
    expected = stats.multivariate_normal.logpdf(y - column(model)[0], cov=covariance)
    assert model["log_likelihood"] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("order", [(1, 0), (0, 1), (1, 1), (2, 1)])
def test_the_default_path_is_within_its_tolerance(order, seed):
    ar, ma = [((0.6,), (0.4,)), ((0.98,), ()), ((), (-0.95,)), ((), ())][seed % 4]
    data = series([120, 260][seed % 2], ar, ma, seed)
    assert_same_scores(*(fit(data, arma(*order), tolerance=t) for t in (1e-4, 0)))


def test_a_search_is_never_below_a_smaller_order_and_matches_each_alone():
    data = series(80, seed=5)
    answer = select(data, {"family": "normal", "formula": "y ~ x", "arma": {"max": [2, 2]}})
    found = {model["name"]: model for model in answer["models"]}
    heights = np.zeros((3, 3))
    for p, q in np.ndindex(3, 3):
        model = found[f"normal (ARMA({p}, {q})): y ~ x" if p + q else "normal: y ~ x"]
        heights[p, q] = model["log_likelihood"]
        assert model["log_likelihood"] == pytest.approx(fit(data, arma(p, q))["log_likelihood"])
    assert min(np.diff(heights, axis=0).min(), np.diff(heights, axis=1).min()) > -1e-6


def test_lags_are_columns_and_forecast_one_step(rng):
    data = {"t": np.arange(60), "x": rng.normal(size=60), "y": rng.poisson(4, 60)}
    frame, backwards = pd.DataFrame(data), {name: values[::-1] for name, values in data.items()}
    x = np.c_[np.ones(60), np.log1p(frame["y"].shift()), frame["x"].shift(), frame["x"].shift(2)]
    peer = sm.GLM(data["y"][2:], x[2:], sm.families.Poisson()).fit()
    request = {"formula": "y ~ lag(log1p(y)) + lag(x, 1:2)", "order": "t", "include": "fit"}
    answer = select(backwards, "poisson", **request)
    assert (answer["n"], answer["dropped_rows"]) == (58, 2)
    assert answer["models"][0]["log_likelihood"] == pytest.approx(peer.llf)
    ahead = answered("prediction", fit=answer["fit"], horizon=1)["predictions"]
    expected = peer.predict([1, np.log1p(data["y"][-1]), *data["x"][:-3:-1]])
    assert numbers(ahead)[0, 0] == pytest.approx(expected[0])
    asked = {"horizon": 2, "data": {"x": [0, 0]}}
    assert "only 1 step" in refusal(data, "poisson", **request, predict=asked)[1]


def test_a_kept_fit_forecasts_along_the_order():
    request = {"order": "t", "include": "fit", "predict": {"horizon": 30}}
    answer = select(series(80), arma(2, 1, "y ~ t"), **request)
    again = answered("prediction", fit=answer["fit"], horizon=30)["predictions"]
    assert numbers(again) == pytest.approx(numbers(answer["predictions"]))
    a, b, *_ = column(answer["models"][0])
    assert numbers(again)[-1, 0] == pytest.approx(a + b * 109, abs=1e-3)


@pytest.mark.parametrize("dates", ["D", "B", "MS", "QE", "W"])
def test_calendars_have_even_steps(dates):
    data = series(40) | {
        "t": pd.date_range("2024-01-01", periods=40, freq=dates).astype(str).tolist()
    }
    assert fit(data, arma(1, 0), order="t")["scores"] == fit(data, arma(1, 0))["scores"]


@pytest.mark.parametrize(
    ("column_name", "value", "cause"),
    [
        ("t", 5, "row 7 repeats row 6"),
        ("t", 99, "row 8 is not one step"),
        ("y", None, "Row 7 lacks"),
    ],
)
def test_a_gap_or_a_repeat_is_refused_with_its_row(column_name, value, cause):
    data = {name: values.tolist() for name, values in series(30).items()}
    data[column_name][6] = value
    assert cause in refusal(data, arma(1, 0), order="t")[1]


def test_correlated_residuals_are_warned_of_unless_sorted_or_modelled(rng):
    def warns(data, models, **fields):
        return "dependent_rows" in codes(select(data, models, response="y", **fields))

    data, order = series(100), rng.permutation(100)
    shuffled = {name: values[order] for name, values in data.items()}
    assert warns(data, "normal", formula="y ~ x")
    assert warns(shuffled, "continuous", order="t")
    assert not warns(shuffled, "normal")
    assert not warns(data, arma(1, 1))
    assert not warns({"y": np.sort(data["y"])}, "continuous")


@pytest.mark.parametrize("name", ["clustered", "series"])
def test_the_ready_studies_find_their_truth(name):
    request = STUDIES[name].request
    request = request | {
        "trials": 12,
        "sample_sizes": request["sample_sizes"][-1],
        "criteria": "bic",
    }
    counts = simulate(**request)["results"][0]["counts"]["bic"]
    assert max(counts, key=counts.get) in ("x, intercepts", "normal: ARMA(1, 1)")


def test_a_drawn_series_has_the_covariances_of_its_truth():
    truth = {"family": "normal", "parameters": {"loc": 0, "scale": 2}}
    truth["arma"] = {"ar": [0.5, 0.3], "ma": [-0.4]}
    request = {"truth": truth, "models": "normal", "sample_sizes": 6}
    y = requests.planned(request, Limits(), "simulation").truth.trials(6, range(40_000)).y
    expected = linalg.toeplitz(arma_acovf([1, -0.5, -0.3], [1, -0.4], 6, 4))
    assert np.cov(y.T) == pytest.approx(expected, abs=0.15)
