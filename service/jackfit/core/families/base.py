"""What a family provides. Nothing here is summed, so pointwise values stay available."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from jackfit.core.numerics.arrays import Array, Mask
from jackfit.core.numerics.barrier import Barrier
from jackfit.core.numerics.calculus import differentiated, least_reaching
from jackfit.core.numerics.jet import Jet, constant
from jackfit.core.numerics.links import IDENTITY, LOG, Link
from jackfit.core.numerics.special import softplus
from jackfit.core.numerics.summaries import Sample, Summaries

# These change answers.
_QUANTILE_SLACK = 1e-13  # keeps rounding from pushing a discrete quantile up by one
_LEAST_SHARE = 2.0**-54  # stands for a uniform draw of exactly 0
_LEAST_START_MEAN = 1e-20  # keeps the start finite when every value is 0


Statistics: TypeAlias = tuple[Array, ...]
Fixed: TypeAlias = Sequence[Array | None]  # each parameter's working value, where it is fixed
Start: TypeAlias = tuple[Array | float, ...]
ScipyForm: TypeAlias = tuple[str, dict[str, Array]]
UNBOUNDED = (-np.inf, np.inf)


@dataclass(frozen=True)
class Parameter:
    """This describes one parameter of a family: its scales, its range and its start.

    `bounds`, `limits` and `reach` are on the working scale, in which the density is written.
    """

    name: str
    link: Link = IDENTITY  # for predictors, by default; it also gives the parameter's range
    estimated_as: Link | None = None  # the working scale, where it is not the link's
    bounds: tuple[float, float] = UNBOUNDED  # a maximum may lie on these
    limits: tuple[float, float] = UNBOUNDED  # a path that passes these is diverging
    in_units: bool = False  # the limits count from the log of the response's magnitude
    spread_power: float = 0  # the distribution's spread goes as this power of it
    reach: float = 1.5  # the longest first step; infinite if it has no natural scale
    at_bound: str = "is at the end of its range"
    at_upper_bound: str | None = None  # where it differs from that
    default: float | None = None  # if set, the parameter is never estimated
    start: float | None = None  # the caller's, for a curve or a custom density
    component: int | None = None  # of a mixture

    @property
    def working(self) -> Link:
        """Return the link to the scale on which the parameter is estimated."""
        return self.estimated_as or self.link


@dataclass(frozen=True)
class Support:
    """A support is the set of values that a family can give."""

    description: str
    lower: float = -np.inf
    upper: float = np.inf
    closed: bool = False
    discrete: bool = False
    atom: bool = False  # it is continuous, apart from a mass at its lower end

    @property
    def holds_lower(self) -> bool:
        """Say whether the lower end has a probability of its own."""
        return self.discrete or self.atom

    def excludes(self, y: Array) -> Mask:
        """Return a mask of the values outside the support."""
        if not self.closed:
            return ~((y > self.lower) & (y < self.upper))
        outside = ~((y >= self.lower) & (y <= self.upper))
        return outside | (y != np.floor(y)) if self.discrete else outside


REAL = Support("finite numbers")
POSITIVE = Support("values above 0", 0)
NON_NEGATIVE = Support("values of 0 or more", 0, closed=True)
ZERO_OR_POSITIVE = Support("values of 0 or more", 0, closed=True, atom=True)
COUNTS = Support("whole numbers from 0", 0, closed=True, discrete=True)


@dataclass(frozen=True)
class Trend:
    """A trend is a rough fit of the first parameter, on its working scale, to start from."""

    y: Array
    fitted: Array
    residuals: Sample  # of the pseudo-response
    fixed: Fixed
    truncated: bool = False  # which skews the residuals, perhaps against the family's own skew


class SpecialCase(NamedTuple):
    """A family becomes this simpler distribution at one working value of one parameter."""

    name: str
    parameter: str
    value: float


class Family(ABC):
    """A family is a distribution, written in its working parameters `at`."""

    name: str
    parameters: tuple[Parameter, ...]
    support = REAL
    shifts = False  # the density depends on y only through y less the first parameter
    heavy_tailed = False  # a regression, or a fixed scale, can have several maxima
    least_squares = False  # the pseudo-response is normal
    least_deviations = False  # it is Laplace
    plateau = 0.0  # within this of 0, the last parameter can stop a climb short of any maximum
    has_mean = True  # `mean` gives it, where it exists
    learns = False  # its parameters depend on the data, as model/adapted.py describes
    mixes = True  # a mixture of it can be identified
    edges: tuple["NonRegular", ...] = ()  # its limits at which the density starts abruptly
    regular = True  # Newton's method can climb it
    side = 0  # 1 if the values lie above a wall that the first parameter moves, -1 if below
    barrier = Barrier()
    special_cases: tuple[SpecialCase, ...] = ()
    trial_shapes: tuple[float, ...] = ()  # rising working values across the last parameter's range

    @property
    def always_regular(self) -> bool:
        """Say whether neither this family nor any of its limits has a kink or a wall."""
        return self.regular and not self.edges

    @property
    def details(self) -> list[str]:
        """Return what a candidate's name should say of this family, beyond its name."""
        return []

    def needs(self, fixed: Fixed) -> str:
        """Return the values that `excludes` allows, in words."""
        return self.support.description

    def excludes(self, y: Array, fixed: Fixed) -> Mask:
        """Return a mask of the values that are impossible, given the fixed parameters."""
        return self.support.excludes(y)

    def statistics(self, y: Array, fixed: Fixed) -> Statistics:
        """Return what the density needs of y, computed once."""
        return (y,)

    @abstractmethod
    def log_density(self, y: Statistics, at: Sequence[Jet]) -> Jet:
        """Return each log-density, with every constant: NaN or -inf where y is impossible."""

    @abstractmethod
    def log_tail(self, y: Array, at: Sequence[Array], upper: bool) -> Array:
        """Return log P(Y > y) if `upper`, or else log P(Y <= y), for y within the support."""

    def pseudo_response(self, y: Array, fixed: Fixed) -> Array:
        """Return y on the working scale of the first parameter."""
        return self.parameters[0].working.forward(y)

    @abstractmethod
    def starts(self, trend: Trend) -> list[Start]:
        """Return working values to climb from. The first of each is added to the trend."""

    def scipy(self, *natural: Array) -> ScipyForm | None:
        """Return the name and arguments of the same distribution in scipy.stats, if it has one."""
        return None

    def in_scipy(self, at: Sequence[Array]) -> ScipyForm | None:
        """Return the same distribution in scipy.stats, given the working parameters."""
        reported = self.reported([Jet(value) for value in at])
        pairs = zip(self.parameters, reported, strict=True)
        return self.scipy(
            *(parameter.working.natural(working.value) for parameter, working in pairs)
        )

    def reported(self, at: Sequence[Jet]) -> list[Jet]:
        """Return the working parameters as the caller knows them, where others were estimated."""
        return list(at)

    def absorbing(self) -> "Family":
        """Return the family to fit if the first parameter has an intercept and no other varies."""
        return self

    def limit_at(self, shape: float) -> "Family | None":
        """Return the limit that this family has at a working value of its shape, if any."""
        return next((edge for edge in self.edges if edge.shape == shape), None)

    def above(self, threshold: float) -> Self:
        """Return the family to fit when no value below this one could have been seen."""
        return self

    def under(self, barrier: Barrier) -> Self:
        """Return this family with its kinks and walls smoothed by a barrier."""
        twin = copy(self)
        twin.barrier = barrier
        return twin

    def softened(self, y: Statistics, at: Sequence[Jet]) -> Jet:
        """Return the log-density under the family's barrier."""
        return self.log_density(y, at)

    def keeping_in_range(self, y: Statistics, at: Sequence[Jet]) -> Jet:
        """Return what the barrier adds to every row, however that was observed.

        A link can let the first parameter reach an end of its range, where this term is infinite.
        """
        return self.barrier.penalty(at[0] - 2 * softplus(at[0]))

    def beside(self, on_edge: Sequence[Array], shape: float) -> list[Array]:
        """Return working parameters, with this shape, that are close to those on an edge."""
        return [*on_edge[:-1], np.full((1, 1), shape)]

    def narrowed(self, parameter: Parameter, n: int, size: int) -> Parameter:
        """Return a parameter with the range that n rows allow, in a model of `size` coordinates."""
        return parameter

    def tail(self, y: Array, at: Sequence[Jet], upper: bool) -> Jet:
        """Return `log_tail` with its derivatives."""
        if not any(parameter.gradient for parameter in at):
            return Jet(self.log_tail(y, [parameter.value for parameter in at], upper))
        variables = [Jet.variable(p.value, k) if p.gradient else p for k, p in enumerate(at)]
        guide = self.log_density(self.statistics(y, [p.value for p in at]), variables)
        floors = [parameter.bounds[0] for parameter in self.parameters]
        return differentiated(lambda point: self.log_tail(y, point, upper), at, guide, floors)

    def quantile(self, share: Array, at: Sequence[Array]) -> Array:
        """Return the least y at which P(Y <= y) reaches `share`."""
        support = self.support
        level = np.log(share) - (_QUANTILE_SLACK if support.discrete else 0)
        return least_reaching(
            lambda y: self.log_tail(y, at, False) >= level,
            support.lower,
            support.upper,
            support.discrete,
        )

    def mean(self, at: Sequence[Array]) -> Array:
        """Return the mean, or NaN where there is none. By default it is the first parameter."""
        return self.parameters[0].working.natural(at[0])

    def draw(self, rng: np.random.Generator, at: Sequence[Array], shape: tuple[int, int]) -> Array:
        """Return random values of this shape, by inverting the distribution function."""
        return self.quantile(random_shares(rng, shape), at)


def random_shares(rng: np.random.Generator, shape: tuple[int, int]) -> Array:
    """Return uniform probabilities above 0, whose quantiles are a sample of any distribution."""
    return np.maximum(rng.random(shape), _LEAST_SHARE)


class NonRegular(Family):
    """This family's maximum is at a kink or a wall, where Newton's method does not apply.

    It is a family in its own right, or the limit of another at the end of a shape's range.
    """

    shape: float | None = None  # the working value of the last parameter, for a limit
    regular = False
    has_closed_form = True

    def keeping_in_range(self, y: Statistics, at: Sequence[Jet]) -> Jet:
        return constant(0)

    @abstractmethod
    def closed_form(self, y: Summaries, fixed: Fixed) -> tuple[Start, Array] | None:
        """Return the working estimates and the mean log-likelihood, without predictors."""

    def distance(self, shape: Array) -> Array:
        """Return roughly what one row loses in moving to this limit from a working shape."""
        return np.zeros_like(shape)


def log_mean_start(trend: Trend) -> Array:
    """Return the shift that makes a log-linear trend match the mean of y."""
    mean = trend.residuals.mean
    return np.log(np.maximum(mean(trend.y), _LEAST_START_MEAN) / mean(np.exp(trend.fitted)))


MEAN = Parameter("mean", LOG)
