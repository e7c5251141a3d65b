"""ARMA errors apart from their rows: their coefficients, covariances and forecasts.

    r_t - sum_j ar_j r_(t-j) = e_t + sum_j ma_j e_(t-j),   e_t ~ N(0, scale^2)

The AR coordinates are the inverse tanh of its partial autocorrelations, which keeps it stationary.
The MA coefficients are their own coordinates, so that a root on the unit circle is a smooth point.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from jackfit.core.families.base import Family, Parameter
from jackfit.core.formula.design import Designer
from jackfit.core.model.dependence import Dependence, Label
from jackfit.core.model.rows import Rows
from jackfit.core.model.specification import Specification
from jackfit.core.numerics.arrays import Array
from jackfit.core.numerics.jet import Jet

STEP = "`step"  # a column of new rows: how far each is past the end of the series

# These change answers.
_ON_THE_CIRCLE = 1e-4
NEARLY_ONE = 8.0  # the bound of an AR coordinate, where a partial autocorrelation is 1 - 2e-7


@dataclass(frozen=True)
class Arma(Dependence):
    ar: int
    ma: int
    # Known only at a fit: the next max(ar, ma) errors as they are expected, and how those move
    # with the coordinates. That is (steps, 1 + p), for a constant and then each coordinate.
    ahead: Array | None = None

    @property
    def labels(self) -> list[Label]:
        return [
            Label(
                Parameter(f"{kind}{k + 1}", bounds=(-1, 1) if k == order - 1 else (-np.inf, np.inf))
            )
            for kind, order in (("ar", self.ar), ("ma", self.ma))
            for k in range(order)
        ]

    def reported(self, own: Sequence[Jet]) -> list[Jet]:
        found: list[Jet] = []
        for x in own[: self.ar]:
            value = np.tanh(x.value)
            last = x.through(value, 1 - value * value, -2 * value * (1 - value * value))
            found = [*(a - last * b for a, b in zip(found, found[::-1], strict=True)), last]
        return [*found, *own[self.ar :]]

    def coefficients(self, own: Array) -> tuple[Array, Array]:
        """Return them for (coordinates, points), and their slopes in each coordinate."""
        found, zero = self.reported([Jet.variable(x, k) for k, x in enumerate(own)]), 0 * own[0]
        slopes = [[each.gradient.get(k, 0.0) + zero for k in range(len(own))] for each in found]
        return np.array([each.value for each in found]), np.array(slopes)

    def boundaries(self, own: Array) -> Iterator[str]:
        if (np.abs(own[: self.ar]) > NEARLY_ONE - 1e-9).any():
            yield "the errors are not stationary. Model the differences of the series instead"
        if nearest_root(own[None, self.ar :]) > 1 - _ON_THE_CIRCLE:
            yield "the moving average has a root on the unit circle, a sign of too many terms"

    def columns(self, designer: Designer) -> dict[str, Array]:
        return {STEP: designer.numbers_or_codes(STEP)} if designer.has(STEP) else {}

    def covariances(self, own: Array) -> tuple[Array, Array, Array, Array]:
        """Return the AR coefficients, and three covariances by lag, for points on the last axis.

        With w the moving average, those are of r with r, of w with an earlier r, and of w with w.
        """
        p, q, ones = self.ar, self.ma, np.ones((1, own.shape[1]))
        ma, ar, correlations, left = np.vstack([ones, own[p:]]), own[:0], ones, ones[0]
        for lag in range(1, p + q + 1):  # Durbin and Levinson's recursion, for the AR alone
            partial = np.tanh(own[lag - 1]) if lag <= p else 0 * left
            following = (ar * correlations[::-1][: len(ar)]).sum(axis=0) + partial * left
            correlations = np.vstack([correlations, following])
            if lag <= p:
                ar, left = (
                    np.vstack([ar - partial * ar[::-1], partial]),
                    left / np.cosh(own[lag - 1]) ** 2,
                )
        weights, lags = _weights(ar, ma, q + 1), np.arange(-q, q + 1)
        moving = np.array([(ma[d:] * ma[: q + 1 - d]).sum(axis=0) for d in range(q + 1)])
        crossed = np.array([(ma[d:] * weights[: q + 1 - d]).sum(axis=0) for d in range(q + 1)])
        apart = np.abs(np.arange(max(p, 1))[:, None] + lags)
        return ar, (correlations[apart] * moving[np.abs(lags)]).sum(axis=1) / left, crossed, moving

    def predictive(
        self, model: Specification, theta: Array, rows: Rows
    ) -> tuple[Family, list[Array]]:
        mean, log_sd = (each.value for each in model.parameters(theta, rows, derivatives=False))
        own = theta.T[-self.size :]
        ar, variances, *_ = self.covariances(own)
        if STEP not in rows.columns or self.ahead is None:
            return model.family, [mean, log_sd + np.log(variances[0])[:, None] / 2]
        steps = rows.columns[STEP].astype(np.intp) - 1
        count = max(int(steps.max()) + 1, len(self.ahead))
        errors = np.zeros((count, len(theta)))
        errors[: len(self.ahead)] = self.ahead[:, :1] + self.ahead[:, 1:] @ theta.T
        for k in range(len(self.ahead), count if self.ar else 0):
            errors[k] = (ar * errors[k - self.ar : k][::-1]).sum(axis=0)
        ma = np.vstack([np.ones((1, len(theta))), own[self.ar :]])
        variance, each = np.square(_weights(ar, ma, count)).cumsum(axis=0), np.arange(len(theta))
        cells = steps, each[:, None]
        return model.family, [mean + errors[cells], log_sd + np.log(variance[cells]) / 2]


def _weights(ar: Array, ma: Array, count: int) -> Array:
    """Return (count, points): the weight of each earlier innovation in an error."""
    weights = np.zeros((count, ma.shape[1]))
    weights[: len(ma)] = ma[:count]
    for k in range(1, count if len(ar) else 0):
        weights[k] += (ar[:k] * weights[:k][::-1][: len(ar)]).sum(axis=0)
    return weights


def inverse_roots(ma: Array) -> Array:
    """Return (points, q): the inverses of the roots of 1 + sum ma_j z^j, for (points, q)."""
    companion = np.tile(np.eye(ma.shape[1], k=-1), (len(ma), 1, 1))
    companion[:, :1] = -np.nan_to_num(ma[:, None], posinf=0, neginf=0)
    return companion[:, 0] if ma.shape[1] == 1 else np.asarray(np.linalg.eigvals(companion))


def nearest_root(ma: Array) -> Array:
    """Return the modulus, or its inverse if that is less, of the root nearest to the circle."""
    moduli = np.abs(inverse_roots(ma)) + 1e-300
    return np.asarray(np.minimum(moduli, 1 / moduli).max(axis=1, initial=1e-300))


def ar_coordinates(ar: Array, most: float = 0.995) -> Array:
    """Return the coordinates of some AR coefficients, with no partial correlation above `most`."""
    partials = []
    while len(ar):
        partials.append(last := np.clip(ar[-1], -most, most))
        ar = (ar[:-1] + last * ar[:-1][::-1]) / (1 - last * last)
    return np.asarray(np.arctanh(np.array(partials[::-1])))
