"""A likelihood from outside the source gets every criterion from the shared code."""

import numpy as np
import pytest
from scipy import special

from jackfit.core.inference.fitted import assess
from jackfit.core.inference.resampling import Resampling
from jackfit.core.model.constraints import unconstrained
from jackfit.core.model.likelihood import State, SumOfUnits
from jackfit.core.selection.criteria import score
from tests.support import refit_loop


class Matches(SumOfUnits):
    """Bradley and Terry's model, whose units are matches and not rows of any family."""

    def __init__(self, contrasts):
        self.contrasts, self.constraints = contrasts, unconstrained(contrasts.shape[1])

    @property
    def size(self):
        return self.contrasts.shape[1]

    @property
    def frequencies(self):
        return np.ones((1, len(self.contrasts)))

    def starts(self, problems):
        return np.zeros((len(problems), 1, self.size))

    def unit_terms(self, theta, samples, derivatives):
        x, lead = self.contrasts, theta @ self.contrasts.T
        upset = special.expit(-lead)[..., None]
        bend = (upset * (upset - 1) * x)[..., None] * x[:, None]
        return State(special.log_expit(lead), upset * x, bend)


@pytest.mark.parametrize("matches", [40, 150])  # refitted, and by the polynomial
def test_criteria_of_a_new_likelihood_match_a_refit_loop(matches, rng):
    pairs = np.eye(3)[[rng.choice(3, 2, replace=False) for _ in range(matches)], 1:]
    contrasts = pairs[:, 0] - pairs[:, 1]
    contrasts *= np.where(rng.random(matches) < special.expit(contrasts @ [0.5, 1]), 1, -1)[:, None]
    expected = refit_loop(lambda theta: special.log_expit(contrasts @ theta), [0.5, 1])

    fitted = assess(Matches(contrasts), 1e-4)
    aic, jic, cv1, eic = score(fitted, ["aic", "jic", "cv1", "eic"], Resampling()).totals[:, 0]
    assert aic == pytest.approx(4 - 2 * expected["log_likelihood"], abs=1e-6)
    assert [jic, cv1] == pytest.approx([expected["jic"], expected["cv1"]], abs=1e-4)
    assert eic == pytest.approx(aic, abs=1.5)
    assert fitted.deletions.refitted.all() == (matches == 40)
