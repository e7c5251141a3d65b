"""Newton's method, safeguarded by a trust radius, over a batch of problems at once."""

from dataclasses import dataclass

import numpy as np

from jackfit.core.arrays import Array, Indices, Mask
from jackfit.core.model import Model, State
from jackfit.core.region import Region
from jackfit.core.rows import Problems

MAX_STEPS = 150
PRECISION = 1e-9  # of the squared Newton step, in standard errors. That last step is still taken
_CREEPING = 1e-12  # the same where progress is only linear, as towards a supremum at infinity
_RIDGE = 1e-14
SMOOTH = -1
UNDETERMINED = -1  # in place of a number of steps, where the rows leave a direction free


@dataclass(frozen=True)
class Maxima:
    """Of each problem. The value is -inf where there is none."""

    theta: Array
    value: Array
    hessian: Array
    steps: Indices
    edge: Indices  # which of the model's edges it lies on, or SMOOTH

    @staticmethod
    def none(count: int, size: int) -> "Maxima":
        return Maxima(
            np.zeros((count, size)),
            np.full(count, -np.inf),
            np.zeros((count, size, size)),
            np.zeros(count, dtype=np.intp),
            np.full(count, SMOOTH),
        )

    @property
    def found(self) -> Mask:
        return self.value > -np.inf

    def __getitem__(self, index: Indices | Mask | slice) -> "Maxima":
        return Maxima(*(part[index] for part in vars(self).values()))

    def improve(self, index: Indices, other: "Maxima") -> None:
        """Take the other's maximum for these problems wherever it is higher."""
        higher = other.value > self.value[index]
        for own, theirs in zip(vars(self).values(), vars(other).values(), strict=True):
            own[index[higher]] = theirs[higher]


def maximise(
    model: Model, problems: Problems, start: Array, precision: float = PRECISION
) -> Maxima:
    """Climb from each start. A path that diverges, or a start that is not finite, finds nothing.

    The result's theta is where each path ended, even without a maximum.
    """
    result = Maxima.none(*start.shape)
    result.theta[:] = start
    live = np.nonzero(np.isfinite(start).all(axis=1))[0]
    if not len(live):
        return result
    theta, problems, region = start[live], problems[live], model.region
    value, gradient, hessian = state = model.state(theta, problems)
    if not model.size:
        result.value[live] = np.where(np.isfinite(value), value, -np.inf)
        return result
    lower, upper, reach = (a[problems.sample] for a in (region.lower, region.upper, region.reach))
    going = _finite(state) & ((theta > lower) & (theta < upper)).all(axis=1)
    radius, previous = np.ones(len(live)), np.full(len(live), np.inf)
    damping = np.ones(len(live))
    for count in range(1, MAX_STEPS):
        if not going.all():
            if not going.any():
                break
            lost = ~going & ~result.found[live]
            result.theta[live[lost]] = theta[lost]
            keep = np.nonzero(going)[0]
            live, problems = live[keep], problems[keep]
            theta, value, gradient, hessian = (a[keep] for a in (theta, value, gradient, hessian))
            lower, upper, reach, radius, previous, damping = (
                a[keep] for a in (lower, upper, reach, radius, previous, damping)
            )
        step, concave, room = _direction(region, theta, gradient, hessian)
        decrement = np.vecdot(gradient, step)
        length = (np.abs(step) / reach).max(axis=1)
        share = np.minimum(radius / length, room) * damping
        trial = theta + share[:, None] * step
        noise = 2e-14 * (np.abs(value) + model.data.n)

        quick = decrement < (0.01 if count < 5 else 1e-4) * previous
        needed = np.where(
            quick, precision, min(_CREEPING, precision) if precision < 1e-6 else precision
        )
        settled = (decrement < needed) & concave & ((share == 1) | (decrement < _CREEPING))
        stalled = damping < 1e-10
        # Rounding in the value can stop a climb that has arrived.
        done = settled | ((damping < 1e-3) & (decrement < 1e-7 + 100 * noise))
        if done.any():
            at = live[done]
            result.theta[at] = region.snapped(trial[done])
            result.value[at] = (value + decrement * share * (1 - share / 2))[done]
            result.hessian[at], result.steps[at] = hessian[done], count
        going = ~(done | stalled)
        if not going.any():
            break
        if going.all():
            new = model.state(trial, problems)
        else:
            new = State.zeros(*theta.shape)
            for whole, part in zip(new, model.state(trial[going], problems[going]), strict=True):
                whole[going] = part
        better = (new.value > value + np.where(concave, -noise, noise)) & _finite(new) & going
        if better.all():
            theta, (value, gradient, hessian), previous = trial, new, decrement
            damping = np.minimum(4 * damping, 1)
            radius = np.maximum(radius, 2 * share * length)
        else:
            for own, fresh in zip((theta, value, gradient, hessian), (trial, *new), strict=True):
                own[better] = fresh[better]
            previous = np.where(better, decrement, previous)
            damping = np.where(better, np.minimum(4 * damping, 1), damping / 4)
            radius = np.where(better, np.maximum(radius, 2 * share * length), radius)
        going &= ((theta > lower) & (theta < upper)).all(axis=1)
    lost = ~result.found[live]
    result.theta[live[lost]] = theta[lost]
    return result


def _finite(state: State) -> Mask:
    return np.asarray(
        np.isfinite(state.value + state.gradient.sum(axis=1) + state.hessian.sum(axis=(1, 2)))
    )


def _direction(
    region: Region, theta: Array, gradient: Array, hessian: Array
) -> tuple[Array, Mask, Array]:
    """The step, whether the likelihood is concave there, and how much of the step has room."""
    if not len(region.levels):
        return *newton_step(gradient, hessian), np.ones(len(theta))
    touching = region.touching(theta)
    if not touching.any():
        step, concave = newton_step(gradient, hessian)
        return step, concave, region.room(theta, step)
    held = region.binding(touching, gradient)
    while True:
        free = region.projector(held)
        on_face = free @ hessian @ free - (np.eye(theta.shape[1]) - free)
        step, concave = newton_step((free @ gradient[..., None])[..., 0], on_face)
        step = (free @ step[..., None])[..., 0]
        leaving = touching & ~held & (step @ region.normals.T < 0)
        if not leaving.any():
            return step, concave, region.room(theta, step)
        held |= leaving


def newton_step(gradient: Array, hessian: Array) -> tuple[Array, Mask]:
    """Uphill even where the likelihood is not concave, and the same in any units."""
    size = gradient.shape[1]
    scale = 1 / np.sqrt(np.maximum(np.abs(np.diagonal(hessian, axis1=1, axis2=2)), 1e-300))
    information = hessian * -scale[:, :, None] * scale[:, None, :]
    information.reshape(-1, size * size)[:, :: size + 1] += _RIDGE
    slope = gradient * scale
    try:
        np.linalg.cholesky(information)
        step = np.linalg.solve(information, slope[..., None])[..., 0]
        return step * scale, np.ones(len(step), dtype=bool)
    except np.linalg.LinAlgError:
        curvatures, axes = np.linalg.eigh(np.clip(information, -1e100, 1e100))
    bent = curvatures < -1e-7
    sizes = np.maximum(np.abs(curvatures), _RIDGE)
    along = (slope[:, None] @ axes)[:, 0] / sizes
    # The push leaves a saddle, where the gradient alone would not.
    along = np.where(bent, np.copysign(np.maximum(np.abs(along), 0.1), along), along)
    return (axes @ along[..., None])[..., 0] * scale, ~bent[:, 0]
