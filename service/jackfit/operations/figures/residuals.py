"""What a fit leaves over: quantile residuals, their autocorrelation, and each group's effects."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from scipy import special

from jackfit.core.inference.goodness_of_fit import goodness
from jackfit.core.inference.nonparametric import survival_curve
from jackfit.core.model.dependent.clustered import Clustered, GroupEffect
from jackfit.core.model.dependent.innovations import Filter, Steps
from jackfit.core.model.dependent.serial import Serial
from jackfit.core.model.independent import Model
from jackfit.core.model.rows import Bounds
from jackfit.core.numerics.arrays import Array
from jackfit.operations.answers import Answer
from jackfit.operations.figures.drawn import Drawn, evenly
from jackfit.operations.figures.survival import TURNBULL_ROWS, stratified

_RESIDUALS = 20_000
_INTEGRATED_RESIDUALS = 2000  # where each needs a quadrature
_SERIES_ROWS = 2000
_QQ_POINTS = 200
_LAGS = 24
_MOST_GROUPS = 20
_MOST_RANDOM_TERMS = 4


def most_residuals(drawn: Drawn) -> int:
    """Return the number of observations from which a candidate's QQ plot is made."""
    if drawn.data.censoring:
        return TURNBULL_ROWS
    return _INTEGRATED_RESIDUALS if drawn.outcome.candidate.is_dependent else _RESIDUALS


def qq(drawn: Drawn) -> tuple[Array, Array]:
    """Return normal quantiles, and the candidate's quantile residuals at the same ranks."""
    if drawn.data.censoring:
        return _censored_qq(drawn)
    if isinstance(drawn.model, Serial) and drawn.data.groups is None:
        errors = np.sort(_innovations(drawn.model, drawn.theta))
        ranks = evenly(len(errors), _QQ_POINTS)
        return special.ndtri((ranks + 0.5) / len(errors)), errors[ranks]
    found = goodness(_thinned(drawn.model, most_residuals(drawn)), drawn.theta, 0)
    return found.expected, found.observed


def _thinned(model: Model, most: int) -> Model:
    """Return the model with at most this many observations, drawn at random."""
    if model.data.n <= most:
        return model
    weights = model.rows.weights
    shares = None if weights is None else weights[0] / weights.sum()
    rows = np.random.default_rng(0).choice(model.rows.count, most, weights is not None, shares)
    return replace(model, rows=replace(model.rows.take(rows), weights=None))


def _censored_qq(drawn: Drawn) -> tuple[Array, Array]:
    """Return a point for each value that was seen. The censored ones count only in the ranks.

    Under the model, -log S(y) is a unit exponential for every row, within any truncation (Cox and
    Snell's residual). It is censored as y is, so its distribution has a nonparametric estimate.
    """
    data, discrete = drawn.model.data, drawn.model.family.support.discrete
    assert data.censoring is not None
    rows, weights = stratified(data, np.ones(data.y.shape[1], dtype=bool), TURNBULL_ROWS)
    lower, upper = data.censoring.map(lambda end: end[0, rows])
    fitted, half = drawn.of_own(rows), (data.resolution or discrete) / 2
    start, end = (fitted.exceedance(y[None])[0] for y in (lower - half, upper + half))
    start = np.where(np.isinf(lower), np.inf, np.where(lower == upper, (start + end) / 2, start))
    end = np.where(np.isinf(upper), 0, np.where(lower == upper, start, end))
    hazards = Bounds(-np.log(start), -np.log(end))
    values, above = survival_curve(hazards, weights).plotting_positions()
    kept = evenly(len(values), _QQ_POINTS)
    return -special.ndtri(above[kept]), -special.ndtri_exp(-values[kept])


def _innovations(model: Serial, theta: Array) -> Array:
    """Return the standardised one-step errors of the last rows of a single series."""
    rows = model.rows.take(np.arange(model.rows.count)[-_SERIES_ROWS:])
    mean, log_scale = (each.value for each in model.parameters(theta, rows, derivatives=False))
    arma, before = model.dependence, np.arange(rows.count)
    steps = Steps(before, before[::-1])
    filters = Filter.of(arma, theta[:, -arma.size :], rows.count, rows.count)
    filtered = filters.ar @ steps.lagged(rows.statistics[0] - mean, arma.ar)
    return np.asarray((filters.whitened(filtered, steps)[0] / np.exp(log_scale)).ravel())


def autocorrelations(drawn: Drawn) -> Answer | None:
    """Return those of the one-step residuals of a single series."""
    data = drawn.data
    if not data.ordered or data.groups or data.censoring:
        return None
    if isinstance(drawn.model, Serial):
        errors = _innovations(drawn.model, drawn.theta)
    else:
        last = data.of_rows(np.arange(data.y.shape[1])[-_SERIES_ROWS:])
        fitted = drawn.of_new(last.frame, last.n, last.truncation)(drawn.theta)
        reached = fitted.exceedance(last.y - fitted.family.support.discrete)
        above, least = (reached + fitted.exceedance(last.y))[0] / 2, np.finfo(float).eps
        errors = -special.ndtri(np.clip(above, least, 1 - least))
    errors = errors - errors.mean()
    lags = range(1, min(_LAGS, max(len(errors) // 4, 1)) + 1)
    return {
        "values": [errors[lag:] @ errors[:-lag] / (errors @ errors) for lag in lags],
        "limit": special.ndtri(0.975) / np.sqrt(len(errors)),
        "rows": len(errors),
    }


def random_effects(drawn: Drawn) -> Answer | None:
    """Return each random term's effects in order, or the lowest and highest of many."""
    if not isinstance(drawn.model, Clustered):
        return None
    terms: dict[str, list[GroupEffect]] = defaultdict(list)
    for effect in drawn.outcome.effects or drawn.model.group_effects(drawn.theta[0]):
        terms[f"{effect.term} | {effect.factor}"].append(effect)
    each = []
    for term, effects in list(terms.items())[:_MOST_RANDOM_TERMS]:
        ranked = sorted(effects, key=lambda effect: -effect.estimate)
        del ranked[_MOST_GROUPS // 2 : -_MOST_GROUPS // 2]
        rows = [[effect.group, effect.estimate, effect.std_error] for effect in ranked]
        each.append({"term": term, "groups": len(effects), "rows": rows})
    return {"each": each, "more": list(terms)[_MOST_RANDOM_TERMS:]}
