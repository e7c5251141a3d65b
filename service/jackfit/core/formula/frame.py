"""Columns as the statistics sees them. Each has one row of values for each sample in a batch."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from jackfit.core.numerics.arrays import Array, Indices


@dataclass(frozen=True)
class Factor:
    codes: Indices
    levels: tuple[str, ...]

    @staticmethod
    def of_numbers(values: Array) -> "Factor":
        levels, codes = np.unique(values + 0.0, return_inverse=True)
        return Factor(codes.reshape(values.shape), tuple(map(number_label, levels.tolist())))


Column: TypeAlias = Array | Factor
Frame: TypeAlias = Mapping[str, Column]


def number_label(value: float) -> str:
    return repr(value).removesuffix(".0")


def subset(column: Column, index: tuple[Indices | slice, Indices | slice]) -> Column:
    """These samples and rows of a column. A column that all samples share stays shared."""
    values = column.codes if isinstance(column, Factor) else column
    samples = index[0] if len(values) > 1 else slice(None)
    if isinstance(column, Factor):
        return Factor(column.codes[samples][:, index[1]], column.levels)
    return column[samples][:, index[1]]
