"""The registries, as the API lists them."""

from inspect import getdoc, getmodule

from jackfit.core.families import FAMILIES, SETS, members
from jackfit.core.model.named_curves import NAMED_CURVES
from jackfit.core.selection.criteria import CRITERIA
from jackfit.schemas.catalogue import (
    Criteria,
    CriterionInfo,
    CurveInfo,
    Families,
    FamilyInfo,
    ParameterInfo,
)


def families() -> Families:
    return Families(
        families=[
            FamilyInfo(
                name=family.name,
                description=" ".join((getdoc(getmodule(family)) or "").split()),
                support=family.support.description,
                discrete=family.support.discrete,
                parameters=[
                    ParameterInfo(name=p.name, link=p.link.name, always_fixed=p.default is not None)
                    for p in family.parameters
                ],
                sets=[name for name in SETS if (family, None) in members(name)],
            )
            for family in FAMILIES.values()
        ],
        curves=[
            CurveInfo(name=c.name, expression=c.text, parameters=c.parameters)
            for c in NAMED_CURVES.values()
        ],
    )


def criteria() -> Criteria:
    return Criteria(
        criteria=[
            CriterionInfo(name=c.name, title=c.title, formula=c.formula, default=c.default)
            for c in CRITERIA.values()
        ]
    )
