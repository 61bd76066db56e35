"""Matches a model's inputs to the data's columns by name, never by position."""

from collections.abc import Iterable
from typing import Any

from auditkit.errors import SettingError, suggest


def match_columns(names: list[str], columns: Iterable[Any]) -> list[Any]:
    """The data's column for each input, in the model's order."""
    available = list(columns)
    # LightGBM stores a name's spaces as underscores.
    by_name = {str(c).replace(" ", "_"): c for c in available} | {str(c): c for c in available}
    for name in names:
        if name not in by_name:
            message = f"the model needs a column '{name}'. {suggest(name, available)}"
            raise SettingError(message, ("model",))
    return [by_name[name] for name in names]
