"""Means, quantiles and exceedance probabilities for new rows, with jackknife standard errors."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from jackfit.core.fit.nonregular import by_regime
from jackfit.core.formula.design import Designer
from jackfit.core.formula.frame import Frame
from jackfit.core.inference.distribution import Distribution
from jackfit.core.inference.fitted import Fitted
from jackfit.core.model.candidate import Candidate
from jackfit.core.model.independent import Model
from jackfit.core.model.rows import Bounds, Rows
from jackfit.core.numerics.arrays import BLOCK, Array, Indices, Mask, blocks
from jackfit.errors import Note, listed

_EXACT = 2_000  # deletions times rows that are evaluated in full
NEGLIGIBLE = 1e-4  # of weight, in an average


@dataclass(frozen=True)
class NewData:
    frame: Frame
    count: int  # of rows
    window: Bounds | None  # of truncation, if the answer is to be conditional on it
    quantiles: list[float]
    exceedances: list[float]


@dataclass(frozen=True)
class Predictions:
    """(quantities, rows): the mean, then each quantile, then each exceedance probability."""

    estimates: Array
    errors: Array
    notes: tuple[Note, ...] = ()


def predict(fitted: Fitted, candidate: Candidate, question: NewData) -> Predictions:
    rows = fitted.model.design(question.frame, question.count, question.window)
    deletions, frequencies = fitted.deletions, fitted.model.frequencies[0]
    centre, edge = fitted.fit.best.theta[:1], fitted.fit.best.regime[:1]

    def at(theta: Array, edges: Indices, smooth: bool = True) -> Array:
        values = np.empty(
            (len(theta), 1 + len(question.quantiles) + len(question.exceedances), rows.count)
        )
        for model, some in by_regime(fitted.model, edges):
            index = np.arange(len(theta))[some]
            for part in blocks(len(index), BLOCK // rows.count):
                found = Distribution.of(model, theta[index[part]], rows, model.transform)
                asked = [found.mean()]
                quantile = found.smooth_quantile if smooth else found.quantile
                asked += [quantile(np.full((1, 1), share)) for share in question.quantiles]
                asked += [
                    found.exceedance(np.full((1, 1), level)) for level in question.exceedances
                ]
                valid = np.isfinite(sum(found.at[1:], found.at[0]))
                for k, value in enumerate(asked):
                    values[index[part], k] = np.where(valid, value, np.nan)
        return values

    estimates = at(centre, edge, smooth=False)[0]
    smoothed = at(centre, edge)[0] if fitted.model.family.support.discrete else estimates.copy()
    free = _runs_off(fitted, question, at, smoothed)
    free |= _unlike_the_data(fitted.model, candidate, question, rows)
    estimates[free], notes = np.nan, tuple(_undetermined(np.flatnonzero(free.any(axis=0))))
    if not np.isfinite(deletions.gain[0]).all():
        cause = "The predictions have no standard errors, since a deletion has no maximum."
        return Predictions(estimates, estimates * np.nan, (*notes, Note("no_std_error", cause)))
    # The deletions that move most are evaluated. The rest move so little that a line will do.
    shifts = deletions.theta[0] - centre.T
    spread = np.sqrt(np.square(shifts) @ frequencies / frequencies.sum())[:, None] + 1e-300
    order = np.argsort(
        -np.square(shifts / spread).sum(axis=0) - 1e300 * (deletions.regime[0] != edge)
    )
    exact, rest = np.split(order, [max(_EXACT // rows.count, 20)])
    change = at(deletions.theta[0].T[exact], deletions.regime[0, exact]) - smoothed
    first, second = (np.tensordot(frequencies[exact], c, 1) for c in (change, change * change))
    if len(rest) and fitted.model.size:
        scaled, count = shifts[:, rest] / spread, frequencies[rest].sum()
        variances, axes = np.linalg.eigh((scaled * frequencies[rest]) @ scaled.T / count)
        sizes, axes = np.sqrt(variances[variances > 1e-12]), axes[:, variances > 1e-12]
        steps, edges = (spread * axes * sizes).T, edge.repeat(len(sizes))
        slopes = (
            at(fitted.model.constraints.snapped(centre + steps), edges)
            - at(fitted.model.constraints.snapped(centre - steps), edges)
        ) / 2
        first += np.tensordot(scaled @ frequencies[rest] @ axes / sizes, slopes, 1)
        second += count * np.square(slopes).sum(axis=0)
    total = frequencies.sum()
    variance = np.maximum(second - first * first / total, 0) * (1 - 1 / total)
    if (np.isfinite(estimates) & ~np.isfinite(variance)).any():
        cause = (
            "A prediction has no standard error, since without some row it is infinite or does not"
            " exist. The data barely determine it."
        )
        notes = (*notes, Note("no_std_error", cause))
    return Predictions(estimates, np.sqrt(variance) + 0 * estimates, notes)


def _runs_off(
    fitted: Fitted, question: NewData, at: Callable[[Array, Indices], Array], estimates: Array
) -> Mask:
    """The estimates that move along a direction in which the likelihood is flat."""
    flat = fitted.local.flat[0].T
    flat = flat[flat.any(axis=1) & fitted.smooth[0]] / np.sqrt(fitted.model.data.n)
    moved = at(fitted.fit.best.theta[:1] + flat, fitted.fit.best.regime[:1].repeat(len(flat)))
    is_probability = np.arange(len(estimates)) > len(question.quantiles)
    extent = max(np.ptp(fitted.model.data.y), fitted.model.family.support.discrete)
    unit = np.where(is_probability, 1, extent)[:, None]
    return np.asarray((np.abs(moved - estimates) > 1e-6 * unit).any(axis=0))


def _unlike_the_data(model: Model, candidate: Candidate, question: NewData, rows: Rows) -> Mask:
    """New rows that break a dependence for which a term was dropped, as in an empty cell."""
    unlike = np.zeros(question.count, dtype=bool)
    designer = Designer(question.frame, question.count, learnt=model.learnt)
    for predictor, fitted, new in zip(
        model.predictors, model.rows.designs, rows.designs, strict=True
    ):
        if predictor.aliased and fitted is not None and new is not None:
            formula = candidate.formulas[predictor.parameter.name]
            known, asked = model.data.designer.design(formula), designer.design(formula)
            dropped = [known.names.index(term) for term in predictor.aliased]
            columns = known.columns[dropped, 0]
            implied = columns @ fitted[:, 0].T / model.rows.count @ new[:, 0]
            size = np.abs(columns).max(axis=1, keepdims=True) + np.abs(implied)
            unlike |= (np.abs(asked.columns[dropped, 0] - implied) > 1e-6 * size).any(axis=0)
    return unlike


def _undetermined(rows: Indices) -> Iterator[Note]:
    if len(rows):
        numbers = listed([str(k + 1) for k in rows])
        yield Note(
            "no_prediction",
            f"The data do not determine a finite prediction for new row {numbers}: it depends on a"
            " coefficient that is infinite or was dropped.",
        )


def averaged(each: list[Predictions], weights: Array) -> Predictions:
    """The standard error includes the candidates' disagreement (Buckland et al. 1997)."""
    estimates, errors = np.array([p.estimates for p in each]), np.array([p.errors for p in each])
    shares = np.nan_to_num(weights)[:, None, None]

    def mean(values: Array) -> Array:
        counted = np.isfinite(values) | (shares > NEGLIGIBLE)
        return np.asarray(
            np.where(counted, shares * values, 0).sum(axis=0) / (shares * counted).sum(axis=0)
        )

    centre = mean(estimates)
    return Predictions(centre, mean(np.hypot(errors, estimates - centre)))
