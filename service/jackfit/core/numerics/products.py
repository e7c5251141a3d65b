"""Products of a design, which problems may share, with a batch of coefficients or row values.

These are X b, X'v and X' diag(v) Z. A design is (columns, problems or 1, rows), the coefficients b
are (problems, columns), and the row values v are (problems, rows).
"""

from functools import cache
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from jackfit.core.numerics.arrays import Array, Indices
from jackfit.core.numerics.levels import LevelDesign

# These change only speed.
_MOST_PAIRED_COLUMNS = 40  # up to this width, products of column pairs are formed once


Design = Array | LevelDesign
_Float = TypeVar("_Float", np.float32, np.float64)


def linear(design: Design, coefficients: Array) -> Array:
    """Return X b as (problems, rows), from one row of coefficients for each problem."""
    if isinstance(design, LevelDesign):
        return design.linear(coefficients)
    if design.shape[1] == 1:
        return coefficients @ design[:, 0]
    return np.asarray(np.matmul(coefficients[:, None], design.transpose(1, 0, 2))[:, 0])


def projected(design: Design, values: Array) -> Array:
    """Return X'v as (problems, columns): each column times the values, summed over rows."""
    if isinstance(design, LevelDesign):
        return design.projected(values)
    if design.shape[1] == 1:
        return values @ design[:, 0].T
    return np.asarray(np.vecdot(design, values).T)


def crossed(left: Design | None, values: Array, right: Design | None) -> Array:
    """Return X' diag(v) Z as (problems, left columns, right columns). None is a constant."""
    if left is None or right is None:
        return (
            projected(left, values)[:, :, None]
            if left is not None
            else crossed(right, values, None).swapaxes(1, 2)
        )
    if isinstance(left, LevelDesign):
        if isinstance(right, LevelDesign):
            return left.crossed(values)
        return left.projected(right * values).transpose(1, 2, 0)
    if isinstance(right, LevelDesign):
        return crossed(right, values, left).swapaxes(1, 2)
    if left.shape[1] == right.shape[1] == 1:
        count = len(left)
        if 2 * len(values) > count + 1 and left is right and count <= _MOST_PAIRED_COLUMNS:
            # Many problems on one design: form each pair's product once.
            packed = values @ pair_products(left[:, 0]).T
            return packed[:, pair_index(count)]
        weighted = (values[:, None] * left[:, 0]).reshape(-1, left.shape[-1])
        return (weighted @ right[:, 0].T).reshape(len(values), count, -1)
    return (left * values).transpose(1, 0, 2) @ right.transpose(1, 2, 0)


def dot(a: NDArray[_Float], b: NDArray[_Float]) -> NDArray[_Float]:
    """Return the (samples, units) inner products of two arrays of (samples, p, units)."""
    product: NDArray[_Float] = np.einsum("spu,spu->su", a, b)
    return product


def pair_products(x: NDArray[_Float]) -> NDArray[_Float]:
    """Return the products x[j] * x[k] along the second-last axis, for j <= k."""
    count = x.shape[-2]
    products = np.empty((*x.shape[:-2], count * (count + 1) // 2, x.shape[-1]), x.dtype)
    for k in range(count):
        start = k * (k + 1) // 2
        out = products[..., start : start + k + 1, :]
        np.multiply(x[..., : k + 1, :], x[..., k : k + 1, :], out=out)
    return products


@cache
def pair_index(count: int) -> Indices:
    """Return where `pair_products` puts the product of j and k."""
    j, k = np.indices((count, count))
    high = np.maximum(j, k)
    index: Indices = high * (high + 1) // 2 + np.minimum(j, k)
    return index
