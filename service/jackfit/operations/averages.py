"""What comes of averaging candidates: doubts about predictions, and averaged coefficients."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from jackfit.core.inference.predict import NEGLIGIBLE, NO_WEIGHT, Predictions, averaged
from jackfit.core.inference.quantities import NewData
from jackfit.core.numerics.arrays import Array
from jackfit.core.selection.scoring import ScoredModel
from jackfit.errors import Note, listed, quoted
from jackfit.operations.answers import Answer, cells

_PLAUSIBLE = 10  # a delta
_DIFFERENT = 0.1
_ADVICE = {
    "mean": "Their average hides that, so report the range.",
    "quantiles": "The data say little about the far tail, and the penalty of bic and bjic favours"
    " light ones.",
}


def doubts(
    names: Sequence[str], each: list[Predictions], weights: Array, question: NewData, spread: float
) -> Iterator[Note]:
    """Warn where plausible candidates disagree, or leave an average null.

    A mean near zero is judged by the `spread` of the data.
    """
    weights, rows = np.nan_to_num(weights), slice(question.count)
    chosen = each[weights.argmax()].estimates[:, rows]
    sizes = np.vstack([np.maximum(np.abs(chosen[0]), spread), np.abs(chosen[1:])])
    apart = {
        k: np.abs(each[k].estimates[:, rows] - chosen) > _DIFFERENT * sizes
        for k in np.flatnonzero(weights > weights.max() * np.exp(-_PLAUSIBLE / 2)).tolist()
    }
    for kind, advice in _ADVICE.items():
        asked, quantity = question.of_kind(kind), kind.removesuffix("s")
        if differing := [quoted(names[k]) for k in apart if apart[k][asked].any()]:
            yield Note(
                f"{quantity}s_disagree",
                f"Within {_PLAUSIBLE} of the winner, these differ from it by over {_DIFFERENT:.0%}"
                f" in a {quantity}: {listed(differing)}. {advice}",
            )
    weighty = np.flatnonzero(weights > NEGLIGIBLE).tolist()
    estimated = {k: np.isfinite(each[k].estimates) for k in weighty}
    no_value = [k for k in estimated if not estimated[k].all()]
    no_error = [k for k in estimated if (estimated[k] & ~np.isfinite(each[k].errors)).any()]
    for code, lacking, text in (
        ("no_average", no_value, "An average is null where these have no finite prediction"),
        ("no_std_error", no_error, "An average has no standard error where these have none"),
    ):
        if lacking:
            named = listed([quoted(names[k]) for k in lacking])
            yield Note(code, f"{text}: {named}. See each candidate's own predictions.")


def averaged_parameters(outcomes: Sequence[ScoredModel], weights: Array) -> list[Answer]:
    """Average the coefficients of one candidate's subsets, with absent terms as 0 and without."""
    weights = np.nan_to_num(weights)
    if not weights.sum() > 0:
        return []
    weights, family = weights / weights.sum(), outcomes[0].candidate.family
    first, places = family.parameters[0].name, defaultdict[str, dict[int, int]](dict)
    for k, outcome in enumerate(outcomes):
        for place, estimate in enumerate(outcome.estimates):
            if estimate.name == first and estimate.component is None:
                places[estimate.term or "(Intercept)"][k] = place
    found = []
    for term, having in places.items():
        share = float(weights[list(having)].sum())
        counted = [k for k in having if weights[k] > NO_WEIGHT * share]
        each = [_coefficient(outcomes[k], having[k]) for k in counted]
        if not each:
            continue
        zero = each[0].curves and replace(
            each[0].curves, values=np.zeros_like(each[0].curves.values)
        )
        absent = Predictions(np.zeros(1), np.zeros(1), zero.ends if zero else None, zero)
        full = averaged([*each, absent], np.append(weights[counted], max(1 - share, 0)))
        given = averaged(each, weights[counted] / share)
        about = {"family": family.name, "name": first, "term": term, "weight": share}
        found.append(about | cells(full)[0] | {"conditional": cells(given)[0]})
    return sorted(found, key=lambda row: -row["weight"])


def _coefficient(outcome: ScoredModel, place: int) -> Predictions:
    """Return one estimate on the link scale, on which a constant is a formula's intercept."""
    estimate, candidate = outcome.estimates[place], outcome.candidate
    value, error = np.array([estimate.estimate]), np.array([estimate.jackknife_std_error])
    every = outcome.intervals.curves if outcome.intervals else None
    curves = every[slice(place, place + 1),] if every else None
    if estimate.term is None:
        link = candidate.link or candidate.family.parameters[0].link
        value, error = link.forward(value), error * np.abs(link.slope(value))
        if curves:
            order = np.argsort(link.forward(curves.values[:, 0]))
            slopes = curves.slopes * np.abs(link.slope(curves.values))
            curves = replace(
                curves, values=link.forward(curves.values)[order], slopes=slopes[order]
            )
    return Predictions(value, error, curves.ends if curves else None, curves)
