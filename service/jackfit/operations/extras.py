"""The parts of a selection's answer that come on request. Each adds to the answer in place."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

import numpy as np

from jackfit.core.inference.goodness_of_fit import p_value, why_no_p_value
from jackfit.core.inference.predict import NO_WEIGHT, averaged
from jackfit.core.inference.quantities import NewData
from jackfit.core.model.data import Observations
from jackfit.core.numerics.arrays import Indices
from jackfit.core.selection.comparison import Comparison
from jackfit.core.selection.flips import winners_without
from jackfit.core.selection.scoring import ScoredModel
from jackfit.errors import Note, quoted
from jackfit.operations.answers import Answer, predicted
from jackfit.operations.averages import averaged_parameters, doubts
from jackfit.operations.candidates import Entry
from jackfit.operations.keeping import FORMAT, kept_model
from jackfit.operations.observations import Observed

_MOST_INFLUENTIAL = 10
_MOST_FLIPS = 1000
_POOR_FIT = 0.01
_TIED = 0.8  # distinct values per row, below which rounding may show


@dataclass(frozen=True)
class Extras:
    answer: Answer
    models: dict[
        int, Answer
    ]  # those that are shown, by their places among the comparison's outcomes
    comparison: Comparison
    observed: Observed

    def warn(self, note: Note) -> None:
        self.answer["warnings"].append(vars(note))

    def _named(self, units: Indices) -> Iterator[tuple[int, Answer]]:
        """List each of the caller's rows, or each group, that these units stand for."""
        observed, groups = self.observed, self.observed.data.groups
        for unit in units.tolist():
            if groups:
                yield unit, {"row": None, "group": groups.levels[unit]}
            else:
                rows = observed.kept[observed.rows == unit]
                yield from ((unit, {"row": int(row), "group": None}) for row in rows)

    def influence(self) -> None:
        outcomes = self.comparison.outcomes
        for k, model in self.models.items():
            outcome = self.comparison.outcomes[k]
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
            "rows": None if groups else observed.kept,
            "groups": groups and groups.levels,
        }
        for k, model in self.models.items():
            outcome = self.comparison.outcomes[k]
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
        value, count = p_value(
            winner.candidate, winner.model(data), winner.theta, winner.goodness.statistics[2], seed
        )
        if count < 20:
            self.warn(
                Note("no_p_value", "The fit has no p-value: hardly any resample had a maximum.")
            )
            return
        goodness = self.models[int(self.comparison.winners[self.comparison.chosen_by])][
            "goodness_of_fit"
        ]
        goodness.update(p_value=value, resamples=count)
        if value <= max(_POOR_FIT, 1 / (count + 1)):
            self.warn(
                Note(
                    "poor_fit",
                    f"Even the winner, {quoted(winner.candidate.name)}, fits badly"
                    " (Anderson-Darling"
                    f" p = {value:.2g}). Look at its QQ plot, and try other candidates."
                    + _rounding_hint(data, winner),
                )
            )

    def predictions(self, question: NewData) -> None:
        comparison, truncated = self.comparison, self.observed.data.truncation is not None
        each = [outcome.predictions for outcome in comparison.outcomes if outcome.predictions]
        for k, model in self.models.items():
            model["predictions"] = predicted(each[k], question, truncated)
        if comparison.selected is None:
            return
        weights = comparison.weights[:, comparison.chosen_by]
        self.answer["predictions"] = predicted(averaged(each, weights), question, truncated)
        names = [outcome.candidate.name for outcome in comparison.outcomes]
        for note in doubts(names, each, weights, question, comparison.data.y.std()):
            self.warn(note)

    def subsets(self, entries: Mapping[str, Entry]) -> None:
        outcomes, kinds = self.comparison.outcomes, defaultdict(list)
        for k, outcome in enumerate(outcomes):
            if (entry := entries[outcome.candidate.name]).is_subset:
                kinds[entry.place, outcome.candidate.family.name].append(k)
        weights = self.comparison.weights[:, self.comparison.chosen_by]
        self.answer["term_weights"] = self.comparison.term_weights()
        self.answer["averaged_parameters"] = [
            row
            for index in kinds.values()
            for row in averaged_parameters([outcomes[k] for k in index], weights[index])
        ]

    def fit(self, entries: Mapping[str, Entry], derived: Collection[str]) -> None:
        comparison, data = self.comparison, self.observed.data
        weights = comparison.weights[:, comparison.chosen_by]
        models, read = [], set[str]()
        for k in (k for k in comparison.order if weights[k] > NO_WEIGHT):
            outcome = comparison.outcomes[k]
            models.append(
                kept_model(outcome, entries[outcome.candidate.name].spec, float(weights[k]))
            )
            read |= {name for name, _ in outcome.candidate.columns()}
        columns = {name: getattr(data.frame[name], "levels", None) for name in sorted(read)}
        self.answer["fit"] = None
        if models:
            self.answer["fit"] = {
                "format": FORMAT,
                "response": self.answer["response"],
                "select_by": comparison.select_by,
                "columns": columns,
                "derived": [name for name in derived if name in columns],
                "resolution": data.resolution,
                "truncation": self.observed.truncated_at,
                "categories": self.observed.categories,
                "in_words": len(data.categories) > 2,
                "series": self.observed.end and self.observed.end.model_dump(),
                "models": models,
            }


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
