"""Score the candidates on the caller's data and select one. A chunk is a candidate, or siblings."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain

import numpy as np

from jackfit.core.inference.goodness_of_fit import resamples_for
from jackfit.core.inference.intervals import Confidence
from jackfit.core.inference.resampling import Resampling
from jackfit.core.model.candidate import Candidate
from jackfit.core.model.refusals import seen_response
from jackfit.core.selection.comparison import Comparison
from jackfit.core.selection.scoring import Failure, Options, Outcome, ScoredModel, outcomes
from jackfit.errors import Unfittable
from jackfit.limits import Limits
from jackfit.operations import costs
from jackfit.operations.answers import Answer, failed_model, row_kinds, scored_models
from jackfit.operations.batches import batches
from jackfit.operations.candidates import Entry, checked_width, criteria_of, entries_of
from jackfit.operations.defaults import DEFAULT, default_families
from jackfit.operations.described import Described
from jackfit.operations.extras import Extras
from jackfit.operations.figures.context import Context, NotingDates
from jackfit.operations.figures.selection import Figures
from jackfit.operations.observations import Observed, check_zeros, observe
from jackfit.operations.predicting import Columns, question
from jackfit.operations.reader import Reader, WithLags
from jackfit.operations.records import read_record
from jackfit.schemas.selections import SelectionRequest
from jackfit.tables.columns import Table
from jackfit.tables.inline import InlineTable


@dataclass(frozen=True)
class SelectionPlan:
    observed: Observed
    entries: list[Entry]
    widths: list[int]  # of each entry
    wanted: Options
    select_by: str
    include: frozenset[str]
    response: str
    skipped: list[Answer]
    derived: list[str]  # the columns that are expressions in others
    top: int | None
    name: str | None
    context: Context  # for the report

    @cached_property
    def chunks(self) -> list[tuple[list[Candidate], int]]:
        """Return the batches of candidates, each with its greatest width."""
        candidates, rows = (
            [entry.candidate for entry in self.entries],
            self.observed.data.y.shape[1],
        )
        return list(batches(candidates, self.widths, rows, self.wanted))

    @cached_property
    def costs(self) -> list[float]:
        rows, wanted = self.observed.data.y.shape[1], self.wanted
        cells = np.prod(wanted.question.shape) if wanted.question else 0
        return [
            costs.fitting(chunk[0], width, rows, wanted.tolerance, len(chunk))
            + costs.predicting(width, rows, int(cells), bool(wanted.confidence)) * len(chunk)
            + self._resampling(chunk[0], width)
            for chunk, width in self.chunks
        ]

    @property
    def resampling_seconds(self) -> float:
        n = self.observed.data.n
        goodness = costs.GOODNESS_PER_CELL * n * resamples_for(n) * self.wanted.goodness
        return goodness + sum(self._resampling(chunk[0], width) for chunk, width in self.chunks)

    def _resampling(self, candidate: Candidate, width: int) -> float:
        data, wanted = self.observed.data, self.wanted
        size = data.y.shape[1], len(data.frequencies)
        return costs.resampling(candidate, width, *size, wanted.criteria, wanted.resampling.count)

    @property
    def units(self) -> list[int]:
        return [len(chunk) for chunk, _ in self.chunks]

    def run(self, chunk: int) -> list[Outcome]:
        return outcomes(self.chunks[chunk][0], self.observed.data, self.wanted)

    def merge(self, results: Iterable[list[Outcome]], drawn: bool) -> tuple[Answer, Answer]:
        data, criteria = self.observed.data, self.wanted.criteria
        by_name = sorted(chain.from_iterable(results), key=lambda result: result.candidate.name)
        fitted = [result for result in by_name if isinstance(result, ScoredModel)]
        failed = [result for result in by_name if isinstance(result, Failure)]
        comparison = Comparison(fitted, data, criteria, self.select_by)
        shown, has_subsets = comparison.order[: self.top], any(e.is_subset for e in self.entries)
        needs_all = self.include or has_subsets or self.wanted.question
        for k in range(len(fitted)) if needs_all else shown:
            fitted[k] = fitted[k].finished()
        scored = scored_models(comparison, shown)
        winners = {
            criterion: fitted[k].candidate.name if k >= 0 else None
            for criterion, k in zip(criteria, comparison.winners.tolist(), strict=True)
        }
        notes = comparison.notes([failure.candidate.name for failure in failed])
        answer = {
            **({"name": self.name} if self.name else {}),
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
            "models": [*scored.values(), *(failed_model(f, criteria) for f in failed)][: self.top],
            "skipped": self.skipped,
            "warnings": [vars(note) for note in (*self.observed.notes, *notes)],
        }
        extras = Extras(answer, scored, comparison, self.observed)
        entries = {entry.candidate.name: entry for entry in self.entries}
        if has_subsets:
            extras.subsets(entries)
        if "influence" in self.include:
            extras.influence()
        if "pointwise" in self.include:
            extras.pointwise()
        if "goodness_of_fit" in self.include:
            extras.p_value(self.wanted.resampling.seed)
        if self.wanted.question:
            extras.predictions(self.wanted.question)
        if "fit" in self.include:
            extras.fit(entries, self.derived)
        if not drawn:
            return answer, {}
        ranked = [fitted[k] for k in comparison.order] if comparison.selected else []
        figures = Figures(ranked, self.observed, self.context, self.wanted.question)
        return answer, figures.every(len(self.entries))


@dataclass
class Memory:
    """What the series of one request share, so that its text is read only once."""

    reader: Reader | None = None
    entries: dict[str, list[Entry]] = field(default_factory=dict)  # by any default models


def plan(
    request: SelectionRequest,
    source: Table,
    limits: Limits,
    memory: Memory | None = None,
    new_rows: Table | None = None,
) -> SelectionPlan:
    include, memory = frozenset(request.include), memory or Memory()
    table = Described(noting := NotingDates(source), request.levels)
    reader = memory.reader = memory.reader or Reader(
        WithLags.fromkeys(table.names), request.formula, limits
    )
    record = read_record(request, table, reader)
    models = request.models or [DEFAULT]
    named = (model if isinstance(model, str) else model.family for model in models)
    suitable = default_families(record) if DEFAULT in map(str.lower, named) else []
    if (key := str(suitable)) not in memory.entries:
        memory.entries[key] = entries_of(reader, models, record.name, record.columns, suitable)
    observed = observe(table, record, memory.entries[key])
    data = observed.data
    select_by = request.select_by or ("gjic" if data.groups else "bjic")
    criteria = criteria_of(request, select_by, grouped=bool(data.groups))
    entries, skipped = _within_support(memory.entries[key], observed)
    check_zeros([entry.candidate for entry in entries], data)
    widths = [checked_width(entry, data, limits) for entry in entries]
    if "pointwise" in include:
        cells = 10 * len(observed.kept) * len(entries)
        limits.check("max_design_cells", cells, "cells for pointwise values", "/include")
    if "goodness_of_fit" in include:
        limits.check("max_rows", data.n, "observations for goodness_of_fit", "/include")
    cells = data.y.shape[1] * len(entries)
    limits.check("max_design_cells", cells, "rows times candidates", "/models")

    asked = None
    if spec := request.predict:
        if new_rows is None and spec.data is not None:
            new_rows = InlineTable(spec.data, limits, "/predict/data")
        candidates = [entry.candidate for entry in entries]
        ends = observed.truncated_at, observed.end
        levels = observed.categories, len(data.categories) > 2
        columns = Columns(
            data.frame, table.derived, *ends, record.name, candidates, *levels, observed
        )
        asked = question(spec, request.intervals, columns, new_rows, limits, "/predict")
        columns.check(asked, candidates, data.designer.learnt, limits, "/predict/data")
    wanted = Options(
        criteria,
        request.tolerance,
        Resampling(request.resamples, request.seed),
        goodness="goodness_of_fit" in include,
        question=asked,
        pointwise="pointwise" in include,
        influence="influence" in include,
        confidence=Confidence(request.intervals, len(entries) > 1) if request.intervals else None,
        effects="random_effects" in include,
        keep="fit" in include,
        averages_parameters=any(entry.is_subset for entry in entries),
    )
    families = (entry.candidate.family.name for entry in entries)
    context = Context.of(request, table, record, observed, families, noting.dates)
    if not include & {"influence", "pointwise"}:  # which alone need the caller's own rows
        observed = replace(observed, kept=observed.kept[:0], rows=observed.rows[:0])
    return SelectionPlan(
        observed,
        entries,
        widths,
        wanted,
        select_by.lower(),
        include,
        record.name,
        skipped,
        list(table.derived),
        request.top,
        request.name,
        context,
    )


def _within_support(entries: list[Entry], observed: Observed) -> tuple[list[Entry], list[Answer]]:
    """A member of a set is skipped where a candidate that was asked for by name would fail."""
    kept, skipped = [], []
    for entry in entries:
        candidate = entry.candidate
        try:
            if entry.skipped:
                raise Unfittable(entry.skipped)
            if entry.in_set:
                seen_response(candidate, observed.data)
            kept.append(entry)
        except Unfittable as error:
            skipped.append(
                {"name": candidate.name, "family": candidate.family.name, "reason": str(error)}
            )
    return kept, skipped
