"""Score the candidates on the caller's data and select one. Each candidate is a chunk."""

from collections.abc import Iterable
from dataclasses import dataclass

from jackfit.core.building import seen_response
from jackfit.core.candidate import Candidate
from jackfit.core.comparison import Comparison
from jackfit.core.notes import Note
from jackfit.core.observations import Observations
from jackfit.core.outcome import Failure, Outcome, outcome
from jackfit.errors import Unfittable
from jackfit.limits import Limits
from jackfit.operations.answers import failed_model, row_kinds, scored_models
from jackfit.operations.candidates import (
    checked_width,
    criteria_of,
    entries_of,
)
from jackfit.operations.costs import seconds
from jackfit.operations.observations import observe
from jackfit.operations.reader import Reader
from jackfit.operations.records import Record, read_record
from jackfit.schemas.candidates import Model
from jackfit.schemas.selections import Selection, SelectionRequest, Skipped
from jackfit.tables.columns import Table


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
                "n_groups": self.data.groups and len(self.data.groups.levels),
                "censoring": row_kinds(self.data),
                "resolution": self.data.resolution,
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
    reader = Reader(dict.fromkeys(table.names), request.formula, limits)
    record = read_record(request, table, reader)
    response = record.name
    entries = entries_of(
        reader, request.models or _default_models(record, request), response, record.columns
    )
    observed = observe(table, record, entries)
    data, candidates, costs, skipped = observed.data, [], [], []
    for entry in entries:
        candidate = entry.candidate
        try:
            if entry.in_set:
                seen_response(candidate, data)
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


def _default_models(record: Record, request: SelectionRequest) -> list[Model]:
    y = record.y[~record.missing]
    if request.resolution not in (None, 1) or not record.is_whole or (y < 0).any():
        return ["continuous"]
    return (
        ["binomial"]
        if (y <= 1).all() and not record.censoring
        else ["continuous", "counts"]
        if (y <= 10_000).all()
        else ["continuous"]
    )
