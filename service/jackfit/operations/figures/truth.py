"""How each candidate of a study stands to its truth.

A candidate of the truth's family contains the truth if, on rows drawn from it, each true parameter
is the candidate's fixed value or, through its link, a combination of the columns of its design.
"""

from collections.abc import Sequence

import numpy as np

from jackfit.core.families.base import Parameter
from jackfit.core.families.categorical import Categorical
from jackfit.core.formula.expressions import evaluate
from jackfit.core.formula.formulas import Formula
from jackfit.core.formula.syntax import Node, names
from jackfit.core.model.candidate import Candidate
from jackfit.core.model.data import Observations
from jackfit.core.selection.study import RESPONSE, Truth
from jackfit.operations.answers import Answer

_LEAST_ROWS = 200
_MOST_ROWS = 5000
_MOST_CELLS = 20_000_000  # of all the designs together
_SAME = 1e-8  # relative to the true values


def standings(truth: Truth, candidates: Sequence[Candidate], n: int) -> Answer:
    """Return for each candidate one of these words, and `smallest` for the least that contain it.

    `contains`, `lacks` (some part of the truth), `other_family`, `same_terms` (another family, but
    the fewest terms that give the true first parameter), or `unknown`.
    """
    unit = max(truth.groups.values(), default=1)
    data = truth.trials(unit * -(-min(max(n, _LEAST_ROWS), _MOST_ROWS) // unit), range(1))
    widths = {candidate.name: candidate.width(data) for candidate in candidates}
    if sum(widths.values()) * data.n > _MOST_CELLS:
        return {}
    found = {candidate.name: _standing(candidate, truth, data) for candidate in candidates}

    def least(word: str) -> list[str]:
        among = [name for name, standing in found.items() if standing == word]
        return [name for name in among if widths[name] == min(map(widths.__getitem__, among))]

    smallest = least("contains")
    closest = [] if smallest else least("same_terms")
    others = {name: "other_family" for name, word in found.items() if word == "same_terms"}
    if len(closest) == len(found):  # then it tells none from another
        closest = []
    return (
        found | others | dict.fromkeys(closest, "same_terms") | dict.fromkeys(smallest, "smallest")
    )


def _standing(candidate: Candidate, truth: Truth, data: Observations) -> str:
    source, family = truth.sources[RESPONSE], candidate.family
    if candidate.curve or candidate.transform or candidate.components > 1:
        return "unknown"
    if family.name == "custom" or family.learns or isinstance(source.family, Categorical):
        return "unknown" if family.name in ("custom", source.family.name) else "other_family"
    true = dict(zip((p.name for p in source.family.parameters), source.parameters, strict=True))
    first = family.parameters[0]
    if family.name != source.family.name:
        has_terms = first.name in true and names(true[first.name])
        alike = has_terms and _can_be(candidate, first, true[first.name], data)
        return "same_terms" if alike else "other_family"
    own = [parameter for parameter in family.parameters if parameter.name in true]
    if len(own) == len(true) and all(_can_be(candidate, p, true[p.name], data) for p in own):
        return "contains" if _has_dependence(candidate, truth) else "lacks"
    # A covariate of whole groups may stand for a random slope, which this test cannot see.
    by_group = any(each.per > 1 for each in truth.sources.values())
    unread = {*names(true[first.name])} - {name for name, _ in candidate.columns()}
    is_effect = by_group and any(truth.sources[n].per > 1 for n in unread if n in truth.sources)
    return "unknown" if is_effect and candidate.formula.random else "lacks"


def _can_be(candidate: Candidate, parameter: Parameter, true: Node, data: Observations) -> bool:
    """Say whether a candidate can give one parameter its true value in every row."""
    values = evaluate(true, data.frame).value[0] + np.zeros(data.n)
    if (fixed := candidate.fixed.get(parameter.name, parameter.default)) is not None:
        known = data.designer.numbers_or_codes(fixed) if isinstance(fixed, str) else fixed
        return bool(np.allclose(values, known, rtol=_SAME, atol=0))
    is_first = parameter is candidate.family.parameters[0]
    linked = ((is_first and candidate.link) or parameter.link).forward(values)
    design = data.designer.design(candidate.formulas.get(parameter.name, Formula()))
    columns = design.columns[:, 0].T
    if design.offset is not None:
        linked = linked - design.offset[0]
    if not (np.isfinite(linked).all() and np.isfinite(columns).all()):
        return bool(np.ptp(values) == 0)  # a constant on a boundary, such as no extra zeros
    left = linked - columns @ np.linalg.lstsq(columns, linked)[0]
    return bool(np.abs(left).max() <= _SAME * np.abs(linked).max())


def _has_dependence(candidate: Candidate, truth: Truth) -> bool:
    """Say whether a candidate has the truth's random intercepts, and ARMA orders as high."""
    source = truth.sources[RESPONSE]
    intercepts = (term for term in candidate.formula.random if term.formula.intercept)
    sizes = {min(truth.groups[name] for name in term.group) for term in intercepts}
    orders = (len(np.trim_zeros(np.array(each), "b")) for each in source.arma or ((), ()))
    high_enough = all(
        own >= true for own, true in zip(candidate.arma or (0, 0), orders, strict=True)
    )
    return high_enough and all(size in sizes for size, sd in source.random if sd > 0)
