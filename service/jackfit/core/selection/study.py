"""Simulated data sets, and each criterion's choice on a batch of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from jackfit.core.families.base import Family
from jackfit.core.formula.expressions import evaluate
from jackfit.core.formula.syntax import Node
from jackfit.core.inference.fitted import assess, check_density
from jackfit.core.inference.resampling import Resampling
from jackfit.core.model.build import models
from jackfit.core.model.candidate import Candidate, allowed
from jackfit.core.model.data import Observations
from jackfit.core.numerics.arrays import Array, Indices
from jackfit.core.selection.comparison import name_ranks
from jackfit.core.selection.criteria import CRITERIA, magnification, score, winners
from jackfit.errors import InvalidInput, Unfittable

RESPONSE = "y"


@dataclass(frozen=True)
class DrawnColumn:
    """A distribution whose parameters are expressions in the columns drawn before it."""

    family: Family
    parameters: Sequence[Node]
    place: str  # in the request

    def draw(
        self, rng: np.random.Generator, frame: Mapping[str, Array], shape: tuple[int, int]
    ) -> Array:
        at = []
        for parameter, node in zip(self.family.parameters, self.parameters, strict=True):
            value = evaluate(node, frame).value
            if not (valid := allowed(parameter, value)).all():
                raise InvalidInput(
                    f"The {parameter.name} of {self.family.name} cannot be {value[~valid][0]:.4g}.",
                    f"{self.place}/parameters/{parameter.name}",
                )
            at.append(parameter.working.forward(value))
        values = self.family.draw(rng, at, shape)
        if not np.isfinite(values).all():
            detail = f"These parameters of {self.family.name} do not give finite values."
            raise InvalidInput(detail, f"{self.place}/parameters")
        if not (support := self.family.support).closed:  # a draw can round onto an open end
            ends = support.lower, support.upper
            values = np.clip(values, *np.nextafter(ends, ends[::-1]))
        return values


@dataclass(frozen=True)
class Truth:
    sources: Mapping[str, DrawnColumn]  # the covariates in order, and then the response
    seed: int
    resolution: float | None = None

    @np.errstate(all="ignore")
    def trials(self, n: int, span: range) -> Observations:
        """A trial's data depend only on the seed, n and its number, however trials are batched."""
        size = int(np.clip(12_500 // n, 1, 250))
        first = span.start // size
        blocks = [self._block(n, k, size) for k in range(first, -(-span.stop // size))]
        rows = slice(span.start - first * size, span.stop - first * size)
        frame = {name: np.concatenate([b[name] for b in blocks])[rows] for name in self.sources}
        return Observations(
            frame.pop(RESPONSE), frame, np.arange(1, n + 1), resolution=self.resolution
        )

    def _block(self, n: int, number: int, size: int) -> dict[str, Array]:
        rng = np.random.default_rng([self.seed, n, number])
        frame: dict[str, Array] = {}
        for name, source in self.sources.items():
            frame[name] = source.draw(rng, frame, (size, n))
        return frame


@dataclass(frozen=True)
class Tally:
    """Counts of trials."""

    chosen: Indices  # (criteria, candidates)
    unscored: Indices  # the same, of those that were fitted
    failed: Indices  # (candidates,)

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            *(
                ours + theirs
                for ours, theirs in zip(vars(self).values(), vars(other).values(), strict=True)
            )
        )


@np.errstate(all="ignore")
def tally(
    candidates: Sequence[Candidate],
    data: Observations,
    criteria: list[str],
    tolerance: float,
    resampling: Resampling,
) -> Tally:
    count, samples = len(candidates), len(data.y)
    totals = np.full((count, len(criteria), samples), np.nan)
    sizes, fitted = np.zeros((count, 1, samples)), np.zeros((count, 1, samples), dtype=bool)
    deleting = any(CRITERIA[name].deletes for name in criteria)
    for k, candidate in enumerate(candidates):
        for some, model in models(candidate, data):
            fitted_model = assess(model, tolerance / magnification(criteria, data.n), deleting)
            try:
                check_density(fitted_model)
            except Unfittable:
                continue
            totals[k][:, some] = score(fitted_model, criteria, resampling).totals
            sizes[k, 0, some], fitted[k, 0, some] = model.size, fitted_model.found
    best = winners(totals, sizes, name_ranks([c.name for c in candidates])[:, None, None])
    return Tally(
        np.array([np.bincount(row[row >= 0], minlength=count) for row in best]),
        (np.isnan(totals) & fitted).sum(axis=2).T,
        (~fitted).sum(axis=(1, 2)),
    )
