"""python -m benchmarks.coverage: how often 95% intervals and two standard errors hold the truth."""

import numpy as np
from scipy import special, stats

from benchmarks.calibration import TRIALS, row
from tests.support import numbers, select

SIZES = (20, 50, 200)


def flood(rng, n):
    truth = stats.genextreme(-0.15)
    request = {"models": "gev", "predict": {"quantiles": 0.99}}
    return truth.rvs(n, random_state=rng), request, truth.ppf(0.99)


def b10_life(rng, n):
    truth = stats.weibull_min(2)
    request = {"models": "weibull", "censoring": {"above": 0.85}, "predict": {"quantiles": 0.1}}
    return truth.rvs(n, random_state=rng), request, truth.ppf(0.1)


def ed50(rng, n):
    x = np.linspace(0, 4, n)
    asked = {"data": {"x": [2]}, "solve": {"for": "x", "mean": 0.5}}
    request = {"models": "binomial", "formula": "y ~ x", "predict": asked}
    return {"x": x, "y": rng.random(n) < special.expit(1.5 * (x - 1.5))}, request, 1.5


def demand(rng, n):
    truth = stats.nbinom(3, 0.2)
    request = {"models": "negative_binomial", "predict": {"quantiles": 0.95}}
    return truth.rvs(n, random_state=rng), request, truth.ppf(0.95)


def average(rng, n):
    truth = stats.gamma(3)
    request = {"models": ["gamma", "lognormal", "weibull"], "predict": {"quantiles": 0.99}}
    return truth.rvs(n, random_state=rng), request, truth.ppf(0.99)


CASES = {
    "A GEV's 0.99 quantile": flood,
    "The B10 life of a Weibull, half censored": b10_life,
    "An ED50": ed50,
    "A negative binomial's 0.95 quantile": demand,
    "A gamma's 0.99 quantile, averaged over three families": average,
}


def held(case, n, seed):
    """Whether the interval holds the truth, and whether two errors do. An open end holds it."""
    data, request, truth = case(np.random.default_rng([4, seed]), n)
    answer = select(data, **request, intervals=0.95)
    if not answer.get("predictions"):
        return False, False
    value, error, lower, upper = (
        numbers(answer["predictions"], field)[0, 1]
        for field in ("estimate", "std_error", "lower", "upper")
    )
    lacking = any(w["code"] == "no_interval" for m in answer["models"] for w in m["warnings"])
    if np.isnan(value) or (lacking and np.isnan(lower + upper)):
        return False, abs(value - truth) < 2 * error
    return not (lower > truth or upper < truth), abs(value - truth) < 2 * error


if __name__ == "__main__":
    row("Quantity", *(f"n = {n}" for n in SIZES))
    for title, case in CASES.items():
        shares = (np.mean([held(case, n, seed) for seed in range(TRIALS)], axis=0) for n in SIZES)
        row(title, *("{:.0%} ({:.0%})".format(*each) for each in shares))
