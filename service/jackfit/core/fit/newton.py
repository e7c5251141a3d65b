"""Newton's method, safeguarded by a trust radius, over a batch of problems at once.

    theta <- theta + share * step,   step = (-H)^-1 g

g is (problems, p) and H is (problems, p, p). Where H is not concave its eigenvalues are taken by
their size, so that the step still goes uphill. The share is 1 unless the step would pass the trust
radius or cross a constraint, or the last one failed. The *decrement* g' step is the squared length
of the step in standard errors, and twice what it is expected to gain.
"""

from dataclasses import dataclass

import numpy as np

from jackfit.core.fit.result import Maxima, Status
from jackfit.core.model.constraints import TOUCHING, Constraints
from jackfit.core.model.likelihood import Objective, State
from jackfit.core.model.rows import Problems
from jackfit.core.numerics.arrays import Array, Indices, Mask

# These change answers.
PRECISION = 1e-9  # the decrement at which a climb ends. That last step is still taken
_CREEPING = 1e-12  # the same where progress is only linear, as towards a supremum at infinity
_ROUGH = 1e-6  # a precision above this asks for no more than itself, even when creeping
_ROUNDING = 2e-14  # of a log-likelihood, relative to its size plus n
_ARRIVED_IN_NOISE = 1e-7  # a decrement that is accepted when rounding refuses every step
_STRUGGLING, _STALLED = 1e-3, 1e-10  # the damping after five, and after seventeen, failed steps
_RIDGE = 1e-14  # added to a Hessian of unit diagonal, so that a flat direction can be solved
_CONVEX = 1e-7  # a curvature of that Hessian which is clearly the wrong way
_OFF_A_SADDLE = 0.1  # the least step along such a direction, in standard errors

# These change only speed.
_NEARLY = 1e3  # times the precision: the decrement from which arrival is tested at all
_QUADRATIC = (1e-2, 1e-4)  # the fall of the decrement that shows it, in the first steps and later
_FIRST_STEPS = 5
_WELL_CONDITIONED = 1e-8  # one less the squared correlation, for a step without LAPACK


@dataclass(slots=True)
class _Paths:
    """The climbs that are still going. `index` is each one's place among all the problems."""

    index: Indices
    problems: Problems
    theta: Array
    value: Array
    gradient: Array
    hessian: Array
    lower: Array  # the limits past which a climb has diverged
    upper: Array
    reach: Array  # the longest first step in each coordinate
    radius: Array  # the longest step now, in reaches
    damping: Array  # shrinks with each step that is refused
    previous: Array  # the decrement at the last step that was taken

    def only(self, keep: Indices) -> "_Paths":
        return _Paths(*[getattr(self, name)[keep] for name in self.__slots__])

    def inside(self) -> Mask:
        within = (self.theta > self.lower) & (self.theta < self.upper)
        return np.asarray(np.logical_and.reduce(within, axis=1))

    def stop(self, marked: Mask, status: Status, result: Maxima) -> None:
        """Record the marked climbs as having ended without a maximum."""
        if len(index := self.index[marked]):
            result.theta[index], result.reached[index] = self.theta[marked], self.value[marked]
            result.status[index] = status

    def advance(self, better: Mask, theta: Array, new: State, length: Array, gain: Array) -> None:
        """Take the steps that went uphill, and shorten the next try of the others."""
        radius, damping = np.maximum(self.radius, 2 * length), np.minimum(4 * self.damping, 1)
        if np.count_nonzero(better) == len(better):
            self.theta, (self.value, self.gradient, self.hessian) = theta, new
            self.radius, self.damping, self.previous = radius, damping, gain
            return
        self.damping /= 4
        point = (self.theta, self.value, self.gradient, self.hessian)
        pace = (self.radius, self.damping, self.previous)
        for old, fresh in zip((*point, *pace), (theta, *new, radius, damping, gain), strict=True):
            old[better] = fresh[better]


def maximise(
    model: Objective, problems: Problems, start: Array, precision: float = PRECISION
) -> Maxima:
    """Climb from each start, and return where each climb ended and why."""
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
    lower, upper = constraints.lower[problems.sample], constraints.upper[problems.sample]
    pace = np.full((3, len(index)), [[1], [1], [np.inf]])
    at = _Paths(
        index, problems, theta, *state, lower, upper, constraints.reach[problems.sample], *pace
    )
    going = _finite(state) & at.inside()

    for count in range(1, model.most_steps):
        if (left := np.count_nonzero(going)) < len(going):
            if count > 1:
                at.stop(~going, Status.DIVERGED, result)
            if not left:
                return result
            at = at.only(np.nonzero(going)[0])
        step, concave, room = _direction(constraints, at.theta, at.gradient, at.hessian)
        decrement = np.vecdot(at.gradient, step)
        length = np.maximum.reduce(np.abs(step) / at.reach, axis=1)
        share = np.minimum(at.radius / length, room) * at.damping
        trial = at.theta + share[:, None] * step
        noise = _ROUNDING * (np.abs(at.value) + model.n) + model.roughness

        if np.count_nonzero((decrement < _NEARLY * precision) | (at.damping < _STRUGGLING)):
            done = concave & _arrived(at, decrement, share == 1, count, precision, model.is_smooth)
            done |= (at.damping < _STRUGGLING) & (decrement < _ARRIVED_IN_NOISE + 100 * noise)
            stalled, ended = ~done & (at.damping <= _STALLED), at.index[done]
            at.stop(stalled, Status.STALLED, result)
            result.theta[ended] = constraints.snapped(trial[done])
            result.value[ended] = (at.value + decrement * share * (1 - share / 2))[done]
            result.hessian[ended], result.steps[ended] = at.hessian[done], count
            result.status[ended] = Status.CONVERGED
            keep = np.nonzero(~done & ~stalled)[0]
            if not len(keep):
                return result
            if len(keep) < len(done):
                at, concave = at.only(keep), concave[keep]
                trial, decrement, share, length, noise = (
                    values[keep] for values in (trial, decrement, share, length, noise)
                )

        new = model.state(trial, at.problems)
        # Near a maximum a good step can look bad by rounding. Elsewhere it must clearly gain.
        better = (new.value > at.value + np.where(concave, -noise, noise)) & _finite(new)
        at.advance(better, trial, new, share * length, decrement)
        going = at.inside()
    at.stop(going, Status.STEP_LIMIT, result)
    at.stop(~going, Status.DIVERGED, result)
    return result


def _arrived(
    at: _Paths, decrement: Array, whole: Mask, count: int, precision: float, smooth: bool
) -> Mask:
    """Say whether this step, the `count`th, can be the last. `whole`: nothing has shortened it."""
    ratio = decrement / at.previous
    quadratic = whole & (ratio < _QUADRATIC[count >= _FIRST_STEPS])
    near = decrement < precision
    if smooth:  # the last two steps tell what this one will leave undone
        undone = decrement * ratio * ratio
        near |= (
            (at.previous < 0.1) & (decrement < _NEARLY * precision) & (undone < 1e-5 * precision)
        )
    creeping = min(_CREEPING, precision) if precision < _ROUGH else precision
    return (decrement < creeping) | (quadratic & near)


def _finite(state: State) -> Mask:
    derivatives = np.add.reduce(state.gradient, axis=1) + np.add.reduce(state.hessian, axis=(1, 2))
    return np.asarray(np.isfinite(state.value + derivatives))


def _direction(
    constraints: Constraints, theta: Array, gradient: Array, hessian: Array
) -> tuple[Array, Mask, Array | float]:
    """Return the step, whether the likelihood is concave there, and how much of it has room.

    On a constraint that the gradient presses against, the step runs along it.
    """
    if not len(constraints.levels):
        return *newton_step(gradient, hessian), 1.0
    slack = constraints.slack(theta)
    if not np.count_nonzero(touching := slack <= TOUCHING):
        step, concave = newton_step(gradient, hessian)
        return step, concave, constraints.room(slack, step)
    active = constraints.binding(touching, gradient)
    while True:
        free = constraints.projector(active)
        on_face = free @ hessian @ free - (np.eye(theta.shape[1]) - free)
        step, concave = newton_step((free @ gradient[..., None])[..., 0], on_face)
        step = (free @ step[..., None])[..., 0]
        crossing = touching & ~active & (step @ constraints.normals.T < 0)
        if not crossing.any():
            return step, concave, constraints.room(slack, step)
        active |= crossing


def newton_step(gradient: Array, hessian: Array) -> tuple[Array, Mask]:
    """Return a step that goes uphill and is the same in any units, and whether H is concave."""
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
    convex = curvatures < -_CONVEX
    along = (slope[:, None] @ axes)[:, 0] / np.maximum(np.abs(curvatures), _RIDGE)
    # The push leaves a saddle, where the gradient alone would not.
    along = np.where(convex, np.copysign(np.maximum(np.abs(along), _OFF_A_SADDLE), along), along)
    return (axes @ along[..., None])[..., 0] * scale, ~convex[:, 0]


def _direct_step(gradient: Array, hessian: Array) -> tuple[Array, Mask] | None:
    """Solve one or two dimensions by hand, if all are well within concave. LAPACK is slower."""
    first, last = hessian[:, 0, :1], hessian[:, -1, -1:]
    step = gradient / -hessian.reshape(len(hessian), -1)[:, :: gradient.shape[1] + 1]
    concave = first < -1e-200
    if gradient.shape[1] == 2:
        ratios = hessian[:, 0, 1:] / hessian.reshape(-1, 4)[:, ::3]
        unexplained = 1 - ratios[:, :1] * ratios[:, 1:]
        step = (step - ratios * step[:, ::-1]) / unexplained
        concave &= (last < -1e-200) & (unexplained > _WELL_CONDITIONED)
    return (step, concave[:, 0]) if np.count_nonzero(concave) == len(concave) else None
