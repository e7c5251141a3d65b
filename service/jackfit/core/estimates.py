"""A fit's coordinates as the caller's parameters, each with both standard errors."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from jackfit.core import jet
from jackfit.core.arrays import Array, Mask
from jackfit.core.assessment import Assessment
from jackfit.core.edges import on_edge
from jackfit.core.families.base import Family
from jackfit.core.jet import Jet
from jackfit.core.mixtures import WEIGHT, Mixture
from jackfit.core.model import Model
from jackfit.core.predictors import Channel, Linear

_Numbers = tuple[Array, Array, Array]  # estimates, standard errors, jackknife standard errors


@dataclass(frozen=True)
class Estimate:
    """NaN stands for a number that is infinite or does not exist."""

    name: str
    term: str | None
    component: int | None
    estimate: float
    std_error: float
    jackknife_std_error: float


def jackknife_covariance(values: Array, copies: Array) -> Array:
    """Of (quantities, units), each recomputed with one unit left out."""
    count = copies.sum()
    centred = values - (values @ copies / count)[:, None]
    covariance: Array = (centred * copies) @ centred.T * ((count - 1) / count)
    return covariance


def estimates(a: Assessment) -> list[Estimate]:
    """Of the first sample. A mixture's components are numbered by their first parameter."""
    report, model = _Report(a), a.model
    found = [
        (channel.parameter.name, term, channel.parameter.component, numbers)
        for channel in model.channels
        if channel.parameter is not WEIGHT
        for term, *numbers in zip(
            _terms(channel), *(n.tolist() for n in report.of(channel)), strict=True
        )
    ]
    if not isinstance(model.family, Mixture) or model.component is None:
        return [Estimate(name, term, None, *numbers) for name, term, _, numbers in found]
    found += [
        ("weight", None, k, [float(n[0]) for n in numbers])
        for k, numbers in enumerate(report.weights(model.family))
    ]
    order = np.argsort(a.fit.best.theta[0, np.arange(model.family.count) * model.component.size])
    return [
        Estimate(name, term, number, *numbers)
        for number, k in enumerate(order, 1)
        for name, term, component, numbers in found
        if component == k
    ]


def _terms(channel: Channel) -> list[str | None]:
    return [None] if channel.terms is None else list(channel.terms)


def _reported(model: Model, theta: Array) -> tuple[Array, Array]:
    """(p, points) in the caller's terms, and the Jacobian at the first point."""
    jacobian = np.eye(model.size)
    if type(model.family).reported is Family.reported:
        return theta, jacobian
    places = {
        k: model.spans[p.channel].start
        for k, p in enumerate(model.predictors)
        if isinstance(p, Linear)
    }
    at = [
        Jet.variable(theta[None, places[k]], places[k])
        if k in places
        else Jet(np.zeros((1, 1)) if fixed is None else fixed)
        for k, fixed in enumerate(model.fixed(model.rows))
    ]
    moved, reported = theta.copy(), model.family.reported(at)
    for k, place in places.items():
        moved[place] = reported[k].value
        for other, slope in reported[k].gradient.items():
            jacobian[place, other] = np.nan_to_num(np.ravel(slope)[0], posinf=0, neginf=0)
    return moved, jacobian


class _Report:
    def __init__(self, a: Assessment):
        self.a, model, deletions = a, a.model, a.deletions
        theta, jacobian = _reported(on_edge(model, int(a.fit.best.edge[0])), a.fit.best.theta[:1].T)
        self.theta, self.deleted = theta[:, 0], _reported(model, deletions.theta[0])[0]
        for edge in range(len(model.edges)):
            if (own := deletions.edge[0] == edge).any():
                self.deleted = np.where(
                    own, _reported(on_edge(model, edge), deletions.theta[0])[0], self.deleted
                )
        self.axes, self.flat, self.loose = (
            jacobian @ m[0] for m in (a.local.axes, a.local.flat, deletions.loose)
        )
        self.determined = not (a.smooth[0] and (self.flat.any() or self.loose.any()))
        self.complete = bool(np.isfinite(deletions.gain[0]).all())

    def of(self, channel: Channel) -> _Numbers:
        origin = self.a.model.origin[0, 0] if channel.leading else 0.0
        span, link = channel.span, channel.parameter.working
        if channel.to_original is None:
            values, *errors = self._function(span, lambda at: link.inverse(at[0]))
            if np.isnan(values[0]) and link.low == 0:  # it ran off to one end of its range
                values = link.natural(np.copysign(np.inf, self.theta[span]))
            return values + origin, errors[0], errors[1]
        mapping = channel.to_original[0]
        # An infinite intercept leaves the slopes as they are.
        finite = np.isfinite(self.theta[span])
        values = mapping @ np.where(finite, self.theta[span], 0) + np.where(finite, 0, np.nan)
        values[:1] += origin
        covariance = jackknife_covariance(self.deleted[span], self.a.model.data.copies)
        known = np.isfinite(np.diagonal(covariance))
        covariance = np.where(known & known[:, None], covariance, 0)
        jackknife = np.where(known, np.sqrt(np.vecdot(mapping @ covariance, mapping)), np.nan)
        return self._with_errors(values, span, mapping, jackknife)

    def weights(self, mixture: Mixture) -> Iterator[_Numbers]:
        def weight(k: int, odds: list[Jet]) -> Jet:
            return jet.exp(mixture.log_weights(odds)[k])

        span = slice(self.a.model.size - mixture.count + 1, self.a.model.size)
        return (self._function(span, partial(weight, k)) for k in range(mixture.count))

    def _function(self, span: slice, function: Callable[[list[Jet]], Jet]) -> _Numbers:
        own = function([Jet.variable(value[None], k) for k, value in enumerate(self.theta[span])])
        mapping = np.array([[np.ravel(own.gradient[k])[0] for k in range(len(own.gradient))]])
        deleted = function([Jet(values) for values in self.deleted[span]]).value
        jackknife = np.sqrt(jackknife_covariance(deleted[None], self.a.model.data.copies)[0])
        return self._with_errors(own.value, span, mapping, jackknife)

    def _with_errors(
        self, values: Array, span: slice, mapping: Array, jackknife: Array
    ) -> _Numbers:
        errors = np.sqrt(np.square(mapping @ self.axes[span]).sum(axis=1))
        errors = np.where(self.a.smooth[0] & (errors > 0) & np.isfinite(values), errors, np.nan)
        if not self.complete:
            jackknife = jackknife * np.nan
        if self.determined:
            return values, errors, jackknife
        endless, loose = (
            _along(directions, span, mapping) for directions in (self.flat, self.loose)
        )
        gone = np.where(endless, np.nan, 0)
        return values + gone, errors + gone, np.where(loose, np.nan, jackknife + gone)


def _along(directions: Array, span: slice, mapping: Array) -> Mask:
    """Which rows of a linear map of some coordinates change along any of these directions."""
    size = np.linalg.norm(directions, axis=0)
    moved = np.abs(mapping @ (directions[span, size > 0] / size[size > 0])).max(axis=1, initial=0)
    changes: Mask = moved > 1e-4 * np.linalg.norm(mapping, axis=1)
    return changes
