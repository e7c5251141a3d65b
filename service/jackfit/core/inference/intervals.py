"""Intervals of one candidate, and of an average over several.

A candidate's uncertainty about a quantity is a curve c(r): the value whose one-sided tail area is
Phi(r). Its interval at the level 2 Phi(z) - 1 is c(-z) to c(z). An average's ends are where the
weighted mean of the candidates' tail areas is Phi(-z) and Phi(z) (Turek and Fletcher 2012).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from jackfit.core.inference.scales import Scale
from jackfit.core.numerics.arrays import BLOCK, Array, blocks

# These change answers.
_KNOTS = (0.5, 1, 1.5, 2.2)  # multiples of z at which a curve is found, if it is to be averaged
_BETWEEN_KNOTS = 8  # points of its interpolation
_BISECTIONS = 34
_FARTHEST = 30  # the arcsinh of an end's distance in standard errors, past which there is none


@dataclass(frozen=True)
class Confidence:
    level: float
    for_average: bool

    @property
    def z(self) -> float:
        return float(special.ndtri((1 + self.level) / 2))

    @property
    def roots(self) -> Array:
        """Return the values of r at which a curve is needed, in rising order and with 0."""
        upper = self.z * np.array(_KNOTS if self.for_average else [1])
        return np.concatenate([-upper[::-1], [0], upper])


@dataclass(frozen=True)
class Curves:
    """This holds c(r) and its slope, with r on the first axis. An open end is infinite."""

    confidence: Confidence
    values: Array
    slopes: Array
    reliable: bool = True  # else they serve only towards an average

    @property
    def ends(self) -> Array:
        """Return the lower and the upper ends, on the first axis."""
        ends = self.values[np.abs(self.confidence.roots) == self.confidence.z]
        return np.where(self.reliable, ends, np.nan)

    def __getitem__(self, cells: tuple[object, ...]) -> "Curves":
        index = (slice(None), *cells)
        return replace(self, values=self.values[index], slopes=self.slopes[index])  # type: ignore[index]


def from_errors(
    confidence: Confidence, estimates: Array, errors: Array, scale: Scale, df: float | None
) -> Curves:
    """Return the curves of a normal, or of a t, on a scale that keeps them in range."""
    roots = confidence.roots.reshape(-1, *[1] * estimates.ndim)
    linked, spread = scale.forward(estimates), errors * scale.slope(estimates)

    def at(r: Array) -> Array:
        t = r if df is None else special.stdtrit(df, special.ndtr(r))
        at_an_end = np.isinf(linked) | (errors == 0)
        return np.where(at_an_end, estimates + 0 * errors, scale.inverse(linked + t * spread))

    values = at(roots)
    slopes = (at(roots + 1e-4) - values) / 1e-4 if confidence.for_average else values
    return Curves(confidence, values, slopes)


def averaged_ends(each: Sequence[Curves], weights: Array) -> Array:
    """Return the ends of an average, on the first axis. Weights are (candidates, *cells)."""
    if len(each) == 1:
        return each[0].ends
    confidence, shape = each[0].confidence, each[0].values.shape[1:]
    values, slopes = (
        np.array([getattr(curves, part).reshape(len(confidence.roots), -1) for curves in each])
        for part in ("values", "slopes")
    )
    weights = np.broadcast_to(weights, (len(each), *shape)).reshape(len(each), -1)
    ends = np.empty((2, values.shape[2]))
    for part in blocks(values.shape[2], BLOCK // (8 * len(each))):
        grid, dense = _interpolated(confidence.roots, values[..., part], slopes[..., part])
        ends[:, part] = _where_tails_are(confidence, grid, dense, weights[:, part])
    return ends.reshape(2, *shape)


def _interpolated(roots: Array, values: Array, slopes: Array) -> tuple[Array, Array]:
    """Return a fine grid of r, and (candidates, cells, grid): c there, by Hermite's cubics."""
    values, slopes, middle = values.copy(), slopes.copy(), len(roots) // 2
    for k in (*range(middle + 1, len(roots)), *range(middle - 1, -1, -1)):
        inner = k - np.sign(k - middle)  # carry a curve straight on where it was not found
        ahead = values[:, inner] + np.nan_to_num(slopes[:, inner]) * (roots[k] - roots[inner])
        lost = np.isnan(values[:, k])
        values[:, k], slopes[:, k] = np.where(
            lost, [ahead, slopes[:, inner]], [values[:, k], slopes[:, k]]
        )
    t = np.arange(_BETWEEN_KNOTS) / _BETWEEN_KNOTS
    width = np.diff(roots)[:, None, None]
    left, right = values[:, :-1, :, None], values[:, 1:, :, None]
    rise = right - left
    # Slopes of at most three times the chord's keep a cubic monotone.
    first, last = (
        np.clip(np.nan_to_num(part[..., None] * width / rise, nan=1), 0, 3)
        for part in (slopes[:, :-1], slopes[:, 1:])
    )
    share = t * t * (3 - 2 * t) + t * (1 - t) * (first * (1 - t) - last * t)
    dense = np.where(
        np.isinf(left) | (t == 0), left, np.where(np.isinf(right), right, left + rise * share)
    )
    dense = dense.transpose(0, 2, 1, 3).reshape(len(values), values.shape[2], -1)
    grid = np.r_[(roots[:-1, None] + width[:, 0] * t).ravel(), roots[-1]]
    dense = np.concatenate([dense, values[:, -1, :, None]], axis=2)
    # Where a curve crowds against a bound, rounding can make it fall.
    return grid, np.maximum.accumulate(dense, axis=2)


def _where_tails_are(confidence: Confidence, grid: Array, dense: Array, weights: Array) -> Array:
    """Bisect for both ends of each cell at once."""
    middle, each = len(grid) // 2, np.indices(dense.shape[:2])
    centre = np.nansum(weights * dense[..., middle], axis=0)
    width = dense[..., middle + 1] - dense[..., middle] + np.abs(dense[..., middle] - centre)
    unit = np.where(np.isfinite(width), weights * width, 0).sum(axis=0) + 1e-300
    wanted = np.array([[1 - confidence.level], [1 + confidence.level]]) / 2
    low, high = np.full((2, 2, len(centre)), [[[-_FARTHEST]], [[_FARTHEST]]], dtype=float)
    for _ in range(_BISECTIONS):
        trial = (low + high) / 2
        c = (centre + unit * np.sinh(trial))[:, None]
        place = np.clip((dense < c[..., None]).sum(axis=-1), 1, len(grid) - 1)
        left, right = dense[*each, place - 1], dense[*each, place]
        share = np.nan_to_num((c - left) / (right - left), nan=1, posinf=99, neginf=-99)
        r = grid[place - 1] + share * (grid[place] - grid[place - 1])
        below = (weights * special.ndtr(r)).sum(axis=1) < wanted
        low, high = np.where(below, trial, low), np.where(below, high, trial)
    ends = np.where(
        np.abs(low) > _FARTHEST - 1, np.sign(low) * np.inf, centre + unit * np.sinh(low)
    )
    unknown = (np.isnan(dense[..., [0, middle]]).any(axis=2) & (weights > 0)).any(axis=0)
    return np.where(unknown, np.nan, ends)
