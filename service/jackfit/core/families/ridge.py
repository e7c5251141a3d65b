"""Families whose simpler limit lies along a ridge, at an infinite scale and shape."""

from abc import abstractmethod
from collections.abc import Sequence
from copy import copy

import numpy as np

from jackfit.core.families.base import Family, ScipyForm, Start, Trend
from jackfit.core.numerics.arrays import Array
from jackfit.core.numerics.jet import Jet


class Ridge(Family):
    """The density is written in an inner log scale, which stays finite in the limit.

    Where the predictors allow it that one is estimated, and the family's own is derived from it.
    """

    absorbed = False

    @abstractmethod
    def gap(self, at: Sequence[Jet]) -> Jet:
        """The family's log scale less the inner one, from the other parameters."""

    @abstractmethod
    def inner_starts(self, trend: Trend) -> list[Start]: ...

    @abstractmethod
    def limit(self, inner: Array, at: Sequence[Array]) -> ScipyForm: ...

    def absorbing(self) -> Family:
        twin = copy(self)
        twin.absorbed = True
        return twin

    def inner(self, at: Sequence[Jet]) -> Jet:
        return at[0] if self.absorbed else at[0] - self.gap(at)

    def inner_value(self, at: Sequence[Array]) -> Array:
        return self.inner([Jet(value) for value in at]).value

    def reported(self, at: Sequence[Jet]) -> list[Jet]:
        return [at[0] + self.gap(at) if self.absorbed else at[0], *at[1:]]

    def starts(self, trend: Trend) -> list[Start]:
        starts = self.inner_starts(trend)
        if self.absorbed:
            return starts
        return [(s[0] + self.gap([Jet(np.asarray(v)) for v in s]).value, *s[1:]) for s in starts]

    def in_scipy(self, at: Sequence[Array]) -> ScipyForm | None:
        return super().in_scipy(at) if at[-1].any() else self.limit(self.inner_value(at), at)
