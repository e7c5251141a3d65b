"""Predict from a fit that the caller kept. Nothing is fitted, and a chunk is a candidate."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from jackfit.core.inference.estimated import Estimated
from jackfit.core.inference.intervals import Confidence
from jackfit.core.inference.predict import Predictions, averaged, predict_kept
from jackfit.core.inference.quantities import NewData
from jackfit.errors import Note
from jackfit.limits import Limits
from jackfit.operations.answers import Answer, predicted
from jackfit.operations.averages import doubts
from jackfit.operations.figures.context import NotingDates, of_kept_fit
from jackfit.operations.keeping import example_row, restored
from jackfit.operations.predicting import Columns, question
from jackfit.operations.reader import Reader
from jackfit.schemas.selections import PredictionRequest
from jackfit.tables.columns import Table

_SECONDS_PER_CELL = 2e-7


@dataclass(frozen=True)
class PredictionPlan:
    names: list[str]
    weights: list[float]
    models: list[Estimated]
    question: NewData
    confidence: Confidence | None
    truncated: bool
    notes: list[Note]
    figures: Answer
    resampling_seconds = 0.0

    @property
    def costs(self) -> list[float]:
        cells = np.prod(self.question.shape)
        return [2e-4 + _SECONDS_PER_CELL * cells * (each.theta.size + 10) for each in self.models]

    @property
    def units(self) -> list[int]:
        return [1] * len(self.models)

    @np.errstate(all="ignore")
    def run(self, chunk: int) -> tuple[int, Predictions]:
        return chunk, predict_kept(self.models[chunk], self.question, self.confidence)

    @np.errstate(all="ignore")
    def average(self, each: list[Predictions]) -> Predictions:
        return averaged(each, np.array(self.weights))

    def merge(
        self, results: Iterable[tuple[int, Predictions]], drawn: bool
    ) -> tuple[Answer, Answer]:
        each = [found for _, found in sorted(results, key=lambda result: result[0])]
        weights, spread = np.array(self.weights), self.models[0].extent / 4
        warnings = [*self.notes, *doubts(self.names, each, weights, self.question, spread)]
        models = [
            {
                "name": name,
                "weight": weight,
                "predictions": predicted(found, self.question, self.truncated),
                "warnings": [vars(note) for note in found.notes],
            }
            for name, weight, found in zip(self.names, self.weights, each, strict=True)
        ]
        return {
            "predictions": predicted(self.average(each), self.question, self.truncated),
            "models": models,
            "warnings": [vars(note) for note in warnings],
        }, self.figures if drawn else {}


def plan(request: PredictionRequest, table: Table | None, limits: Limits) -> PredictionPlan:
    fit = request.fit
    limits.check("max_candidates", len(fit.models), "candidates", "/fit/models")
    limits.check("max_columns", len(fit.columns), "columns", "/fit/columns")
    reader = Reader(dict.fromkeys([*fit.columns, fit.response, "response"]), None, limits)
    candidates, models = zip(
        *(restored(fit, k, reader) for k in range(len(fit.models))), strict=True
    )
    derived = {text: reader.parsed(text, "/fit/derived") for text in fit.derived}
    columns = Columns(
        example_row(fit),
        derived,
        fit.truncation,
        fit.series,
        fit.response,
        candidates,
        fit.categories,
        fit.in_words,
    )
    noting = NotingDates(table) if table else None
    asked = question(request, request.intervals, columns, noting, limits, "")
    for candidate, each in zip(candidates, models, strict=True):
        columns.check(asked, [candidate], each.model.learnt, limits, "/data")
    families = (candidate.family.name for candidate in candidates)
    return PredictionPlan(
        [kept.name for kept in fit.models],
        [kept.weight for kept in fit.models],
        list(models),
        asked,
        Confidence(request.intervals, len(models) > 1) if request.intervals else None,
        fit.truncation is not None,
        list(table.notes) if table else [],
        of_kept_fit(request, families, asked, noting.dates if noting else ()),
    )
