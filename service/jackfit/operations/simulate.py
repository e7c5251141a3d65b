"""How often does each criterion pick each candidate? A chunk is a run of trials at one size."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import sqrt

import numpy as np

from jackfit.core.arrays import blocks
from jackfit.core.assessment import models
from jackfit.core.candidate import Candidate, build
from jackfit.core.families import FAMILIES
from jackfit.core.language import expressions
from jackfit.core.language.syntax import Node, Number, parse
from jackfit.core.observations import Observations
from jackfit.core.trials import RESPONSE, Source, Tally, Truth, tally
from jackfit.errors import InvalidInput, Unfittable, located, unknown
from jackfit.limits import Limits
from jackfit.operations.candidates import (
    CandidateReader,
    checked_width,
    criteria_of,
    parameter_named,
)
from jackfit.operations.costs import seconds
from jackfit.schemas.base import pointer
from jackfit.schemas.simulations import Distribution, Simulation, SimulationRequest, SizeResult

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
    truth: Truth
    candidates: list[Candidate]
    criteria: list[str]
    tolerance: float
    sizes: list[int]
    trials: int
    chunks: list[Chunk]
    costs: list[float]

    @property
    def units(self) -> list[int]:
        return [len(chunk.trials) for chunk in self.chunks]

    def run(self, chunk: int) -> tuple[int, Tally]:
        own = self.chunks[chunk]
        tallies = (
            tally(
                self.candidates,
                self.truth.trials(own.n, own.trials[part]),
                self.criteria,
                self.tolerance,
            )
            for part in blocks(len(own.trials), own.batch)
        )
        return own.n, sum(tallies, next(tallies))

    def merge(self, results: Iterable[tuple[int, Tally]]) -> Simulation:
        totals: dict[int, Tally] = {}
        for n, part in results:
            totals[n] = totals[n] + part if n in totals else part
        sizes = [self._size_result(n, totals[n]) for n in self.sizes]
        return Simulation(seed=self.truth.seed, trials=self.trials, results=sizes)

    def _size_result(self, n: int, total: Tally) -> SizeResult:
        names = [candidate.name for candidate in self.candidates]
        counts, unscored = (
            {
                c: dict(zip(names, row, strict=True))
                for c, row in zip(self.criteria, table.tolist(), strict=True)
            }
            for table in (total.chosen, total.unscored)
        )
        return SizeResult(
            n=n,
            counts=counts,
            intervals={
                c: {k: wilson(v, self.trials) for k, v in row.items()} for c, row in counts.items()
            },
            undecided={c: self.trials - sum(row.values()) for c, row in counts.items()},
            failed=dict(zip(names, total.failed.tolist(), strict=True)),
            unscored=unscored,
        )


def wilson(count: int, trials: int) -> tuple[float, float]:
    z = 1.959963984540054
    centre, half = count + z * z / 2, z * sqrt(count * (trials - count) / trials + z * z / 4)
    low, high = (centre - half) / (trials + z * z), (centre + half) / (trials + z * z)
    return (low if count else 0.0), (high if count < trials else 1.0)


def plan(request: SimulationRequest, limits: Limits, spare_seed: int) -> SimulationPlan:
    sizes = list(dict.fromkeys(request.sample_sizes))
    limits.check("max_trials", request.trials, "trials", "/trials")
    limits.check("max_rows", max(sizes), "rows", "/sample_sizes")
    limits.check("max_columns", len(request.covariates), "columns", "/covariates")
    cells = max(sizes) * (len(request.covariates) + 1)
    limits.check("max_design_cells", cells, "cells in one trial", "/sample_sizes")
    truth = Truth(_sources(request, limits), spare_seed if request.seed is None else request.seed)
    reader = CandidateReader(truth.sources, request.formula, limits)
    reader.response(RESPONSE, request.models)
    entries = reader.entries(request.models, RESPONSE, {RESPONSE})
    candidates, criteria = [entry.candidate for entry in entries], criteria_of(request)
    if len({candidate.family.support.discrete for candidate in candidates}) > 1:
        raise InvalidInput("Count and continuous candidates do not compare.", "/models")

    # Try the truth on many rows and the candidates on the fewest, so that faults show now.
    many = truth.trials(20_000 // len(truth.sources) + 2, range(1))
    widths = [checked_width(entry, many, limits) for entry in entries]
    limits.check(
        "max_design_cells", max(widths) * max(sizes), "cells in a design matrix", "/models"
    )
    _check_some_candidate_fits(
        candidates, truth.trials(fewest := min(*sizes, 2000), range(4000 // fewest))
    )

    chunks, costs = [], []
    for n in sizes:
        batch = max(_BATCH_CELLS // (n * max(*widths, 2)), 1)
        each = (
            sum(
                seconds(c, w, n, request.tolerance, batch)
                for c, w in zip(candidates, widths, strict=True)
            )
            / batch
        )
        least = request.trials * len(sizes) // _MOST_CHUNKS + 1
        for part in blocks(request.trials, max(int(_CHUNK_SECONDS / each), least)):
            chunks.append(Chunk(n, range(request.trials)[part], batch))
            costs.append(each * len(chunks[-1].trials))
    return SimulationPlan(
        truth, candidates, criteria, request.tolerance, sizes, request.trials, chunks, costs
    )


def _check_some_candidate_fits(candidates: list[Candidate], data: Observations) -> None:
    if any(next(models(candidate, data), None) for candidate in candidates):
        return
    try:
        build(candidates[0], data.of_samples(np.arange(1)))
    except Unfittable as error:
        raise InvalidInput(f"No candidate can be fitted to such data. {error}", "/models") from None


def _sources(request: SimulationRequest, limits: Limits) -> dict[str, Source]:
    if RESPONSE in request.covariates:
        raise InvalidInput(f"{RESPONSE} is the response: rename this.", f"/covariates/{RESPONSE}")
    sources: dict[str, Source] = {}
    for name, spec in (*request.covariates.items(), (RESPONSE, request.truth)):
        place = "/truth" if name == RESPONSE else pointer(["covariates", name])
        sources[name] = _source(spec, place, sources, limits)
    return sources


def _source(spec: Distribution, place: str, known: dict[str, Source], limits: Limits) -> Source:
    family = FAMILIES.get(spec.family.lower())
    if family is None:
        raise InvalidInput(unknown("family", spec.family, FAMILIES), f"{place}/family")
    nodes: dict[str, Node] = {p.name: Number(p.default) for p in family.parameters if p.default}
    for name, value in spec.parameters.items():
        with located(place + pointer(["parameters", name])):
            parameter_named(family, name)
            if isinstance(value, str):
                limits.check("max_expression_length", len(value), "characters")
            nodes[name] = parse(value) if isinstance(value, str) else Number(value)
            expressions.check(nodes[name], known)
    if absent := [p.name for p in family.parameters if p.name not in nodes]:
        raise InvalidInput(f"{family.name} needs {' and '.join(absent)}.", f"{place}/parameters")
    return Source(family, [nodes[p.name] for p in family.parameters], place)
