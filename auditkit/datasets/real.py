"""OpenXAI's seven real datasets, from the user's copy of each one's original file."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from auditkit.datasets.base import Dataset
from auditkit.errors import AuditError, listing

_RARE = 0.02
_FEWEST_ROWS = 50


@dataclass(frozen=True)
class Source:
    """`outcomes` spell class 0 and class 1. `headerless` names the columns of a bare file."""

    title: str
    label: str
    features: list[str]
    favourable: int
    batch_size: int
    groups: dict[str, Any] = field(default_factory=dict)
    outcomes: tuple[str, str] = ("0", "1")
    categories: list[str] = field(default_factory=list)
    headerless: list[str] | None = None
    separator: str = ","
    usable: Callable[[pd.DataFrame], pd.Series] | None = None


def _names(text: str) -> list[str]:
    return text.split()


_ADULT = _names("""age workclass fnlwgt education education_num marital_status occupation
    relationship race sex capital_gain capital_loss hours_per_week country income""")
_GERMAN = _names("""status duration history purpose amount savings employment installment_rate
    personal_status debtors residence property age other_plans housing credits job dependants
    telephone foreign risk""")
_GERMAN_NUMBERS = _names("duration amount installment_rate residence age credits dependants")
_GMSC = _names("""RevolvingUtilizationOfUnsecuredLines age NumberOfTime30-59DaysPastDueNotWorse
    DebtRatio MonthlyIncome NumberOfOpenCreditLinesAndLoans NumberOfTimes90DaysLate
    NumberRealEstateLoansOrLines NumberOfTime60-89DaysPastDueNotWorse NumberOfDependents""")
_HEART = _names("""male age education currentSmoker cigsPerDay BPMeds prevalentStroke prevalentHyp
    diabetes totChol sysBP diaBP BMI heartRate glucose""")
_HELOC = _names("""ExternalRiskEstimate MSinceOldestTradeOpen MSinceMostRecentTradeOpen
    AverageMInFile NumSatisfactoryTrades NumTrades60Ever2DerogPubRec NumTrades90Ever2DerogPubRec
    PercentTradesNeverDelq MSinceMostRecentDelq MaxDelq2PublicRecLast12M MaxDelqEver NumTotalTrades
    NumTradesOpeninLast12M PercentInstallTrades MSinceMostRecentInqexcl7days NumInqLast6M
    NumInqLast6Mexcl7days NetFractionRevolvingBurden NetFractionInstallBurden
    NumRevolvingTradesWBalance NumInstallTradesWBalance NumBank2NatlTradesWHighUtilization
    PercentTradesWBalance""")
_PIMA = _names("""Pregnancies Glucose BloodPressure SkinThickness Insulin BMI
    DiabetesPedigreeFunction Age""")
_COMPAS = _names("""age priors_count juv_fel_count juv_misd_count juv_other_count c_charge_degree
    sex race""")

SOURCES = {
    "adult": Source(
        "Adult",
        "income",
        [name for name in _ADULT[:-1] if name not in ("fnlwgt", "education_num")],
        favourable=1,
        batch_size=256,
        groups={"sex": {"reference": "Male"}},
        outcomes=("<=50K", ">50K"),
        categories=_names(
            "workclass education marital_status occupation relationship race sex country"
        ),
        headerless=_ADULT,
    ),
    "compas": Source(
        "COMPAS",
        "two_year_recid",
        _COMPAS,
        favourable=0,
        batch_size=32,
        groups={"sex": {"reference": "Male"}},
        categories=_COMPAS[-3:],
    ),
    "german": Source(
        "German credit",
        "risk",
        _GERMAN[:-1],
        favourable=1,
        batch_size=16,
        # This file's coding does not let sex be recovered.
        groups={"age": {"bands": [26], "reference": "26 and over"}},
        outcomes=("2", "1"),
        categories=[name for name in _GERMAN[:-1] if name not in _GERMAN_NUMBERS],
        headerless=_GERMAN,
        separator=r"\s+",
    ),
    "gmsc": Source(
        "Give Me Some Credit", "SeriousDlqin2yrs", _GMSC, 0, 256, {"age": {"bands": [62]}}
    ),
    "heart": Source("Framingham heart study", "TenYearCHD", _HEART, 0, 16, {"male": {}}),
    "heloc": Source(
        "HELOC",
        "RiskPerformance",
        _HELOC,
        favourable=1,
        batch_size=32,
        outcomes=("Bad", "Good"),
        # -9 throughout marks an applicant with no credit record.
        usable=lambda X: (X != -9).any(axis=1),
    ),
    "pima": Source("Pima diabetes", "Outcome", _PIMA, 0, 16, {"Age": {"bands": [30]}}),
}


def load(name: str, path: Path) -> Dataset:
    """Rows with a blank are left out. Categories become 0/1 columns, the rare ones sharing one."""
    source = SOURCES[name]
    table = _read(source, path).dropna()
    X = table[source.features].copy()
    for column in (column for column in X if column not in source.categories):
        numbers = pd.to_numeric(X[column], errors="coerce")
        if len(bad := X[column][~(numbers.abs() < float("inf"))]):
            raise AuditError(f"{path}: '{column}' must be a number, not '{bad.iloc[0]}'.")
        X[column] = numbers
    if source.usable:
        X = X[source.usable(X)]
    # Adult's test file ends each label with a full stop.
    labels = table.loc[X.index, source.label].str.removesuffix(".")
    if len(X) < _FEWEST_ROWS:
        raise AuditError(f"{path} has {len(X)} complete rows; {_FEWEST_ROWS} are needed.")
    if set(labels) != set(source.outcomes):
        raise AuditError(
            f"{path}: '{source.label}' must hold {listing(source.outcomes)}, "
            f"but holds {listing(sorted(set(labels)))}."
        )
    y = (labels == source.outcomes[1]).astype(int)
    encoded = pd.concat([_encoded(X[c]) if c in source.categories else X[c] for c in X], axis=1)
    groups = X[list(source.groups)]
    return Dataset(
        source.title, encoded, y, source.favourable, groups, source.batch_size, source.groups
    )


def _read(source: Source, path: Path) -> pd.DataFrame:
    wanted = [*source.features, source.label]
    try:
        table = pd.read_csv(
            path, sep=source.separator, header=None, dtype=str, skipinitialspace=True, comment="|"
        )
    except (OSError, ValueError) as problem:
        reason = getattr(problem, "strerror", None) or str(problem).strip()
        raise AuditError(f"Cannot read {path}: {reason}") from problem
    first = table.iloc[0].tolist()
    if source.headerless and "age" not in first and len(first) == len(source.headerless):
        return table.set_axis(source.headerless, axis=1)[wanted]
    if absent := [name for name in wanted if name not in first]:
        raise AuditError(f"{path} is not the {source.title} file: it lacks {listing(absent)}.")
    # ProPublica's file repeats some columns.
    return table.iloc[1:, [first.index(name) for name in wanted]].set_axis(wanted, axis=1)


def _encoded(column: pd.Series) -> pd.DataFrame:
    shares = column.map(column.value_counts(normalize=True))
    merged = column.where(shares >= _RARE, "rare")
    two = merged.nunique() == 2
    return pd.get_dummies(merged, prefix=column.name, prefix_sep="=", drop_first=two, dtype=int)
