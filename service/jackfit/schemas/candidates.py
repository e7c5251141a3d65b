"""The models to compare and the criteria to score them by, in selections and simulations."""

from typing import Annotated, Literal

from pydantic import Discriminator, Field, Tag

from jackfit.schemas.base import Request, Word, one_or_many

NumberOrText = Annotated[
    Annotated[float, Field(strict=True), Tag("|number")] | Annotated[str, Tag("|text")],
    Discriminator(lambda value: "|text" if isinstance(value, str) else "|number"),
]


class CustomParameter(Request):
    start: float
    lower: float | None = None
    upper: float | None = None


class CustomSupport(Request):
    lower: float | None = None
    upper: float | None = None
    discrete: bool = False


Components = Annotated[int, Field(ge=1, le=10)]
Knots = Annotated[int, Field(ge=0, le=10)]
Orders = Annotated[list[Annotated[int, Field(ge=0, le=24)]], Field(min_length=2, max_length=2)]


class EveryOrder(Request):
    max: Orders
    """Stand for every order up to these, from [0, 0]."""


ArmaOrders = Annotated[
    Annotated[Orders, Tag("|orders")] | Annotated[EveryOrder, Tag("|every")],
    Discriminator(lambda value: "|every" if isinstance(value, dict | EveryOrder) else "|orders"),
]


class Candidate(Request):
    family: Word
    """A family from /v1/families, `custom`, or a set such as `continuous` or `counts`."""
    name: Word | None = None
    """By default, a readable label."""
    formula: str | None = None
    """R's notation, for the family's first parameter. It may have terms such as `(1 | site)`."""
    link: Literal["identity", "log", "logit", "probit", "cloglog", "inverse"] | None = None
    """Of the first parameter. By default identity, log or logit, as its range suggests."""
    fixed: dict[str, NumberOrText] = {}
    """Parameters that are known: each a number or a column."""
    vary: dict[str, str] = {}
    """Formulas such as `~ x` for the other parameters, or for a curve's own."""
    curve: str | None = None
    """An expression for the first parameter itself, or a named curve such as `power_law(x)`."""
    start: dict[Word, float] = {}
    """The curve's own parameters, and where to start them."""
    components: Annotated[list[Components], Field(min_length=1), one_or_many(Components)] = [1]
    """A mixture of this many. A list stands for one of each."""
    shared: Annotated[list[Word], one_or_many(Word)] = []
    """The parameters that a mixture's components have in common."""
    cure: bool = False
    """A share of lifetimes never ends."""
    knots: Annotated[list[Knots], Field(min_length=1), one_or_many(Knots)] | None = None
    """Of `royston_parmar`, by default 1. A list stands for one of each."""
    errors: Word | None = None
    """A column of a normal response's known errors, added in quadrature to its scale."""
    min_scale_ratio: float = Field(0.1, gt=0, lt=1)
    """The least that a component's scale may be, as a share of the largest."""
    arma: ArmaOrders | None = None
    """The AR and MA orders of a normal's errors."""
    subsets: bool = False
    """Stand for every sub-formula that keeps the main effects of its interactions."""
    log_density: str | None = None
    """Of the family `custom`: an expression in the columns and `parameters`."""
    parameters: dict[Word, CustomParameter] = {}
    support: CustomSupport | None = None
    """Of the family `custom`. By default the whole line."""


Model = Annotated[
    Annotated[Word, Tag("|name")] | Annotated[Candidate, Tag("|candidate")],
    Discriminator(lambda value: "|name" if isinstance(value, str) else "|candidate"),
]
Models = Annotated[list[Model], Field(min_length=1), one_or_many(Model)]


class Scoring(Request):
    formula: str | None = None
    """The formula of every candidate that has none."""
    criteria: Annotated[list[Word], Field(min_length=1), one_or_many(Word)] | None = None
    """Names from /v1/criteria, in any letter case. By default, all that are not on request."""
    tolerance: float = Field(1e-4, ge=0)
    """The absolute error allowed in a score. 0 refits every deletion."""
    resamples: int = Field(1000, ge=2, le=1_000_000)
    """For `eic` and `eic2`."""
