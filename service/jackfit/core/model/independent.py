"""The likelihood of independent rows: a specification, and the rows to which it is fitted.

    l_i = log f(y_i; eta_i1, ..., eta_iK),   eta_ik = x_ik' theta_k

The family gives each row's derivatives in its K linear predictors, and the designs carry them to
the coordinates. A unit is a row, or with groups the sum of a group's rows.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isfinite

import numpy as np

from jackfit.allowance import check_allowance
from jackfit.core.families.base import Family
from jackfit.core.model import censoring
from jackfit.core.model.constraints import Constraints
from jackfit.core.model.curve import Curve
from jackfit.core.model.data import Observations
from jackfit.core.model.likelihood import Likelihood, Projection, State, UnitTerms
from jackfit.core.model.predictors import Linked
from jackfit.core.model.rows import Problems, Rows
from jackfit.core.model.specification import Specification
from jackfit.core.model.starts import starts
from jackfit.core.numerics import jet
from jackfit.core.numerics.arrays import BLOCK, Array, Indices, Mask, blocks
from jackfit.core.numerics.jet import Jet, Slope
from jackfit.core.numerics.products import crossed, projected

_ONES = np.ones((1, BLOCK))

# These change only speed.
_COPIED = 30_000  # cells of a design whose copying takes as long as one more block
_LEAST_SPAN = 512  # rows in a block
_DESIGN_LEVERAGE = 0.5  # from which a row's leverage in one design alone is looked at


@dataclass(frozen=True)
class Model(Specification, Likelihood):
    rows: Rows
    constraints: Constraints
    data: Observations
    log_jacobian: Array | None  # of a transformed response, for each row
    edges: tuple[Family, ...]  # the likelihoods to maximise apart from the climb
    component: "Model | None" = None  # of a mixture, alone
    nested: tuple["Model", ...] = ()  # smaller models, below whose fits this one's may not lie

    @property
    def samples(self) -> int:
        return len(self.rows.y)

    @cached_property
    def frequencies(self) -> Array:
        if self.data.groups is None and self.data.weights is not None:
            return self.data.weights
        return self.data.frequencies[None]

    @cached_property
    def counts(self) -> Array:
        weights = self.data.weights
        return np.ones(self.samples) * (self.data.n if weights is None else weights.sum(axis=1))

    @property
    def cost(self) -> int:
        return self.rows.count

    @cached_property
    def spans(self) -> Sequence[slice]:
        return [predictor.span for predictor in self.predictors]

    @cached_property
    def jacobian(self) -> Array | float:
        return 0.0 if self.log_jacobian is None else self.by_unit(self.log_jacobian)

    @cached_property
    def padding(self) -> Mask | None:
        """Mark (samples, p): the coordinates that a sibling lacks, and that stand for nothing."""
        if not self.predictors or not (siblings := self.predictors[0].siblings):
            return None
        widths, coordinate = np.array([len(terms) for _, terms in siblings]), np.arange(self.size)
        return np.asarray((coordinate >= widths[:, None]) & (coordinate < widths.max()))

    @property
    def n_parameters(self) -> Array | float:
        return self.size if self.padding is None else self.size - self.padding.sum(1, float)

    def real_coordinates(self, sample: int) -> Mask:
        """Mark the coordinates that one sample's own model has."""
        return np.ones(self.size, dtype=bool) if self.padding is None else ~self.padding[sample]

    def own_part(self, theta: Array, sample: int) -> Array:
        """Return (1, its own p): one sample's row of theta."""
        row = theta[sample : sample + 1]
        return row if self.padding is None else row[:, ~self.padding[sample]]

    @cached_property
    def is_plain(self) -> bool:
        """Say whether every row has the same distribution."""
        return not self.rows.columns and all(design is None for design in self.rows.designs)

    @cached_property
    def is_exact(self) -> bool:
        """Say whether every value was observed as it is."""
        return self.rows.are_exact

    @property
    def cluster_df(self) -> int | None:
        """Return the degrees of freedom between groups, if there are groups that it ignores."""
        return len(self.data.groups.levels) - 1 if self.data.groups else None

    @property
    def has_closed_edges(self) -> bool:
        """Say whether any edge that it has is maximised in closed form."""
        closed = all(getattr(edge, "has_closed_form", False) for edge in self.edges)
        return not self.edges or (closed and self.is_plain and self.is_exact)

    @property
    def has_kinks(self) -> bool:
        """Say whether a parameter of a curve moves a kink."""
        leading = self.sources[0]
        return isinstance(leading, Curve) and bool(leading.kinked(self.rows).any())

    @cached_property
    def is_smooth(self) -> bool:
        return not self.family.barrier and not self.has_kinks

    def coordinate_of(self, name: str) -> int | None:
        """Return the coordinate of a family's parameter, if it is an estimated constant."""
        for parameter, source in zip(self.family.parameters, self.sources, strict=True):
            if parameter.name == name and isinstance(source, Linked):
                constant = self.rows.designs[source.index] is None
                return self.spans[source.index].start if constant else None
        return None

    @cached_property
    def special_cases(self) -> Sequence[tuple[int, float]]:
        cases = [(self.coordinate_of(c.parameter), c.value) for c in self.family.special_cases]
        return [(coordinate, value) for coordinate, value in cases if coordinate is not None]

    @cached_property
    def shape_is_last(self) -> bool:
        """Say whether the family's last parameter is a constant, and the last coordinate."""
        return self.coordinate_of(self.family.parameters[-1].name) == self.size - 1

    def starts(self, problems: Problems) -> Array:
        return starts(self, problems)

    def weights(self, problems: Problems) -> Array | None:
        """Return (problems, rows): how often each row counts in each problem, or None for once."""
        weights = self.rows.of_samples(problems.sample).weights
        return problems.row_weights(weights, slice(0, self.rows.count), self.data.group_starts)

    def weights_without(self, units: Indices, rows: Indices) -> Array:
        """Return (units, rows): some rows' weights in a single sample, as each unit is left out."""
        weights = np.ones(len(rows)) if self.rows.weights is None else self.rows.weights[0, rows]
        if (groups := self.data.groups) is None:
            return np.asarray(weights - (units[:, None] == rows))
        return np.asarray(weights * (units[:, None] != groups.codes[0, rows]))

    def resampled(self, samples: Indices, counts: Array) -> Problems:
        if (groups := self.data.groups) is not None:
            weights = self.data.weights
            counts = counts[:, groups.codes[0]] * (1 if weights is None else weights)
        return Problems(samples, weights=counts)

    def terms(self, theta: Array, rows: Rows, derivatives: bool = True) -> Jet:
        """Return each row's log-likelihood, with its derivatives in the linear predictors."""
        check_allowance()  # all long work comes through here
        return censoring.observed(self.family, rows, self.parameters(theta, rows, derivatives))

    def terms_at(self, predictors: Sequence[Array], rows: Rows) -> Jet:
        """Return the same from the values of the linear predictors."""
        check_allowance()
        variables = [Jet.variable(value, k) for k, value in enumerate(predictors)]
        return censoring.observed(self.family, rows, [own(variables, rows) for own in self.sources])

    def summed(self, theta: Array, problems: Problems, derivatives: bool) -> State:
        state = State.zeros(len(theta), self.size)
        for part, rows, weights in self._blocks(problems):
            self._accumulate(self.terms(theta[part], rows, derivatives), rows, weights, state, part)
        return self._with_padding_held(state, problems)

    def slopes(self, theta: Array, problems: Problems) -> tuple[Array, Array]:
        state = State(np.zeros(len(theta)), np.zeros(theta.shape), np.zeros((len(theta), 0, 0)))
        for part, rows, weights in self._blocks(problems):
            terms = self.terms(theta[part], rows)
            self._accumulate(Jet(terms.value, terms.gradient), rows, weights, state, part)
        return state.value, state.gradient

    def expansion(self, theta: Array) -> tuple[State, Projection]:
        samples, count = len(theta), self.rows.count
        state, parts = State.zeros(samples, self.size), []
        for span in blocks(count, max(BLOCK // samples, _LEAST_SPAN)):
            terms = self.terms(theta, rows := self.rows.take(span))
            self._accumulate(terms, rows, rows.weights, state, slice(None))
            parts.append((span, rows, terms))

        def projected(directions: Array, covariance: Array) -> UnitTerms:
            scores = np.empty((samples, directions.shape[2], count))
            values, leverage = np.empty((2, samples, count))
            for span, rows, terms in parts:
                values[:, span] = terms.value
                leverage[:, span] = self._leverage(terms, rows, covariance)
                gradients = self.row_scores(terms, rows, samples)
                np.matmul(directions.swapaxes(1, 2), gradients, out=scores[..., span])
            return UnitTerms(*map(self.by_unit, (values, scores, leverage)))

        return self._with_padding_held(state, self.whole), projected

    def _with_padding_held(self, state: State, problems: Problems) -> State:
        """Give a coordinate that stands for nothing the first one's curvature, so it stays put."""
        if self.padding is not None:
            which, k = np.nonzero(self.padding[problems.sample])
            state.hessian[which, k, k] = -np.abs(state.hessian[which, 0, 0])
        return state

    def _leverage(self, terms: Jet, rows: Rows, covariance: Array) -> Array:
        leverage = np.zeros((len(covariance), rows.count))
        for (k, m), bend in terms.hessian.items():
            block = covariance[:, self.spans[k], self.spans[m]] * (1 if k == m else 2)
            left, right = rows.designs[k], rows.designs[m]
            if rows.levels and k == m == 0:
                leverage -= bend * rows.levels.quadratic(block[0])
                continue
            spread = block if right is None else block @ right.transpose(1, 0, 2)
            variance = spread[:, 0] if left is None else np.einsum("psr,spr->sr", left, spread)
            leverage -= bend * variance
        # Other parameters can hide a row that alone determines a coefficient. Its design cannot.
        for design in rows.designs:
            if design is not None:
                hat = np.einsum("psr,psr->sr", design, design) / self.rows.count
                each_copy = hat if rows.weights is None else hat / np.maximum(rows.weights, 1)
                leverage = np.where(
                    hat > _DESIGN_LEVERAGE, np.maximum(leverage, each_copy), leverage
                )
        return leverage

    def _blocks(self, problems: Problems) -> Iterator[tuple[slice, Rows, Array | None]]:
        """Yield some problems, some of their rows and those rows' weights, to fit in the cache."""
        count, group_starts = self.rows.count, self.data.group_starts
        runs = self._runs(problems)
        if len(runs) == 1 and len(problems) * count <= BLOCK:
            yield slice(None), self.rows.of_samples(problems.sample), self.weights(problems)
            return
        for run in runs:
            source = self.rows if len(runs) == 1 else self.rows.of_samples(problems.sample[run][:1])
            least = BLOCK if source.levels else _LEAST_SPAN  # whose every block costs p^3
            width = min(count, max(BLOCK // (run.stop - run.start), least))
            for span in blocks(count, width):
                spanned = source.take(span)
                for part in blocks(run.stop, BLOCK // width, start=run.start):
                    some = problems if part.stop - part.start == len(problems) else problems[part]
                    rows = spanned.of_samples(some.sample)
                    yield part, rows, some.row_weights(rows.weights, span, group_starts)

    def _runs(self, problems: Problems) -> list[slice]:
        """Split the problems by sample, where a copy of its design for each would cost more."""
        cells = len(problems) * self.rows.count * self.size
        if self.samples > 1 and not self.is_plain and cells > _COPIED:
            cuts = (np.flatnonzero(np.diff(problems.sample)) + 1).tolist()
            if cells > _COPIED * len(cuts) and len(problems) > 2 * len(cuts):
                return list(map(slice, [0, *cuts], [*cuts, len(problems)]))
        return [slice(0, len(problems))]

    def _accumulate(
        self, terms: Jet, rows: Rows, weights: Array | None, state: State, part: slice
    ) -> None:
        """Add some rows' terms to the state of some problems."""
        count, spans, designs = rows.count, self.spans, rows.quickest_designs
        ones = _ONES[:, :count] if weights is None else weights

        def whole(term: Slope) -> Array:
            if type(term) is np.ndarray and term.shape[-1] == count:
                return term
            return term * _ONES[:, :count]

        value = np.vecdot(whole(terms.value), ones)
        if weights is not None and not isfinite(np.add.reduce(value)):
            # A row that is left out may be impossible.
            terms = jet.where(weights > 0, terms, jet.constant(0))
            value = np.vecdot(terms.value, ones)
        state.value[part] += value
        gradient, hessian = state.gradient[part], state.hessian[part]
        for k, slope in terms.gradient.items():
            if (design := designs[k]) is None:
                gradient[:, spans[k].start] += np.vecdot(whole(slope), ones)
            else:
                weighted = whole(slope) if weights is None else slope * weights
                gradient[:, spans[k]] += projected(design, weighted)
        for (k, m), bend in terms.hessian.items():
            left, right = designs[k], designs[m]
            if left is None and right is None:
                hessian[:, spans[k].start, spans[m].start] += np.vecdot(whole(bend), ones)
            else:
                weighted = whole(bend) if weights is None else bend * weights
                hessian[:, spans[k], spans[m]] += crossed(left, weighted, right)
            if k != m:
                hessian[:, spans[m], spans[k]] = hessian[:, spans[k], spans[m]].swapaxes(1, 2)

    def row_scores(self, terms: Jet, rows: Rows, samples: int) -> Array:
        """Return (samples, p, rows): each row's gradient in the coordinates."""
        scores = np.zeros((samples, self.size, rows.count))
        for k, slope in terms.gradient.items():
            if (design := rows.designs[k]) is None:
                scores[:, self.spans[k].start] = slope
            else:
                np.multiply(design, slope, out=scores[:, self.spans[k]].transpose(1, 0, 2))
        return scores

    def by_unit(self, values: Array) -> Array:
        """Turn a value for each row, on the last axis, into one for each unit."""
        if (group_starts := self.data.group_starts) is None:
            return values
        weighted = values if self.rows.weights is None else values * self.rows.weights
        return np.add.reduceat(weighted, group_starts[:-1], -1)

    def left_out(
        self,
        theta: Array,
        units: Indices | slice,
        samples: Indices | None = None,
        derivatives: bool = True,
    ) -> tuple[Array, Array]:
        index, firsts = units, None
        if (group_starts := self.data.group_starts) is not None:
            sizes = np.diff(group_starts)[units]
            firsts = sizes.cumsum() - sizes
            index = np.arange(sizes.sum()) + (group_starts[:-1][units] - firsts).repeat(sizes)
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
        values, scores = (np.add.reduceat(part * weights, firsts, -1) for part in (values, scores))
        return values, scores
