"""One battery over every registered family."""

import mpmath as mp
import numpy as np
import pytest
from scipy import stats

from jackfit.core.families import FAMILIES
from jackfit.core.inference.distribution import Distribution
from jackfit.core.numerics.jet import Jet
from tests.core.families.references import REFERENCES
from tests.support import fit

SHARES = np.array([0.001, 0.02, 0.2, 0.47, 0.8, 0.98, 0.999])


def points(kind):
    return [(name, at) for name in FAMILIES for at in getattr(REFERENCES[name], kind)]


def working(family, at):
    return [
        p.working.forward(np.full((1, 1), float(v)))
        for p, v in zip(family.parameters, at, strict=True)
    ]


def density(family, y, at):
    known = [
        v if p.default is not None else None for p, v in zip(family.parameters, at, strict=True)
    ]
    jets = [Jet.variable(v, k) if known[k] is None else Jet(v) for k, v in enumerate(at)]
    return family.log_density(family.statistics(y[None], known), jets)


def reference_density(name, at, y):
    distribution = REFERENCES[name].distribution(*at)
    return distribution.logpmf(y) if FAMILIES[name].support.discrete else distribution.logpdf(y)


def spread_of_values(name, at):
    return REFERENCES[name].distribution(*at).ppf(SHARES).astype(float)


@pytest.mark.parametrize(("name", "at"), points("ordinary"))
def test_density(name, at):
    family, y = FAMILIES[name], spread_of_values(name, at)
    ours = density(family, y, working(family, at)).value[0]
    assert ours == pytest.approx(reference_density(name, at, y), abs=1e-10)


@pytest.mark.parametrize(("name", "at"), points("extreme"))
def test_density_at_extreme_parameters(name, at):
    family, y, exact = FAMILIES[name], spread_of_values(name, at), REFERENCES[name].exact
    ours = density(family, y, working(family, at))
    if exact:
        with mp.workdps(60):
            expected = [float(exact(mp.mpf(value), *map(mp.mpf, at))) for value in y]
    else:
        expected = reference_density(name, at, y)
    assert ours.value[0] == pytest.approx(expected, abs=2e-8)
    assert all(
        np.isfinite(part).all() for part in (*ours.gradient.values(), *ours.hessian.values())
    )


@pytest.mark.parametrize(("name", "at"), points("ordinary"))
def test_derivatives_match_differences(name, at):
    family, y = FAMILIES[name], spread_of_values(name, at)
    centre, step = working(family, at), 1e-6
    ours = density(family, y, centre)
    for k in ours.gradient:
        up, down = (
            density(family, y, [v + (j == k) * sign * step for j, v in enumerate(centre)])
            for sign in (1, -1)
        )
        close = {"rel": 2e-6, "abs": 2e-6}
        assert ours.gradient[k] + 0 * y[None] == pytest.approx(
            (up.value - down.value) / (2 * step), **close
        )
        for j in ours.gradient:
            change = (up.gradient[j] - down.gradient[j]) / (2 * step) + 0 * y[None]
            assert ours.hessian.get((min(j, k), max(j, k)), 0) + 0 * y[None] == pytest.approx(
                change, **close
            )


@pytest.mark.parametrize(("name", "at"), points("ordinary"))
def test_both_tails(name, at):
    family, y = FAMILIES[name], spread_of_values(name, at)
    distribution = REFERENCES[name].distribution(*at)
    for upper, expected in ((False, distribution.cdf(y)), (True, distribution.sf(y))):
        ours = np.exp(family.log_tail(y[None], working(family, at), upper))[0]
        assert ours == pytest.approx(expected, rel=1e-7, abs=1e-15)


@pytest.mark.parametrize(
    ("name", "at"), [(name, REFERENCES[name].ordinary[0]) for name in FAMILIES]
)
def test_a_fit_is_no_worse_than_the_truth_and_not_much_better(name, at):
    family = FAMILIES[name]
    y = REFERENCES[name].distribution(*at).ppf(np.random.default_rng(1).random(400))
    fixed = {p.name: v for p, v in zip(family.parameters, at, strict=True) if p.default is not None}
    model = fit(y, {"family": name, "fixed": fixed})
    lead = model["log_likelihood"] - reference_density(name, at, y).sum()
    assert -1e-9 <= lead < stats.chi2.isf(1e-4, 2 * len(at)) / 2
    assert model["scores"]["jic"] >= -2 * model["log_likelihood"] - 1e-9


@pytest.mark.parametrize(("name", "at"), points("ordinary"))
def test_sampler(name, at):
    family, y = FAMILIES[name], spread_of_values(name, at)
    drawn = family.draw(np.random.default_rng(0), working(family, at), (4, 10_000))
    below = (drawn.ravel() <= y[:, None]).mean(axis=1)
    assert below == pytest.approx(REFERENCES[name].distribution(*at).cdf(y), abs=0.01)


@pytest.mark.parametrize(("name", "at"), points("ordinary"))
def test_quantiles_and_mean(name, at):
    family, mean = FAMILIES[name], REFERENCES[name].distribution(*at).mean()
    quantiles = family.quantile(SHARES[None], working(family, at))[0]
    assert quantiles == pytest.approx(spread_of_values(name, at), rel=1e-7)
    expected = mean if np.isfinite(mean) else np.nan
    ours = Distribution(family, working(family, at), np.zeros((1, 1)), None, None).mean()
    assert np.ravel(ours)[0] == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(("name", "at"), points("ordinary"))
@pytest.mark.parametrize("upper", [False, True])
def test_tail_derivatives_match_differences(name, at, upper):
    family, y = FAMILIES[name], spread_of_values(name, at)[None, 1:-1]
    centre, step = working(family, at), 1e-4

    def tail(point):
        pairs = enumerate(zip(family.parameters, point, strict=True))
        return family.tail(
            y, [Jet(v) if p.default else Jet.variable(v, k) for k, (p, v) in pairs], upper
        )

    ours = tail(centre)
    real = np.isfinite(ours.value)
    for k in ours.gradient:
        around = [
            tail([v + (j == k) * m * step for j, v in enumerate(centre)]) for m in (-2, -1, 1, 2)
        ]
        stencil = np.array([1, -8, 8, -1]) / (12 * step)
        change = np.tensordot(stencil, [own.value for own in around], 1)
        assert (ours.gradient[k] + 0 * y)[real] == pytest.approx(change[real], rel=1e-5, abs=1e-5)
        for j in ours.gradient:
            change = np.tensordot(stencil, [own.gradient[j] + 0 * y for own in around], 1)
            bend = ours.hessian.get((min(j, k), max(j, k)), 0) + 0 * y
            assert bend[real] == pytest.approx(change[real], rel=1e-4, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "at", "y", "upper", "exact"),
    [
        ("gamma", (3, 2.5), 3000, True, lambda: mp.gammainc(2.5, 2500, regularized=True)),
        ("gamma", (1, 400), 0.01, False, lambda: mp.gammainc(400, 0, 4, regularized=True)),
        ("poisson", (2,), 400, True, lambda: mp.gammainc(401, 0, 2, regularized=True)),
        (
            "binomial",
            (0.01, 500),
            400,
            True,
            lambda: mp.betainc(401, 100, 0, 0.01, regularized=True),
        ),
        (
            "student_t",
            (0, 1, 300),
            1000,
            True,
            lambda: mp.betainc(150, 0.5, 0, mp.mpf(300) / 1000300, regularized=True) / 2,
        ),
        ("weibull", (1, 2), 1e-200, False, lambda: mp.mpf("1e-400")),
        ("skew_normal", (0, 1, 1), -30, False, lambda: mp.ncdf(-30) ** 2),
        (
            "inverse_gaussian",
            (1, 1),
            2500,
            True,
            lambda: mp.ncdf(-mp.mpf(2499) / 50) - mp.exp(2) * mp.ncdf(-mp.mpf(2501) / 50),
        ),
    ],
)
def test_far_tails_keep_their_digits(name, at, y, upper, exact):
    ours = FAMILIES[name].log_tail(np.full((1, 1), float(y)), working(FAMILIES[name], at), upper)
    with mp.workdps(50):
        assert ours[0, 0] == pytest.approx(float(mp.log(exact())), abs=1e-8)
