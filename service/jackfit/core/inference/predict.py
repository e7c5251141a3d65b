"""Predictions for new rows with their uncertainty: from a fit, from a kept one, and averaged."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from jackfit.core.fit.nonregular import by_regime
from jackfit.core.formula.design import Designer
from jackfit.core.inference.estimated import Estimated, estimated
from jackfit.core.inference.fitted import Fitted
from jackfit.core.inference.intervals import Confidence, Curves, averaged_ends, from_errors
from jackfit.core.inference.profile import Function, profile
from jackfit.core.inference.quantities import NewData, Quantities, rounded_up
from jackfit.core.inference.scales import Scale
from jackfit.core.numerics.arrays import Array, Indices, Mask
from jackfit.errors import Note, listed

# These change answers.
NEGLIGIBLE = 1e-4  # of weight, with which a null prediction does not make an average null
NO_WEIGHT = 1e-6  # with less, a candidate is left out of an average's interval and of a kept fit
_EXACT = 2_000  # deletions times rows that are evaluated in full
_LEAST_EXACT = 20  # deletions
_UNMOVED = 1e-6  # of the data's extent, along a flat direction
_DIFFERENCE = 1e-5  # in standard errors


@dataclass(frozen=True)
class Predictions:
    """A table of estimates, with their standard errors and perhaps their intervals."""

    estimates: Array
    errors: Array
    ends: Array | None = None  # lower and upper, on a first axis
    curves: Curves | None = None  # towards an average's interval
    notes: tuple[Note, ...] = ()
    whole: Mask | None = None  # the cells that are a count's quantiles


def predict(fitted: Fitted, question: NewData, confidence: Confidence | None) -> Predictions:
    """Predict from a single sample's fit, with jackknife errors and profile intervals."""
    point = estimated(fitted)
    quantities = Quantities(point.model.predicting(question.random), question)
    smooth, notes = _point_table(point, quantities)
    # A group's own effect has no profile, so its rows are predicted as from a kept fit.
    own = (np.zeros(smooth.shape) + _from_effects(point, quantities, smooth) > 0).any(axis=0)
    if own.all():
        return predict_kept(point, question, confidence)

    def table(theta: Array, regime: Indices) -> Array:
        values = np.empty((len(theta), *question.shape))
        for model, some in by_regime(fitted.model, regime):
            same = model is fitted.model and fitted.fit.best.regular[0]
            values[some] = (quantities if same else Quantities(model, question)).table(theta[some])
        return values

    errors = _jackknife_errors(fitted, table, smooth)
    if (np.isfinite(smooth) & ~np.isfinite(errors)).any():
        cause = "without some row it is infinite, or the likelihood has no maximum"
        notes += (Note("no_std_error", f"A prediction has no standard error, since {cause}."),)
    curves = None
    if confidence:
        scale = quantities.scale(point.theta)
        curves = uncertainty(fitted, quantities.cells, smooth, errors, scale, confidence)
    if own.any():
        kept = predict_kept(point, question, confidence)
        errors = np.where(own, kept.errors, errors)
        if curves and kept.curves:
            values = np.where(own, kept.curves.values, curves.values)
            curves = replace(
                curves, values=values, slopes=np.where(own, kept.curves.slopes, curves.slopes)
            )
    return _finished(quantities, smooth, errors, curves, notes)


def predict_kept(point: Estimated, question: NewData, confidence: Confidence | None) -> Predictions:
    """Predict from a kept fit, whose errors and intervals come from its covariance."""
    quantities = Quantities(point.model.predicting(question.random), question)
    smooth, notes = _point_table(point, quantities)
    variance = 0 * smooth + _from_effects(point, quantities, smooth)
    for axis in point.axes.T:
        variance += np.square(quantities.table(point.theta + _DIFFERENCE * axis)[0] - smooth)
    errors = np.sqrt(variance) / _DIFFERENCE
    curves = None
    if confidence:
        curves = from_errors(confidence, smooth, errors, quantities.scale(point.theta), point.df)
    return _finished(quantities, smooth, errors, curves, notes)


def _from_effects(point: Estimated, quantities: Quantities, table: Array) -> Array | float:
    """Return the squared change of each cell for a small change in its group's unknown effects."""
    if not (dependence := quantities.model.dependence):
        return 0.0
    (count, clusters), question = dependence.doubts(quantities.rows), quantities.question
    if not count:
        return 0.0
    moved = quantities.table(np.hstack([point.theta.repeat(count, 0), _DIFFERENCE * np.eye(count)]))
    variance = np.square(moved - table).sum(axis=0)
    for k, contrast in enumerate(question.contrasts, question.count):
        first, second = contrast[:2]
        if clusters[first] != clusters[second]:  # whose effects move apart from each other
            each = (
                contrast.of(moved[..., first], table[:, second]),
                contrast.of(table[:, first], moved[..., second]),
            )
            variance[:, k] = np.square(np.array(each) - table[:, k]).sum(axis=(0, 1))
    return np.asarray(variance)


def uncertainty(
    fitted: Fitted,
    function: Function,
    estimates: Array,
    errors: Array,
    scale: Scale,
    confidence: Confidence,
) -> Curves:
    """Return the curves of any quantities: by the profile, or else by the jackknife."""
    if (df := fitted.model.cluster_df) is not None:
        return from_errors(confidence, estimates, errors, scale, df)
    if not fitted.smooth[0]:
        return replace(from_errors(confidence, estimates, errors, scale, None), reliable=False)
    curves = profile(fitted.model, fitted.local, function, np.isfinite(estimates), confidence)
    return replace(curves, values=np.clip(curves.values, *scale))


def missing_ends(fitted: Fitted, estimates: Array, ends: Array) -> Iterator[Note]:
    """Say why some interval lacks an end."""
    ends = ends[:, ~np.isnan(estimates)]
    if np.isinf(ends).any():
        reason = "the likelihood never falls far enough on that side, so the data set no limit"
        yield Note("open_interval", f"An interval's end is null, since {reason}.")
    if np.isnan(ends).any():
        reason = "its search did not settle, as happens near a bound of the parameters"
        if fitted.model.cluster_df is not None:
            reason = "there is no jackknife standard error"
        elif not fitted.smooth[0]:
            reason = "the likelihood is not smooth at its maximum, where a profile misleads"
        yield Note("no_interval", f"An interval's end is null, since {reason}.")


def _finished(
    quantities: Quantities,
    smooth: Array,
    errors: Array,
    curves: Curves | None,
    notes: tuple[Note, ...],
) -> Predictions:
    question, whole = quantities.question, np.zeros(smooth.shape, dtype=bool)
    whole[question.of_kind("quantiles"), : question.count] = (
        quantities.model.family.support.discrete
    )
    ends = np.where(whole, rounded_up(curves.ends), curves.ends) if curves else None
    return Predictions(quantities.whole(smooth), errors, ends, curves, notes, whole)


def _point_table(point: Estimated, quantities: Quantities) -> tuple[Array, tuple[Note, ...]]:
    """Return the table at the estimates, with NaN wherever the data do not determine a cell."""
    question, table = quantities.question, quantities.table(point.theta)[0]
    free = np.zeros(table.shape, dtype=bool)
    if len(point.flat):
        unit = np.full((len(table), 1), point.extent)
        unit[question.of_kind("exceedances")] = unit[question.of_kind("probabilities")] = 1
        free = (np.abs(quantities.table(point.theta + point.flat) - table) > _UNMOVED * unit).any(0)
    unlike = _unlike_the_data(quantities)
    free |= np.append(unlike, [unlike[list(c[:2])].any() for c in question.contrasts]).astype(bool)
    table[free] = np.nan
    if not len(rows := np.flatnonzero(free[:, : question.count].any(axis=0))):
        return table, ()
    message = (
        "The data do not determine a finite prediction for new row"
        f" {listed([str(k + 1) for k in rows])}: it depends on a coefficient that is infinite or"
        " was dropped."
    )
    return table, (Note("no_prediction", message),)


def _unlike_the_data(quantities: Quantities) -> Mask:
    """Mark new rows that break a dependence for which a term was dropped, as in an empty cell."""
    model, question = quantities.model, quantities.question
    unlike = np.zeros(question.count, dtype=bool)
    for predictor, new in zip(model.predictors, quantities.rows.designs, strict=True):
        if predictor.dependence is not None and predictor.formula and new is not None:
            asked = Designer(question.frame, question.count, learnt=model.learnt).design(
                predictor.formula
            )
            dropped = asked.columns[[asked.names.index(term) for term in predictor.aliased], 0]
            implied = predictor.dependence @ new[:, 0]
            size = np.linalg.norm(predictor.dependence, axis=1, keepdims=True) + np.abs(implied)
            unlike |= (np.abs(dropped - implied) > _UNMOVED * size).any(axis=0)
    return unlike


def _jackknife_errors(
    fitted: Fitted, table: Callable[[Array, Indices], Array], estimates: Array
) -> Array:
    """Evaluate the deletions that move most. The rest move so little that a line will do."""
    deletions, frequencies, best = fitted.deletions, fitted.model.frequencies[0], fitted.fit.best
    if not np.isfinite(deletions.gain[0]).all():
        return estimates * np.nan
    shifts, total = deletions.theta[0] - best.theta.T, frequencies.sum()
    spread = np.sqrt(np.square(shifts) @ frequencies / total)[:, None] + 1e-300
    distance = np.square(shifts / spread).sum(axis=0)
    order = np.argsort(-np.where(deletions.regime[0] == best.regime, distance, np.inf))
    exact, rest = np.split(order, [max(_EXACT // estimates.shape[1], _LEAST_EXACT)])
    change = table(deletions.theta[0].T[exact], deletions.regime[0, exact]) - estimates
    unit = np.abs(change).max(axis=0) + 1e-300  # so that squares neither overflow nor vanish
    unit = np.maximum(unit, np.finfo(float).eps * np.abs(estimates))
    change /= unit
    first, second = (np.tensordot(frequencies[exact], c, 1) for c in (change, change * change))
    if len(rest) and fitted.model.size:
        scaled, count = shifts[:, rest] / spread, frequencies[rest].sum()
        variances, axes = np.linalg.eigh((scaled * frequencies[rest]) @ scaled.T / count)
        sizes, axes = np.sqrt(variances[variances > 1e-12]), axes[:, variances > 1e-12]
        steps, regime = (spread * axes * sizes).T, best.regime.repeat(len(sizes))
        snapped = fitted.model.constraints.snapped
        up, down = (table(snapped(best.theta + sign * steps), regime) for sign in (1, -1))
        slopes = (up - down) / (2 * unit)
        first += np.tensordot(scaled @ frequencies[rest] @ axes / sizes, slopes, 1)
        second += count * np.square(slopes).sum(axis=0)
    variance = np.maximum(second - first * first / total, 0) * (1 - 1 / total)
    return np.asarray(unit * np.sqrt(variance))


def averaged(each: Sequence[Predictions], weights: Array) -> Predictions:
    """Average by weight. The error includes the candidates' disagreement (Buckland et al. 1997)."""
    if len(each) == 1:
        return replace(each[0], notes=())
    estimates, errors = np.array([p.estimates for p in each]), np.array([p.errors for p in each])
    given = np.nan_to_num(weights).reshape(-1, *[1] * (estimates.ndim - 1))

    def shares(values: Array) -> Array:
        counted = given * (np.isfinite(values) | (given > NEGLIGIBLE))
        return np.asarray(counted / counted.sum(axis=0))

    def mean(values: Array) -> Array:
        return np.asarray(np.where(shares(values) > 0, shares(values) * values, 0).sum(axis=0))

    centre, ends = mean(estimates), None
    if each[0].curves:
        weighty = np.flatnonzero(given > NO_WEIGHT).tolist()
        curves = [curve for k in weighty if (curve := each[k].curves)]
        ends = averaged_ends(curves, shares(estimates + errors * 0)[weighty]) + 0 * centre
        whole = [cells for k in weighty if (cells := each[k].whole) is not None]
        ends = np.where(np.all(whole, axis=0), rounded_up(ends), ends) if whole else ends
    return Predictions(centre, mean(np.hypot(errors, estimates - centre)), ends)
