"""Wraps the user's estimator, booster or function as a Model."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from auditkit.errors import AuditError, SettingError
from auditkit.inputs.values import distinct_values, positions
from auditkit.models import lightgbm_model
from auditkit.models.base import Model, as_class_columns
from auditkit.models.columns import match_columns


def input_names(native: Any) -> list[str] | None:
    """The model's own names for its inputs, where it keeps them."""
    if booster := lightgbm_model.booster_of(native):
        return lightgbm_model.feature_names(booster)
    names = getattr(native, "feature_names_in_", None)
    return None if names is None else list(names)


def adapt(
    native: Any,
    X: pd.DataFrame,
    *,
    outcomes: list[Any],
    classes: list[Any] | None,
    threshold: float | None,
) -> Model:
    """`outcomes` are the values seen in the labels, which name a function's probability columns."""
    if lightgbm_model.booster_of(native):
        model = lightgbm_model.adapt(native, X)
    elif hasattr(native, "predict"):
        model = _adapt_estimator(native, X)
    elif callable(native):
        model = _adapt_function(native, X, outcomes)
    else:
        raise AuditError(
            f"A {type(native).__name__} is not a model. Give a fitted estimator or Pipeline, "
            "a LightGBM Booster, or a function of a DataFrame."
        )
    if classes is not None:
        if len(classes) != len(model.classes):
            message = f"{len(classes)} classes are named, but the model has {len(model.classes)}."
            raise SettingError(message, ("model", "classes"))
        model = replace(model, classes=list(classes), notes=[])
    if threshold is not None and (len(model.classes) != 2 or not model.gives_probabilities):
        message = "a threshold needs a model that gives probabilities for two classes."
        raise SettingError(message, ("model", "threshold"))
    return replace(model, threshold=threshold)


def _adapt_estimator(estimator: Any, X: pd.DataFrame) -> Model:
    name = type(estimator).__name__
    if not hasattr(estimator, "classes_"):
        raise AuditError(f"This {name} is not a fitted classifier: it has no 'classes_'.")
    names = input_names(estimator)
    prepare = partial(_select, match_columns(names, X.columns)) if names else _without_names
    classes = np.asarray(estimator.classes_).tolist()
    if hasattr(estimator, "predict_proba"):
        return Model(name, classes, partial(_call, estimator.predict_proba), prepare, estimator)
    score = partial(_call_for_labels, estimator.predict, classes)
    return Model(name, classes, score, prepare, estimator, gives_probabilities=False)


def _adapt_function(function: Any, X: pd.DataFrame, outcomes: list[Any]) -> Model:
    name = f"Python function {getattr(function, '__name__', type(function).__name__)}"
    try:
        answer = function(X.copy())
    except Exception as problem:
        raise AuditError(f"The model raised {type(problem).__name__}: {problem}") from problem
    values = np.asarray(answer)
    if values.ndim not in (1, 2) or len(values) != len(X):
        raise AuditError(f"The model answered {len(X):,} rows with shape {values.shape}.")
    if values.ndim == 2 and values.shape[1] > 1:
        classes, notes = _name_columns(answer, values.shape[1], outcomes)
        return Model(name, classes, partial(_call, function), _copy, function, notes=notes)
    if values.dtype.kind == "f" and not ((values % 1 == 0) & (values > 1)).any():
        return Model(name, [0, 1], partial(_call, function), _copy, function)
    given = distinct_values(values.ravel())
    classes = distinct_values([*given, *(o for o in outcomes if positions([o], given)[0] < 0)])
    score = partial(_call_for_labels, function, classes)
    return Model(name, classes, score, _copy, function, gives_probabilities=False)


def _name_columns(answer: Any, count: int, outcomes: list[Any]) -> tuple[list[Any], list[str]]:
    numbered = list(range(count))
    if isinstance(answer, pd.DataFrame) and list(answer.columns) != numbered:
        return list(answer.columns), []
    if len(outcomes) != count or (positions(outcomes, numbered) >= 0).all():
        return numbered, []
    order = ", ".join(map(str, outcomes))
    return outcomes, [f"The model's probability columns were read in sorted order: {order}."]


def _call(function: Any, rows: Any) -> NDArray[np.float64]:
    return as_class_columns(function(rows))


def _call_for_labels(function: Any, classes: list[Any], rows: Any) -> NDArray[np.float64]:
    labels = np.asarray(function(rows)).ravel()
    if pd.isna(labels).any():
        raise AuditError("The model returned a missing value in place of a label.")
    return (positions(labels, classes)[:, None] == np.arange(len(classes))).astype(float)


def _select(columns: list[Any], frame: pd.DataFrame) -> pd.DataFrame:
    return frame[columns]


def _without_names(frame: pd.DataFrame) -> NDArray[Any]:
    return frame.to_numpy()


def _copy(frame: pd.DataFrame) -> pd.DataFrame:
    # A function may add or overwrite columns; that must not reach the audit's data.
    return frame.copy()
