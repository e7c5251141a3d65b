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

    Where the predictors allow it that one is estimated, and the family's is derived from it.
    """

    absorbed = False

    @abstractmethod
    def gap(self, at: Sequence[Jet]) -> Jet:
        """Return the family's log scale less the inner one, from the other parameters."""

    @abstractmethod
    def inner_starts(self, trend: Trend) -> list[Start]:
        """Return starts whose first value is for the inner log scale."""

    @abstractmethod
    def limit(self, inner: Array, at: Sequence[Array]) -> ScipyForm:
        """Return the limiting distribution in scipy.stats, given the inner log scale."""

    def absorbing(self) -> Family:
        twin = copy(self)
        twin.absorbed = True
        return twin

    def inner(self, at: Sequence[Jet]) -> Jet:
        """Return the inner log scale."""
        return at[0] if self.absorbed else at[0] - self.gap(at)

    def inner_value(self, at: Sequence[Array]) -> Array:
        """Return the inner log scale, without derivatives."""
        return self.inner([Jet(value) for value in at]).value

    def reported(self, at: Sequence[Jet]) -> list[Jet]:
        return [at[0] + self.gap(at) if self.absorbed else at[0], *at[1:]]

    def starts(self, trend: Trend) -> list[Start]:
        starts = self.inner_starts(trend)
        if self.absorbed:
            return starts
        gaps = [self.gap([Jet(np.asarray(value)) for value in start]).value for start in starts]
        return [(start[0] + gap, *start[1:]) for start, gap in zip(starts, gaps, strict=True)]

    def in_scipy(self, at: Sequence[Array]) -> ScipyForm | None:
        return super().in_scipy(at) if at[-1].any() else self.limit(self.inner_value(at), at)
