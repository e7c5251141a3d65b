"""The fit of dependent rows: from the fits of the models within it, and then refined."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from jackfit.core.fit.maximise import Fit, fit
from jackfit.core.fit.nonregular import beside_edges
from jackfit.core.fit.result import Maxima
from jackfit.core.model.dependent.base import Dependent
from jackfit.core.model.independent import Model
from jackfit.core.numerics.arrays import Array

AnyDependent = TypeVar("AnyDependent", bound=Dependent)

# These change answers.
_MOST_REFINEMENTS = 6
_BELOW = 1e-6  # in log-likelihood


def fit_dependent(model: AnyDependent) -> tuple[AnyDependent, Fit]:
    """Return the model, with its starts and as it was refined, and its fit."""
    if model.key in (known := model.data.remembered):  # the orders of a search share many fits
        begun, found = known[model.key]
        return replace(model, begun=begun), found
    smaller = model.smaller()
    fits = [
        (fit_dependent(inner)[1] if isinstance(inner, Dependent) else fit(inner)).best
        for inner in smaller
    ]
    points = [_point(inner, best) for inner, best in zip(smaller, fits, strict=True)]
    begun = model.starts_from(points)
    model = replace(model.refined(begun[0]) or model, begun=begun)
    found = fit(model)
    if smaller[0] is model.alone and not found.best.value[0] > fits[0].value[0] - _BELOW:
        found = fit(model, np.pad(points[0], (0, model.size - len(points[0])))[None])
    modes = found.modes
    for _ in range(_MOST_REFINEMENTS):
        if not np.isfinite(found.best.height[0]) or not (
            finer := model.refined(found.best.theta[0])
        ):
            break
        model, found = finer, fit(finer)
    outdone = found.best.found & (found.best.value < max(best.value[0] for best in fits) - 1e-4)
    found = replace(found, modes=[*found.modes, *modes[1:]]).without(outdone)
    if model.key is not None:
        known[model.key] = model.begun, found
    return model, found


def _point(model: Model, best: Maxima) -> Array:
    if best.found[0] or isinstance(model, Dependent):
        return np.asarray(beside_edges(model, model.whole, best)[0])
    return np.asarray(model.starts(model.whole)[0, 0])
