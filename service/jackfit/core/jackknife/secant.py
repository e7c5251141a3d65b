"""All deletions at once: maximise a stand-in for the likelihood, less each unit's own term."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jackfit.core.jackknife.influence import Influence
from jackfit.core.jackknife.result import Deletions
from jackfit.core.jackknife.taylor import Surface
from jackfit.core.model.independent import Model
from jackfit.core.numerics.arrays import BLOCK, Array, Indices, blocks
from jackfit.core.numerics.products import dot

_ITERATIONS = 12


@dataclass(frozen=True)
class Guess:
    """(samples, units): the approximate deletions, and the signs of how wrong each may be."""

    gain: Array
    held_out: Array
    square: Array  # |z|^2; NaN where the iteration did not settle
    change: Array  # what the polynomial's last term does to the held-out likelihood
    residual: Array  # what the iteration left undone


class _Point(NamedTuple):
    """Where some deletions stand, and the step that brought them there: `rate` times `slope`."""

    z: Array
    slope: Array
    length: Array  # of the slope, squared
    rate: Array


def solve(
    model: Model,
    local: Influence,
    surface: Surface,
    out: Deletions,
    tolerance: float,
    only: Indices | None = None,
) -> Guess:
    """For all units, or `only` some. Each estimate goes to `out`, unless it has been refitted."""
    samples, size, units = local.pulls.shape
    numbers = np.arange(units) if only is None else only
    figures, enough = (
        np.empty((5, samples, len(numbers))),
        tolerance / (5 * model.data.frequencies.sum()),
    )
    for block in blocks(len(numbers), max(3 * BLOCK // (samples * (size + 1)), 256)):
        own = block if only is None else only[block]  # a slice copies nothing
        slope, rate = -local.pulls[..., own], local.stride[:, own]
        first = _Point(slope * rate[:, None], slope, local.pull[:, own], rate)
        at, figures[..., block] = _step(model, local, surface, first, own)
        ends, index = at.z, np.arange(block.start, block.stop)
        for _ in range(_ITERATIONS):
            going = np.flatnonzero((figures[4][:, index] > enough).any(axis=0))
            if not len(going):
                break
            at, index = _Point(*(part.take(going, axis=-1) for part in at)), index[going]
            at, figures[..., index] = _step(model, local, surface, at, numbers[index])
            ends[..., index - block.start] = at.z
        figures[0, :, block] += local.pointwise[:, own]
        theta = local.axes @ ends + local.theta[..., None]
        if (done := out.refitted[:, None, own]).any():
            theta = np.where(done, out.theta[..., own], theta)
        out.theta[..., own] = theta
    return Guess(*figures)


def _step(
    model: Model, local: Influence, surface: Surface, at: _Point, units: Indices | slice
) -> tuple[_Point, tuple[Array, ...]]:
    """One secant step. Also returns the figures of a `Guess`, the gain less the fit's own term."""
    theta = local.axes @ at.z
    theta += local.theta[..., None]
    own, scores = model.left_out(theta, units)
    pull, square = local.axes.swapaxes(1, 2) @ scores, dot(at.z, at.z)
    value, slope, last = surface(at.z, square)
    slope -= pull
    rate = at.rate * at.length / (at.length - dot(at.slope, slope))
    rate = np.where((rate > 0.2) & (rate < 5), rate, 1)
    length = dot(slope, slope)
    shrink = 2 * np.sqrt(length / (at.length + 1e-300)) + np.abs(rate - 1) + np.sqrt(square) / 20
    undone = np.sqrt(length * square) * np.minimum(shrink, 1) + length
    z = slope * rate[:, None]
    z += at.z
    return _Point(z, slope, length, rate), (
        value - own + length * rate / 2,
        own + rate * dot(pull, slope),
        np.where(length < 1e-4 * square + 1e-20, square, np.nan),
        np.sqrt(last * square),
        np.where(square < 1, undone, 0),  # further out it is refitted anyway
    )
