"""From a table to the rows that all candidates share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from jackfit.core.families.categorical import Categorical
from jackfit.core.formula.frame import Factor, number_label
from jackfit.core.formula.syntax import lag_of
from jackfit.core.inference.serial_correlation import CHECKED_ROWS
from jackfit.core.model.adapted import MOST_LEVELS, levels_of
from jackfit.core.model.candidate import Candidate
from jackfit.core.model.censoring import transformed
from jackfit.core.model.data import Observations
from jackfit.core.numerics.arrays import Array, Indices, Mask
from jackfit.errors import InvalidInput, Note, listed, quoted
from jackfit.operations.candidates import Entry, columns_read
from jackfit.operations.described import Described, frame_column, similar_levels
from jackfit.operations.grouping import grouping, groups_of, random_factors
from jackfit.operations.horizon import series_end
from jackfit.operations.ordering import Ordering
from jackfit.operations.records import Record
from jackfit.schemas.fits import SeriesEnd
from jackfit.tables.columns import Table


@dataclass(frozen=True)
class Observed:
    data: Observations
    kept: Indices  # the caller's numbers of the rows that are used
    rows: Indices  # where each of them is in the data
    dropped: int
    notes: list[Note]
    truncated_at: tuple[float | str | None, float | str | None] | None  # numbers or columns
    categories: dict[str, float]  # of a categorical response, with the number of each
    end: SeriesEnd | None  # from which to forecast; there is no single one under groups


def _are_mixed(candidates: Sequence[Candidate]) -> bool:
    return len({candidate.family.support.discrete for candidate in candidates}) > 1


def comparable(candidates: Sequence[Candidate], whole: bool) -> tuple[float | None, list[Note]]:
    """Return the resolution that a mix of count and continuous candidates implies."""
    if not whole or not _are_mixed(candidates):
        return None, []
    message = (
        "A probability and a density do not compare, so each value stands for an interval of"
        " width 1 under the continuous candidates."
    )
    return 1.0, [Note("implied_resolution", message)]


def observe(table: Described, record: Record, entries: list[Entry]) -> Observed:
    reads, candidates = columns_read(entries), [entry.candidate for entry in entries]
    factors = random_factors(candidates)
    groups, has_arma = grouping(table, record.groups, factors), any(c.arma for c in candidates)
    is_series = has_arma or any(name not in table.names and lag_of(name) for name in reads)
    if is_series and record.weights is not None:
        raise InvalidInput("A series takes no weights: each row is one step.", "/weights")
    if is_series or record.order:
        table.ordering = Ordering.of(table, record.order, groups.column if groups else None)
    if is_series and table.ordering:
        table.ordering.check_steps(table)
    columns = {name: table.usable(name, as_labels) for name, as_labels in reads.items()}
    gaps = record.gaps | {name: column.missing for name, column in columns.items()}
    if groups:
        gaps[groups.name] = groups.column.missing
    if record.order:
        gaps[record.order] = table.column(record.order).missing
    missing, notes = _dropped(table, gaps)
    kept = np.flatnonzero(~missing if record.weights is None else ~missing & (record.weights > 0))
    index = kept if len(kept) < table.n_rows else slice(None)
    if ordering := table.ordering:
        if has_arma:
            ordering.check_whole(table, ~missing)
        index = kept = ordering.rows[np.isin(ordering.rows, kept)]

    def own(values: Array) -> Array:
        return values[None, index]

    if (count := len(kept) if record.weights is None else int(record.weights[kept].sum())) < 2:
        cause = f" {notes[0].message}" if notes else ""
        raise InvalidInput(f"Too few rows: {count}, where 2 are the least.{cause}", "/data")
    notes += _coding(record, candidates)
    resolution = record.resolution
    if resolution is None and _are_mixed(candidates):
        exact = own(
            record.y
            if record.censoring is None
            else np.where(np.equal(*record.censoring), record.y, 0)
        )
        whole = bool((exact == np.floor(exact)).all())
        resolution, implied = comparable(candidates, whole)
        notes += implied
    independent = groups is None and record.weights is None
    data = Observations(
        own(record.y),
        {name: frame_column(column, index, reads[name]) for name, column in columns.items()},
        table.numbered(kept),
        None if record.weights is None else own(record.weights),
        groups_of(groups, index, bool(factors)) if groups else None,
        record.censoring and record.censoring.map(own),
        record.truncation and record.truncation.map(own),
        resolution,
        record.words,
        is_series,
        np.arange(min(len(kept), CHECKED_ROWS)) if independent else None,
    )
    data, rows = (data, np.arange(len(kept))) if is_series else data.condensed()
    if data.truncation and not all(candidate.family.support.discrete for candidate in candidates):
        notes += _piles(data)
    levels = {name: c.levels for name, c in data.frame.items() if isinstance(c, Factor)}
    if groups and data.groups and groups.column.codes is not None:
        levels[groups.name] = data.groups.levels
    notes = [*table.notes, *record.notes, *notes, *similar_levels(levels)]
    categories = {}
    if record.words or any(isinstance(candidate.family, Categorical) for candidate in candidates):
        numbers, labels = levels_of(data)
        categories = dict(zip(labels, numbers, strict=True)) if len(labels) <= MOST_LEVELS else {}
    end = None if groups else SeriesEnd()
    if ordering:
        end = None if groups else series_end(table, ordering, kept[-1], reads)
        as_sent = kept.argsort()
        kept, rows = kept[as_sent], rows[as_sent]
    return Observed(
        data,
        table.numbered(kept),
        rows,
        int(missing.sum()),
        notes,
        record.truncated_at,
        categories,
        end,
    )


def _coding(record: Record, candidates: Sequence[Candidate]) -> list[Note]:
    """Refuse families that cannot model a response of words, and say how any others read it."""
    if not record.words:
        return []
    names = {candidate.family.name for candidate in candidates}
    able = ["binomial"] * (len(record.words) == 2) + ["multinomial", "ordinal"]
    if names - set(able):
        detail = f"so only {' or '.join(able)} can model it"
        raise InvalidInput(f"The response {quoted(record.name)} holds words, {detail}.", "/models")
    if "ordinal" in names and len(record.words) > 2 and not record.is_ordered:
        example = quoted(f'"levels": {{"{record.name[:20]}": [...]}}')
        raise InvalidInput(
            f"ordinal needs the order of the categories, as in {example}.", "/levels"
        )
    if "binomial" not in names:
        return []
    failure, success = map(quoted, record.words)
    return [Note("response_coding", f"{success} counts as 1 and {failure} as 0.")]


def check_zeros(candidates: Sequence[Candidate], data: Observations) -> None:
    """Refuse to compare a mass at zero with a density there."""
    if not any(candidate.family.support.atom for candidate in candidates) or data.resolution:
        return
    if not ((data.y == 0) & (np.equal(*data.censoring) if data.censoring else True)).any():
        return
    for candidate in candidates:
        support, zero = candidate.family.support, transformed(np.zeros(1), candidate.transform)[0]
        if not support.holds_lower and not support.excludes(zero).any():
            raise InvalidInput(
                f"The data have zeros, where {quoted(candidate.name)} has a density and other"
                " candidates a probability. Those do not compare. Give the resolution that the"
                " values were rounded to, or keep to one kind.",
                "/models",
            )


def _dropped(table: Table, gaps: dict[str, Mask]) -> tuple[Mask, list[Note]]:
    missing = np.asarray(np.any(list(gaps.values()), axis=0))
    if not (count := int(missing.sum())):
        return missing, []
    columns = listed([quoted(name) for name, gap in gaps.items() if gap.any()])
    rows = ", ".join(str(table.numbered(row)) for row in np.flatnonzero(missing)[:5])
    more = f" and {count - 5:,} more" if count > 5 else ""
    message = f"Dropped for all, for want of {columns}: row{'s' * (count > 1)} {rows}{more}."
    return missing, [Note("dropped_rows", message)]


def _piles(data: Observations) -> Iterator[Note]:
    """Values that sit on a bound far more often than on any other value."""
    y, weights = data.y[0], np.ones(data.y.shape[1]) if data.weights is None else data.weights[0]
    if data.censoring:
        weights = weights * (data.censoring.lower == data.censoring.upper)[0]
    for bound in data.truncation or ():
        on = y == bound[0]
        elsewhere = np.bincount(np.unique(y[~on], return_inverse=True)[1], weights[~on]).max(
            initial=0
        )
        if (count := weights[on].sum()) >= max(3, 2.5 * elsewhere):
            yield Note(
                "piled_on_bound",
                f"{count:,.0f} values sit on the truncation bound {number_label(float(y[on][0]))}."
                " They are probably censored there: if so, use censoring instead.",
            )
