"""Derivatives, inverses, sums and integrals for the distributions that have no closed form.

Derivatives are those of the quartic through f(x + j h), for j = -2, ..., 2. Sums of exponentials
are log sum exp(t) = m + log sum exp(t - m), with m = max t. Nodes and terms lie along a leading
axis, before the axes of the values, which are usually (samples, rows).
"""

from collections.abc import Callable, Sequence
from itertools import combinations_with_replacement

import numpy as np

from jackfit.core.numerics.arrays import BLOCK, TINY, Array, Mask, blocks
from jackfit.core.numerics.jet import Jet, Slope, chain

# These change answers.
_STEP = 0.004  # of a finite difference, where the function is straight
_FALLBACK_STEP = 1e-4  # where the guide or the value is not finite
_LARGEST_COUNT = 1e18  # bisection over whole numbers looks no further
_LARGEST_REAL = 1e100  # nor does bisection over the reals, either way

# These change only speed.
_SUM_CELLS = 4 * BLOCK  # terms of a sum that are held at once


_NODES = np.arange(-2.0, 3.0)
# From five values to the first four derivatives at the middle one.
_STENCIL = np.linalg.inv(np.vander(_NODES, increasing=True))[1:] * [[1], [2], [6], [24]]


def differentiated(
    function: Callable[[list[Array]], Array],
    at: Sequence[Jet],
    guide: Jet,
    floors: Sequence[float],
) -> Jet:
    """Return a function's value at `at`, with derivatives from finite differences.

    `guide`, a similar function of the same variables, says how fast it bends. No variable is moved
    below its entry in `floors`.
    """
    point = [variable.value for variable in at]
    value = function(point)
    steps = {}
    for k in (k for k, variable in enumerate(at) if variable.gradient):
        slope, bend = guide.gradient.get(k, 0.0), np.abs(guide.hessian.get((k, k), 0.0))
        # Far out the function is nearly straight, so a steep slope allows a longer step.
        rate = 4 * bend * bend / (4 * bend + np.square(slope) + TINY)
        steps[k] = np.nan_to_num(_STEP / np.sqrt(1 + rate + 0 * value), nan=_FALLBACK_STEP)
    first: dict[int, Slope] = {}
    bends: dict[tuple[int, int], Array] = {}
    for pair in combinations_with_replacement(steps, 2):
        # Slide the nodes along their line, where some would be below a floor.
        slide = np.max([np.clip(2 - (point[k] - floors[k]) / steps[k], 0, 2) for k in pair], axis=0)
        along = _NODES.reshape(-1, *[1] * value.ndim) + slide
        moved = [x + along * steps[k] if k in pair else x for k, x in enumerate(point)]
        d1, d2, d3, d4 = np.tensordot(_STENCIL, function(moved) - value, 1)
        bends[pair] = d2 - slide * (d3 - slide * d4 / 2)
        if pair[0] == pair[1]:
            per_step = d1 - slide * (d2 - slide * (d3 / 2 - slide * d4 / 6))
            first[pair[0]] = per_step / steps[pair[0]]
    second = {
        (k, m): (bend if k == m else (bend - bends[k, k] - bends[m, m]) / 2) / (steps[k] * steps[m])
        for (k, m), bend in bends.items()
    }
    return chain(value, at, first, second)


def least_reaching(
    reaches: Callable[[Array], Mask], lower: float, upper: float, discrete: bool
) -> Array:
    """Return the least value at which a rising condition holds, by bisection."""
    if discrete:
        low, high = np.full((1, 1), lower - 1.0), np.full((1, 1), lower)
        while not (done := reaches(high) | (high >= min(upper, _LARGEST_COUNT))).all():
            low, high = np.where(done, low, high), np.where(done, high, 2 * high - lower + 1)
            high = np.minimum(high, upper)
        for _ in range(int(np.log2((high - low).max())) + 1):
            middle = np.ceil((low + high) / 2)
            holds = reaches(middle)
            low, high = np.where(holds, low, middle), np.where(holds, middle, high)
        return np.asarray(high + np.zeros(done.shape))
    # Floats are ordered as their bits are, so 64 halvings need no bracket and no scale.
    below, above = (
        np.full((1, 1), abs(end)).view(np.int64) * int(np.sign(end))
        for end in (max(float(lower), -_LARGEST_REAL), min(float(upper), _LARGEST_REAL))
    )
    for _ in range(64):
        bits = below // 2 + above // 2 + (below & above & 1)
        holds = reaches(np.copysign(np.abs(bits).view(np.float64), bits))
        below, above = np.where(holds, below, bits), np.where(holds, bits, above)
    return np.copysign(np.abs(above).view(np.float64), above)


def log_sum(terms: Jet) -> Jet:
    """Return log sum exp along the first axis. A NaN or -inf term counts as nothing."""
    values = np.where(np.isnan(terms.value), -np.inf, terms.value)
    top = np.nan_to_num(values.max(axis=0), neginf=0)
    shares = np.exp(values - top)
    total = shares.sum(axis=0)
    shares /= np.maximum(total, TINY)

    def mean(of: Slope) -> Array:
        return np.asarray(np.where(shares > 0, shares * of, 0).sum(axis=0))

    gradient = {k: mean(slope) for k, slope in terms.gradient.items()}
    apart = {k: terms.gradient[k] - slope for k, slope in gradient.items()}
    hessian: dict[tuple[int, int], Slope] = {
        (k, m): mean(terms.hessian.get((k, m), 0.0) + apart[k] * apart[m])
        for k, m in combinations_with_replacement(sorted(gradient), 2)
    }
    return Jet(top + np.log(total), dict(gradient), hessian)


def log_add(terms: Sequence[Jet]) -> Jet:
    """Return log sum exp of a few separate jets."""
    value = terms[0].value
    for term in terms[1:]:
        value = np.maximum(value, term.value)
    shares = [np.exp(term.value - value) for term in terms]
    total = sum(shares[1:], shares[0])
    shares = [share / total for share in shares]
    pairs = combinations_with_replacement(range(len(terms)), 2)
    second = {(k, m): shares[k] * ((k == m) - shares[m]) for k, m in pairs}
    return chain(value + np.log(total), terms, shares, second)


def log_total(term: Callable[[Array], Jet], nodes: Array, cells: int, axes: int) -> Jet:
    """Return log sum exp of a term over the nodes, taken a few nodes at a time.

    At one node the term has `cells` values, in `axes` axes.
    """
    shaped = nodes.reshape(-1, *[1] * axes)
    total = None
    for part in blocks(len(nodes), _SUM_CELLS // cells):
        some = log_sum(term(shaped[part]))
        total = some if total is None else log_sum(_stacked(total, some))
    assert total is not None
    return total


def _stacked(first: Jet, second: Jet) -> Jet:
    """Return two jets as one, along a new first axis."""
    return Jet(
        np.stack([first.value, second.value]),
        {k: np.stack([first.gradient[k], second.gradient[k]]) for k in first.gradient},
        {k: np.stack([first.hessian[k], second.hessian[k]]) for k in first.hessian},
    )
