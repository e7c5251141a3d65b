"""The core's results in the shape of schemas.selections.Selection.

They are plain dicts, as a thousand candidates through pydantic take longer than their fits. The
JSON writer turns a number that is not finite into null.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from jackfit.core.inference.predict import NewData, Predictions
from jackfit.core.model.data import Observations
from jackfit.core.selection.comparison import Comparison
from jackfit.core.selection.scoring import Failure, ScoredModel

Answer = dict[str, Any]
_TABLES = ("scores", "deltas", "delta_std_errors", "weights")


def scored_models(comparison: Comparison) -> list[Answer]:
    """In the order of the comparison's outcomes."""
    tables = (comparison.totals, comparison.deltas, comparison.delta_errors, comparison.weights)
    rows = zip(comparison.outcomes, *(table.tolist() for table in tables), strict=True)
    return [_scored(outcome, comparison.criteria, own) for outcome, *own in rows]


def _scored(outcome: ScoredModel, criteria: list[str], rows: Sequence[list[float]]) -> Answer:
    model: Answer = {
        "name": outcome.candidate.name,
        "family": outcome.candidate.family.name,
        "status": "ok",
        "reason": None,
        "n_parameters": outcome.size,
        "log_likelihood": outcome.log_likelihood,
        "parameters": [estimate._asdict() for estimate in outcome.estimates],
        **{
            field: dict(zip(criteria, row, strict=True))
            for field, row in zip(_TABLES, rows, strict=True)
        },
        "accuracy": {"refitted": outcome.refitted, "error_estimate": outcome.error},
        "scipy": outcome.scipy and {"name": outcome.scipy[0], "arguments": outcome.scipy[1]},
        "warnings": [vars(note) for note in outcome.notes],
    }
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


def predicted(found: Predictions, question: NewData, truncated: bool) -> Answer:
    rows, count = [], len(question.quantiles)
    for estimates, errors in zip(found.estimates.T.tolist(), found.errors.T.tolist(), strict=True):
        mean, *rest = (
            {"estimate": e, "std_error": s} for e, s in zip(estimates, errors, strict=True)
        )
        rows.append(
            {
                "mean": mean,
                "quantiles": [
                    {"probability": p, **own}
                    for p, own in zip(question.quantiles, rest[:count], strict=True)
                ],
                "exceedances": [
                    {"threshold": t, **own}
                    for t, own in zip(question.exceedances, rest[count:], strict=True)
                ],
            }
        )
    return {"conditional": question.window is not None if truncated else None, "rows": rows}
