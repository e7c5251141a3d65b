"""From a table to the rows that all candidates share."""

from dataclasses import dataclass

import numpy as np

from jackfit.core.arrays import Indices
from jackfit.core.frame import Factor
from jackfit.core.notes import Note, listed
from jackfit.core.observations import Observations
from jackfit.errors import InvalidInput, quoted
from jackfit.tables.columns import Table, TypedColumn


@dataclass(frozen=True)
class Observed:
    data: Observations
    kept: Indices  # the table's rows that are used
    units: Indices  # the unit of each of them
    dropped: int
    notes: list[Note]


def observe(
    table: Table, response: str, outcome: TypedColumn, reads: dict[str, bool], binary: bool
) -> Observed:
    """`reads` says which columns serve only as labels. If `binary`, y may be two words."""
    columns = {name: table.usable(name, as_labels) for name, as_labels in reads.items()}
    gaps = {name: column.missing for name, column in {response: outcome, **columns}.items()}
    gaps = {name: missing for name, missing in gaps.items() if missing.any()}
    kept, notes = np.arange(table.n_rows), []
    if gaps:
        missing = np.any(list(gaps.values()), axis=0)
        kept = np.flatnonzero(~missing)
        rows = [str(row + 1) for row in np.flatnonzero(missing)[:5]]
        rows += [""] * (int(missing.sum()) - len(rows))
        notes.append(
            Note(
                "dropped_rows",
                f"Dropped for all, for want of {listed([quoted(name) for name in gaps])}:"
                f" row{'s' * (len(rows) > 1)} {listed(rows)}.",
            )
        )
    if len(kept) < 2:
        cause = f" {notes[0].message}" if notes else ""
        raise InvalidInput(
            f"Too few rows: {len(kept)} of the 2 that are the least.{cause}", "/data"
        )
    index = kept if gaps else slice(None)
    y = outcome.values(index, as_labels=False)
    if isinstance(y, Factor):
        if not binary or len(y.levels) != 2:
            raise InvalidInput(
                f"The response {quoted(response)} holds words ({len(y.levels):,} different). It"
                " must hold numbers or, for binomial candidates alone, two words.",
                "/response",
            )
        failure, success = map(quoted, y.levels)
        notes.append(Note("response_coding", f"{success} counts as 1 and {failure} as 0."))
        y = y.codes.astype(np.float64)
    frame = {name: column.values(index, reads[name]) for name, column in columns.items()}
    data, units = Observations(y, frame, kept + 1).condensed()
    return Observed(data, kept, units, table.n_rows - len(kept), notes)
