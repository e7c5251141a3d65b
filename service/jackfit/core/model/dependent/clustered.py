"""Rows in clusters that share random effects: their layout, their starts and their effects.

Rows are sorted so that each cluster is a run. Clusters may be nested in larger ones, and the
largest in the units that a deletion leaves out. Arrays end in (problems, clusters) or (problems,
rows), and coordinates are (p, problems, clusters or 1), so that each may have its own.
"""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from jackfit.allowance import check_allowance
from jackfit.core.model.dependent.base import Dependent, by_run, members, problems_first, to_members
from jackfit.core.model.dependent.effects import DESIGN, Level, RandomEffects
from jackfit.core.model.independent import Model
from jackfit.core.model.likelihood import State
from jackfit.core.model.rows import Rows
from jackfit.core.model.specification import Specification
from jackfit.core.numerics.arrays import BLOCK, Array, Indices, blocks

# This changes answers.
_DIFFERENCE = 1e-5  # in reaches, for the slopes of the effects

Terms = tuple[Array, Array, Array]  # the value, and the derivatives on leading axes


class Nesting(NamedTuple):
    """`cuts[0]` has where each innermost cluster's rows begin, and the last where units do."""

    cuts: list[Indices]  # each counts the runs of the one before
    clusters: Indices | slice = slice(None)  # which innermost ones these are
    rows: Indices | slice = slice(None)

    def of_units(self, units: Indices) -> "Nesting":
        cuts, chosen, clusters = [], units, units
        for starts in reversed(self.cuts):
            clusters, (chosen, firsts) = chosen, members(starts, chosen)
            cuts.append(firsts)
        return Nesting(cuts[::-1], clusters, chosen)


class Posterior(NamedTuple):
    """This describes one factor's effects, given the rows: (groups, width) and the like."""

    total: Array  # with those of the groups that they are nested in
    doubt: Array  # as in Level
    own: Array
    own_sd: Array


class GroupEffect(NamedTuple):
    factor: str
    group: str
    term: str
    estimate: float
    std_error: float


@dataclass(frozen=True)
class Clustered(Dependent):
    dependence: RandomEffects = field(kw_only=True)
    order: Indices = field(kw_only=True)  # of the rows
    nesting: Nesting = field(kw_only=True)
    groups: list[list[tuple[str, ...]]] = field(kw_only=True)  # the labels, outermost factor first

    @abstractmethod
    def outermost_terms(self, theta: Array, part: Nesting, derivatives: bool) -> Terms:
        """Return the log-likelihood of each outermost cluster of some units."""

    @abstractmethod
    def posteriors(self, theta: Array) -> list[Posterior]:
        """Return each factor's, the outermost first, at a single point."""

    @cached_property
    def sorted_rows(self) -> Rows:
        return self.rows.take(self.order)

    @property
    def cluster_df(self) -> int | None:
        return None if len(self.groups[0]) == self.units else self.units - 1

    @cached_property
    def _parts(self) -> list[Nesting]:
        """Return runs of units whose arrays fit in the cache."""
        runs = list(blocks(self.units, self.units * 4 * BLOCK // self.cost))
        if len(runs) == 1:
            return [self.nesting]
        return [self.nesting.of_units(np.arange(run.start, run.stop)) for run in runs]

    def _of_units(self, theta: Array, part: Nesting, derivatives: bool) -> State:
        check_allowance()
        terms = self.outermost_terms(to_members(theta, part.cuts[-1]), part, derivatives)
        if not derivatives:
            return State(by_run(terms[0], part.cuts[-1]), *terms[1:])
        return problems_first(*(by_run(term, part.cuts[-1]) for term in terms))

    def unit_terms(self, theta: Array, samples: Indices, derivatives: bool) -> State:
        states = [
            self._of_units(theta.T[..., None].copy(), part, derivatives) for part in self._parts
        ]
        if len(states) == 1:
            return states[0]
        return State(*(np.concatenate(terms, axis=1) for terms in zip(*states, strict=True)))

    def single_terms(
        self, theta: Array, samples: Indices, units: Indices, derivatives: bool
    ) -> tuple[Array, Array]:
        values, scores = np.empty(len(theta)), np.zeros(theta.shape)
        for run in blocks(len(units), self.units * 4 * BLOCK // self.cost):
            terms = self._of_units(
                theta[run].T[:, None].copy(), self.nesting.of_units(units[run]), derivatives
            )
            values[run] = terms.value[0]
            if derivatives:
                scores[run] = terms.gradient[0]
        return values, scores

    def smaller(self) -> Sequence[Model]:
        return [self.alone]

    def spread_out(self, alone: Array, variances: Array, kept: Array) -> Array:
        """Return points where the effects have these variances, and rows keep these shares."""
        entries = self.dependence.entries
        own = [variances ** (1 if e.is_variance else 0.5) * (e.row == e.column) for e in entries]
        theta = np.column_stack([np.tile(alone, (len(variances), 1)), *own])
        for predictor in self.predictors:
            if (power := predictor.parameter.spread_power) and predictor.has_intercept:
                theta[:, predictor.span.start] += np.log(kept) / 2 / power
        return theta

    def posterior(self, effects: Array, doubt: Array) -> Posterior:
        """Return that of a single factor, from its effects on the orthogonal columns."""
        mapping = np.zeros(doubt.shape[1:])
        first = 0
        for block in self.dependence.blocks:
            span = slice(first, first := first + len(block.names))
            mapping[span, span] = block.to_original
        return Posterior(
            effects, doubt, effects @ mapping.T, np.linalg.norm(mapping @ doubt, axis=2)
        )

    def group_effects(self, theta: Array) -> Iterator[GroupEffect]:
        factors = zip(self.dependence.factors, self.groups, self.posteriors(theta), strict=True)
        for factor, groups, posterior in factors:
            names = [n for b in self.dependence.blocks if b.term.group == factor for n in b.names]
            for group, *rows in zip(
                groups, posterior.own.tolist(), posterior.own_sd.tolist(), strict=True
            ):
                for name, estimate, error in zip(names, *rows, strict=True):
                    yield GroupEffect(":".join(factor), ":".join(group), name, estimate, error)

    def at_fit(self, theta: Array) -> Specification:
        steps = _DIFFERENCE * np.minimum(self.constraints.reach[0], self._unit)
        here = self.posteriors(theta[0])
        moved = zip(*(self.posteriors(point) for point in theta + np.diag(steps)), strict=True)
        levels = tuple(
            Level(
                groups,
                at.total,
                np.stack([each.total - at.total for each in there], axis=-1) / steps,
                at.doubt,
            )
            for groups, at, there in zip(self.groups, here, moved, strict=True)
        )
        bend = self.terms(theta, self.rows).hessian.get((0, 0), 0.0)
        sharpness = 2 * float(np.sqrt(np.nan_to_num(np.abs(bend)).max()))
        effects = replace(self.dependence, levels=levels, centre=theta[0], sharpness=sharpness)
        return replace(self.without_rows(), dependence=effects)

    @property
    def _unit(self) -> Array:
        """Return a natural size of each coordinate, for those that have no reach."""
        size = np.sqrt(np.square(self.rows.columns[DESIGN]).mean())
        return np.where(np.isinf(self.constraints.reach[0]), size, np.inf)


def no_derivatives(value: Array) -> Terms:
    return value, np.zeros((0, 0)), np.zeros((0, 0))


def inverse_root(matrix: Array, least: float = 0) -> tuple[Array, Array]:
    """Return C, with C C' the inverse of each (q, q, ...) matrix, and the log determinant.

    With `least`, a pivot is raised to that, as if the matrix were positive definite.
    """
    root, log_determinant = np.zeros_like(matrix), np.zeros(matrix.shape[2:])
    for k in range(len(matrix)):
        root[k, k], pivot = 1, matrix[k, k]
        for j in range(k):
            overlap = (root[: j + 1, j] * matrix[: j + 1, k]).sum(axis=0)
            root[: j + 1, k] -= overlap * root[: j + 1, j]
            pivot = pivot - overlap * overlap
        pivot = np.maximum(pivot, least) if least else pivot
        root[: k + 1, k] /= np.sqrt(pivot)
        log_determinant += np.log(pivot)
    return root, log_determinant
