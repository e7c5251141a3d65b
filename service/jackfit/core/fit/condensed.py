"""Deletions from a maximum at a kink or a wall, in O(n), for any model.

    L_-i(theta) = (the near rows' terms) + P(theta) - l_i(theta)

One deletion moves such a maximum by about 1 / n, so only the few units *near* the kink or the wall
can meet it. The other units' sum is smooth that far, and is replaced by its cubic Taylor polynomial
P. The climb then runs on the near rows alone.

Two checks stand behind each result. Its value must be the same with four times as many near units.
And the outermost results, which would be the first to meet any other row's kink, must have that
value on all the rows. A deletion that fails either is solved again with more near units.
"""

from dataclasses import dataclass, field, fields, replace

import numpy as np

from jackfit.core.fit.barrier import beside_maximum, sharpened, under
from jackfit.core.fit.kinks import finish_at_kinks
from jackfit.core.fit.newton import maximise
from jackfit.core.fit.result import Maxima, Status
from jackfit.core.model.curve import Curve
from jackfit.core.model.independent import Model
from jackfit.core.model.likelihood import State
from jackfit.core.model.rows import Problems
from jackfit.core.model.single import of_sample
from jackfit.core.numerics.arrays import BLOCK, Array, Indices, Mask, blocks
from jackfit.core.numerics.barrier import Barrier

# These change answers, within the tolerance.
_ERROR_PER_VALUE = 25  # what an error in a deletion's maximum may add to a score, as its multiple
_SHARE_FOR_OUTERMOST = 0.25  # of the tolerance, which the other results leave unused
_DIFFERENCE = 0.3  # of a typical deletion
_SLIGHT = 1e-3  # the same, for one unit's Hessian
_STEPS_AMONG_KINKS = 14  # so short a climb that takes more is only zigzagging across a kink
_DIRECTIONS = 12  # for each coordinate, in which the outermost results are checked

# These change only speed.
_NEAR_PER_COORDINATE = 5  # the units that are tried first, for each coordinate and for one more
_GROWTH = 4
_WIDEST = 0.1  # barrier by which nearness is judged
_LEAST_PENDING = 8  # with fewer deletions left, a refit is as quick as another round


@dataclass(frozen=True, kw_only=True)
class _Condensed(Model):
    """Its rows are the near ones. A problem weights those, and names the unit that is left out."""

    whole_model: Model
    far_model: Model
    is_near: Mask  # (units,)
    near_rows: Indices
    centre: Array  # (p,)
    step: Array  # (p,): of a typical deletion
    tables: dict[Barrier, tuple[State, Array]] = field(default_factory=dict)

    @property
    def n(self) -> int:
        return self.whole_model.n

    @property
    def most_steps(self) -> int:  # type: ignore[override]
        return _STEPS_AMONG_KINKS if self.has_kinks else self.whole_model.most_steps

    def without(self, units: Indices) -> Problems:
        weights = self.whole_model.weights_without(units, self.near_rows)
        return Problems(0 * units, units[:, None], weights)

    def summed(self, theta: Array, problems: Problems, derivatives: bool) -> State:
        value, gradient, hessian = super().summed(theta, problems, derivatives)
        at_centre, third = self._polynomial()
        shift = theta - self.centre
        turned = (shift @ third).reshape(hessian.shape)
        first, second = shift @ at_centre.hessian, (turned @ shift[..., None])[..., 0]
        value += at_centre.value + np.vecdot(shift, at_centre.gradient + first / 2 + second / 6)
        gradient += at_centre.gradient + first + second / 2
        hessian += at_centre.hessian + turned
        assert problems.left_out is not None
        if len(far := np.flatnonzero(~self.is_near[problems.left_out[:, 0]])):
            own = self._own_term(theta[far], problems.left_out[far, 0], derivatives)
            for total, part in zip((value, gradient, hessian), own, strict=True):
                total[far] -= part
        return State(value, gradient, hessian)

    def _own_term(self, theta: Array, units: Indices, derivatives: bool) -> State:
        """Return each unit's term at its own row of theta, with its Hessian by differences."""
        model, moves = replace(self.whole_model, family=self.family), self.step * _SLIGHT
        # The Hessian only steers the climb, which matters only where kinks make several maxima.
        steps = np.diag(moves)[: self.size if derivatives and self.has_kinks else 0]
        points = theta.T + np.vstack([0 * moves, steps])[..., None]
        values, slopes = model.left_out(points, units, None, derivatives)
        hessian = np.zeros((len(units), self.size, self.size))
        hessian[:, : len(steps)] = (slopes[1:] - slopes[0]).transpose(2, 0, 1)
        hessian /= 2 * moves[:, None]
        return State(values[0], slopes[0].T, hessian + hessian.swapaxes(1, 2))

    def _polynomial(self) -> tuple[State, Array]:
        """Return the far rows' state at the centre, and (p, p * p): their third derivatives."""
        if (barrier := self.family.barrier) not in self.tables:
            model, moves = replace(self.far_model, family=self.family), self.step * _DIFFERENCE
            points = self.centre + np.vstack([0 * moves, np.diag(moves), -np.diag(moves)])
            state = model.state(points, model.whole.repeated(len(points)))
            up, down = state.hessian[1:].reshape(2, self.size, -1)
            third = (up - down) / (2 * moves[:, None])
            self.tables[barrier] = State(*(part[0] for part in state)), third
        return self.tables[barrier]


def deletions(model: Model, problems: Problems, fits: Array, tolerance: float) -> Maxima:
    """Return each deletion's maximum, given the theta of its sample's fit.

    One that fails a check, or is as quickly refitted, is returned as having none.
    """
    assert problems.left_out is not None
    maxima = Maxima.none(len(problems), model.size)
    for sample in np.unique(problems.sample).tolist():
        index, real = np.flatnonzero(problems.sample == sample), model.real_coordinates(sample)
        if tolerance and len(index) > 2 * _GROWTH * _NEAR_PER_COORDINATE * (model.size + 1):
            centre, units = fits[index[0], real], problems.left_out[index, 0]
            found = _of_one_sample(of_sample(model, sample), centre, units, tolerance)
            maxima.theta[np.ix_(index, real)] = found.theta
            maxima.value[index] = found.value
    maxima.status[maxima.found] = Status.CONDENSED
    return maxima


def _of_one_sample(model: Model, centre: Array, units: Indices, tolerance: float) -> Maxima:
    maxima, pending = Maxima.none(len(units), model.size), np.arange(len(units))
    count = _NEAR_PER_COORDINATE * (model.size + 1)
    if model.has_kinks:
        typical = _typical_scores(model, centre)
        order = np.argsort(-_nearness_to_switches(model, centre))
    else:
        centre, width = beside_maximum(model, centre[None])[0], min(count / model.units, _WIDEST)
        typical = _typical_scores(under(model, width), centre)
        order = np.argsort(-_nearness(model, centre, width, typical))
    step = 1 / (typical * model.frequencies.sum())
    allowed = tolerance / (_ERROR_PER_VALUE * model.frequencies.sum())
    allowed += model.rounding(model.by_unit(model.terms(centre[None], model.rows, False).value))[0]
    condensed = _condensed(model, order[:count], centre, step)
    while len(pending) >= _LEAST_PENDING and (count := count * _GROWTH) < model.units:
        wider = _condensed(model, order[:count], centre, step)
        for part in blocks(len(pending), 16 * BLOCK // wider.rows.count):
            index = pending[part]
            found = _climbed(condensed, condensed.without(units[index]))
            checked = wider.state(found.theta, wider.without(units[index]), derivatives=False)
            found.value[~(np.abs(checked.value - found.value) < allowed)] = -np.inf
            maxima.assign(index, found)
        _check_outermost(model, maxima, units, pending, allowed)
        condensed, pending = wider, pending[~maxima.found[pending]]
    return maxima


def _climbed(condensed: _Condensed, problems: Problems) -> Maxima:
    start = np.tile(condensed.centre, (len(problems), 1))
    if not condensed.has_kinks:
        return sharpened(condensed, problems, start)
    maxima = maximise(condensed, problems, start)
    finish_at_kinks(condensed, problems, maxima)
    return maxima


def _typical_scores(model: Model, centre: Array) -> Array:
    """Return (p,): the size of one unit's pull on each coordinate."""
    projected, size = model.expansion(centre[None])[1], model.size
    pulls = np.abs(projected(np.eye(size)[None], np.zeros((1, size, size))).scores[0])
    usual = np.quantile(pulls, 0.9, axis=1)
    return np.where(usual > 0, usual, pulls.mean(axis=1))


def _nearness(model: Model, centre: Array, width: float, typical: Array) -> Array:
    """Return (units,): how much it changes each unit's curvature to narrow a barrier this wide."""
    versions = [model]
    if model.family.least_deviations and model.rows.intervals:
        # A tail's curvature jumps where a value at its end has its kink. No barrier shows that.
        ends = (np.where(np.isinf(end), model.rows.y, end) for end in model.rows.recorded)
        exact = (replace(model.rows, statistics=(end,), intervals=None) for end in ends)
        versions = [replace(model, rows=rows) for rows in exact]
    metric, none = np.diag(typical**-2.0)[None], np.zeros((1, model.size, 0))
    change = np.zeros(model.units)
    for version in versions:
        narrow, wide = (under(version, w).expansion(centre[None])[1] for w in (width / 10, width))
        change += np.abs(wide(none, metric).leverage - narrow(none, metric).leverage)[0]
    return np.where(model.frequencies[0] > 0, np.nan_to_num(change, nan=np.inf), 0)


def _nearness_to_switches(model: Model, centre: Array) -> Array:
    """Return (units,): the inverse of the distance from the kinks of a curve."""
    curve = model.sources[0]
    assert isinstance(curve, Curve)
    switches = curve.switches(centre[None, : model.curve_size], model.rows)
    gaps = (np.abs(switch.value) * np.ones(model.rows.y.shape) for switch in switches)
    return np.asarray(model.by_unit(np.max([gap.mean() / gap for gap in gaps], axis=0))[0])


def _condensed(model: Model, near: Indices, centre: Array, step: Array) -> _Condensed:
    is_near = np.isin(np.arange(model.units), near)
    of_rows = is_near if model.data.groups is None else is_near[model.data.groups.codes[0]]
    near_rows = np.flatnonzero(of_rows)
    shared = {each.name: getattr(model, each.name) for each in fields(Model)}
    shared["rows"] = model.rows.take(near_rows)
    return _Condensed(
        **shared,
        whole_model=model,
        far_model=replace(model, rows=model.rows.take(np.flatnonzero(~of_rows))),
        is_near=is_near,
        near_rows=near_rows,
        centre=centre,
        step=step,
    )


def _check_outermost(
    model: Model, maxima: Maxima, units: Indices, among: Indices, allowed: float
) -> None:
    """Evaluate results on all the rows, from the outside in, until a whole layer is right.

    Those that are off may share a part of the tolerance, and the worst are dropped.
    """
    directions = np.random.default_rng(0).normal(size=(_DIRECTIONS * model.size, model.size))
    errors, depth = np.full(len(units), -1.0), 1
    while len(inside := among[maxima.found[among] & (errors[among] < allowed)]):
        outer = inside[_outermost(maxima.theta[inside], directions, min(depth, len(inside)))]
        if len(outer := outer[errors[outer] < 0]):
            problems = Problems(0 * outer, units[outer, None])
            value = model.state(maxima.theta[outer], problems, derivatives=False).value
            errors[outer] = np.nan_to_num(np.abs(value - maxima.value[outer]), nan=np.inf)
        if (errors[outer] < allowed).all():
            break
        depth *= 2
    off = np.flatnonzero(errors >= allowed)
    off = off[np.argsort(errors[off])]
    spent = np.cumsum(errors[off] * model.frequencies[0, units[off]])
    maxima.value[off[spent > _SHARE_FOR_OUTERMOST * allowed * model.frequencies.sum()]] = -np.inf


def _outermost(points: Array, directions: Array, depth: int) -> Indices:
    """Return the points that lie farthest in each direction, or from the centre, once whitened."""
    shifts = points - points.mean(axis=0)
    whitened = np.linalg.svd(shifts / (shifts.std(axis=0) + 1e-300), full_matrices=False)[0]
    reaches = [whitened @ way[: whitened.shape[1]] for way in directions]
    reaches.append(np.vecdot(whitened, whitened))  # which finds a rare level that moves alone
    return np.unique([np.argpartition(reach, -depth)[-depth:] for reach in reaches])
