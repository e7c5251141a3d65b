"""A fit to keep: from fitted candidates to plain JSON, and back from what a caller sends."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from jackfit.core.families import FAMILIES
from jackfit.core.families.base import Family, Parameter
from jackfit.core.families.custom import Custom
from jackfit.core.formula import bases
from jackfit.core.formula.design import Learnt
from jackfit.core.formula.formulas import Formula
from jackfit.core.formula.frame import Column, Factor
from jackfit.core.formula.syntax import Call, show
from jackfit.core.inference.estimated import Estimated
from jackfit.core.model.adapted import adapted, is_usable
from jackfit.core.model.candidate import Candidate, CurveSpec
from jackfit.core.model.data import Observations
from jackfit.core.model.mixtures import mixed_specification
from jackfit.core.model.parts import Parts
from jackfit.core.model.predictors import Known, LinearPredictor, Source
from jackfit.core.model.specification import Lesson, Specification
from jackfit.core.numerics.arrays import Array
from jackfit.core.selection.scoring import ScoredModel
from jackfit.errors import InvalidInput, located, quoted, unknown
from jackfit.operations.combinations import mixture_fault
from jackfit.operations.keeping_dependence import kept_dependence, matrix, restored_dependence
from jackfit.operations.options import variants
from jackfit.operations.reader import Reader
from jackfit.operations.reading import Reading
from jackfit.schemas import candidates as schemas
from jackfit.schemas.fits import Fit, KeptModel, KeptTerms

FORMAT = 1


def kept_model(outcome: ScoredModel, spec: schemas.Candidate, weight: float) -> dict[str, Any]:
    """Return one candidate in the shape of schemas.fits.KeptModel. `spec` is as it was sent."""
    point, candidate = outcome.estimated, outcome.candidate
    assert point is not None
    model, variables = point.model, {v for f in candidate.formulas.values() for v in f.all_nodes()}
    theta, jacobian = model.unanchored(point.theta)
    covariance = jacobian @ point.covariance @ jacobian.T
    family = model.family
    return {
        "name": candidate.name,
        "weight": weight,
        "candidate": _as_asked(candidate, spec),
        "estimates": [dict(zip(e._fields[:4], e, strict=False)) for e in outcome.estimates],
        "coordinates": theta[0].tolist(),
        "covariance": covariance.tolist() if np.isfinite(covariance).all() else None,
        "flat": (point.flat @ jacobian.T).tolist(),
        "terms": {
            predictor.parameter.name: {
                "terms": predictor.terms,
                "to_original": predictor.to_original[0].tolist(),
                "aliased": list(predictor.aliased),
                "dependence": [] if predictor.dependence is None else predictor.dependence.tolist(),
            }
            for predictor in model.predictors
            if predictor.to_original is not None
        },
        "levels": {show(v): list(ls) for v, ls in model.learnt.levels.items() if v in variables},
        "bases": {show(v): b.numbers() for v, b in model.learnt.bases.items() if v in variables},
        "origin": model.origin.item(),
        "learnt": model.lesson.numbers,
        "labels": model.lesson.labels,
        "threshold": None
        if family.learns or family.support == candidate.family.support
        else family.support.lower,
        "absorbed": getattr(getattr(family, "base", family), "absorbed", False),
        "limit": getattr(family, "shape", None),
        "spread": family.spread if isinstance(family, Custom) else 1,
        "extent": point.extent,
        "df": point.df,
        **kept_dependence(model.dependence),
    }


def _as_asked(candidate: Candidate, spec: schemas.Candidate) -> dict[str, Any]:
    """Return a candidate that stands alone, with no set, subsets, dot or shared formula."""
    first, left = candidate.family.parameters[0].name, ""
    if candidate.transform:
        left = f"{candidate.transform}(response) "
    return (
        spec.model_dump(exclude_defaults=True, exclude={"name", "subsets"})
        | {
            "family": candidate.family.name,
            "formula": f"{left}~ {candidate.formula}",
            "vary": {
                name: f"~ {each}" for name, each in candidate.formulas.items() if name != first
            },
            "fixed": dict(candidate.fixed),
            "components": [candidate.components],
            "shared": list(candidate.shared),
        }
        | ({"arma": candidate.arma} if spec.arma else {})
    )


def example_row(fit: Fit) -> dict[str, Column]:
    """Return one row of the fit's columns, which shows their kinds and levels."""
    zero = np.zeros((1, 1), dtype=np.intp)
    return {
        name: np.ones((1, 1)) if levels is None else Factor(zero, tuple(levels))
        for name, levels in fit.columns.items()
    }


def restored(fit: Fit, k: int, reader: Reader) -> tuple[Candidate, Estimated]:
    """Check one model of a fit as any request is checked, and return it."""
    kept, place = fit.models[k], f"/fit/models/{k}"
    if (name := kept.candidate.family) not in (*FAMILIES, "custom") or kept.candidate.subsets:
        raise InvalidInput(unknown("family", name, FAMILIES), f"{place}/candidate/family")
    spec = next(variants(kept.candidate))
    reading = Reading(spec, f"{place}/candidate", reader, fit.response, {fit.response})
    candidate = replace(next(reading.orders(reading.candidate(FAMILIES.get(name)))), name=kept.name)
    with located(place):
        if fault := mixture_fault(candidate):
            raise InvalidInput(fault[0])
        frame, lesson = example_row(fit), Lesson(tuple(kept.learnt), tuple(kept.labels))
        if candidate.family.learns:
            if not is_usable(candidate, lesson):
                raise InvalidInput(f"What the fit has learnt does not suit {name}.")
            candidate = adapted(candidate, lesson)
        if absent := [column for column, _ in candidate.columns() if column not in frame]:
            raise InvalidInput(unknown("column", absent[0], frame))
        parts = _KeptParts(
            Observations(np.zeros((1, 1)), frame, np.ones(1, dtype=np.intp)), (), kept=kept
        )
        for parameter in candidate.family.parameters:
            parts.add(candidate, parameter)
        model = Specification(
            _family(candidate.family, kept, parts),
            tuple(parts.sources),
            tuple(parts.predictors),
            np.full((1, 1), kept.origin),
            candidate.transform,
            fit.resolution,
            _learnt(candidate, kept, reader),
        )
        if candidate.components > 1:
            model = mixed_specification(model, candidate.components, candidate.shared)
        model = replace(model, dependence=restored_dependence(candidate, kept, model, frame))
        size = model.size
        reader.limits.check("max_parameters", size, "parameters in one candidate")
        _check_terms(model, frame)
        theta = matrix([kept.coordinates], 1, size, "coordinates")
        covariance = np.full((size, size), np.nan)
        if kept.covariance is not None:
            covariance = matrix(kept.covariance, size, size, "covariance")
            _check_covariance(covariance)
        flat = matrix(kept.flat, min(len(kept.flat), size), size, "flat")
    return candidate, Estimated(model, theta, covariance, flat, kept.extent, kept.df)


def _check_covariance(covariance: Array) -> None:
    sd = np.sqrt(np.abs(np.diagonal(covariance))) + 1e-150
    correlation = np.clip(covariance / np.outer(sd, sd), -2, 2)
    symmetric = np.allclose(correlation, correlation.T, atol=1e-6)
    if not symmetric or np.linalg.eigvalsh(correlation).min(initial=0) < -1e-6:
        raise InvalidInput("The fit's covariance is no covariance matrix.")


@dataclass
class _KeptParts(Parts):
    """Takes each formula's terms from a kept model, in place of finding them from rows."""

    kept: KeptModel = field(kw_only=True)

    def _add_source(self, source: Source) -> None:
        self.sources.append(source)

    def _fixed(self, parameter: Parameter, value: float | str) -> Known:
        return (
            Known(parameter, value) if isinstance(value, str) else super()._fixed(parameter, value)
        )

    def _trials(self, spec: CurveSpec, candidate: Candidate) -> None:
        return None

    def _add_predictor(self, parameter: Parameter, formula: Formula, first: bool) -> bool:
        if not formula.terms and not formula.intercept:
            return False
        kept = self.kept.terms.get(parameter.name, KeptTerms(terms=[], to_original=[]))
        if not (width := len(kept.terms)):
            raise InvalidInput(f"The fit lacks the terms of {parameter.name}.")
        to_original = matrix(kept.to_original, width, width, "to_original")[None]
        dependence = matrix(kept.dependence, len(kept.aliased), width, "dependence")
        predictor = LinearPredictor(
            parameter, self._span(width), first, formula, kept.terms, to_original, kept.aliased
        )
        self._append(replace(predictor, dependence=dependence if kept.aliased else None))
        return True


def _family(family: Family, kept: KeptModel, parts: Parts) -> Family:
    if kept.threshold is not None:
        family = family.above(kept.threshold)
    if kept.absorbed:
        family = family.absorbing()
    if isinstance(family, Custom):
        return replace(family.on(parts.data.y, parts.data.frame), spread=kept.spread)
    if kept.limit is None:
        return family
    if (limit := family.limit_at(kept.limit)) is None:
        raise InvalidInput(f"The family {family.name} has no limit at {kept.limit:g}.")
    return limit


def _learnt(candidate: Candidate, kept: KeptModel, reader: Reader) -> Learnt:
    learnt = Learnt()
    for node in (node for formula in candidate.formulas.values() for node in formula.all_nodes()):
        if (levels := kept.levels.get(show(node))) is not None:
            reader.limits.check("max_parameters", len(levels) - 1, "levels")
            learnt.levels[node] = tuple(levels)
        if isinstance(node, Call) and node.function in (*bases.BASES, "scale"):
            learnt.bases[node] = bases.restored(node, kept.bases.get(show(node), []))
    return learnt


def _check_terms(model: Specification, frame: dict[str, Column]) -> None:
    """Refuse terms that the formulas do not give."""
    for predictor in model.predictors:
        if predictor.formula and predictor.terms:
            names = model.learnt.names(predictor.formula, frame)
            for term in (*predictor.terms, *predictor.aliased):
                if term not in names:
                    raise InvalidInput(f"The formula has no term {quoted(term)}.")
