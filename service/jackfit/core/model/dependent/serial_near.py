"""An ARMA likelihood near its fit, at a cost for each deletion that does not grow with the series.

The standardised errors are linear in the regression's coefficients. In the ARMA coefficients they
are replaced by polynomials: one of low degree for each row, and one of high degree for their sums
of squares. Where roots almost cancel, a ridge is straight in the coefficients, but so bent in the
coordinates that a Taylor polynomial there is far too rough.
"""

from collections.abc import Callable
from math import comb

import numpy as np

from jackfit.core.model.dependent.arma import Arma, ar_coordinates, nearest_root
from jackfit.core.model.dependent.base import by_run, members, to_members
from jackfit.core.model.likelihood import StandIn
from jackfit.core.numerics.arrays import BLOCK, Array, Indices, blocks
from jackfit.core.numerics.interpolation import basis

# These change only speed, since the error is measured.
_MOST_NODES, _MOST_DEGREE = 500, 7
_MOST_ROW_NODES = 80
_LONGEST_SPACING, _OUTER_NODE, _HALVINGS = 0.04, 3, 12
_LONG = 20_000  # rows, from which their own polynomials need only the third degree


class NearSerial(StandIn):
    """`whitened` gives the errors and X's, and log f, at each row of ARMA coefficients."""

    def __init__(
        self,
        arma: Arma,
        whitened: Callable[[Array], tuple[Array, Array]],
        fit: Array,
        axes: Array,
        constant: Array,
        group_starts: Indices | None,
    ):
        size, rows = len(axes), len(constant)
        self._fit, self._constant, self._starts = fit, constant, group_starts
        self._to_nodes, self._k = np.linalg.pinv(axes), len(fit) - size - 1
        self._arma, self._centre = arma, arma.coefficients(fit[-size:, None])[0]
        degree = _degree(size, _MOST_DEGREE, _MOST_NODES)
        self._high, self._lower = basis(size, degree), basis(size, degree - 1)
        self._low = basis(size, _degree(size, 4 if rows < _LONG else 3, _MOST_ROW_NODES))
        sums, by_row = [], []
        for part in blocks(len(self._high.nodes), 16 * BLOCK // rows):
            errors, log_sd = (
                each[..., 0, :]
                for each in whitened(self._centre.T + self._high.nodes[part] @ axes.T)
            )
            errors = errors.swapaxes(0, 1)
            products = (errors @ errors.swapaxes(1, 2)).reshape(len(errors), -1)
            sums.append(np.column_stack([products, log_sd.sum(axis=1)]))
            if part.start < len(self._low.nodes):
                by_row.append(np.concatenate([errors, log_sd[:, None]], axis=1))
        self._rows = np.tensordot(
            self._low.from_values, np.concatenate(by_row)[: len(self._low.nodes)], 1
        )
        self._at_fit = (values := np.concatenate(sums))[0]
        self._sums = self._high.from_values @ (values - self._at_fit)
        self._last = self._sums.copy()
        count = len(self._lower.nodes)
        self._last[:count] -= self._lower.from_values @ (values[:count] - self._at_fit)

    def _placed(self, shift: Array) -> tuple[Array, Array]:
        """Return where some points are among the nodes, and how that moves with each coordinate."""
        first = self._k + 1
        values, slopes = self._arma.coefficients(self._fit[first:, None] + shift[first:])
        return self._to_nodes @ (values - self._centre), np.tensordot(self._to_nodes, slopes, 1)

    def left_out(self, theta: Array, units: Indices | slice) -> tuple[Array, Array]:
        k, index, starts, shift = self._k, units, self._starts, theta[0] - self._fit[:, None]
        if starts is not None:
            index, starts = members(starts, np.arange(len(starts) - 1)[units])
            shift = to_members(shift, starts)
        place, moves = self._placed(shift)
        monomials, rows = self._low.monomials(place), self._rows[..., index]
        values, log_scale = np.einsum("mcr,mr->cr", rows, monomials), self._fit[k] + shift[k]
        e = values[0] - (values[1:-1] * shift[:k]).sum(axis=0)
        pull = e * np.exp(-2 * log_scale)
        value = self._constant[index] - values[-1] - log_scale - e * pull / 2
        weights = np.vstack([-pull, pull * shift[:k], -np.ones_like(pull)])
        slopes = self._low.differentiated(np.einsum("mcr,cr->mr", rows, weights))
        own = (np.einsum("vmr,mr->vr", slopes, monomials[: slopes.shape[1]])[:, None] * moves).sum(
            axis=0
        )
        scores = np.vstack([values[1:-1] * pull, e * pull - 1, own])
        if starts is not None:
            value, scores = by_run(value, starts), by_run(scores, starts)
        return value[None], scores[None]

    def rise(self, theta: Array) -> tuple[Array, Array, Array]:
        k, count, shift = self._k, len(self._constant), theta[0] - self._fit[:, None]
        place, moves = self._placed(shift)
        monomials = self._high.monomials(place)
        change, precision = self._sums.T @ monomials, np.exp(-2 * (self._fit[k] + shift[k]))
        contrast = np.vstack([np.ones_like(precision), -shift[:k]])
        pairs = (contrast[:, None] * contrast).reshape(len(change) - 1, -1)
        sums = (change + self._at_fit[:, None])[:-1]
        more = change[0] + (sums[1:] * pairs[1:]).sum(axis=0)  # of the sum of squares
        square = (self._at_fit[0] + more) * precision
        at_fit = self._at_fit[0] * np.exp(-2 * self._fit[k])
        rise = (
            -count * shift[k]
            - change[-1]
            - (more * precision + at_fit * np.expm1(-2 * shift[k])) / 2
        )
        weights = np.vstack([pairs * precision / -2, -np.ones_like(precision)])

        def slopes(coefficients: Array) -> Array:
            each = self._high.differentiated(coefficients).swapaxes(1, 2)
            along = (each @ monomials[: each.shape[2]] * weights).sum(axis=1)
            return np.asarray((along[:, None] * moves).sum(axis=0))

        pulls = (sums.reshape(k + 1, k + 1, -1)[1:] * contrast).sum(axis=1) * precision
        gradient, last = (
            np.vstack([pulls, square - count, slopes(self._sums)]),
            np.zeros_like(shift),
        )
        last[k + 1 :] = slopes(self._last)
        return rise[None], gradient[None], last[None]


def node_axes(arma: Arma, own: Array, spread: Array, least: Array, rows: int) -> Array:
    """Return the steps between nodes: typical deletions, but keeping clear of the unit circle."""
    centre, jacobian = (each[..., 0] for each in arma.coefficients(own[:, None]))
    variances, axes = np.linalg.eigh(jacobian @ spread @ jacobian.T)
    # Along a flat direction or a constraint there is no spread, but the nodes must differ.
    lengths = np.sqrt(np.maximum(variances, 0)) + (least * np.linalg.norm(jacobian, axis=0)).min()
    lengths = np.minimum(lengths, _LONGEST_SPACING)
    for _ in range(_HALVINGS):
        steps = _OUTER_NODE * (axes * lengths).T
        ends = centre + np.vstack([0 * own, steps, -steps])
        roots = [nearest_root(-ends[:, : arma.ar]), nearest_root(ends[:, arma.ar :])]
        gaps = np.maximum(1 - np.array(roots), np.array([[0], [1 / rows]]))
        outside = ~np.isfinite(ar_coordinates(ends.T[: arma.ar], 1).sum(axis=0))
        if not (close := (gaps < gaps[:, :1] / 2).any(axis=0) | outside).any():
            break
        lengths /= 1 + close[1:].reshape(2, -1).any(axis=0)
    return np.asarray(axes * lengths)


def _degree(size: int, highest: int, most_nodes: int) -> int:
    return max([2, *(d for d in range(2, highest + 1) if comb(size + d, d) <= most_nodes)])
