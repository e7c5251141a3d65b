"""Zero-inflated counts (Lambert 1992): 0 with probability `zero`, else a count of mean `mean`."""

from collections.abc import Sequence

import numpy as np

from jackfit.core.families.base import Fixed, Parameter, SpecialCase, Start, Statistics, Trend
from jackfit.core.families.negative_binomial import NegativeBinomial
from jackfit.core.families.poisson import Counts, Poisson
from jackfit.core.numerics import jet
from jackfit.core.numerics.arrays import Array
from jackfit.core.numerics.jet import Jet, chain
from jackfit.core.numerics.links import IDENTITY, LOGIT

# These change answers.
_START_GUARD = 1e-9  # keeps a start finite when every count is 0


ZERO = Parameter(
    "zero", LOGIT, IDENTITY, (0, np.inf), reach=0.3, at_bound="is 0: there is no inflation"
)


def inflated(base: Jet, zero: Jet, holds_zero: Array) -> Jet:
    """Return an event's log-probability, from the base's. `holds_zero` is 1 if 0 is in it."""
    share = np.maximum(zero.value, 0)
    counted = np.log1p(-share) + base.value
    value = np.logaddexp(counted, np.log(share * holds_zero))
    rest, from_base = 1 / (1 - share), np.exp(counted - value)
    d_zero = np.where(holds_zero > 0, np.exp(-value), 0) - from_base * rest
    second = {
        (0, 0): from_base * (1 - from_base),
        (0, 1): -from_base * (rest + d_zero),
        (1, 1): -d_zero * d_zero,
    }
    return chain(value, (base, zero), (from_base, d_zero), second)


def level_of_the_rest(values: Array, y: Array) -> Array:
    """Give each zero of y the mean value of the other rows, as it says little about the mean."""
    positive = y > 0
    total, count = (each.sum(-1, keepdims=True) for each in (values * positive, positive))
    return np.where(positive, values, total / (count + _START_GUARD))


class _ZeroInflated(Counts):
    """These families add zeros to `base`, with the last parameter as their probability."""

    base: Counts
    mixes = False

    def log_density(self, y: Statistics, at: Sequence[Jet]) -> Jet:
        return inflated(self.base.log_density(y, at[:-1]), at[-1], y[1] - y[0])

    def tail(self, y: Array, at: Sequence[Jet], upper: bool) -> Jet:
        base = self.base.tail(y, at[:-1], upper)
        return base + jet.log1p(-at[-1]) if upper else inflated(base, at[-1], np.ones_like(y))

    def log_tail(self, y: Array, at: Sequence[Array], upper: bool) -> Array:
        return self.tail(y, [Jet(value) for value in at], upper).value

    def mean(self, at: Sequence[Array]) -> Array:
        return np.exp(at[0]) * (1 - at[-1])

    def pseudo_response(self, y: Array, fixed: Fixed) -> Array:
        return level_of_the_rest(np.log(y + 0.5), y)

    def starts(self, trend: Trend) -> list[Start]:
        shift, *rest = self.base.starts(trend)[0]
        zeros, fitted = trend.residuals.mean(1.0 * (trend.y == 0)), np.exp(trend.fitted + shift)
        # The zeros beyond a Poisson's, were most of them inflated.
        chance = trend.residuals.mean(np.exp(-fitted / (1 - 0.8 * zeros)))
        excess = np.clip((zeros - chance) / (1 - chance + _START_GUARD), 1e-3, 0.999)
        return [
            (shift - np.log1p(-zero), *(value * (1 - zero) for value in rest), zero)
            for zero in (excess, 0.1 * zeros + 1e-3)[: len(self.parameters) - 1]
        ]


class ZeroInflatedPoisson(_ZeroInflated):
    name = "zero_inflated_poisson"
    special_cases = (SpecialCase("poisson", "zero", 0.0),)
    base = Poisson()
    parameters = (*base.parameters, ZERO)


class ZeroInflatedNegativeBinomial(_ZeroInflated):
    name = "zero_inflated_negative_binomial"
    special_cases = (
        SpecialCase("negative_binomial", "zero", 0.0),
        SpecialCase("zero_inflated_poisson", "size", 0.0),
    )
    base = NegativeBinomial()
    parameters = (*base.parameters, ZERO)
