"""From a model of independent rows to the one with random terms or ARMA errors."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from jackfit.core.formula.formulas import RandomTerm
from jackfit.core.model.candidate import Candidate
from jackfit.core.model.data import Observations
from jackfit.core.model.dependent import normal
from jackfit.core.model.dependent.base import Dependent
from jackfit.core.model.dependent.clustered import Nesting
from jackfit.core.model.dependent.effects import DESIGN, Block, RandomEffects
from jackfit.core.model.dependent.nested import NestedEffects
from jackfit.core.model.dependent.quadrature import IntegratedEffects
from jackfit.core.model.dependent.serial import Serial
from jackfit.core.model.independent import Model
from jackfit.core.model.predictors import Linked
from jackfit.core.model.refusals import refuse
from jackfit.core.model.starts import least_squares
from jackfit.core.numerics.arrays import Indices
from jackfit.core.numerics.orthogonal import orthogonalise
from jackfit.core.numerics.products import linear
from jackfit.errors import Unfittable, quoted

_MOST_INTEGRATED = 2  # effects of one group, where there is no closed form
_CLOSED_FORM = "a normal with the identity link, a constant scale and exact values"


def dependent(candidate: Candidate, alone: Model) -> Dependent:
    key = candidate.family.name, candidate.formula, candidate.transform
    if not candidate.arma:
        return _with_effects(candidate.formula.random, alone)
    if not alone.is_exact:
        raise Unfittable(
            "ARMA errors need exact values, with no censoring, truncation or rounding."
        )
    if not isinstance(alone.sources[0], Linked):
        raise Unfittable("ARMA errors need a formula with an intercept or a term.")
    return Serial.with_order(alone, *candidate.arma, key)


def _with_effects(terms: tuple[RandomTerm, ...], alone: Model) -> Dependent:
    if not isinstance(leading := alone.sources[0], Linked):
        raise Unfittable("Random effects need a formula with an intercept or a term.")
    if not alone.family.regular:
        raise Unfittable(f"With random effects the lower end of {alone.family.name} must be fixed.")
    data, unit = alone.data, _unit(alone, leading)
    codes = {term.group: data.designer.combined(term.group) for term in terms}
    factors = sorted(codes, key=lambda factor: codes[factor].max())
    blocks = tuple(_block(t, data, unit) for factor in factors for t in terms if t.group == factor)
    effects, closed = RandomEffects(blocks), normal.applies(alone)
    z = effects.design(data.designer)
    assert data.groups is not None
    order, nesting = _nesting([data.groups.codes[0], *(codes[factor] for factor in factors)])
    _check(effects, alone, nesting, closed)
    if len(factors) == 1 and np.linalg.matrix_rank(z[:, 0] @ z[:, 0].T) < len(z):
        raise Unfittable("Two random terms have the same effect. Write each once.")

    groups: list[list[tuple[str, ...]]] = []
    firsts = np.arange(len(order))
    for factor, starts in zip(factors[::-1], nesting.cuts, strict=False):
        firsts = firsts[starts[:-1]]
        labels = (data.designer.labels(column)[order[firsts]] for column in factor)
        groups.insert(0, list(zip(*labels, strict=True)))
    lower = np.array([0 if entry.is_variance else -np.inf for entry in effects.entries])
    kind = NestedEffects if len(factors) > 1 else normal.NormalEffects
    return (kind if closed else IntegratedEffects).of(
        alone,
        effects,
        rows=replace(alone.rows, columns=alone.rows.columns | {DESIGN: z}),
        constraints=alone.constraints.extended(
            lower, np.full(len(lower), np.inf), np.ones(len(lower)), True
        ),
        key=None,
        order=order,
        nesting=nesting,
        groups=groups,
    )


def _unit(alone: Model, leading: Linked) -> float:
    """Return the scatter of the rows on the link scale, in which effects are measured."""
    rows = alone.rows
    pseudo = alone.family.pseudo_response(rows.y, alone.fixed(rows))
    target = np.nan_to_num(leading.on_link_scale(pseudo), posinf=0, neginf=0)
    target = target if rows.offsets[0] is None else target - rows.offsets[0]
    assert rows.designs[0] is not None
    return (
        float(
            (target - linear(rows.designs[0], least_squares(rows.designs[0], target, None))).std()
        )
        or 1.0
    )


def _block(term: RandomTerm, data: Observations, unit: float) -> Block:
    design = data.designer.design(term.formula)
    for name, column in zip(design.names, design.columns, strict=True):
        refuse(data, ~np.isfinite(column), f"The term {quoted(name)} is not finite")
    basis = orthogonalise(design.columns, term.formula.intercept)
    if not basis.kept.all():
        name = design.names[int(basis.kept[0].argmin())]
        raise Unfittable(f"In {quoted(term)}, the other effects determine {quoted(name)}.")
    return Block(term, design.names, basis.to_original[0] * unit)


def _nesting(codes: list[Indices]) -> tuple[Indices, Nesting]:
    """Return the rows' order and layout, from the units' codes and then each factor's."""
    order = np.lexsort(codes[::-1])
    fresh, edges = np.zeros(len(order) - 1, dtype=bool), []
    for each in codes:
        fresh |= np.diff(each[order]) != 0
        edges.append(np.flatnonzero(np.concatenate([[True], fresh, [True]])))
        if len(edges[-1]) - 2 > each.max():
            raise Unfittable("Its grouping factors are crossed. Make all but one a fixed term.")
    inner_first = edges[::-1]
    cuts = [np.searchsorted(inner, outer) for inner, outer in pairwise(inner_first)]
    return order, Nesting([inner_first[0], *cuts])


def _check(effects: RandomEffects, alone: Model, nesting: Nesting, closed: bool) -> None:
    """Fail what cannot be integrated, or cannot be told apart."""
    if len(effects.factors) > 1:
        if not closed:
            raise Unfittable(f"Nested effects need {_CLOSED_FORM}. Keep one grouping factor.")
        if any(not block.term.formula.is_constant for block in effects.blocks):
            raise Unfittable("Nested effects can only be intercepts, as in (1 | lot/wafer).")
        if any(len(starts) - 1 == starts[-1] for starts in nesting.cuts[1:-1]):
            raise Unfittable("Two grouping factors make the same groups. Keep one of them.")
    elif effects.width > _MOST_INTEGRATED and not closed:
        raise Unfittable(f"More than one random slope needs {_CLOSED_FORM}.")
    spreads = any(each.parameter.spread_power for each in alone.predictors)
    yes_or_no = alone.family.parameters[-1].default and np.all(alone.fixed(alone.rows)[-1] == 1)
    if len(nesting.cuts[0]) > alone.n and (spreads or yes_or_no):
        raise Unfittable(
            "Every group has one row, so its effect cannot be told from that row's own noise. Drop"
            " the random term."
        )
