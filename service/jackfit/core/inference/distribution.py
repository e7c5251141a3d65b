"""A fitted model's distribution for some rows, on the scale of the raw response."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from jackfit.core.families.base import Family, ScipyForm, random_shares
from jackfit.core.model import censoring
from jackfit.core.model.rows import Bounds, Rows
from jackfit.core.model.specification import Specification
from jackfit.core.numerics.arrays import Array, Mask
from jackfit.core.numerics.calculus import least_reaching, log_total
from jackfit.core.numerics.jet import Jet

_UNDO: dict[str | None, Callable[[Array], Array]] = {
    None: lambda y: y,
    "log": np.exp,
    "log1p": np.expm1,
    "sqrt": lambda y: np.square(np.maximum(y, 0)),
}
_OPEN = Bounds(np.full((1, 1), -np.inf), np.full((1, 1), np.inf))
_MOST_TERMS = 20_000


@dataclass(frozen=True)
class Distribution:
    """Arrays are (fits, rows). The window is on the family's own scale, less the origin."""

    family: Family
    at: list[Array]
    origin: Array
    transform: str | None
    window: Bounds | None

    @staticmethod
    def of(model: Specification, theta: Array, rows: Rows) -> "Distribution":
        if model.dependence:
            family, at = model.dependence.predictive(model, theta, rows)
        else:
            family = model.family
            at = [each.value for each in model.parameters(theta, rows, derivatives=False)]
        return Distribution(family, at, model.origin, model.transform, rows.window)

    @property
    def is_valid(self) -> Mask:
        """Mark where every parameter has a value, as it may not beyond the range of a link."""
        return np.isfinite(sum(self.at[1:], self.at[0]))

    @property
    def range(self) -> tuple[Array, Array]:
        """Return the ends of the raw response's support."""
        support = self.family.support
        low, high = (np.full((1, 1), end) for end in (support.lower, support.upper))
        if self.family.parameters[-1].default:  # a number of trials
            high = self.at[-1]
        return _UNDO[self.transform](low), _UNDO[self.transform](high)

    def hazard(self, raw: Array) -> Array:
        """Return the density, or a count's probability, among those that reach this value."""
        return self.density(raw) / self.exceedance(raw - self.family.support.discrete)

    def restricted_mean(self, raw: Array) -> Array:
        """Return E min(Y, raw)."""
        last = np.floor(raw) if self.family.support.discrete else raw
        centre = np.minimum(self.quantile(np.full((1, 1), 0.5)), last)
        return centre + self._tail_area(centre, True, raw) - self._tail_area(centre, False)

    def tail_mean(self, share: Array) -> Array:
        """Return the mean of the values above the quantile of a probability."""
        quantile = self.quantile(share)
        return quantile + self._tail_area(quantile, True) / self.exceedance(quantile)

    def _mass(self, lower: Array, upper: Array) -> Array:
        lower, upper = np.broadcast_arrays(lower, upper)
        empty = ~(lower < upper)
        ends = np.where(empty, -np.inf, lower), np.where(empty, np.inf, upper)
        mass = censoring.log_probability(
            self.family, *ends, [Jet(value) for value in self.at]
        ).value
        return np.where(empty, -np.inf, mass)

    def log_share(self, y: Array, upper: bool) -> Array:
        """Return log P(Y > y) or log P(Y <= y) within the window, for y on the family's scale."""
        support, (low, high) = self.family.support, self.window or _OPEN
        below = y < support.lower if support.holds_lower else y <= support.lower
        y = np.where(below, -np.inf, np.where(y >= support.upper, np.inf, y))
        mass = (
            self._mass(np.maximum(y, low), high) if upper else self._mass(low, np.minimum(y, high))
        )
        return mass - self._mass(low, high) if self.window else mass

    def own_scale(self, raw: Array) -> Array:
        y = censoring.transformed(raw, self.transform)[0]
        return (
            np.floor(y)
            if self.family.support.discrete
            else np.where(np.isnan(y), -np.inf, y) - self.origin
        )

    def exceedance(self, raw: Array) -> Array:
        return np.exp(self.log_share(self.own_scale(raw), upper=True))

    def density(self, raw: Array) -> Array:
        """Return the density, or a count's probability."""
        if self.family.support.discrete:
            return self.exceedance(raw - 1) - self.exceedance(raw)
        y, jacobian = censoring.transformed(raw, self.transform)
        modelled, (low, high) = y - self.origin, self.window or _OPEN
        value = self.family.log_density(
            self.family.statistics(modelled, ()), [Jet(v) for v in self.at]
        ).value
        value = value + (0 if jacobian is None else jacobian) - self._mass(low, high)
        return np.where(
            self.family.support.excludes(y) | (modelled < low) | (modelled > high),
            0,
            np.nan_to_num(np.exp(value)),
        )

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> Array:
        """Return random values of the raw response, by the family's own sampler if it can serve."""
        if self.window is None:
            return _UNDO[self.transform](self.family.draw(rng, self.at, shape) + self.origin)
        return self.quantile(random_shares(rng, shape))

    def quantile(self, share: Array) -> Array:
        if self.window is None:
            return _UNDO[self.transform](self.family.quantile(share, self.at) + self.origin)
        below, inside = (
            np.exp(self._mass(*ends)) for ends in ((_OPEN.lower, self.window.lower), self.window)
        )
        support = self.family.support
        if (inside > 1e-5).all() and not support.discrete:
            modelled = np.clip(self.family.quantile(below + share * inside, self.at), *self.window)
        else:
            level = np.log(share) - 1e-13
            modelled = least_reaching(
                lambda y: self.log_share(y, False) >= level,
                support.lower,
                support.upper,
                support.discrete,
            )
        return _UNDO[self.transform](modelled + self.origin)

    def smooth_quantile(self, share: Array) -> Array:
        """Return the quantile, and for a count its interpolation between whole numbers.

        A count's own quantile moves in steps, so most deletions would not move it at all.
        """
        quantile = self.quantile(share)
        if not self.family.support.discrete:
            return quantile
        before, upto = (np.exp(self.log_share(y, upper=False)) for y in (quantile - 1, quantile))
        return np.asarray(quantile - np.clip((upto - share) / (upto - before), 0, 1 - 1e-8))

    def mean(self) -> Array:
        """NaN where there is none."""
        if self.window is None and self.transform is None and self.family.has_mean:
            return self.family.mean(self.at) + self.origin
        centre = self.quantile(np.full((1, 1), 0.5))
        return centre + self._tail_area(centre, True) - self._tail_area(centre, False)

    def _tail_area(self, centre: Array, upper: bool, stop: Array | float = np.inf) -> Array:
        """Return the integral of one tail's probability, from the centre outward to any stop."""
        sign, support = 1 if upper else -1, self.family.support

        def log_tail(distance: Array) -> Array:
            return self.log_share(self.own_scale(centre + sign * distance), upper)

        if support.discrete:
            reach = np.abs(self.quantile(np.full((1, 1), 1 - 1e-12 if upper else 1e-12)) - centre)
            reach = np.minimum(reach, stop - centre)
            steps = np.arange(min(np.nan_to_num(reach).max(), _MOST_TERMS) + 1) + (not upper)

            def step_term(k: Array) -> Jet:
                return Jet(log_tail(k) + np.log(np.clip(stop - centre - k, 0, 1)))

            total = log_total(step_term, steps, centre.size, centre.ndim)
            return np.where(reach <= _MOST_TERMS, np.exp(total.value), np.nan)
        own_end = np.clip((self.window or _OPEN)[upper] + self.origin, support.lower, support.upper)
        reach = np.maximum(sign * (np.minimum(_UNDO[self.transform](own_end), stop) - centre), 0)
        spread = 1e-300 + 0 * centre
        if np.isinf(reach).any():
            middle, side = (self.quantile(np.full((1, 1), p)) for p in (0.5, 0.5 + 0.3 * sign))
            spread += np.abs(side - middle) + np.abs(centre - middle)
        grid, step = np.linspace(-4, 6.3, 330, retstep=True)

        def term(t: Array) -> Jet:
            u, endless = np.sinh(t), np.isinf(reach)
            distance = np.where(endless, spread * np.exp(u), reach * special.expit(u))
            slope = np.log(distance * np.cosh(t) * step) + np.where(
                endless, 0, special.log_expit(-u)
            )
            return Jet(log_tail(distance) + slope)

        area = log_total(term, grid, centre.size, centre.ndim).value
        # Where the last term still counts, the tail is too heavy to have a mean.
        return np.where(
            np.isinf(reach) & (term(grid[-1:, None]).value > area - 14), np.nan, np.exp(area)
        )

    def in_scipy(self) -> ScipyForm | None:
        if self.transform:
            return None
        family, first = self.family, self.at[0] + self.origin
        if family.side:  # or rounding could leave the last value outside its wall
            size = np.abs(first) + (np.exp(self.at[1]) if family.shifts else 1)
            first = first - family.side * 1e-14 * size
        return family.in_scipy([first, *self.at[1:]])
