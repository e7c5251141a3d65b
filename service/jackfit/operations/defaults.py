"""The families that suit a response, for a request that names none."""

import numpy as np

from jackfit.operations.records import Record

DEFAULT = "default"
_LARGEST_COUNT = 10_000
_MANY_ZEROS, _FEWEST_ZEROS = 0.05, 3  # a share of the rows, and a number of them


def default_families(record: Record) -> list[str]:
    """Return the families and sets that the set `default` stands for."""
    if record.has_trials:
        return ["binomial", "beta_binomial"]
    if len(record.words) > 2:
        return ["multinomial", "ordinal"] if record.is_ordered else ["multinomial"]
    present = ~record.missing
    y = record.y[present]
    if record.censoring and (y > 0).all():
        lower, upper = (np.isinf(end[present]).any() for end in record.censoring)
        if upper and not lower:  # a ceiling is as often an instrument's as the end of a life test
            return ["lifetimes", "continuous"] if record.has_ceiling else ["lifetimes"]
    if (y < 0).any():
        return ["continuous"]
    is_small_and_whole = record.is_whole and (y <= _LARGEST_COUNT).all()
    # Whole ends of an interval are times of inspection or edges of bins, which must not be widened.
    has_intervals = record.censoring and record.censoring.are_intervals[present].any()
    if is_small_and_whole and record.resolution in (None, 1) and not has_intervals:
        return ["binomial"] if (y <= 1).all() and not record.censoring else ["continuous", "counts"]
    weights = np.ones(len(y)) if record.weights is None else record.weights[present]
    exact = True if record.censoring is None else np.equal(*record.censoring)[present]
    if weights[(y == 0) & exact].sum() < max(_MANY_ZEROS * weights.sum(), _FEWEST_ZEROS):
        return ["continuous"]
    return ["semicontinuous", "continuous"] if record.resolution else ["semicontinuous"]
