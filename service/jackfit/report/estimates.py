"""A candidate's estimates, each with the scale that it is on and the level that it is against."""

import re
from collections.abc import Iterator
from math import exp

from jackfit.report import wording
from jackfit.report.forests import Entry, forest
from jackfit.report.parts import Cell, Forest, Json, Part, Table, cells
from jackfit.report.wording import NONE, number, sentences

_MOST_ROWS = 300
_MOST_BARS = 20
_LARGEST_EXPONENT = 700
_INTERCEPT = "(Intercept)"
_BASIS = re.compile(r"\b(bs|ns|poly)\(")  # one column of these means nothing alone
_OF_RANDOM_EFFECTS = ("random_sd", "random_correlation")


class _Scales:
    """This reads one candidate's parameters. A result of an earlier release has no links."""

    def __init__(self, model: Json, figures: Json):
        self.model, self.known = model, figures.get("scales", {}).get(model["name"], {})
        self.levels = figures.get("about", {}).get("levels") or ["the first level"]

    def link(self, name: str) -> str:
        return str(self.known.get("links", {}).get(name, "identity"))

    def scale(self, name: str) -> str:
        """Return what a parameter's coefficients add up to."""
        family, link = self.model["family"], self.link(name)
        if family == "multinomial":
            return f"log odds of {name}"
        if family != "ordinal" and link != "identity":
            name = f"1 / {name}" if link == "inverse" else f"{link}({name})"
        transform = self.known.get("transform")
        return f"{name} of the {transform} response" if transform else name

    def multiplies(self, name: str) -> str | None:
        """Return what the exponential of a parameter's coefficient multiplies, if anything."""
        family, link = self.model["family"], self.link(name)
        if family == "multinomial":
            return f"the odds of that level against {self.levels[0]}"
        if family == "ordinal":
            return "the odds of a higher level" if link == "logit" else None
        if link in ("log", "logit"):
            return f"the {name}" if link == "log" else f"the odds of {name}"
        if link != "identity" or not self.known:
            return None
        is_of_logs = self.known["transform"] == "log" or family == "generalized_gamma"
        if name == "meanlog" or (is_of_logs and name in ("loc", "mean")):
            return "the median"
        return "the hazard" if (family, name) == ("royston_parmar", "gamma0") else None

    def is_coefficient(self, parameter: Json) -> bool:
        is_threshold = self.model["family"] == "ordinal" and parameter["name"] == "threshold"
        return (
            bool(parameter["term"])
            and not is_threshold
            and parameter["name"] not in _OF_RANDOM_EFFECTS
        )

    def label(self, parameter: Json) -> Cell:
        name, term = parameter["name"], parameter["term"]
        component = f"component {parameter['component']}" if parameter.get("component") else ""
        if not self.is_coefficient(parameter):
            return Cell(name, ", ".join(filter(None, (term, component))))
        return Cell(term, ", ".join(filter(None, (f"on {self.scale(name)}", component))))

    def notes(self) -> Iterator[str]:
        coefficients = [p for p in self.model["parameters"] if self.is_coefficient(p)]
        if coefficients and not self.known:
            yield "A coefficient is on the scale of its parameter's link."
        if transform := self.known.get("transform"):
            yield f"The model is of the {transform} of the response, and so are its estimates."
        if self.model["family"] == "ordinal" and self.known:
            yield f"The {self.link('loc')} of P(a level or below) is its threshold less loc."
        yield from dict.fromkeys(filter(None, (self._about(p["name"]) for p in coefficients)))
        terms = ":".join(p["term"] for p in coefficients)
        baselines = [
            f"{factor} = {level}"
            for factor, level in self.known.get("baselines", {}).items()
            if f"{factor}[" in terms and f":{factor}[{level}]:" not in f":{terms}:"
        ]
        if baselines:
            yield f"Levels are compared with the baseline: {'; '.join(baselines)}."
        if any(p["name"] == "random_sd" for p in self.model["parameters"]):
            yield "A random_sd is on the scale of the coefficients."

    def _about(self, name: str) -> str:
        if target := self.multiplies(name):
            link = self.link(name)
            which = (
                f"The {name} has a {link} link: " if link != "identity" and name != "loc" else ""
            )
            return f"{which}exp(coefficient) multiplies {target}."
        if self.link(name) != "identity":
            return f"The coefficients of {name} are on the {self.link(name)} scale."
        return f"The coefficients of {name} are in its own units." if self.known else ""


def _exponential(parameter: Json) -> Cell:
    def raised(value: float | None) -> float | None:
        return None if value is None or value > _LARGEST_EXPONENT else exp(value)

    keys = (key for key in ("estimate", "lower", "upper") if key in parameter)
    return wording.estimate({key: raised(parameter[key]) for key in keys})


def _with_interval(parameter: Json) -> Cell:
    """Return an estimate over any interval. Its standard errors have columns of their own."""
    cell = wording.estimate(parameter)
    return Cell(cell.text) if cell.detail.startswith("±") else cell


def estimates(model: Json, figures: Json) -> Iterator[Part]:
    """Yield one candidate's table of estimates, and how to read it."""
    scales, parameters = _Scales(model, figures), model["parameters"][:_MOST_ROWS]
    ratios = [scales.is_coefficient(p) and scales.multiplies(p["name"]) for p in parameters]
    rows = [
        [
            scales.label(parameter),
            _with_interval(parameter),
            *[_exponential(parameter) if is_ratio else Cell("")] * any(ratios),
            *cells(number(parameter["std_error"]), number(parameter["jackknife_std_error"])),
        ]
        for parameter, is_ratio in zip(parameters, ratios, strict=True)
    ]
    interval = f"{wording.level(figures.get('about', {}).get('level'))}interval"
    estimate = Cell("estimate", interval * any("lower" in p for p in parameters))
    header = [Cell("parameter"), estimate, *cells(*["exp"] * any(ratios), "s.e.", "jackknife s.e.")]
    if rows:
        yield Table(f"Estimates of {model['name']}", header, rows)
    p_value = (model.get("goodness_of_fit") or {}).get("p_value")
    yield sentences(
        *scales.notes(),
        not rows and "Every parameter is fixed.",
        any("?" in row[1].detail for row in rows) and wording.NO_END,
        wording.the_first(len(rows), len(model["parameters"]), "estimates", "The JSON"),
        p_value and f"Goodness of fit (Anderson-Darling): p = {number(p_value)}.",
    )


def coefficients(model: Json, figures: Json) -> Iterator[Forest]:
    """Yield the winner's coefficients as a plot, if there are several to compare."""
    scales = _Scales(model, figures)
    slopes = [
        p for p in model["parameters"] if scales.is_coefficient(p) and p["term"] != _INTERCEPT
    ]
    plain = [p for p in slopes if not _BASIS.search(p["term"])]
    if len(plain) < 2:
        return
    entries = [
        Entry(scales.label(p), Cell(number(p["estimate"])), p["estimate"], wording.ends(p))
        for p in plain[:_MOST_BARS]
    ]
    level = wording.level(figures.get("about", {}).get("level"))
    bars = f"{level}intervals" if "lower" in plain[0] else "two standard errors"
    caption = sentences(
        f"Those of the selected model, with {bars}.",
        "Each is for one unit of its own term, or against its baseline.",
        len(plain) < len(slopes) and "Splines and polynomials are left out.",
        wording.the_first(len(entries), len(plain), "coefficients", "The JSON"),
    )
    yield forest("Coefficients", caption, entries, (0, 0))


def averaged(answer: Json) -> Iterator[Part]:
    """Yield the weight of each term among subsets, and the averaged coefficients."""
    weights = answer["term_weights"]
    rows = [cells(term, f"{weight:.2f}") for term, weight in weights.items()]
    yield Table("Weights of the terms", cells("term", "weight"), rows)
    yield "The summed weight of the candidates that have each term."
    if parameters := answer.get("averaged_parameters"):
        rows = [
            [
                Cell(p["term"], f"{p['family']}, {p['name']}"),
                wording.estimate(p),
                wording.estimate(p["conditional"]) if p.get("conditional") else Cell(NONE),
            ]
            for p in parameters[:_MOST_ROWS]
        ]
        yield Table("Averaged coefficients", cells("coefficient", "average", "where present"), rows)
        yield sentences(
            "Each is on its link scale. The average counts it as 0 in the subsets that lack it.",
            wording.uncertainty("lower" in parameters[0], None),
            wording.the_first(len(rows), len(parameters), "coefficients", "The JSON"),
        )
