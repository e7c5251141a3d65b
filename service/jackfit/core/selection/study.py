"""Simulated data sets, and each criterion's choice on a batch of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from jackfit.core.families.base import Family
from jackfit.core.families.cure import Cured
from jackfit.core.formula.expressions import evaluate
from jackfit.core.formula.frame import Column, Factor, Frame, length, subset
from jackfit.core.formula.syntax import Node
from jackfit.core.inference.fitted import assess, check_density
from jackfit.core.inference.resampling import Resampling
from jackfit.core.model.build import models
from jackfit.core.model.candidate import Candidate, allowed
from jackfit.core.model.data import Observations
from jackfit.core.model.dependent.arma import Arma, ar_coordinates
from jackfit.core.model.dependent.innovations import Filter
from jackfit.core.numerics.arrays import Array, Indices
from jackfit.core.numerics.jet import Jet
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
    per: int = 1  # rows that share one value
    random: Sequence[tuple[int, float]] = ()  # the rows that share an intercept, and its sd
    arma: tuple[Sequence[float], Sequence[float]] | None = None
    series: int | None = None  # the length of each, if there are several

    def draw(self, rng: np.random.Generator, frame: Frame, shape: tuple[int, int]) -> Array:
        at = []
        for parameter, node in zip(self.family.parameters, self.parameters, strict=True):
            value = evaluate(node, frame).value
            if not (valid := allowed(parameter, value)).all():
                raise InvalidInput(
                    f"The {parameter.name} of {self.family.name} cannot be {value[~valid][0]:.4g}.",
                    f"{self.place}/parameters/{parameter.name}",
                )
            at.append(parameter.working.forward(value))
        first = self.family.parameters[0]
        for size, sd in self.random:
            effects = rng.normal(0, sd, (shape[0], shape[1] // size)).repeat(size, axis=1)
            linked = first.working.convert(Jet(at[0]), first.link) + effects
            at[0] = first.link.convert(linked, first.working).value
        if self.arma:
            steps = self.series or shape[1]
            errors = _arma_errors(rng, *self.arma, shape[0] * shape[1] // steps, steps)
            values = at[0] + np.exp(at[1]) * errors.reshape(shape)
        else:
            values = self.family.draw(rng, at, shape)
        if self.per > 1:
            values = values[:, :: self.per].repeat(self.per, axis=1)
        if not (np.isfinite(values) | (values > 0) & isinstance(self.family, Cured)).all():
            detail = f"These parameters of {self.family.name} do not give finite values."
            raise InvalidInput(detail, f"{self.place}/parameters")
        if not (support := self.family.support).closed:  # a draw can round onto an open end
            ends = support.lower, support.upper
            values = np.clip(values, *np.nextafter(ends, ends[::-1]))
        return values


def _arma_errors(
    rng: np.random.Generator, ar: Sequence[float], ma: Sequence[float], count: int, length: int
) -> Array:
    """Return stationary series, with innovations of unit variance."""
    own = np.concatenate([ar_coordinates(np.array(ar), 1), ma])
    return Filter.of(Arma(len(ar), len(ma)), own[None], length, length).coloured(
        rng.normal(size=(count, length))
    )


@dataclass(frozen=True)
class Truth:
    sources: Mapping[str, DrawnColumn]  # the covariates in order, and then the response
    seed: int
    design: Frame = field(default_factory=dict)  # fixed columns, whose rows repeat up to n
    censored_at: tuple[float | str, float | str] | None = None  # below and above
    groups: Mapping[str, int] = field(default_factory=dict)  # the rows in one group of each
    resolution: float | None = None
    ordered: bool = False

    @np.errstate(all="ignore")
    def trials(self, n: int, span: range) -> Observations:
        """A trial's data depend only on the seed, n and its number, however trials are batched."""
        size = int(np.clip(12_500 // n, 1, 250))
        first, frame = span.start // size, self._fixed(n)
        blocks = [self._block(frame, n, k, size) for k in range(first, -(-span.stop // size))]
        rows = slice(span.start - first * size, span.stop - first * size)
        drawn = {name: np.concatenate([b[name] for b in blocks])[rows] for name in self.sources}
        y = drawn.pop(RESPONSE)
        data = Observations(
            y,
            frame | drawn,
            np.arange(1, n + 1),
            groups=_grouped(n, max(self.groups.values())) if self.groups else None,
            resolution=self.resolution,
            ordered=self.ordered,
        )
        if self.censored_at is None:
            return data
        below, above = (
            data.designer.numbers_or_codes(end) if isinstance(end, str) else end
            for end in self.censored_at
        )
        return data.censored(below, above)

    def _fixed(self, n: int) -> dict[str, Column]:
        return {
            name: subset(column, (slice(None), np.arange(n) % length(column)))
            for name, column in self.design.items()
        } | {name: _grouped(n, size) for name, size in self.groups.items()}

    def _block(self, fixed: Frame, n: int, number: int, size: int) -> dict[str, Array]:
        rng = np.random.default_rng([self.seed, n, number])
        drawn: dict[str, Array] = {}
        for name, source in self.sources.items():
            drawn[name] = source.draw(rng, {**fixed, **drawn}, (size, n))
        return drawn


def _grouped(n: int, size: int) -> Factor:
    return Factor.of_numbers((np.arange(n)[None] // size + 1).astype(np.float64))


@dataclass(frozen=True)
class Tally:
    """This holds counts of trials, and perhaps each one's winners."""

    chosen: Indices  # (criteria, candidates)
    unscored: Indices  # the same, of those that were fitted
    failed: Indices  # (candidates,)
    winners: Indices  # (criteria, trials); -1 where there is none

    @staticmethod
    def joined(parts: Sequence["Tally"], with_winners: bool) -> "Tally":
        *counts, winners = zip(*(vars(part).values() for part in parts), strict=True)
        chosen, unscored, failed = (np.sum(each, axis=0) for each in counts)
        each = np.hstack(winners) if with_winners else np.zeros((len(chosen), 0), dtype=np.intp)
        return Tally(chosen, unscored, failed, each)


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
            try:
                fitted_model = assess(model, tolerance / magnification(criteria, data.n), deleting)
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
        best,
    )
