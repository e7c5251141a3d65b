"""The criteria. Each is a sum over units plus a penalty, and lower is better.

With L the log-likelihood, t its maximiser and d_i what deleting unit i gains by refitting, the
jackknife log-likelihood is J = L - sum d_i (Lee and Babu). Its other form, n L - sum L_-i, cancels.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import log

import numpy as np

from jackfit.core.inference.fitted import FittedModel
from jackfit.core.inference.resampling import (
    Correction,
    Resampling,
    bootstrap,
    double_bootstrap,
    pairs_left_out,
)
from jackfit.core.numerics.arrays import Array, Indices

Contributions = Callable[[FittedModel], Array]  # (samples, units); not finite where undefined
_Count = Array | float  # of parameters, in each sample where they differ


def deviance(a: FittedModel) -> Array:
    return -2 * (a.pointwise + a.jacobian)


def jackknife(a: FittedModel) -> Array:
    return deviance(a) + 2 * a.deletions.gain


def held_out(a: FittedModel) -> Array:
    scores = -2 * (a.deletions.held_out + a.jacobian)
    return np.where(np.isfinite(a.deletions.gain), scores, np.nan)


def group_jackknife(a: FittedModel) -> Array:
    """Charge log n for each effective parameter, of which there are max(p, 2 sum d)."""
    data, effective = a.model.data, 2 * a.deletions.gain
    counted = np.reshape(a.model.n_parameters, (-1, 1))
    floored = (effective @ data.frequencies)[:, None] < counted
    shares = np.where(floored & np.isfinite(effective), counted / data.frequencies.sum(), effective)
    return deviance(a) + shares * log(data.n)


def takeuchi(a: FittedModel) -> Array:
    return np.where(a.smooth[:, None], deviance(a) + 2 * a.local.pull, np.nan)


@dataclass(frozen=True)
class Criterion:
    name: str
    title: str
    formula: str
    contributions: Contributions
    penalty: Callable[[int, _Count], _Count] = lambda n, p: 0.0

    correction: Callable[[FittedModel, Resampling], Correction] | None = None  # by many more refits

    @property
    def default(self) -> bool:
        """Say whether it is computed unasked. With groups, gjic is too."""
        return self.correction is None and self.contributions is not group_jackknife

    @property
    def deletes(self) -> bool:
        return self.contributions in (jackknife, group_jackknife, held_out)


def _corrected(n: int, p: _Count) -> _Count:
    return np.divide(2 * p * n, n - p - 1)  # infinite at n = p + 1, the fewest rows allowed


def _schwarz(n: int, p: _Count) -> _Count:
    return p * log(n)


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
        lambda n, p: 2 * p * log(log(n)) if n > 1 else np.nan,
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


def score(a: FittedModel, names: list[str], resampling: Resampling) -> Scores:
    criteria, data, size = [CRITERIA[name] for name in names], a.model.data, a.model.n_parameters
    parts = {f.__name__: f(a) for f in dict.fromkeys(c.contributions for c in criteria)}
    sums = {key: part @ data.frequencies for key, part in parts.items()}
    totals = np.array([sums[c.contributions.__name__] + c.penalty(data.n, size) for c in criteria])
    corrections = {c.name: c.correction(a, resampling) for c in criteria if c.correction}
    for name, correction in corrections.items():
        totals[names.index(name)] += correction.value
    return Scores(np.where(np.isfinite(totals) & a.fitted, totals, np.nan), parts, corrections)


TIE = 1e-6


def winners(totals: Array, sizes: Array, name_ranks: Array) -> Indices:
    """The best along the first axis, or -1. Ties go to fewer parameters, then to the name."""
    scored = np.where(np.isnan(totals), np.inf, totals)
    least = scored.min(axis=0)
    preference = np.where(scored <= least + TIE, sizes * len(totals) + name_ranks, np.inf)
    return np.where(np.isfinite(least), preference.argmin(axis=0), -1)
