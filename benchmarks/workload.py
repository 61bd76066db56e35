"""The three datasets and the model on which the explainers are measured."""

from dataclasses import dataclass

import lightgbm
import numpy as np
import pandas as pd
from public_data import DATA

NAMES = ("compas", "adult", "rcdv")
COMPAS_FEATURES = [
    *("sex", "age", "race", "juv_fel_count", "juv_misd_count", "juv_other_count"),
    *("priors_count", "c_charge_degree"),
]


@dataclass
class Workload:
    model: lightgbm.LGBMClassifier
    training: pd.DataFrame
    explained: pd.DataFrame
    held_out: pd.DataFrame


def read(name):
    """Features, with text as categories, and 0/1 labels."""
    table = pd.read_csv(DATA / f"{name}.csv")
    if name == "compas":
        X, y = table[COMPAS_FEATURES], table.two_year_recid
    elif name == "adult":
        X, y = table.drop(columns="income"), table.income == ">50K"
    elif name == "rcdv":
        X, y = table.iloc[:, :15], table.RECID
    else:
        X, y = table.iloc[:, 1:-1], table.iloc[:, -1]
    text = X.select_dtypes(exclude="number").columns
    return X.astype(dict.fromkeys(text, "category")), y.to_numpy(dtype=int)


def shuffled_rows(y, rng, balanced):
    if not balanced:
        return rng.permutation(len(y))
    size = np.bincount(y).min()
    kept = [rng.choice(np.flatnonzero(y == label), size, replace=False) for label in (0, 1)]
    return rng.permutation(np.concatenate(kept))


def train(X, y):
    options = {"n_estimators": 200, "num_leaves": 15, "learning_rate": 0.05}
    return lightgbm.LGBMClassifier(**options, n_jobs=1, verbose=-1).fit(X, y)


def load(name, seed=0):
    """A 60/20/20 split into training, explained and held-out rows."""
    X, y = read(name)
    rows = shuffled_rows(y, np.random.default_rng(seed), balanced=name != "compas")
    parts = np.split(rows, [len(rows) * 3 // 5, len(rows) * 4 // 5])
    return Workload(train(X.iloc[parts[0]], y[parts[0]]), *(X.iloc[part] for part in parts))
