"""The columns that a candidate reads: those to draw against, and the values to hold the rest at."""

import numpy as np

from jackfit.core.families.known_errors import ERRORS
from jackfit.core.formula.formulas import operand
from jackfit.core.formula.frame import Column, Factor
from jackfit.core.formula.syntax import names
from jackfit.core.model.data import Observations
from jackfit.core.numerics.arrays import Array
from jackfit.core.numerics.summaries import Sample
from jackfit.operations.figures.drawn import Drawn, frequencies

MOST_STRATA = 6  # levels of a factor that get a curve each


def trials_of(drawn: Drawn) -> str | None:
    """Return the column of a binomial's trials, if it has one."""
    size = drawn.outcome.candidate.fixed.get("size")
    has_trials = drawn.outcome.candidate.family.parameters[-1].default is not None
    return size if has_trials and isinstance(size, str) else None


def predictors_of(drawn: Drawn) -> list[str]:
    """Return the columns that move a candidate's response, apart from groups, trials and errors."""
    candidate = drawn.outcome.candidate.independent
    spreads = {candidate.fixed.get(name) for name in (ERRORS, "scale", "sdlog")}
    read = dict.fromkeys(name for name, _ in candidate.columns())
    known = {trials_of(drawn), *spreads} - {
        n for f in candidate.formulas.values() for n, _ in f.columns()
    }
    return [name for name in read if name not in known]


def offsets_of(drawn: Drawn) -> set[str]:
    """Return the columns of a candidate's offsets, which have no effect to estimate."""
    formulas = drawn.outcome.candidate.formulas.values()
    return {name for f in formulas for offset in f.offsets for name in names(operand(offset))}


def as_factor(drawn: Drawn, name: str) -> Factor | None:
    """Return a column as categories, if it holds words or the candidate reads it as labels."""
    column = drawn.data.frame[name]
    if isinstance(column, Factor):
        return column
    is_labels = (name, True) in drawn.outcome.candidate.independent.columns()
    return Factor.of_numbers(column) if is_labels else None


def typical(data: Observations, name: str) -> Column:
    """Return one row: a column's median, or its commonest level."""
    column = data.frame[name]
    if isinstance(column, Factor):
        commonest = np.bincount(column.codes[0], frequencies(data)).argmax()
        return Factor(np.full((1, 1), commonest), column.levels)
    return Sample(column, data.weights).quantile(0.5)  # a value that occurs, as factor() needs


def numbers(data: Observations, name: str) -> Array:
    """Return the values of a column that holds numbers."""
    column = data.frame[name]
    assert not isinstance(column, Factor)
    return np.asarray(column[0])
