"""Densities that the caller writes, against the built-in families and scipy."""

import numpy as np
import pytest
from scipy import stats

from tests.core.model.test_kinds import GAMMA, X, custom
from tests.support import (
    assert_same_scores,
    climb,
    fit,
)

POISSON = custom("y * log(m) - m - lgamma(y + 1)", {"lower": 0, "discrete": True}, m=(1, 0))


LINE = custom("-log(s * sqrt(2 * pi)) - ((y - a - b * x) / s)^2 / 2", a=(0,), b=(0,), s=(1, 0))


@pytest.mark.parametrize(
    "fields", [{}, {"censoring": {"above": 11}}, {"truncation": {"lower": 1}}, {"resolution": 2}]
)
@pytest.mark.parametrize(
    ("written", "built_in"),
    [
        (GAMMA, "gamma"),
        ({**GAMMA, "formula": "y ~ x"}, {"family": "gamma", "formula": "y ~ x"}),
        (POISSON, "poisson"),
        (LINE, {"family": "normal", "formula": "y ~ x"}),
    ],
)
def test_a_family_written_as_custom_gives_the_same_scores(written, built_in, fields):
    data = {"y": np.random.default_rng(0).poisson(5 + X[:40]) + 1, "x": X[:40]}
    assert_same_scores(
        fit(data, written, response="y", **fields), fit(data, built_in, response="y", **fields)
    )


@pytest.mark.parametrize(
    ("model", "total"),
    [
        (custom("-log(s) - ((y - m) / s)^2 / 2", m=(1,), s=(1, 0)), "integrates to 2.5066"),
        (custom("-log(m) - y / m", m=(1, 0)), "integrates to"),
        (custom("-((y - m) / s)^2 / 2 - log(2 * pi) / 2", m=(1,), s=(1, 0)), "integrates to"),
        ({**POISSON, "support": {"lower": 1, "discrete": True}}, "sums to 0.9"),
    ],
)
def test_what_is_no_density_fails(model, total):
    assert total in fit([1, 2, 2, 3, 5, 6], model)["reason"]


def test_a_kinked_or_narrow_custom_density_is_still_a_density(rng):
    y = rng.normal(1e6, 0.01, 30)
    assert fit(y, custom("-log(2 * s) - abs(y - 1e6) / s", s=(1, 0)))["status"] == "ok"


@pytest.mark.parametrize("power", [0.4, 1, 3])
def test_a_heavy_tailed_count_written_with_lgamma_is_a_density(power, rng):
    y = np.minimum(stats.yulesimon.rvs(power, size=40, random_state=rng), 20_000)
    model = {
        "family": "custom",
        "log_density": "log(r) + lgamma(y) + lgamma(r + 1) - lgamma(y + r + 1)",
        "parameters": {"r": {"start": 1, "lower": 0}},
        "support": {"lower": 1, "discrete": True},
    }
    _, best = climb(lambda r: stats.yulesimon.logpmf(y, r[0]).sum(), [1])
    assert fit(y, model)["log_likelihood"] == pytest.approx(best, abs=1e-6)


def test_custom_densities_that_end_at_a_column_or_in_a_spike(rng):
    size = rng.integers(5, 60, 30)
    counts, shares = rng.binomial(size, 0.7), np.minimum(rng.beta(0.3, 0.2, 60), 1 - 1e-12)
    binomial = {
        "log_density": "lgamma(n + 1) - lgamma(y + 1) - lgamma(n - y + 1)"
        " + y * log(p) + (n - y) * log(1 - p)",
        "parameters": {"p": {"start": 0.5, "lower": 0, "upper": 1}},
        "support": {"lower": 0, "discrete": True},
    }
    beta = {
        "log_density": "(a - 1) * log(y) + (b - 1) * log(1 - y)"
        " + lgamma(a + b) - lgamma(a) - lgamma(b)",
        "parameters": {name: {"start": 1, "lower": 0} for name in "ab"},
        "support": {"lower": 0, "upper": 1},
    }
    for data, written, expected in (
        (
            {"y": counts, "n": size},
            binomial,
            stats.binom.logpmf(counts, size, counts.sum() / size.sum()),
        ),
        (shares, beta, stats.beta.logpdf(shares, *stats.beta.fit(shares, floc=0, fscale=1))),
    ):
        found = fit(data, {"family": "custom", **written}, response="y")
        assert found["log_likelihood"] == pytest.approx(expected.sum(), abs=1e-6)
