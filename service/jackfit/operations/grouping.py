"""The groups that a deletion leaves out: those of `groups`, or the outermost random ones."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from jackfit.core.formula.frame import Factor, combined_codes
from jackfit.core.model.candidate import Candidate
from jackfit.core.numerics.arrays import Indices
from jackfit.errors import InvalidInput, quoted
from jackfit.operations.described import frame_column
from jackfit.tables.columns import Table, TypedColumn

_FEWEST_RANDOM = 3  # groups: a deletion must leave two, to have a variance


class Grouping(NamedTuple):
    name: str
    column: TypedColumn


def random_factors(candidates: Iterable[Candidate]) -> list[tuple[str, ...]]:
    return sorted({term.group for candidate in candidates for term in candidate.formula.random})


def grouping(table: Table, given: str | None, factors: list[tuple[str, ...]]) -> Grouping | None:
    """Return the groups within which every factor's own are nested, or refuse."""
    if not factors:
        return Grouping(given, table.column(given)) if given else None
    every = list(dict.fromkeys([(given,), *factors] if given else factors))
    columns = {name: table.column(name) for factor in every for name in factor}
    known = np.flatnonzero(~np.any([column.missing for column in columns.values()], axis=0))
    labels = {name: _labels(column, known) for name, column in columns.items()}
    codes = {f: combined_codes(labels[name].codes[0] for name in f) for f in every}
    counts = {factor: int(each.max(initial=-1)) + 1 for factor, each in codes.items()}
    outer = every[0] if given else min(every, key=counts.__getitem__)
    for inner in every:
        if combined_codes([codes[outer], codes[inner]]).max(initial=-1) >= counts[inner]:
            raise InvalidInput(_not_nested(outer, inner), "/groups" if given else "/models")
    if len(outer) == 1:
        return Grouping(outer[0], columns[outer[0]])
    firsts = np.unique(codes[outer], return_index=True)[1]
    parts = (
        np.array(labels[name].levels, dtype=object)[labels[name].codes[0, firsts]] for name in outer
    )
    combined = np.full(table.n_rows, -1)
    combined[known] = codes[outer]
    levels = tuple(map(":".join, zip(*parts, strict=True)))
    return Grouping(":".join(outer), TypedColumn(codes=combined, levels=levels))


def groups_of(found: Grouping, rows: Indices | slice, are_random: bool) -> Factor:
    groups = _labels(found.column, rows)
    if are_random and (count := len(groups.levels)) < _FEWEST_RANDOM:
        raise InvalidInput(
            f"Too few groups for random effects: {quoted(found.name)} has {count}, and a variance"
            f" needs {_FEWEST_RANDOM} to leave one out. Make it a fixed term, with factor().",
            "/models",
        )
    if len(groups.levels) < 2:
        raise InvalidInput("There must be at least two groups, to leave one out.", "/groups")
    return groups


def _labels(column: TypedColumn, rows: Indices | slice) -> Factor:
    labels = frame_column(column, rows, as_labels=True)
    return labels if isinstance(labels, Factor) else Factor.of_numbers(labels)


def _not_nested(outer: tuple[str, ...], inner: tuple[str, ...]) -> str:
    big, small = ":".join(outer), ":".join(inner)
    return (
        f"{quoted(big)} and {quoted(small)} are crossed: a group of the second lies in several of"
        " the first. Crossed effects leave no independent unit to delete. Make one of them a fixed"
        f" term, with factor(). If the second's labels only repeat within the first, write"
        f" {quoted(f'(1 | {big}/{small})')}."
    )
