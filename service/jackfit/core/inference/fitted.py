"""One candidate on a batch of samples: its fit, its curvature and all its deletions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jackfit.core.families.custom import Custom
from jackfit.core.fit.anchoring import anchored
from jackfit.core.fit.curves import flat_parameters
from jackfit.core.fit.maximise import Fit, fit
from jackfit.core.fit.nonregular import on_edge
from jackfit.core.fit.result import REGULAR, Status
from jackfit.core.fit.search import SAME_VALUE
from jackfit.core.fit.starts import starts
from jackfit.core.jackknife.deletions import delete_each
from jackfit.core.jackknife.identifiability import lone_directions
from jackfit.core.jackknife.influence import Influence, curvature
from jackfit.core.jackknife.result import Deletions
from jackfit.core.jackknife.separation import unpredictable_row
from jackfit.core.model.independent import Model
from jackfit.core.numerics.arrays import Array, Mask

_RESTARTS = 3
_AHEAD = 1e-6  # in log-likelihood, beyond the error of a climb
_CLEARLY_AHEAD = 1e-3  # summed over the units, beyond the error of a supremum


@dataclass(frozen=True)
class FittedModel:
    model: Model
    fit: Fit
    tolerance: float

    @cached_property
    def smooth(self) -> Mask:
        best = self.fit.best
        return np.asarray(best.found & (best.regime == REGULAR) & (best.status != Status.AT_A_KINK))

    @cached_property
    def local(self) -> Influence:
        return curvature(self.model, self.fit.best.theta)

    @cached_property
    def fitted(self) -> Mask:
        """Which samples have a maximum. A spread that slides to zero at no cost is not one."""
        fitted = self.fit.best.found & ~self.undetermined.any(axis=1)
        if self.local.flat.any() and not self.model.family.support.discrete:
            for predictor in self.model.predictors:
                if abs(predictor.parameter.spread_power) == 1 and not self.model.component:
                    sliding = np.abs(self.local.flat[:, predictor.span]).max(axis=(1, 2)) > 0.1
                    fitted = fitted & ~(sliding & self.smooth)
        return fitted

    @cached_property
    def undetermined(self) -> Mask:
        """Mark (samples, k): the parameters of a curve that can move while it stays as it is."""
        return flat_parameters(self.model, self.fit.best.theta)

    @cached_property
    def pointwise(self) -> Array:
        """(samples, units), on the scale of the modelled response."""
        values, model, best = self.local.pointwise, self.model, self.fit.best
        for edge in set(best.regime.tolist()) - {REGULAR}:
            terms = on_edge(model, edge).terms(best.theta, model.rows, derivatives=False)
            values = np.where((best.regime == edge)[:, None], model.by_unit(terms.value), values)
        return values

    @cached_property
    def jacobian(self) -> Array | float:
        """What brings `pointwise` to the scale of the raw response."""
        return 0.0 if self.model.jacobian is None else self.model.by_unit(self.model.jacobian)

    @cached_property
    def lone(self) -> list[tuple[int, int, Array]]:
        return list(lone_directions(self.model, self.local.leverage))

    @cached_property
    def deletions(self) -> Deletions:
        deletions = delete_each(
            self.model, self.fit.best, self.local, self.pointwise, self.tolerance
        )
        for sample, unit, direction in self.lone:
            deletions.held_out[sample, unit] = np.nan
            deletions.loose[sample] += np.outer(direction, direction)
        for sample in np.flatnonzero(self.smooth & self.local.flat.any(axis=(1, 2))).tolist():
            flat, pointwise = self.local.flat[sample], self.pointwise[sample]
            if (row := unpredictable_row(self.model, sample, flat, pointwise)) is not None:
                deletions.held_out[sample, row] = np.nan
        return deletions

    @cached_property
    def leads(self) -> Array:
        """Return (samples, units): how far a deletion's estimate beats the fit on all rows."""
        deletions = self.deletions
        lead = deletions.gain + deletions.held_out - self.pointwise
        return np.where((lead > 0) & self.fitted[:, None] & deletions.refitted, lead, 0)


def assess(model: Model, tolerance: float, deleting: bool = True) -> FittedModel:
    """Fit the model. If a deletion finds a higher point, fit again from there, or else fail."""
    found = fit(model)
    if straighter := anchored(model, found.best):
        model, start = straighter
        found = fit(model, start)
    fitted = FittedModel(model, found, tolerance)
    if not deleting:
        return fitted
    for _ in range(_RESTARTS):
        if not (ahead := fitted.leads.max(axis=1) > _AHEAD).any():
            return fitted
        theta = fitted.deletions.theta[model.whole.sample, :, fitted.leads.argmax(axis=1)]
        again = fit(model, np.where(ahead[:, None], theta, fitted.fit.best.theta))
        if not (again.best.value > fitted.fit.best.value + SAME_VALUE).any():
            break  # it led to no maximum
        fitted = FittedModel(model, again, tolerance)
    outdone = fitted.leads @ model.data.frequencies > _CLEARLY_AHEAD
    return FittedModel(model, fitted.fit.without(outdone), tolerance) if outdone.any() else fitted


def check_density(a: FittedModel) -> None:
    """Fail a custom family that is no density at the first sample's fit, or else at its start."""
    model = a.model
    if isinstance(model.family, Custom):
        theta = a.fit.best.theta[:1] if a.fitted[0] else starts(model, model.whole[:1])[:, 0] * 1.01
        rows = model.rows.of_samples(np.arange(1))
        model.family.check(
            rows.y, [p.value for p in model.parameters(theta, rows, derivatives=False)]
        )
