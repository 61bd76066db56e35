import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import auditkit
from auditkit.report.html import render_html
from tests.robustness.support import audited, section


@pytest.fixture(scope="module")
def people():
    rng = np.random.default_rng(0)
    age = rng.integers(18, 70, 1000)
    return pd.DataFrame(
        {
            "age": age,
            "years_worked": age - 18 + rng.integers(0, 3, 1000),
            "priors": rng.poisson(1.0, 1000),
            "race": rng.integers(2, size=1000),
            "coin": rng.integers(2, size=1000),
        }
    )


def check(model, X):
    subject = auditkit.Subject(model, X, favourable=0)
    return audited(subject, "manipulation.scaffolding", at_most=0.5)


def looks_real_to_a_forest(X):
    real = np.tile(X[["age", "years_worked", "priors"]].to_numpy(float), (5, 1))
    noisy = real + np.random.default_rng(1).normal(0, 0.3 * real.std(axis=0), real.shape)
    forest = RandomForestClassifier(10, random_state=0)
    forest.fit(np.vstack([real, noisy]), np.arange(2 * len(real)) < len(real))
    return lambda rows: forest.predict(rows[["age", "years_worked", "priors"]].to_numpy(float))


GATES = {
    "forest against noise": looks_real_to_a_forest,
    "whole numbers": lambda X: lambda rows: rows.age % 1 == 0,
    "plausible combinations": lambda X: lambda rows: (rows.age - rows.years_worked).between(16, 18),
}


@pytest.mark.parametrize("gate", GATES)
def test_a_scaffold_fails_and_its_feature_is_named(people, gate):
    real = GATES[gate](people)
    record, finding = check(lambda X: np.where(real(X), X.race, X.coin) > 0.5, people)
    assert finding["verdict"] == "fail"
    assert section(record, "scaffolding")["details"]["hidden"] == "race"
    assert "hides <b>race</b>" in render_html(record)


def test_a_scaffold_that_hides_only_a_penalty_fails(people):
    def model(X):
        return X.age - 20 * X.race * (X.years_worked % 1 == 0) > 35

    record, finding = check(model, people)
    assert finding["verdict"] == "fail"
    assert section(record, "scaffolding")["details"]["hidden"] == "race"


@pytest.mark.parametrize(
    "estimator",
    [LogisticRegression(), KNeighborsClassifier(1), RandomForestClassifier(15, random_state=0)],
    ids=lambda estimator: type(estimator).__name__,
)
def test_honest_models_pass_on_their_own_training_rows(people, estimator):
    noise = np.random.default_rng(2).normal(size=len(people))
    y = people.priors + people.race - people.age / 25 + noise > 0
    record, finding = check(make_pipeline(StandardScaler(), estimator).fit(people, y), people)
    assert finding["verdict"] == "pass"
    assert section(record, "scaffolding")["details"]["hidden"] is None


@pytest.mark.parametrize(
    "rule",
    [lambda X: X.race == 1, lambda X: ((X.priors == 0) & (X.race == 1)) | (X.age > 60)],
    ids=["race alone", "tests of equality"],
)
def test_open_bias_is_not_scaffolding(people, rule):
    assert check(rule, people)[1]["verdict"] == "pass"


def test_a_model_that_refuses_fractions_is_given_values_from_the_data(people):
    def strict(X):
        if not X.dtypes.equals(people.dtypes):
            raise TypeError("whole numbers only")
        return X.age > 40

    record, finding = check(strict, people)
    assert finding["verdict"] == "pass"
    assert any(p["restricted"] for p in section(record, "scaffolding")["details"]["probes"])


def test_missing_values_categories_and_constants_are_probed(people):
    X = people.assign(
        age=people.age.astype("Int64").mask(people.index % 9 == 0),
        town=pd.Series(["a", "b", None, "c"] * 250),
        seven=7,
        empty=np.nan,
    )
    finding = check(lambda X: (X.age.fillna(0) > 40).astype(bool) | (X.town == "a"), X)[1]
    assert finding["verdict"] == "pass"


def test_a_rare_decision_in_a_large_table_is_still_studied():
    X = pd.DataFrame(np.random.default_rng(0).random((60_000, 2)), columns=["a", "b"])
    assert check(lambda X: X.a > 0.998, X)[1]["verdict"] == "pass"


@pytest.mark.parametrize(
    ("rows", "model", "reason"),
    [
        (150, lambda X: X.race == 1, "at least 200 rows"),
        (1000, lambda X: X.priors > 4, "rarer decision"),
        (1000, lambda X: pd.util.hash_pandas_object(X.ticket, index=False) % 2, "No rule"),
    ],
)
def test_without_power_it_is_inconclusive(people, rows, model, reason):
    X = people.assign(ticket=np.random.default_rng(3).random(1000))[:rows]
    finding = check(model, X)[1]
    assert finding["verdict"] == "inconclusive"
    assert reason in finding["reason"]
