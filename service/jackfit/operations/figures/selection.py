"""The figures of a selection. Each kind of model gets the plots that its field reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jackfit.core.inference.quantities import NewData
from jackfit.core.model.data import Observations
from jackfit.core.selection.scoring import ScoredModel
from jackfit.operations.answers import Answer
from jackfit.operations.figures import distributions, residuals, survival
from jackfit.operations.figures.attempts import attempted
from jackfit.operations.figures.classes import Classes
from jackfit.operations.figures.context import Context, new_rows
from jackfit.operations.figures.drawn import DEFAULT_LEVEL, Drawn, is_unevenly_truncated
from jackfit.operations.figures.predictors import predictors_of, trials_of
from jackfit.operations.figures.regression import Regression
from jackfit.operations.figures.scales import scales
from jackfit.operations.observations import Observed
from jackfit.schemas.tabular import MOST_ESTIMATED

_DRAWN = 4
_INFLUENTIAL = 10


@dataclass(frozen=True)
class Figures:
    ranked: Sequence[ScoredModel]  # the winner first; empty if there is none
    observed: Observed
    context: Context
    question: NewData | None

    def every(self, candidates: int) -> Answer:
        """Return all the figures of a selection among so many candidates."""
        found: Answer = {"about": self.context.about | {"candidates": candidates}}
        makers = {"new_rows": self._new_rows}
        if not self.ranked:
            return found | attempted(makers)
        return found | attempted(
            {
                **makers,
                "scales": self._scales,
                "history": lambda: self.context.history,
                "fit": self._fit,
                "fitted": self._fitted,
                "effects": self._effects,
                "returns": self._return_levels,
                "probability": self._probability_plot,
                "qq": self._qq,
                "residuals": self._about_residuals,
                "autocorrelations": self._autocorrelations,
                "random_effects": lambda: residuals.random_effects(self._shown[0]),
                "influence": self._influence,
            }
        )

    def main(self) -> Answer:
        """Return only the winner over the data, as for one series of many."""
        if self.context.history:
            return {"history": self.context.history}
        return attempted({"fit": self._fit}) if self.ranked else {}

    @property
    def _data(self) -> Observations:
        return self.observed.data

    @cached_property
    def _shown(self) -> list[Drawn]:
        level = self.context.about["level"] or DEFAULT_LEVEL
        return [Drawn(outcome, self._data, level) for outcome in self.ranked[:_DRAWN]]

    @cached_property
    def _has_predictors(self) -> bool:
        return any(map(predictors_of, self._shown))

    @cached_property
    def _is_partly_seen(self) -> bool:
        censored = self._data.censoring and np.less(*self._data.censoring).any()
        return bool(censored) or is_unevenly_truncated(self._data)

    @cached_property
    def _regression(self) -> Regression:
        return Regression(self._data, self._shown, self.context.dates)

    @cached_property
    def _classes(self) -> Classes | None:
        """Return the response as categories, if the winner takes it so."""
        winner, categories = self._shown[0], self.observed.categories
        is_binary = winner.model.family.name == "binomial" and self._data.y.max() <= 1
        if (
            is_binary
            and not trials_of(winner)
            and winner.outcome.candidate.fixed.get("size", 1) == 1
        ):
            return Classes(self._regression, categories or {"0": 0, "1": 1})
        is_categorical = winner.model.family.name in ("ordinal", "multinomial")
        return Classes(self._regression, categories) if is_categorical else None

    @cached_property
    def _curves(self) -> Answer | None:
        return self._regression.curves() if self._has_predictors and not self._classes else None

    def _new_rows(self) -> Answer | None:
        if self.question is None:
            return None
        return new_rows(self.question, self.observed.end, self.context.dates)

    def _scales(self) -> Mapping[str, Answer]:
        candidates = (outcome.candidate for outcome in self.ranked[:MOST_ESTIMATED])
        return {candidate.name: scales(candidate, self._data) for candidate in candidates}

    def _fit(self) -> Answer | None:
        """Return the main plot of the fit over the data."""
        if self._classes:
            return self._classes.calibration()
        if self._is_partly_seen:
            return survival.survival(self._data, self._shown)
        if found := self._curves or (self._has_predictors and self._regression.fitted()):
            return found
        alone = [each for each in self._shown if not predictors_of(each)]
        return distributions.densities(self._data, alone) if alone else None

    def _fitted(self) -> Answer | None:
        """Return the rows themselves, where the main plot is a survival curve."""
        return self._curves if self._is_partly_seen else None

    def _effects(self) -> Answer | None:
        if self._curves:
            return None
        return self._regression.effects(self._classes.effect if self._classes else None)

    def _return_levels(self) -> Answer | None:
        if self._is_partly_seen:
            return None
        return distributions.return_levels(self._data, self._shown, self.question)

    @property
    def _has_probability_plot(self) -> bool:
        in_steps = self._shown[0].model.family.support.discrete
        return self._is_partly_seen and not self._has_predictors and not in_steps

    def _probability_plot(self) -> Answer | None:
        if not self._has_probability_plot:
            return None
        return survival.probability_plot(self._data, self._shown)

    def _qq(self) -> list[list[object]] | None:
        if self._classes or self._has_probability_plot:  # a class's residual is mostly noise
            return None
        return [[each.name, *residuals.qq(each)] for each in self._shown]

    def _about_residuals(self) -> Answer:
        supports = [each.model.family.support for each in self._shown]
        in_steps = self._data.resolution or any(support.holds_lower for support in supports)
        return {
            "randomised": bool(in_steps) and not self._data.censoring,
            "sampled": self._data.n > min(map(residuals.most_residuals, self._shown)),
        }

    def _autocorrelations(self) -> Answer | None:
        is_unordered = self._shown[0].model.family.name == "multinomial"
        return None if is_unordered else residuals.autocorrelations(self._shown[0])

    def _influence(self) -> list[list[object]] | None:
        if np.isnan(gain := self.ranked[0].gain).all():  # no deletions were asked for
            return None
        top = np.argsort(-np.nan_to_num(gain, neginf=0))[:_INFLUENTIAL].tolist()
        return [[self._data.unit_name(unit), float(gain[unit])] for unit in top]
