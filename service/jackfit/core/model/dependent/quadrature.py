"""Random effects of any smooth family, by adaptive Gauss-Hermite quadrature.

    l = log integral of exp(sum_i log f(y_i; eta_i + z_i' Lambda u)) phi(u) du

The nodes are centred on each cluster's mode in u, and scaled by its curvature there. With s and H
the derivatives of the sum at a node, and means over the nodes' shares of the integral, l has the
gradient E s and the Hessian E H + var s (Louis 1982). Arrays begin with the nodes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import combinations_with_replacement, product
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from jackfit.core.model.dependent.base import by_run, to_members
from jackfit.core.model.dependent.clustered import (
    Clustered,
    Nesting,
    Posterior,
    Terms,
    inverse_root,
    no_derivatives,
)
from jackfit.core.model.dependent.effects import DESIGN, shifted
from jackfit.core.model.rows import Rows
from jackfit.core.model.starts import highest
from jackfit.core.numerics.arrays import Array, Indices
from jackfit.core.numerics.jet import Jet, Slope
from jackfit.errors import Unfittable

# These change answers.
_COUNTS = (5, 7, 9, 12, 15, 20, 26, 34, 45, 60, 80, 110, 150, 200, 300)  # of nodes, on each axis
_MOST_NODES = 6400
_ERROR_PER_CLUSTER, _ERROR = 1e-10, (1e-9, 2e-6)  # that is sought in L, and its range
_ROUGH_ERROR, _WORST_ERROR = 1e-3, 1e-5  # for a first climb; past which the candidate fails
_NEGLIGIBLE_NODE = -45  # the log of its weight
_MODE_STEPS, _AT_THE_MODE = 60, 1e-11  # the latter is a decrement
_LEAST_VARIANCE = 1e-4  # times a cluster's information; below it, l is extrapolated
_VARIANCES = np.array([0.02, 0.15, 0.5, 0.85])  # to start from


class _Part(NamedTuple):
    """These are some clusters at some points."""

    theta: Array  # as the linear predictors take it
    rows: Rows
    starts: Indices
    loadings: Array  # Lambda: (q, q, problems, clusters)
    effect: Array  # z' Lambda: (q, problems, rows)

    def summed(self, values: Slope) -> Array:
        weights = self.rows.weights
        if weights is not None or np.shape(values)[-1:] != (self.rows.count,):
            values = values * (np.ones((1, self.rows.count)) if weights is None else weights)
        return by_run(np.asarray(values), self.starts)


@dataclass(frozen=True)
class IntegratedEffects(Clustered):
    rung: int = field(default=0, kw_only=True)  # of _COUNTS
    roughness: float = field(default=0.0, kw_only=True)  # while it has only a first climb's nodes
    # At a point near the fit, for each cluster: its information about an effect, and its mode.
    information: Array | None = field(default=None, kw_only=True)
    modes: Array | None = field(default=None, kw_only=True)

    @property
    def cost(self) -> int:
        return self.rows.count * len(_nodes(_COUNTS[self.rung], self.dependence.width)[1])

    @property
    def value_error(self) -> float:
        return float(np.clip(_ERROR_PER_CLUSTER * (len(self.nesting.cuts[0]) - 1), *_ERROR))

    def starts_from(self, fits: Sequence[Array]) -> Array:
        options = self.spread_out(fits[0], _VARIANCES / self.dependence.width, 1 - _VARIANCES)
        return np.asarray(highest(self, self.whole, options[None])[0])

    def refined(self, theta: Array) -> Self | None:
        """Take as many nodes as the integral needs at this point."""
        is_first, part = self.modes is None, self._part(theta[:, None, None], self.nesting)
        mode = self._mode(part, self.nesting)[0]
        bend = self._given(part, mode[:, None]).hessian.get((0, 0), 0.0)
        size = np.square(part.rows.columns[DESIGN]).sum(axis=0)
        information = np.nan_to_num(np.abs(part.summed(bend * size))).reshape(-1) + 1e-3
        near = replace(self, information=information, modes=mode)

        def value(rung: int) -> Array:
            return replace(near, rung=rung).unit_terms(theta[None], self.whole.sample, False).value

        rung, here, error = self.rung, value(self.rung), np.inf
        while rung + 1 < len(_COUNTS) and _COUNTS[rung + 1] ** len(mode) <= _MOST_NODES:
            finer = value(rung + 1)
            # Errors of opposite signs must not hide each other entirely.
            error = max(abs((finer - here).sum()), float(np.linalg.norm(finer - here)))
            if not error > (_ROUGH_ERROR if is_first else self.value_error):
                break
            rung, here = rung + 1, finer
        if error > _WORST_ERROR and not is_first and rung == self.rung:
            raise Unfittable(
                "The integral over the random effects cannot be found accurately: their variance is"
                " huge, or a group's likelihood has several peaks. Use fewer effects or a family"
                " with lighter tails, or make the factor a fixed term."
            )
        if not (is_first or self.roughness or rung > self.rung):
            return None
        return replace(near, rung=rung, begun=theta[None], roughness=_ROUGH_ERROR * is_first)

    def _part(self, theta: Array, part: Nesting) -> _Part:
        rows, starts, width = self.sorted_rows, part.cuts[0], self.dependence.width
        rows = rows if isinstance(part.rows, slice) else rows.take(part.rows)
        own = theta[self.alone.size :]
        loadings = np.zeros((width, width, *own.shape[1:]))
        for entry, value in zip(self.dependence.entries, own, strict=True):
            loadings[entry[:2]] = np.sqrt(np.abs(value)) if entry.is_variance else value
        effect = (rows.columns[DESIGN][:, None] * to_members(loadings, starts)).sum(axis=0)
        fixed = theta[: self.alone.size]
        if (fixed == fixed[..., :1]).all():
            return _Part(fixed[..., 0].T, rows, starts, loadings, effect)
        return _Part(to_members(fixed, starts).swapaxes(0, 1), rows, starts, loadings, effect)

    def _given(self, part: _Part, u: Array, derivatives: bool = True) -> Jet:
        """Return each row's term at nodes u of (q, nodes, problems, clusters)."""
        each = u.repeat(np.diff(part.starts), axis=-1)
        shift = part.effect[0] * each[0]
        for effect, value in zip(part.effect[1:], each[1:], strict=True):
            shift += effect * value
        return self.terms(part.theta, shifted(part.rows, shift), derivatives)

    def _mode(self, part: _Part, nesting: Nesting) -> tuple[Array, Array, Array]:
        """Return each cluster's mode, C with C C' its variance, and the log of its precision."""
        width, identity = len(part.effect), np.eye(len(part.effect))[..., None, None]
        u = np.zeros((width, len(part.theta), len(part.starts) - 1))
        step = 0 * u if self.modes is None else u + self.modes[..., nesting.clusters]
        value, slope, precision = np.full(u.shape[1:], -np.inf), 0 * u, identity + 0 * u
        for _ in range(_MODE_STEPS):
            trial = u + step
            terms = self._given(part, trial[:, None]).map(lambda a: a[0] if a.ndim > 2 else a)
            there = part.summed(terms.value) - np.square(trial).sum(axis=0) / 2
            pull = part.summed(terms.gradient.get(0, 0.0) * part.effect) - trial
            bend = part.summed(terms.hessian.get((0, 0), 0.0) * part.effect * part.effect[:, None])
            better = (there >= value - 1e-9) & np.isfinite(there + bend.sum(axis=(0, 1)))
            u, value = np.where(better, trial, u), np.where(better, there, value)
            slope = np.where(better, pull, slope)
            precision = np.where(better, identity - bend, precision)
            root, log_precision = inverse_root(precision, least=1)
            whitened = (root * slope[:, None]).sum(axis=0)
            step = np.where(better, (root * whitened).sum(axis=1), step / 3)
            if not ((np.square(whitened).sum(axis=0) > _AT_THE_MODE) | np.isinf(value)).any():
                break
            if not np.abs(step).max() > 1e-9:
                break
        return u + step * better, root, log_precision

    def outermost_terms(self, theta: Array, part: Nesting, derivatives: bool) -> Terms:
        variances = [
            k for k, e in enumerate(self.dependence.entries, self.alone.size) if e.is_variance
        ]
        least = _LEAST_VARIANCE / (
            1 if self.information is None else self.information[part.clusters]
        )
        if (theta[variances] >= least).all():
            return self._integrated(theta, part, derivatives, variances)
        # A slope in a variance is one in its root over that root, which fails near 0.
        raised = theta + np.zeros_like(least)
        raised[variances] = np.maximum(raised[variances], least)
        value, gradient, hessian = self._integrated(raised, part, True, variances)
        back = theta - raised
        change = (hessian * back).sum(axis=1)
        return value + ((gradient + change / 2) * back).sum(axis=0), gradient + change, hessian

    def _integrated(
        self, theta: Array, nesting: Nesting, derivatives: bool, variances: list[int]
    ) -> Terms:
        part = self._part(theta, nesting)
        mode, root, log_precision = self._mode(part, nesting)
        nodes, log_weights = _nodes(_COUNTS[self.rung], len(mode))
        u = mode[:, None] + np.einsum("jk...,kn->jn...", root, nodes)
        terms = self._given(part, u, derivatives)
        logs = part.summed(terms.value) - np.square(u).sum(axis=0) / 2 + log_weights[:, None, None]
        logs[np.isnan(logs)] = -np.inf  # outside the support
        shares = np.exp(logs - (top := logs.max(axis=0)))
        shares /= (total := shares.sum(axis=0))
        value = top + np.log(total) - log_precision / 2
        if not derivatives:
            return no_derivatives(value)
        if not (shares > 0).all():
            counted = to_members(shares > 0, part.starts)
            terms = terms.map(lambda term: np.where(counted, term, 0))
        gradient, hessian = self._louis(part, terms, u, shares)
        for k in variances:  # from the root to its square
            rate = 0.5 / np.sqrt(theta[k])
            gradient[k] *= rate
            hessian[k, k] -= 2 * gradient[k]
            hessian[k] *= rate
            hessian[:, k] *= rate
        return value, gradient, hessian

    def _louis(self, part: _Part, terms: Jet, u: Array, shares: Array) -> tuple[Array, Array]:
        """Return the derivatives, with each variance's root in its place."""
        # Each run of coordinates acts on one predictor through columns, perhaps times a node.
        runs: list[tuple[slice, int, Array | None, Array | None]] = [
            (span, k, design, None)
            for k, (span, design) in enumerate(
                zip(self.alone.spans, part.rows.designs, strict=True)
            )
        ]
        z = part.rows.columns[DESIGN]
        for k, entry in enumerate(self.dependence.entries, self.alone.size):
            runs.append((slice(k, k + 1), 0, z[entry.row, None], u[entry.column]))
        scores = np.empty((self.size, *shares.shape))
        for span, k, design, node in runs:
            slope = terms.gradient.get(k, 0.0)
            for place, column in enumerate([None] if design is None else design, span.start):
                scores[place] = part.summed(slope if column is None else slope * column)
            if node is not None:
                scores[span] *= node
        gradient = np.einsum("pn...,n...->p...", scores, shares)
        scores -= gradient[:, None]
        scores *= np.sqrt(shares)
        hessian = np.einsum("pn...,qn...->pq...", scores, scores)
        for left, right in combinations_with_replacement(runs, 2):
            if (
                bend := terms.hessian.get((min(left[1], right[1]), max(left[1], right[1])))
            ) is None:
                continue
            weights = shares
            for node in (left[3], right[3]):
                weights = weights if node is None else weights * node
            mean = (weights.repeat(np.diff(part.starts), axis=-1) * bend).sum(axis=0)[None, None]
            mean = mean if left[2] is None else mean * left[2][:, None]
            block = part.summed(mean if right[2] is None else mean * right[2])
            hessian[left[0], right[0]] += block
            if left is not right:
                hessian[right[0], left[0]] += block.swapaxes(0, 1)
        return gradient, hessian

    def posteriors(self, theta: Array) -> list[Posterior]:
        part = self._part(theta[:, None, None], self.nesting)
        mode = self._mode(part, self.nesting)[0]
        mode, root, _ = replace(self, modes=mode)._mode(part, self.nesting)  # to the last digits
        loadings = part.loadings[..., 0, 0]
        return [
            self.posterior((loadings @ mode[:, 0]).T, loadings @ root[:, :, 0].transpose(2, 0, 1))
        ]


@cache
def _nodes(count: int, width: int) -> tuple[Array, Array]:
    """Return (width, nodes), and the log of each one's weight over the normal density's kernel."""
    points, weights = special.roots_hermitenorm(count)
    index = np.array(list(product(range(count), repeat=width))).T
    nodes, log_weights = points[index], np.log(weights / weights.sum())[index].sum(axis=0)
    # A long tail of the integrand needs the far nodes of an axis, but not the corners.
    kept = (log_weights > _NEGLIGIBLE_NODE * count / 15) & (log_weights > -700)
    return nodes[:, kept], (log_weights + np.square(nodes).sum(axis=0) / 2)[kept]
