"""A normal whose variance is scale^2 + errors^2: known error bars, and scatter beyond them."""

from collections.abc import Sequence

import numpy as np

from jackfit.core.families.base import Family, Parameter, Start, Statistics, Trend
from jackfit.core.families.location_scale import LOC
from jackfit.core.families.normal import Normal
from jackfit.core.numerics import jet
from jackfit.core.numerics.arrays import Array
from jackfit.core.numerics.jet import Jet
from jackfit.core.numerics.links import LOG, squared_in

ERRORS = "errors"
_NORMAL = Normal()


class KnownErrors(Family):
    name = "normal"
    shifts = learns = True

    def __init__(self, unit: float = 1.0):
        """Take a typical error, so that a variance of 0 is judged alike in any units."""
        self.unit, working = unit, squared_in(unit)
        at_bound = "is 0: the errors explain all scatter"
        scatter = Parameter("scale", LOG, working, (0, np.inf), reach=np.inf, at_bound=at_bound)
        self.parameters = (LOC, scatter, Parameter(ERRORS, LOG, working, (0, np.inf)))

    def _as_normal(self, at: Sequence[Jet]) -> list[Jet]:
        return [at[0], jet.log(at[1] + at[2]) * 0.5 + float(np.log(self.unit))]

    def log_density(self, y: Statistics, at: Sequence[Jet]) -> Jet:
        return _NORMAL.log_density(y, self._as_normal(at))

    def tail(self, y: Array, at: Sequence[Jet], upper: bool) -> Jet:
        return _NORMAL.tail(y, self._as_normal(at), upper)

    def log_tail(self, y: Array, at: Sequence[Array], upper: bool) -> Array:
        return self.tail(y, [Jet(value) for value in at], upper).value

    def quantile(self, share: Array, at: Sequence[Array]) -> Array:
        return _NORMAL.quantile(share, [each.value for each in self._as_normal(list(map(Jet, at)))])

    def starts(self, trend: Trend) -> list[Start]:
        # Very unequal errors can give one maximum with much scatter and another with little.
        mean, sd = trend.residuals.moments
        return [(mean, np.square(sd / self.unit) * share, 0.0) for share in (0.7, 0.05, 1e-3)]
