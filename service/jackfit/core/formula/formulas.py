"""R's term algebra (Chambers and Hastie 1992, chapter 2): from a formula's text to its terms."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from math import prod
from typing import TypeAlias

import numpy as np

from jackfit.core.formula import bases, expressions
from jackfit.core.formula.syntax import (
    Call,
    Chain,
    Name,
    Negative,
    Node,
    Number,
    children,
    lagged,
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
    random: tuple["RandomTerm", ...] = ()
    keeps_intercept: bool = False  # as a coefficient, even with no other term

    @property
    def is_constant(self) -> bool:
        return self.intercept and not (
            self.terms or self.offsets or self.random or self.keeps_intercept
        )

    def variables(self) -> Iterator[Node]:
        """Yield each variable of the terms once, then the offsets and the random slopes."""
        yield from dict.fromkeys(variable for term in self.terms for variable in term)
        yield from self.offsets
        for term in self.random:
            yield from term.formula.variables()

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
        yield from ((name, True) for term in self.random for name in term.group)
        for variable in self.variables():
            match variable:
                case Name(name):
                    yield name, False
                case Call(function, (Name(name),)) if function in FACTORS:
                    yield name, True
                case _:
                    yield from ((name, False) for name in names(operand(variable)))

    def __str__(self) -> str:
        parts = [*map(term_label, self.terms), *map(show, self.offsets), *map(str, self.random)]
        if not self.intercept:
            return " + ".join(["0", *parts])
        return " + ".join(parts) or "1"


@dataclass(frozen=True)
class RandomTerm:
    """These effects are correlated, and differ between the groups that some columns make."""

    formula: Formula
    group: tuple[str, ...]

    @property
    def factor(self) -> str:
        return ":".join(self.group)

    def __str__(self) -> str:
        return f"({self.formula} | {term_label(tuple(map(Name, self.group)))})"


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
    return Formula(tuple(terms), algebra.intercept, tuple(algebra.offsets), tuple(algebra.random))


@dataclass
class _Algebra:
    """This expands a tree into terms, and notes the intercept and offsets on the way."""

    columns: Collection[str]
    dot: list[Term]
    max_terms: int
    intercept: bool = True
    offsets: list[Node] = field(default_factory=list)
    random: dict[RandomTerm, None] = field(default_factory=dict)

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
            case Call("|" | "||" as bar, (effects, groups)):
                if not (outermost and adding):
                    raise InvalidInput(f"The random term {quoted(show(node))} can only be added.")
                self.random.update(dict.fromkeys(self.random_terms(effects, groups, bar == "|")))
                return []
            case Call("lag", (inner, Chain(Number(first), ((":", Number(last)),))), ()):
                steps = np.arange(first, min(last, first + self.max_terms) + 1).tolist()
                lags = (lagged(Call("lag", (inner, Number(step)))) for step in steps or [0])
                return self.distinct((self.variable(each),) for each in lags)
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

    def random_terms(self, effects: Node, groups: Node, correlated: bool) -> Iterator[RandomTerm]:
        """Yield the terms that `(effects | groups)` stands for."""
        formula = expand(effects, self.columns, (), self.max_terms)
        factors = expand(groups, self.columns, (), self.max_terms)
        if formula.random or formula.offsets or not (formula.terms or formula.intercept):
            raise InvalidInput("Write a random term as (1 | site), (x | site) or (x || site).")
        parts = [formula]
        if not correlated:
            parts = [Formula()] * formula.intercept + [Formula((t,), False) for t in formula.terms]
        for factor in factors.terms or [(groups,)]:
            columns = [
                operand(v) if isinstance(v, Call) and v.function in FACTORS else v for v in factor
            ]
            group = tuple(column.name for column in columns if isinstance(column, Name))
            if len(group) < len(factor):
                raise InvalidInput("After the | come columns, as in (1 | site) or (1 | lot/wafer).")
            yield from (RandomTerm(part, group) for part in parts)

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
            known = (*_WRAPPERS, *bases.BASES, "scale", "lag", *expressions.FUNCTIONS)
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
