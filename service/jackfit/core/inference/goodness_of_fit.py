"""Does a model fit at all? Statistics of its quantile residuals (Dunn and Smyth 1996).

A count, or a censored or rounded value, gets a random residual within its interval.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from jackfit.core.fit.maximise import fit
from jackfit.core.fit.nonregular import by_regime
from jackfit.core.fit.result import Maxima
from jackfit.core.fit.search import climb, on_plateau
from jackfit.core.inference.distribution import Distribution
from jackfit.core.model.build import models
from jackfit.core.model.candidate import Candidate
from jackfit.core.model.data import Observations
from jackfit.core.model.independent import Model
from jackfit.core.model.starts import coordinates
from jackfit.core.numerics.arrays import BLOCK, Array, Mask

_ENOUGH_AS_BAD = 50  # resamples, which give a p-value to a seventh of itself or better
_QQ_POINTS = 200
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Goodness:
    statistics: Array  # Kolmogorov-Smirnov, Cramer-von Mises, Anderson-Darling
    expected: Array  # normal quantiles
    observed: Array  # the residuals at the same ranks


def log_tails(model: Model, theta: Array, seed: int) -> tuple[Array, Array]:
    """Return (samples, n) twice: log u and log(1 - u) of every residual u, each sorted."""
    rows, found = model.rows, Distribution.of(model, theta, model.rows)
    support = model.family.support
    lower, upper = rows.y - (support.discrete | support.atom & (rows.y == support.lower)), rows.y
    if rows.intervals:
        exact = np.isnan(rows.intervals.lower)
        lower = np.where(exact, lower, rows.intervals.lower)
        upper = np.where(exact, upper, rows.intervals.upper)
    frequencies = 1 if rows.weights is None else rows.weights[0].astype(np.intp)

    def tails(y: Array) -> list[Array]:
        return [found.log_share(y, side).repeat(frequencies, axis=1) for side in (False, True)]

    below, above = tails(upper)
    if (lower < upper).any():
        starts = tails(lower)
        share = _spread_evenly(np.exp(starts[0]), np.exp(below), seed)
        below, above = (
            np.logaddexp(np.log(share) + high, np.log1p(-share) + low)
            for high, low in zip((below, above), starts, strict=True)
        )
    # A value on an end of the support has a residual of 0 or 1 by construction, not by misfit.
    least = np.log(0.5 / below.shape[1])
    below, above = (
        np.sort(np.where(tail > -np.inf, np.minimum(tail, 0), least)) for tail in (below, above)
    )
    return below, above


def _spread_evenly(start: Array, end: Array, seed: int) -> Array:
    """Place each residual in its interval. Each is uniform, and like intervals fill evenly.

    Under heavy censoring the noise of independent draws would drown the data. Resamples share the
    data's seed, so that the p-value is uniform at any one seed.
    """
    ranks = np.argsort(np.where(start < end, start + end, np.inf)).argsort()
    return np.asarray((np.random.default_rng(seed).random() + ranks * _GOLDEN) % 1)


def statistics(below: Array, above: Array) -> Array:
    """Return (3, samples): the statistics, in the order of `Goodness`."""
    n = below.shape[1]
    odd = 2 * np.arange(n) + 1.0
    gap = np.exp(below) - odd / (2 * n)
    darling = -n - (below + above) @ odd / n
    return np.array(
        [np.abs(gap).max(axis=1) + 0.5 / n, np.square(gap).sum(axis=1) + 1 / (12 * n), darling]
    )


def goodness(model: Model, theta: Array, seed: int) -> Goodness:
    below, above = log_tails(model, theta, seed)
    n = below.shape[1]
    ranks = np.arange(n)
    if n > _QQ_POINTS:  # evenly spaced on the plot, which keeps the extremes
        end = special.ndtri(0.5 / n)
        ranks = np.unique((special.ndtr(np.linspace(end, -end, _QQ_POINTS)) * n).astype(np.intp))
    low, high = below[0, ranks], above[0, ::-1][ranks]
    observed = np.where(low < high, special.ndtri_exp(low), -special.ndtri_exp(high))
    return Goodness(statistics(below, above)[:, 0], special.ndtri((ranks + 0.5) / n), observed)


def resamples_for(n: int) -> int:
    return int(np.clip(5_000_000 // n, 99, 499))


def why_no_p_value(data: Observations) -> str | None:
    if data.ordered:
        return "the bootstrap would treat the rows of a series as independent"
    if data.groups is not None:
        return "the bootstrap would treat the rows of a group as independent"
    if data.censoring and data.censoring.are_intervals.any():
        return "the data do not say how other values would have been put into intervals"
    return None


def p_value(
    candidate: Candidate, model: Model, theta: Array, observed: float, seed: int
) -> tuple[float, int]:
    """Return the p-value of an Anderson-Darling statistic, and the number of resamples behind it.

    It is a parametric bootstrap, which stops once enough resamples have fitted as badly as the data
    do (Besag and Clifford 1991). Only a small p-value takes them all.
    """
    data, rng = model.data, np.random.default_rng([seed, 2])
    index = np.arange(data.y.shape[1]).repeat(data.frequencies.astype(np.intp))
    truth = replace(model, rows=model.rows.take(index))
    source = Distribution.of(truth, theta, truth.rows)
    data = replace(data.of_rows(index), weights=None)
    as_bad, left = np.zeros(0, dtype=bool), resamples_for(data.n)
    while left and as_bad.sum() < _ENOUGH_AS_BAD:
        count = min(left, 2 * _ENOUGH_AS_BAD, max(8 * BLOCK // data.n, 1))
        y = source.draw(rng, (count, data.n))
        values = _refitted(candidate, _as_recorded(data, y, rng), seed, truth, theta)
        as_bad, left = np.r_[as_bad, values[~np.isnan(values)] >= observed], left - count
    if as_bad.sum() < _ENOUGH_AS_BAD:
        return float(as_bad.sum() + 1) / (len(as_bad) + 1), len(as_bad)
    needed = int(np.flatnonzero(as_bad)[_ENOUGH_AS_BAD - 1]) + 1
    return _ENOUGH_AS_BAD / needed, needed


def _refitted(
    candidate: Candidate, data: Observations, seed: int, truth: Model, theta: Array
) -> Array:
    """Return each resample's statistic at its own fit, or NaN where it has none.

    A climb from the parameters that made the resample is far quicker than a search, which is kept
    for the resamples on which that fails.
    """
    values = np.full(len(data.y), np.nan)
    for searching in (False, True) if truth.family.regular else (True,):
        if not len(pending := np.flatnonzero(np.isnan(values))):
            break
        for samples, model in models(candidate, data.of_samples(pending)):
            best = fit(model).best if searching else _climbed_from(truth, theta, model)
            for likelihood, some in by_regime(model, best.regime):
                darling = statistics(*log_tails(likelihood, best.theta, seed))[2]
                values[pending[samples[some]]] = np.where(best.found, darling, np.nan)[some]
    return values


def _climbed_from(truth: Model, theta: Array, model: Model) -> Maxima:
    at = [parameter.value for parameter in truth.parameters(theta, truth.rows, derivatives=False)]
    at[0] = at[0] + truth.origin - model.origin
    start = coordinates(model, model.rows, None, at, truth.curve_values(theta, truth.rows))
    best = climb(model, model.whole, model.constraints.snapped(start)[:, None]).maxima
    best.value[on_plateau(model, best.theta)] = -np.inf
    return best


def _as_recorded(data: Observations, y: Array, rng: np.random.Generator) -> Observations:
    """Round and censor new values as the data were."""
    if step := data.resolution:
        y = data.y + step * np.floor((y - data.y) / step + 0.5)
    if data.censoring is None:
        return replace(data, y=y)
    above = _limits(data.y[0], np.isinf(data.censoring.upper[0]), rng.random(y.shape))
    below = -_limits(-data.y[0], np.isinf(data.censoring.lower[0]), rng.random(y.shape))
    return replace(data, y=y).censored(below, above)


def _limits(y: Array, censored: Mask, shares: Array) -> Array:
    """Return where each row would be censored: as it was, or else somewhere beyond its value.

    That is drawn from the Kaplan-Meier curve of the censoring (Davison and Hinkley 1997, 3.5).
    """
    times, counts = np.unique(y[censored], return_counts=True)
    at_risk = len(y) - np.searchsorted(np.sort(y), times, side="right") + counts
    survival = np.r_[1, np.cumprod(1 - counts / at_risk)]
    target = survival[np.searchsorted(times, y)] * shares
    drawn = np.r_[times, np.inf][np.searchsorted(-survival[1:], -target)]
    return np.where(censored, y, drawn)
