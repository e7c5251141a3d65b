"""A fit's coordinates as the caller's parameters, each with both standard errors."""

from dataclasses import dataclass

import numpy as np

from jackfit.core.arrays import Array, Mask
from jackfit.core.assessment import Assessment
from jackfit.core.jet import Jet
from jackfit.core.predictors import Channel


@dataclass(frozen=True)
class Estimate:
    """NaN stands for a number that is infinite or does not exist."""

    name: str
    term: str | None
    estimate: float
    std_error: float
    jackknife_std_error: float


def jackknife_covariance(values: Array, copies: Array) -> Array:
    """Of (quantities, units), each recomputed with one unit left out."""
    count = copies.sum()
    centred = values - (values @ copies / count)[:, None]
    covariance: Array = (centred * copies) @ centred.T * ((count - 1) / count)
    return covariance


def estimates(a: Assessment) -> list[Estimate]:
    """Of the first sample."""
    found = []
    for k, channel in enumerate(a.model.channels):
        origin = a.model.origin[0, 0] if k == 0 else 0.0
        describe = _constant if channel.terms is None else _coefficients
        columns = (column.tolist() for column in describe(a, channel, origin))
        for term, *numbers in zip(_terms(channel), *columns, strict=True):
            found.append(Estimate(channel.parameter.name, term, *numbers))
    return found


def _terms(channel: Channel) -> list[str | None]:
    return [None] if channel.terms is None else list(channel.terms)


def along(directions: Array, mapping: Array) -> Mask:
    """Which rows of a linear map change along any of these directions."""
    size = np.linalg.norm(directions, axis=0)
    moved = np.abs(mapping @ (directions[:, size > 0] / size[size > 0])).max(axis=1, initial=0)
    changes: Mask = moved > 1e-4 * np.linalg.norm(mapping, axis=1)
    return changes


def _errors(
    a: Assessment, span: slice, mapping: Array, jackknife: Array
) -> tuple[Array, Array, Mask]:
    """Both standard errors of a linear map of some coordinates, and which rows are infinite."""
    errors = np.linalg.norm(mapping @ a.local.axes[0, span], axis=1)
    endless = loose = np.zeros(len(mapping), dtype=bool)
    if a.smooth[0] and (a.local.flat.any() or a.deletions.loose.any()):
        whole = np.zeros((len(mapping), a.model.size))
        whole[:, span] = mapping
        endless, loose = along(a.local.flat[0], whole), along(a.deletions.loose[0], whole)
    errors = np.where(a.smooth[0] & ~endless & (errors > 0), errors, np.nan)
    complete = np.isfinite(a.deletions.gain[0]).all()
    return errors, np.where(complete & ~endless & ~loose, jackknife, np.nan), endless


def _constant(a: Assessment, channel: Channel, origin: float) -> tuple[Array, Array, Array]:
    working, span = channel.parameter.working, channel.span
    natural = working.inverse(Jet.variable(a.fit.best.theta[0, span], 0))
    deleted = working.natural(a.deletions.theta[0, span])
    jackknife = np.sqrt(jackknife_covariance(deleted, a.model.data.copies)[0])
    errors, jackknife, endless = _errors(a, span, np.ones((1, 1)), jackknife)
    value = natural.value + origin
    if endless[0]:
        value = working.natural(np.copysign(np.inf, a.fit.best.theta[0, span]))
    return value, errors * np.abs(natural.gradient[0]), jackknife


def _coefficients(a: Assessment, channel: Channel, origin: float) -> tuple[Array, Array, Array]:
    assert channel.to_original is not None
    mapping, span = channel.to_original[0], channel.span
    covariance = jackknife_covariance(a.deletions.theta[0, span], a.model.data.copies)
    jackknife = np.sqrt(np.vecdot(mapping @ covariance, mapping))
    errors, jackknife, endless = _errors(a, span, mapping, jackknife)
    values = mapping @ a.fit.best.theta[0, span]
    values[:1] += origin
    return np.where(endless, np.nan, values), errors, jackknife
