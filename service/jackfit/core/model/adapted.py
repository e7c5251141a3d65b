"""Families that learn from the data: levels, knots, a Pareto's lower end, or a unit of error.

What is learnt is a list of numbers, with any labels. It stays as it is through every deletion.
"""

from dataclasses import replace

import numpy as np

from jackfit.core.families.base import Family
from jackfit.core.families.categorical import WHOLE, Categorical
from jackfit.core.families.cure import Cured
from jackfit.core.families.known_errors import ERRORS, KnownErrors
from jackfit.core.families.multinomial import Multinomial
from jackfit.core.families.ordinal import Ordinal
from jackfit.core.families.pareto import Pareto, ParetoFromTheLeast
from jackfit.core.families.royston_parmar import RoystonParmar
from jackfit.core.formula.frame import number_label
from jackfit.core.model import censoring
from jackfit.core.model.candidate import Candidate
from jackfit.core.model.data import Observations
from jackfit.core.model.refusals import refuse
from jackfit.core.model.specification import Lesson
from jackfit.core.numerics.summaries import Sample
from jackfit.errors import Unfittable

MOST_LEVELS = 100


def levels_of(data: Observations) -> Lesson:
    values = data.y
    if data.censoring:
        values = np.concatenate([end[np.isfinite(end)] for end in data.censoring])
    numbers = tuple(np.unique(values)[: MOST_LEVELS + 1].tolist())
    if data.categories:
        return Lesson(numbers, tuple(data.categories[int(code)] for code in numbers))
    return Lesson(numbers, tuple(map(number_label, numbers)))


def learn(candidate: Candidate, data: Observations) -> Lesson:
    family = _base(candidate.family)
    if isinstance(family, Categorical):
        if isinstance(family, Multinomial) and (data.censoring or data.truncation):
            raise Unfittable("Unordered categories cannot be censored or truncated.")
        if not data.censoring:
            reason = f"The {family.name} family needs {WHOLE.description}"
            refuse(data, WHOLE.excludes(data.y), reason, data.y)
        if not 2 <= len((lesson := levels_of(data)).numbers) <= MOST_LEVELS:
            raise Unfittable(f"The {family.name} family needs from 2 to {MOST_LEVELS} levels.")
        return lesson
    if isinstance(family, RoystonParmar):
        return Lesson(_knots(data, candidate.transform, len(family.knots)))
    if isinstance(family, KnownErrors):
        errors = data.designer.numbers_or_codes(str(candidate.fixed[ERRORS]))
        return Lesson((float(np.median(np.abs(errors)) or data.y.std() or 1),))
    threshold = censoring.least_visible(data, candidate.transform)
    if (
        isinstance(family, Pareto)
        and "lower" not in candidate.fixed
        and threshold
        and threshold > 0
    ):
        return Lesson((threshold,))
    return Lesson()


def is_usable(candidate: Candidate, lesson: Lesson) -> bool:
    """Say whether a lesson that a caller kept is one that this candidate could have learnt."""
    family, numbers = _base(candidate.family), np.array(lesson.numbers)
    if isinstance(family, Pareto | KnownErrors):
        return len(numbers) <= 1 and bool((numbers > 0).all())
    if len(numbers) < 2 or not (np.diff(numbers) > 0).all():
        return False
    if isinstance(family, Categorical):
        return (
            len(set(lesson.labels)) == len(lesson.labels) == len(numbers)
            and not WHOLE.excludes(numbers).any()
        )
    return True


def adapted(candidate: Candidate, lesson: Lesson) -> Candidate:
    """Return the candidate with the family, formulas and fixed values that a lesson gives it."""
    family, formulas, fixed = _base(candidate.family), candidate.formulas, candidate.fixed
    if isinstance(family, Categorical):
        formula = replace(candidate.formula, keeps_intercept=True)
        if isinstance(family, Ordinal):  # the intercept stands for the first threshold
            family, fixed = Ordinal(*lesson, family.link), {"threshold1": 0.0}
            formulas = {"loc": replace(formula, intercept=True)}
        else:
            family = Multinomial(*lesson)
            formulas = dict.fromkeys((each.name for each in family.parameters), formula)
    elif isinstance(family, KnownErrors):
        family = KnownErrors(*lesson.numbers)
    elif isinstance(family, RoystonParmar):
        family = RoystonParmar(lesson.numbers)
    elif isinstance(family, Pareto) and lesson.numbers:
        fixed = {**fixed, "lower": lesson.numbers[0]}
    elif isinstance(family, Pareto) and "lower" not in fixed:
        family = ParetoFromTheLeast()
    family = Cured(family) if isinstance(candidate.family, Cured) else family
    return replace(candidate, family=family, formulas=formulas, fixed=fixed)


def _base(family: Family) -> Family:
    return family.base if isinstance(family, Cured) else family


def _knots(data: Observations, transform: str | None, count: int) -> tuple[float, ...]:
    """Return evenly spaced quantiles of the log event times, of R's type 7."""
    logs = np.log(censoring.transformed(data.y, transform)[0])
    seen = np.ones(logs.shape, dtype=bool)
    if data.censoring:
        seen = np.isfinite(data.censoring.upper - data.censoring.lower)
    refuse(
        data, seen & ~np.isfinite(logs), "The royston_parmar family needs values above 0", data.y
    )
    if seen.any():
        times = Sample(logs[seen][None], None if data.weights is None else data.weights[seen][None])
        knots = [times.interpolated(share).item() for share in np.linspace(0, 1, count)]
        if (np.diff(knots) > 0).all():
            return tuple(knots)
    same = f": every value is {number_label(float(data.y[0, 0]))}" if not np.ptp(data.y) else ""
    raise Unfittable(f"There are too few distinct event times for {count - 2} knot(s){same}.")
