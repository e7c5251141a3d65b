"""Rough running times, which only balance work and size chunks. No result depends on a machine."""

from jackfit.core.candidate import Candidate


def seconds(
    candidate: Candidate, width: int, rows: int, tolerance: float, samples: int = 1
) -> float:
    """To fit a candidate of `width` parameters to a batch of samples, and delete every row."""
    family = candidate.family
    if family.least_squares and tolerance:
        return 5e-4 + samples * rows * (6e-8 + 1.5e-8 * width)
    effort = 2.2 if len(family.parameters) - len(candidate.fixed) > 2 else 1
    passes = 10 + 3 * rows if not tolerance or rows < 130 else 20 + 2 * width + 20_000 / rows
    return effort * (1.2e-3 + samples * rows * passes * (8e-9 + 1e-10 * width**2))
