"""Tables for spreadsheets."""

import re
from typing import Any

import pandas as pd

# Some spreadsheets trim leading space, and some read the full-width signs as formulas too.
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?([eE][+-]?\d+)?")


def to_csv(table: pd.DataFrame) -> bytes:
    """The table without its index. Text that a spreadsheet would run gets a leading apostrophe."""
    safe = table.rename(columns=_as_text)
    for index, dtype in enumerate(safe.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            cells = [_as_text(cell) for cell in safe.iloc[:, index]]
            safe.isetitem(index, pd.Series(cells, index=safe.index, dtype=object))
    return safe.to_csv(index=False, lineterminator="\n").encode(errors="replace")


def _as_text(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    text = f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell
    # A lone carriage return may be written unquoted, and would then start a row of its own.
    return re.sub(r"\r\n?", "\n", text)
