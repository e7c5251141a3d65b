"""Score the candidates on the caller's data and select one. Each candidate is a chunk."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from jackfit.core.candidate import Candidate, check_support
from jackfit.core.comparison import Comparison
from jackfit.core.notes import Note
from jackfit.core.observations import Observations
from jackfit.core.outcome import Failure, Outcome, outcome
from jackfit.errors import InvalidInput, Unfittable
from jackfit.limits import Limits
from jackfit.operations.answers import failed_model, scored_models
from jackfit.operations.candidates import (
    CandidateReader,
    checked_width,
    columns_read,
    criteria_of,
)
from jackfit.operations.costs import seconds
from jackfit.operations.observations import observe
from jackfit.schemas.candidates import Model
from jackfit.schemas.selections import Selection, SelectionRequest, Skipped
from jackfit.tables.columns import Table, TypedColumn


@dataclass(frozen=True)
class SelectionPlan:
    data: Observations
    candidates: list[Candidate]
    costs: list[float]
    criteria: list[str]
    select_by: str
    tolerance: float
    response: str
    dropped: int
    skipped: list[Skipped]
    notes: list[Note]

    @property
    def units(self) -> list[int]:
        return [1] * len(self.candidates)

    def run(self, chunk: int) -> Outcome | Failure:
        return outcome(self.candidates[chunk], self.data, self.criteria, self.tolerance)

    def merge(self, results: Iterable[Outcome | Failure]) -> Selection:
        by_name = sorted(results, key=lambda result: result.candidate.name)
        fitted = [result for result in by_name if isinstance(result, Outcome)]
        failed = [result for result in by_name if isinstance(result, Failure)]
        comparison = Comparison(fitted, self.data, self.criteria, self.select_by)
        winners = {
            criterion: fitted[k].candidate.name if k >= 0 else None
            for criterion, k in zip(self.criteria, comparison.winners, strict=True)
        }
        return Selection.model_validate(
            {
                "n": self.data.n,
                "dropped_rows": self.dropped,
                "response": self.response,
                "select_by": self.select_by,
                "selected": winners[self.select_by],
                "winners": winners,
                "models": scored_models(comparison)
                + [failed_model(f, self.criteria) for f in failed],
                "skipped": self.skipped,
                "warnings": [vars(note) for note in (*self.notes, *comparison.notes())],
            }
        )


def plan(request: SelectionRequest, table: Table, limits: Limits) -> SelectionPlan:
    criteria = criteria_of(request, request.select_by)
    reader = CandidateReader(dict.fromkeys(table.names), request.formula, limits)
    response = reader.response(request.response, request.models or [])
    if response is None:
        if len(table.names) > 1:
            raise InvalidInput("Name the column to model: the data have several.", "/response")
        response = table.names[0]
    column = table.usable(response, as_labels=False)
    entries = reader.entries(request.models or _default_models(column), response, {response})
    families = {entry.candidate.family.name: entry.candidate.family for entry in entries}
    observed = observe(
        table, response, column, columns_read(entries), set(families) == {"binomial"}
    )
    if len({family.support.discrete for family in families.values()}) > 1:
        detail = "Count and continuous candidates do not compare: send one kind."
        raise InvalidInput(detail, "/models")
    data, candidates, costs, skipped = observed.data, [], [], []
    for entry in entries:
        candidate = entry.candidate
        try:
            if entry.in_set:
                check_support(candidate, data)
        except Unfittable as error:
            family = candidate.family.name
            skipped.append(Skipped(name=candidate.name, family=family, reason=str(error)))
            continue
        width = checked_width(entry, data, limits)
        candidates.append(candidate)
        costs.append(seconds(candidate, width, data.y.shape[1], request.tolerance))
    return SelectionPlan(
        data,
        candidates,
        costs,
        criteria,
        request.select_by.lower(),
        request.tolerance,
        response,
        observed.dropped,
        skipped,
        observed.notes,
    )


def _default_models(response: TypedColumn) -> list[Model]:
    if response.numbers is None:
        return ["binomial"]
    y = response.numbers[~response.missing]
    if ((y == 0) | (y == 1)).all():
        return ["binomial"]
    if ((y >= 0) & (y <= 10_000) & (y == np.floor(y))).all():
        raise InvalidInput(
            "The response holds whole numbers: ask for counts or continuous.", "/models"
        )
    return ["continuous"]
