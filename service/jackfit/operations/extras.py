"""The parts of a selection's answer that come on request. Each adds to the answer in place."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from jackfit.core.inference.goodness_of_fit import p_values, why_no_p_value
from jackfit.core.inference.predict import NEGLIGIBLE, NewData, Predictions, averaged
from jackfit.core.model.data import Observations
from jackfit.core.numerics.arrays import Indices
from jackfit.core.selection.comparison import Comparison
from jackfit.core.selection.flips import winners_without
from jackfit.core.selection.scoring import ScoredModel
from jackfit.errors import Note, listed, quoted
from jackfit.operations.answers import Answer, predicted
from jackfit.operations.observations import Observed

_MOST_INFLUENTIAL = 10
_MOST_FLIPS = 1000
_POOR_FIT = 0.01
_TIED = 0.8  # distinct values per row, below which rounding may show
_PLAUSIBLE = 10  # a delta
_DIFFERENT = 0.1


@dataclass(frozen=True)
class Extras:
    answer: Answer
    models: list[Answer]  # in the order of the comparison's outcomes
    comparison: Comparison
    observed: Observed

    def warn(self, note: Note) -> None:
        self.answer["warnings"].append(vars(note))

    def _named(self, units: Indices) -> Iterator[tuple[int, Answer]]:
        """Each of the caller's rows, or each group, that these units stand for."""
        observed, groups = self.observed, self.observed.data.groups
        for unit in units.tolist():
            if groups:
                yield unit, {"row": None, "group": groups.levels[unit]}
            else:
                rows = observed.kept[observed.rows == unit]
                yield from ((unit, {"row": int(row) + 1, "group": None}) for row in rows)

    def influence(self) -> None:
        outcomes = self.comparison.outcomes
        for model, outcome in zip(self.models, outcomes, strict=True):
            gain = np.where(np.isfinite(outcome.gain), outcome.gain, np.inf)
            count = min(_MOST_INFLUENTIAL, len(gain))
            top = np.argpartition(-gain, count - 1)[:count]
            named = islice(
                self._named(top[np.argsort(-gain[top], kind="stable")]), _MOST_INFLUENTIAL
            )
            model["influence"] = [{**name, "d": float(gain[unit])} for unit, name in named]
        self.answer["influence"] = {}
        for criterion in ("aic", "bic") if outcomes else ():
            winner, without = winners_without(self.comparison, criterion)
            flips = np.flatnonzero((without != winner) & (without >= 0))
            named = islice(self._named(flips), _MOST_FLIPS)
            rows = [
                {**name, "winner": outcomes[without[unit]].candidate.name} for unit, name in named
            ]
            self.answer["influence"][criterion] = sorted(rows, key=lambda row: row["row"] or 0)

    def pointwise(self) -> None:
        observed, groups = self.observed, self.observed.data.groups
        index = slice(None) if groups else observed.rows
        self.answer["pointwise"] = {
            "rows": None if groups else observed.kept + 1,
            "groups": groups and groups.levels,
        }
        for model, outcome in zip(self.models, self.comparison.outcomes, strict=True):
            model["pointwise"] = {
                "log_likelihood": outcome.contributions["deviance"][index] / -2,
                "d": np.ascontiguousarray(outcome.gain[index]),
                "held_out": outcome.contributions["held_out"][index] / -2,
            }

    def p_value(self, seed: int) -> None:
        data, winner = self.observed.data, self.comparison.selected
        if winner is None or winner.goodness is None:
            return
        if cause := why_no_p_value(data):
            self.warn(Note("no_p_value", f"The fit has no p-value: {cause}."))
            return
        values, count = p_values(
            winner.candidate, winner.model(data), winner.theta, winner.goodness.statistics, seed
        )
        if count < 20:
            self.warn(
                Note("no_p_value", "The fit has no p-value: hardly any resample had a maximum.")
            )
            return
        own = self.models[self.comparison.winners[self.comparison.chosen_by]]["goodness_of_fit"]
        own.update(p_value=float(values[2]), resamples=count)
        if values[2] <= max(_POOR_FIT, 1 / (count + 1)):
            self.warn(
                Note(
                    "poor_fit",
                    f"Even the winner, {quoted(winner.candidate.name)}, fits badly"
                    " (Anderson-Darling"
                    f" p = {values[2]:.2g}). Look at its QQ plot, and try other candidates."
                    + _rounding_hint(data, winner),
                )
            )

    def predictions(self, question: NewData) -> None:
        comparison, truncated = self.comparison, self.observed.data.truncation is not None
        each = [outcome.predictions for outcome in comparison.outcomes if outcome.predictions]
        for model, own in zip(self.models, each, strict=True):
            model["predictions"] = predicted(own, question, truncated)
        if (winner := comparison.selected) is None or winner.predictions is None:
            return
        weights = comparison.weights[:, comparison.chosen_by]
        self.answer["predictions"] = predicted(averaged(each, weights), question, truncated)
        for note in (*_disagreements(comparison, each, question), *_nulls(comparison, each)):
            self.warn(note)


def _rounding_hint(data: Observations, winner: ScoredModel) -> str:
    """Suggest a resolution if a continuous winner was tested on values with many ties."""
    values = np.unique(data.y)
    if data.resolution or winner.candidate.family.support.discrete or len(values) < 2:
        return ""
    step = np.diff(values).min()
    steps = (values - values[0]) / step
    if len(values) > _TIED * data.n or np.abs(steps - np.round(steps)).max() > 1e-3:
        return ""
    return (
        " The values look rounded, which alone can cause this: if they are, set resolution to"
        f" {step:.6g}."
    )


def _disagreements(
    comparison: Comparison, each: list[Predictions], question: NewData
) -> Iterator[Note]:
    """Warn where candidates that the data cannot rule out predict otherwise than the winner."""
    chosen = each[comparison.winners[comparison.chosen_by]].estimates
    plausible = np.flatnonzero(comparison.deltas[:, comparison.chosen_by] < _PLAUSIBLE)
    # A mean near zero is judged by the spread of the data instead.
    sizes = np.vstack([np.maximum(np.abs(chosen[0]), comparison.data.y.std()), np.abs(chosen[1:])])
    for code, quantity, asked, advice in (
        ("means_disagree", "mean", slice(1), "Their average hides that, so report the range."),
        (
            "quantiles_disagree",
            "quantile",
            slice(1, 1 + len(question.quantiles)),
            "The data say little about the far tail, and the penalty of bic and bjic favours light"
            " ones.",
        ),
    ):
        if differing := [
            quoted(comparison.outcomes[k].candidate.name)
            for k in plausible
            if (np.abs(each[k].estimates - chosen) > _DIFFERENT * sizes)[asked].any()
        ]:
            yield Note(
                code,
                f"Within {_PLAUSIBLE} of the winner, these differ from it by over {_DIFFERENT:.0%}"
                f" in a {quantity}: {listed(differing)}. {advice}",
            )


def _nulls(comparison: Comparison, each: list[Predictions]) -> Iterator[Note]:
    """Name the candidates that leave an average, or its standard error, null."""
    weighty = np.flatnonzero(comparison.weights[:, comparison.chosen_by] > NEGLIGIBLE)
    estimated = {k: np.isfinite(each[k].estimates) for k in weighty}
    no_value = [k for k in weighty if not estimated[k].all()]
    no_error = [k for k in weighty if (estimated[k] & ~np.isfinite(each[k].errors)).any()]
    for code, lacking, text in (
        ("no_average", no_value, "An average is null where these have no finite prediction"),
        ("no_std_error", no_error, "An average has no standard error where these have none"),
    ):
        if names := [quoted(comparison.outcomes[k].candidate.name) for k in lacking]:
            yield Note(code, f"{text}: {listed(names)}. See each candidate's own predictions.")
