"""Centre, scale and orthogonalise a design, and decide its rank, whatever its units and shifts."""

from dataclasses import dataclass, replace

import numpy as np

from jackfit.core.numerics.arrays import BLOCK, Array, Mask, blocks


@dataclass(frozen=True)
class Orthogonal:
    columns: Array  # (columns, samples, rows), each of mean square 1 or, if aliased, zero
    to_original: Array  # (samples, columns, columns): from coefficients on these to the caller's
    kept: Mask  # (samples, columns)


def orthogonalise(design: Array, intercept: bool, padding: Mask | None = None) -> Orthogonal:
    """Of columns that depend on each other, the later ones are aliased. Overwrites `design`.

    `padding` marks the columns of each sample that are zeros, to be kept as they are.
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
    gram = x @ x.swapaxes(1, 2) / rows
    if padding is not None:
        gram += padding[:, None] * np.eye(count)
    spread = np.sqrt(np.diagonal(gram, axis1=1, axis2=2))
    try:
        factor = np.linalg.cholesky(gram)
        left = np.diagonal(factor, axis1=1, axis2=2)
        clear = bool(((left > 1e-3 * spread) & (left > 1e-9)).all())
    except np.linalg.LinAlgError:
        clear = False
    if clear:
        inverse = np.linalg.inv(factor)
        for part in blocks(rows, max(4 * BLOCK // (samples * count), 1024)):
            x[..., part] = inverse @ x[..., part]
        kept = np.ones((samples, count), dtype=bool)
        return Orthogonal(design, (inverse @ mixing).swapaxes(1, 2), kept)
    basis = _gram_schmidt(design, mixing, spread)
    return basis if padding is None else replace(basis, kept=basis.kept | padding)


def constant_first(columns: Array, to_original: Array) -> tuple[Array, Array] | None:
    """Another basis, whose first column is 1, if these span a constant, as a factor's levels do."""
    means = columns.mean(axis=-1).T
    if (np.vecdot(means, means) < 1 - 1e-13).any():
        return None
    turn = np.linalg.qr(means[..., None], mode="complete")[0]
    turn[..., 0] = means
    turned, mapping = np.einsum("sjk,jsr->ksr", turn, columns), to_original @ turn
    # Only the coefficients that make up the constant move with it.
    mapping[..., 0] *= np.abs(mapping[..., 0]) > 1e-10 * np.abs(mapping).max(axis=-1)
    return (turned, mapping) if np.abs(turned[0] - 1).max() < 1e-12 else None


def _gram_schmidt(design: Array, mixing: Array, spread: Array) -> Orthogonal:
    """Slower, but it does not square the condition number."""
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
        left = np.sqrt(np.vecdot(x[:, k], x[:, k]) / rows)
        kept[:, k] = (left > 1e-14 * noise) & (left > 1e-11 * spread[:, k])
        scale = np.where(kept[:, k], 1 / left, 0)
        x[:, k] *= scale[:, None]
        mixing[:, k] *= scale[:, None]
        blur[:, k] = scale
    return Orthogonal(design, mixing.swapaxes(1, 2), kept)
