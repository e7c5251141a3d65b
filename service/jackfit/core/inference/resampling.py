"""Corrections to -2L that refit many reweightings: the bootstrap, and all pairs left out."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from jackfit.core.fit.follow import can_return, follow, search_afresh
from jackfit.core.fit.nonregular import by_regime
from jackfit.core.fit.result import Maxima
from jackfit.core.inference.fitted import AnyFitted, FittedModel
from jackfit.core.model.rows import Problems
from jackfit.core.numerics.arrays import BLOCK, Array, Indices, blocks

INNER_RESAMPLES = 4
_MOST_FAILED = 0.01  # the share of resamples without a maximum that still gives a score
_CELLS = 32 * BLOCK


@dataclass(frozen=True)
class Resampling:
    count: int = 1000
    seed: int = 0


@dataclass(frozen=True)
class Correction:
    """For each sample. The value is not finite where the criterion has no score."""

    value: Array
    error: Array  # Monte Carlo
    failed: Indices  # refits without a maximum


def reestimate(fitted: AnyFitted, problems: Problems, guess: Array) -> Maxima:
    """Return the maximum of each resample that continues the fit's own."""
    maxima = follow(fitted.model, problems, fitted.fit.best, guess)
    if can_return(fitted.model):
        at_infinity = fitted.smooth & fitted.found & fitted.local.flat.any(axis=(1, 2))
        search_afresh(fitted.model, problems, maxima, np.flatnonzero(at_infinity[problems.sample]))
    return maxima


def _value(fitted: AnyFitted, at: Maxima, problems: Problems) -> Array:
    """Return each problem's log-likelihood at another's maximum; -inf if a row is impossible."""
    value = np.empty(len(problems))
    for model, some in by_regime(fitted.model, at.regime):
        value[some] = model.state(at.theta[some], problems[some], derivatives=False).value
    return np.where(np.isnan(value), -np.inf, value)


def _optimism(
    fitted: AnyFitted, outer: Problems, at: Maxima, counts: Array, shift: Array
) -> tuple[Array, Problems, Maxima]:
    """Return L*(t*) - L*(t) + L(t) - L(t*) for a resample of each outer problem, or NaN."""
    inner = fitted.model.resampled(outer.sample, counts)
    score = (
        shift @ fitted.local.scores[0].T
        if fitted.model.samples == 1
        else np.vecdot(fitted.local.scores[outer.sample], shift[:, None])
    )
    guess = at.theta + (fitted.local.axes[outer.sample] @ score[..., None])[..., 0]
    found = reestimate(fitted, inner, guess)
    optimism = found.value - _value(fitted, at, inner) + at.value - _value(fitted, found, outer)
    return np.where(found.found & at.found, optimism, np.nan), inner, found


def _resamples(fitted: AnyFitted, settings: Resampling) -> Iterator[tuple[Indices, Array]]:
    """Yield blocks of samples and counts of units. Every sample gets the same."""
    rng, frequencies = np.random.default_rng(settings.seed), fitted.model.frequencies[0]
    for part in blocks(settings.count, _CELLS // fitted.model.cost):
        counts = _drawn(
            rng, np.broadcast_to(frequencies, (part.stop - part.start, len(frequencies)))
        )
        for some in blocks(fitted.model.samples, _CELLS // (len(counts) * fitted.model.cost)):
            samples = fitted.model.whole.sample[some]
            yield samples.repeat(len(counts)), np.tile(counts, (len(samples), 1))


def _drawn(rng: np.random.Generator, frequencies: Array) -> Array:
    """Return a resample of each row of counts."""
    count, units = frequencies.shape
    total = int(frequencies[0].sum())
    if total > 4 * units:
        return rng.multinomial(total, frequencies / total).astype(np.float64)
    members = (
        np.arange(frequencies.size)
        .repeat(frequencies.astype(np.intp).ravel())
        .reshape(count, total)
    )
    picked = np.take_along_axis(members, rng.integers(total, size=members.shape), 1)
    return (
        np.bincount(picked.ravel(), minlength=frequencies.size)
        .reshape(frequencies.shape)
        .astype(np.float64)
    )


def _bootstrap(fitted: AnyFitted, settings: Resampling, inner: int) -> Correction:
    sums, rng = np.zeros((3, fitted.model.samples)), np.random.default_rng([settings.seed, 1])
    inner_failed = np.zeros(fitted.model.samples)
    for samples, counts in _resamples(fitted, settings):
        bias, outer, at = _optimism(
            fitted,
            Problems(samples),
            fitted.fit.best[samples],
            counts,
            counts - fitted.model.frequencies[0],
        )
        if inner:
            draws = [_drawn(rng, counts) for _ in range(inner)]
            inner_biases = np.array(
                [_optimism(fitted, outer, at, again, again - counts)[0] for again in draws]
            )
            missing = np.isnan(inner_biases).sum(axis=0)
            bias = 2 * bias - np.nansum(inner_biases, axis=0) / (inner - missing)
            bias = np.where(np.isinf(inner_biases).any(axis=0), np.inf, bias)
            np.add.at(inner_failed, samples, missing * at.found)
        usable = ~np.isnan(bias)
        np.add.at(sums.T, samples, np.where(usable, [usable, bias, bias * bias], 0).T)
    count, mean = sums[0], sums[1] / sums[0]
    failed = settings.count - count
    too_many = (failed > _MOST_FAILED * settings.count) | (
        inner_failed > _MOST_FAILED * inner * count
    )
    error = 2 * np.sqrt(np.maximum(sums[2] / count - mean * mean, 0) / (count - 1))
    return Correction(
        np.where(too_many, np.nan, 2 * mean), error, (failed + inner_failed).astype(np.intp)
    )


def bootstrap(fitted: AnyFitted, settings: Resampling) -> Correction:
    return _bootstrap(fitted, settings, 0)


def double_bootstrap(fitted: AnyFitted, settings: Resampling) -> Correction:
    return _bootstrap(fitted, settings, INNER_RESAMPLES)


def pairs_left_out(fitted: AnyFitted, settings: Resampling) -> Correction:
    """Return G (2 (G - 1) d - (G - 2) e), with d and e the mean gains of one and two left out.

    That multiplies any error in a gain by G^2, so every deletion is refitted.
    """
    model, frequencies, centre = fitted.model, fitted.model.frequencies[0], fitted.fit.best.theta
    singles, total = FittedModel(model, fitted.fit, 0).deletions, frequencies.sum()
    whole, units = fitted.pointwise @ frequencies, len(frequencies)
    gains, failed = np.zeros(model.samples), np.zeros(model.samples, dtype=np.intp)
    usable = np.flatnonzero(np.isfinite(singles.gain).all(axis=1) & fitted.found & (total > 2))
    for part in blocks(len(usable) * units, 4 * BLOCK // units):
        position, first = np.divmod(np.arange(part.start, part.stop), units)
        index, second = np.nonzero(np.arange(units) >= (first + (frequencies[first] == 1))[:, None])
        samples, first = usable[position[index]], first[index]
        ways = np.where(
            first == second,
            frequencies[first] * (frequencies[first] - 1) / 2,
            frequencies[first] * frequencies[second],
        )
        guess = (
            singles.theta[samples, :, first] + singles.theta[samples, :, second] - centre[samples]
        )
        maxima = reestimate(fitted, Problems(samples, np.column_stack([first, second])), guess)
        gain = maxima.value - (
            whole[samples] - fitted.pointwise[samples, first] - fitted.pointwise[samples, second]
        )
        np.add.at(gains, samples, ways * gain)
        np.add.at(failed, samples, ~(gain > -1e-6))
    value = 2 * (total - 1) * (singles.gain @ frequencies) - 2 * (total - 2) / (total - 1) * gains
    return Correction(
        np.where((failed == 0) & (total > 2), value, np.nan), np.zeros_like(gains), failed
    )
