"""The core's results in the shape of schemas.selections.Selection.

They are plain dicts, as a thousand candidates through pydantic take longer than their fits. The
JSON writer turns a number that is not finite into null.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from jackfit.core.inference.predict import Predictions
from jackfit.core.inference.quantities import NewData
from jackfit.core.model.data import Observations
from jackfit.core.selection.comparison import Comparison
from jackfit.core.selection.scoring import Failure, ScoredModel
from jackfit.schemas.tabular import ARGUMENTS

Answer = dict[str, Any]
_CELL = ("estimate", "std_error", "lower", "upper")
_TABLES = ("scores", "deltas", "delta_std_errors", "weights")


def scored_models(comparison: Comparison, shown: list[int]) -> dict[int, Answer]:
    """Return the answers of some of the comparison's outcomes, by their places in it."""
    tables = (comparison.totals, comparison.deltas, comparison.delta_errors, comparison.weights)
    rows = zip(shown, *(table[shown].tolist() for table in tables), strict=True)
    return {k: _scored(comparison.outcomes[k], comparison.criteria, row) for k, *row in rows}


def _scored(outcome: ScoredModel, criteria: list[str], rows: Sequence[list[float]]) -> Answer:
    model: Answer = {
        "name": outcome.candidate.name,
        "family": outcome.candidate.family.name,
        "status": "ok",
        "reason": None,
        "n_parameters": outcome.size,
        "log_likelihood": outcome.log_likelihood,
        "parameters": [
            {
                "name": name,
                "term": term,
                "component": component,
                "estimate": estimate,
                "std_error": error,
                "jackknife_std_error": by_jackknife,
            }
            for name, term, component, estimate, error, by_jackknife in outcome.estimates
        ],
        **{
            field: dict(zip(criteria, row, strict=True))
            for field, row in zip(_TABLES, rows, strict=True)
        },
        "accuracy": {"refitted": outcome.refitted, "error_estimate": outcome.error},
        "scipy": outcome.scipy and {"name": outcome.scipy[0], "arguments": outcome.scipy[1]},
        "warnings": [vars(note) for note in outcome.notes],
    }
    if outcome.intervals and (ends := outcome.intervals.ends) is not None:
        for parameter, (lower, upper) in zip(model["parameters"], ends.T.tolist(), strict=True):
            parameter.update(lower=lower, upper=upper)
    if outcome.effects:
        model["random_effects"] = [effect._asdict() for effect in outcome.effects]
    if resampled := {name: own for name, own in outcome.corrections.items() if name != "jic2"}:
        model["bootstrap"] = {
            name: {"monte_carlo_error": own.error.item(), "failed_resamples": own.failed.item()}
            for name, own in resampled.items()
        }
    if fit := outcome.goodness:
        model["goodness_of_fit"] = {
            **statistics(fit.statistics.tolist()),
            "qq": {"expected": fit.expected.tolist(), "observed": fit.observed.tolist()},
            "p_value": None,
            "resamples": None,
        }
    return model


def statistics(values: list[float]) -> dict[str, float]:
    return dict(
        zip(("kolmogorov_smirnov", "cramer_von_mises", "anderson_darling"), values, strict=True)
    )


def failed_model(failure: Failure, criteria: list[str]) -> Answer:
    return {
        "name": failure.candidate.name,
        "family": failure.candidate.family.name,
        "status": "failed",
        "reason": failure.reason,
        **dict.fromkeys(("n_parameters", "log_likelihood", "accuracy", "scipy")),
        **dict.fromkeys(_TABLES, dict.fromkeys(criteria)),
        "parameters": [],
        "warnings": [],
    }


def row_kinds(data: Observations) -> dict[str, int] | None:
    if data.censoring is None:
        return None
    lower, upper = (end[0] for end in data.censoring)
    kinds = {"exact": lower == upper, "right": np.isinf(upper), "left": np.isinf(lower)}
    kinds["interval"] = ~(kinds["exact"] | kinds["right"] | kinds["left"])
    weights = 1 if data.weights is None else data.weights[0]
    return {kind: int((rows * weights).sum()) for kind, rows in kinds.items()}


def cells(found: Predictions) -> list[Answer]:
    """Return each cell of a table, in the order in which it lies in memory."""
    parts = [found.estimates, found.errors, *(() if found.ends is None else found.ends)]
    columns = zip(*(part.ravel().tolist() for part in parts), strict=True)
    return [dict(zip(_CELL, numbers, strict=False)) for numbers in columns]


def predicted(found: Predictions, question: NewData, truncated: bool) -> Answer:
    every, width = cells(found), question.shape[1]
    rows: list[Answer] = [
        {"mean": mean, "quantiles": [], "exceedances": []} for mean in every[:width]
    ]
    for row in rows if question.in_words else ():
        row["mean"] = dict.fromkeys(row["mean"])
    for k, quantity in enumerate(question.quantities[1:], 1):
        label: Answer = {ARGUMENTS[quantity.kind]: quantity.argument}
        label |= {"for": quantity.label} if quantity.label else {}
        if quantity.kind == "probabilities":
            label = {"level": quantity.label}
        for row, cell in zip(rows, every[k * width : (k + 1) * width], strict=True):
            row.setdefault(quantity.kind, []).append(label | cell)
    conditional = question.window is not None if truncated else None
    answer = {"conditional": conditional, "rows": rows[: question.count]}
    if question.contrasts:
        answer["contrasts"] = [
            {"rows": [c.first + 1, c.second + 1], "type": "ratio" if c.is_ratio else "difference"}
            | row
            for c, row in zip(question.contrasts, rows[question.count :], strict=True)
        ]
    return answer
