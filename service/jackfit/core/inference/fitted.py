"""One candidate on a batch of samples: its fit, its curvature and all its deletions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jackfit.core.families.custom import Custom
from jackfit.core.fit.maximise import Fit, fit
from jackfit.core.fit.newton import REGULAR
from jackfit.core.fit.nonregular import on_edge
from jackfit.core.fit.starts import starts
from jackfit.core.jackknife.deletions import delete_each
from jackfit.core.jackknife.identifiability import lone_directions
from jackfit.core.jackknife.influence import Influence, curvature
from jackfit.core.jackknife.result import Deletions
from jackfit.core.jackknife.separation import unpredictable_row
from jackfit.core.model.independent import Model
from jackfit.core.numerics.arrays import Array, Mask

_RESTARTS = 3


@dataclass(frozen=True)
class FittedModel:
    model: Model
    fit: Fit
    tolerance: float

    @cached_property
    def smooth(self) -> Mask:
        return np.asarray(self.fit.best.found & (self.fit.best.regime == REGULAR))

    @cached_property
    def local(self) -> Influence:
        return curvature(self.model, self.fit.best.theta)

    @cached_property
    def fitted(self) -> Mask:
        """Which samples have a maximum. A spread that slides to zero at no cost is not one."""
        fitted = self.fit.best.found
        if self.local.flat.any() and not self.model.family.support.discrete:
            for predictor in self.model.predictors:
                if abs(predictor.parameter.spread_power) == 1 and not self.model.component:
                    sliding = np.abs(self.local.flat[:, predictor.span]).max(axis=(1, 2)) > 0.1
                    fitted = fitted & ~(sliding & self.smooth)
        return fitted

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
        deletions = delete_each(self.model, self.fit, self.local, self.pointwise, self.tolerance)
        for sample, unit, direction in self.lone:
            deletions.held_out[sample, unit] = np.nan
            deletions.loose[sample] += np.outer(direction, direction)
        for sample in np.flatnonzero(self.smooth & self.local.flat.any(axis=(1, 2))).tolist():
            flat, pointwise = self.local.flat[sample], self.pointwise[sample]
            if (row := unpredictable_row(self.model, sample, flat, pointwise)) is not None:
                deletions.held_out[sample, row] = np.nan
        return deletions

    def overtaking(self) -> Array | None:
        """For each sample, a deletion's estimate that beats the fit on all the data, or NaN."""
        deletions = self.deletions
        lead = deletions.gain + deletions.held_out - self.pointwise
        ahead = (
            (lead > 1e-6)
            & self.fitted[:, None]
            & deletions.refitted
            & (deletions.regime == REGULAR)
        )
        if not ahead.any():
            return None
        unit = np.where(ahead, lead, 0).argmax(axis=1)
        theta = deletions.theta[np.arange(len(unit)), :, unit]
        return np.where(ahead.any(axis=1, keepdims=True), theta, np.nan)


def assess(model: Model, tolerance: float, deleting: bool = True) -> FittedModel:
    assessment = FittedModel(model, fit(model), tolerance)
    for _ in range(_RESTARTS):
        if not deleting or (better := assessment.overtaking()) is None:
            break
        better = np.where(np.isnan(better), assessment.fit.best.theta, better)
        again = fit(model, better)
        if not (again.best.value > assessment.fit.best.value + 1e-7).any():
            break  # it led to no maximum
        assessment = FittedModel(model, again, tolerance)
    return assessment


def check_density(a: FittedModel) -> None:
    """Fail a custom family that is no density at the first sample's fit, or else at its start."""
    model = a.model
    if isinstance(model.family, Custom):
        theta = a.fit.best.theta[:1] if a.fitted[0] else starts(model, model.whole[:1])[:, 0] * 1.01
        rows = model.rows.of_samples(np.arange(1))
        model.family.check(
            rows.y, [p.value for p in model.parameters(theta, rows, derivatives=False)]
        )
