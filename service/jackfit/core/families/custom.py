"""A family from the caller's own log-density, differentiated by jets and integrated numerically."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from jackfit.core.families.base import Family, Parameter, Start, Statistics, Support, Trend
from jackfit.core.formula.expressions import evaluate
from jackfit.core.formula.frame import Factor, Frame
from jackfit.core.formula.syntax import Node
from jackfit.core.numerics import jet
from jackfit.core.numerics.arrays import Array
from jackfit.core.numerics.calculus import log_add, log_total
from jackfit.core.numerics.jet import Jet
from jackfit.core.numerics.links import IDENTITY, LOG, LOGIT
from jackfit.errors import Unfittable

# These change answers.
_MOST_TERMS = 100_000  # the most values over which a discrete density is summed
_ROWS_CHECKED = 7  # rows at which the total mass is checked
_MOST_VARIED = 6  # parameters whose starts are varied one at a time
_FAR_TAIL_STOP = 200  # a far upper tail is summed over fewer values than this
_FAR_TAIL = 1e-8  # an upper tail below this is summed, as 1 - P(Y <= y) would cancel
_TAIL_NODES = 240  # nodes in the integral of a tail
_BEYOND_NODES = 480  # nodes in the integral that continues a sum
_CHECK_NODES = (240, 40_000, 120_001)  # nodes in each attempt to show that the mass is 1
_GRID_ENDS = -4.5, 5  # the range of t, where the log of the distance is sinh(t)
_SHORTER = 0.9  # a mean must be all but the same on this share of that range
_MASS_TOLERANCE = 1e-7  # how far from 1 the total mass may be
_ROUGH_TOLERANCE = 1e-6  # is added to that at the last attempt
_REFINEMENT_FACTOR = 4  # so is this multiple of what the last refinement changed
_MOST_REFINEMENT = 2e-3  # up to this much
_MOST_UNSEEN = 0.1  # the most mass that may be put down to rounding at an end
_END_MARGIN = 1e-9  # in spreads: how far inside the support the integral is split
_POWER_LAW_FROM = 1e8  # a power law ends a sum from this value on
_POWER_LAW_FACTOR = 1e3  # or from this multiple of the last value summed, if that is more
_END_SPACINGS = 4  # floats this near to an end are within rounding of it
_UNSEEN_FACTOR = 30  # bounds the mass there, as a multiple of width times height


def free_parameter(
    name: str, start: float, lower: float = -np.inf, upper: float = np.inf
) -> Parameter:
    """Return a parameter of a custom density or a curve, estimated on its natural scale."""
    link = LOGIT if (lower, upper) == (0, 1) else LOG if (lower, upper) == (0, np.inf) else IDENTITY
    return Parameter(name, link, IDENTITY, (lower, upper), reach=abs(start) or np.inf, start=start)


def variations(start: Array) -> Array:
    """Return (starts, p): the caller's start, then each value and all scaled up and down."""
    size = len(start)
    moves = np.vstack([np.eye(size)[:_MOST_VARIED], np.ones((int(size > 1), size))])
    return np.asarray(start * 4.0 ** np.vstack([np.zeros((1, size)), moves, -moves]))


@dataclass(frozen=True)
class Custom(Family):
    """This family has the caller's log-density and parameters.

    They are followed by a fixed parameter for each column that the density reads.
    """

    expression: Node
    response: tuple[str, ...]  # the names that stand for it
    parameters: tuple[Parameter, ...]
    support: Support
    levels: Mapping[str, tuple[str, ...]] | None = None  # of the columns that hold words
    spread: float = 1.0  # of the data, about which to integrate

    name = "custom"

    @property
    def has_mean(self) -> bool:  # type: ignore[override]
        return not self.support.discrete

    def mean(self, at: Sequence[Array]) -> Array:
        """Integrate the distance from the median on each side of it."""
        centre, parameters = self.quantile(np.full((1, 1), 0.5), at), [Jet(value) for value in at]
        above, below, rough_above, rough_below = (
            np.exp(self._integral(centre, parameters, side, _TAIL_NODES, 1, reach).value)
            for reach in (1, _SHORTER)
            for side in (True, False)
        )
        # Where the far end of the grid still counts, a tail is too heavy to have a mean.
        settled = np.isclose(rough_above + rough_below, above + below, rtol=_ROUGH_TOLERANCE * 100)
        return np.where(settled, centre + above - below, np.nan)

    def on(self, y: Array, frame: Frame) -> "Custom":
        """Return this family with the factor levels and the spread of these data."""
        levels = {name: c.levels for name, c in frame.items() if isinstance(c, Factor)}
        spread = float(np.median(np.abs(y - np.median(y)))) or float(np.abs(y).max()) or 1.0
        return replace(self, levels=levels, spread=spread)

    def log_density(self, y: Statistics, at: Sequence[Jet]) -> Jet:
        values: dict[str, Jet | Array | Factor] = dict.fromkeys(self.response, y[0])
        for parameter, value in zip(self.parameters, at, strict=True):
            levels = (self.levels or {}).get(parameter.name) if parameter.start is None else None
            values[parameter.name] = (
                Factor(value.value.astype(np.intp), levels) if levels else value
            )
        density = evaluate(self.expression, values)
        shape = np.broadcast_shapes(y[0].shape, *(p.value.shape for p in at))
        return density if density.value.shape == shape else density + np.zeros(shape)

    def pseudo_response(self, y: Array, fixed: object) -> Array:
        return y

    def starts(self, trend: Trend) -> list[Start]:
        given = np.array([p.start for p in self.parameters if p.start is not None])
        low, high = np.array([p.bounds for p in self.parameters[: len(given)]]).T
        options = variations(given)
        rest = (0.0,) * (len(self.parameters) - len(given))
        in_bounds = ((options >= low) & (options <= high)).all(axis=1)
        return [(*start, *rest) for start in options[in_bounds]]

    def log_tail(self, y: Array, at: Sequence[Array], upper: bool) -> Array:
        return self.tail(y, [Jet(value) for value in at], upper).value

    def tail(self, y: Array, at: Sequence[Jet], upper: bool) -> Jet:
        if self.support.discrete:
            below = self._summed(y, at)
            if not upper:
                return below
            beyond = self._total(
                lambda k: self._inside(y + k, at), np.arange(1.0, _FAR_TAIL_STOP), y, at
            )
            return jet.where(below.value < -_FAR_TAIL, jet.log(-jet.expm1(below)), beyond)
        # The larger side may hold a peak too far off to resolve; as a share, that does not matter.
        wanted, other = (self._integral(y, at, side, _TAIL_NODES) for side in (upper, not upper))
        return wanted - log_add([wanted, other])

    def _inside(self, y: Array, at: Sequence[Jet]) -> Jet:
        """Return the log-density, or -inf outside the support and where it is not finite."""
        inside = (y >= self.support.lower) & (y <= self.support.upper)
        density = self.log_density((y,), at)
        return Jet(
            np.where(inside & (density.value < np.inf), density.value, -np.inf),
            density.gradient,
            density.hessian,
        )

    def _total(
        self, term: Callable[[Array], Jet], nodes: Array, y: Array, at: Sequence[Jet]
    ) -> Jet:
        """Return the log of the sum of exp(term) over the nodes."""
        cells = np.broadcast(y, *(p.value for p in at))
        return log_total(term, nodes, cells.size, cells.ndim)

    def _summed(self, y: Array, at: Sequence[Jet]) -> Jet:
        """Return log P(Y <= y) for a discrete density, by summing it."""
        last = min(float(y.max()), self.support.upper)
        if last - self.support.lower > _MOST_TERMS:
            raise Unfittable(
                f"A discrete custom density is summed over {_MOST_TERMS:,} values at most."
            )
        values = np.arange(self.support.lower, max(last, self.support.lower) + 1)
        return self._total(
            lambda k: self._inside(k, at) + np.where(k <= y, 0, -np.inf), values, y, at
        )

    def _integral(
        self,
        y: Array,
        at: Sequence[Jet],
        upper: bool,
        count: int,
        moment: int = 0,
        reach: float = 1,
    ) -> Jet:
        """Return the log of the integral from y to an end of the support.

        It uses the trapezoid rule, with `count` nodes, in the log of the distance. The density is
        multiplied by that distance to the power `moment`. `reach` is the share of the grid to use.
        """
        end, sign = (self.support.upper, 1) if upper else (self.support.lower, -1)
        grid, step = np.linspace(_GRID_ENDS[0], _GRID_ENDS[1] * reach, count, retstep=True)

        def term(t: Array) -> Jet:
            u, log_weight = np.sinh(t), np.log(np.cosh(t) * step)
            if np.isinf(end):
                u = u + np.log(self.spread)
                point, log_weight = y + sign * np.exp(u), log_weight + u
            else:
                point = end + (y - end) * special.expit(-u)
                log_weight = log_weight + np.log(np.abs(end - point)) + special.log_expit(u)
            if moment:
                log_weight = log_weight + moment * np.log(np.abs(point - y))
            weighted: Jet = self._inside(point, at) + log_weight
            return weighted

        return self._total(term, grid, y, at)

    def check(self, y: Array, at: Sequence[Array]) -> None:
        """Fail unless it sums or integrates to 1, for a few rows spread over the first sample."""
        order = np.argsort(y[0])
        varies = any(value.shape[-1] > 1 for value in at)
        shares = np.linspace(0, 1, _ROWS_CHECKED) if varies else np.array([0.5])
        rows = order[(shares * (len(order) - 1)).astype(np.intp)]
        at_rows = [Jet(value[:1, rows] if value.shape[-1] > 1 else value[:1]) for value in at]
        totals, unseen = [], np.minimum(self._unseen(at_rows), _MOST_UNSEEN)
        for count in _CHECK_NODES:
            totals.append(np.exp(self._whole(y[:1, rows], at_rows, count).value))
            # A kink or a jump slows the rule down, so allow for what refining it changes.
            allowed = _MASS_TOLERANCE
            if len(totals) == len(_CHECK_NODES):
                change = np.abs(totals[-2] - totals[-1])
                allowed += (
                    np.minimum(_REFINEMENT_FACTOR * change, _MOST_REFINEMENT) + _ROUGH_TOLERANCE
                )
            if (np.abs(totals[-1] - 1) < allowed + unseen).all():
                return
        worst = totals[-1].flat[np.abs(totals[-1] - 1).argmax()]
        raise Unfittable(
            f"The log_density is not a density: over {self.support.description} it"
            f" {'sums' if self.support.discrete else 'integrates'} to {worst:.6g}, not 1."
            " Include every constant, and check the support."
        )

    def _whole(self, y: Array, at: Sequence[Jet], count: int) -> Jet:
        """Return the log of the total mass, which is 0 for a true density."""
        if not self.support.discrete:
            inner = np.clip(
                y,
                self.support.lower + _END_MARGIN * self.spread,
                self.support.upper - _END_MARGIN * self.spread,
            )
            sides = [self._integral(inner, at, side, count) for side in (False, True)]
        else:
            last = np.full_like(y, min(y.max() + count // 2, self.support.upper))
            sides = [self._summed(last, at)]
            if np.isinf(self.support.upper):
                goes_on = self._inside(last, at).value > -np.inf
                sides.append(Jet(np.where(goes_on, self._beyond(last, at), -np.inf)))
        return Jet(np.logaddexp.reduce([side.value for side in sides]))

    def _beyond(self, last: Array, at: Sequence[Jet]) -> Array:
        """Return the log of the mass of a discrete density above `last`.

        This far out a sum is an integral. Further on lgamma cancels, so a power law ends it.
        """
        far = np.full_like(last, max(_POWER_LAW_FROM, _POWER_LAW_FACTOR * last.max()))
        bounded = replace(self, support=replace(self.support, upper=far.max()))
        here, there = (self._inside(point, at).value for point in (far, 2 * far))
        power = np.maximum((here - there) / np.log(2), 1)
        rest = np.where(here > -np.inf, here + np.log(far / (power - 1)), -np.inf)
        return np.asarray(
            np.logaddexp(bounded._integral(last + 0.5, at, True, _BEYOND_NODES).value, rest)
        )

    def _unseen(self, at: Sequence[Jet]) -> Array | float:
        """Return a bound on the mass within rounding of an end, where a density can be infinite."""
        mass: Array | float = 0.0
        for end, side in ((self.support.lower, 1), (self.support.upper, -1)):
            if end and np.isfinite(end) and not self.support.discrete:
                gap = _END_SPACINGS * np.spacing(abs(end))
                height = self._inside(np.full((1, 1), end + side * gap), at).value
                mass = mass + _UNSEEN_FACTOR * gap * np.exp(height)
        return mass
