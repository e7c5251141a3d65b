"""The core's results in the shape of the API's answers."""

from math import isfinite
from typing import Any

import numpy as np

from jackfit.core.comparison import Comparison
from jackfit.core.observations import Observations
from jackfit.core.outcome import Failure


def finite(value: float) -> float | None:
    return value if isfinite(value) else None


def scored_models(comparison: Comparison) -> list[dict[str, Any]]:
    tables = {
        "scores": comparison.totals.tolist(),
        "deltas": comparison.deltas.tolist(),
        "weights": comparison.weights.tolist(),
    }
    models = []
    for k in comparison.order():
        outcome = comparison.outcomes[k]
        model = {
            "name": outcome.candidate.name,
            "family": outcome.candidate.family.name,
            "status": "ok",
            "n_parameters": outcome.size,
            "log_likelihood": outcome.log_likelihood,
            "parameters": [
                {
                    "name": e.name,
                    "term": e.term,
                    "component": e.component,
                    "estimate": finite(e.estimate),
                    "std_error": finite(e.std_error),
                    "jackknife_std_error": finite(e.jackknife_std_error),
                }
                for e in outcome.estimates
            ],
            "accuracy": {"refitted": outcome.refitted, "error_estimate": outcome.error},
            "warnings": [vars(note) for note in outcome.notes],
        }
        for field, table in tables.items():
            model[field] = dict(zip(comparison.criteria, map(finite, table[k]), strict=True))
        models.append(model)
    return models


def failed_model(failure: Failure, criteria: list[str]) -> dict[str, Any]:
    nothing = dict.fromkeys(criteria)
    return {
        "name": failure.candidate.name,
        "family": failure.candidate.family.name,
        "status": "failed",
        "reason": failure.reason,
        **dict.fromkeys(("scores", "deltas", "weights"), nothing),
    }


def row_kinds(data: Observations) -> dict[str, int] | None:
    if data.censoring is None:
        return None
    lower, upper = (end[0] for end in data.censoring)
    kinds = {"exact": lower == upper, "right": np.isinf(upper), "left": np.isinf(lower)}
    kinds["interval"] = ~(kinds["exact"] | kinds["right"] | kinds["left"])
    weights = 1 if data.weights is None else data.weights[0]
    return {kind: int((rows * weights).sum()) for kind, rows in kinds.items()}
