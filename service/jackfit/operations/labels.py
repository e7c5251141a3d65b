"""The name that a candidate gets if the caller gives it none."""

from collections.abc import Mapping

from jackfit.core.families.custom import Custom
from jackfit.core.formula.formulas import Formula
from jackfit.core.formula.frame import number_label
from jackfit.core.formula.syntax import Call, show
from jackfit.core.model.candidate import Candidate


def label(candidate: Candidate, response: str) -> str:
    family, formulas = candidate.family, dict(candidate.formulas)
    formula = formulas.pop(family.parameters[0].name, Formula())
    details = [show(family.expression)] if isinstance(family, Custom) else [*family.details]
    details += [f"{candidate.components} components"] if candidate.components > 1 else []
    details += [f"shared {name}" for name in candidate.shared]
    details += ["ARMA({}, {})".format(*candidate.arma)] if candidate.arma else []
    details += [f"ratio {candidate.min_scale_ratio:g}"] if candidate.min_scale_ratio != 0.1 else []
    details += [f"{candidate.link.name} link"] if candidate.link else []
    details += _fixed_labels(candidate.fixed) + [
        f"{name} ~ {own}" for name, own in formulas.items()
    ]
    text = family.name + (f" ({', '.join(details)})" if details else "")
    left = f"{candidate.transform}({response})" if candidate.transform else response
    if candidate.curve:
        named = candidate.curve.named
        curve = Call(named[0], named[1:]) if named else candidate.curve.expression
        return f"{text}: {left} ~ {show(curve)}"
    return (
        text if formula.is_constant and not candidate.transform else f"{text}: {left} ~ {formula}"
    )


def _fixed_labels(fixed: Mapping[str, float | str]) -> list[str]:
    return [
        f"{name} = {value if isinstance(value, str) else number_label(value)}"
        for name, value in fixed.items()
    ]
