"""Rough running times, which balance work, size chunks and refuse the hopeless."""

from jackfit.core.inference.resampling import INNER_RESAMPLES
from jackfit.core.model.candidate import Candidate

GOODNESS_PER_CELL = 1.5e-7


def _per_cell(candidate: Candidate, width: int) -> float:
    """Return the cost of one pass over one row."""
    return _effort(candidate) * (8e-9 + 1e-10 * width**2)


def _effort(candidate: Candidate) -> float:
    shapes = len(candidate.family.parameters) - len(candidate.fixed) > 2 or bool(candidate.curve)
    return (2.4 if shapes else 1) * float(candidate.components**2.5)


def fitting(
    candidate: Candidate, width: int, rows: int, tolerance: float, samples: int = 1
) -> float:
    """Return the time to fit `width` parameters to a batch of samples, and delete every row."""
    if candidate.is_dependent:
        each = (
            (1 + sum(candidate.arma)) ** 2 / 4
            if candidate.arma
            else 1
            if candidate.family.least_squares
            else 10
        )
        return samples * each * (5e-3 + 4e-6 * rows) * (1 + width**2 / 50)
    overhead = (
        5e-4 if _by_hat(candidate, tolerance) else (1.1e-3 + 6e-5 * width) * _effort(candidate)
    )
    return overhead + samples * per_sample(candidate, width, rows, tolerance)


def per_sample(candidate: Candidate, width: int, rows: int, tolerance: float) -> float:
    if _by_hat(candidate, tolerance):
        return (rows + 30) * (8e-8 + 1.5e-8 * width)
    passes = 10 + 3 * rows if not tolerance or rows < 130 else 20 + 2 * width + 20_000 / rows
    return rows * passes * _per_cell(candidate, width)


def _by_hat(candidate: Candidate, tolerance: float) -> bool:
    return candidate.family.least_squares and tolerance > 0 and _effort(candidate) == 1


def resampling(
    candidate: Candidate, width: int, rows: int, units: int, criteria: list[str], resamples: int
) -> float:
    """Return what the criteria on request add for one sample."""
    passes = {
        "eic": 7 * resamples,
        "eic2": 7 * resamples * (1 + INNER_RESAMPLES),
        "jic2": 1.2 * units**2,
    }
    return sum(passes.get(name, 0) for name in criteria) * (rows + 30) * _per_cell(candidate, width)


def predicting(width: int, rows: int, cells: int, intervals: bool) -> float:
    """Return what a table of predictions adds to one candidate, and what any intervals do."""
    errors = 5e-4 * (cells > 0) + 3e-8 * cells * (30 + 2 * width)
    passes = min(rows, 1000) * (8e-9 + 1e-10 * width**2)
    return errors + intervals * (3e-3 + 20 * (cells + width) * (passes + 1e-6 * width))
