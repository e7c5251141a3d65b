"""Maxima at a kink or a wall under censoring, rounding and links that leave the range."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import optimize, stats

from tests.support import assert_matches, climb, codes, column, fit, messages, refit_loop


@pytest.mark.parametrize("seed", range(8))
def test_a_rounded_laplace_matches_a_scipy_loop(seed):
    y = np.random.default_rng(seed).normal(10, 3, 10 + seed).round(1)

    def pointwise(t):
        return np.log(np.diff(stats.laplace.cdf([y - 0.05, y + 0.05], t[0], t[1]), axis=0)[0])

    expected = refit_loop(pointwise, [np.median(y), 2])
    # Nelder and Mead stop anywhere on a level top, which only cv1 can tell.
    assert_matches(fit(y, "laplace", resolution=0.1), expected, names=["jic"])


@pytest.mark.parametrize("seed", range(4))
def test_a_censored_laplace_location_is_the_midpoint(seed):
    y = np.sort(np.random.default_rng(seed).laplace(size=20))
    found = fit({"y": y, "seen": np.arange(20) < 17}, "laplace", censoring={"event": "seen"})
    assert column(found)[0] == pytest.approx(np.median(y))


@pytest.mark.parametrize("seed", range(2))
def test_a_rounded_laplace_with_levels_has_every_deletion(seed):
    rng = np.random.default_rng(seed)
    y, g = rng.gamma(2, 2, 30).round(1), np.arange(30) % 3
    found = fit({"y": y, "g": g}, "laplace", formula="y ~ factor(g)", resolution=0.1)

    def maximum(kept):
        centre = np.array([np.median(y[kept & (g == k)]) for k in range(3)])

        def log_likelihood(t):
            ends = stats.laplace.cdf([y - 0.05, y + 0.05], t[:3][g], t[3])
            return np.log(ends[1] - ends[0])[kept].sum()

        return climb(log_likelihood, [*centre, 2])[1]

    assert found["log_likelihood"] == pytest.approx(maximum(y == y), abs=1e-6)
    without = sum(maximum(np.arange(30) != row) for row in range(30))
    jic = -2 * (30 * maximum(y == y) - without)
    assert found["scores"]["jic"] == pytest.approx(jic, abs=1e-4)


def test_a_median_that_ties_hold_in_place_has_no_jackknife_error():
    errors = column(fit([1, 2, 3, 3, 3, 3, 4, 7], "laplace"), "jackknife_std_error")
    assert np.isnan(errors).tolist() == [True, False]


@pytest.mark.parametrize("seed", range(4))
def test_a_uniform_with_a_sloping_lower_end_rests_on_two_rows(seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, 40)
    y = rng.uniform(1 + 0.4 * x, 4)
    i, j = np.triu_indices(40, 1)
    lines = y[i, None] + ((y[j] - y[i]) / (x[j] - x[i]))[:, None] * (x - x[i, None])
    below = lines[(lines <= y + 1e-12).all(axis=1)]
    assert fit({"y": y, "x": x}, "uniform", formula="y ~ x")["log_likelihood"] == pytest.approx(
        -np.log(y.max() - below).sum(axis=1).min(), abs=1e-6
    )


@pytest.mark.parametrize("link", ["log", "identity"])
def test_levels_of_all_zeros_and_all_ones_under_a_link_that_strays(link):
    g = np.repeat([0, 1, 2, 3], [15, 12, 5, 1])
    y = np.r_[np.zeros(19), np.ones(13), 0]
    found = fit({"y": y, "g": g}, {"family": "binomial", "formula": "y ~ factor(g)", "link": link})
    assert found["log_likelihood"] == pytest.approx(4 * np.log(1 / 3) + 8 * np.log(2 / 3), abs=1e-6)
    assert found["scores"]["cv1"] is None
    assert "row 33" in messages(found)


def test_an_inverse_link_can_put_a_censored_row_s_mean_at_infinity():
    x = np.linspace(0, 1, 30)
    life = np.random.default_rng(0).exponential(size=30) / (3 * x**3 + 1e-9)
    y, seen = np.minimum(life, 2), life < 2
    model = {"family": "exponential", "formula": "y ~ x", "link": "inverse"}
    found = fit({"y": y, "x": x, "seen": seen}, model, censoring={"event": "seen"})
    best = optimize.minimize(
        lambda t: (t[0] + t[1] * x) @ y - np.log(t[0] + t[1] * x[seen]).sum(),
        [0.5, 1],
        bounds=[(0, None)] * 2,
        tol=1e-14,
    )
    assert best.x[0] == 0
    assert found["log_likelihood"] == pytest.approx(-best.fun, abs=1e-6)
    assert "boundary" in codes(found)


@pytest.mark.parametrize(
    ("link", "inverse"), [("identity", np.asarray), ("inverse", np.reciprocal)]
)
def test_a_burr_under_another_link(link, inverse):
    rng = np.random.default_rng(1)
    x = rng.uniform(size=300)
    y = stats.burr12.rvs(3, 1.5, scale=inverse(1 + x), random_state=rng)
    found = fit({"y": y, "x": x}, {"family": "burr", "formula": "y ~ x", "link": link})

    def log_likelihood(t):
        return stats.burr12.logpdf(y, t[2], t[3], scale=inverse(t[0] + t[1] * x)).sum()

    theta, _ = climb(log_likelihood, [1, 1, 3, 1.5])
    covariance = np.linalg.inv(-sm.tools.numdiff.approx_hess(theta, log_likelihood))
    assert column(found) == pytest.approx(theta, rel=1e-4)
    assert column(found, "std_error") == pytest.approx(np.sqrt(np.diag(covariance)), rel=1e-3)
