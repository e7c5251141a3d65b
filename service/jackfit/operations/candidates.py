"""From the candidates and criteria of a request to the core's, refusing what cannot work."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from jackfit.core.candidate import Candidate, allowed
from jackfit.core.criteria import CRITERIA
from jackfit.core.families import FAMILIES, SETS
from jackfit.core.families.base import Family, Parameter
from jackfit.core.frame import number_label
from jackfit.core.language.formulas import Formula, Sides, expand, read_sides
from jackfit.core.links import LINKS, Link
from jackfit.core.observations import Observations
from jackfit.errors import InvalidInput, located, quoted, unknown
from jackfit.limits import Limits
from jackfit.schemas import candidates as schemas
from jackfit.schemas.base import pointer


@dataclass(frozen=True)
class Entry:
    candidate: Candidate
    place: str
    in_set: bool
    named: bool


def criteria_of(request: schemas.Scoring, select_by: str | None = None) -> list[str]:
    """The one that selects is always among them."""
    asked = [(f"/criteria/{k}", name) for k, name in enumerate(request.criteria or CRITERIA)]
    asked += [("/select_by", select_by)] if select_by else []
    for place, name in asked:
        if name.lower() not in CRITERIA:
            raise InvalidInput(unknown("criterion", name, CRITERIA), place)
    return list(dict.fromkeys(name.lower() for _, name in asked))


class CandidateReader:
    def __init__(self, columns: Collection[str], shared_formula: str | None, limits: Limits):
        self._columns, self._shared, self._limits = columns, shared_formula, limits
        self._sides: dict[str, Sides] = {}

    def sides(self, text: str, place: str) -> Sides:
        if text not in self._sides:
            self._limits.check("max_expression_length", len(text), "characters", place)
            with located(place):
                self._sides[text] = read_sides(text)
        return self._sides[text]

    def response(self, given: str | None, models: Sequence[schemas.Model]) -> str | None:
        """The column that the request and all its formulas agree on."""
        self._limits.check("max_candidates", len(models), "candidates", "/models")
        named = [] if given is None else [("/response", given)]
        formulas = [("/formula", self._shared)] + [
            (f"/models/{k}/formula", model.formula)
            for k, model in enumerate(models)
            if not isinstance(model, str)
        ]
        for place, text in formulas:
            if text is not None and (name := self.sides(text, place).response):
                named.append((place, name))
        for place, name in named:
            if name not in self._columns:
                raise InvalidInput(unknown("column", name, self._columns), place)
            if name != named[0][1]:
                both = f"{quoted(name)} and {quoted(named[0][1])}"
                raise InvalidInput(f"All candidates must model one response, not {both}.", place)
        return named[0][1] if named else None

    def formula(self, right: Sides, place: str, reserved: Collection[str]) -> Formula:
        """`reserved` holds the response and the columns that describe it."""
        with located(place):
            dot = (name for name in self._columns if name not in reserved)
            return expand(right.right, self._columns, dot, self._limits.max_parameters)

    def entries(
        self, models: Sequence[schemas.Model], response: str, reserved: Collection[str]
    ) -> list[Entry]:
        entries = []
        for k, model in enumerate(models):
            place = f"/models/{k}"
            spec = schemas.Candidate(family=model) if isinstance(model, str) else model
            key = spec.family.lower()
            if key not in SETS and key not in FAMILIES:
                where = place if isinstance(model, str) else f"{place}/family"
                raise InvalidInput(unknown("family", spec.family, [*FAMILIES, *SETS]), where)
            if key in SETS and spec.name:
                raise InvalidInput(
                    "A set has several members, so it takes no name.", f"{place}/name"
                )
            for family in SETS.get(key) or [FAMILIES[key]]:
                candidate = self._candidate(spec, family, place, response, reserved)
                entries.append(Entry(candidate, place, key in SETS, spec.name is not None))
            self._limits.check("max_candidates", len(entries), "candidates", "/models")
        _check_known_scales(entries)
        return _distinct(entries)

    def _candidate(
        self,
        spec: schemas.Candidate,
        family: Family,
        place: str,
        response: str,
        reserved: Collection[str],
    ) -> Candidate:
        first, fixed = family.parameters[0], self._fixed(spec, family, place)
        reserved = {*reserved, *(value for value in fixed.values() if isinstance(value, str))}
        text, where = (spec.formula, f"{place}/formula")
        if text is None:
            text, where = self._shared, "/formula"
        formulas, transform = {}, None
        if text is not None:
            sides = self.sides(text, where)
            formulas[first.name], transform = self.formula(sides, where, reserved), sides.transform
            if transform and family.support.discrete:
                raise InvalidInput(f"{family.name} models counts, not their {transform}.", where)
            if first.name in fixed and not formulas[first.name].is_constant:
                raise InvalidInput(f"{first.name} is fixed, so it takes no predictors.", where)
        link = _link(spec, first, f"{place}/link")
        candidate = Candidate("", family, formulas, link, fixed, transform)
        if any(name == response for name, _ in candidate.columns()):
            raise InvalidInput(f"The response {quoted(response)} cannot explain itself.", place)
        return replace(candidate, name=spec.name or label(candidate, response))

    def _fixed(self, spec: schemas.Candidate, family: Family, place: str) -> dict[str, float | str]:
        for name, value in spec.fixed.items():
            with located(place + pointer(["fixed", name])):
                parameter = parameter_named(family, name)
                if isinstance(value, str):
                    if value not in self._columns:
                        raise InvalidInput(unknown("column", value, self._columns))
                elif not allowed(parameter, np.array(value)):
                    raise InvalidInput(f"The {name} of {family.name} cannot be {value:g}.")
        return dict(spec.fixed)


def parameter_named(family: Family, name: str) -> Parameter:
    parameters = {parameter.name: parameter for parameter in family.parameters}
    if name not in parameters:
        raise InvalidInput(unknown(f"parameter of {family.name}:", name, parameters))
    return parameters[name]


def _link(spec: schemas.Candidate, first: Parameter, place: str) -> Link | None:
    if spec.link is None or (link := LINKS[spec.link]) is first.link:
        return None
    if link.high == 1 and first.link.high != 1:
        raise InvalidInput(
            f"The {link.name} link is for a probability; {first.name} is not.", place
        )
    return link


def label(candidate: Candidate, response: str) -> str:
    details = [f"{candidate.link.name} link"] if candidate.link else []
    details += [
        f"{name} = {value if isinstance(value, str) else number_label(value)}"
        for name, value in candidate.fixed.items()
    ]
    text = candidate.family.name + (f" ({', '.join(details)})" if details else "")
    formula = candidate.formulas.get(candidate.family.parameters[0].name, Formula())
    if candidate.transform:
        return f"{text}: {candidate.transform}({response}) ~ {formula}"
    return text if formula.is_constant else f"{text}: {response} ~ {formula}"


def _distinct(entries: list[Entry]) -> list[Entry]:
    """The same candidate twice is one. Two candidates with one name are a fault."""
    seen: dict[str, Entry] = {}
    for entry in sorted(entries, key=lambda entry: entry.in_set):
        earlier = seen.setdefault(entry.candidate.name, entry)
        if earlier is not entry and (entry.named or earlier.named):
            detail = f"Two candidates are called {quoted(entry.candidate.name)}."
            raise InvalidInput(detail, entry.place)
    return [entry for entry in entries if seen[entry.candidate.name] is entry]


def _check_known_scales(entries: list[Entry]) -> None:
    """Error bars on y are not error bars on log y."""
    scales: dict[str, str | None] = {}
    for entry in entries:
        candidate = entry.candidate
        for name, column in candidate.fixed.items():
            if name in ("scale", "sdlog") and isinstance(column, str):
                scale = "log" if name == "sdlog" else candidate.transform
                if scales.setdefault(column, scale) != scale:
                    raise InvalidInput(
                        f"Column {quoted(column)} cannot be the scale of both the response and a"
                        " transform of it.",
                        f"{entry.place}/fixed/{name}",
                    )


def columns_read(entries: list[Entry]) -> dict[str, bool]:
    """Each column that any candidate reads, and whether all read it only as labels."""
    uses = dict.fromkeys(use for entry in entries for use in entry.candidate.columns())
    return {name: (name, False) not in uses for name, _ in uses}


def checked_width(entry: Entry, data: Observations, limits: Limits) -> int:
    with located(entry.place):
        width = entry.candidate.width(data)
        limits.check("max_parameters", width, "parameters in one candidate")
        limits.check("max_design_cells", width * data.y.shape[1], "cells in a design matrix")
    return width
