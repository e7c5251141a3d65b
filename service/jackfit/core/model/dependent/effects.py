"""Random effects apart from their rows: b ~ N(0, Sigma), and z'b joins the first predictor.

Sigma has a block for each term. A block is Lambda Lambda', with Lambda lower triangular. Its
coordinates are the entries of Lambda, except that the last is squared. A lone variance is then its
own coordinate, and a variance of 0 or a correlation of 1 is a linear constraint.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np

from jackfit.core.families.base import Family, Parameter
from jackfit.core.families.marginal import Marginal
from jackfit.core.formula.design import Designer
from jackfit.core.formula.formulas import RandomTerm
from jackfit.core.model.dependence import Dependence, Label
from jackfit.core.model.predictors import Linked
from jackfit.core.model.rows import Rows
from jackfit.core.model.specification import Specification
from jackfit.core.numerics import jet
from jackfit.core.numerics.arrays import Array
from jackfit.core.numerics.jet import Jet
from jackfit.core.numerics.links import LOG, SQUARE
from jackfit.errors import quoted

DESIGN = "`z"  # the key of the effects' columns, (q, 1, rows)

# This changes answers. A variance below it, in coordinates, is 0.
_NO_VARIANCE = 1e-11

_SD = Parameter("random_sd", LOG, SQUARE, bounds=(0, np.inf))
_CORRELATION = Parameter("random_correlation", bounds=(-1, 1))


class Block(NamedTuple):
    term: RandomTerm
    names: list[str]  # of its effects
    to_original: Array  # from the effects on its orthogonal columns to the caller's


class Entry(NamedTuple):
    """This is where one coordinate stands in Lambda."""

    row: int
    column: int
    is_variance: bool


@dataclass(frozen=True)
class Level:
    """This holds one factor's effects, given the rows. They include any outer factor's."""

    groups: list[tuple[str, ...]]
    effects: Array  # (groups, width), at the fit
    slopes: Array  # (groups, width, p): how they move with the coordinates
    doubt: Array  # (groups, width, width): its outer product is their covariance


@dataclass(frozen=True)
class RandomEffects(Dependence):
    blocks: tuple[Block, ...]  # the outermost first
    sharpness: float = 10  # one over the least spread of a row, on the link scale
    levels: tuple[Level, ...] = ()  # known only at a fit
    centre: Array | None = None  # the coordinates of that fit
    random: str | None = None  # what to predict: marginal, zero or group

    @cached_property
    def entries(self) -> list[Entry]:
        entries, first = [], 0
        for block in self.blocks:
            last = first + len(block.names)
            entries += [
                Entry(j, k, k == last - 1) for j in range(first, last) for k in range(first, j + 1)
            ]
            first = last
        return entries

    @cached_property
    def factors(self) -> dict[tuple[str, ...], slice]:
        """Return the columns of each grouping factor, with the span of its effects."""
        spans: dict[tuple[str, ...], slice] = {}
        stop = 0
        for block in self.blocks:
            start = spans.get(block.term.group, slice(stop, stop)).start
            spans[block.term.group] = slice(start, stop := stop + len(block.names))
        return spans

    @property
    def width(self) -> int:
        return self.entries[-1].row + 1

    @property
    def labels(self) -> list[Label]:
        labels = []
        for term, names, _ in self.blocks:
            pairs = map(", ".join, combinations(names, 2))
            labels += [Label(_SD, f"{name} | {term.factor}") for name in names]
            labels += [Label(_CORRELATION, f"{pair} | {term.factor}") for pair in pairs]
        return labels

    def covariance(self, own: Sequence[Jet]) -> dict[tuple[int, int], Jet]:
        """Return the entries of Sigma that are not always 0."""
        sigma: dict[tuple[int, int], Jet] = {}
        for one, left in zip(self.entries, own, strict=True):
            for other, right in zip(self.entries, own, strict=True):
                if one.column == other.column:
                    term, cell = left if one.is_variance else left * right, (one.row, other.row)
                    sigma[cell] = sigma[cell] + term if cell in sigma else term
        return sigma

    def reported(self, own: Sequence[Jet]) -> list[Jet]:
        sigma, found, first = self.covariance(own), [], 0
        for block in self.blocks:
            width, mapping = len(block.names), block.to_original.tolist()
            cells = [(j, k) for j in range(width) for k in range(width)]
            original = {
                (a, b): sum(
                    (
                        sigma[first + j, first + k] * (mapping[a][j] * mapping[b][k])
                        for j, k in cells
                    ),
                    jet.constant(0),
                )
                for a, b in cells
            }
            some = sum(sigma[first + j, first + j].value for j in range(width)) > _NO_VARIANCE
            variances = [original[a, a] * np.where(some, 1.0, 0.0) for a in range(width)]
            found += variances
            for a, b in combinations(range(width), 2):
                product = variances[a] * variances[b]
                found.append(original[a, b] * (product + np.where(some, 0, np.nan)) ** -0.5)
            first += width
        return found

    def boundaries(self, own: Array) -> Iterator[str]:
        values = iter(self.reported([Jet(value[None]) for value in own]))
        lasts = (value for entry, value in zip(self.entries, own, strict=True) if entry.is_variance)
        for (term, names, _), last in zip(self.blocks, lasts, strict=True):
            block = [next(values).value for _ in range(len(names) * (len(names) + 1) // 2)]
            if not np.any(block[: len(names)]):
                yield f"the variance of {quoted(term)} is 0, so the data do not need that term"
            elif last < _NO_VARIANCE:
                yield f"the effects of {quoted(term)} are perfectly correlated"

    def predicting(self, random: str | None) -> Self:
        return replace(self, random=random)

    def design(self, designer: Designer) -> Array:
        """Return (q, 1, rows): the columns that multiply the effects."""
        parts = []
        for term, names, to_original in self.blocks:
            design = designer.design(term.formula)
            columns = design.columns[[design.names.index(name) for name in names]]
            parts.append(np.tensordot(to_original.T, columns, 1))
        return np.concatenate(parts)

    def columns(self, designer: Designer) -> dict[str, Array]:
        z = self.design(designer) * (self.random != "zero")
        if not self.levels or self.random not in (None, "group"):
            return {DESIGN: z}
        assert self.centre is not None
        unknown, count = z.copy(), designer.rows
        line, doubt = np.zeros((len(self.centre) + 1, 1, count)), np.zeros_like(z)
        cluster = np.full((1, count), -1.0)
        for depth, (columns, span) in enumerate(self.factors.items()):
            level = self.levels[depth]
            places = {group: k for k, group in enumerate(level.groups)}
            labels = zip(*map(designer.labels, columns), strict=True)
            place = np.array([places.get(group, -1) for group in labels])
            known, own = place >= 0, z[span, 0].T[place >= 0]
            place = place[known]
            slopes = np.einsum("rq,rqp->pr", own, level.slopes[place])
            effects = np.vecdot(own, level.effects[place]) - self.centre @ slopes
            line[:, 0, known] = np.vstack([effects, slopes])
            doubt[: own.shape[1], 0, known] = np.einsum("rq,rqk->kr", own, level.doubt[place])
            unknown[span, 0, known], cluster[0, known] = 0, place * len(self.levels) + depth
        return {DESIGN: unknown, "`effect": line, "`doubt": doubt, "`cluster": cluster}

    def doubts(self, rows: Rows) -> tuple[int, Array]:
        if "`doubt" not in rows.columns or not rows.columns["`doubt"].any():
            return super().doubts(rows)
        return self.width, rows.columns["`cluster"][0]

    def predictive(
        self, model: Specification, theta: Array, rows: Rows
    ) -> tuple[Family, list[Array]]:
        z, coordinates = rows.columns[DESIGN], theta.T[..., None]
        if (line := rows.columns.get("`effect")) is not None:
            slopes = np.concatenate([line[1:], rows.columns["`doubt"]])[: len(coordinates)]
            rows = shifted(rows, line[0] + (coordinates * slopes).sum(axis=0))
        at = [parameter.value for parameter in model.parameters(theta, rows, derivatives=False)]
        if not z.any():
            return model.family, at
        own = [Jet(value) for value in coordinates[model.size - self.size : model.size]]
        variance = sum(z[j] * z[k] * each.value for (j, k), each in self.covariance(own).items())
        variance, leading = np.maximum(variance, 0), model.sources[0]
        assert isinstance(leading, Linked)
        if model.family.least_squares and leading.link is leading.working:
            return model.family, [at[0], np.log(np.exp(2 * at[1]) + variance) / 2]
        sd = np.sqrt(variance)
        family = Marginal(model.family, leading.link, float(np.nanmax(sd)), self.sharpness)
        return family, [leading.on_link_scale(at[0]), sd, *at[1:]]


def shifted(rows: Rows, shift: Array) -> Rows:
    """Return the rows with something added to their first linear predictor."""
    offset = rows.offsets[0]
    return replace(rows, offsets=(shift if offset is None else shift + offset, *rows.offsets[1:]))
