"""Newton's method, safeguarded by a trust radius, over a batch of problems at once."""

from dataclasses import dataclass

import numpy as np

from jackfit.core.fit.result import Maxima, Status
from jackfit.core.model.constraints import TOUCHING, Constraints
from jackfit.core.model.independent import Model, State
from jackfit.core.model.rows import Problems
from jackfit.core.numerics.arrays import Array, Indices, Mask

MAX_STEPS = 150
PRECISION = 1e-9  # of the squared Newton step, in standard errors. That last step is still taken
_CREEPING = 1e-12  # the same where progress is only linear, as towards a supremum at infinity
_RIDGE = 1e-14


@dataclass(slots=True)
class _Paths:
    """The climbs that are still going. `index` is each one's place among all the problems."""

    index: Indices
    problems: Problems
    theta: Array
    value: Array
    gradient: Array
    hessian: Array
    lower: Array
    upper: Array
    reach: Array
    radius: Array  # in reaches
    damping: Array  # shrinks with each step that is refused
    previous: Array  # the decrement at the last step that was taken

    def only(self, keep: Indices) -> "_Paths":
        return _Paths(*[getattr(self, name)[keep] for name in self.__slots__])

    def inside(self) -> Mask:
        return np.asarray(
            np.logical_and.reduce((self.theta > self.lower) & (self.theta < self.upper), axis=1)
        )


def maximise(
    model: Model, problems: Problems, start: Array, precision: float = PRECISION
) -> Maxima:
    """Climb from each start. A path that diverges, or a start that is not finite, finds nothing.

    The result's theta is where each path ended, even without a maximum.
    """
    result, constraints = Maxima.none(*start.shape), model.constraints
    result.theta[:] = start
    index = np.nonzero(np.isfinite(np.add.reduce(start, axis=1)))[0]
    if not len(index):
        return result
    theta, problems = start[index], problems[index]
    state = model.state(theta, problems)
    if not model.size:
        result.value[index] = np.where(np.isfinite(state.value), state.value, -np.inf)
        result.status[result.found] = Status.CLOSED_FORM
        return result
    limits = (
        own[problems.sample] for own in (constraints.lower, constraints.upper, constraints.reach)
    )
    at = _Paths(
        index, problems, theta, *state, *limits, *np.full((3, len(index)), [[1], [1], [np.inf]])
    )
    going = _finite(state) & at.inside()
    for count in range(1, MAX_STEPS):
        if (left := np.count_nonzero(going)) < len(going):
            if count > 1:
                _stop(at, ~going, Status.DIVERGED, result)
            if not left:
                return result
            at = at.only(np.nonzero(going)[0])
        step, concave, room = _direction(constraints, at.theta, at.gradient, at.hessian)
        decrement = np.vecdot(at.gradient, step)
        length = np.maximum.reduce(np.abs(step) / at.reach, axis=1)
        share = np.minimum(at.radius / length, room) * at.damping
        trial = at.theta + share[:, None] * step
        noise = 2e-14 * (np.abs(at.value) + model.data.n)

        if np.count_nonzero((decrement < 1e3 * precision) | (at.damping < 1e-3)):
            done = concave & _arrived(
                at, decrement, share == 1, count, precision, bool(model.family.barrier)
            )
            # Rounding in the value can stop a climb that has arrived.
            done |= (at.damping < 1e-3) & (decrement < 1e-7 + 100 * noise)
            ended = at.index[done]
            stalled = ~done & (at.damping <= 1e-10)
            _stop(at, stalled, Status.STALLED, result)
            result.status[ended] = Status.CONVERGED
            result.theta[ended] = constraints.snapped(trial[done])
            result.value[ended] = (at.value + decrement * share * (1 - share / 2))[done]
            result.hessian[ended], result.steps[ended] = at.hessian[done], count
            keep = np.nonzero(~done & ~stalled)[0]
            if not len(keep):
                return result
            if len(keep) < len(done):
                at, concave = at.only(keep), concave[keep]
                trial, decrement, share, length, noise = (
                    a[keep] for a in (trial, decrement, share, length, noise)
                )

        new = model.state(trial, at.problems)
        better = (new.value > at.value + np.where(concave, -noise, noise)) & _finite(new)
        radius, damping = np.maximum(at.radius, 2 * share * length), np.minimum(4 * at.damping, 1)
        if np.count_nonzero(better) == len(better):
            at.theta, (at.value, at.gradient, at.hessian) = trial, new
            at.radius, at.damping, at.previous = radius, damping, decrement
        else:
            at.damping /= 4
            old = (at.theta, at.value, at.gradient, at.hessian, at.radius, at.damping, at.previous)
            for own, fresh in zip(old, (trial, *new, radius, damping, decrement), strict=True):
                own[better] = fresh[better]
        going = at.inside()
    _stop(at, going, Status.STEP_LIMIT, result)
    _stop(at, ~going, Status.DIVERGED, result)
    return result


def _stop(at: _Paths, marked: Mask, status: Status, result: Maxima) -> None:
    """Record the marked climbs as having ended without a maximum."""
    if len(index := at.index[marked]):
        result.theta[index], result.reached[index] = at.theta[marked], at.value[marked]
        result.status[index] = status


def _arrived(
    at: _Paths, decrement: Array, whole: Mask, count: int, precision: float, erratic: bool
) -> Mask:
    """Whether this step, the `count`th, can be the last. `whole`: nothing has shortened it."""
    ratio = decrement / at.previous
    quadratic = whole & (ratio < (0.01 if count < 5 else 1e-4))
    near = decrement < precision
    if not erratic:  # the last two steps tell what this one will leave undone
        settled = (at.previous < 0.1) & (decrement < 1e3 * precision)
        near |= settled & (decrement * ratio * ratio < 1e-5 * precision)
    creeping = min(_CREEPING, precision) if precision < 1e-6 else precision
    return (decrement < creeping) | (quadratic & near)


def _finite(state: State) -> Mask:
    derivatives = np.add.reduce(state.gradient, axis=1) + np.add.reduce(state.hessian, axis=(1, 2))
    return np.asarray(np.isfinite(state.value + derivatives))


def _direction(
    constraints: Constraints, theta: Array, gradient: Array, hessian: Array
) -> tuple[Array, Mask, Array | float]:
    """The step, whether the likelihood is concave there, and how much of the step has room."""
    if not len(constraints.levels):
        return *newton_step(gradient, hessian), 1.0
    slack = constraints.slack(theta)
    if not np.count_nonzero(touching := slack <= TOUCHING):
        step, concave = newton_step(gradient, hessian)
        return step, concave, constraints.room(slack, step)
    held = constraints.binding(touching, gradient)
    while True:
        free = constraints.projector(held)
        on_face = free @ hessian @ free - (np.eye(theta.shape[1]) - free)
        step, concave = newton_step((free @ gradient[..., None])[..., 0], on_face)
        step = (free @ step[..., None])[..., 0]
        leaving = touching & ~held & (step @ constraints.normals.T < 0)
        if not leaving.any():
            return step, concave, constraints.room(slack, step)
        held |= leaving


def newton_step(gradient: Array, hessian: Array) -> tuple[Array, Mask]:
    """Uphill even where the likelihood is not concave, and the same in any units."""
    size = gradient.shape[1]
    if size <= 2 and (direct := _direct_step(gradient, hessian)):
        return direct
    scale = np.maximum(np.abs(hessian.reshape(-1, size * size)[:, :: size + 1]), 1e-300) ** -0.5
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


def _direct_step(gradient: Array, hessian: Array) -> tuple[Array, Mask] | None:
    """In one or two dimensions, if every problem is well within concave, LAPACK is all overhead."""
    first, last = hessian[:, 0, :1], hessian[:, -1, -1:]
    step = gradient / -hessian.reshape(len(hessian), -1)[:, :: gradient.shape[1] + 1]
    concave = first < -1e-200
    if gradient.shape[1] == 2:
        ratios = hessian[:, 0, 1:] / hessian.reshape(-1, 4)[:, ::3]
        rest = 1 - ratios[:, :1] * ratios[:, 1:]
        step = (step - ratios * step[:, ::-1]) / rest
        concave &= (last < -1e-200) & (rest > 1e-8)
    return (step, concave[:, 0]) if np.count_nonzero(concave) == len(concave) else None
