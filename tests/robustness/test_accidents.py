"""Noise, missing values and monotonicity."""

import lightgbm
import numpy as np
import pandas as pd
import pytest

import auditkit
from auditkit.errors import AuditError
from auditkit.report.html import render_html
from tests.robustness.support import audited, measured, section

NOISE, MISSING = "robustness.noise_flip_rate", "robustness.missing_flip_rate"
WRONG_WAY = "robustness.monotonicity_violation_rate"


@pytest.fixture(scope="module")
def X():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "income": rng.uniform(0, 100, 5000),
            "debt": rng.integers(0, 100, 5000),
            "town": rng.choice(["a", "b"], 5000),
        }
    )


def judged(model, X, measure, **declared):
    subject = auditkit.Subject(model, X, favourable=1)
    return audited(subject, measure, {"robustness": declared}, at_most=0.05)


def test_noise_flips_as_many_as_theory_says(X):
    _, finding = judged(lambda X: X.income > 50, X, NOISE)
    # With uniform density 1/100, the share that crosses a cut is E|error| / 100.
    expected = 0.05 * X.income.std() * np.sqrt(2 / np.pi) / 100
    assert finding["verdict"] == "pass" and finding["low"] < expected < finding["high"]
    assert judged(lambda X: np.sin(X.income * 5) > 0, X, NOISE)[1]["verdict"] == "fail"


def test_a_blank_that_wins_approval_is_found(X):
    record, finding = judged(lambda X: ~(X.debt > 70), X, MISSING)
    assert finding["verdict"] == "fail" and finding["value"] == pytest.approx((X.debt > 70).mean())
    worst = section(record, "input_errors")["details"]["features"][0]
    assert (worst["feature"], worst["gained"]) == ("debt", pytest.approx(finding["value"]))
    assert judged(lambda X: ~(X.debt > 98), X, MISSING)[1]["verdict"] == "pass"


def test_a_model_that_refuses_blanks_is_not_measured(X):
    def strict(X):
        assert X.notna().all(axis=None)
        return X.debt < 50

    record, finding = judged(strict, X, MISSING)
    assert finding["verdict"] == "inconclusive" and "refuses" in render_html(record)


def test_a_dip_is_a_violation_and_a_monotone_feature_is_not(X):
    def model(X):
        return (X.income > 30) & ~X.income.between(80, 85) & (X.debt < 50)

    declared = {"higher_is_better": "income", "lower_is_better": "debt", "rows": 500}
    record, _ = judged(model, X[:500], WRONG_WAY, **declared)
    assert [f["verdict"] for f in record["findings"]] == ["fail", "pass"]
    exposed = (X.income.between(30, 85) & (X.debt < 50))[:500]
    assert measured(record, WRONG_WAY, feature="income")["value"] == pytest.approx(exposed.mean())
    assert section(record, "monotonicity")["examples"][0]["feature"] == "income"
    assert "a better value of <b>income</b>" in render_html(record)


@pytest.mark.parametrize(("constraints", "verdict"), [([1, 0], "pass"), ([0, 0], "fail")])
def test_trees_violate_only_without_their_constraint(X, constraints, verdict):
    X = X[["income", "debt"]][:600]
    y = X.income - X.debt + np.random.default_rng(1).normal(0, 60, 600) > 0
    model = lightgbm.LGBMClassifier(
        n_estimators=40, monotone_constraints=constraints, verbose=-1, n_jobs=1
    )
    record, finding = judged(model.fit(X, y.astype(int)), X, WRONG_WAY, higher_is_better="income")
    assert finding["verdict"] == verdict and (finding["value"] == 0) == (verdict == "pass")
    assert section(record, "monotonicity")["details"]["features"][0]["complete"]


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ({"higher_is_better": "town"}, "has no order"),
        ({"higher_is_better": "debt", "lower_is_better": "debt"}, "also listed"),
    ],
)
def test_wrong_directions_name_their_cause(X, declared, message):
    with pytest.raises(AuditError, match=message):
        judged(lambda X: X.debt < 50, X, WRONG_WAY, **declared)
