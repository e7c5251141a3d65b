"""Score the candidates on the caller's data and select one. A chunk is a candidate, or siblings."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain

from jackfit.core.inference.goodness_of_fit import resamples_for
from jackfit.core.inference.resampling import Resampling
from jackfit.core.model.candidate import Candidate
from jackfit.core.model.refusals import seen_response
from jackfit.core.selection.comparison import Comparison
from jackfit.core.selection.scoring import Failure, Options, ScoredModel, outcomes
from jackfit.errors import Unfittable
from jackfit.limits import Limits
from jackfit.operations import costs
from jackfit.operations.answers import Answer, failed_model, row_kinds, scored_models
from jackfit.operations.batches import batches
from jackfit.operations.candidates import Entry, checked_width, criteria_of, entries_of
from jackfit.operations.described import Described
from jackfit.operations.extras import Extras
from jackfit.operations.figures import figures
from jackfit.operations.observations import Observed, observe
from jackfit.operations.predicting import question
from jackfit.operations.reader import Reader
from jackfit.operations.records import Record, read_record
from jackfit.schemas.candidates import Model
from jackfit.schemas.selections import SelectionRequest
from jackfit.tables.columns import Table


@dataclass(frozen=True)
class SelectionPlan:
    observed: Observed
    chunks: list[list[Candidate]]
    costs: list[float]
    resampling_seconds: float
    wanted: Options
    select_by: str
    include: frozenset[str]
    response: str
    skipped: list[Answer]
    has_subsets: bool

    @property
    def units(self) -> list[int]:
        return [len(chunk) for chunk in self.chunks]

    def run(self, chunk: int) -> list[ScoredModel | Failure]:
        return outcomes(self.chunks[chunk], self.observed.data, self.wanted)

    def merge(
        self, results: Iterable[list[ScoredModel | Failure]], drawn: bool
    ) -> tuple[Answer, Answer]:
        data, criteria = self.observed.data, self.wanted.criteria
        by_name = sorted(chain.from_iterable(results), key=lambda result: result.candidate.name)
        fitted = [result for result in by_name if isinstance(result, ScoredModel)]
        failed = [result for result in by_name if isinstance(result, Failure)]
        names = [failure.candidate.name for failure in failed]
        comparison = Comparison(fitted, data, criteria, self.select_by)
        scored = scored_models(comparison)
        winners = {
            criterion: fitted[k].candidate.name if k >= 0 else None
            for criterion, k in zip(criteria, comparison.winners.tolist(), strict=True)
        }
        answer = {
            "n": data.n,
            "dropped_rows": self.observed.dropped,
            "response": self.response,
            "n_groups": data.groups and len(data.groups.levels),
            "censoring": row_kinds(data),
            "resolution": data.resolution,
            "select_by": self.select_by,
            "selected": winners[self.select_by],
            "winners": winners,
            "close_calls": [fitted[k].candidate.name for k in comparison.close_calls],
            "models": [scored[k] for k in comparison.order]
            + [failed_model(own, criteria) for own in failed],
            "skipped": self.skipped,
            "warnings": [vars(note) for note in (*self.observed.notes, *comparison.notes(names))],
        }
        extras = Extras(answer, scored, comparison, self.observed)
        if self.has_subsets:
            answer["term_weights"] = comparison.term_weights()
        if "influence" in self.include:
            extras.influence()
        if "pointwise" in self.include:
            extras.pointwise()
        if "goodness_of_fit" in self.include:
            extras.p_value(self.wanted.resampling.seed)
        if self.wanted.question:
            extras.predictions(self.wanted.question)
        return answer, figures(comparison) if drawn else {}


def plan(request: SelectionRequest, source: Table, limits: Limits) -> SelectionPlan:
    select_by = request.select_by or ("gjic" if request.groups else "bjic")
    criteria = criteria_of(request, select_by, grouped=bool(request.groups))
    include = frozenset(request.include)
    table = Described(source, request.levels)
    reader = Reader(dict.fromkeys(table.names), request.formula, limits)
    record = read_record(request, table, reader)
    entries = entries_of(
        reader, request.models or _default_models(record), record.name, record.columns
    )
    observed = observe(table, record, entries)
    data, rows = observed.data, observed.data.y.shape[1]
    entries, skipped = _within_support(entries, observed)
    widths = [checked_width(entry, data, limits) for entry in entries]
    if "pointwise" in include:
        limits.check(
            "max_design_cells",
            10 * len(observed.kept) * len(entries),
            "cells for pointwise values",
            "/include",
        )
    if "goodness_of_fit" in include:
        limits.check("max_rows", data.n, "observations for goodness_of_fit", "/include")
    limits.check("max_design_cells", rows * len(entries), "rows times candidates", "/models")
    wanted = Options(
        criteria,
        request.tolerance,
        Resampling(request.resamples, request.seed),
        "goodness_of_fit" in include,
        question(request.predict, observed, entries, table.derived, limits)
        if request.predict
        else None,
        "pointwise" in include,
    )
    chunks = list(batches([entry.candidate for entry in entries], widths, rows, wanted))
    own, extra = [], 0.0
    for chunk, width in chunks:
        resampling = costs.resampling(
            chunk[0], width, rows, len(data.frequencies), criteria, request.resamples
        )
        own.append(costs.fitting(chunk[0], width, rows, request.tolerance, len(chunk)) + resampling)
        extra += resampling
    if wanted.goodness:
        extra += costs.GOODNESS_PER_CELL * data.n * resamples_for(data.n)
    return SelectionPlan(
        observed if include else replace(observed, kept=observed.kept[:0], rows=observed.rows[:0]),
        [chunk for chunk, _ in chunks],
        own,
        extra,
        wanted,
        select_by.lower(),
        include,
        record.name,
        skipped,
        any(entry.is_subset for entry in entries),
    )


def _default_models(record: Record) -> list[Model]:
    if record.has_trials:
        return ["binomial", "beta_binomial"]
    y = record.y[~record.missing]
    if (
        record.resolution not in (None, 1)
        or not record.is_whole
        or (y < 0).any()
        or (y > 10_000).any()
    ):
        return ["continuous"]
    return ["binomial"] if (y <= 1).all() and not record.censoring else ["continuous", "counts"]


def _within_support(entries: list[Entry], observed: Observed) -> tuple[list[Entry], list[Answer]]:
    """A member of a set is skipped where a candidate that was asked for by name would fail."""
    kept, skipped = [], []
    for entry in entries:
        candidate = entry.candidate
        try:
            if entry.in_set:
                seen_response(candidate, observed.data)
            kept.append(entry)
        except Unfittable as error:
            skipped.append(
                {"name": candidate.name, "family": candidate.family.name, "reason": str(error)}
            )
    return kept, skipped
