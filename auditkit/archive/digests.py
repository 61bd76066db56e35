"""SHA-256 digests. Records store them, so what goes into each must never change."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd


def of_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def of_file(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def of_json(value: Any) -> str:
    return of_bytes(json.dumps(value, sort_keys=True, separators=(",", ":")).encode())


def of_named(contents: Mapping[str, bytes]) -> str:
    return of_json({name: of_bytes(content) for name, content in contents.items()})


def of_columns(columns: Iterable[tuple[str, Any]]) -> str:
    """A digest of names and values that does not depend on how pandas stores them."""
    return of_json([[name, _of_column(pd.Series(values))] for name, values in columns])


def _of_column(values: pd.Series) -> str:
    if values.dtype.kind in "biuf":
        numbers = values.to_numpy(dtype=float, na_value=np.nan)
        if values.dtype.kind == "f" or not (np.abs(numbers) >= 2**53).any():
            # NaN has many bit patterns, and zero has two.
            settled = np.where(np.isnan(numbers), np.nan, numbers + 0.0)
            return of_bytes(settled.astype("<f8").tobytes())
    try:
        codes, distinct = pd.factorize(values)
    except TypeError:
        codes, distinct = pd.factorize(values.map(_hashable))
    return of_json([[str(value) for value in distinct], of_bytes(codes.astype("<i8").tobytes())])


def _hashable(cell: Any) -> str:
    # The text of a large array leaves out its middle.
    return repr(cell.tolist() if isinstance(cell, np.ndarray) else cell)
