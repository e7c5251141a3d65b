"""The likelihood of a regression with ARMA errors, as a sum of one-step predictions.

    l_t = constant_t - log(scale f_t) - (e_t / scale)^2 / 2

e_t is the standardised one-step error of y - X beta, and f_t its relative standard deviation. Both
depend on the ARMA coordinates, in which they are differenced. The derivatives in beta and the scale
are exact. A deletion drops l_t, and keeps y_t as a predictor of later rows.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Self

import numpy as np

from jackfit.allowance import check_allowance
from jackfit.core.model.dependent.arma import (
    NEARLY_ONE,
    Arma,
    ar_coordinates,
    inverse_roots,
    nearest_root,
)
from jackfit.core.model.dependent.base import Dependent, by_run, members, problems_first, to_members
from jackfit.core.model.dependent.innovations import Filter, Steps
from jackfit.core.model.independent import Model
from jackfit.core.model.likelihood import State
from jackfit.core.model.rows import Problems
from jackfit.core.model.specification import Specification
from jackfit.core.numerics.arrays import BLOCK, Array, Indices, blocks
from jackfit.core.numerics.interpolation import Polynomial
from jackfit.core.numerics.jet import Jet

# These change answers. Steps are divided by the memory of the moving average.
_DIFFERENCE = 3e-4
_SPACING = 0.01  # of the points through which a polynomial stands for the errors
_COMMON_ROOTS = (0.9, -0.9)  # near which an AR and an MA root that almost cancel are sought
# This changes only speed.
_LONG = 2000  # rows, from which a polynomial of degree 3 will do

# Sums a product of two arrays of (..., problems, rows) over each unit, or over all with weights.
_Sum = Callable[[Array, Array], Array]


@dataclass(frozen=True)
class Serial(Dependent):
    dependence: Arma = field(kw_only=True)

    @staticmethod
    def with_order(alone: Model, ar: int, ma: int, key: object) -> "Serial":
        limits = np.array([NEARLY_ONE] * ar + [np.inf] * ma)
        constraints = alone.constraints.extended(-limits, limits, np.full(ar + ma, 0.5), False)
        return Serial.of(alone, Arma(ar, ma), constraints=constraints, key=(key, ar, ma))

    @property
    def cluster_df(self) -> None:
        return None

    @property
    def cost(self) -> int:
        return self.rows.count * (1 + self.dependence.size)

    @cached_property
    def _steps(self) -> Steps:
        starts = self.data.group_starts
        starts = np.array([0, self.rows.count]) if starts is None else starts
        row, sizes = np.arange(self.rows.count), np.diff(starts)
        return Steps(row - starts[:-1].repeat(sizes), starts[1:].repeat(sizes) - row - 1)

    @cached_property
    def _columns(self) -> Array:
        """Return (coefficients + 1, rows): X, and then y."""
        (design, _), (offset, _), y = self.rows.designs, self.rows.offsets, self.rows.statistics[0]
        x = np.ones_like(y) if design is None else design[:, 0]
        return np.vstack([x, y if offset is None else y - offset])

    @cached_property
    def _constant(self) -> Array:
        y = self.rows.statistics
        return self.family.log_density(y, [Jet(y[0]), Jet(np.zeros((1, 1)))]).value

    def _memory(self, theta: Array) -> Array:
        """Return about how many rows the moving average remembers, at each point."""
        root = nearest_root(theta[:, self.size - self.dependence.ma :])
        return np.asarray(np.minimum(1 / (1 - root + 1e-300), self._steps.before.max() + 1))

    def _whitened(self, theta: Array, offsets: Array, with_x: bool) -> tuple[Array, Array]:
        """Return the errors, followed by X's if wanted, and log f, about each point.

        `offsets` is (problems, points, ARMA coordinates). Results end in (points, problems, rows).
        """
        check_allowance()
        k, steps, (count, each, size) = self.spans[0].stop, self._steps, offsets.shape
        own = (theta[:, None, k + 1 :] + offsets).reshape(-1, size)
        filters = Filter.of(self.dependence, own, self._memory(theta).max(), steps.before.max() + 1)
        filtered = np.empty((1 + k * with_x, count, each, self.rows.count))
        residuals = steps.lagged(
            self._columns[-1] - theta[:, :k] @ self._columns[:-1], self.dependence.ar
        )
        np.matmul(filters.ar.reshape(count, each, -1), residuals, out=filtered[0])
        filtered = filtered.reshape(len(filtered), count * each, -1)
        if with_x:
            np.matmul(filters.ar, self._lagged_design, out=filtered[1:])
        errors, log_sd = filters.whitened(filtered, steps)
        shape = count, each, self.rows.count
        return errors.reshape(-1, *shape).swapaxes(1, 2), log_sd.reshape(shape).swapaxes(0, 1)

    @cached_property
    def _lagged_design(self) -> Array:
        return self._steps.lagged(self._columns[:-1], self.dependence.ar)

    def _state(self, theta: Array, total: _Sum, derivatives: bool) -> State:
        k, size = self.spans[0].stop, self.dependence.size
        stencil, first, second = _stencil(size if derivatives else 0, size)
        step = _DIFFERENCE / self._memory(theta)[:, None]
        (e, *rest), log_sd = self._whitened(theta, step[..., None] * stencil, derivatives)
        ones, precision = np.ones((1, self.rows.count)), np.exp(-2 * theta[:, k, None])
        count, square = total(ones, ones), total(e, e) * precision
        values = -total(log_sd, ones) - square / 2
        value = values[0] + total(self._constant, ones) - count * theta[:, k, None]
        if not derivatives:
            return State(value, value, value)
        x = np.array(rest)[:, : first.shape[1]]
        # The slopes in the coefficients and the log scale, at the points along each axis.
        slopes = np.concatenate([total(x, e[: x.shape[1]]) * precision, square[None, : x.shape[1]]])
        gradient, hessian = (np.empty((self.size,) * order + value.shape) for order in (1, 2))
        gradient[: k + 1] = slopes[:, 0]
        gradient[k + 1 :] = np.tensordot(first, values[: x.shape[1]], 1) / step
        hessian[:k, :k] = total(x[:, None, 0], x[:, 0]) * -precision
        hessian[k, : k + 1] = hessian[: k + 1, k] = -2 * gradient[: k + 1]
        hessian[k + 1 :, : k + 1] = np.tensordot(first, slopes, (1, 1)) / step
        hessian[: k + 1, k + 1 :] = hessian[k + 1 :, : k + 1].swapaxes(0, 1)
        hessian[k + 1 :, k + 1 :] = np.tensordot(second, values - values[0], 1) / (step * step)
        gradient[k] -= count
        return problems_first(value, gradient, hessian)

    def unit_terms(self, theta: Array, samples: Indices, derivatives: bool) -> State:
        return self._state(theta, lambda a, b: self.by_unit(a * b), derivatives)

    def summed(self, theta: Array, problems: Problems, derivatives: bool) -> State:
        state = State.zeros(len(theta), self.size)
        for part in blocks(len(theta), (2 if derivatives else 16) * BLOCK // self.cost):
            weights = self.unit_weights(problems[part])
            if (starts := self.data.group_starts) is not None:
                weights = to_members(weights, starts)

            def total(a: Array, b: Array, weights: Array = weights) -> Array:
                return np.asarray(np.vecdot(a, b * weights)[..., None])

            found = self._state(theta[part], total, derivatives)
            for whole, term in zip(state[: 3 if derivatives else 1], found, strict=False):
                whole[part] = term[:, 0]
        return state

    def single_terms(
        self, theta: Array, samples: Indices, units: Indices, derivatives: bool
    ) -> tuple[Array, Array]:
        if not (theta == theta[:1]).all():
            return super().single_terms(theta, samples, units, derivatives)
        terms = self.unit_terms(theta[:1], samples[:1], derivatives)
        return terms.value[0, units], terms.gradient[0, units] if derivatives else 0 * theta

    def left_out_near(
        self, fit: Array, theta: Array, units: Indices | slice
    ) -> tuple[Array, Array]:
        """Take each row's errors from a polynomial about the fit, in place of a pass over all."""
        k, starts, index = self.spans[0].stop, self.data.group_starts, units
        if (key := fit.tobytes()) not in self._polynomials:
            self._polynomials[key] = self._polynomial(fit)
        shift = theta[0] - fit.T
        if starts is not None:
            index, starts = members(starts, np.arange(self.units)[units])
            shift = to_members(shift, starts)
        values, slopes = self._polynomials[key](shift[k + 1 :], index)
        e, de = (
            each[0] - np.einsum("c...r,cr->...r", each[1:-1], shift[:k])
            for each in (values, slopes)
        )
        log_scale = fit[0, k] + shift[k]
        pull = e * np.exp(-2 * log_scale)
        value = self._constant[0, index] - values[-1] - log_scale - e * pull / 2
        scores = np.vstack([values[1:-1] * pull, e * pull - 1, -slopes[-1] - de * pull])
        if starts is not None:
            value, scores = by_run(value, starts), by_run(scores, starts)
        return value[None], scores[None]

    @cached_property
    def _polynomials(self) -> dict[bytes, Polynomial]:
        return {}

    def _polynomial(self, fit: Array) -> Polynomial:
        def errors(offsets: Array) -> Array:
            whitened, log_sd = self._whitened(fit, offsets[None], with_x=True)
            return np.concatenate([whitened, log_sd[None]])[:, :, 0]

        size = self.dependence.size
        degree = 4 if size <= 5 and self.rows.count < _LONG else 3 if size <= 8 else 2
        return Polynomial(errors, size, degree, _SPACING / self._memory(fit).item())

    def smaller(self) -> Sequence[Model]:
        ar, ma, key = self.dependence.ar, self.dependence.ma, self.key[0]  # type: ignore[index]
        orders = [
            (p, q) for p, q in ((ar - 1, ma), (ar, ma - 1), (ar - 1, ma - 1)) if min(p, q) >= 0
        ]
        return [self.with_order(self.alone, p, q, key) if p + q else self.alone for p, q in orders]

    def starts_from(self, fits: Sequence[Array]) -> Array:
        """Start from each order one less, and from both less with a pair of roots that cancel."""
        first, ar, ma = self.alone.size, self.dependence.ar, self.dependence.ma
        places = [first + ar - 1] * bool(ar) + [self.size - 1] * bool(ma)
        starts = [np.insert(theta, place, 0) for theta, place in zip(fits, places, strict=False)]
        for root in _COMMON_ROOTS if ar and ma else ():
            own = fits[2][first:]
            coefficients = Arma(ar - 1, ma - 1).covariances(own[:, None])[0][:, 0]
            longer = [
                np.convolve([1, *each], [1, -root])[1:] for each in (-coefficients, own[ar - 1 :])
            ]
            starts.append(np.concatenate([fits[2][:first], ar_coordinates(-longer[0]), longer[1]]))
        return np.array(starts)

    def refined(self, theta: Array) -> Self | None:
        """Turn a moving average into its invertible twin, which has the same likelihood."""
        first = self.size - self.dependence.ma
        roots = inverse_roots(theta[None, first:])[0]
        if not (outside := np.abs(roots) > 1 + 1e-6).any():
            return None
        twin = theta.copy()
        twin[first:] = np.poly(np.where(outside, 1 / roots, roots)).real[1:]
        twin[self.spans[0].stop] += np.log(np.abs(roots[outside])).sum()
        return replace(self, begun=twin[None])

    def at_fit(self, theta: Array) -> Specification:
        if self.data.groups is not None:
            return self.without_rows()
        own = _DIFFERENCE / 10 / self._memory(theta).item()
        steps = np.where(
            np.arange(self.size) < self.spans[0].stop, np.exp(theta[0, self.spans[0].stop]), own
        )
        points = theta + np.vstack([np.zeros(self.size), np.diag(steps), -np.diag(steps)])
        ahead = np.hstack([self._ahead(point[None]) for point in points])
        slopes = (ahead[:, 1 : self.size + 1] - ahead[:, self.size + 1 :]) / (2 * steps)
        line = np.hstack([ahead[:, :1] - slopes @ theta.T, slopes])
        return replace(self.without_rows(), dependence=replace(self.dependence, ahead=line))

    def _ahead(self, theta: Array) -> Array:
        """Return (max(p, q), 1): the next errors, as the series leads one to expect them."""
        k, n, arma = self.spans[0].stop, self.rows.count, self.dependence
        errors = self._whitened(theta, np.zeros((1, 1, arma.size)), with_x=False)[0].ravel()
        (ar,), (factor,) = Filter.of(arma, theta[:, k + 1 :], self._memory(theta).item(), n)
        residuals = list((self._columns[-1] - theta[0, :k] @ self._columns[:-1])[n - arma.ar :])
        for t in range(n, n + max(arma.ar, arma.ma)):
            earlier = np.arange(t - arma.ma, n)
            known = factor[np.minimum(earlier, len(factor) - 1), t - earlier] @ errors[earlier]
            residuals.append(known - ar[1:] @ residuals[: -arma.ar - 1 : -1])
        return np.array(residuals[arma.ar :])[:, None]


@cache
def _stencil(moved: int, size: int) -> tuple[Array, Array, Array]:
    """Return the points of central differences, and their weights in two orders of derivative."""
    unit, (high, low) = np.eye(size)[:moved], np.tril_indices(moved, -1)
    points = np.vstack(
        [np.zeros(size), unit, -unit, unit[high] + unit[low], -unit[high] - unit[low]]
    )
    axis, pair = np.arange(moved), 1 + 2 * moved + np.arange(len(high))
    second = np.zeros((moved, moved, len(points)))
    second[axis, axis, 1 + axis] = second[axis, axis, 1 + moved + axis] = 1
    second[high, low, pair] = second[high, low, pair + len(high)] = 0.5
    second[high, low] -= (second[high, high] + second[low, low]) / 2
    second[low, high] = second[high, low]
    return points, points[: 1 + 2 * moved, :moved].T / 2, second
