"""Generalized extreme value (Coles 2001, chapter 3). A shape above 0 is the heavy tail.

log f = -(1 + shape) A - exp(-A) - log scale, with A = log(1 + shape z) / shape.
"""

import numpy as np
from scipy import special

from jackfit.core.families.base import (
    Parameter,
    ScipyForm,
    SpecialCase,
    Start,
    Trend,
)
from jackfit.core.families.gumbel import Gumbel
from jackfit.core.families.limits import Exponential
from jackfit.core.families.location_scale import LOC, SCALE, LocationScale
from jackfit.core.numerics.arrays import Array
from jackfit.core.numerics.jet import Jet
from jackfit.core.numerics.special import log1p_over

# These change answers.
_NEARLY_GUMBEL = 1e-8  # |shape|, below which the mean is the Gumbel's


# Below -1 the likelihood is unbounded. The limit at -1 is an edge, found apart from the climb.
TAIL_SHAPE = Parameter(
    "shape",
    bounds=(-1, np.inf),
    limits=(-np.inf, 20),
    reach=0.4,
    at_bound="is -1, its lower bound, where the distribution ends at the largest value",
)


def reduced(z: Array, shape: Array) -> Array:
    """Return A = log(1 + shape z) / shape, which is infinite past an end of the support."""
    return np.where(shape * z <= -1, np.copysign(np.inf, z), log1p_over(shape, z)[0])


class GEV(LocationScale):
    name = "gev"
    parameters = (LOC, SCALE, TAIL_SHAPE)
    special_cases = (SpecialCase("gumbel", "shape", 0.0),)
    trial_shapes = (-0.85, -0.5, -0.2, 0.2, 0.6, 1.5)
    edges = (Exponential("gev", parameters, -1.0, -1, 1),)

    def standard(self, z: Array, *shape: Array) -> Jet:
        xi = np.where(shape[0] >= -1, shape[0], np.nan)
        a, d_a, d2_a, inverse = log1p_over(xi, z)
        decay = np.exp(-a)
        pull = decay - (1 + xi)
        pulled = pull * inverse
        drift = decay * d_a + 1
        return Jet(
            -(1 + xi) * a - decay,
            {0: pulled, 1: pull * d_a - a},
            {
                (0, 0): (decay + xi * pull) * inverse * -inverse,
                (0, 1): (drift + z * pulled) * -inverse,
                (1, 1): pull * d2_a - d_a * (drift + 1),
            },
        )

    def standard_tail(self, z: Array, upper: bool, *shape: Array) -> Array:
        return Gumbel().standard_tail(reduced(z, shape[0]), upper)

    def standard_quantile(self, share: Array, *shape: Array) -> Array:
        gumbel = Gumbel().standard_quantile(share)
        return gumbel * special.exprel(shape[0] * gumbel)

    def standard_mean(self, *shape: Array) -> Array:
        (xi,) = shape
        mean = np.where(
            np.abs(xi) < _NEARLY_GUMBEL, np.euler_gamma, (special.gamma(1 - xi) - 1) / xi
        )
        return np.where(xi < 1, mean, np.nan)

    def starts(self, trend: Trend) -> list[Start]:
        residuals = trend.residuals
        loc, log_scale = Gumbel().starts(trend)[0]
        # Three quantiles, equally spaced in A, give the shape in closed form.
        low, middle, high = (residuals.quantile(np.exp(-np.exp(-a))) for a in (-0.8, 0.5, 1.8))
        xi = np.clip(np.log((high - middle) / (middle - low)) / 1.3, -0.7, 5) + 1e-3
        if trend.fixed[2] is not None:
            xi = residuals.mean(trend.fixed[2] + 0 * residuals.values)
        scale = (high - low) * xi / (np.expm1(1.8 * xi) - np.expm1(-0.8 * xi))
        scale = np.where(scale > 0, scale, np.exp(log_scale))
        centre = middle - scale * np.expm1(0.5 * xi) / xi
        # The support must hold every value.
        far = np.maximum(xi * (centre - residuals.least()), xi * (centre - residuals.greatest()))
        if trend.fixed[1] is not None:
            given = residuals.of(np.exp(trend.fixed[1]) + 0 * residuals.values).least()
            centre = centre - np.maximum(far - 0.8 * given, 0) / xi
        return [(loc, log_scale, 0.0), (centre, np.log(np.maximum(scale, 1.2 * far)), xi)]

    def scipy(self, *natural: Array) -> ScipyForm:
        loc, scale, shape = natural
        return "genextreme", {"c": -shape, "loc": loc, "scale": scale}
