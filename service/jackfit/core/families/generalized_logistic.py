"""Generalized logistic (Hosking and Wallis 1997): A = log(1 + shape z) / shape is logistic.

The shape has the GEV's sign, so above 0 the upper tail is the heavy one.
"""

from collections.abc import Sequence

import numpy as np
from scipy import special

from jackfit.core.families.base import Fixed, Parameter, SpecialCase, Start, Trend
from jackfit.core.families.gev import reduced
from jackfit.core.families.limits import Exponential
from jackfit.core.families.location_scale import LOC, SCALE, LocationScale
from jackfit.core.families.logistic import Logistic
from jackfit.core.numerics import jet
from jackfit.core.numerics.arrays import Array, scalar
from jackfit.core.numerics.jet import Jet
from jackfit.core.numerics.special import scaled_log1p
from jackfit.core.numerics.summaries import Summaries

# Beyond these bounds the likelihood is unbounded. Each is an edge, found apart from the climb.
_SHAPE = Parameter(
    "shape", bounds=(-1, 1), reach=0.4, at_bound="is 1 or -1, where the density starts abruptly"
)
_NEARLY_LOGISTIC = 1e-5  # |shape|, below which the mean comes from its series


class _Abrupt(Exponential):
    """At a shape of 1 or -1, t = side * z + 1 has the survival 1 / (1 + t)."""

    has_closed_form = False

    def decay(self, t: Jet) -> Jet:
        return jet.log1p(t) * -2.0

    def survival(self, t: Jet) -> Jet:
        return -jet.log1p(t)

    def standard_quantile(self, share: Array, *shape: Array) -> Array:
        return np.asarray(self.side * np.expm1(self.side * special.logit(share)))

    def standard_mean(self, *shape: Array) -> Array:
        return scalar(np.nan)

    def closed_form(self, y: Summaries, fixed: Fixed) -> None:
        return None

    def distance(self, shape: Array) -> Array:
        return np.asarray(np.minimum(np.square(shape - self.shape) / 2, 0.4))

    def in_scipy(self, at: Sequence[Array]) -> None:
        return None


class GeneralizedLogistic(LocationScale):
    name = "generalized_logistic"
    parameters = (LOC, SCALE, _SHAPE)
    special_cases = (SpecialCase("logistic", "shape", 0.0),)
    trial_shapes = (-0.8, -0.5, -0.2, 0.2, 0.5, 0.8)
    edges = (_Abrupt(name, parameters, -1.0, -1, 1), _Abrupt(name, parameters, 1.0, 1, 1))

    def standard(self, z: Array, *shape: Array) -> Jet:
        xi = Jet.variable(np.where(np.abs(shape[0]) <= 1, shape[0], np.nan), 1)
        a = scaled_log1p(xi, Jet.variable(z, 0))
        density = Logistic().standard(a.value)
        return a.through(density.value, density.gradient[0], density.hessian[0, 0]) - xi * a

    def standard_tail(self, z: Array, upper: bool, *shape: Array) -> Array:
        return Logistic().standard_tail(reduced(z, shape[0]), upper)

    def standard_quantile(self, share: Array, *shape: Array) -> Array:
        odds = special.logit(share)
        return odds * special.exprel(shape[0] * odds)

    def standard_mean(self, *shape: Array) -> Array:
        (xi,) = shape
        mean = np.where(
            np.abs(xi) < _NEARLY_LOGISTIC, np.pi**2 / 6 * xi, (1 / np.sinc(xi) - 1) / xi
        )
        return np.where(np.abs(xi) < 1, mean, np.nan)

    def starts(self, trend: Trend) -> list[Start]:
        residuals, (loc, log_scale) = trend.residuals, Logistic().starts(trend)[0]
        # Three quantiles, equally spaced in A, give the shape in closed form.
        low, middle, high = (residuals.quantile(special.expit(a)) for a in (-1.5, 0, 1.5))
        xi = (
            np.nan_to_num(np.clip(np.log((high - middle) / (middle - low)) / 1.5, -0.8, 0.8)) + 1e-3
        )
        if trend.fixed[2] is not None:
            xi = residuals.mean(trend.fixed[2] + 0 * residuals.values)
        scale = (high - low) * xi / (2 * np.sinh(1.5 * xi))
        # The support must hold every value.
        far = np.maximum(xi * (middle - residuals.least()), xi * (middle - residuals.greatest()))
        if trend.fixed[1] is not None:
            given = residuals.of(np.exp(trend.fixed[1]) + 0 * residuals.values).least()
            middle = middle - np.maximum(far - 0.8 * given, 0) / xi
        return [(loc, log_scale, 0.0), (middle, np.log(np.maximum(scale, 1.2 * far)), xi)]
