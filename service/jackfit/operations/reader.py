"""The formulas and expressions of one request, read against its columns and its limits."""

from collections.abc import Collection, Iterator, Sequence

from jackfit.core.formula import expressions
from jackfit.core.formula.formulas import Formula, expand
from jackfit.core.formula.responses import Sides, read_sides
from jackfit.core.formula.syntax import Node, lag_of, names, parse
from jackfit.errors import InvalidInput, located, quoted, unknown
from jackfit.limits import Limits
from jackfit.schemas import candidates as schemas


class WithLags(dict[str, None]):
    """These are a table's columns. The lag of any one also counts as being among them."""

    def __contains__(self, name: object) -> bool:
        lag = lag_of(name) if isinstance(name, str) else None
        return super().__contains__(name) or bool(lag and super().__contains__(lag[0]))


class Reader:
    def __init__(self, columns: Collection[str], shared_formula: str | None, limits: Limits):
        self.columns, self.shared, self.limits = columns, shared_formula, limits
        self._sides: dict[str, Sides] = {}
        self._places: dict[str, str] = {}

    def sides(self, text: str, place: str) -> Sides:
        if text not in self._sides:
            self.limits.check("max_expression_length", len(text), "characters", place)
            with located(place):
                self._sides[text], self._places[text] = read_sides(text), place
        return self._sides[text]

    def response(self, given: str | None, models: Sequence[schemas.Model]) -> str | None:
        """Return the column that the request and all its formulas agree on."""
        self.limits.check("max_candidates", len(models), "candidates", "/models")
        named = [] if given is None else [("/response", given)]
        formulas = [("/formula", self.shared)] + [
            (f"/models/{k}/formula", model.formula)
            for k, model in enumerate(models)
            if not isinstance(model, str)
        ]
        for place, text in formulas:
            if text is not None and (name := self.sides(text, place).response):
                named.append((place, name))
        for place, name in named:
            if self.column(name, place) != named[0][1]:
                both = f"{quoted(name)} and {quoted(named[0][1])}"
                raise InvalidInput(f"All candidates must model one response, not {both}.", place)
        return named[0][1] if named else None

    def described_sides(self) -> Iterator[tuple[str, Sides]]:
        """Yield each formula read so far that has Surv() or cbind() on its left, and its place."""
        for text, sides in self._sides.items():
            if sides.survival or sides.trials:
                yield self._places[text], sides

    def formula(self, right: Sides, place: str, reserved: Collection[str]) -> Formula:
        """`reserved` holds the response and the columns that describe it."""
        with located(place):
            dot = (name for name in self.columns if name not in reserved)
            return expand(right.right, self.columns, dot, self.limits.max_parameters)

    def expression(self, text: str, place: str, own: Collection[str] = ()) -> Node:
        """`own` holds the names that it may use beside the columns."""
        with located(place):
            self.limits.check("max_expression_length", len(text), "characters")
            node = parse(text)
            read = (name for name in names(node) if name in self.columns)
            expressions.check(node, {*self.columns, *own, *read})
        return node

    def parsed(self, text: str, place: str) -> Node:
        """Read an expression in whatever columns it names."""
        with located(place):
            self.limits.check("max_expression_length", len(text), "characters")
            expressions.check(node := parse(text), names(node))
        return node

    def column(self, name: str, place: str) -> str:
        if name not in self.columns:
            raise InvalidInput(unknown("column", name, self.columns), place)
        return name
