"""One candidate of a request, in the core's terms. What has no meaning is refused by name."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from jackfit.core.families.base import Family, Parameter, Support
from jackfit.core.families.binomial import Successes
from jackfit.core.families.custom import Custom, free_parameter
from jackfit.core.families.known_errors import ERRORS, KnownErrors
from jackfit.core.families.ordinal import Ordinal
from jackfit.core.formula.formulas import Formula, subformulas
from jackfit.core.formula.syntax import Node, names, show
from jackfit.core.model.candidate import Candidate, CurveSpec, allowed
from jackfit.core.numerics.links import LINKS, Link
from jackfit.errors import InvalidInput, located, quoted, unknown
from jackfit.operations.combinations import dependence_fault
from jackfit.operations.labels import label
from jackfit.operations.options import named_curve, with_options
from jackfit.operations.reader import Reader
from jackfit.schemas import candidates as schemas
from jackfit.schemas.base import pointer


def parameter_named(family: Family, name: str, of_curve: Sequence[Parameter] = ()) -> Parameter:
    own = [p for p in family.parameters if p.start is not None or not isinstance(family, Custom)]
    parameters = {parameter.name: parameter for parameter in (*of_curve, *own)}
    if sum(parameter.name == name for parameter in (*of_curve, *own)) > 1:
        raise InvalidInput(f"Both the curve and {family.name} have a {name}. Rename the curve's.")
    if name not in parameters:
        raise InvalidInput(unknown(f"parameter of {family.name}:", name, parameters))
    return parameters[name]


@dataclass(frozen=True)
class Reading:
    spec: schemas.Candidate
    place: str
    reader: Reader
    response: str
    reserved: Collection[str]  # the response and the columns that describe it, which `.` leaves out

    def fault(self, detail: str, *path: str) -> InvalidInput:
        return InvalidInput(detail, self.place + pointer(path))

    def candidate(self, family: Family | None, set_transform: str | None = None) -> Candidate:
        """Return the candidate of a family, or without one of the custom density."""
        spec = self.spec
        for field in ("log_density", "parameters", "support"):
            if family and getattr(spec, field):
                raise self.fault(f"{field} is only for the family custom.", field)
        family = with_options(family or self._custom(), spec, self.place)
        fixed = self._fixed(family) | self._trials(family)
        if spec.errors:
            fixed[ERRORS] = self.reader.column(spec.errors, f"{self.place}/errors")
        reserved = {*self.reserved, *(value for value in fixed.values() if isinstance(value, str))}
        formulas, transform = self._leading(family, reserved)
        curve, transform = self._curve(family), transform or set_transform
        formulas |= self._varying(family, curve, reserved)
        link = None if isinstance(family, Ordinal) else self._link(family.parameters[0])
        candidate = Candidate(
            "",
            family,
            formulas,
            link,
            fixed,
            transform,
            curve,
            spec.components[0],
            spec.min_scale_ratio,
            self._shared(family) if spec.components[0] > 1 else (),
        )
        if fault := dependence_fault(candidate, has_arma=spec.arma is not None):
            raise self.fault(*fault)
        if any(name == self.response for name, _ in candidate.columns()):
            raise self.fault(f"The response {quoted(self.response)} cannot explain itself.")
        return replace(candidate, name=spec.name or label(candidate, self.response))

    def subsets(self, whole: Candidate) -> Iterator[Candidate]:
        if not whole.formula.terms:
            raise self.fault("subsets needs a formula with terms.", "subsets")
        for formula in subformulas(whole.formula):
            own = replace(
                whole, formulas={**whole.formulas, whole.family.parameters[0].name: formula}
            )
            yield replace(
                own,
                name=f"{self.spec.name}: {formula}"
                if self.spec.name
                else label(own, self.response),
            )

    def orders(self, candidate: Candidate) -> Iterator[Candidate]:
        """Yield the candidate with each ARMA order that it stands for."""
        if (arma := self.spec.arma) is None:
            yield candidate
            return
        is_one = isinstance(arma, list)
        most = arma if isinstance(arma, list) else arma.max
        for ar, ma in [most] if is_one else product(range(most[0] + 1), range(most[1] + 1)):
            own = replace(candidate, arma=(ar, ma) if ar + ma else None)
            named = candidate.name if is_one else f"{candidate.name}: ARMA({ar}, {ma})"
            yield replace(own, name=named if self.spec.name else label(own, self.response))

    def _shared(self, family: Family) -> tuple[str, ...]:
        with located(f"{self.place}/shared"):
            return tuple(dict.fromkeys(parameter_named(family, n).name for n in self.spec.shared))

    def _fixed(self, family: Family) -> dict[str, float | str]:
        for name, value in self.spec.fixed.items():
            with located(self.place + pointer(["fixed", name])):
                parameter = parameter_named(family, name)
                if isinstance(value, str):
                    self.reader.column(value, "")
                elif not allowed(parameter, np.array(value)):
                    raise InvalidInput(f"The {name} of {family.name} cannot be {value:g}.")
        return dict(self.spec.fixed)

    def _formula_text(self) -> tuple[str | None, str]:
        """Return the candidate's own formula or else the shared one, and its place."""
        if self.spec.formula is None and not self.spec.curve:
            return self.reader.shared, "/formula"
        return self.spec.formula, f"{self.place}/formula"

    def _trials(self, family: Family) -> dict[str, float | str]:
        """Return the size that cbind(successes, failures) fixes, as a derived column's name."""
        text, where = self._formula_text()
        if text is None or (trials := self.reader.sides(text, where).trials) is None:
            return {}
        if not isinstance(family, Successes):
            raise InvalidInput(
                f"cbind() is for a binomial or beta_binomial, not {family.name}.", where
            )
        if "size" in self.spec.fixed:
            raise self.fault("cbind() already gives the size.", "fixed", "size")
        return {"size": show(trials)}

    def _leading(
        self, family: Family, reserved: Collection[str]
    ) -> tuple[dict[str, Formula], str | None]:
        spec, first = self.spec, family.parameters[0].name
        text, where = self._formula_text()
        if text is None:
            return {}, None
        sides = self.reader.sides(text, where)
        formula = self.reader.formula(sides, where, reserved)
        if sides.transform and (
            family.support.holds_lower or isinstance(family, Custom | KnownErrors)
        ):
            raise InvalidInput(
                f"{family.name} models the response, not its {sides.transform}.", where
            )
        if not formula.is_constant and (first in spec.fixed or spec.curve):
            cause = "is a curve" if spec.curve else "is fixed"
            raise InvalidInput(f"{first} {cause}, so it takes no predictors.", where)
        return {first: formula}, sides.transform

    def _varying(
        self, family: Family, curve: CurveSpec | None, reserved: Collection[str]
    ) -> dict[str, Formula]:
        formulas = {}
        for name, text in self.spec.vary.items():
            with located(where := self.place + pointer(["vary", name])):
                parameter = parameter_named(family, name, curve.parameters if curve else ())
                sides = self.reader.sides(text, where)
                if parameter is family.parameters[0]:
                    raise InvalidInput(f"The predictors of {name} go in the formula.")
                if (
                    name in self.spec.fixed
                    or parameter.default is not None
                    or (name == ERRORS and isinstance(family, KnownErrors))
                ):
                    raise InvalidInput(f"{name} is fixed, so it cannot vary.")
                if sides.response or sides.survival:
                    raise InvalidInput("Leave the left side empty, as in '~ x'.")
                formulas[name] = self.reader.formula(sides, where, reserved)
        return formulas

    def _link(self, first: Parameter) -> Link | None:
        if self.spec.link and (self.spec.curve or first.name in self.spec.fixed):
            raise self.fault(f"{first.name} is a curve or is fixed, so it has no link.", "link")
        if self.spec.link is None or (link := LINKS[self.spec.link]) is first.link:
            return None
        if link.high == 1 and first.link.high != 1:
            raise self.fault(
                f"The {link.name} link is for a probability; {first.name} is not.", "link"
            )
        return link

    def _expression(
        self, field: str, own: Collection[str], listed_in: str, more: Collection[str] = ()
    ) -> tuple[Node, list[str]]:
        """Return an expression with parameters of its own, and the columns that it reads."""
        if not own:
            raise self.fault(f"A {field} needs {listed_in}, which names its parameters.", listed_in)
        node = self.reader.expression(
            getattr(self.spec, field), f"{self.place}/{field}", [*own, *more]
        )
        used = names(node)
        for name in own:
            if name in self.reader.columns or name in more:
                raise self.fault(
                    f"{quoted(name)} is a column: rename the parameter.", listed_in, name
                )
            if name not in used:
                raise self.fault(f"The {field} does not use {quoted(name)}.", listed_in, name)
        return node, [name for name in used if name in self.reader.columns and name not in more]

    def _curve(self, family: Family) -> CurveSpec | None:
        spec = self.spec
        if spec.curve is None:
            if spec.start:
                raise self.fault("start is only for a curve.", "start")
            return None
        if family.parameters[0].name in spec.fixed:
            raise self.fault(f"{family.parameters[0].name} is fixed, so it is no curve.", "curve")
        if named := named_curve(spec, self.reader, self.place):
            return named
        node, columns = self._expression("curve", spec.start, "start")
        parameters = tuple(free_parameter(name, start) for name, start in spec.start.items())
        return CurveSpec(node, parameters, tuple(columns))

    def _custom(self) -> Custom:
        spec, columns = self.spec, self.reader.columns
        if spec.log_density is None:
            raise self.fault("The family custom needs a log_density.", "log_density")
        response = (
            (self.response,) if "y" in columns or "y" in spec.parameters else (self.response, "y")
        )
        node, read = self._expression("log_density", spec.parameters, "parameters", response)
        parameters = []
        for name, own in spec.parameters.items():
            lower, upper = _ends(own.lower, own.upper)
            if not lower <= own.start <= upper or lower == upper:
                raise self.fault("The start must be between lower and upper.", "parameters", name)
            parameters.append(free_parameter(name, own.start, lower, upper))
        given = spec.support or schemas.CustomSupport()
        lower, upper = _ends(given.lower, given.upper)
        if lower >= upper or (given.discrete and not float(lower).is_integer()):
            raise self.fault(
                "A support needs lower below upper, and a discrete one a whole lower.", "support"
            )
        description = (
            f"{'whole numbers' if given.discrete else 'values'} from {lower:g} to {upper:g}"
        )
        support = Support(description, lower, upper, closed=True, discrete=given.discrete)
        return Custom(node, response, (*parameters, *map(Parameter, read)), support)


def _ends(lower: float | None, upper: float | None) -> tuple[float, float]:
    return -np.inf if lower is None else lower, np.inf if upper is None else upper
