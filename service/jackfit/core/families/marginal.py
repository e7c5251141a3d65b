"""A family averaged over a normal effect on the link scale of its first parameter.

    F(y) = integral of F_base(y; eta + sd u) phi(u) du

The trapezoid rule finds it, with steps that are fine beside the base's own spread. It serves only
to predict, so it has no derivatives.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import special

from jackfit.core.families.base import Family, Fixed, Parameter, Start, Statistics, Trend
from jackfit.core.numerics.arrays import Array
from jackfit.core.numerics.calculus import log_total
from jackfit.core.numerics.jet import Jet
from jackfit.core.numerics.links import Link

# These change answers.
_REACH = 7  # of the nodes, in standard deviations
_STEPS = (0.004, 0.6)


class Marginal(Family):
    """Its parameters are the linear predictor, the effect's sd, and the rest of the base's."""

    def __init__(self, base: Family, link: Link, largest_sd: float, sharpness: float):
        self.base, self.link = base, link
        self.name, self.support, self.has_mean = base.name, base.support, base.has_mean
        self.parameters = (base.parameters[0], Parameter("sd"), *base.parameters[1:])
        step = float(np.clip(0.8 / (largest_sd * max(sharpness, 1) + 1e-9), *_STEPS))
        # Under a log link the mean is dominated by effects near u = sd.
        count = int((_REACH + min(largest_sd * (link.low == 0), 20)) / step)
        self.nodes = step * np.arange(-count, count + 1.0)
        self._log_total = special.logsumexp(-np.square(self.nodes) / 2)

    def _given(self, u: Array | float, at: Sequence[Array]) -> list[Array]:
        first = self.link.convert(Jet(at[0] + at[1] * u), self.base.parameters[0].working)
        return [first.value, *at[2:]]

    def _averaged(
        self, log_of: Callable[[list[Array]], Array], y: Array, at: Sequence[Array]
    ) -> Jet:
        cells = np.broadcast(y, *at)
        total = log_total(
            lambda u: Jet(log_of(self._given(u, at)) - u * u / 2),
            self.nodes,
            cells.size,
            cells.ndim,
        )
        return total - self._log_total

    def statistics(self, y: Array, fixed: Fixed) -> Statistics:
        return self.base.statistics(y, fixed)

    def log_density(self, y: Statistics, at: Sequence[Jet]) -> Jet:
        def density(given: list[Array]) -> Array:
            return self.base.log_density(y, [Jet(value) for value in given]).value

        return self._averaged(density, y[0], [parameter.value for parameter in at])

    def log_tail(self, y: Array, at: Sequence[Array], upper: bool) -> Array:
        return self._averaged(lambda given: self.base.log_tail(y, given, upper), y, at).value

    def mean(self, at: Sequence[Array]) -> Array:
        weights = np.exp(-np.square(self.nodes) / 2 - self._log_total)
        means = (self.base.mean(self._given(u, at)) for u in self.nodes.tolist())
        return np.asarray(sum(weight * mean for weight, mean in zip(weights, means, strict=True)))

    def starts(self, trend: Trend) -> list[Start]:
        raise TypeError("A marginal distribution is never fitted.")
