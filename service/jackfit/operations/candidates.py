"""From the candidates and criteria of a request to the core's, refusing what cannot work."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from jackfit.core.families import FAMILIES, SETS, members
from jackfit.core.families.categorical import Categorical
from jackfit.core.formula.formulas import least_width
from jackfit.core.model.adapted import adapted, levels_of
from jackfit.core.model.candidate import Candidate
from jackfit.core.model.data import Observations
from jackfit.core.selection.criteria import CRITERIA
from jackfit.errors import InvalidInput, located, quoted, unknown
from jackfit.limits import Limits
from jackfit.operations.combinations import mixture_fault
from jackfit.operations.defaults import DEFAULT
from jackfit.operations.options import variants
from jackfit.operations.reader import Reader
from jackfit.operations.reading import Reading
from jackfit.schemas import candidates as schemas


@dataclass(frozen=True)
class Entry:
    candidate: Candidate
    place: str
    in_set: bool
    named: bool
    is_subset: bool
    unlabelled: str  # what tells candidates apart, though their names leave it out
    spec: schemas.Candidate
    skipped: str | None  # why, if this member of a set is


def criteria_of(
    request: schemas.Scoring, select_by: str | None = None, grouped: bool = False
) -> list[str]:
    """The one that selects is always among them."""
    usual = [name for name, c in CRITERIA.items() if c.default or (grouped and name == "gjic")]
    names = request.criteria or usual
    asked = [(f"/criteria/{k}", name) for k, name in enumerate(names)]
    asked += [("/select_by", select_by)] if select_by else []
    for place, name in asked:
        if name.lower() not in CRITERIA:
            raise InvalidInput(unknown("criterion", name, CRITERIA), place)
    return list(dict.fromkeys(name.lower() for _, name in asked))


def entries_of(
    reader: Reader,
    models: Sequence[schemas.Model],
    response: str,
    reserved: Collection[str],
    suitable: Sequence[str] = (),
) -> list[Entry]:
    """Return every candidate that the models stand for. `suitable` is what `default` means."""
    entries = []
    for place, key, spec in _named(models, suitable):
        unlabelled = spec.model_dump_json(include={"start", "parameters", "support"})
        families = members(key) if key in SETS else [(FAMILIES.get(key), None)]
        for (family, transform), own in product(families, variants(spec)):
            reading = Reading(own, place, reader, response, reserved)
            whole = reading.candidate(family, transform)
            # A set skips the members that cannot be mixed.
            if (fault := mixture_fault(whole)) and (key not in SETS or fault[1] != "components"):
                raise reading.fault(*fault)
            parts = reading.subsets(whole) if spec.subsets else [whole]
            for candidate in (each for part in parts for each in reading.orders(part)):
                flags = key in SETS, spec.name is not None, spec.subsets
                entries.append(
                    Entry(candidate, place, *flags, unlabelled, own, fault[0] if fault else None)
                )
                reader.limits.check("max_candidates", len(entries), "or more candidates", "/models")
    _check_known_scales(entries)
    return _distinct(entries)


def _named(
    models: Sequence[schemas.Model], suitable: Sequence[str]
) -> Iterator[tuple[str, str, schemas.Candidate]]:
    """Yield each model's place, the name of its family or set, and its fields."""
    known = [*FAMILIES, *SETS, "custom", *([DEFAULT] if suitable else [])]
    for k, model in enumerate(models):
        place = f"/models/{k}"
        spec = schemas.Candidate(family=model) if isinstance(model, str) else model
        if (key := spec.family.lower()) not in known:
            where = place if isinstance(model, str) else f"{place}/family"
            raise InvalidInput(unknown("family", spec.family, known), where)
        if key in (*SETS, DEFAULT) and spec.name:
            raise InvalidInput("A set has several members, so it takes no name.", f"{place}/name")
        for name in suitable if key == DEFAULT else [key]:
            yield place, name, spec


def _distinct(entries: list[Entry]) -> list[Entry]:
    """The same candidate twice is one. Two candidates with one name are a fault."""
    seen: dict[str, Entry] = {}
    for entry in sorted(entries, key=lambda entry: entry.in_set):
        earlier = seen.setdefault(entry.candidate.name, entry)
        differ = entry.named or earlier.named or entry.unlabelled != earlier.unlabelled
        if earlier is not entry and differ:
            name = quoted(entry.candidate.name)
            detail = f"Two candidates are called {name}. Give each its own name."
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
    """Return each column that any candidate reads, and whether all read it only as labels."""
    uses = dict.fromkeys(use for entry in entries for use in entry.candidate.columns())
    return {name: (name, False) not in uses for name, _ in uses}


def checked_width(entry: Entry, data: Observations, limits: Limits) -> int:
    with located(entry.place):
        _check_width(sum(map(least_width, entry.candidate.formulas.values())), data, limits)
        candidate = entry.candidate
        if (
            isinstance(candidate.family, Categorical)
            and len((levels := levels_of(data)).numbers) > 1
        ):
            candidate = adapted(candidate, levels)
        _check_width(width := candidate.width(data), data, limits)
    return width


def _check_width(width: int, data: Observations, limits: Limits) -> None:
    limits.check("max_parameters", width, "parameters in one candidate")
    limits.check("max_design_cells", width * data.y.shape[1], "cells in a design matrix")
