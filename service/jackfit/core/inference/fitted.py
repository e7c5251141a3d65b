"""One candidate on a batch of samples: its fit, its curvature and all its deletions."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic

import numpy as np

from jackfit.core.families.custom import Custom
from jackfit.core.fit.anchoring import anchored
from jackfit.core.fit.dependent import fit_dependent
from jackfit.core.fit.follow import FEW_UNITS
from jackfit.core.fit.maximise import Fit, fit
from jackfit.core.fit.nonregular import AnyModel, by_regime
from jackfit.core.fit.search import SAME_VALUE
from jackfit.core.jackknife.deletions import delete_each
from jackfit.core.jackknife.identifiability import flat_parameters, leverage_one
from jackfit.core.jackknife.influence import Influence, influence
from jackfit.core.jackknife.result import Deletions
from jackfit.core.jackknife.separation import unpredictable_row
from jackfit.core.model.data import Observations
from jackfit.core.model.dependent.base import Dependent
from jackfit.core.model.independent import Model
from jackfit.core.model.single import of_sample
from jackfit.core.numerics.arrays import Array, Mask

# These change answers.
_RESTARTS = 3
_SLIDING = 0.1  # a spread's part in a flat direction
_AHEAD = 1e-6  # in log-likelihood, beyond the error of a climb
_CLEARLY_AHEAD = 1e-3  # summed over the units, beyond the error of a supremum


@dataclass(frozen=True)
class FittedModel(Generic[AnyModel]):
    model: AnyModel
    fit: Fit
    tolerance: float  # the error allowed in jic and in cv1
    known: Deletions | None = None  # if they were found before

    @cached_property
    def smooth(self) -> Mask:
        return self.fit.best.smooth

    @cached_property
    def local(self) -> Influence:
        return influence(self.model, self.fit.best.theta)

    @cached_property
    def found(self) -> Mask:
        """Mark the samples that have a maximum. A spread that slides to zero is not one."""
        found, model = self.fit.best.found & ~self.undetermined.any(axis=1), self.model
        if isinstance(model, Model) and self.local.flat.any() and not model.family.support.discrete:
            for predictor in model.predictors:
                if abs(predictor.parameter.spread_power) == 1 and not model.component:
                    part = np.abs(self.local.flat[:, predictor.span]).max(axis=(1, 2))
                    found = found & ~((part > _SLIDING) & self.smooth)
        return found

    @cached_property
    def undetermined(self) -> Mask:
        """Mark (samples, k): the parameters of a curve that can move while it stays as it is."""
        return flat_parameters(self.model, self.fit.best.theta)

    @cached_property
    def pointwise(self) -> Array:
        """Return each l_i, on the scale of the modelled response."""
        values, best = self.local.pointwise, self.fit.best
        for model, samples in by_regime(self.model, best.regime):
            if model is not self.model and isinstance(model, Model):
                terms = model.terms(best.theta, model.rows, derivatives=False)
                values = values.copy()
                values[samples] = model.by_unit(terms.value)[samples]
        return values

    @cached_property
    def leverage_one(self) -> list[tuple[int, int, Array]]:
        return list(leverage_one(self.model, self.local.leverage))

    @cached_property
    def deletions(self) -> Deletions:
        if self.known:
            return self.known
        found = delete_each(self.model, self.fit.best, self.local, self.pointwise, self.tolerance)
        for sample, unit, direction in self.leverage_one:
            found.held_out[sample, unit] = np.nan
            found.undetermined[sample] += np.outer(direction, direction)
        for sample in np.flatnonzero(self.smooth & self.local.flat.any(axis=(1, 2))).tolist():
            flat, pointwise = self.local.flat[sample], self.pointwise[sample]
            if (row := unpredictable_row(self.model, sample, flat, pointwise)) is not None:
                found.held_out[sample, row] = np.nan
        return found

    @cached_property
    def leads(self) -> Array:
        """Return (samples, units): how far a deletion's estimate beats the fit on all rows."""
        deletions = self.deletions
        lead = deletions.gain + deletions.held_out - self.pointwise
        climbed = deletions.refitted | (not self.model.is_smooth)
        return np.where((lead > 0) & self.found[:, None] & climbed, lead, 0)


Fitted = FittedModel[Model]
AnyFitted = FittedModel[Any]


def one_sample(fitted: Fitted, sample: int, data: Observations | None = None) -> Fitted:
    """Return one sample of a batch as if it had been fitted alone, without fitting it again."""
    if (model := of_sample(fitted.model, sample, data)) is fitted.model:
        return fitted
    real = fitted.model.real_coordinates(sample)
    deletions = fitted.deletions.of_sample(sample, real, model.units)
    return FittedModel(model, fitted.fit.of_sample(sample, real), fitted.tolerance, deletions)


def assess(model: AnyModel, tolerance: float, deleting: bool = True) -> FittedModel[AnyModel]:
    """Fit the model. Its deletions are skipped unless it is `deleting`."""
    if isinstance(model, Dependent):
        model, found = fit_dependent(model)
    else:
        found = fit(model)
    if straighter := anchored(model, found.best):
        model, start = straighter
        found = fit(model, start)
    fitted = FittedModel(model, found, tolerance)
    # Deletions are also part of the search, where there can be many maxima.
    if deleting or not model.is_smooth or (len(found.modes) > 1 and model.units <= FEW_UNITS):
        fitted = _above_its_deletions(fitted)
    if deleting:
        return fitted
    return replace(fitted, known=Deletions.skipped(fitted.fit.best.theta, model.units))


def _above_its_deletions(fitted: FittedModel[AnyModel]) -> FittedModel[AnyModel]:
    """If a deletion finds a point above the fit, fit again from there, or else fail."""
    model, tolerance = fitted.model, fitted.tolerance
    for _ in range(_RESTARTS):
        if not (ahead := fitted.leads.max(axis=1) > _AHEAD).any():
            return fitted
        theta = fitted.deletions.theta[model.whole.sample, :, fitted.leads.argmax(axis=1)]
        again = fit(model, np.where(ahead[:, None], theta, fitted.fit.best.theta))
        if not (again.best.value > fitted.fit.best.value + SAME_VALUE).any():
            break  # it led to no maximum
        if isinstance(model, Dependent) and (finer := model.refined(again.best.theta[0])):
            model, again = finer, fit(finer)
        fitted = FittedModel(model, again, tolerance)
    outdone = model.total(fitted.leads) > _CLEARLY_AHEAD
    return FittedModel(model, fitted.fit.without(outdone), tolerance) if outdone.any() else fitted


def check_density(fitted: Fitted) -> None:
    """Fail a custom family that is no density at the first sample's fit, or else at its start."""
    model = fitted.model
    if isinstance(model.family, Custom):
        theta = (
            fitted.fit.best.theta[:1]
            if fitted.found[0]
            else model.starts(model.whole[:1])[:, 0] * 1.01
        )
        rows = model.rows.of_samples(np.arange(1))
        model.family.check(
            rows.y, [p.value for p in model.parameters(theta, rows, derivatives=False)]
        )
