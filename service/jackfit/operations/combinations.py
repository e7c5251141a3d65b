"""The combinations of a candidate's fields that have no meaning, or are not supported."""

from jackfit.core.families.custom import Custom
from jackfit.core.model.candidate import Candidate

Fault = tuple[str, ...] | None  # the explanation, and the path to the field


def mixture_fault(candidate: Candidate) -> Fault:
    family = candidate.family
    if candidate.components == 1:
        unused = candidate.min_scale_ratio != Candidate.min_scale_ratio
        return ("min_scale_ratio is only for a mixture.", "min_scale_ratio") if unused else None
    if not (family.always_regular and family.mixes) or isinstance(family, Custom):
        cause = "its components could collapse or trade places unseen"
        return f"A mixture of {family.name} is not supported: {cause}.", "components"
    for parameter in family.parameters[1:]:
        if (
            parameter.spread_power
            and parameter.name in candidate.formulas.keys() - candidate.shared
        ):
            cause = "nothing would stop a component collapsing"
            return f"In a mixture {parameter.name} cannot vary: {cause}.", "vary", parameter.name
    if all(p.name in (*candidate.fixed, *candidate.shared) or p.default for p in family.parameters):
        return "With every parameter fixed or shared, the components are the same.", "components"
    return None


def dependence_fault(candidate: Candidate, has_arma: bool) -> Fault:
    family, first = candidate.family, candidate.family.parameters[0]
    for name, formula in candidate.formulas.items():
        if formula.random and name != first.name:
            return (
                f"Random effects act only on {first.name}: put them in the formula.",
                "vary",
                name,
            )
    if has_arma:
        if not family.least_squares:
            return f"arma is for a normal or a lognormal. With {family.name}, use lag().", "arma"
        others = candidate.link, candidate.curve, candidate.fixed, candidate.formula.random
        if any(others) or candidate.components > 1 or candidate.formulas.keys() - {first.name}:
            fields = "link, curve, fixed, vary, components or random terms"
            return f"arma does not go with {fields}. Use lag() with those.", "arma"
    if candidate.formula.random:
        if family.name == "multinomial":
            return "multinomial takes no random effects. Give it groups.", "formula"
        if not family.regular or isinstance(family, Custom) or candidate.components > 1:
            what = "a mixture" if candidate.components > 1 else family.name
            return f"Random effects need a smooth family, not {what}. Give it groups.", "formula"
        link = candidate.link or first.link
        if link.low < first.link.low or link.high > first.link.high or link.name == "inverse":
            cause = f"an effect could take {first.name} out of its range"
            return f"Random effects do not go with the {link.name} link: {cause}.", "link"
    return None
