"""Array types, and the block size that keeps temporaries in the cache."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]
Single: TypeAlias = NDArray[np.float32]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]

# This changes answers.
TINY = 1e-300  # keeps a divisor off zero

# This changes only speed.
BLOCK = 16384  # cells in a temporary that stays in the cache


def blocks(stop: int, size: int, *, start: int = 0) -> Iterator[slice]:
    """Cut a range into nearly equal slices of about `size` at most."""
    length = stop - start
    count = -(-length // max(size, 1))
    return (
        slice(start + length * k // count, start + length * (k + 1) // count) for k in range(count)
    )


def single(values: Array) -> Single:
    """Return the values in single precision."""
    return values.astype(np.float32)


def scalar(value: float) -> Array:
    """Return a number as an array with no axes."""
    return np.array(value, dtype=np.float64)
