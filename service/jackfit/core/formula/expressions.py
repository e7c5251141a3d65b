"""Whitelisted arithmetic on columns and parameters, with derivatives. `^` is a power.

Every number is a float, so that `9^9^9` is infinite at once.
"""

import operator
from collections.abc import Callable, Collection, Iterator, Mapping
from datetime import date
from typing import Any

import numpy as np
from scipy import special

from jackfit.core.formula.frame import Factor
from jackfit.core.formula.syntax import (
    Call,
    Chain,
    Name,
    Negative,
    Node,
    Number,
    Text,
    children,
    show,
)
from jackfit.core.numerics import jet
from jackfit.core.numerics.arrays import Array
from jackfit.core.numerics.jet import Jet
from jackfit.core.numerics.links import ANGLE, LOGIT, PROBIT
from jackfit.core.numerics.special import trigamma
from jackfit.errors import InvalidInput, quoted, unknown


def _rule(
    value: Callable[[Array], Array], slopes: Callable[[Array, Array], tuple[Any, Any]]
) -> Callable[[Jet], Jet]:
    """Return a function of jets, given its derivatives in terms of argument x and value f."""

    def apply(x: Jet) -> Jet:
        f = value(x.value)
        return x.through(f, *slopes(x.value, f)) if x.gradient else Jet(f)

    return apply


def _power(base: Jet, power: Jet) -> Jet:
    if not power.gradient:
        return base**power.value
    # A dose of zero is routine in curves, and its log is not.
    zero = (base.value == 0) & (power.value > 0)
    return jet.where(zero, jet.constant(0), jet.exp(power * jet.log(base)))


FUNCTIONS: dict[str, Callable[..., Jet]] = {
    "exp": jet.exp,
    "expm1": jet.expm1,
    "log": jet.log,
    "log1p": jet.log1p,
    "log2": lambda x: jet.log(x) / np.log(2),
    "log10": lambda x: jet.log(x) / np.log(10),
    "sqrt": lambda x: x**0.5,
    "abs": _rule(np.abs, lambda x, f: (np.sign(x), 0.0)),
    "sin": _rule(np.sin, lambda x, f: (np.cos(x), -f)),
    "cos": _rule(np.cos, lambda x, f: (-np.sin(x), -f)),
    "tan": ANGLE.inverse,
    "atan": ANGLE.lifted,
    "sinh": _rule(np.sinh, lambda x, f: (np.cosh(x), f)),
    "cosh": _rule(np.cosh, lambda x, f: (np.sinh(x), f)),
    "tanh": _rule(np.tanh, lambda x, f: (1 - f * f, -2 * f * (1 - f * f))),
    "lgamma": _rule(special.gammaln, lambda x, f: (special.digamma(x), trigamma(x))),
    "plogis": LOGIT.inverse,
    "pnorm": PROBIT.inverse,
    "pmin": lambda a, b: jet.where(a.value < b.value, a, b),
    "pmax": lambda a, b: jet.where(a.value > b.value, a, b),
    "ifelse": lambda test, a, b: jet.where(test.value != 0, a, b),
}
_ARITY = {"pmin": 2, "pmax": 2, "ifelse": 3}
_ARITHMETIC = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": _power,
}
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


def level_test(node: Node) -> tuple[str, str, bool] | None:
    """Return the column, level and sense of a test such as `sex == "F"`."""
    match node:
        case Chain(Name(name), (("==" | "!=" as sign, Text(level)),)):
            return name, level, sign == "=="
    return None


def _days(text: str) -> int | None:
    """Return an ISO date as days since 1970, which is how a column of dates is read."""
    try:
        return (date.fromisoformat(text) - date(1970, 1, 1)).days if "-" in text else None
    except ValueError:
        return None


def is_comparison(node: Node) -> bool:
    return isinstance(node, Chain) and node.rest[0][0] in _COMPARISONS


def check(node: Node, known: Collection[str]) -> None:
    """Refuse whatever is off the whitelist, before any of it is evaluated."""
    if test := level_test(node):
        node = Name(test[0])
    match node:
        case Name(name) if name not in known and name != "pi":
            raise InvalidInput(unknown("column", name, known))
        case Text(text) if _days(text) is None:
            raise InvalidInput(
                f"Text such as {quoted(text)} can only follow a column and == or !=, unless it is"
                " a date such as '2024-02-01'."
            )
        case Call("|" | "||"):
            raise InvalidInput("A random term belongs in a formula's sum. For 'or', use pmax().")
        case Call("lag"):
            raise InvalidInput(
                "A range of lags is a sum of terms. Here write one, as in lag(x, 2)."
            )
        case Call(function) if function not in FUNCTIONS:
            raise InvalidInput(unknown("function", function, FUNCTIONS))
        case Call(function, arguments, keywords):
            count = _ARITY.get(function, 1)
            if keywords or len(arguments) != count:
                raise InvalidInput(f"{function}() takes {count} argument(s), without names.")
        case Chain(_, ((":", _), *_)):
            raise InvalidInput(f"':' has no meaning in the expression {quoted(show(node))}.")
    for child in children(node):
        check(child, known)


def evaluate(node: Node, values: Mapping[str, Jet | Array | Factor]) -> Jet:
    """Return the value of an expression that has passed `check`."""
    test = level_test(node)
    if test and (isinstance(values[test[0]], Factor) or _days(test[1]) is None):
        name, level, sense = test
        column = values[name]
        levels = column.levels if isinstance(column, Factor) else ()
        if not isinstance(column, Factor) or level not in levels:
            raise InvalidInput(unknown(f"level of {quoted(name)}:", level, levels))
        return Jet(((column.codes == levels.index(level)) == sense).astype(np.float64))
    match node:
        case Number(number):
            return Jet(np.full((1, 1), number))
        case Text(text):
            return Jet(np.full((1, 1), _days(text), dtype=np.float64))
        case Name(name):
            value = values.get(name, np.full((1, 1), np.pi))
            if isinstance(value, Factor):
                raise InvalidInput(f"Column {quoted(name)} holds words, so it has no arithmetic.")
            return value if isinstance(value, Jet) else Jet(value)
        case Negative(operand):
            return -evaluate(operand, values)
        case Call(function, arguments):
            return _applied(
                FUNCTIONS[function], *(evaluate(argument, values) for argument in arguments)
            )
    assert isinstance(node, Chain)
    result = evaluate(node.first, values)
    for sign, operand in node.rest:
        other = evaluate(operand, values)
        if sign in _ARITHMETIC:
            result = _applied(_ARITHMETIC[sign], result, other)
        else:
            result = Jet(_COMPARISONS[sign](result.value, other.value).astype(np.float64))
    return result


def _applied(function: Callable[..., Jet], *operands: Jet) -> Jet:
    """Return the function of the operands, without derivatives that an infinity spoils.

    At an infinity, such as the log of a dose of zero, a curve has its limit and stops moving.
    """
    result = function(*operands)
    if result.gradient:
        for quantity in (result, *operands):
            if np.count_nonzero(infinite := np.isinf(quantity.value)):
                slopes = sum(result.gradient.values()) + sum(result.hessian.values())
                result = jet.where(infinite & ~np.isfinite(slopes), Jet(result.value), result)
    return result


def switch_arguments(node: Node) -> Iterator[Node]:
    """Yield each expression at whose zero this one has a kink or a jump."""
    match node:
        case Call("abs", (argument,)):
            yield argument
        case Call("pmin" | "pmax", (left, right)):
            yield Chain(left, (("-", right),))
        case Chain(left, ((sign, right), *_)) if sign in _COMPARISONS and not level_test(node):
            yield Chain(left, (("-", right),))
    for child in children(node):
        yield from switch_arguments(child)
