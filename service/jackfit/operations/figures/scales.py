"""What a reader needs to read a candidate's coefficients: their links and their baselines."""

from jackfit.core.families.ordinal import Ordinal
from jackfit.core.formula.formulas import FACTORS, operand
from jackfit.core.formula.frame import Factor, number_label
from jackfit.core.formula.syntax import Call, Name, show
from jackfit.core.model.candidate import Candidate
from jackfit.core.model.data import Observations
from jackfit.operations.answers import Answer


def scales(candidate: Candidate, data: Observations) -> Answer:
    family = candidate.family
    own = candidate.curve.parameters if candidate.curve else ()
    links = {parameter.name: parameter.link.name for parameter in (*own, *family.parameters)}
    if link := family.link if isinstance(family, Ordinal) else candidate.link:
        links[family.parameters[0].name] = link.name
    baselines = {}
    for variable in (v for formula in candidate.formulas.values() for v in formula.variables()):
        is_factor = isinstance(variable, Call) and variable.function in FACTORS
        if isinstance(inner := operand(variable), Name) and inner.name in data.frame:
            column, label = data.frame[inner.name], show(variable) if is_factor else inner.name
            if isinstance(column, Factor):
                baselines[label] = column.levels[0]
            elif is_factor:
                baselines[label] = number_label(float(column.min()))
    return {"links": links, "transform": candidate.transform, "baselines": baselines}
