"""The likelihood of a regression with ARMA errors, as a sum of one-step predictions.

    l_t = constant_t - log(scale f_t) - (e_t / scale)^2 / 2

e_t is the standardised one-step error of y - X beta, and f_t its relative standard deviation. Both
depend on the ARMA coordinates, in which they are differenced. The derivatives in beta and the scale
are exact. A deletion drops l_t, and keeps y_t as a predictor of later rows.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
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
from jackfit.core.model.dependent.base import Dependent, problems_first, to_members
from jackfit.core.model.dependent.innovations import Filter, Steps
from jackfit.core.model.dependent.serial_near import NearSerial, node_axes
from jackfit.core.model.independent import Model
from jackfit.core.model.likelihood import StandIn, State
from jackfit.core.model.rows import Problems
from jackfit.core.model.specification import Specification
from jackfit.core.numerics.arrays import BLOCK, Array, Indices, blocks
from jackfit.core.numerics.interpolation import stencil_of
from jackfit.core.numerics.jet import Jet

# These change answers. Steps in an MA coefficient are divided by its memory.
_DIFFERENCE = 2e-4
_CLEARLY_OUTSIDE = 1e-3  # a double root on the unit circle is found no closer than this
_COMMON_ROOTS = (0.9, -0.9)  # near which an AR and an MA root that almost cancel are sought

# Sums a product of two arrays of (..., problems, rows) over each unit, or over all with weights.
_Sum = Callable[[Array, Array], Array]


@dataclass(frozen=True)
class Serial(Dependent):
    dependence: Arma = field(kw_only=True)

    most_steps = 1000  # near a unit root, a climb follows a narrow and curved valley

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

    def _scales(self, theta: Array) -> Array:
        """Return (problems, ARMA coordinates): distances over which the errors are smooth."""
        is_ma = np.arange(self.dependence.size) >= self.dependence.ar
        return np.where(is_ma, 1 / self._memory(theta)[:, None], 1)

    def _whitened(self, theta: Array, offsets: Array, with_x: bool) -> tuple[Array, Array]:
        """Return the errors, followed by X's if wanted, and log f, about each point.

        `offsets` is (problems, points, ARMA coordinates). Results end in (points, problems, rows).
        """
        check_allowance()
        k, steps, (count, each, size) = self.spans[0].stop, self._steps, offsets.shape
        own = (theta[:, None, k + 1 :] + offsets).reshape(-1, size)
        reached = (
            np.pad(own, ((0, 0), (k + 1, 0))) if np.abs(offsets).max() > 3 * _DIFFERENCE else theta
        )
        filters = Filter.of(
            self.dependence, own, self._memory(reached).max(), steps.before.max() + 1
        )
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
        stencil, first, second = stencil_of(size if derivatives else 0, size)
        step = _DIFFERENCE * self._scales(theta)
        (e, *rest), log_sd = self._whitened(theta, step[:, None] * stencil, derivatives)
        ones, precision = np.ones((1, self.rows.count)), np.exp(-2 * theta[:, k, None])
        count, square = total(ones, ones), total(e, e) * precision
        values = -total(log_sd, ones) - square / 2
        value = values[0] + total(self._constant, ones) - count * theta[:, k, None]
        if not derivatives:
            return State(value, value, value)
        x, step = np.array(rest)[:, : first.shape[1]], step.T[..., None]
        # The slopes in the coefficients and the log scale, at the points along each axis.
        slopes = np.concatenate([total(x, e[: x.shape[1]]) * precision, square[None, : x.shape[1]]])
        gradient, hessian = (np.empty((self.size,) * order + value.shape) for order in (1, 2))
        gradient[: k + 1] = slopes[:, 0]
        gradient[k + 1 :] = np.tensordot(first, values[: x.shape[1]] - values[0], 1) / step
        hessian[:k, :k] = total(x[:, None, 0], x[:, 0]) * -precision
        hessian[k, : k + 1] = hessian[: k + 1, k] = -2 * gradient[: k + 1]
        hessian[k + 1 :, : k + 1] = np.tensordot(first, slopes, (1, 1)) / step[:, None]
        hessian[: k + 1, k + 1 :] = hessian[k + 1 :, : k + 1].swapaxes(0, 1)
        hessian[k + 1 :, k + 1 :] = np.tensordot(second, values - values[0], 1) / (
            step * step[:, None]
        )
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
        if not len(theta) or not (theta == theta[:1]).all():
            return super().single_terms(theta, samples, units, derivatives)
        terms = self.unit_terms(theta[:1], samples[:1], derivatives)
        return terms.value[0, units], terms.gradient[0, units] if derivatives else 0 * theta

    def near(self, fit: Array, spread: Array) -> StandIn:
        arma, own = self.dependence, fit[0, -self.dependence.size :]
        least = _DIFFERENCE * self._scales(fit)[0]
        axes = node_axes(arma, own, spread[0, -arma.size :, -arma.size :], least, self.rows.count)

        def whitened(coefficients: Array) -> tuple[Array, Array]:
            points = coefficients.T.copy()
            points[: arma.ar] = ar_coordinates(points[: arma.ar], 1).reshape(-1, points.shape[1])
            return self._whitened(fit, (points.T - own)[None], with_x=True)

        return NearSerial(arma, whitened, fit[0], axes, self._constant[0], self.data.group_starts)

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
        if not (outside := np.abs(roots) > 1 + _CLEARLY_OUTSIDE).any():
            return None
        twin = theta.copy()
        twin[first:] = np.poly(np.where(outside, 1 / roots, roots)).real[1:]
        twin[self.spans[0].stop] += np.log(np.abs(roots[outside])).sum()
        return replace(self, begun=twin[None])

    def at_fit(self, theta: Array) -> Specification:
        if self.data.groups is not None:
            return self.without_rows()
        k, steps = self.spans[0].stop, np.ones(self.size)
        steps[:k], steps[k + 1 :] = np.exp(theta[0, k]), _DIFFERENCE * self._scales(theta)[0]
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
