"""What every benchmark dataset gives."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd


@dataclass(frozen=True)
class Dataset:
    """`X` is all numbers and `y` is 0 or 1. `truth` holds each row's true weights, where known."""

    title: str
    X: pd.DataFrame
    y: pd.Series
    favourable: int
    groups: pd.DataFrame
    batch_size: int
    group_settings: dict[str, Any] = field(default_factory=dict)
    truth: pd.DataFrame | None = None
