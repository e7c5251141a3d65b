"""How the response was observed: censored, rounded or truncated. It wraps any family.

Recorded bounds are closed, and a resolution widens each by half a step. Here they become the
intervals (lower, upper] of the variable that the family models, open past the ends of its support.

A row's likelihood is f(y) if it is exact, or P(lower < Y <= upper) if not, divided by the
probability of its window of truncation. Values and bounds broadcast to (samples, rows).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from jackfit.core.families.base import REAL, Family, Support
from jackfit.core.families.mixture import Mixture
from jackfit.core.model.data import Observations
from jackfit.core.model.rows import Bounds, Rows
from jackfit.core.numerics import jet
from jackfit.core.numerics.arrays import Array, Mask
from jackfit.core.numerics.calculus import log_sum
from jackfit.core.numerics.jet import Jet
from jackfit.core.numerics.special import log1mexp

# These change answers.
_OUT_OF_SIGHT = -1e5  # a window's log-probability, past which a ratio to it is all rounding
_UPPER_SIDE = -0.3  # log P(Y <= upper), above which the upper tails are used
_MOST_LOG_CANCELLATION = 40  # caps the log of a tail over its interval's probability
_AGREEMENT = 1e-11  # the integral and the tails agree if their logs are this close
_TAIL_ROUNDING = 1e-14  # plus this relative error of a tail, magnified by the cancellation
_HOPELESS_CANCELLATION = 1e9  # past this ratio the integral is used, agreeing or not


_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(5)


def transformed(y: Array, transform: str | None) -> tuple[Array, Array | None]:
    """Return the response that the family models, and the log of the Jacobian."""
    match transform:
        case "log":
            return np.log(y), -np.log(y)
        case "log1p":
            return np.log1p(y), -np.log1p(y)
        case "sqrt":
            return np.sqrt(y), -np.log(4 * y) / 2
    return y, None


def modelled(
    recorded: Bounds, step: float | None, transform: str | None, support: Support
) -> Bounds:
    """Return recorded bounds as intervals (lower, upper] of the modelled variable."""
    lower, upper, half = recorded.lower, recorded.upper, (step or 0) / 2
    if support.discrete and half > 0.5:
        lower, upper = np.ceil(lower - half) - 1, np.ceil(upper + half) - 1
    elif support.discrete:
        lower, upper = np.ceil(lower) - 1, np.floor(upper)
    else:
        lower, upper = (transformed(end, transform)[0] for end in (lower - half, upper + half))
        lower, upper = (np.where(np.isnan(end), -np.inf, end) for end in (lower, upper))
    below = lower < support.lower if support.discrete else lower <= support.lower
    return Bounds(np.where(below, -np.inf, lower), np.where(upper >= support.upper, np.inf, upper))


def least_visible(data: Observations, transform: str | None) -> float | None:
    """Return the least lower bound of truncation, on the modelled scale, if every row has one."""
    if data.truncation is None:
        return None
    least = float(modelled(data.truncation, data.resolution, transform, REAL).lower.min())
    return least if np.isfinite(least) else None


@dataclass(frozen=True)
class Response:
    """This is the response as one candidate sees it."""

    y: Array  # exact values, and for starts a value within each interval
    jacobian: Array | None
    intervals: Bounds | None  # NaN where the value is exact
    window: Bounds | None  # of truncation
    impossible: Mask  # intervals that the support excludes


def response(data: Observations, transform: str | None, support: Support) -> Response:
    """Return the response under a transform, for a family with this support."""
    y, jacobian = transformed(data.y, transform)
    step = data.resolution
    window = data.truncation and modelled(data.truncation, step, transform, support)
    if window and np.isinf(window).all():  # it hides nothing that the family could give
        window = None
    rounded = step is not None and not (support.discrete and step <= 1)
    if not rounded and data.censoring is None:
        return Response(y, jacobian, None, window, np.zeros((1, 1), dtype=bool))
    recorded = data.censoring or Bounds(data.y, data.y)
    exact = (recorded.lower == recorded.upper) & (not rounded)
    lower, upper = modelled(recorded, step, transform, support)
    if window:
        lower, upper = np.maximum(lower, window.lower), np.minimum(upper, window.upper)
    low, high = (
        np.maximum(lower + support.discrete, support.lower),
        np.minimum(upper, support.upper),
    )
    impossible = ~exact & ((low > high) if support.discrete else (low >= high))
    impossible &= ~(support.atom & (upper == support.lower))
    within = np.where(np.isinf(high), low, np.where(np.isinf(low), high, (low + high) / 2))
    if support.discrete:
        within = np.where(np.isinf(upper), low, np.floor(within))
    y = np.where(exact, y, within)
    if (vague := ~exact & (support.excludes(y) | np.isinf(y))).any():
        y = np.where(vague, np.median(y[~vague]) if not vague.all() else 0.5, y)
    intervals = Bounds(np.where(exact, np.nan, lower), np.where(exact, np.nan, upper))
    jacobian = None if jacobian is None else np.where(exact, jacobian, 0)
    return Response(y, jacobian, intervals, window, impossible)


def observed(family: Family, rows: Rows, at: Sequence[Jet]) -> Jet:
    """Return each row's log-likelihood: its density or its interval's probability, if seen."""
    intervals, window = rows.intervals, rows.window
    inexact = None if intervals is None else ~np.isnan(intervals.lower)
    if intervals is not None and inexact is not None and inexact.all():
        terms = log_probability(family, *intervals, at)
    else:
        density = family.softened if family.barrier else family.log_density
        terms = density(rows.statistics, at)
        if intervals is not None and inexact is not None:
            terms = _overwritten(
                terms,
                inexact,
                lambda ends, parameters: log_probability(family, ends[0], ends[1], parameters),
                intervals,
                at,
            )
    if window is not None:
        if all((end == end[:, :1]).all() for end in window):  # one window costs as much as one row
            window = window.map(lambda end: end[:, :1])
        seen = log_probability(family, *window, at)
        terms = terms - (seen + np.where(seen.value < _OUT_OF_SIGHT, np.nan, 0))
    if family.barrier and (family.regular or not rows.are_exact):
        terms = terms + family.keeping_in_range(rows.statistics, at)
    return terms


def log_probability(family: Family, lower: Array, upper: Array, at: Sequence[Jet]) -> Jet:
    """Return log P(lower < Y <= upper)."""
    if isinstance(family, Mixture):
        return family.mixed(
            at, lambda parameters: log_probability(family.base, lower, upper, parameters)
        )
    has_lower, has_upper = lower > -np.inf, upper < np.inf
    kinds: list[tuple[Mask, _Part]] = [
        (has_lower & ~has_upper, lambda ends, parameters: family.tail(ends[0], parameters, True)),
        (has_upper & ~has_lower, lambda ends, parameters: family.tail(ends[1], parameters, False)),
        (has_lower & has_upper, lambda ends, parameters: _between(family, ends, parameters)),
    ]
    terms = Jet(
        np.zeros(np.broadcast_shapes(lower.shape, upper.shape, *(p.value.shape for p in at)))
    )
    for cells, part in kinds:
        terms = _overwritten(terms, cells, part, (lower, upper), at)
    return terms


_Part = Callable[[Sequence[Array], Sequence[Jet]], Jet]


def _overwritten(
    terms: Jet, cells: Mask, part: _Part, ends: Sequence[Array], at: Sequence[Jet]
) -> Jet:
    """Return `terms`, with `part` computed for the marked cells alone."""
    if not cells.any():
        return terms
    if cells.all():
        return part(ends, at)
    shape = np.broadcast_shapes(cells.shape, terms.value.shape, *(p.value.shape for p in at))
    # Where whole rows are marked, what is the same for every row can stay so.
    if cells.size == shape[-1] > 1:
        index: tuple[object, ...] = (..., np.flatnonzero(cells))

        def cut(array: Array) -> Array:
            return array if array.shape[-1] == 1 else array[index]  # type: ignore[index]
    else:
        index = np.nonzero(np.broadcast_to(cells, shape))

        def cut(array: Array) -> Array:
            return np.broadcast_to(array, shape)[index][None]

    return jet.assigned(
        terms, shape, index, part([cut(end) for end in ends], [p.map(cut) for p in at])
    )


def _between(family: Family, ends: Sequence[Array], at: Sequence[Jet]) -> Jet:
    """Return log P(lower < Y <= upper) from two tails, on the side where they are small.

    A narrow interval cancels there, so it is integrated instead, wherever the two ways agree.
    """
    values = [Jet(p.value) for p in at]
    below = family.tail(ends[1], values, False).value
    upper_side = np.asarray(below > _UPPER_SIDE)

    def difference(upper: bool) -> _Part:
        def part(ends: Sequence[Array], parameters: Sequence[Jet]) -> Jet:
            near, far = (
                family.tail(end, parameters, upper) for end in (ends if upper else ends[::-1])
            )
            gap = far - near
            ratio = 1 / np.expm1(-gap.value)
            rest = gap.through(log1mexp(gap.value), -ratio, -ratio * (1 + ratio))
            return near + jet.where(far.value > -np.inf, rest, jet.constant(0))

        return part

    def by_tails(terms: Jet, cells: Mask, parameters: Sequence[Jet]) -> Jet:
        for upper in (False, True):
            terms = _overwritten(
                terms, cells & (upper_side == upper), difference(upper), ends, parameters
            )
        return terms

    everywhere, nothing = np.ones(below.shape, dtype=bool), Jet(np.zeros(below.shape))
    if family.support.discrete or (family.barrier and not family.regular):
        return by_tails(nothing, everywhere, at)
    lower, upper = np.broadcast_arrays(*ends)
    half, nodes = (upper - lower) / 2, _NODES.reshape(-1, *[1] * below.ndim)
    density = family.log_density(family.statistics(lower + half * (1 + nodes), ()), at)
    integral = log_sum(density + np.log(half * _WEIGHTS.reshape(nodes.shape)))
    tail = np.where(upper_side, np.logaddexp(integral.value, log1mexp(below)), below)
    cancelled = np.exp(np.minimum(tail - integral.value, _MOST_LOG_CANCELLATION))
    doubt = _AGREEMENT + _TAIL_ROUNDING * cancelled * (1 - tail)
    agrees = np.abs(by_tails(nothing, everywhere, values).value - integral.value) < doubt
    prefer_integral = agrees | (cancelled > _HOPELESS_CANCELLATION)
    return by_tails(integral, ~prefer_integral | np.isinf(integral.value), at)
