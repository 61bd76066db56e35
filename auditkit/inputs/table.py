"""Reads the data file."""

from dataclasses import dataclass, field

import pandas as pd

from auditkit.errors import SettingError
from auditkit.inputs.audit_file import DataSection


@dataclass(frozen=True)
class Table:
    """The rows, and each decision taken in reading them, worded for the report."""

    frame: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    excluded_rows: int = 0


def read_table(data: DataSection) -> Table:
    try:
        frame = pd.read_csv(
            data.path,
            keep_default_na=False,
            na_values=[""],
            dtype={data.id: str} if data.id else None,
            float_precision="round_trip",
            low_memory=False,
        )
    except (OSError, ValueError) as problem:
        raise SettingError(f"cannot read {data.path}: {problem}", ("data", "path")) from problem
    return Table(frame)
