"""Random effects of a normal linear model, whose integral has a closed form.

With s the residual variance and Omega = Sigma / s, a cluster's residuals r = y - X beta give

    l = -(n log(2 pi s) + log|N| + Q / s) / 2,   N = I + R Omega R',   Q = |r_w|^2 + t' N^-1 t

where Z = U R with U orthonormal, t = U'r, and r_w is the part of r that Z cannot explain. A
cluster's rows are summarised once, so that an evaluation costs nothing that grows with them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from jackfit.core.model.dependent.base import by_run, to_members
from jackfit.core.model.dependent.clustered import (
    Clustered,
    Nesting,
    Posterior,
    Terms,
    inverse_root,
    no_derivatives,
)
from jackfit.core.model.dependent.effects import DESIGN
from jackfit.core.model.independent import Model
from jackfit.core.model.predictors import Known, Linked
from jackfit.core.model.starts import highest
from jackfit.core.numerics import jet
from jackfit.core.numerics.arrays import Array
from jackfit.core.numerics.jet import Jet

# These change answers.
_NO_DIRECTION = 1e-12  # of a cluster's Z'Z, relative to its largest eigenvalue
_SHARES = np.array([0.003, 0.03, 0.15, 0.4, 0.7, 0.9, 0.99, 1 - 1e-4, 1 - 1e-7])  # of the variance
# This changes only rounding: the weight of the clusters' means in the fit that y is centred on.
_BETWEEN = 1e-4


class Summary(NamedTuple):
    """This stands for the rows of each innermost cluster. The columns are those of X, then y."""

    root: Array  # R: (q, q, 1, clusters)
    between: Array  # U'[X y]: (q, columns, 1, clusters)
    within: Array  # the cross products of the rest: (columns, columns, 1, clusters)
    rows: Array  # their number
    constant: Array  # of the log-likelihood


def applies(alone: Model) -> bool:
    """Say whether this model's random effects have a closed form."""
    mean, scale = alone.sources[0], alone.sources[-1]
    linear = isinstance(mean, Linked) and mean.link is mean.working
    constant = isinstance(scale, Known) or alone.rows.designs[-1] is None
    return alone.family.least_squares and alone.is_exact and linear and constant


@dataclass(frozen=True)
class NormalEffects(Clustered):
    """This is the case of one grouping factor."""

    @property
    def cost(self) -> int:
        return (len(self.nesting.cuts[0]) - 1) * self.dependence.width * (1 + self.size // 8)

    @property
    def estimates_scale(self) -> bool:
        return not isinstance(self.sources[-1], Known)

    @cached_property
    def _summarised(self) -> tuple[Summary, Array]:
        """Return the summary, and the coefficients about which y was centred."""
        rows, starts = self.sorted_rows, self.nesting.cuts[0]
        (design, *_), (offset, *_) = rows.designs, rows.offsets
        assert design is not None
        counts = np.ones(rows.count) if rows.weights is None else rows.weights[0]
        known = self.fixed(rows)[-1]
        log_sd = np.zeros((1, 1)) if known is None else known
        y = rows.statistics[0] - (0 if offset is None else offset)
        at_mean = self.family.log_density(rows.statistics, [Jet(rows.statistics[0]), Jet(log_sd)])
        weight = np.sqrt(counts) * np.exp(-log_sd[0])
        z, columns = rows.columns[DESIGN][:, 0] * weight, np.vstack([design[:, 0], y]) * weight

        values, vectors = np.linalg.eigh(by_run(z[:, None] * z, starts).transpose(2, 0, 1))
        values = np.where(values > _NO_DIRECTION * values[:, -1:], values, 0).T[:, None]
        vectors = vectors.transpose(2, 1, 0)  # (direction, effect, cluster)
        turned = np.where(values > 0, vectors / np.sqrt(values), 0)
        basis = (to_members(turned, starts) * z).sum(axis=1)
        between = by_run(basis[:, None] * columns, starts)
        rest = columns - (basis[:, None] * to_members(between, starts)).sum(axis=0)
        gram = rest @ rest.T + _BETWEEN * np.tensordot(between, between, ((0, 2), (0, 2)))
        centre = np.linalg.lstsq(gram[:-1, :-1], gram[:-1, -1])[0]
        rest[-1] -= centre @ rest[:-1]
        between[:, -1] -= centre @ between[:, :-1]
        within = np.array([by_run(column * rest, starts) for column in rest])
        parts = vectors * np.sqrt(values), between, within, by_run(counts, starts)
        constant = by_run(at_mean.value[0] * counts, starts)
        return Summary(*(part[..., None, :].copy() for part in (*parts, constant))), centre

    def summary(self, part: Nesting) -> Summary:
        if isinstance(part.clusters, slice):
            return self._summarised[0]
        return Summary(*(each.take(part.clusters, axis=-1) for each in self._summarised[0]))

    def contrast(self, theta: Array) -> Array:
        """Return the weights of the summary's columns in the residual."""
        centre = self._summarised[1]
        return np.concatenate(
            [centre[:, None, None] - theta[: len(centre)], np.ones_like(theta[:1])]
        )

    def starts_from(self, fits: Sequence[Array]) -> Array:
        options = self.spread_out(fits[0], _SHARES / self.dependence.width, 1 - _SHARES)
        centred = options.copy()
        centred[:, self.spans[0]] = self._summarised[1]
        return np.asarray(highest(self, self.whole, np.vstack([options, centred])[None])[0])

    def _omega(self, theta: Array) -> Terms:
        """Return Omega, with its derivatives in the coordinates that follow the coefficients."""
        own = [Jet.variable(value, k) for k, value in enumerate(theta[self.spans[0].stop :])]
        sigma = self.dependence.covariance(own[self.estimates_scale :])
        precision = jet.exp(own[0] * -2.0) if self.estimates_scale else 1.0
        shape = (self.dependence.width,) * 2 + theta.shape[1:]
        value, first, second = (np.zeros((len(own),) * order + shape) for order in range(3))
        for cell, entry in sigma.items():
            omega = entry * precision
            value[cell] = omega.value
            for k, slope in omega.gradient.items():
                first[k][cell] = slope
            for (k, m), bend in omega.hessian.items():
                second[k, m][cell] = second[m, k][cell] = bend
        return value, first, second

    def _whitened(self, omega: Array, summary: Summary) -> tuple[Array, Array, Array]:
        """Return C'R and C'U'[X y], where C C' = N^-1, and log|N|."""
        matrix = _times(_times(summary.root, omega), summary.root.swapaxes(0, 1))
        root, log_determinant = inverse_root(matrix + np.eye(len(omega))[..., None, None])
        root = root.swapaxes(0, 1)
        return _times(root, summary.root), _times(root, summary.between), log_determinant

    def outermost_terms(self, theta: Array, part: Nesting, derivatives: bool) -> Terms:
        summary, contrast, k = self.summary(part), self.contrast(theta), self.spans[0].stop
        omega, first, second = self._omega(theta)
        z, columns, log_determinant = self._whitened(omega, summary)
        residual = np.einsum("jc...,c...->j...", columns, contrast)
        products = np.einsum("bc...,c...->b...", summary.within, contrast)
        products = products + np.einsum("jc...,j...->c...", columns, residual)
        log_sd = theta[k] if self.estimates_scale else np.zeros((1, 1))
        precision = np.exp(-2 * log_sd)
        square = (products * contrast).sum(axis=0) * precision
        value = summary.constant - summary.rows * log_sd - (log_determinant + square) / 2
        if not derivatives:
            return no_derivatives(value)

        # With V = I + Z Omega Z', these are Z'V^-1 times Z, times X and times r.
        x, across = columns[:, :-1], z.swapaxes(0, 1)
        zz, zx, zr = _times(across, z), _times(across, x), (z * residual[:, None]).sum(axis=0)
        slope = (zr[:, None] * (zr * precision) - zz) / 2  # of l in Omega
        moved, turned = np.einsum("ajk...,k...->aj...", first, zr), _each_times(first, zz)
        gradient, hessian = (np.empty((self.size,) * order + value.shape) for order in (1, 2))
        gradient[:k] = products[:-1] * precision
        gradient[k:] = np.einsum("ajk...,jk...->a...", first, slope)
        hessian[:k, :k] = (summary.within[:-1, :-1] + _times(x.swapaxes(0, 1), x)) * -precision
        hessian[k:, :k] = _times(moved, zx) * -precision
        hessian[k:, k:] = (
            np.einsum("abjk...,jk...->ab...", second, slope)
            + np.einsum("ajk...,bkj...->ab...", turned, turned) / 2
            - _times(_times(moved, zz), moved.swapaxes(0, 1)) * precision
        )
        if self.estimates_scale:  # which also acts apart from Omega
            crossed = (moved * zr).sum(axis=1) * -precision
            hessian[k, :k] -= 2 * gradient[:k]
            hessian[k, k:] += crossed
            hessian[k:, k] += crossed
            hessian[k, k] -= 2 * square
            gradient[k] += square - summary.rows
        hessian[:k, k:] = hessian[k:, :k].swapaxes(0, 1)
        return value, gradient, hessian

    def posteriors(self, theta: Array) -> list[Posterior]:
        point = theta[:, None, None]
        omega = self._omega(point)[0]
        z, columns, _ = self._whitened(omega, self.summary(self.nesting))
        gain = _times(omega, z.swapaxes(0, 1))
        effects = _times(_times(gain, columns), self.contrast(point)[:, None])[:, 0, 0].T
        variance = np.exp(2 * theta[self.spans[0].stop] * self.estimates_scale)
        covariance = (omega - _times(gain, gain.swapaxes(0, 1)))[:, :, 0].T * variance
        values, vectors = np.linalg.eigh(np.nan_to_num(covariance))
        return [self.posterior(effects, vectors * np.sqrt(np.abs(values))[:, None])]


def _times(left: Array, right: Array) -> Array:
    """Multiply matrices that lie on the first two axes."""
    return np.asarray(np.einsum("ij...,jk...->ik...", left, right))


def _each_times(lefts: Array, right: Array) -> Array:
    return np.asarray(np.einsum("aij...,jk...->aik...", lefts, right))
