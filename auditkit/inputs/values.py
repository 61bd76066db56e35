"""One spelling for each value, so that 1, 1.0 and "1" name the same outcome or group."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_BOOLEANS = {"true": "1", "false": "0"}


def spell(value: Any) -> str:
    """The value as a reader would write it."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def identity(value: Any) -> str:
    """Equal for values that differ only in type, case or surrounding spaces."""
    text = spell(value).strip().casefold()
    return _BOOLEANS.get(text, text)


def position(value: Any, options: Sequence[Any]) -> int:
    """Where the value stands among the options, or -1."""
    for spelling in (spell, identity):
        spelt = [spelling(option) for option in options]
        if spelling(value) in spelt:
            return spelt.index(spelling(value))
    return -1


def positions(values: Any, options: Sequence[Any]) -> NDArray[np.intp]:
    """`position` for a whole column. Missing values give -1."""
    codes, distinct = pd.factorize(pd.Series(values))
    return np.array([*(position(value, options) for value in distinct), -1], dtype=np.intp)[codes]


def distinct_values(values: Any) -> list[Any]:
    """The values present, sorted, as plain Python objects."""
    found = pd.Series(values).dropna().drop_duplicates().tolist()
    return sorted(found, key=lambda v: (1, 0, str(v)) if isinstance(v, str) else (0, v, ""))
