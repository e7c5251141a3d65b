"""R's term algebra (Chambers and Hastie 1992, chapter 2): from a formula's text to its terms."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from math import prod
from typing import TypeAlias

from jackfit.core.formula import bases, expressions
from jackfit.core.formula.syntax import (
    Call,
    Chain,
    Name,
    Negative,
    Node,
    Number,
    children,
    names,
    rewritten,
    show,
)
from jackfit.errors import InvalidInput, quoted, unknown

# These change answers.
_MOST_ECHOED = 60  # characters of a formula that an error message repeats


Term: TypeAlias = tuple[Node, ...]  # the variables whose product it is
FACTORS = ("factor", "C", "as.factor")
_WRAPPERS = ("I", "offset", *FACTORS)


@dataclass(frozen=True)
class Formula:
    """A formula is the expanded right side: its terms, its intercept and its offsets."""

    terms: tuple[Term, ...] = ()
    intercept: bool = True
    offsets: tuple[Node, ...] = ()

    @property
    def is_constant(self) -> bool:
        return self.intercept and not self.terms and not self.offsets

    def variables(self) -> Iterator[Node]:
        """Yield each variable of the terms once, and then the offsets."""
        yield from dict.fromkeys(variable for term in self.terms for variable in term)
        yield from self.offsets

    def all_nodes(self) -> Iterator[Node]:
        """Yield every variable, and every expression within one."""
        pending = list(self.variables())
        while pending:
            yield (node := pending.pop())
            pending += children(node)

    @property
    def learns(self) -> bool:
        """Say whether its columns depend on the rows of the fit, beyond a column's own levels."""
        learning = (*bases.BASES, *FACTORS, "scale")
        return any(
            isinstance(node, Call) and node.function in learning for node in self.all_nodes()
        )

    def columns(self) -> Iterator[tuple[str, bool]]:
        """Yield each column that is read, and whether it is read only as labels."""
        for variable in self.variables():
            match variable:
                case Call(function, (Name(name),)) if function in FACTORS:
                    yield name, True
                case _:
                    yield from ((name, False) for name in names(operand(variable)))

    def __str__(self) -> str:
        parts = [*map(term_label, self.terms), *map(show, self.offsets)]
        if not self.intercept:
            return " + ".join(["0", *parts])
        return " + ".join(parts) or "1"


@lru_cache(maxsize=4096)
def term_label(term: Term) -> str:
    return ":".join(map(show, term))


def operand(variable: Node) -> Node:
    """Return the expression inside a variable such as `poly(log(x), 2)`."""
    if isinstance(variable, Call) and variable.function in (*_WRAPPERS, *bases.BASES):
        return variable.arguments[0]
    return variable


def expand(right: Node, columns: Collection[str], dot: Iterable[str], max_terms: int) -> Formula:
    """Return the formula that a right side expands to. `dot` is what `.` stands for."""
    algebra = _Algebra(columns, [(Name(name),) for name in dot], max_terms)
    terms = sorted(algebra.terms(right), key=len)
    return Formula(tuple(terms), algebra.intercept, tuple(algebra.offsets))


@dataclass
class _Algebra:
    """This expands a tree into terms, and notes the intercept and offsets on the way."""

    columns: Collection[str]
    dot: list[Term]
    max_terms: int
    intercept: bool = True
    offsets: list[Node] = field(default_factory=list)

    def distinct(self, terms: Iterable[Term]) -> list[Term]:
        """Return the terms without repeats, or fail if there are too many."""
        found: dict[frozenset[Node], Term] = {}
        for term in terms:
            found.setdefault(frozenset(term), term)
            if len(found) > self.max_terms:
                raise InvalidInput(f"The formula has over {self.max_terms} terms, the limit.")
        return list(found.values())

    def crossed(self, left: list[Term], right: list[Term]) -> list[Term]:
        """Return the interaction of each left term with each right term."""
        return self.distinct(
            tuple(dict.fromkeys(first + second)) for first in left for second in right
        )

    def terms(self, node: Node, adding: bool = True, outermost: bool = True) -> list[Term]:
        """Return the terms of a node. `adding` is False where they are being removed."""
        match node:
            case Number(0 | 1 as value) if outermost:
                self.intercept = bool(value) == adding
                return []
            case Negative(Number() as number):
                return self.terms(number, not adding, outermost)
            case Name("."):
                return self.distinct(self.dot)
            case Call("offset") if outermost and adding:
                self.offsets.append(self.variable(node))
                return []
            case Name() | Call() if not (isinstance(node, Call) and node.function == "offset"):
                return [(self.variable(node),)]
            case Chain(base, (("^", Number(power)),)) if power >= 1 and power.is_integer():
                return self.power(base, int(power))
            case Chain(first, rest) if rest[0][0] in ("+", "-"):
                terms = self.terms(first, adding, outermost)
                for sign, part in rest:
                    other = self.terms(part, adding == (sign == "+"), outermost)
                    if sign == "+":
                        terms = self.distinct(terms + other)
                    else:
                        removed = set(map(frozenset, other))
                        terms = [term for term in terms if frozenset(term) not in removed]
                return terms
            case Chain(first, rest) if rest[0][0] in ("*", ":", "/"):
                terms = self.terms(first, outermost=False)
                for sign, part in rest:
                    terms = self.product(terms, sign, self.terms(part, outermost=False))
                return terms
        raise InvalidInput(f"{quoted(show(node))} is not a term here. Put arithmetic inside I().")

    def product(self, left: list[Term], sign: str, right: list[Term]) -> list[Term]:
        """Return the terms of `left * right`, `left : right` or `left / right`."""
        if sign == "/":
            whole = tuple(dict.fromkeys(variable for term in left for variable in term))
            return self.distinct(left + self.crossed([whole], right))
        both = self.crossed(left, right)
        return both if sign == ":" else self.distinct(left + right + both)

    def power(self, base: Node, power: int) -> list[Term]:
        """Return the terms of `base`, with their interactions up to this order."""
        terms = single = self.terms(base, outermost=False)
        if len(single) == 1 and power > 1:
            # R reads this as the variable itself, which is never what was meant.
            text = f"{show(base, True)}^{power}"
            raise InvalidInput(
                f"In a formula {quoted(text)} is no power. Write I({text[:_MOST_ECHOED]})."
            )
        for _ in range(power - 1):
            longer = self.product(terms, "*", single)
            if len(longer) == len(terms):
                break
            terms = longer
        return terms

    def variable(self, node: Node) -> Node:
        """Return the node, after checking that it can be a variable."""
        if isinstance(node, Call):
            known = (*_WRAPPERS, *bases.BASES, "scale", *expressions.FUNCTIONS)
            if node.function not in known:
                raise InvalidInput(unknown("function", node.function, known))
            if node.function in bases.BASES:
                bases.options(node, self.max_terms)
            elif node.function in _WRAPPERS and (len(node.arguments) != 1 or node.keywords):
                raise InvalidInput(f"{node.function}() takes one argument.")
        expressions.check(rewritten(operand(node), _unscaled), self.columns)
        return node


def _unscaled(node: Node) -> Node:
    """Take away scale(), which only a formula has, since it learns from the rows of the fit."""
    if isinstance(node, Call) and node.function == "scale":
        if len(node.arguments) != 1 or node.keywords:
            raise InvalidInput("scale() takes one argument. To centre alone, write I(x - 50).")
        return node.arguments[0]
    return node


def subformulas(formula: Formula) -> Iterator[Formula]:
    """Yield each choice of terms that keeps, with an interaction, the terms within it."""
    terms, sets = formula.terms, [frozenset(term) for term in formula.terms]
    needs = [{j for j, lesser in enumerate(sets) if lesser < variables} for variables in sets]
    pending: list[tuple[int, ...]] = [()]
    while pending:
        chosen = pending.pop()
        yield replace(formula, terms=tuple(terms[k] for k in chosen))
        after = range(chosen[-1] + 1 if chosen else 0, len(terms))
        pending += [(*chosen, k) for k in reversed(after) if needs[k].issubset(chosen)]


def least_width(formula: Formula) -> int:
    """Return the fewest columns that the terms can have, known without any data."""
    return sum(prod(bases.width(variable) for variable in term) for term in formula.terms)
