"""A fitted candidate as the figures use it, with the bands about its curves."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jackfit.core.formula.frame import Frame
from jackfit.core.inference.distribution import Distribution
from jackfit.core.inference.intervals import Confidence, from_errors
from jackfit.core.inference.scales import Scale
from jackfit.core.jackknife.influence import influence
from jackfit.core.model.data import Observations
from jackfit.core.model.independent import Model
from jackfit.core.model.rows import Bounds
from jackfit.core.numerics.arrays import Array, Indices
from jackfit.core.selection.scoring import ScoredModel
from jackfit.operations.answers import Answer

DEFAULT_LEVEL = 0.95
SHARES = Scale(np.zeros(1), np.ones(1))
_DIFFERENCE = 1e-5  # in standard errors
# A band costs one Hessian, and one evaluation of its curve for each parameter.
_MOST_PARAMETERS = 60
_MOST_WORK = 500_000_000  # rows times parameters squared
_TYPICAL_ROWS = 100


@dataclass(frozen=True)
class Drawn:
    outcome: ScoredModel
    data: Observations  # which all candidates share
    level: float

    @property
    def name(self) -> str:
        return self.outcome.candidate.name

    @property
    def theta(self) -> Array:
        return self.outcome.theta

    @cached_property
    def model(self) -> Model:
        return self.outcome.model(self.data)

    def of_own(self, rows: Indices) -> Distribution:
        """Return the distribution of some rows of `model.data`, over any random effects."""
        return Distribution.of(self.model, self.theta, self.model.rows.take(rows))

    def of_new(
        self, frame: Frame, count: int, window: Bounds | None, random: str = "zero"
    ) -> Callable[[Array], Distribution]:
        """Return the distribution of any rows, as a function of the coordinates."""
        model = self.model.predicting(random)
        rows = model.design(frame, count, window)
        return lambda theta: Distribution.of(model, theta, rows)

    @cached_property
    def _axes(self) -> Array | None:
        """Return columns whose outer products sum to the covariance, if there is one to trust."""
        model = self.model
        affordable = model.size <= _MOST_PARAMETERS and model.cost * model.size**2 <= _MOST_WORK
        if not (model.size and affordable and model.family.regular and model.is_smooth):
            return None
        local = influence(model, self.theta)
        if local.flat.any():
            return None
        if (df := model.cluster_df) is None:
            return np.asarray(local.axes[0])
        # The model ignores its groups, so their scores give the covariance: the sandwich.
        spread = np.linalg.qr(local.scores[0].T).R
        return np.asarray(local.axes[0] @ spread.T * np.sqrt((df + 1) / df))

    def band(self, curve: Callable[[Array], Array], scale: Scale) -> Answer | None:
        """Return pointwise intervals by the delta method, on a scale that keeps them in range."""
        if self._axes is None:
            return None
        values = curve(self.theta)
        moves = [curve(self.theta + _DIFFERENCE * axis) - values for axis in self._axes.T]
        errors = np.linalg.norm(moves, axis=0) / _DIFFERENCE
        confidence = Confidence(self.level, for_average=False)
        lower, upper = from_errors(confidence, values, errors, scale, self.model.cluster_df).ends
        return {"level": self.level, "lower": lower, "upper": upper}


def frequencies(data: Observations) -> Array:
    """Return how many observations each row stands for."""
    return np.ones(data.y.shape[1]) if data.weights is None else data.weights[0]


def evenly(count: int, most: int) -> Indices:
    """Return at most so many of `count` places, evenly spread and with both ends."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)


def at_random(count: int, most: int) -> Indices:
    """Return at most so many of `count` places, in order, and the same ones every time."""
    return np.sort(np.random.default_rng(0).choice(count, min(count, most), replace=False))


def typical_rows(weights: Array) -> tuple[Indices, Array]:
    """Return a few rows and their shares, over which a mean stands for that over all rows."""
    (rows,) = np.nonzero(weights)
    if len(rows) <= _TYPICAL_ROWS:
        return rows, weights[rows] / weights.sum()
    shares = (np.arange(_TYPICAL_ROWS) + 0.5) / _TYPICAL_ROWS
    rows = np.searchsorted(weights.cumsum(), shares * weights.sum())
    return rows, np.full(_TYPICAL_ROWS, 1 / _TYPICAL_ROWS)


def common_window(data: Observations) -> Bounds | None:
    """Return the range within which some row could have been seen."""
    if data.truncation is None:
        return None
    return Bounds(
        data.truncation.lower.min(keepdims=True), data.truncation.upper.max(keepdims=True)
    )


def is_unevenly_truncated(data: Observations) -> bool:
    return any((end != end[0, 0]).any() for end in data.truncation or ())
