"""The fields of a candidate that change its family, stand for several, or name a curve."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from jackfit.core.families.base import Family
from jackfit.core.families.categorical import Categorical
from jackfit.core.families.cure import Cured, is_lifetime
from jackfit.core.families.custom import Custom, free_parameter
from jackfit.core.families.known_errors import KnownErrors
from jackfit.core.families.ordinal import Ordinal
from jackfit.core.families.pareto import Pareto
from jackfit.core.families.royston_parmar import RoystonParmar
from jackfit.core.formula.syntax import Call, names, parse, show
from jackfit.core.model.candidate import Candidate, CurveSpec
from jackfit.core.model.named_curves import NAMED_CURVES
from jackfit.core.numerics.links import IDENTITY, LINKS, LOG
from jackfit.errors import InvalidInput, located, quoted
from jackfit.operations.reader import Reader
from jackfit.schemas import candidates as schemas


def variants(spec: schemas.Candidate) -> Iterator[schemas.Candidate]:
    """Yield the candidate with each one of its numbers of components and of knots."""
    counts = dict.fromkeys(spec.components)
    knots: list[int | None] = [*dict.fromkeys(spec.knots)] if spec.knots else [None]
    if len(spec.components) + len(spec.knots or ()) <= 1 + bool(spec.knots):
        yield spec
        return
    for count, knot in product(counts, knots):
        parts = [f"{count} component(s)"] * (len(counts) > 1) + [f"{knot} knot(s)"] * (
            len(knots) > 1
        )
        name = spec.name and ": ".join([spec.name, *parts])
        own: dict[str, object] = {
            "name": name,
            "components": [count],
            "knots": None if knot is None else [knot],
        }
        if count == 1 and len(counts) > 1:
            own |= {"shared": [], "min_scale_ratio": Candidate.min_scale_ratio}
        yield spec.model_copy(update=own)


def with_options(family: Family, spec: schemas.Candidate, place: str) -> Family:
    def refuse(field: str, detail: str) -> InvalidInput:
        return InvalidInput(detail, f"{place}/{field}")

    if spec.shared and spec.components == [1]:
        raise refuse("shared", "shared is only for a mixture.")
    if spec.knots:
        if not isinstance(family, RoystonParmar):
            raise refuse("knots", "knots is only for royston_parmar. For a predictor, use ns().")
        family = RoystonParmar(range(spec.knots[0] + 2))
    if isinstance(family, Categorical):
        if field := next((f for f in ("fixed", "vary", "curve") if getattr(spec, f)), None):
            raise refuse(field, f"{family.name} takes only a formula, not {field}.")
        if isinstance(family, Ordinal) and spec.link in ("logit", "probit", "cloglog"):
            family = Ordinal(link=LINKS[spec.link])
        elif spec.link:
            raise refuse("link", "Only ordinal takes a link here: logit, probit or cloglog.")
    if spec.errors:
        if family.name != "normal":
            raise refuse("errors", f"errors is only for a normal, not {family.name}.")
        family = KnownErrors()
    if spec.cure:
        if not is_lifetime(family) or isinstance(family, Custom | Pareto):
            raise refuse("cure", f"cure is for a lifetime, such as weibull, not {family.name}.")
        family = Cured(family)
    return family


def named_curve(spec: schemas.Candidate, reader: Reader, place: str) -> CurveSpec | None:
    """Return the curve, if the candidate's is a named one."""
    text, where = spec.curve or "", f"{place}/curve"
    reader.limits.check("max_expression_length", len(text), "characters", where)
    with located(where):
        call = parse(text)
    if not isinstance(call, Call) or (curve := NAMED_CURVES.get(call.function)) is None:
        return None
    if len(call.arguments) != 1 or call.keywords or spec.start:
        raise InvalidInput(f"Write {curve.name}(x), with one argument and no start.", where)
    x = reader.expression(show(call.arguments[0]), where)
    if not (columns := [name for name in names(x) if name in reader.columns]):
        raise InvalidInput(f"The argument of {curve.name} must use a column.", where)
    if clash := set(columns) & set(curve.parameters):
        raise InvalidInput(
            f"{quoted(min(clash))} is also a parameter of {curve.name}. Rename the column.", where
        )
    parameters = (
        replace(free_parameter(name, 0.0), link=LOG if name in curve.positive else IDENTITY)
        for name in curve.parameters
    )
    return CurveSpec(curve.of(x), tuple(parameters), tuple(columns), (curve.name, x))
