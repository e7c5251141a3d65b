"""Formulas and conditions, written for someone who does not know their punctuation."""

import re
from collections.abc import Collection, Sequence

from jackfit.core.formula.syntax import Name, Number, Text, show

_QUOTED = r"`[^`]*`|\"[^\"]*\"|'[^']*'"


def in_formula(column: str) -> str:
    """Return a column's name as a formula must have it."""
    return show(Name(column))


def completed(line: str, columns: Collection[str]) -> str:
    """Return a typed formula with its tilde, and with backticks on the names that need them."""
    awkward = [name for name in columns if name in line and _needs_backticks(name, columns)]
    if awkward:
        names = "|".join(map(re.escape, sorted(awkward, key=len, reverse=True)))
        line = re.sub(
            rf"{_QUOTED}|(?<![\w.])({names})(?![\w.])",
            lambda found: in_formula(found[1]) if found[1] else found[0],
            line,
        )
    return line if "~" in re.sub(_QUOTED, "", line) else f"~ {line}"


def _needs_backticks(name: str, columns: Collection[str]) -> bool:
    """A name such as `a-b` or `2` is left alone if it also reads as a formula in other columns."""
    words = re.findall(r"[\w.]+", name)
    reads_alone = all(word in columns or word.isdigit() for word in words)
    return in_formula(name) != name and not (reads_alone and re.fullmatch(r"[\w.+*/:^ -]+", name))


def names_response(formula: str) -> bool:
    return not formula.startswith("~")


def is_one_of(column: str, values: Sequence[float | str]) -> str:
    """Return the condition that a column holds any of some values."""
    written = [show(Text(value) if isinstance(value, str) else Number(value)) for value in values]
    tests = [f"{in_formula(column)} == {value}" for value in written]
    return tests[0] if len(tests) == 1 else " + ".join(f"({test})" for test in tests)
