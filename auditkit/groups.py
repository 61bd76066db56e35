"""Who belongs to which group."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from auditkit.errors import SettingError, suggest
from auditkit.inputs.settings.groups import GroupSettings
from auditkit.inputs.values import distinct_values, position, positions, spell

UNKNOWN = "(unknown)"
SEVERAL = "(more than one)"
MOST_GROUPS = 200


@dataclass(frozen=True)
class Grouping:
    """One group column. `codes` index `labels`; -1 is a row whose group is not known."""

    name: str
    labels: list[str]
    codes: NDArray[np.intp]
    declared_reference: int | None
    # The table's columns that it was built from.
    sources: list[str]

    def counts(self) -> NDArray[np.intp]:
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.labels))


def build_grouping(name: str, table: pd.DataFrame, settings: GroupSettings) -> Grouping:
    sources = list(settings.indicators.values()) if settings.indicators else [name]
    for source in sources:
        if source not in table:
            message = f"there is no column '{source}'. {suggest(source, table.columns)}"
            raise SettingError(message, ("groups", name))
    if settings.indicators:
        labels, codes = _from_indicators(name, table[sources], list(settings.indicators))
    elif settings.bands:
        labels, codes = _from_bands(name, table[name], settings.bands)
    else:
        labels, codes = _from_values(name, table[name])
    return Grouping(name, labels, codes, _reference(name, labels, settings), sources)


def _from_values(name: str, column: pd.Series) -> tuple[list[str], NDArray[np.intp]]:
    values = distinct_values(column)
    if len(values) > MOST_GROUPS:
        raise SettingError(
            f"'{name}' has {len(values):,} distinct values, and the limit is {MOST_GROUPS} "
            "groups. For a number, give 'bands'.",
            ("groups", name),
        )
    return [spell(value) for value in values], positions(column, values)


def _from_bands(
    name: str, column: pd.Series, edges: list[float]
) -> tuple[list[str], NDArray[np.intp]]:
    if not pd.api.types.is_numeric_dtype(column):
        raise SettingError(f"'{name}' is not numeric, so it has no bands.", ("groups", name))
    numbers = column.to_numpy(dtype=float, na_value=np.nan)
    inner = [f"{spell(low)} to under {spell(high)}" for low, high in pairwise(edges)]
    labels = [f"under {spell(edges[0])}", *inner, f"{spell(edges[-1])} and over"]
    return labels, np.where(np.isnan(numbers), -1, np.searchsorted(edges, numbers, side="right"))


def _from_indicators(
    name: str, columns: pd.DataFrame, labels: list[str]
) -> tuple[list[str], NDArray[np.intp]]:
    for source, column in columns.items():
        if ((positions(column, [0, 1]) < 0) & column.notna()).any():
            raise SettingError(f"'{source}' must hold only 0, 1 or blanks.", ("groups", name))
    marked = np.column_stack([positions(column, [1]) == 0 for _, column in columns.items()])
    marks = marked.sum(axis=1)
    codes = np.select([marks == 0, marks == 1], [-1, marked.argmax(axis=1)], len(labels))
    return ([*labels, SEVERAL] if (marks > 1).any() else labels), codes


def _reference(name: str, labels: list[str], settings: GroupSettings) -> int | None:
    if settings.reference is None:
        return None
    index = position(settings.reference, labels)
    if index < 0:
        hint = suggest(settings.reference, labels)
        message = f"'{name}' has no group '{settings.reference}'. {hint}"
        raise SettingError(message, ("groups", name, "reference"))
    return index
