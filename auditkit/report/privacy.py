"""A record that says nothing about any single row."""

from collections.abc import Mapping
from typing import Any


def without_rows(record: Mapping[str, Any]) -> dict[str, Any]:
    """Checks keep all row-level content in `examples`, so emptying those is enough."""
    checks = [{**check, "examples": []} for check in record["checks"]]
    return {**record, "row_level": False, "checks": checks}
