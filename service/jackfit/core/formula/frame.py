"""Columns as the statistics sees them. Each has one row of values for each sample in a batch."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from jackfit.core.numerics.arrays import Array, Indices


@dataclass(frozen=True)
class Factor:
    """A factor is a column of labels, stored as indices into `levels`."""

    codes: Indices
    levels: tuple[str, ...]

    @staticmethod
    def of_numbers(values: Array) -> "Factor":
        """Return a factor with one level for each distinct number."""
        levels, codes = np.unique(values + 0.0, return_inverse=True)
        return Factor(codes.reshape(values.shape), tuple(map(number_label, levels.tolist())))


Column: TypeAlias = Array | Factor
Frame: TypeAlias = Mapping[str, Column]


def number_label(value: float) -> str:
    """Return a number as a label, with no decimal point if it is whole."""
    return repr(value).removesuffix(".0")


def length(column: Column) -> int:
    """Return the number of a column's rows."""
    return int((column.codes if isinstance(column, Factor) else column).shape[1])


def subset(column: Column, index: tuple[Indices | slice, Indices | slice]) -> Column:
    """Return these samples and rows of a column. A column that all samples share stays shared."""
    values = column.codes if isinstance(column, Factor) else column
    samples = index[0] if len(values) > 1 else slice(None)
    if isinstance(column, Factor):
        return Factor(column.codes[samples][:, index[1]], column.levels)
    return column[samples][:, index[1]]


def combined_codes(columns: Iterable[Array | Indices]) -> Indices:
    """Return a code from 0 for each row, the same for rows that agree in every column."""
    number = np.zeros(1, dtype=np.intp)
    for column in columns:
        codes = np.unique(column, return_inverse=True)[1]
        number = np.unique(number * (codes.max(initial=0) + 1) + codes, return_inverse=True)[1]
    return number
