"""A family, a predictor for each of its parameters, and the rows: the likelihood to maximise."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isfinite
from typing import NamedTuple

import numpy as np

from jackfit.core.families.base import Family, Fixed
from jackfit.core.model import censoring
from jackfit.core.model.constraints import Constraints
from jackfit.core.model.curve import Curve, variables
from jackfit.core.model.data import Observations
from jackfit.core.model.predictors import LinearPredictor, Linked, Source, fixed_values, padding_of
from jackfit.core.model.rows import Problems, Rows
from jackfit.core.numerics import jet
from jackfit.core.numerics.arrays import BLOCK, Array, Indices, Mask, blocks
from jackfit.core.numerics.jet import Jet, Slope
from jackfit.core.numerics.products import crossed, linear, projected

_ONES = np.ones((1, BLOCK))
_COPIED = 30_000  # cells of a design whose copying takes as long as one more block


class State(NamedTuple):
    """Of each problem, at some coordinates."""

    value: Array
    gradient: Array
    hessian: Array

    @staticmethod
    def zeros(count: int, size: int) -> "State":
        return State(np.zeros(count), np.zeros((count, size)), np.zeros((count, size, size)))


@dataclass(frozen=True)
class Model:
    family: Family
    sources: tuple[Source, ...]
    predictors: tuple[LinearPredictor, ...]
    rows: Rows
    constraints: Constraints
    data: Observations
    origin: Array  # (samples, 1), taken from y so that a far location keeps its digits
    jacobian: Array | None  # of a transformed response, for each row
    edges: tuple[Family, ...]  # the likelihoods to maximise apart from the climb
    component: "Model | None" = None  # of a mixture, alone
    nested: tuple["Model", ...] = ()  # smaller models, below whose fits this one's may not lie

    @property
    def size(self) -> int:
        return self.predictors[-1].span.stop if self.predictors else 0

    @cached_property
    def padding(self) -> Mask | None:
        """Of the first predictor, if the samples are siblings."""
        terms = self.predictors[0].sibling_terms if self.predictors else ()
        return padding_of(terms) if terms else None

    @property
    def n_parameters(self) -> Array | float:
        """`size` less any padding, which is of each sample."""
        return self.size if self.padding is None else self.size - self.padding.sum(1, float)

    @property
    def curve_size(self) -> int:
        """Return the number of a curve's own coordinates, which come first."""
        return len(self.sources[0].names) if isinstance(self.sources[0], Curve) else 0

    @property
    def has_kinks(self) -> bool:
        """Say whether a parameter of a curve moves a kink, which no polynomial can follow."""
        leading = self.sources[0]
        return isinstance(leading, Curve) and bool(leading.kinked(self.rows).any())

    @property
    def can_return(self) -> bool:
        """Say whether other weights can bring a supremum at infinity back to a finite maximum."""
        return len(self.family.parameters) > 1 and self.component is None

    @property
    def samples(self) -> int:
        return len(self.rows.y)

    @cached_property
    def whole(self) -> Problems:
        return Problems(np.arange(self.samples))

    @cached_property
    def is_plain(self) -> bool:
        """Whether every row has the same distribution."""
        return not self.rows.columns and all(design is None for design in self.rows.designs)

    @cached_property
    def is_exact(self) -> bool:
        """Whether every value was observed as it is."""
        return self.rows.are_exact

    @property
    def plateau(self) -> float:
        """The family's, if its last parameter is the last coordinate."""
        free = isinstance(self.sources[-1], Linked) and self.rows.designs[-1] is None
        return self.family.plateau if free else 0.0

    def coordinate_of(self, name: str) -> int | None:
        """Return the coordinate of a family's parameter, if it is an estimated constant."""
        for parameter, source in zip(self.family.parameters, self.sources, strict=True):
            if parameter.name == name and isinstance(source, Linked):
                constant = self.rows.designs[source.index] is None
                return self.spans[source.index].start if constant else None
        return None

    @cached_property
    def special_cases(self) -> list[tuple[int, float]]:
        """Return the coordinate and the value that make each of the family's special cases."""
        cases = [(self.coordinate_of(c.parameter), c.value) for c in self.family.special_cases]
        return [(coordinate, value) for coordinate, value in cases if coordinate is not None]

    @property
    def trial_shapes(self) -> tuple[float, ...]:
        """Return the family's trial shapes, if the shape is the last coordinate."""
        free = self.coordinate_of(self.family.parameters[-1].name) is not None
        return self.family.trial_shapes if free else ()

    def unanchored(self, theta: Array) -> tuple[Array, Array]:
        """Return (points, p) in a curve's own parameters, and the first point's Jacobian."""
        curve, jacobian = self.sources[0], np.eye(self.size)
        if isinstance(curve, Curve) and curve.anchors:
            given, theta = curve.parameters(variables(theta[:, : self.curve_size])), theta.copy()
            for k, parameter in enumerate(given):
                theta[:, k] = parameter.value[:, 0]
                for m, slope in parameter.gradient.items():
                    jacobian[k, m] = np.ravel(slope)[0]
        return theta, jacobian

    def fixed(self, rows: Rows) -> Fixed:
        return fixed_values(self.sources, rows)

    def weights(self, problems: Problems) -> Array | None:
        own = self.rows.of_samples(problems.sample).weights
        return problems.row_weights(own, slice(0, self.rows.count), self.data.group_starts)

    def parameters(self, theta: Array, rows: Rows, derivatives: bool = True) -> list[Jet]:
        """The working parameters. Theta is (problems, p), or (samples, p, rows) to vary by row."""
        predictors = []
        for k, predictor in enumerate(self.predictors):
            design, offset, own = rows.designs[k], rows.offsets[k], theta[:, predictor.span]
            if design is None:
                value = own if own.ndim == 2 else own[:, 0]
            elif own.ndim == 2:
                value = linear(design, own)
            else:
                value = np.einsum("psr,spr->sr", design, own)
            if offset is not None:
                value = value + offset
            predictors.append(Jet.variable(value, k) if derivatives else Jet(value))
        return [source(predictors, rows) for source in self.sources]

    def terms(self, theta: Array, rows: Rows, derivatives: bool = True) -> Jet:
        """Each row's log-likelihood, with its derivatives in the predictors."""
        at = self.parameters(theta, rows, derivatives)
        return censoring.observed(self.family, rows, at)

    def state(self, theta: Array, problems: Problems, derivatives: bool = True) -> State:
        state = State.zeros(len(theta), self.size)
        for part, rows, weights in self._blocks(problems):
            terms = self.terms(theta[part], rows, derivatives)
            self.accumulate(terms, rows, weights, state, part)
        return self.padded(state, problems)

    def slopes(self, theta: Array, problems: Problems) -> tuple[Array, Array]:
        """The values and gradients alone. With many parameters a Hessian costs far more."""
        state = State(np.zeros(len(theta)), np.zeros(theta.shape), np.zeros((len(theta), 0, 0)))
        for part, rows, weights in self._blocks(problems):
            terms = self.terms(theta[part], rows)
            self.accumulate(Jet(terms.value, terms.gradient), rows, weights, state, part)
        return state.value, state.gradient

    def padded(self, state: State, problems: Problems) -> State:
        """Keep the held directions, and the coordinates that stand for nothing, from moving."""
        if (held := problems.held) is not None:
            free = np.eye(self.size) - held
            stiffness = np.abs(np.trace(state.hessian, axis1=1, axis2=2))[:, None, None]
            state.gradient[:] = (free @ state.gradient[..., None])[..., 0]
            state.hessian[:] = free @ state.hessian @ free - stiffness * held
        if self.padding is not None:
            which, k = np.nonzero(self.padding[problems.sample])
            state.hessian[which, k, k] = -np.abs(state.hessian[which, 0, 0])
        return state

    def _blocks(self, problems: Problems) -> Iterator[tuple[slice, Rows, Array | None]]:
        count, starts = self.rows.count, self.data.group_starts
        runs = self._runs(problems)
        if len(runs) == 1 and len(problems) * count <= BLOCK:
            yield slice(None), self.rows.of_samples(problems.sample), self.weights(problems)
            return
        for run in runs:
            own = self.rows if len(runs) == 1 else self.rows.of_samples(problems.sample[run][:1])
            width = min(count, max(BLOCK // (run.stop - run.start), 512))
            for span in blocks(count, width):
                spanned = own.take(span)
                for part in blocks(run.stop, BLOCK // width, start=run.start):
                    some = problems if part.stop - part.start == len(problems) else problems[part]
                    rows = spanned.of_samples(some.sample)
                    yield part, rows, some.row_weights(rows.weights, span, starts)

    def _runs(self, problems: Problems) -> list[slice]:
        """The problems sample by sample, where a copy of its design for each would cost more."""
        cells = len(problems) * self.rows.count * self.size
        if self.samples > 1 and not self.is_plain and cells > _COPIED:
            cuts = (np.flatnonzero(np.diff(problems.sample)) + 1).tolist()
            if cells > _COPIED * len(cuts) and len(problems) > 2 * len(cuts):
                return list(map(slice, [0, *cuts], [*cuts, len(problems)]))
        return [slice(0, len(problems))]

    def accumulate(
        self, terms: Jet, rows: Rows, weights: Array | None, state: State, part: slice
    ) -> None:
        """Add some rows' terms to the state of some problems."""
        count = rows.count
        ones = _ONES[:, :count] if weights is None else weights

        def whole(term: Slope) -> Array:
            if type(term) is np.ndarray and term.shape[-1] == count:
                return term
            return term * _ONES[:, :count]

        value = np.vecdot(whole(terms.value), ones)
        if weights is not None and not isfinite(np.add.reduce(value)):
            terms = jet.where(
                weights > 0, terms, jet.constant(0)
            )  # a row left out may be impossible
            value = np.vecdot(terms.value, ones)
        state.value[part] += value
        gradient, hessian, spans, designs = (
            state.gradient[part],
            state.hessian[part],
            self.spans,
            rows.designs,
        )
        for k, slope in terms.gradient.items():
            if (design := designs[k]) is None:
                gradient[:, spans[k].start] += np.vecdot(whole(slope), ones)
            else:
                gradient[:, spans[k]] += projected(
                    design, whole(slope) if weights is None else slope * weights
                )
        for (k, m), bend in terms.hessian.items():
            left, right = designs[k], designs[m]
            if left is None and right is None:
                hessian[:, spans[k].start, spans[m].start] += np.vecdot(whole(bend), ones)
            else:
                hessian[:, spans[k], spans[m]] += crossed(
                    left, whole(bend) if weights is None else bend * weights, right
                )
            if k != m:
                hessian[:, spans[m], spans[k]] = hessian[:, spans[k], spans[m]].swapaxes(1, 2)

    @cached_property
    def spans(self) -> Sequence[slice]:
        return [predictor.span for predictor in self.predictors]

    def row_scores(self, terms: Jet, rows: Rows, samples: int) -> Array:
        """(samples, p, rows): each row's gradient."""
        scores = np.zeros((samples, self.size, rows.count))
        for k, slope in terms.gradient.items():
            if (design := rows.designs[k]) is None:
                scores[:, self.spans[k].start] = slope
            else:
                np.multiply(design, slope, out=scores[:, self.spans[k]].transpose(1, 0, 2))
        return scores

    def by_unit(self, values: Array) -> Array:
        """From a value for each row, on the last axis, to one for each unit that is left out."""
        if (starts := self.data.group_starts) is None:
            return values
        weights = self.rows.weights
        return np.add.reduceat(values if weights is None else values * weights, starts[:-1], -1)

    def left_out(
        self,
        theta: Array,
        units: Indices | slice,
        samples: Indices | None = None,
        derivatives: bool = True,
    ) -> tuple[Array, Array]:
        """The log-likelihoods and gradients of units, each at its own theta: (samples, p, units).

        With `samples`, each unit is taken from its own sample and theta is (1, p, units).
        """
        index, firsts = units, None
        if (starts := self.data.group_starts) is not None:
            sizes = np.diff(starts)[units]
            firsts = sizes.cumsum() - sizes
            index = np.arange(sizes.sum()) + (starts[:-1][units] - firsts).repeat(sizes)
            theta = theta.repeat(sizes, axis=-1)
            samples = None if samples is None else samples.repeat(sizes)
        if samples is None or self.samples == 1:
            rows = self.rows.take(index)
        else:
            assert not isinstance(index, slice)
            rows = self.rows.pick(samples[None], index[None])
        terms = self.terms(theta, rows, derivatives)
        values, scores = terms.value, self.row_scores(terms, rows, len(theta))
        if firsts is None:
            return values, scores
        weights = 1.0 if rows.weights is None else rows.weights
        values, scores = (np.add.reduceat(a * weights, firsts, -1) for a in (values, scores))
        return values, scores
