"""Ordered categories (McCullagh 1980): P(Y <= k) = F(threshold_k - loc), for an inverse link F."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np
from scipy import special

from jackfit.core.families.base import Parameter, Start, Statistics, Trend
from jackfit.core.families.categorical import Categorical
from jackfit.core.numerics.arrays import Array
from jackfit.core.numerics.jet import Jet, Slope, chain
from jackfit.core.numerics.links import CLOGLOG, LOGIT, PROBIT, Link

_FAR = 700.0  # stands for the infinite thresholds at both ends


class Ordinal(Categorical):
    name = "ordinal"

    def __init__(
        self, values: Sequence[float] = (1, 2, 3), labels: Sequence[str] = (), link: Link = LOGIT
    ):
        super().__init__(values, labels)
        self.link = link
        thresholds = (Parameter(f"threshold{k}") for k in range(1, len(values)))
        self.parameters = (Parameter("loc"), *thresholds)

    @property
    def details(self) -> list[str]:
        return [] if self.link is LOGIT else [f"{self.link.name} link"]

    def _latent(self, x: Array) -> tuple[Array, Array, Array, Array]:
        """Return F, 1 - F, its density, and the density's slope."""
        if self.link is PROBIT:
            density = np.exp(-x * x / 2) / np.sqrt(2 * np.pi)
            return special.ndtr(x), special.ndtr(-x), density, -x * density
        rate = np.exp(np.minimum(x, _FAR))
        if self.link is CLOGLOG:
            above = np.exp(-rate)
            return -np.expm1(-rate), above, rate * above, rate * above * (1 - rate)
        above = 1 / (1 + rate)
        below = rate * above
        return below, above, below * above, below * above * (above - below)

    def log_density(self, y: Statistics, at: Sequence[Jet]) -> Jet:
        cuts, loc = [each.value for each in at[1:]], at[0].value
        upper = sum(map(np.multiply, y, cuts)) + (_FAR * y[-1] - loc * (1 - y[-1]))
        lower = sum(map(np.multiply, y[1:], cuts)) - (_FAR * y[0] + loc * (1 - y[0]))
        high, low = self._latent(upper), self._latent(lower)
        chance = np.where(upper + lower > 0, low[1] - high[1], high[0] - low[0])
        if not any(each.gradient for each in at):
            return Jet(np.log(chance))
        # The derivatives in the upper and the lower end of the row's own interval.
        up, down = high[2] / chance, -low[2] / chance
        up_up, down_down = high[3] / chance - up * up, -low[3] / chance - down * down
        both = -up * down
        first, with_up, with_down = {0: -up - down}, -up_up - both, -down_down - both
        second: dict[tuple[int, int], Slope] = {(0, 0): -with_up - with_down}
        for k in (k for k in range(1, len(at)) if at[k].gradient):
            first[k] = up * y[k - 1] + down * y[k]
            second[0, k] = with_up * y[k - 1] + with_down * y[k]
            second[k, k] = up_up * y[k - 1] + down_down * y[k]
            if k + 1 < len(at):
                second[k, k + 1] = both * y[k]
        return chain(np.log(chance), at, first, second)

    def probabilities(self, at: Sequence[Array]) -> list[Array]:
        ends = [
            self._latent(x)
            for x in (-_FAR + 0 * at[0], *(c - at[0] for c in at[1:]), _FAR + 0 * at[0])
        ]
        return [
            np.where(low[0] > 0.5, low[1] - high[1], high[0] - low[0])
            for low, high in pairwise(ends)
        ]

    def starts(self, trend: Trend) -> list[Start]:
        cuts = [self.link.forward(share) for share in accumulate(self.shares(trend)[:-1])]
        return [(-cuts[0], *(cut - cuts[0] for cut in cuts))]
