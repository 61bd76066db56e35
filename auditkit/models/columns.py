"""Matches a model's inputs to the data's columns by name."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from auditkit.errors import SettingError, listing, suggest
from auditkit.inputs.values import name_key


def match_columns(names: list[str], columns: Iterable[Any]) -> list[Any]:
    """The data's column for each input, in the model's order."""
    exact = {str(column): column for column in columns}
    # Among other things, LightGBM stores a name's spaces as underscores.
    alike: dict[str, list[Any]] = {}
    for text in exact.keys() - set(names):
        alike.setdefault(name_key(text), []).append(exact[text])
    matched = []
    for name in names:
        found = [exact[name]] if name in exact else alike.pop(name_key(name), [])
        if len(found) != 1:
            rivals = f"It could be any of {listing(sorted(found))}: rename one."
            hint = rivals if found else suggest(name, exact)
            raise SettingError(f"the model needs a column '{name}'. {hint}", ("model",))
        matched += found
    return matched


def input_columns(names: list[str] | None, count: int | None, X: pd.DataFrame) -> list[Any]:
    """By name where the model has names. Otherwise its `count` inputs are X's columns, in order."""
    if names:
        return match_columns(names, X.columns)
    if count is not None and count != X.shape[1]:
        raise SettingError(
            f"the model has {count} unnamed inputs, but {X.shape[1]} features were given. "
            "Give exactly its inputs, in its order.",
            ("data", "features"),
        )
    return list(X.columns)
