"""Generalized gamma in Prentice's (1974) form, with w = (log y - loc) / scale and shape q.

log f = -(exp(q w) - 1 - q w) / q^2 - log(2 pi) / 2 - stirling_error(1 / q^2) - log(scale y).
It is lognormal at q = 0, Weibull at 1 and gamma at q = scale. It is estimated in atan(q).
"""

from collections.abc import Sequence

import numpy as np
from scipy import special

from jackfit.core.families.base import Parameter, ScipyForm, SpecialCase, Start, Trend
from jackfit.core.families.limits import Exponential, PowerLaw
from jackfit.core.families.location_scale import LOC, LocationScale, LogLocationScale
from jackfit.core.families.pearson3 import NEARLY_NORMAL, signed_gamma_quantile, signed_gamma_tail
from jackfit.core.numerics.arrays import Array
from jackfit.core.numerics.jet import Jet
from jackfit.core.numerics.links import ANGLE, IDENTITY, LOG
from jackfit.core.numerics.special import LOG_2PI, exp_remainder, stirling, stirling_error

# These change answers.
_LOG_UNDERFLOW = -600  # q z, below which the tail comes from its leading term
_LARGE_SHAPE = 5  # |q|, above which quantiles are found by bisection
_SERIES_RADIUS = 1e-4  # |scale q|, below which the mean comes from its series
_LEAST_SCIPY_SCALE = 1e-250  # scipy's form is given only for a scale above this
_GREATEST_SCIPY_SCALE = 1e250  # and below this


_PARAMETERS = (
    LOC,
    Parameter("scale", LOG, limits=(-30, np.inf), spread_power=1),
    Parameter(
        "shape", IDENTITY, ANGLE, (-1.55, 1.55), reach=0.5, at_bound="is infinite, a power law"
    ),
)


class LogGamma(LocationScale):
    """This is the distribution of log y when y is generalized gamma."""

    name = "generalized_gamma"
    parameters = _PARAMETERS

    def standard(self, z: Array, *shape: Array) -> Jet:
        w, q = Jet.variable(z, 0), ANGLE.inverse(Jet.variable(shape[0], 1))
        return w.through(-z * z, -2 * z, -2.0) * exp_remainder(q * w) - (
            stirling(q * q) + LOG_2PI / 2
        )

    def standard_tail(self, z: Array, upper: bool, *shape: Array) -> Array:
        q = np.tan(shape[0])
        k, near = 1 / np.maximum(q * q, NEARLY_NORMAL**2), z + q * (z * z + 2) / 6
        exact = signed_gamma_tail(k, k * np.exp(q * z), q, upper)
        # At a large q the gamma variable underflows long before its lower tail does.
        small = k * (np.log(k) + q * z) - special.gammaln(k + 1)
        small = np.where((q > 0) == upper, np.log(-np.expm1(small)), small)
        exact = np.where(q * z < _LOG_UNDERFLOW, small, exact)
        return np.where(
            np.abs(q) < NEARLY_NORMAL, special.log_ndtr(-near if upper else near), exact
        )

    def standard_quantile(self, share: Array, *shape: Array) -> Array:
        q, z = np.tan(shape[0]), special.ndtri(share)
        if (np.abs(q) > _LARGE_SHAPE).any():
            return super().standard_quantile(share, *shape)
        k = 1 / np.maximum(q * q, NEARLY_NORMAL**2)
        exact = np.log(signed_gamma_quantile(k, share, q) / k) / q
        return np.where(np.abs(q) < NEARLY_NORMAL, z - q * (z * z + 2) / 6, exact)

    def starts(self, trend: Trend) -> list[Start]:
        residuals = trend.residuals
        mean, sd = residuals.moments
        q = np.clip(-residuals.mean(((residuals.values - mean) / sd) ** 3), -1.2, 1.2)
        far = np.maximum(q * (residuals.least() - mean), q * (residuals.greatest() - mean))
        return [
            (mean, np.log(sd), 0.0),
            (mean + q * sd / 2, np.log(np.maximum(sd * 0.9, far / 5)), np.arctan(q)),
        ]


class GeneralizedGamma(LogLocationScale):
    name = "generalized_gamma"
    parameters = _PARAMETERS
    base = LogGamma()
    # The gamma, at q = scale, is no one value of the shape, so the trial shapes bracket it.
    special_cases = (
        SpecialCase("lognormal", "shape", 0.0),
        SpecialCase("weibull", "shape", np.pi / 4),
    )
    trial_shapes = (-1.4, -1.1, -0.5, 0.4, 1.1, 1.4)
    edges = tuple(
        PowerLaw(Exponential("generalized_gamma", _PARAMETERS, -1.55 * side, side, 0), -np.inf)
        for side in (1, -1)
    )

    def beside(self, on_edge: Sequence[Array], shape: float) -> list[Array]:
        # The power law's tail has the scale of this family's times |q|.
        return super().beside(
            [on_edge[0], on_edge[1] - np.log(abs(np.tan(shape))), on_edge[2]], shape
        )

    def mean(self, at: Sequence[Array]) -> Array:
        scale, q = np.exp(at[1]), np.tan(at[2])
        x = scale * q
        growth = np.where(
            np.abs(x) < _SERIES_RADIUS,
            0.5 - x / 6 + x * x / 12,
            ((1 + x) * np.log1p(x) - x) / (x * x),
        )
        errors = stirling_error(np.abs(q * q / (1 + x)))[0] - stirling_error(q * q)[0]
        return np.where(
            x > -1, np.exp(at[0] + scale * scale * growth - np.log1p(x) / 2 + errors), np.nan
        )

    def scipy(self, *natural: Array) -> ScipyForm | None:
        loc, scale, q = natural
        if not q.any():
            return "lognorm", {"s": scale, "scale": np.exp(loc)}
        stretch = np.exp(loc + scale * np.log(q * q) / q)
        fits = (
            (stretch > _LEAST_SCIPY_SCALE) & (stretch < _GREATEST_SCIPY_SCALE)
        ).all()  # scipy's form overflows near q = 0
        return ("gengamma", {"a": q**-2, "c": q / scale, "scale": stretch}) if fits else None
