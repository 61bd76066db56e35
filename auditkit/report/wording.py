"""How numbers, slices and limits are written, the same in every output."""

from collections.abc import Mapping
from typing import Any

NO_VALUE = "–"


def number(value: float | None, unit: str = "number", digits: int | None = None) -> str:
    if value is None:
        return NO_VALUE
    if unit == "count":
        return f"{value:,.0f}"
    if unit == "share":
        return _apart_from_ends(100 * value, 1 if digits is None else digits, (0, 100)) + "%"
    if value and not 1e-3 <= abs(value) < 1e6:
        return f"{value:.2e}"
    return f"{value:,.{3 if digits is None else digits}f}"


def _apart_from_ends(value: float, digits: int, ends: tuple[float, ...]) -> str:
    """Add digits until a value no longer reads as one that it is not, such as 100%."""
    while digits < 6 and round(value, digits) in ends and round(value, 9) not in ends:
        digits += 1
    return f"{value:.{digits}f}"


def interval(item: Mapping[str, Any], unit: str = "number") -> str:
    low, high = item["low"], item["high"]
    if low is None and high is None:
        return NO_VALUE
    if low is None or high is None:
        return f"up to {number(high, unit)}" if low is None else f"{number(low, unit)} or more"
    return "exact" if low == high else f"{number(low, unit)} to {number(high, unit)}"


def limit(rule: Mapping[str, Any], unit: str) -> str:
    def exact(value: float) -> str:
        return f"{100 * value:.10g}%" if unit == "share" else f"{value:.10g}"

    words = {"at_least": "at least", "at_most": "at most"}
    return " and ".join(f"{word} {exact(rule[key])}" for key, word in words.items() if key in rule)


def slice_text(where: Mapping[str, str]) -> str:
    return ", ".join(f"{key}: {value}" for key, value in where.items()) or "All rows"
