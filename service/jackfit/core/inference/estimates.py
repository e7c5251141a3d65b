"""A fit's coordinates as the caller's parameters, each with both standard errors."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise, repeat
from typing import NamedTuple

import numpy as np

from jackfit.core.families.base import Family
from jackfit.core.families.mixture import WEIGHT, Mixture
from jackfit.core.families.ordinal import Ordinal
from jackfit.core.fit.nonregular import by_regime, on_edge
from jackfit.core.inference.fitted import Fitted
from jackfit.core.model.curve import Curve
from jackfit.core.model.dependence import Dependence
from jackfit.core.model.independent import Model
from jackfit.core.model.predictors import LinearPredictor, Linked
from jackfit.core.numerics import jet
from jackfit.core.numerics.arrays import BLOCK, Array, Indices, Mask, blocks
from jackfit.core.numerics.jet import Jet
from jackfit.core.numerics.links import INVERSE

# Estimates, standard errors and jackknife standard errors, each (samples, quantities).
_Numbers = tuple[Array, Array, Array]


class Estimate(NamedTuple):
    """A number that is infinite or does not exist is not finite."""

    name: str
    term: str | None
    component: int | None
    estimate: float
    std_error: float
    jackknife_std_error: float


def jackknife_covariance(values: Array, frequencies: Array) -> Array:
    """Return it for (samples, quantities, units), each recomputed with one unit left out."""
    (samples, size, units), weights = values.shape, frequencies[:, None]
    count, total = weights.sum(axis=2, keepdims=True), np.zeros((samples, size, size))
    mean, equal = np.vecdot(values, weights)[..., None] / count, bool((weights == 1).all())
    for part in blocks(units, max(4 * BLOCK // (samples * size), 1024)):
        centred = values[..., part] - mean
        total += (centred if equal else centred * weights[..., part]) @ centred.swapaxes(1, 2)
    return np.asarray(total * ((count - 1) / count))


def estimates(fitted: Fitted) -> list[list[Estimate]]:
    """Return each sample's. A mixture's components are numbered by their first parameter."""
    report, model = _Report(fitted), fitted.model
    found: list[list[Estimate]] = [[] for _ in range(model.samples)]
    for predictor in model.predictors:
        if (parameter := predictor.parameter) is not WEIGHT:
            rows = zip(found, *(numbers.tolist() for numbers in report.of(predictor)), strict=True)
            for k, (listed, *columns) in enumerate(rows):
                listed += map(
                    partial(Estimate, parameter.name),
                    predictor.terms_of(k),
                    repeat(parameter.component),
                    *columns,
                )
    if model.dependence:
        for label, own in zip(
            model.dependence.labels, report.dependent(model.dependence), strict=True
        ):
            values = (each.item() for each in own)
            found[0].append(Estimate(label.parameter.name, label.term, None, *values))
    if isinstance(family := model.family, Ordinal):
        pairs = (f"{low}|{high}" for low, high in pairwise(family.labels))
        for k, term in zip(_thresholds(model), pairs, strict=True):
            found[0][k] = found[0][k]._replace(name="threshold", term=term)
        return [[found[0][k] for k in in_reported_order(fitted)]]
    if not isinstance(model.family, Mixture) or model.component is None:
        return found
    found[0] += [
        Estimate("weight", None, k, *(n.item() for n in numbers))
        for k, numbers in enumerate(report.weights(model.family))
    ]
    shown = [found[0][k] for k in in_reported_order(fitted)]
    components = dict.fromkeys(e.component for e in shown if e.component is not None)
    numbers: dict[int | None, int] = {k: number for number, k in enumerate(components, 1)}
    return [[estimate._replace(component=numbers.get(estimate.component)) for estimate in shown]]


def in_reported_order(fitted: Fitted) -> Indices:
    """Return the order in which parameters are reported: a mixture's, component by component."""
    model = fitted.model
    if isinstance(model.family, Ordinal):
        return np.array(list(dict.fromkeys([*_thresholds(model), *range(model.size)])))
    if not isinstance(family := model.family, Mixture):
        return np.arange(model.size)
    is_own = np.ptp(family.layout, axis=0) > 0
    own = np.column_stack([family.layout[:, is_own], family.size + np.arange(family.count)])
    return np.concatenate(
        [*own[np.argsort(fitted.fit.best.theta[0, own[:, 0]])], family.layout[0, ~is_own]]
    )


def _thresholds(model: Model) -> list[int]:
    """Return the coordinates of an ordinal model's thresholds, the intercept first."""
    return [0, *range(model.spans[0].stop, model.predictors[-1].span.stop)]


def _to_thresholds(model: Model) -> Array:
    """Return the map that negates the intercept, and takes it from the other thresholds."""
    mapping, intercept, jacobian = (
        model.predictors[0].to_original,
        np.zeros(model.size),
        np.eye(model.size),
    )
    assert mapping is not None
    intercept[model.spans[0]] = mapping[0, 0]
    jacobian[_thresholds(model)[1:]] -= intercept
    jacobian[0] -= 2 * intercept / intercept[0]
    return jacobian


def is_reparameterised(family: Family) -> bool:
    """Say whether the family or one of its limits is estimated in terms other than its own."""
    families = (family, *family.edges)
    own = (type(each).reported is not Family.reported for each in families)
    return isinstance(family, Ordinal) or any(own)


def reported(model: Model, theta: Array) -> tuple[Array, Array]:
    """Return one sample's (p, points) in the caller's terms, and the first point's Jacobian."""
    if isinstance(model.family, Ordinal):
        jacobian = _to_thresholds(model)
        return jacobian @ theta, jacobian
    places = {
        k: model.spans[p.index].start for k, p in enumerate(model.sources) if isinstance(p, Linked)
    }
    at = [
        Jet.variable(theta[None, places[k]], places[k])
        if k in places
        else Jet(np.zeros((1, 1)) if fixed is None else fixed)
        for k, fixed in enumerate(model.fixed(model.rows))
    ]
    moved, jacobian, shown = theta.copy(), np.eye(model.size), model.family.reported(at)
    for k, place in places.items():
        moved[place] = shown[k].value
        for other, slope in shown[k].gradient.items():
            jacobian[place, other] = np.nan_to_num(np.ravel(slope)[0], posinf=0, neginf=0)
    leading = model.sources[0]
    if isinstance(leading, Linked) and leading.link is not leading.working:
        # A shift of the log scale multiplies each coefficient of the scale, or of its inverse.
        span, sign = model.spans[0], -1 if leading.link is INVERSE else 1
        moved[span] = theta[span] * (factor := np.exp(sign * (shown[0].value - at[0].value)))
        slopes = sign * (jacobian[0] - np.eye(model.size)[0])
        jacobian[span] = np.nan_to_num(
            factor[0, 0] * np.eye(model.size)[span] + moved[span, :1] * slopes, posinf=0, neginf=0
        )
    return moved, jacobian


class _Report:
    def __init__(self, fitted: Fitted):
        self.fitted, model, deletions = fitted, fitted.model, fitted.deletions
        self.theta, self.deleted = fitted.fit.best.theta, deletions.theta
        self.axes, self.loose = fitted.local.axes, deletions.undetermined
        self.flat = np.where(fitted.smooth[:, None, None], fitted.local.flat, 0)
        if is_reparameterised(model.family):
            theta, jacobian = reported(on_edge(model, int(fitted.fit.best.regime[0])), self.theta.T)
            self.theta, self.axes, self.flat, self.loose = (
                theta.T,
                *(jacobian @ m for m in (self.axes, self.flat, self.loose)),
            )
            self.deleted = self.deleted.copy()
            for likelihood, units in by_regime(model, deletions.regime[0]):
                self.deleted[0][:, units] = reported(likelihood, deletions.theta[0][:, units])[0]
        if isinstance(curve := model.sources[0], Curve) and curve.anchors:
            self.theta, jacobian = model.unanchored(self.theta)
            self.deleted = model.unanchored(self.deleted[0].T)[0].T[None]
            self.axes, self.flat, self.loose = (
                jacobian @ directions for directions in (self.axes, self.flat, self.loose)
            )
        self.determined = not (self.flat.any() or self.loose.any())
        self.complete = np.isfinite(deletions.gain).all(axis=1, keepdims=True)

    def of(self, predictor: LinearPredictor) -> _Numbers:
        origin = self.fitted.model.origin if predictor.leading else 0.0
        span, link, mapping = predictor.span, predictor.parameter.working, predictor.to_original
        if mapping is None:
            values, *errors = self._function(span, lambda at: link.inverse(at[0]))
            if link.low == 0 and not self.determined:  # it may have run off to an end of its range
                ends = link.natural(np.copysign(np.inf, self.theta[:, span]))
                values = np.where(
                    np.isnan(values) & (np.abs(self.theta[:, span]) > 10), ends, values
                )
            return values + origin, errors[0], errors[1]
        # An infinite intercept leaves the slopes as they are.
        finite = np.isfinite(self.theta[:, span])
        values = np.vecdot(mapping, np.where(finite, self.theta[:, span], 0)[:, None])
        values += origin * mapping[..., 0]
        values[_uses(mapping, ~finite)] = np.nan
        if not self.complete.any():
            return self._with_errors(values, span, mapping, values * np.nan)
        covariance = jackknife_covariance(self.deleted[:, span], self.fitted.model.frequencies)
        known = np.isfinite(covariance)
        jackknife = np.sqrt(np.vecdot(mapping @ np.where(known, covariance, 0), mapping))
        jackknife[_uses(mapping, ~np.diagonal(known, axis1=1, axis2=2))] = np.nan
        return self._with_errors(values, span, mapping, jackknife)

    def dependent(self, dependence: Dependence) -> Iterator[_Numbers]:
        def natural(k: int, own: list[Jet]) -> Jet:
            return dependence.labels[k].parameter.working.inverse(dependence.reported(own)[k])

        span = slice(self.fitted.model.size - dependence.size, self.fitted.model.size)
        return (self._function(span, partial(natural, k)) for k in range(dependence.size))

    def weights(self, mixture: Mixture) -> Iterator[_Numbers]:
        def weight(k: int, odds: list[Jet]) -> Jet:
            return jet.exp(mixture.log_weights(odds)[k])

        span = slice(self.fitted.model.size - mixture.count + 1, self.fitted.model.size)
        return (self._function(span, partial(weight, k)) for k in range(mixture.count))

    def _function(self, span: slice, function: Callable[[list[Jet]], Jet]) -> _Numbers:
        places = range(span.start, span.stop)
        quantity = function([Jet.variable(self.theta[:, k, None], k) for k in places])
        mapping = np.empty((len(self.theta), 1, len(places)))
        for k in places:
            mapping[..., k - span.start] = quantity.gradient.get(k, 0.0)
        deleted = function([Jet(self.deleted[:, k, None]) for k in places]).value
        jackknife = np.sqrt(jackknife_covariance(deleted, self.fitted.model.frequencies)[:, 0])
        return self._with_errors(quantity.value, span, mapping, jackknife)

    def _with_errors(
        self, values: Array, span: slice, mapping: Array, jackknife: Array
    ) -> _Numbers:
        moves = mapping @ self.axes[:, span]
        errors = np.sqrt(np.vecdot(moves, moves))
        errors = np.where(
            self.fitted.smooth[:, None] & (errors > 0) & np.isfinite(values), errors, np.nan
        )
        jackknife = np.where(self.complete, jackknife, np.nan)
        if not self.fitted.smooth.all():  # ties can hold a median or an extreme in every deletion
            model, size = self.fitted.model, np.linalg.norm(mapping, axis=2)
            if model.constraints.in_units[span.start]:
                size = size * model.rows.y.std(axis=1, keepdims=True)
            still = jackknife < 1e-7 * size / np.sqrt(model.n)
            jackknife[still & ~self.fitted.smooth[:, None]] = np.nan
        if self.determined:
            return values, errors, jackknife
        endless, loose = (
            _along(directions, span, mapping) for directions in (self.flat, self.loose)
        )
        gone = np.where(endless, np.nan, 0)
        return values + gone, errors + gone, np.where(loose, np.nan, jackknife + gone)


def _uses(mapping: Array, coordinates: Mask) -> Mask:
    """Mark the rows of a linear map that depend on any of the marked coordinates."""
    return np.asarray(np.vecdot(mapping != 0, coordinates[:, None]))


def _along(directions: Array, span: slice, mapping: Array) -> Mask:
    """Mark the rows of a linear map of some coordinates that change along these directions."""
    units = directions[:, span] / (np.linalg.norm(directions, axis=1, keepdims=True) + 1e-300)
    return np.asarray(
        np.abs(mapping @ units).max(axis=2, initial=0) > 1e-4 * np.linalg.norm(mapping, axis=2)
    )
