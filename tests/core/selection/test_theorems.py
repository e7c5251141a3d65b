"""Lee and Babu's two theorems, for a right model and a misspecified one."""

from functools import cache

import numpy as np
import pytest
from scipy import special, stats

from jackfit.core.families import FAMILIES
from jackfit.core.inference.fitted import assess
from jackfit.core.inference.resampling import Resampling
from jackfit.core.model.build import build
from jackfit.core.model.candidate import Candidate
from jackfit.core.model.data import Observations
from jackfit.core.selection.criteria import score


def gamma_on_gamma(rng, shape):
    y = rng.gamma(3, 1, shape)  # mean 3, shape 3
    scores = np.array([y - 3, np.log(y) - special.digamma(3) + 1 - y / 3])
    return (
        "gamma",
        y,
        stats.gamma.logpdf(y, 3),
        scores,
        np.array([3, special.polygamma(1, 3) - 1 / 3]),
    )


def normal_on_uniform(rng, shape):
    y = rng.uniform(-np.sqrt(3), np.sqrt(3), shape)  # the nearest normal is the standard one
    return "normal", y, stats.norm.logpdf(y), np.array([y, y * y - 1]), np.array([1, 2])


@cache
def trials(case, n, count):
    """L(t) - L(t0), J - L(t0), and U, which counts each pair of rows once."""
    family, y, at_truth, scores, information = case(np.random.default_rng(n), (count, n))
    model = build(Candidate("", FAMILIES[family]), Observations(y, {}, np.arange(n)))
    aic, jic = score(assess(model, 1e-4), ["aic", "jic"], Resampling()).totals
    pairs = (scores.sum(axis=2) ** 2 - (scores**2).sum(axis=2)) / 2
    truth = at_truth.sum(axis=1)
    return (4 - aic) / 2 - truth, -jic / 2 - truth, (1 / information) @ pairs / n


CASES = pytest.mark.parametrize("case", [gamma_on_gamma, normal_on_uniform])


@CASES
def test_j_is_unbiased_where_the_maximum_is_not(case):
    maximum, jackknife, _ = trials(case, 300, 2000)
    assert abs(jackknife.mean()) < 3 * stats.sem(jackknife)
    assert maximum.mean() > 20 * stats.sem(maximum)


@CASES
def test_what_u_leaves_shrinks_as_n_grows(case):
    left = [np.mean((j - u) ** 2) for _, j, u in (trials(case, n, 300) for n in (30, 300, 3000))]
    assert left[0] > 3 * left[1] > 9 * left[2]
    assert left[2] < 0.01


@CASES
@pytest.mark.parametrize("n", [100, 1000, 10_000, 100_000])
def test_j_stays_near_the_true_likelihood(case, n):
    assert np.abs(trials(case, n, 12)[1]).max() < 4 * np.log(np.log(n))
