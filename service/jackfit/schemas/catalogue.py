"""What can be asked for."""

from jackfit.schemas.base import Answer


class ParameterInfo(Answer):
    name: str
    link: str
    """The default link of its predictors."""
    always_fixed: bool


class FamilyInfo(Answer):
    name: str
    description: str
    support: str
    discrete: bool
    parameters: list[ParameterInfo]
    sets: list[str]


class CriterionInfo(Answer):
    name: str
    title: str
    formula: str
    default: bool


class CurveInfo(Answer):
    name: str
    expression: str
    """In x, which stands for the curve's argument."""
    parameters: list[str]


class Families(Answer):
    families: list[FamilyInfo]
    curves: list[CurveInfo] = []
    """Those that need no start."""


class Criteria(Answer):
    criteria: list[CriterionInfo]
