"""Multinomial logit: each level but the first has its own log odds against the first."""

from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np
from scipy import special

from jackfit.core.families.base import Parameter, Start, Statistics, Trend
from jackfit.core.families.categorical import Categorical
from jackfit.core.numerics.arrays import Array
from jackfit.core.numerics.jet import Jet, chain


class Multinomial(Categorical):
    name = "multinomial"

    def __init__(self, values: Sequence[float] = (1, 2, 3), labels: Sequence[str] = ()):
        super().__init__(values, labels)
        names = labels[1:] or [f"log_odds{k + 1}" for k in range(1, len(values))]
        self.parameters = tuple(map(Parameter, names))

    def log_density(self, y: Statistics, at: Sequence[Jet]) -> Jet:
        logs = self._logs([each.value for each in at])
        shares = np.exp(logs[1:])
        first = [seen - share for seen, share in zip(y[1:], shares, strict=True)]
        pairs = combinations_with_replacement(range(len(at)), 2)
        second = {(k, m): shares[k] * (shares[m] - (k == m)) for k, m in pairs}
        return chain(np.asarray(sum(map(np.multiply, y, logs))), at, first, second)

    def _logs(self, at: Sequence[Array]) -> Array:
        return np.asarray(special.log_softmax(np.broadcast_arrays(np.zeros(1), *at), axis=0))

    def probabilities(self, at: Sequence[Array]) -> list[Array]:
        return list(np.exp(self._logs(at)))

    def starts(self, trend: Trend) -> list[Start]:
        first, *rest = self.shares(trend)
        return [tuple(np.log(share / first) for share in rest)]
