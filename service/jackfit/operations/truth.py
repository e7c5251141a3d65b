"""The truth of a simulation: its fixed design, the columns that are drawn, and its censoring."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from jackfit.core.families import FAMILIES
from jackfit.core.families.categorical import Categorical
from jackfit.core.families.cure import Cured, is_lifetime
from jackfit.core.families.multinomial import Multinomial
from jackfit.core.families.royston_parmar import RoystonParmar
from jackfit.core.formula.frame import Column, Factor
from jackfit.core.formula.syntax import Node, Number
from jackfit.core.model.dependent.arma import NEARLY_ONE, ar_coordinates
from jackfit.core.selection.study import RESPONSE, DrawnColumn, Truth
from jackfit.errors import InvalidInput, located, quoted, unknown
from jackfit.limits import Limits
from jackfit.operations.described import frame_column
from jackfit.operations.reader import Reader
from jackfit.operations.reading import parameter_named
from jackfit.schemas.base import pointer
from jackfit.schemas.simulations import DetectionLimits, Distribution, SimulationRequest
from jackfit.tables.inline import InlineTable


def read_truth(request: SimulationRequest, limits: Limits, spare_seed: int) -> Truth:
    limits.check("max_columns", len(request.covariates), "columns", "/covariates")
    design = {} if request.data is None else _design(InlineTable(request.data, limits))
    for field, others in (("groups", {*design}), ("covariates", {*design, *request.groups})):
        for name in getattr(request, field):
            if name == RESPONSE or name in others:
                taken = "the response" if name == RESPONSE else "another column"
                raise InvalidInput(f"{name} is {taken}: rename this.", pointer([field, name]))
    sources: dict[str, DrawnColumn] = {}
    for name, spec in (*request.covariates.items(), (RESPONSE, request.truth)):
        place = "/truth" if name == RESPONSE else pointer(["covariates", name])
        source = _source(spec, place, [*design, *request.groups, *sources], limits)
        sources[name] = _dependent(source, spec, request.groups)
    numeric = [name for name, column in design.items() if not isinstance(column, Factor)]
    censoring, usable = request.censoring, [*numeric, *request.covariates]
    ends = _censored_at(censoring, usable) if censoring else None
    if isinstance(sources[RESPONSE].family, Cured) and (ends is None or ends[1] == np.inf):
        raise InvalidInput("Lifetimes that never end need censoring above.", "/censoring")
    seed = spare_seed if request.seed is None else request.seed
    return Truth(sources, seed, design, ends, request.groups)


def _dependent(source: DrawnColumn, spec: Distribution, groups: dict[str, int]) -> DrawnColumn:
    for field, used in (("per", [spec.per] if spec.per else []), ("random", [*spec.random])):
        if strangers := [name for name in used if name not in groups]:
            raise InvalidInput(unknown("group", strangers[0], groups), f"{source.place}/{field}")
    arma = None
    if spec.arma and (spec.arma.ar or spec.arma.ma):
        if source.family.name != "normal":
            raise InvalidInput("arma is only for a normal.", f"{source.place}/arma")
        if not (np.abs(ar_coordinates(np.array(spec.arma.ar), 1)) < NEARLY_ONE).all():
            raise InvalidInput("These coefficients are not stationary.", f"{source.place}/arma/ar")
        arma = spec.arma.ar, spec.arma.ma
    return replace(
        source,
        per=groups.get(spec.per or "", 1),
        random=[(groups[name], sd) for name, sd in spec.random.items()],
        arma=arma,
        series=max(groups.values(), default=None),
    )


def _design(table: InlineTable) -> dict[str, Column]:
    if RESPONSE in table.names:
        raise InvalidInput(f"{RESPONSE} is the response, which is drawn: leave it out.", "/data")
    design = {}
    for name in table.names:
        column = table.usable(name, as_labels=False)
        if column.missing.any():
            row = int(column.missing.argmax())
            detail = f"Row {row + 1} of the design has no {quoted(name)}."
            raise InvalidInput(detail, table.pointer(name, row))
        design[name] = frame_column(column, slice(None), as_labels=False)
    return design


def _censored_at(
    spec: DetectionLimits, columns: Collection[str]
) -> tuple[float | str, float | str]:
    if spec.below is None and spec.above is None:
        raise InvalidInput("Give above, below or both.", "/censoring")
    for field, end in spec:
        if isinstance(end, str) and end not in columns:
            raise InvalidInput(unknown("numeric column", end, columns), f"/censoring/{field}")
    below = -np.inf if spec.below is None else spec.below
    above = np.inf if spec.above is None else spec.above
    if not isinstance(below, str) and not isinstance(above, str) and below >= above:
        raise InvalidInput("below is not under above.", "/censoring")
    return below, above


def _source(spec: Distribution, place: str, known: Collection[str], limits: Limits) -> DrawnColumn:
    family = FAMILIES.get(spec.family.lower())
    if family is None:
        raise InvalidInput(unknown("family", spec.family, FAMILIES), f"{place}/family")
    count = len(spec.parameters)
    if isinstance(family, Categorical):
        limits.check("max_parameters", count, "parameters", f"{place}/parameters")
        family = type(family)(range(1, max(count + isinstance(family, Multinomial), 2) + 1), ())
    if (
        isinstance(family, RoystonParmar) != bool(spec.knots)
        or (np.diff(spec.knots or []) <= 0).any()
    ):
        raise InvalidInput(
            "Rising knots go with royston_parmar, and only with it.", f"{place}/knots"
        )
    family = RoystonParmar(spec.knots) if spec.knots else family
    if "cure" in spec.parameters and is_lifetime(family):
        family = Cured(family)
    nodes: dict[str, Node] = {p.name: Number(p.default) for p in family.parameters if p.default}
    for name, value in spec.parameters.items():
        with located(place + pointer(["parameters", name])):
            parameter_named(family, name)
            nodes[name] = (
                Reader(known, None, limits).expression(value, "")
                if isinstance(value, str)
                else Number(value)
            )
    if absent := [p.name for p in family.parameters if p.name not in nodes]:
        raise InvalidInput(f"{family.name} needs {' and '.join(absent)}.", f"{place}/parameters")
    return DrawnColumn(family, [nodes[p.name] for p in family.parameters], place)
