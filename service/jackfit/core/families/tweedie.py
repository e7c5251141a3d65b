"""Tweedie, of variance dispersion mean^power with 1 < power < 2: a Poisson sum of gamma claims.

There are lambda = mean^(2 - power) / (dispersion (2 - power)) claims on average, each of shape
a = (2 - power) / (power - 1) and scale g = mean / (lambda a). The density is a series over their
number, of which only the terms near its peak count (Dunn and Smyth 2005).
"""

from collections.abc import Sequence

import numpy as np
from scipy import special

from jackfit.core.families.base import (
    MEAN,
    ZERO_OR_POSITIVE,
    Family,
    Fixed,
    Parameter,
    Start,
    Statistics,
    Trend,
    log_mean_start,
)
from jackfit.core.families.zero_inflated import level_of_the_rest
from jackfit.core.numerics import jet
from jackfit.core.numerics.arrays import Array
from jackfit.core.numerics.calculus import log_total
from jackfit.core.numerics.jet import Jet, chain
from jackfit.core.numerics.links import LOG, LOGIT_ABOVE_ONE
from jackfit.core.numerics.special import log1mexp, log_gamma_tail, softplus, trigamma

# These change answers.
_REACH = 8.5  # of the series from its peak, in standard deviations
_TERMS_PER_SD = 2.2  # are enough, where the peak is wide
_MOST_TERMS = 1000
_MOST_CLAIMS = 1e7  # past which the terms cancel to rounding
# Nearer to 1 the density is a comb of spikes, and nearer to 2 its series cancels.
_POWER = Parameter(
    "power",
    LOGIT_ABOVE_ONE,
    bounds=(-4.59512, 6.906755),
    at_bound="is 1.01, where the values are almost counts",
    at_upper_bound="is 1.999, where the values are almost gamma",
)


def _claims(at: Sequence[Jet]) -> tuple[Jet, Jet, Jet]:
    """Return the log of lambda, the shape, and the log of the scale."""
    log_rest = -softplus(at[2])  # of 2 - power
    log_count = at[0] * jet.exp(log_rest) - at[1] - log_rest
    return log_count, jet.exp(-at[2]), at[0] - log_count + at[2]


def _window(level: Array, shape: Array, wide: bool) -> tuple[Array, Array, Array]:
    """Return the first number of claims that counts, the stride, and the strides to take."""
    peak = np.exp((level - shape * np.log(shape)) / (1 + shape))
    sd = np.sqrt(peak / (1 + shape))
    reach, stride = _REACH * (np.sqrt(peak) if wide else sd), np.maximum(sd // _TERMS_PER_SD, 1)
    first = np.maximum(np.floor(peak - reach), 1) + np.where(peak > _MOST_CLAIMS, np.nan, 0)
    count = (peak + reach + 3 + 12 / (1 + shape * (not wide)) - first) / stride
    return first, stride, np.arange(np.clip(np.nan_to_num(count, posinf=0).max(), 1, _MOST_TERMS))


class Tweedie(Family):
    name = "tweedie"
    parameters = (MEAN, Parameter("dispersion", LOG), _POWER)
    support = ZERO_OR_POSITIVE
    mixes = False

    def statistics(self, y: Array, fixed: Fixed) -> Statistics:
        return y, np.log(np.where(y > 0, y, 1))

    def log_density(self, y: Statistics, at: Sequence[Jet]) -> Jet:
        log_count, shape, log_scale = _claims(at)
        # The series does not depend on the mean, so any will do.
        count_at_one, _, scale_at_one = _claims([jet.constant(0), *at[1:]])
        level = jet.where(y[0] > 0, count_at_one + shape * (y[1] - scale_at_one), jet.constant(0))
        claims = _series(level, shape) - jet.exp(-log_scale) * y[0] - y[1]
        return jet.where(y[0] > 0, claims, jet.constant(0)) - jet.exp(log_count)

    def log_tail(self, y: Array, at: Sequence[Array], upper: bool) -> Array:
        log_count, shape, log_scale = (each.value for each in _claims([Jet(v) for v in at]))
        x, count, high = y * np.exp(-log_scale), np.exp(log_count), y > np.exp(at[0])
        first, stride, steps = _window(log_count + shape * np.log(x), shape, wide=True)

        def term(step: Array) -> Jet:
            j = first + stride * step
            tails = [
                log_gamma_tail(j * shape, x, side) if (high == side).any() else 0
                for side in (True, False)
            ]
            return Jet(j * log_count - special.gammaln(j + 1) + np.where(high, *tails))

        # Only the tail beyond y, seen from the mean, has its terms near the density's peak.
        small = log_total(term, steps, first.size, first.ndim).value + np.log(stride)
        small = np.minimum(np.where(high, small, np.logaddexp(small, 0)) - count, 0)
        return np.where(high == upper, small, log1mexp(small))

    def quantile(self, share: Array, at: Sequence[Array]) -> Array:
        nothing = np.log(share) <= -np.exp(_claims([Jet(value) for value in at])[0].value)
        return np.where(nothing, 0, super().quantile(share, at))

    def draw(self, rng: np.random.Generator, at: Sequence[Array], shape: tuple[int, int]) -> Array:
        log_count, each, log_scale = (part.value for part in _claims([Jet(v) for v in at]))
        return rng.gamma(
            rng.poisson(np.minimum(np.exp(log_count), 1e15), shape) * each, np.exp(log_scale)
        )

    def pseudo_response(self, y: Array, fixed: Fixed) -> Array:
        return level_of_the_rest(np.log(np.where(y > 0, y, 1)), y)

    def starts(self, trend: Trend) -> list[Start]:
        shift, power = log_mean_start(trend), 0.0 if trend.fixed[2] is None else trend.fixed[2]
        fitted = np.exp(trend.fitted + shift)
        pearson = np.square(trend.y - fitted) / fitted ** (1 + special.expit(power))
        return [(shift, np.log(trend.residuals.mean(pearson)), power)]


def _series(level: Jet, shape: Jet) -> Jet:
    """Return log sum_j exp(j level) / (j! Gamma(j shape))."""
    first, stride, steps = _window(level.value, shape.value, wide=False)
    variables = bool(level.gradient or shape.gradient)

    def term(step: Array) -> Jet:
        j = first + stride * step
        value = j * level.value - special.gammaln(j + 1) - special.gammaln(total := j * shape.value)
        if not variables:
            return Jet(value)
        return Jet(
            value, {0: j, 1: -j * special.digamma(total)}, {(1, 1): -j * j * trigamma(total)}
        )

    found = log_total(term, steps, first.size, first.ndim)
    return chain(found.value + np.log(stride), (level, shape), found.gradient, found.hessian)
