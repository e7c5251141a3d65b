"""The ways to approximate all deletions at once, from the roughest, and what each one costs."""

from enum import IntEnum

from jackfit.core.jackknife import by_level, scalar, secant, taylor
from jackfit.core.jackknife.influence import Influence
from jackfit.core.jackknife.result import Approximation, Deletions
from jackfit.core.model.likelihood import Likelihood

# These change only speed.
REFIT = 1.5  # the cost of one, in passes that take the Hessian over every row
_SMALL = 16_000  # units times rows, below which refitting everything is as quick
WIDE = 25  # parameters, from which an audit can be the cheapest way to the tolerance


class Route(IntEnum):
    CUBIC = 1
    QUARTIC = 2
    BY_LEVEL = 3
    HAT_MATRIX = 4
    WHOLE = 5

    @property
    def order(self) -> int:
        """Return the highest power of z that it has in full."""
        return {Route.CUBIC: 3, Route.WHOLE: taylor.WHOLE}.get(self, 4)


def first_route(model: Likelihood) -> Route | None:
    """Return the route to begin with, or None where refitting costs less."""
    size, units = model.size, model.units
    small = _SMALL if model.samples == 1 else _SMALL / 2  # a batch shares the polynomial's overhead
    if not size or units * model.cost <= small or units < 2 * size + 10:
        return None
    if by_level.applies(model):
        return Route.BY_LEVEL
    too_few_for_cubic = units < 1500 + 200 * min(size, WIDE)
    return (too_few_for_cubic and next_route(model, Route.CUBIC, units)) or Route.CUBIC


def next_route(model: Likelihood, route: Route, refits: float) -> Route | None:
    """Return the cheapest finer route, if it costs less than this many refits."""
    has_hat = scalar.applies(model) and route is not Route.BY_LEVEL  # than which it is no finer
    finer = [Route.QUARTIC, *[Route.HAT_MATRIX] * has_hat, Route.WHOLE]
    costs = {each: passes(model, each) for each in finer if each > route}
    cheaper = [each for each, cost in costs.items() if cost < REFIT * refits]
    return min(cheaper, key=costs.__getitem__, default=None)


def passes(model: Likelihood, route: Route) -> float:
    """Return what a route above the cubic costs, in passes that take the Hessian over every row."""
    if route is Route.HAT_MATRIX:
        return 5 + model.units * (0.08 + model.size / 700) / taylor.hessian_cost(model)
    return taylor.passes(model, route.order)


def approximate(
    model: Likelihood, local: Influence, route: Route, out: Deletions, tolerance: float
) -> Approximation:
    """Solve every deletion by a route. Each t_-i goes to `out`, unless it was refitted."""
    if route is Route.BY_LEVEL:
        return secant.solve(model, local, by_level.around_levels(model, local), out, tolerance)
    if route is not Route.WHOLE and scalar.applies(model):
        order = None if route is Route.HAT_MATRIX else route.order
        return scalar.solve(model, local, order, out, tolerance)
    whitened = secant.Whitened(model, local, taylor.surface(model, local, route.order))
    return secant.solve(model, local, whitened, out, tolerance)
