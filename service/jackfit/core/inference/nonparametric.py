"""The distribution of censored and truncated values, with no family assumed.

Each value is known to lie in (lower, upper], or is exact where those are equal, and could have been
seen only within its window. Under right censoring and late entry the maximum of the likelihood is
Kaplan and Meier's product. Otherwise it is Turnbull's, whose mass lies on the innermost intervals.
Every array has one axis.
"""

from dataclasses import dataclass

import numpy as np

from jackfit.core.model.rows import Bounds
from jackfit.core.numerics.arrays import Array, Indices

# These change answers.
_MOST_STEPS = 2000
_SETTLED = 1e-8  # the most that any share may still change in a step
_NO_MASS = 1e-5  # of the share of one observation; the iteration only tends to 0


@dataclass(frozen=True)
class SurvivalCurve:
    """The curve falls somewhere between each start and its end, which for a step are equal."""

    starts: Array
    ends: Array
    after: Array  # the share above each end

    @property
    def before(self) -> Array:
        """Return the share that is left just before each fall."""
        return np.concatenate([[1.0], self.after])[:-1]

    def at(self, values: Array) -> Array:
        """Return the share above each value, counting only the falls that have ended."""
        return np.concatenate([[1.0], self.after])[np.searchsorted(self.ends, values, "right")]

    def plotting_positions(self) -> tuple[Array, Array]:
        """Return the points of a probability plot: values, and the share above each.

        A step is plotted at its middle, which without censoring is Hazen's (i - 1/2) / n.
        """
        shares = np.where(self.starts == self.ends, (self.before + self.after) / 2, self.after)
        known = np.isfinite(self.ends) & (shares > 0)
        return self.ends[known], shares[known]


def needs_turnbull(values: Bounds, window: Bounds | None) -> bool:
    """Say whether there is more to these data than right censoring and late entry."""
    exact_or_right = (values.lower == values.upper) | np.isposinf(values.upper)
    return not exact_or_right.all() or bool(window and np.isfinite(window.upper).any())


def survival_curve(values: Bounds, weights: Array, window: Bounds | None = None) -> SurvivalCurve:
    """Return the estimate that suits the way in which the values were observed."""
    if needs_turnbull(values, window):
        return turnbull(values, weights, window)
    entry = window.lower if window else None
    return kaplan_meier(values.lower, weights * np.isfinite(values.upper), weights, entry)


def kaplan_meier(
    times: Array, events: Array, weights: Array, entry: Array | None = None
) -> SurvivalCurve:
    """Return the product-limit estimate. `events` is the weight that ended at each row's time."""
    distinct, place = np.unique(times, return_inverse=True)
    at_risk = np.bincount(place, weights)[::-1].cumsum()[::-1]
    if entry is not None:
        # A row is at risk after its entry, and always at its own time.
        first = np.minimum(np.searchsorted(distinct, entry, "right"), place)
        at_risk = _covering(first, place + 1, weights, len(distinct))
    ended = np.bincount(place, events)
    falls = ended > 0
    after = np.cumprod(np.maximum(1 - ended[falls] / at_risk[falls], 0))
    return SurvivalCurve(distinct[falls], distinct[falls], after)


def turnbull(values: Bounds, weights: Array, window: Bounds | None = None) -> SurvivalCurve:
    """Return the self-consistent estimate, for any censoring and truncation."""
    lower = np.where(values.lower == values.upper, _just_below(values.lower), values.lower)
    window = window or Bounds(np.full(len(lower), -np.inf), np.full(len(lower), np.inf))
    entry = np.minimum(window.lower, _just_below(values.upper))
    seen = Bounds(np.maximum(lower, entry), np.minimum(values.upper, window.upper))
    # Mass can also sit just outside a window, where it costs that row nothing.
    starts, ends = _innermost(np.r_[seen.lower, window.upper], np.r_[seen.upper, entry])
    own, visible = (
        (np.searchsorted(starts, low), np.searchsorted(ends, high, "right"))
        for low, high in (seen, (entry, window.upper))
    )

    def slope(mass: Array, first: Indices, stop: Indices) -> Array:
        """Return the gradient of the weighted log-probabilities of these runs of intervals."""
        below = np.concatenate([[0], mass.cumsum()])
        chances = np.maximum(below[stop] - below[first], np.finfo(float).eps)
        return _covering(first, stop, weights / chances, len(mass))

    mass = np.full(len(starts), 1 / len(starts))
    for _ in range(_MOST_STEPS):
        ratio = slope(mass, *own) / slope(mass, *visible)
        last, mass = mass, mass * np.where(ratio > 0, ratio, 0)
        mass /= mass.sum()
        if np.abs((mass - last).cumsum()).max() < _SETTLED:
            break
    held = mass > _NO_MASS / weights.sum()
    starts = np.where(starts == _just_below(ends), ends, starts)
    after = np.append(mass[held][:0:-1].cumsum()[::-1], 0) / mass[held].sum()
    return SurvivalCurve(starts[held], ends[held], after)


def _just_below(values: Array) -> Array:
    return np.asarray(np.nextafter(values, -np.inf))


def _innermost(lower: Array, upper: Array) -> tuple[Array, Array]:
    """Return the intervals from a lower end to an upper one that have no other end within."""
    ends, is_lower = np.r_[upper, lower], np.arange(len(upper) + len(lower)) >= len(upper)
    order = ends.argsort(kind="stable")  # at a tie the upper end, which is closed, comes first
    (places,) = np.nonzero(is_lower[order][:-1] & ~is_lower[order][1:])
    return ends[order[places]], ends[order[places + 1]]


def _covering(first: Indices, stop: Indices, weights: Array, count: int) -> Array:
    """Return for each of `count` places the total weight of the runs that cover it."""
    change = np.bincount(first, weights, count + 1) - np.bincount(stop, weights, count + 1)
    return np.asarray(change.cumsum()[:count], dtype=np.float64)
