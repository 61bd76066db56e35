"""A share of rows, with its interval, for the whole data and for each group."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from auditkit import stats
from auditkit.checks.base import Context
from auditkit.groups import UNKNOWN
from auditkit.record import Measurement, Slice

Mask = NDArray[np.bool_]


def slices(context: Context, rows: NDArray[np.intp]) -> Iterator[tuple[Slice, Mask, float, bool]]:
    """Each slice, which of the rows are in it, its confidence level and whether rules judge it.

    The level is raised so that the intervals of a column's groups hold all at once.
    """
    yield {}, np.ones(len(rows), dtype=bool), context.confidence, True
    for name, grouping in context.subject.groups.items():
        codes = grouping.codes[rows]
        level = stats.adjusted(context.confidence, len(grouping.labels))
        for code in np.flatnonzero(grouping.counts()):
            yield {name: grouping.labels[code]}, codes == code, level, True
        if (codes < 0).any():
            yield {name: UNKNOWN}, codes < 0, level, False


def rates(
    context: Context,
    measure: str,
    hits: Mask,
    *,
    rows: NDArray[np.intp] | None = None,
    among: Mask | None = None,
    if_empty: str = "No row of this group was measured.",
) -> list[Measurement]:
    """The weighted share of `hits` within `among`. Both masks run over `rows` (default: all)."""
    rows = np.arange(len(context.subject)) if rows is None else rows
    weights = context.subject.weights[rows]
    counted = weights > 0 if among is None else among & (weights > 0)
    found = []
    for where, members, level, judged in slices(context, rows):
        chosen = members & counted
        if not chosen.any():
            found.append(Measurement(measure, where, reason=if_empty, judged=judged))
            continue
        rate = float(np.average(hits[chosen], weights=weights[chosen]))
        size = stats.effective_size(weights[chosen])
        low, high = stats.rate_interval(rate, size, level)
        detail = {"count": int(hits[chosen].sum()), "effective_n": size}
        n = int(chosen.sum())
        found.append(Measurement(measure, where, rate, low, high, n, judged=judged, detail=detail))
    return found
