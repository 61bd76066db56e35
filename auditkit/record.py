"""The parts of audit.json: what checks measure and what a policy finds."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from datetime import date
from typing import Any, Literal

import numpy as np

FORMAT = 1

Verdict = Literal["pass", "fail", "inconclusive"]
Severity = Literal["block", "warn"]
Slice = dict[str, str]


@dataclass(frozen=True)
class Measurement:
    """One number with its interval, or the reason why there is none.

    An end of the interval that is None is unbounded, so an exact value repeats itself in both.
    `judged` is False for a figure given only as context, such as the reference group's ratio to
    itself. `detail` holds whatever else a reader needs to check the figure. A `reason` beside a
    value says why its interval is wider than chance alone would make it, or is withheld.
    """

    measure: str
    slice: Slice = field(default_factory=dict)
    value: float | None = None
    low: float | None = None
    high: float | None = None
    n: int = 0
    reason: str | None = None
    judged: bool = True
    detail: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.value is not None and not math.isfinite(self.value):
            raise ValueError(f"{self.measure} {self.slice}: give None and a reason, not NaN")
        if self.value is None and not self.reason:
            raise ValueError(f"{self.measure} {self.slice}: an undefined value needs a reason")


@dataclass(frozen=True)
class Finding:
    """One rule's verdict on one slice. `waiver` is the waiver in force for it, if any.

    `rows_needed` is about how many rows, in place of `n`, would settle an inconclusive verdict.
    A finding that is `set_aside` is about a group under the policy's minimum size, and does not
    count towards the outcome.
    """

    rule: str
    measure: str
    slice: Slice
    verdict: Verdict
    severity: Severity
    value: float | None = None
    low: float | None = None
    high: float | None = None
    n: int = 0
    reason: str | None = None
    waiver: dict[str, Any] | None = None
    expired_waiver: dict[str, Any] | None = None
    estimate_meets: bool | None = None
    rows_needed: int | None = None
    set_aside: bool = False


def plain(value: Any) -> Any:
    """The value as strict JSON types. NaN and infinities become None."""
    if is_dataclass(value) and not isinstance(value, type):
        return {part.name: plain(getattr(value, part.name)) for part in fields(value)}
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, date):
        return value.isoformat()
    if value is None or isinstance(value, str | int):
        return value
    raise TypeError(f"{type(value).__name__} cannot be stored in the record")


def to_json(record: Mapping[str, Any]) -> bytes:
    return (json.dumps(record, indent=1, ensure_ascii=False, allow_nan=False) + "\n").encode()
