"""Skew-normal (Azzalini 1985): log f = log 2 + log phi(z) + log Phi(shape z) - log scale.

It is estimated in atan(shape), so that its two half-normal limits are finite points.
"""

import numpy as np
from scipy import special

from jackfit.core.families.base import Parameter, ScipyForm, SpecialCase, Start, Trend
from jackfit.core.families.limits import HalfNormal
from jackfit.core.families.location_scale import LOC, SCALE, LocationScale
from jackfit.core.numerics.arrays import Array
from jackfit.core.numerics.jet import Jet
from jackfit.core.numerics.links import ANGLE, IDENTITY
from jackfit.core.numerics.special import log_ndtr

# These change answers.
_SMALL_TAIL = 1e-4  # a tail is integrated if it is below this
_FAR_OUT = -2.5  # and z sqrt(1 + shape^2) is below this
_FEW_ROWS = 40  # a sample smaller than this gets a third start


_PARAMETERS = (
    LOC,
    SCALE,
    Parameter(
        "shape",
        IDENTITY,
        ANGLE,
        (-np.pi / 2, np.pi / 2),
        reach=0.4,
        at_bound="is infinite, a half-normal",
    ),
)
_NODES, _WEIGHTS = np.polynomial.laguerre.laggauss(30)


class SkewNormal(LocationScale):
    name = "skew_normal"
    parameters = _PARAMETERS
    special_cases = (SpecialCase("normal", "shape", 0.0),)
    trial_shapes = (-1.5, -1.3, -0.9, 0.9, 1.3, 1.5)
    plateau = 0.05
    edges = tuple(
        HalfNormal("skew_normal", _PARAMETERS, side * np.pi / 2, side, 0) for side in (1, -1)
    )

    def standard(self, z: Array, *shape: Array) -> Jet:
        variable, slant = Jet.variable(z, 0), ANGLE.inverse(Jet.variable(shape[0], 1))
        normal = variable.through((np.log(2 / np.pi) - z * z) / 2, -z, -1.0)
        return normal + log_ndtr(slant * variable)

    def standard_tail(self, z: Array, upper: bool, *shape: Array) -> Array:
        z, angle = np.broadcast_arrays(*((-z, -shape[0]) if upper else (z, shape[0])))
        tail = special.ndtr(z) - 2 * special.owens_t(z, np.tan(angle))
        result, far = np.log(tail), (tail < _SMALL_TAIL) & (z / np.cos(angle) < _FAR_OUT)
        if far.any():  # those two terms cancel, but the density falls off nearly exponentially
            rate = self.standard(z[far], angle[far]).gradient[0]
            points = self.standard(z[far] - _NODES[:, None] / rate, angle[far]).value
            terms = points + (_NODES + np.log(_WEIGHTS))[:, None]
            result[far] = np.logaddexp.reduce(terms) - np.log(rate)
        return result

    def standard_mean(self, *shape: Array) -> Array:
        return np.asarray(np.sin(shape[0]) * np.sqrt(2 / np.pi))

    def starts(self, trend: Trend) -> list[Start]:
        residuals = trend.residuals
        mean, sd = residuals.moments
        ratio = np.cbrt(residuals.mean(((residuals.values - mean) / sd) ** 3) * 2 / (4 - np.pi))
        # Shape 0 is a stationary point on any data, so start on both sides of it.
        moments = np.arcsin(np.clip(np.sqrt(np.pi / 2) * ratio / np.hypot(1, ratio), -0.98, 0.98))
        starts: list[Start] = []
        side = np.copysign(1.0, ratio)
        count = 4 if trend.truncated else 3 if residuals.values.shape[-1] < _FEW_ROWS else 2
        for angle in (moments, 1.35 * side, -side, side)[:count]:
            shift = self.standard_mean(angle)
            scale = sd / np.sqrt(1 - shift * shift)
            starts.append((mean - scale * shift, np.log(scale), angle))
        return starts

    def scipy(self, *natural: Array) -> ScipyForm:
        return "skewnorm", {"a": natural[2], "loc": natural[0], "scale": natural[1]}
