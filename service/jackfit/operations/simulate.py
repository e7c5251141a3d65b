"""How often does each criterion pick each candidate? A chunk is a run of trials at one size."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import sqrt
from typing import Any

import numpy as np

from jackfit.core.families.custom import Custom
from jackfit.core.formula.frame import length
from jackfit.core.inference.fitted import assess, check_density
from jackfit.core.inference.resampling import Resampling
from jackfit.core.model.build import build, models
from jackfit.core.model.candidate import Candidate
from jackfit.core.model.data import Observations
from jackfit.core.numerics.arrays import blocks
from jackfit.core.selection.study import RESPONSE, Tally, Truth, tally
from jackfit.errors import InvalidInput, Note, Unfittable, quoted
from jackfit.limits import Limits
from jackfit.operations import costs as estimate
from jackfit.operations.candidates import checked_width, criteria_of, entries_of
from jackfit.operations.figures.attempts import attempted
from jackfit.operations.figures.truth import standings
from jackfit.operations.grouping import random_factors
from jackfit.operations.observations import comparable
from jackfit.operations.reader import Reader
from jackfit.operations.truth import read_truth
from jackfit.schemas.answers import Notice
from jackfit.schemas.simulations import Simulation, SimulationRequest, SizeResult

_CHUNK_SECONDS = 0.06
_MOST_CHUNKS = 20_000
_BATCH_CELLS = 120_000


@dataclass(frozen=True)
class Chunk:
    n: int
    trials: range
    batch: int


@dataclass(frozen=True)
class SimulationPlan:
    request: SimulationRequest
    truth: Truth
    candidates: list[Candidate]
    criteria: list[str]
    tolerance: float
    resampling: Resampling
    sizes: list[int]
    trials: int
    chunks: list[Chunk]
    costs: list[float]
    notes: list[Note]
    resampling_seconds = 0.0  # it is always a job

    @property
    def units(self) -> list[int]:
        return [len(chunk.trials) for chunk in self.chunks]

    def run(self, chunk: int) -> tuple[int, Tally]:
        own = self.chunks[chunk]
        tallies = [
            tally(
                self.candidates,
                self.truth.trials(own.n, own.trials[part]),
                self.criteria,
                self.tolerance,
                self.resampling,
            )
            for part in blocks(len(own.trials), own.batch)
        ]
        return chunk, Tally.joined(tallies, bool(self.request.include))

    def merge(
        self, results: Iterable[tuple[int, Tally]], drawn: bool
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        parts: dict[int, list[Tally]] = {n: [] for n in self.sizes}
        for chunk, part in sorted(results, key=lambda result: result[0]):
            parts[self.chunks[chunk].n].append(part)
        figures = {"standings": lambda: standings(self.truth, self.candidates, max(self.sizes))}
        return Simulation(
            name=self.request.name,
            seed=self.truth.seed,
            trials=self.trials,
            results=[self._size_result(n, Tally.joined(each, True)) for n, each in parts.items()],
            warnings=[Notice(**vars(note)) for note in self.notes],
            request=self.request.model_dump(exclude_unset=True) | {"seed": self.truth.seed},
        ).model_dump(), attempted(figures) if drawn else {}

    def _size_result(self, n: int, total: Tally) -> SizeResult:
        names = [candidate.name for candidate in self.candidates]
        counts, unscored = (
            {
                c: dict(zip(names, row, strict=True))
                for c, row in zip(self.criteria, table.tolist(), strict=True)
            }
            for table in (total.chosen, total.unscored)
        )
        winners = np.array([*names, None])[total.winners].tolist()
        return SizeResult(
            n=n,
            counts=counts,
            intervals={
                c: {k: wilson(v, self.trials) for k, v in row.items()} for c, row in counts.items()
            },
            undecided={c: self.trials - sum(row.values()) for c, row in counts.items()},
            failed=dict(zip(names, total.failed.tolist(), strict=True)),
            unscored=unscored,
            trials=dict(zip(self.criteria, winners, strict=True)) if self.request.include else None,
        )


def wilson(count: int, trials: int) -> tuple[float, float]:
    z = 1.959963984540054
    centre, half = count + z * z / 2, z * sqrt(count * (trials - count) / trials + z * z / 4)
    low, high = (centre - half) / (trials + z * z), (centre + half) / (trials + z * z)
    return (low if count else 0.0), (high if count < trials else 1.0)


def plan(request: SimulationRequest, limits: Limits, spare_seed: int) -> SimulationPlan:
    truth = read_truth(request, limits, spare_seed)
    columns = [*truth.design, *truth.groups, *truth.sources]
    sizes = list(dict.fromkeys(request.sample_sizes or map(length, truth.design.values())))
    if not sizes or min(sizes) < 2:
        raise InvalidInput("Give sample_sizes, or a design as data.", "/sample_sizes")
    limits.check("max_trials", request.trials, "trials", "/trials")
    limits.check("max_rows", max(sizes), "rows", "/sample_sizes")
    cells = max(sizes) * len(columns)
    limits.check("max_design_cells", cells, "cells in one trial", "/sample_sizes")
    reader = Reader(columns, request.formula, limits)
    reader.response(RESPONSE, request.models)
    for place, _ in reader.described_sides():
        raise InvalidInput("In a simulation the left side is y, without Surv() or cbind().", place)
    reserved = {
        RESPONSE,
        *truth.groups,
        *(end for end in truth.censored_at or () if isinstance(end, str)),
    }
    entries = [e for e in entries_of(reader, request.models, RESPONSE, reserved) if not e.skipped]
    if not entries:
        raise InvalidInput("No member of this set can be mixed.", "/models")
    candidates, criteria = (
        [entry.candidate for entry in entries],
        criteria_of(request, grouped=bool(truth.groups)),
    )
    unit = _checked_unit(truth, sizes, candidates)
    if request.include:
        winners = request.trials * len(sizes) * len(criteria)
        limits.check("max_predictions", winners // 10, "tens of winners", "/include")
    resolution, notes = comparable(candidates, truth.sources[RESPONSE].family.support.discrete)
    truth = replace(truth, resolution=resolution, ordered=any(c.arma for c in candidates))

    # Try the truth on many rows and the candidates on the fewest, so that faults show now.
    many = truth.trials(unit * (20_000 // len(columns) // unit + 2), range(1))
    widths = [checked_width(entry, many, limits) for entry in entries]
    limits.check(
        "max_design_cells", max(widths) * max(sizes), "cells in a design matrix", "/models"
    )
    fewest = min(*sizes, unit * max(2000 // unit, 3))
    _check_some_candidate_fits(candidates, truth.trials(fewest, range(4000 // fewest or 1)))

    chunks, costs = [], []
    for n in sizes:
        batch = max(_BATCH_CELLS // (n * max(*widths, 2)), 1)
        each = (
            sum(
                estimate.fitting(c, w, n, request.tolerance, batch)
                + batch * estimate.resampling(c, w, n, n, criteria, request.resamples)
                for c, w in zip(candidates, widths, strict=True)
            )
            / batch
        )
        least = request.trials * len(sizes) // _MOST_CHUNKS + 1
        for part in blocks(request.trials, max(int(_CHUNK_SECONDS / each), least)):
            chunks.append(Chunk(n, range(request.trials)[part], batch))
            costs.append(each * len(chunks[-1].trials))
    return SimulationPlan(
        request,
        truth,
        candidates,
        criteria,
        request.tolerance,
        Resampling(request.resamples, truth.seed),
        sizes,
        request.trials,
        chunks,
        costs,
        notes,
    )


def _checked_unit(truth: Truth, sizes: list[int], candidates: list[Candidate]) -> int:
    """Return the rows in what a deletion leaves out."""
    unit = max(truth.groups.values(), default=1)
    if any(unit % size for size in truth.groups.values()):
        raise InvalidInput("Groups must be nested: each size must divide the largest.", "/groups")
    if truth.groups and any(n % unit or n < 3 * unit for n in sizes):
        detail = f"Each sample size must be three or more whole groups of {unit:,} rows."
        raise InvalidInput(detail, "/sample_sizes")
    for name in (name for factor in random_factors(candidates) for name in factor):
        if name not in truth.groups:
            raise InvalidInput(f"A random term's {quoted(name)} must be among groups.", "/models")
    return unit


def _check_some_candidate_fits(candidates: list[Candidate], data: Observations) -> None:
    for candidate in candidates:
        if isinstance(candidate.family, Custom) and (found := next(models(candidate, data), None)):
            try:
                check_density(assess(found[1], 1, deleting=False))
            except Unfittable as error:
                raise InvalidInput(f"{quoted(candidate.name)}: {error}", "/models") from None
    if any(next(models(candidate, data), None) for candidate in candidates):
        return
    try:
        build(candidates[0], data.of_samples(np.arange(1)))
    except Unfittable as error:
        raise InvalidInput(f"No candidate can be fitted to such data. {error}", "/models") from None
