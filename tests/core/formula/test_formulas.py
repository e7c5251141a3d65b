import contextlib
import time

import numpy as np
import pandas as pd
import patsy
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jackfit.core.formula.design import Designer
from jackfit.core.formula.formulas import expand
from jackfit.core.formula.frame import Factor
from jackfit.core.formula.responses import read_sides
from jackfit.core.formula.syntax import parse, show
from jackfit.errors import InvalidInput
from tests.support import column, fit, refusal, select

RNG = np.random.default_rng(0)
DATA = {
    "y": RNG.gamma(3, size=60),
    **{name: RNG.gamma(3, size=60) for name in "abc"},
    "f": RNG.choice(["p", "q", "r"], 60),
    "g": RNG.choice(["u", "v"], 60),
}
FRAME = {name: DATA[name][None] for name in "abc"} | {
    name: Factor(np.unique(DATA[name], return_inverse=True)[1][None], tuple(np.unique(DATA[name])))
    for name in "fg"
}


def design(text):
    formula = expand(read_sides(text).right, FRAME, "abc", 300)
    return Designer(FRAME, 60).design(formula).columns[:, 0].T


@pytest.mark.parametrize(
    "text",
    [
        "a * b",
        "(a + b + c)^2 - a:b",
        "f * g",
        "f:a",
        "0 + f + g",
        "a + f - 1",
        "-1 + a",
        "f / a",
        "f:g - 1",
        "a * f * g",
        "b:I(a > 3)",
        "I(a > 3) - 1",
        "b * I(a > 3)",
    ],
)
def test_designs_span_what_patsy_spans(text):
    ours = design("~" + text)
    theirs = np.asarray(patsy.dmatrix(text.replace("^", "**"), pd.DataFrame(DATA)))
    assert ours.shape == theirs.shape
    assert (
        np.linalg.matrix_rank(np.c_[ours, theirs]) == np.linalg.matrix_rank(ours) == ours.shape[1]
    )


def test_poly_is_the_orthonormal_basis():
    q, r = np.linalg.qr(np.vander(DATA["a"] - DATA["a"].mean(), 4, increasing=True))
    assert design("~ poly(a, 3)")[:, 1:] == pytest.approx((q * np.sign(np.diag(r)))[:, 1:])
    assert design("~ poly(a, 2, raw = TRUE)")[:, 2] == pytest.approx(DATA["a"] ** 2)


def test_arithmetic_follows_r():
    a, b = DATA["a"], DATA["b"]
    assert design("~ I(-a^2 / 2 / b - 2^-1^2)")[:, 1] == pytest.approx(-(a**2) / 2 / b - 0.5)
    assert design("~ I((f == 'q') * log(a))")[:, 1] == pytest.approx((DATA["f"] == "q") * np.log(a))


def test_an_offset_and_backticks():
    data = {"n events": [3, 9, 4, 12], "per year": [1, 2, 1, 4]}
    found = fit(data, {"family": "poisson", "formula": "`n events` ~ offset(log(`per year`))"})
    assert column(found) == pytest.approx([np.log(28 / 8)])


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("y ~ __import__('os')", "Unknown function '__import__'"),
        ("y ~ I(eval(a))", "Unknown function 'eval'"),
        ("y ~ I(a.__class__)", "Unknown column"),
        ("y ~ a[0]", "'[' at character 6"),
        ("y ~ a^2", "Write I(a^2)"),
        ("y ~ 2 * a", "inside I()"),
        ("y ~ log(f)", "holds words"),
        ("y ~ y", "cannot explain itself"),
        ("exp(y) ~ a", "log, log1p or sqrt"),
        ("y a", "Expected '~'"),
        ("y ~ " + "(" * 100 + "a" + ")" * 100, "nested more than"),
        ("y ~ a" + " + a" * 600, "JACKFIT_MAX_EXPRESSION_LENGTH"),
        ("y ~ poly(a, 1e9)", "whole number"),
        ("y ~ poly(a, 200):poly(b, 200)", "JACKFIT_MAX_PARAMETERS"),
        ("y ~ (" + "+".join(f"I(a^{k})" for k in range(30)) + ")^30", "over 300 terms"),
        ("y ~ poly(a, b, degree = 2)", "takes one variable"),
        ("y ~ I(a > 1 & b > 1)", "multiply the comparisons"),
    ],
)
def test_refusals_name_the_cause(formula, cause):
    assert cause in refusal(DATA, {"family": "normal", "formula": formula})[1]


def test_a_term_that_is_not_finite_fails_its_candidate():
    for term in ("I(9^9^9)", "log(a - 1)"):
        assert (
            "is not finite (row"
            in fit(DATA, {"family": "normal", "formula": f"y ~ {term}"})["reason"]
        )


WORDS = st.sampled_from(
    [
        *"abfgy.01+-*/:^(),~=<`'",
        "2",
        "1e999",
        "9^9^9",
        "==",
        "'p'",
        "I(",
        "log(",
        "poly(",
        "factor(",
        "offset(",
        "bs(",
        "ns(",
    ]
)
ATOMS = st.sampled_from([*"abfg.012", "`c`", "1e308", "(f == 'p')"])
TREES = st.recursive(
    ATOMS,
    lambda inner: st.one_of(
        st.tuples(inner, st.sampled_from("++-*/:^<"), inner).map(" ".join),
        st.tuples(
            st.sampled_from(["", "-", "I", "log", "exp", "factor", "offset", "lgamma"]), inner
        ).map("{0[0]}({0[1]})".format),
        st.tuples(st.sampled_from(["poly", "pmin", "bs", "ns"]), inner, st.sampled_from("14")).map(
            "{0[0]}({0[1]}, {0[2]})".format
        ),
    ),
    max_leaves=8,
)


@given(st.one_of(TREES, st.lists(WORDS, max_size=12).map("".join), st.text(max_size=20)))
def test_any_formula_is_answered_or_refused(text):
    began = time.process_time()
    with contextlib.suppress(InvalidInput):
        (model,) = select(DATA, "normal", formula="y ~ " + text)["models"]
        assert model["reason"] or np.isfinite(model["log_likelihood"])
    assert time.process_time() - began < 30  # a hang, not a benchmark


@given(TREES)
def test_a_tree_is_shown_as_text_that_parses_back(text):
    assert parse(show(parse(text))) == parse(text)


@given(TREES, st.sampled_from(["curve", "log_density"]))
def test_any_expression_is_answered_or_refused(text, field):
    own = (
        {"family": "normal", "start": {"t": 1}}
        if field == "curve"
        else {"family": "custom", "parameters": {"t": {"start": 1}}}
    )
    with contextlib.suppress(InvalidInput):
        model = fit(
            {k: v[:12] for k, v in DATA.items()},
            {**own, field: text.replace("b", "t")},
            response="y",
        )
        assert model["reason"] or np.isfinite(model["log_likelihood"])
