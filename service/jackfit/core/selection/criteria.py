"""The criteria. Each is a sum over units plus a penalty, and lower is better.

With L the log-likelihood, t its maximiser and d_i what deleting unit i gains by refitting, the
jackknife log-likelihood is J = L - sum d_i (Lee and Babu). Its other form, n L - sum L_-i, cancels.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import log

import numpy as np

from jackfit.core.inference.fitted import AnyFitted
from jackfit.core.inference.resampling import (
    Correction,
    Resampling,
    bootstrap,
    double_bootstrap,
    pairs_left_out,
)
from jackfit.core.numerics.arrays import Array, Indices

Contributions = Callable[[AnyFitted], Array]  # (samples, units); not finite where undefined
_Count = Array | float  # of rows or parameters, in each sample where they differ


def deviance(fitted: AnyFitted) -> Array:
    return np.asarray(-2 * (fitted.pointwise + fitted.model.jacobian))


def jackknife(fitted: AnyFitted) -> Array:
    return deviance(fitted) + 2 * fitted.deletions.gain


def held_out(fitted: AnyFitted) -> Array:
    scores = -2 * (fitted.deletions.held_out + fitted.model.jacobian)
    return np.where(np.isfinite(fitted.deletions.gain), scores, np.nan)


def group_jackknife(fitted: AnyFitted) -> Array:
    """Charge log n for each effective parameter, of which there are max(p, 2 sum d)."""
    model, effective = fitted.model, 2 * fitted.deletions.gain
    counted = np.reshape(model.n_parameters, (-1, 1))
    floored = (model.total(effective)[:, None] < counted) & np.isfinite(effective)
    shares = np.where(floored, counted / model.frequencies.sum(axis=1, keepdims=True), effective)
    return np.asarray(deviance(fitted) + shares * np.log(model.counts)[:, None])


def takeuchi(fitted: AnyFitted) -> Array:
    return np.where(
        fitted.smooth[:, None], deviance(fitted) + 2 * fitted.local.squared_score, np.nan
    )


@dataclass(frozen=True)
class Criterion:
    name: str
    title: str
    formula: str
    contributions: Contributions
    penalty: Callable[[_Count, _Count], _Count] = lambda n, p: 0.0

    correction: Callable[[AnyFitted, Resampling], Correction] | None = None  # by many more refits

    @property
    def default(self) -> bool:
        """Say whether it is computed unasked. With groups, gjic is too."""
        return self.correction is None and self.contributions is not group_jackknife

    @property
    def deletes(self) -> bool:
        return self.contributions in (jackknife, group_jackknife, held_out)


def _corrected(n: _Count, p: _Count) -> _Count:
    return np.divide(2 * p * n, n - p - 1)  # infinite at n = p + 1, the fewest rows allowed


def _schwarz(n: _Count, p: _Count) -> _Count:
    return p * np.log(n)


_ALL = (
    Criterion("jic", "Jackknife information criterion", "-2J", jackknife),
    Criterion("ajic", "JIC with Akaike's penalty", "-2J + 2p", jackknife, lambda n, p: 2 * p),
    Criterion("bjic", "JIC with Schwarz's penalty", "-2J + p log n", jackknife, _schwarz),
    Criterion("gjic", "JIC for grouped rows", "-2L + max(p, 2 sum d_g) log n", group_jackknife),
    Criterion("aic", "Akaike's criterion", "-2L + 2p", deviance, lambda n, p: 2 * p),
    Criterion("aicc", "Corrected AIC", "-2L + 2pn / (n - p - 1)", deviance, _corrected),
    Criterion("bic", "Bayesian information criterion", "-2L + p log n", deviance, _schwarz),
    Criterion("mdl", "Minimum description length", "-2L + p log n", deviance, _schwarz),
    Criterion(
        "hqic",
        "Hannan and Quinn's criterion",
        "-2L + 2p log log n",
        deviance,
        lambda n, p: 2 * p * np.log(np.log(n)),
    ),
    Criterion("tic", "Takeuchi's criterion", "-2L + 2 tr(H^-1 K)", takeuchi),
    Criterion("cv1", "Leave-one-out cross-validation", "-2 sum l_i(t_-i)", held_out),
    Criterion("eic", "Extended (bootstrap) criterion", "-2L + 2b", deviance, correction=bootstrap),
    Criterion(
        "eic2",
        "Bootstrap after bootstrap",
        "-2L + 2 (2b - mean b*)",
        deviance,
        correction=double_bootstrap,
    ),
    Criterion(
        "jic2",
        "Second-order jackknife",
        "-n [n^2 T0 - 2 (n-1)^2 T1 + (n-2)^2 T2]",
        deviance,
        correction=pairs_left_out,
    ),
)
CRITERIA = {criterion.name: criterion for criterion in _ALL}


def magnification(names: list[str], n: int) -> float:
    """Return the most by which these criteria multiply an error in jic."""
    return max(log(n), 1) if "gjic" in names else 1.0


@dataclass(frozen=True)
class Scores:
    totals: Array  # (criteria, samples); NaN where there is no score
    contributions: dict[str, Array]  # by the name of their function, which criteria share
    corrections: dict[str, Correction]


def score(fitted: AnyFitted, names: list[str], resampling: Resampling) -> Scores:
    criteria, model = [CRITERIA[name] for name in names], fitted.model
    parts = {f.__name__: f(fitted) for f in dict.fromkeys(c.contributions for c in criteria)}
    sums = {key: model.total(part) for key, part in parts.items()}
    n, p = model.counts, model.n_parameters
    totals = np.array([sums[c.contributions.__name__] + c.penalty(n, p) for c in criteria])
    corrections = {c.name: c.correction(fitted, resampling) for c in criteria if c.correction}
    for name, correction in corrections.items():
        totals[names.index(name)] += correction.value
    return Scores(np.where(np.isfinite(totals) & fitted.found, totals, np.nan), parts, corrections)


TIE = 1e-6


def winners(totals: Array, sizes: Array, name_ranks: Array) -> Indices:
    """Return the best along the first axis, or -1. Ties go to fewer parameters, then by name."""
    scored = np.where(np.isnan(totals), np.inf, totals)
    least = scored.min(axis=0)
    preference = np.where(scored <= least + TIE, sizes * len(totals) + name_ranks, np.inf)
    return np.where(np.isfinite(least), preference.argmin(axis=0), -1)
