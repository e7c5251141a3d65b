"""Corrections to -2L that refit many reweightings: the bootstrap, and all pairs left out."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from jackfit.core.fit.follow import follow, search_afresh
from jackfit.core.fit.nonregular import on_edge
from jackfit.core.fit.result import Maxima
from jackfit.core.inference.fitted import FittedModel
from jackfit.core.model.rows import Problems
from jackfit.core.numerics.arrays import BLOCK, Array, Indices, blocks

INNER_RESAMPLES = 4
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


def reestimate(a: FittedModel, problems: Problems, guess: Array) -> Maxima:
    """Return the maximum of each resample that continues the fit's own."""
    maxima = follow(a.model, problems, a.fit.best, guess)
    if a.model.can_return:
        at_infinity = a.smooth & a.fitted & a.local.flat.any(axis=(1, 2))
        search_afresh(a.model, problems, maxima, np.flatnonzero(at_infinity[problems.sample]))
    return maxima


def _value(a: FittedModel, at: Maxima, problems: Problems) -> Array:
    """Each problem's log-likelihood at another's maximum. -inf where a row is impossible."""
    value = np.empty(len(problems))
    for edge in set(at.regime.tolist()):
        own = at.regime == edge
        value[own] = (
            on_edge(a.model, edge).state(at.theta[own], problems[own], derivatives=False).value
        )
    return np.where(np.isnan(value), -np.inf, value)


def _optimism(
    a: FittedModel, outer: Problems, at: Maxima, counts: Array, shift: Array
) -> tuple[Array, Problems, Maxima]:
    """L*(t*) - L*(t) + L(t) - L(t*) for a resample of each outer problem; NaN without a maximum."""
    data = a.model.data
    weights = counts
    if data.groups is not None:
        weights = counts[:, data.groups.codes[0]] * (1 if data.weights is None else data.weights)
    inner = Problems(outer.sample, weights=weights)
    pull = (
        shift @ a.local.pulls[0].T
        if a.model.samples == 1
        else np.vecdot(a.local.pulls[outer.sample], shift[:, None])
    )
    guess = at.theta + (a.local.axes[outer.sample] @ pull[..., None])[..., 0]
    found = reestimate(a, inner, guess)
    optimism = found.value - _value(a, at, inner) + at.value - _value(a, found, outer)
    return np.where(found.found & at.found, optimism, np.nan), inner, found


def _resamples(a: FittedModel, settings: Resampling) -> Iterator[tuple[Indices, Array]]:
    """Blocks of samples and counts of units. Every candidate, and every sample, gets the same."""
    rng, frequencies = np.random.default_rng(settings.seed), a.model.data.frequencies
    for part in blocks(settings.count, _CELLS // a.model.rows.count):
        counts = _drawn(
            rng, np.broadcast_to(frequencies, (part.stop - part.start, len(frequencies)))
        )
        for some in blocks(a.model.samples, _CELLS // (len(counts) * a.model.rows.count)):
            samples = a.model.whole.sample[some]
            yield samples.repeat(len(counts)), np.tile(counts, (len(samples), 1))


def _drawn(rng: np.random.Generator, frequencies: Array) -> Array:
    """A resample of each row of counts."""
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


def _bootstrap(a: FittedModel, settings: Resampling, inner: int) -> Correction:
    sums, rng = np.zeros((3, a.model.samples)), np.random.default_rng([settings.seed, 1])
    inner_failed = np.zeros(a.model.samples)
    for samples, counts in _resamples(a, settings):
        bias, outer, at = _optimism(
            a, Problems(samples), a.fit.best[samples], counts, counts - a.model.data.frequencies
        )
        if inner:
            draws = [_drawn(rng, counts) for _ in range(inner)]
            own = np.array([_optimism(a, outer, at, again, again - counts)[0] for again in draws])
            missing = np.isnan(own).sum(axis=0)
            bias = 2 * bias - np.nansum(own, axis=0) / (inner - missing)
            bias = np.where(np.isinf(own).any(axis=0), np.inf, bias)
            np.add.at(inner_failed, samples, missing * at.found)
        usable = ~np.isnan(bias)
        np.add.at(sums.T, samples, np.where(usable, [usable, bias, bias * bias], 0).T)
    count, mean = sums[0], sums[1] / sums[0]
    failed = settings.count - count
    too_many = (failed > 0.01 * settings.count) | (inner_failed > 0.01 * inner * count)
    error = 2 * np.sqrt(np.maximum(sums[2] / count - mean * mean, 0) / (count - 1))
    return Correction(
        np.where(too_many, np.nan, 2 * mean), error, (failed + inner_failed).astype(np.intp)
    )


def bootstrap(a: FittedModel, settings: Resampling) -> Correction:
    return _bootstrap(a, settings, 0)


def double_bootstrap(a: FittedModel, settings: Resampling) -> Correction:
    return _bootstrap(a, settings, INNER_RESAMPLES)


def pairs_left_out(a: FittedModel, settings: Resampling) -> Correction:
    """With d and e the mean gains of one and of two left out, G (2 (G - 1) d - (G - 2) e).

    That multiplies any error in a gain by G^2, so every deletion is refitted.
    """
    model, frequencies, centre = a.model, a.model.data.frequencies, a.fit.best.theta
    singles, total = FittedModel(model, a.fit, 0).deletions, frequencies.sum()
    whole, units = a.pointwise @ frequencies, len(frequencies)
    gains, failed = np.zeros(model.samples), np.zeros(model.samples, dtype=np.intp)
    usable = np.flatnonzero(np.isfinite(singles.gain).all(axis=1) & a.fitted & (total > 2))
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
        maxima = reestimate(a, Problems(samples, np.column_stack([first, second])), guess)
        gain = maxima.value - (
            whole[samples] - a.pointwise[samples, first] - a.pointwise[samples, second]
        )
        np.add.at(gains, samples, ways * gain)
        np.add.at(failed, samples, ~(gain > -1e-6))
    value = 2 * (total - 1) * (singles.gain @ frequencies) - 2 * (total - 2) / (total - 1) * gains
    return Correction(
        np.where((failed == 0) & (total > 2), value, np.nan), np.zeros_like(gains), failed
    )
