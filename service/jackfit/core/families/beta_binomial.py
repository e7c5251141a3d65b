"""Beta-binomial: a binomial whose probability is beta, with mean `prob` and a precision.

It is estimated in 1 / precision, so that its binomial limit is a finite point.
"""

from collections.abc import Sequence

import numpy as np

from jackfit.core.families.base import Parameter, ScipyForm, SpecialCase, Start, Statistics, Trend
from jackfit.core.families.binomial import SIZE, Binomial, Successes
from jackfit.core.numerics import jet
from jackfit.core.numerics.arrays import Array
from jackfit.core.numerics.calculus import log_total
from jackfit.core.numerics.jet import Jet
from jackfit.core.numerics.links import INVERSE, LOG, LOGIT
from jackfit.core.numerics.special import scaled_log1p, softplus, stirling


def _log_rising(a: Jet, count: Array) -> Jet:
    """Return the sum of log(1 + a j) for j below `count`, in Stirling's form."""
    spread = scaled_log1p(a, Jet(count))
    return (
        spread
        + (count - 0.5) * jet.log1p(a * count)
        - count
        + stirling(a / (1 + a * count))
        - stirling(a)
    )


class BetaBinomial(Successes):
    name = "beta_binomial"
    parameters = (
        Parameter("prob", LOGIT),
        Parameter(
            "precision", LOG, INVERSE, (0, np.inf), reach=0.5, at_bound="is infinite, a binomial"
        ),
        SIZE,
    )
    special_cases = (SpecialCase("binomial", "precision", 0.0),)

    def log_density(self, y: Statistics, at: Sequence[Jet]) -> Jet:
        log_odds, a, size = at
        total = y[1] - _log_rising(a, size.value)
        for count, surprise in (
            (y[0], softplus(-log_odds)),
            (size.value - y[0], softplus(log_odds)),
        ):
            total = total + (_log_rising(a * jet.exp(surprise), count) - count * surprise)
        return total

    def tail(self, y: Array, at: Sequence[Jet], upper: bool) -> Jet:
        size, cells = at[2].value, np.broadcast(y, *(p.value for p in at))

        def term(k: Array) -> Jet:
            counted = (k <= size) & ((k > y) == upper)
            statistics = self.statistics(np.minimum(k, size), [size])
            return self.log_density(statistics, at) + np.where(counted, 0, -np.inf)

        return log_total(term, np.arange(size.max() + 1), cells.size, cells.ndim)

    def log_tail(self, y: Array, at: Sequence[Array], upper: bool) -> Array:
        return self.tail(y, [Jet(value) for value in at], upper).value

    def starts(self, trend: Trend) -> list[Start]:
        return [(Binomial().starts(trend)[0][0], 0.1, 1.0)]

    def scipy(self, *natural: Array) -> ScipyForm:
        prob, precision, size = natural
        if np.isinf(precision).all():
            return "binom", {"n": size, "p": prob}
        return "betabinom", {"n": size, "a": prob * precision, "b": (1 - prob) * precision}
