"""Centre, scale and orthogonalise a design, and decide its rank, whatever its units and shifts.

For a design X of n rows, find T such that Q = X T has Q'Q / n = I, apart from aliased columns.
Coefficients b on Q are then T b on X. X and Q are stored as (columns, samples, rows), and T as
(samples, columns, columns).
"""

from dataclasses import dataclass, replace

import numpy as np

from jackfit.core.numerics.arrays import BLOCK, Array, Indices, Mask, blocks

# These change answers.
_CHOLESKY_SHARE = 1e-3  # Cholesky is trusted if each column keeps this share of its spread
_CHOLESKY_SIZE = 1e-9  # and if what each scaled column keeps is at least this large
_SPAN_TOLERANCE = 1e-13  # of the mean square of a constant, which may lie outside the span
_NEGLIGIBLE_SHARE = 1e-10  # of the largest entry in a row of the map, below which one is 0
_CONSTANT_TOLERANCE = 1e-12  # how far from 1 the constant column may be
_ALIASED_BY_ROUNDING = 1e-14  # a column is aliased if it keeps under this, per unit of noise
_ALIASED_SHARE = 1e-11  # or if it keeps under this share of its spread

# These change only speed.
_BLOCK_CELLS = 4 * BLOCK  # cells of the design that are transformed at once
_LEAST_BLOCK_ROWS = 1024  # the fewest rows in such a block


@dataclass(frozen=True)
class Orthogonal:
    """This holds a design's orthogonal columns and the map back to the original ones."""

    columns: Array  # (columns, samples, rows), each of mean square 1 or, if aliased, zero
    to_original: Array  # (samples, columns, columns): from coefficients on these to the caller's
    kept: Mask  # (samples, columns)


def orthogonalise(design: Array, intercept: bool, picks: Indices | None = None) -> Orthogonal:
    """Return an orthogonal basis for `design`, which is overwritten.

    Of columns that depend on each other, the later ones are aliased.

    With `picks`, (choices, columns), return a basis for each choice of one sample's columns, all
    from one matrix of cross products. The pick -1 is a column of zeros, to be kept as it is.
    """
    count, samples, rows = design.shape
    if not count:
        return Orthogonal(design, np.zeros((samples, 0, 0)), np.zeros((samples, 0), dtype=bool))
    x = design.transpose(1, 0, 2)
    size = np.maximum(x.max(-1), -x.min(-1))
    size = np.ldexp(1.0, np.frexp(size)[1] - 1)  # a power of two, so that scaling is exact
    x /= size[..., None]
    mixing = np.eye(count) / size[..., None]  # x = mixing @ (the caller's columns)
    if intercept:
        centre = x[:, 1:].mean(-1)
        x[:, 1:] -= centre[..., None]
        mixing[:, 1:, 0] = -centre
    gram, padding = x @ x.swapaxes(1, 2) / rows, None
    if picks is not None:
        (samples, count), padding = picks.shape, picks < 0
        either, pairs = padding[..., None] | padding[:, None], (0, picks[..., None], picks[:, None])
        gram, mixing = (np.where(either, np.eye(count), each[pairs]) for each in (gram, mixing))
        design = np.vstack([x[0], np.zeros(rows)])[picks.T]
        x = design.transpose(1, 0, 2)
    spread = np.sqrt(np.diagonal(gram, axis1=1, axis2=2))
    try:
        factor = np.linalg.cholesky(gram)
        residual_size = np.diagonal(factor, axis1=1, axis2=2)
        well_conditioned = bool(
            ((residual_size > _CHOLESKY_SHARE * spread) & (residual_size > _CHOLESKY_SIZE)).all()
        )
    except np.linalg.LinAlgError:
        well_conditioned = False
    if well_conditioned:
        inverse = np.linalg.inv(factor)
        for part in blocks(rows, max(_BLOCK_CELLS // (samples * count), _LEAST_BLOCK_ROWS)):
            x[..., part] = inverse @ x[..., part]
        kept = np.ones((samples, count), dtype=bool)
        return Orthogonal(design, (inverse @ mixing).swapaxes(1, 2), kept)
    basis = _gram_schmidt(design, mixing, spread)
    return basis if padding is None else replace(basis, kept=basis.kept | padding)


def constant_first(columns: Array, to_original: Array) -> tuple[Array, Array] | None:
    """Return a basis whose first column is 1, and its map to the original coefficients.

    The result is None unless the columns span a constant, as a factor's levels do.
    """
    means = columns.mean(axis=-1).T
    if (np.vecdot(means, means) < 1 - _SPAN_TOLERANCE).any():
        return None
    turn = np.linalg.qr(means[..., None], mode="complete")[0]
    turn[..., 0] = means
    turned, mapping = np.einsum("sjk,jsr->ksr", turn, columns), to_original @ turn
    # Only the coefficients that make up the constant move with it.
    mapping[..., 0] *= np.abs(mapping[..., 0]) > _NEGLIGIBLE_SHARE * np.abs(mapping).max(axis=-1)
    return (turned, mapping) if np.abs(turned[0] - 1).max() < _CONSTANT_TOLERANCE else None


def _gram_schmidt(design: Array, mixing: Array, spread: Array) -> Orthogonal:
    """Return the basis by Gram-Schmidt: slower, but the condition number is not squared."""
    count, samples, rows = design.shape
    x = design.transpose(1, 0, 2)
    kept = np.zeros((samples, count), dtype=bool)
    # How far rounding of the caller's numbers can move each finished column.
    blur = np.zeros((samples, count))
    for k in range(count):
        noise = np.full(samples, 1.0)
        for _ in range(2):
            overlap = x[:, k : k + 1] @ x[:, :k].swapaxes(1, 2) / rows
            x[:, k : k + 1] -= overlap @ x[:, :k]
            mixing[:, k : k + 1] -= overlap @ mixing[:, :k]
            noise += (np.abs(overlap[:, 0]) * blur[:, :k]).sum(-1)
        residual_size = np.sqrt(np.vecdot(x[:, k], x[:, k]) / rows)
        kept[:, k] = (residual_size > _ALIASED_BY_ROUNDING * noise) & (
            residual_size > _ALIASED_SHARE * spread[:, k]
        )
        scale = np.where(kept[:, k], 1 / residual_size, 0)
        x[:, k] *= scale[:, None]
        mixing[:, k] *= scale[:, None]
        blur[:, k] = scale
    return Orthogonal(design, mixing.swapaxes(1, 2), kept)
