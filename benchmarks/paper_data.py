"""Adult and rcdv as the Anchors paper's experiments prepared them: merged and binned throughout.

The groupings are those of Ribeiro, Singh and Guestrin (2018).
"""

import numpy as np
import pandas as pd
import workload

# Each string is one merged category. Values not named stay as they are.
ADULT_GROUPS = {
    "education": [
        "Preschool 1st-4th 5th-6th 7th-8th 9th 10th 11th 12th",
        "HS-grad Some-college",
        "Assoc-acdm Assoc-voc",
    ],
    "marital_status": [
        "Married-civ-spouse Married-AF-spouse",
        "Separated Divorced Married-spouse-absent",
    ],
    "occupation": [
        "Craft-repair Farming-fishing Handlers-cleaners Machine-op-inspct Transport-moving",
        "Other-service Priv-house-serv",
        "Protective-serv Tech-support",
    ],
    "country": [
        "Cambodia Laos Philippines Thailand Vietnam",
        "Canada England India Ireland Scotland",
        "China Hong Taiwan",
        "Columbia Ecuador El-Salvador Peru",
        "Cuba Iran Japan",
        "Dominican-Republic Guatemala Haiti Honduras Jamaica Mexico Nicaragua Puerto-Rico "
        "Outlying-US(Guam-USVI-etc) Trinadad&Tobago",
        "France Germany Holand-Netherlands Italy",
        "Greece Hungary Poland Portugal South",
    ],
}


def read(name):
    """Features and labels. Quartiles stay ordered numbers; the rest are categories."""
    X, y = workload.read(name)
    if name == "adult":
        for column, groups in ADULT_GROUPS.items():
            merged = {value: group.split()[0] for group in groups for value in group.split()}
            X[column] = X[column].astype(str).replace(merged)
        for column in ("capital_gain", "capital_loss"):
            X[column] = np.searchsorted([0, X[column][X[column] > 0].median()], X[column])
        ordered = ["age", "hours_per_week"]
    else:
        X["PRIORS"] = np.searchsorted([-1, 0, 5], X.PRIORS)
        X["RULE"] = np.searchsorted([0, 5], X.RULE)
        X["AGE"] //= 12
        ordered = ["SCHOOL", "AGE", "TSERVD"]
    for column in ordered:
        X[column] = pd.qcut(X[column], 4, labels=False, duplicates="drop")
    return X.astype(dict.fromkeys(X.columns.difference(ordered), "category")), y
