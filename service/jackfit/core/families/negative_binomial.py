"""Negative binomial with variance mean + mean^2 / size.

It is estimated in a = 1 / size, and its gamma functions are in Stirling's form, so that the Poisson
limit is the finite point a = 0 and nothing cancels near it.
"""

from collections.abc import Sequence

import numpy as np

from jackfit.core.families.base import (
    MEAN,
    Parameter,
    ScipyForm,
    SpecialCase,
    Start,
    Statistics,
    Trend,
    log_mean_start,
)
from jackfit.core.families.poisson import Counts
from jackfit.core.numerics.arrays import Array
from jackfit.core.numerics.jet import Jet, chain
from jackfit.core.numerics.links import INVERSE, LOG
from jackfit.core.numerics.special import log1p_over, log_beta_tail, stirling, stirling_error

# These change answers.
_FAR_BELOW = -0.5  # the relative gap below which the log takes its second form
_LEAST_DISPERSION = 1e-25  # stands for the Poisson limit in the tails
_GREATEST_SCIPY_SIZE = 1e8  # times 1 + mean; above it scipy's p rounds towards 1


DISPERSION = Parameter(
    "size",
    LOG,
    INVERSE,
    bounds=(0, np.inf),
    at_bound="is infinite, where the negative binomial is a Poisson",
)


class NegativeBinomial(Counts):
    name = "negative_binomial"
    parameters = (MEAN, DISPERSION)
    special_cases: tuple[SpecialCase, ...] = (
        SpecialCase("poisson", "size", 0.0),
        SpecialCase("geometric", "size", 1.0),
    )

    def log_density(self, y: Statistics, at: Sequence[Jet]) -> Jet:
        count, positive, log_positive, peak = y
        mean, a = np.exp(at[0].value), at[1].value
        shrink, damp = 1 / (1 + a * count), 1 / (1 + a * mean)
        u, excess, shrunk = a * shrink, mean - count, count * shrink
        spread, d_spread, d2_spread, _ = log1p_over(u, excess)
        # One log in two forms: the first is exact near the count, the second far below it.
        gap, log_shrink = excess * damp / positive, np.log(shrink)
        far = at[0].value - log_positive + np.log(damp) - log_shrink
        fit = count * np.where(gap > _FAR_BELOW, np.log1p(gap), far) - spread * shrink
        error, d_error, d2_error = stirling_error(u)
        d_u, slope = shrink * shrink, d_error - d_spread
        value = fit + (error + log_shrink / 2 + peak)
        second = {
            (0, 0): -mean * damp * damp / shrink,
            (0, 1): excess * mean * damp * damp,
            (1, 1): d_u * (d_u * (d2_error - d2_spread) - 2 * shrunk * slope) + shrunk**2 / 2,
        }
        first = (-excess * damp, d_u * slope - shrunk / 2)
        return chain(value, at, first, second) - stirling(at[1])

    def log_tail(self, y: Array, at: Sequence[Array], upper: bool) -> Array:
        a = np.maximum(at[1], _LEAST_DISPERSION)
        odds = a * np.exp(at[0])
        stop, go = 1 / (1 + odds), odds / (1 + odds)
        if upper:
            return log_beta_tail(y + 1, 1 / a, go, stop)
        return log_beta_tail(1 / a, y + 1, stop, go)

    def starts(self, trend: Trend) -> list[Start]:
        shift, mean = log_mean_start(trend), trend.residuals.mean
        fitted = np.exp(trend.fitted + shift)
        excess = mean(np.square(trend.y - fitted) - trend.y) / mean(fitted * fitted)
        return [(shift, np.clip(np.nan_to_num(excess), 0, 10))]

    def scipy(self, *natural: Array) -> ScipyForm:
        mean, size = natural
        if np.isinf(size).all():
            return "poisson", {"mu": mean}
        size = np.minimum(size, _GREATEST_SCIPY_SIZE * (1 + mean))
        return "nbinom", {"n": size, "p": size / (size + mean)}
