"""LightGBM models, fed the exact matrix that they were trained to read."""

import sys
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from auditkit.errors import AuditError, listing
from auditkit.inputs.values import distinct_values, positions
from auditkit.models.base import Model, as_class_columns
from auditkit.models.columns import match_columns


@dataclass(frozen=True)
class MatrixEncoder:
    """Turns a frame into the booster's input: its column order and its own category codes."""

    columns: list[Any]
    categories: dict[Any, list[Any]]

    def __call__(self, frame: pd.DataFrame) -> NDArray[np.float64]:
        return np.column_stack([self.encode(name, frame[name]) for name in self.columns])

    def encode(self, name: Any, values: pd.Series) -> NDArray[np.float64]:
        if name not in self.categories:
            return values.to_numpy(dtype=float, na_value=np.nan)
        codes = positions(values, self.categories[name])
        return np.where(codes < 0, np.nan, codes)


def booster_of(native: Any) -> Any:
    lightgbm = sys.modules.get("lightgbm")
    if lightgbm is None:
        return None
    if isinstance(native, lightgbm.LGBMModel):
        return native.booster_ if native.__sklearn_is_fitted__() else None
    return native if isinstance(native, lightgbm.Booster) else None


def feature_names(booster: Any) -> list[str] | None:
    names = booster.feature_name()
    return None if names == [f"Column_{i}" for i in range(len(names))] else names


def adapt(native: Any, X: pd.DataFrame) -> Model:
    booster = booster_of(native)
    names = feature_names(booster)
    if names is None and X.shape[1] != booster.num_feature():
        raise AuditError(
            f"The model has {booster.num_feature()} unnamed inputs and the data {X.shape[1]} "
            "features. List the inputs, in order, under 'data.features'."
        )
    columns = match_columns(names, X.columns) if names else list(X.columns)
    encoder = MatrixEncoder(columns, _categories(booster, X[columns]))
    count = max(booster.num_model_per_iteration(), 2)
    classes = np.asarray(getattr(native, "classes_", range(count))).tolist()
    description = f"LightGBM, {booster.num_trees()} trees"
    return Model(description, classes, partial(_predict, booster), encoder, native)


def _predict(booster: Any, matrix: NDArray[np.float64]) -> NDArray[np.float64]:
    return as_class_columns(booster.predict(matrix))


def _categories(booster: Any, X: pd.DataFrame) -> dict[Any, list[Any]]:
    """The booster stores its category lists in column order, but not whose they are."""
    lists = booster.pandas_categorical or []
    declared = booster.params.get("categorical_column", booster.params.get("categorical_feature"))
    indices = declared if isinstance(declared, list) else []
    textual = [name for name in X if not pd.api.types.is_numeric_dtype(X[name])]
    marked = [name for i, name in enumerate(X) if name in textual or i in indices]
    owners = next((names for names in (marked, textual) if len(names) == len(lists)), None)
    if owners is None:
        raise AuditError(
            f"The model has {len(lists)} categorical inputs, but {len(marked)} columns hold "
            f"categories or text ({listing(marked)})."
        )
    for name, categories in zip(owners, lists, strict=True):
        if (positions(distinct_values(X[name]), categories) < 0).all():
            raise AuditError(
                f"No value of '{name}' is among the model's categories: {listing(categories)}."
            )
    return dict(zip(owners, lists, strict=True))
