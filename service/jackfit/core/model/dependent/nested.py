"""Nested random intercepts of a normal linear model, integrated out from the innermost.

A cluster's rows amount to a mean residual m with a precision a.
Its own effect, of variance w, turns a into a / (1 + w a) and adds log(1 + w a) to the log
determinant. The clusters within a larger one then pool their means, and their scatter about the
pooled mean joins the sum of squares Q.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from jackfit.core.model.dependent.base import by_run, to_members
from jackfit.core.model.dependent.clustered import Nesting, Posterior, Terms, no_derivatives
from jackfit.core.model.dependent.normal import NormalEffects
from jackfit.core.numerics import jet
from jackfit.core.numerics.arrays import Array, Indices
from jackfit.core.numerics.jet import Jet


class _Pooled(NamedTuple):
    """This stands for the rows of each cluster of one factor."""

    mean: Jet
    precision: Jet  # of that mean, given the cluster's own effect
    variance: Jet  # of that effect
    log_likelihood: Jet  # of everything else


@dataclass(frozen=True)
class NestedEffects(NormalEffects):
    def _levels(self, theta: Array, part: Nesting, derivatives: bool) -> Iterator[_Pooled]:
        """Yield each factor's clusters, the innermost first."""
        points = [theta]
        for starts in reversed(part.cuts[1:-1]):
            points.append(to_members(points[-1], starts))
        pooled = self._innermost(points.pop(), part, derivatives)
        for depth, starts in enumerate(part.cuts[1:-1], 2):
            yield pooled
            precision, rest = _integrated(pooled)
            total = _summed(precision, starts)
            mean = _summed(precision * pooled.mean, starts) / total
            apart = pooled.mean - mean.map(partial(to_members, starts=starts))
            rest = _summed(rest - precision * apart * apart * 0.5, starts)
            variance = _variable(points.pop(), self.size - depth, derivatives)
            pooled = _Pooled(mean, total, variance, rest)
        yield pooled

    def _innermost(self, theta: Array, part: Nesting, derivatives: bool) -> _Pooled:
        summary, contrast, k = self.summary(part), self.contrast(theta), self.spans[0].stop
        # Every factor has the same constant column, so that the first direction is the only one.
        size, between = summary.root[-1, 0], summary.between[-1]
        products = np.einsum("bc...,c...->b...", summary.within, contrast)
        mean = Jet((between * contrast).sum(axis=0) / size)
        square = Jet((products * contrast).sum(axis=0))
        if derivatives:
            mean.gradient = {j: -between[j] / size for j in range(k)}
            square.gradient = {j: -2 * products[j] for j in range(k)}
            pairs = combinations_with_replacement(range(k), 2)
            square.hessian = {pair: 2 * summary.within[pair] for pair in pairs}
        log_sd = _variable(theta, k, derivatives) if self.estimates_scale else jet.constant(0)
        precision = jet.exp(log_sd * -2.0)
        rest = summary.constant - log_sd * summary.rows - square * precision * 0.5
        return _Pooled(
            mean, precision * (size * size), _variable(theta, self.size - 1, derivatives), rest
        )

    def outermost_terms(self, theta: Array, part: Nesting, derivatives: bool) -> Terms:
        *_, top = self._levels(theta, part, derivatives)
        precision, rest = _integrated(top)
        total = rest - precision * top.mean * top.mean * 0.5
        if not derivatives:
            return no_derivatives(total.value)
        gradient, hessian = (np.zeros((self.size,) * order + total.value.shape) for order in (1, 2))
        for k, slope in total.gradient.items():
            gradient[k] = slope
        for (k, m), bend in total.hessian.items():
            hessian[k, m] = hessian[m, k] = bend
        return total.value, gradient, hessian

    def posteriors(self, theta: Array) -> list[Posterior]:
        levels = list(self._levels(theta[:, None, None], self.nesting, derivatives=False))
        found, above, doubt = [], np.zeros(1), np.zeros(1)
        for pooled, starts in zip(levels[::-1], self.nesting.cuts[-2::-1], strict=True):
            mean, precision, variance = (part.value[0] for part in pooled[:3])
            left = 1 / (1 + variance * precision)  # the share of the mean that is not taken up
            own = (1 - left) * (mean - above)
            own_sd = np.sqrt(variance * left + np.square(1 - left) * doubt)
            above, doubt = above + own, variance * left + left * left * doubt
            unit = self.dependence.blocks[0].to_original.item()
            parts = above, np.sqrt(doubt)[:, None], own * unit, own_sd * unit
            found.append(Posterior(*(part[:, None] for part in parts)))
            above, doubt = to_members(above, starts), to_members(doubt, starts)
        return found


def _variable(theta: Array, k: int, derivatives: bool) -> Jet:
    return Jet.variable(theta[k], k) if derivatives else Jet(theta[k])


def _integrated(pooled: _Pooled) -> tuple[Jet, Jet]:
    """Return each mean's precision and the rest of the likelihood, with the effect unknown."""
    inflation = pooled.variance * pooled.precision + 1.0
    return pooled.precision / inflation, pooled.log_likelihood - jet.log(inflation) * 0.5


def _summed(terms: Jet, starts: Indices) -> Jet:
    def total(term: Array | float) -> Array:
        return by_run(term * np.ones((1, starts[-1])), starts)

    return Jet(
        total(terms.value),
        {k: total(slope) for k, slope in terms.gradient.items()},
        {k: total(bend) for k, bend in terms.hessian.items()},
    )
