"""Inverse Gaussian: log f = log(shape / (2 pi y^3)) / 2 - shape (y / mean - 1)^2 / (2 y)."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from jackfit.core.families.base import (
    MEAN,
    POSITIVE,
    Family,
    Fixed,
    Parameter,
    ScipyForm,
    Start,
    Statistics,
    Trend,
)
from jackfit.core.numerics.arrays import Array
from jackfit.core.numerics.jet import Jet, chain
from jackfit.core.numerics.links import LOG
from jackfit.core.numerics.special import LOG_2PI, log1mexp


class InverseGaussian(Family):
    name = "inverse_gaussian"
    parameters = (
        MEAN,
        Parameter("shape", LOG, limits=(-np.inf, 55), in_units=True, spread_power=-0.5),
    )
    support = POSITIVE

    def statistics(self, y: Array, fixed: Fixed) -> Statistics:
        return np.log(y), 1 / y, -(LOG_2PI + 3 * np.log(y)) / 2

    def log_density(self, y: Statistics, at: Sequence[Jet]) -> Jet:
        log_y, inverse, constant = y
        excess = np.expm1(log_y - at[0].value)
        precision = np.exp(at[1].value) * inverse
        fit, pull = -0.5 * precision * excess * excess, precision * (excess + 1)
        d_mean = pull * excess
        second = {(0, 0): -pull - 2 * d_mean, (0, 1): d_mean, (1, 1): fit}
        return chain(fit + at[1].value / 2 + constant, at, (d_mean, fit + 0.5), second)

    def log_tail(self, y: Array, at: Sequence[Array], upper: bool) -> Array:
        root, ratio = np.sqrt(np.exp(at[1]) / y), y * np.exp(-at[0])
        near, far = root * (ratio - 1), root * (ratio + 1)
        mirrored = np.log(special.erfcx(far / np.sqrt(2)) / 2) - near * near / 2
        if not upper:
            return np.asarray(np.logaddexp(special.log_ndtr(near), mirrored))
        direct = special.log_ndtr(-near)
        return direct + log1mexp(np.minimum(mirrored - direct, 0))

    def starts(self, trend: Trend) -> list[Start]:
        mean, ratio = trend.residuals.mean, np.exp(trend.residuals.values)
        level = mean(ratio * ratio / trend.y) / mean(ratio / trend.y)
        return [(np.log(level), -np.log(mean(np.square(ratio / level - 1) / trend.y)))]

    def scipy(self, *natural: Array) -> ScipyForm:
        mean, shape = natural
        return "invgauss", {"mu": mean / shape, "scale": shape}
