"""Intervals for the parameters as the caller knows them, which are quantities like any other."""

from dataclasses import replace

import numpy as np
from scipy import special

from jackfit.core.families.mixture import WEIGHT, Mixture
from jackfit.core.fit.nonregular import on_edge
from jackfit.core.inference.estimates import (
    Estimate,
    in_reported_order,
    is_reparameterised,
    reported,
)
from jackfit.core.inference.fitted import Fitted
from jackfit.core.inference.intervals import Confidence, from_errors
from jackfit.core.inference.predict import Predictions, uncertainty
from jackfit.core.inference.scales import Scale
from jackfit.core.model.independent import Model
from jackfit.core.numerics.arrays import Array, Indices
from jackfit.core.numerics.jet import Jet
from jackfit.core.numerics.links import IDENTITY, LOGIT, Link


def _working(model: Model, theta: Array) -> Array:
    """Return (points, parameters): coefficients, and constants on their working scales."""
    theta = model.unanchored(theta)[0]
    if is_reparameterised(model.family):
        theta = reported(model, theta.T)[0].T
    columns = []
    for predictor in model.predictors:
        values, origin = theta[:, predictor.span], model.origin[0, 0] * predictor.leading
        if (mapping := predictor.to_original) is not None:
            values = np.nan_to_num(values, posinf=0, neginf=0) @ mapping[0].T
            columns.append(values + origin * mapping[0, :, 0])
        elif predictor.parameter is not WEIGHT:
            columns.append(values + origin)
    if isinstance(family := model.family, Mixture):
        odds = [Jet(values[:, None]) for values in theta[:, 1 - family.count :].T]
        columns += [special.logit(np.exp(share.value)) for share in family.log_weights(odds)]
    if dependence := model.dependence:
        own = [Jet(values[:, None]) for values in theta[:, -dependence.size :].T]
        columns += [each.value for each in dependence.reported(own)]
    return np.hstack([theta[:, :0], *columns])


def _links(model: Model) -> list[tuple[Link, tuple[float, float]]]:
    """Return each parameter's working scale, and its bounds on that scale."""
    anywhere, links = (-np.inf, np.inf), []
    for predictor in model.predictors:
        if predictor.terms is not None:
            links += [(IDENTITY, anywhere)] * len(predictor.terms)
        elif (parameter := predictor.parameter) is not WEIGHT:
            links.append((parameter.working, parameter.bounds))
    for parameter, _ in model.dependence.labels if model.dependence else ():
        links.append((parameter.working, parameter.bounds))
    return links + [(LOGIT, anywhere)] * (
        model.family.count if isinstance(model.family, Mixture) else 0
    )


def parameter_intervals(
    fitted: Fitted, estimates: list[Estimate], confidence: Confidence
) -> Predictions:
    """Return a single sample's estimates with their intervals, in the order of `estimates`."""
    model = on_edge(fitted.model, int(fitted.fit.best.regime[0]))
    order, links = in_reported_order(fitted), _links(model)
    values, errors = np.empty((2, len(order)))
    values[order] = [estimate.estimate for estimate in estimates]
    errors[order] = [estimate.jackknife_std_error for estimate in estimates]

    def function(theta: Array, cells: Indices) -> Array:
        every = _working(model, theta.reshape(-1, model.size)).reshape(*theta.shape[:2], -1)
        return np.asarray(every[np.arange(len(cells)), :, cells])

    # The search is on the working scales, where an infinite df or size is a finite point.
    working = np.where(np.isnan(values), np.nan, _working(model, fitted.fit.best.theta)[0])
    bounds = Scale(*np.array([bounds for _, bounds in links]).reshape(-1, 2).T)
    if model.cluster_df is not None or not fitted.smooth[0]:
        ranges = [sorted(link.natural(np.array(ends, dtype=float))) for link, ends in links]
        scale = Scale(*np.array(ranges).reshape(-1, 2).T)
        curves = from_errors(confidence, values, errors, scale, model.cluster_df)
        curves = replace(curves, reliable=model.cluster_df is not None)
    else:
        curves = uncertainty(fitted, function, working, errors, bounds, confidence)
        for k, (link, (low, high)) in enumerate(links):
            found = curves.values[:, k]
            found[np.abs(found - low) < 1e-9], found[np.abs(found - high) < 1e-9] = low, high
            natural = link.inverse(Jet.variable(found, 0))
            slope = natural.gradient[0] * curves.slopes[:, k]
            falling = link.natural(np.array(0.6)) < link.natural(np.array(0.5))
            step = -1 if falling else 1
            curves.values[:, k], curves.slopes[:, k] = natural.value[::step], np.abs(slope)[::step]
    curves = curves[order,]
    return Predictions(values[order], errors[order], curves.ends, curves)
