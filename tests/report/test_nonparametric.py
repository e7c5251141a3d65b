"""Kaplan-Meier and Turnbull, against lifelines and direct maximisation."""

import numpy as np
import pytest
from lifelines import KaplanMeierFitter
from scipy import optimize, special

from jackfit.core.inference.nonparametric import survival_curve, turnbull
from jackfit.core.model.rows import Bounds

RNG = np.random.default_rng(0)
TIMES = RNG.integers(3, 25, 60).astype(float)
SEEN, WEIGHTS = RNG.random(60) < 0.7, RNG.integers(1, 4, 60).astype(float)
ENTRY = np.floor(TIMES * RNG.random(60) * (RNG.random(60) < 0.5))
GRID = np.arange(3.0, 25)


@pytest.mark.parametrize("estimate", [survival_curve, turnbull])
@pytest.mark.parametrize("entry", [None, ENTRY])
def test_right_censoring_with_ties_weights_and_late_entry(estimate, entry):
    window = None if entry is None else Bounds(entry, np.full(60, np.inf))
    ours = estimate(Bounds(TIMES, np.where(SEEN, TIMES, np.inf)), WEIGHTS, window)
    theirs = KaplanMeierFitter().fit(TIMES, SEEN, weights=WEIGHTS, entry=entry)
    assert ours.at(GRID) == pytest.approx(theirs.predict(GRID).to_numpy(), abs=1e-5)


def test_left_censoring_is_kaplan_meier_reflected():
    ours = survival_curve(Bounds(np.where(SEEN, TIMES, -np.inf), TIMES), WEIGHTS)
    # A non-detect is at or below its limit, so reflected it is censored just before it.
    theirs = KaplanMeierFitter().fit(30 - TIMES - 0.01 * ~SEEN, SEEN, weights=WEIGHTS)
    assert 1 - ours.at(GRID) == pytest.approx(theirs.predict(29.5 - GRID).to_numpy(), abs=1e-5)


def test_intervals_have_the_greatest_likelihood():
    lower = RNG.integers(0, 6, 40).astype(float)
    upper, cells = lower + RNG.integers(1, 4, 40), np.arange(1, 9)
    holds = (lower[:, None] < cells) & (cells <= upper[:, None])
    best = optimize.minimize(lambda x: -np.log(holds @ special.softmax(x)).sum(), np.zeros(8))
    ours = survival_curve(Bounds(lower, upper), np.ones(40))
    assert np.log(ours.at(lower) - ours.at(upper)).sum() == pytest.approx(-best.fun, abs=1e-3)


def test_plotting_positions_without_censoring_are_hazens():
    values = np.array([3.0, 1, 4, 2])
    x, above = survival_curve(Bounds(values, values), np.ones(4)).plotting_positions()
    assert (x.tolist(), above) == ([1, 2, 3, 4], pytest.approx([7 / 8, 5 / 8, 3 / 8, 1 / 8]))
