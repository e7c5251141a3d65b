"""Curves that need no start. Each is an expression in x, and a rule for where to look.

A rule lists values for each parameter that does not enter linearly, from the x and y of the data.
Every combination of them is tried, with the linear parameters solved for.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np

from jackfit.core.formula.syntax import Name, Node, names, parse, rewritten
from jackfit.core.numerics.arrays import Array

Rule = Callable[[Array, Array], Mapping[str, Array]]


@dataclass(frozen=True)
class NamedCurve:
    name: str
    text: str
    rule: Rule
    positive: tuple[str, ...] = ()  # such parameters vary on the log scale

    @property
    def parameters(self) -> list[str]:
        return [name for name in names(parse(self.text)) if name != "x"]

    def of(self, x: Node) -> Node:
        return rewritten(parse(self.text), lambda node: x if node == Name("x") else node)

    def options(self, x: Array, y: Array) -> Array:
        """Return (options, parameters)."""
        tried = self.rule(x, y)
        return np.array(list(product(*(tried.get(name, [1.0]) for name in self.parameters))))


def _doses(x: Array, count: int, beyond: float = 1) -> Array:
    positive = x[x > 0] if (x > 0).any() else np.ones(1)
    return np.geomspace(positive.min() / beyond, positive.max() * beyond, count)


def _slopes(x: Array, y: Array) -> Array:
    """Return slopes in the direction of the data, so that the top is above the bottom."""
    rising = np.mean((x.argsort().argsort() - (len(x) - 1) / 2) * y) >= 0
    span = max(float(np.ptp(np.log(_doses(x, 2)))), 1e-9)
    return np.array([slope / (span if rising else -span) for slope in (2, 6, 18)])


def _sigmoid(x: Array, y: Array) -> Mapping[str, Array]:
    return {"ed50": _doses(x, 7), "slope": _slopes(x, y)}


def _either_way(x: Array, y: Array) -> Mapping[str, Array]:
    return {"ed50": _doses(x, 7), "slope": np.concatenate([_slopes(x, y), -_slopes(x, y)[1:]])}


def _lopsided(x: Array, y: Array) -> Mapping[str, Array]:
    return {**_sigmoid(x, y), "asymmetry": np.array([0.4, 1, 3])}


def _growth(x: Array, y: Array) -> Mapping[str, Array]:
    rates = np.array([-12, -4, 1.5, 4, 12, 30]) / np.ptp(x)
    return {"rate": rates, "midpoint": x.min() + np.ptp(x) * np.linspace(0, 1.2, 7)}


def _decay(x: Array, y: Array) -> Mapping[str, Array]:
    return {"rate": np.array([-8, -3, -0.8, 0.1, 0.8, 2, 5, 12, 40]) / np.ptp(x)}


def _saturation(x: Array, y: Array) -> Mapping[str, Array]:
    return {"km": _doses(x, 9, beyond=4)}


def _powers(x: Array, y: Array) -> Mapping[str, Array]:
    return {"power": np.array([-3, -1.5, -0.5, 0.2, 0.7, 1.2, 2, 4])}


_ALL = (
    NamedCurve("log_logistic_3", "top / (1 + (ed50 / x)^slope)", _either_way, ("ed50",)),
    NamedCurve(
        "log_logistic_4", "bottom + (top - bottom) / (1 + (ed50 / x)^slope)", _sigmoid, ("ed50",)
    ),
    NamedCurve(
        "log_logistic_5",
        "bottom + (top - bottom) / (1 + (2^(1 / asymmetry) - 1) * (ed50 / x)^slope)^asymmetry",
        _lopsided,
        ("ed50", "asymmetry"),
    ),
    NamedCurve("michaelis_menten", "vmax * x / (km + x)", _saturation, ("km",)),
    NamedCurve("logistic_growth", "asymptote * plogis(rate * (x - midpoint))", _growth),
    NamedCurve("gompertz_growth", "asymptote * exp(-exp(-rate * (x - midpoint)))", _growth),
    NamedCurve("exponential_decay", "initial * exp(-rate * x)", _decay),
    NamedCurve("asymptotic", "asymptote + (initial - asymptote) * exp(-rate * x)", _decay),
    NamedCurve("power_law", "coefficient * x^power", _powers),
)
NAMED_CURVES = {curve.name: curve for curve in _ALL}
