"""One small grammar, with R's precedence, for both formulas and expressions."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from jackfit.errors import InvalidInput, quoted

MAX_DEPTH = 40
MAX_LAG = 10_000


@dataclass(frozen=True)
class Number:
    value: float


@dataclass(frozen=True)
class Text:
    value: str


class Name(NamedTuple):  # a tuple, as every term of every formula hashes it
    name: str


@dataclass(frozen=True)
class Call:
    function: str
    arguments: tuple["Node", ...]
    keywords: tuple[tuple[str, "Node"], ...] = ()


@dataclass(frozen=True)
class Negative:
    operand: "Node"


@dataclass(frozen=True)
class Chain:
    """A chain joins operands at one precedence, left to right, so a long sum is not deep."""

    first: "Node"
    rest: tuple[tuple[str, "Node"], ...]


Node: TypeAlias = Number | Text | Name | Call | Negative | Chain

_LEVELS = (("<", "<=", ">", ">=", "==", "!="), ("+", "-"), ("*", "/"), (":",))
_PLAIN_NAME = r"(?:[^\W\d]|\.)[\w.]*"
_LAG = re.compile(rf"lag\(({_PLAIN_NAME}|`[^`]+`), ([1-9][0-9]{{0,6}})\)")
_TOKEN = re.compile(
    rf"""\s*(?:(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    |(?P<name>{_PLAIN_NAME}|`[^`]+`)|(?P<text>"[^"]*"|'[^']*')
    |(?P<sign>\*\*|[<>=!]=|\|\||[-+*/:^~(),<>=|])|(?P<stray>\S))""",
    re.VERBOSE,
)


class _Parser:
    """This reads tokens by recursive descent."""

    def __init__(self, text: str):
        self.tokens = [
            (kind, match[kind], match.start(kind) + 1)
            for match in _TOKEN.finditer(text.rstrip())
            if (kind := match.lastgroup)
        ]
        self.tokens.append(("end", "", len(text) + 1))
        self.position = self.depth = 0

    def take(self, *signs: str) -> str | None:
        """Consume and return the next token if it is one of these signs, or else return None."""
        kind, word, _ = self.tokens[self.position]
        if kind != "sign" or word not in signs:
            return None
        self.position += 1
        return word

    def fault(self, wanted: str) -> InvalidInput:
        """Return the error that says what was wanted and what was found."""
        kind, word, column = self.tokens[self.position]
        found = "the end" if kind == "end" else f"{quoted(word)} at character {column}"
        hint = (
            " Put a name with spaces or symbols in backticks." if kind in ("name", "stray") else ""
        )
        if word in ("|", "||"):
            hint = " Put a random term in brackets, as in (1 | site). For 'or', use pmax()."
        elif word == "&":
            hint = " For 'and', multiply the comparisons, as in (a > 1) * (b > 2)."
        return InvalidInput(f"Expected {wanted} but found {found}.{hint}")

    def finish(self) -> None:
        """Fail unless every token has been read."""
        if self.tokens[self.position][0] != "end":
            raise self.fault("an operator")

    def chain(self, level: int = 0) -> Node:
        """Read operands joined by the operators of this level of precedence."""
        if level == len(_LEVELS):
            return self.signed()
        first, rest = self.chain(level + 1), []
        while sign := self.take(*_LEVELS[level]):
            rest.append((sign, self.chain(level + 1)))
        return Chain(first, tuple(rest)) if rest else first

    def signed(self) -> Node:
        """Read an operand, with any sign before it and any power after it."""
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise InvalidInput(f"The expression is nested more than {MAX_DEPTH} deep.")
        if sign := self.take("-", "+"):
            node = Negative(self.signed()) if sign == "-" else self.signed()
        else:
            node = self.atom()
            if self.take("^", "**"):
                node = Chain(node, (("^", self.signed()),))
        self.depth -= 1
        return node

    def atom(self) -> Node:
        """Read a number, a text, a name, a call or an expression in brackets."""
        if self.take("("):
            inner = self.chain()
            if bar := self.take("|", "||"):
                inner = Call(bar, (inner, self.chain()))
            if not self.take(")"):
                raise self.fault("')'")
            return inner
        kind, word, _ = self.tokens[self.position]
        if kind not in ("number", "text", "name"):
            raise self.fault("a name, a number or '('")
        self.position += 1
        if kind == "number":
            return Number(float(word))
        if kind == "text":
            return Text(word[1:-1])
        return lagged(self.call(word)) if self.take("(") else Name(word.strip("`"))

    def call(self, function: str) -> Call:
        """Read a function's arguments, from after its opening bracket."""
        arguments, keywords = [], []
        while True:
            argument = self.chain()
            if isinstance(argument, Name) and self.take("="):
                keywords.append((argument.name, self.chain()))
            else:
                arguments.append(argument)
            if self.take(")"):
                return Call(function, tuple(arguments), tuple(keywords))
            if not self.take(","):
                raise self.fault("',' or ')'")


def lagged(call: Call) -> Node:
    """Read lag(x, k) as a column of that name, and lag(f(x), k) as f of it. Leave other calls."""
    if call.function != "lag":
        return call
    match (*call.arguments, *(value for _, value in call.keywords)):
        case (_, Chain(Number(), ((":", Number()),))):
            return call  # a range, which a formula expands
        case (inner,):
            steps = 1.0
        case (inner, Number(steps)) if steps.is_integer() and 1 <= steps <= MAX_LAG:
            pass
        case _:
            raise InvalidInput(f"Write lag(x, 1) or lag(x, 1:3), with lags from 1 to {MAX_LAG:,}.")

    def earlier(node: Node) -> Node:
        if not isinstance(node, Name) or node.name == "pi":
            return node
        name, before = lag_of(node.name) or (node.name, 0)
        return Name(f"lag({show(Name(name))}, {before + int(steps)})")

    moved = rewritten(inner, earlier)
    return moved if isinstance(moved, Name | Call) else Call("I", (moved,))


def lag_of(name: str) -> tuple[str, int] | None:
    """Return the column and the number of steps, if this is the name of a lag."""
    found = _LAG.fullmatch(name)
    return (found[1].strip("`"), int(found[2])) if found else None


def parse(text: str) -> Node:
    """Return the tree of an expression."""
    parser = _Parser(text)
    node = parser.chain()
    parser.finish()
    return node


def parse_sides(text: str) -> tuple[Node | None, Node]:
    """Return the two sides of a formula's tilde. The left one may be empty."""
    parser, left = _Parser(text), None
    if not parser.take("~"):
        left = parser.chain()
        if not parser.take("~"):
            raise parser.fault("'~', as in 'y ~ x',")
    right = parser.chain()
    parser.finish()
    return left, right


def children(node: Node) -> Iterator[Node]:
    """Yield the nodes directly below this one."""
    match node:
        case Call(_, arguments, keywords):
            yield from arguments
            yield from (value for _, value in keywords)
        case Negative(operand):
            yield operand
        case Chain(first, rest):
            yield first
            yield from (operand for _, operand in rest)


def rewritten(node: Node, change: Callable[[Node], Node]) -> Node:
    """Return the tree with `change` applied to each node, innermost first."""
    match node:
        case Call(function, arguments, keywords):
            node = Call(function, tuple(rewritten(each, change) for each in arguments), keywords)
        case Negative(operand):
            node = Negative(rewritten(operand, change))
        case Chain(first, rest):
            operands = tuple((sign, rewritten(operand, change)) for sign, operand in rest)
            node = Chain(rewritten(first, change), operands)
    return change(node)


def names(node: Node) -> list[str]:
    """Return the names that a tree reads, once each, in order."""
    if isinstance(node, Name):
        return [node.name]
    return list(dict.fromkeys(name for child in children(node) for name in names(child)))


def show(node: Node, nested: bool = False) -> str:
    """Return text that parses back to the same tree."""
    match node:
        case Number(value):
            return repr(value).removesuffix(".0").replace("inf", "1e999")
        case Text(value):
            return f"'{value}'" if '"' in value else f'"{value}"'
        case Name(name):
            plain = re.fullmatch(_PLAIN_NAME, name) and not re.match(r"\.[0-9]", name)
            return name if plain or lag_of(name) else f"`{name}`"
        case Call("|" | "||" as bar, (left, right)):
            return f"({show(left)} {bar} {show(right)})"
        case Call(function, arguments, keywords):
            parts = [*map(show, arguments), *(f"{show(Name(k))} = {show(v)}" for k, v in keywords)]
            return f"{function}({', '.join(parts)})"
        case Negative(operand):
            text = "-" + show(operand, True)
        case Chain(first, rest):
            text = show(first, True) + "".join(
                (sign if sign in ("^", ":") else f" {sign} ") + show(operand, True)
                for sign, operand in rest
            )
    return f"({text})" if nested else text
