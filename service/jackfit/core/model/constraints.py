"""Where the coordinates may go: linear constraints, and the limits past which a path diverges.

The constraints are normals @ theta >= levels. The points theta are (problems, p), the normals are
(constraints, p), and masks of touched or held constraints are (problems, constraints).
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import permutations, product
from math import isfinite

import numpy as np

from jackfit.core.model.predictors import LinearPredictor
from jackfit.core.numerics.arrays import Array, Indices, Mask
from jackfit.core.numerics.links import IDENTITY

# These change answers.
TOUCHING = 1e-12  # a point with no more slack than this is on its constraint
_LEAST_RATE = TOUCHING / 10  # a step that nears a constraint by less runs along it
_MAGNITUDE_ROWS = 256  # about this many rows give the response's magnitude
_MAGNITUDE_QUANTILE = 0.85  # which is this quantile of their absolute values
_LINKED_REACH = 1.5  # the longest first step of a caller's parameter that has predictors
_WALL_APPROACH = 0.7  # the share of the way to an edge that one step may go
_EDGE_MARGIN = 0.25  # over n: how near to its bound a shape is when the edge takes over


@dataclass(frozen=True)
class Constraints:
    """These are a model's linear constraints, limits and longest first steps."""

    normals: Array  # (constraints, p): normals @ theta >= levels
    levels: Array
    approach: Array  # how much of the way to each one step may go; under 1, it is never reached
    lower: Array  # (samples, p), the limits
    upper: Array
    reach: Array  # (samples, p), the longest first step
    in_units: Mask  # (p,): coordinates with no natural scale of their own
    _faces: dict[bytes, Array] = field(default_factory=dict)

    def slack(self, theta: Array) -> Array:
        """Return how far each point is inside each constraint."""
        return theta @ self.normals.T - self.levels

    def touching(self, theta: Array) -> Mask:
        """Return a mask of the constraints that each point touches or crosses."""
        return self.slack(theta) <= TOUCHING

    def inside(self, theta: Array, margin: float) -> Array:
        """Move theta off the constraints that it touches, by this margin."""
        return np.asarray(theta + margin * (self.touching(theta) @ self.normals))

    def at_an_edge(self, theta: Array, samples: Indices) -> Mask:
        """Mark the points that have passed the limit at which an edge takes over."""
        shapes = self.normals[self.approach < 1]
        rising, falling = (shapes < 0).any(axis=0), (shapes > 0).any(axis=0)
        past = rising & (theta >= self.upper[samples]) | falling & (theta <= self.lower[samples])
        return np.asarray(past.any(axis=1))

    def duals(self, held: Mask) -> Array:
        """Return (problems, p, constraints): the pseudo-inverse of each one's held normals."""
        if len(self.levels) == 1:
            return np.asarray(
                held[:, None, :] * (self.normals.T / np.vdot(self.normals, self.normals))
            )
        duals = []
        for pattern in held:
            key = pattern.tobytes()
            if key not in self._faces:
                self._faces[key] = np.linalg.pinv(self.normals * pattern[:, None]) * pattern
            duals.append(self._faces[key])
        return np.array(duals)

    def binding(self, touching: Mask, gradient: Array) -> Mask:
        """Return the constraints that the gradient presses on."""
        pressing: Mask = (gradient[:, None] @ self.duals(touching))[:, 0] < 0
        return touching & pressing

    def projector(self, held: Mask) -> Array:
        """Return (problems, p, p): the projection onto directions along the held constraints."""
        return np.eye(self.normals.shape[1]) - self.duals(held) @ self.normals

    def room(self, slack: Array, step: Array) -> Array:
        """Return the share of each step that can be taken."""
        rate = step @ self.normals.T
        slack = self.approach * np.maximum(slack, 0)
        share: Array = np.minimum.reduce(slack / -rate, -1, initial=1, where=rate < -_LEAST_RATE)
        return share

    def snapped(self, theta: Array) -> Array:
        """Return the nearest point on the constraints that these touch or cross."""
        if not len(self.levels) or not (touching := self.touching(theta)).any():
            return theta
        return theta - (self.duals(touching) @ self.slack(theta)[..., None])[..., 0]

    def extended(self, lower: Array, upper: Array, reach: Array, in_units: bool) -> "Constraints":
        """Return these constraints of a single sample, with more coordinates between bounds."""
        size, more = self.normals.shape[1], len(reach)
        axes, ends = np.eye(size + more)[size:], np.concatenate([lower, -upper])
        return Constraints(
            np.vstack(
                [
                    np.pad(self.normals, ((0, 0), (0, more))),
                    np.vstack([axes, -axes])[ends > -np.inf],
                ]
            ),
            np.concatenate([self.levels, ends[ends > -np.inf]]),
            np.concatenate([self.approach, np.ones(np.isfinite(ends).sum())]),
            np.pad(self.lower, ((0, 0), (0, more)), constant_values=-np.inf),
            np.pad(self.upper, ((0, 0), (0, more)), constant_values=np.inf),
            np.hstack([self.reach, reach[None]]),
            np.concatenate([self.in_units, np.full(more, in_units)]),
        )

    def mixed(self, layout: Indices, spreads: Mapping[int, float], ratio: float) -> "Constraints":
        """Return the constraints of a mixture, whose components' coordinates are at `layout`.

        `spreads` has the power of each coordinate that the spread goes as. No component's spread
        may be below `ratio` times another's.
        """
        odds, sources = len(layout) - 1, np.unique(layout, return_index=True)[1] % layout.shape[1]
        axes = np.eye(len(sources) + odds)
        found = {
            (*normal, level): None
            for places in layout
            for normal, level in zip(self.normals @ axes[places], self.levels, strict=True)
        }
        for (k, power), (first, second) in product(spreads.items(), permutations(layout, 2)):
            if first[k] != second[k]:
                found[*power * (axes[first[k]] - axes[second[k]]), np.log(ratio)] = None
        rows = np.array(list(found)).reshape(len(found), len(axes) + 1)

        def widened(of_component: Array, value: float) -> Array:
            return np.pad(of_component[:, sources], ((0, 0), (0, odds)), constant_values=value)

        return Constraints(
            rows[:, :-1].copy(),
            rows[:, -1].copy(),
            np.ones(len(rows)),
            widened(self.lower, -np.inf),
            widened(self.upper, np.inf),
            widened(self.reach, 1.0),
            np.pad(self.in_units[sources], (0, odds)),
        )

    def rising(self, first: int) -> "Constraints":
        """Return these, with the coordinates from `first` on in rising order from 0."""
        size = self.normals.shape[1]
        gaps = (np.eye(size) - np.eye(size, k=-1) * (np.arange(size) >= first))[first:]
        return replace(
            self,
            normals=np.vstack([self.normals, gaps]),
            levels=np.pad(self.levels, (0, len(gaps))),
            approach=np.pad(self.approach, (0, len(gaps)), constant_values=1),
            _faces={},
        )


def unconstrained(size: int, samples: int = 1) -> Constraints:
    """Return no constraints, on coordinates whose natural scale is about 1."""
    ones, nothing = np.ones((samples, size)), np.zeros(0)
    in_units = np.zeros(size, dtype=bool)
    return Constraints(
        np.zeros((0, size)), nothing, nothing, -np.inf * ones, np.inf * ones, ones, in_units
    )


def constraints_of(
    predictors: Sequence[LinearPredictor],
    y: Array,
    n: int,
    walls: Collection[float | None],
    unitless: bool,
) -> Constraints:
    """Return the constraints and limits on the coordinates of these predictors.

    At the bounds in `walls` an edge takes over. `unitless` describes the first parameter.
    """
    size = predictors[-1].span.stop if predictors else 0
    shape, in_units = (len(y), size), np.zeros(size, dtype=bool)
    lower, upper, reach = np.full(shape, -np.inf), np.full(shape, np.inf), np.empty(shape)
    # A high quantile: rounding in a regression follows the large values, but not one outlier.
    sizes = np.sort(np.abs(y[:, :: max(y.shape[1] // _MAGNITUDE_ROWS, 1)]))
    magnitude = sizes[:, int(_MAGNITUDE_QUANTILE * (sizes.shape[1] - 1))]
    if not magnitude.all():
        magnitude = np.where(magnitude > 0, magnitude, np.where(y.any(-1), np.abs(y).max(-1), 1))
    normals, levels, approach = [], [], []
    for predictor in predictors:
        parameter, k = predictor.parameter, predictor.span.start
        is_unlinked = predictor.terms is None or parameter.link is IDENTITY
        on_callers_scale = parameter.start is not None and is_unlinked
        scaleless = on_callers_scale or (np.isinf(parameter.reach) and is_unlinked)
        in_units[predictor.span] = scaleless or (predictor.leading and not unitless)
        reach[:, predictor.span] = (
            parameter.reach
            if scaleless or (np.isfinite(parameter.reach) and parameter.start is None)
            else _LINKED_REACH
        )
        if predictor.leading and not unitless and not on_callers_scale:
            reach[:, predictor.span] = np.inf
        if predictor.terms is not None:
            continue
        shift = np.log(magnitude) if parameter.in_units else 0
        lower[:, k], upper[:, k] = parameter.limits[0] + shift, parameter.limits[1] + shift
        for sign, bound, limit in zip((1, -1), parameter.bounds, (lower, upper), strict=True):
            if isfinite(bound):
                normals.append(sign * np.eye(size)[k])
                levels.append(sign * bound)
                approach.append(_WALL_APPROACH if bound in walls else 1.0)
                if bound in walls:  # no maximum this near to an edge is higher than the edge
                    limit[:, k] = bound + sign * _EDGE_MARGIN / n
    constraints = np.array(normals).reshape(len(levels), size)
    return Constraints(
        constraints, np.array(levels), np.array(approach), lower, upper, reach, in_units
    )
