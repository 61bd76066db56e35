"""Outcomes and errors by group."""

from typing import Any

from auditkit import stats
from auditkit.checks.base import Check, Context, Measure, Result
from auditkit.checks.rates import rates
from auditkit.errors import NotMeasurable
from auditkit.groups import Grouping
from auditkit.record import Measurement

# Smaller groups are too noisy to be chosen as the yardstick for the others.
SMALLEST_REFERENCE = 30

FAVOURABLE_RATE = Measure(
    "fairness.favourable_rate",
    "Favourable rate",
    "The share of a group that is given the favourable outcome.",
    "share",
    "higher",
    "groups",
)
IMPACT_RATIO = Measure(
    "fairness.impact_ratio",
    "Impact ratio",
    "A group's favourable rate divided by the reference group's.",
    "ratio",
    "higher",
    "groups",
)
FALSE_ADVERSE = Measure(
    "fairness.false_adverse_rate",
    "False adverse rate",
    "Among people whose true outcome was favourable, the share given an adverse decision.",
    "share",
    "lower",
    "groups",
)
FALSE_FAVOURABLE = Measure(
    "fairness.false_favourable_rate",
    "False favourable rate",
    "Among people whose true outcome was adverse, the share given the favourable decision.",
    "share",
    "lower",
    "groups",
)


def run(context: Context) -> Result:
    subject = context.subject
    if not subject.groups:
        raise NotMeasurable("No group column was declared.")
    found = rates(context, FAVOURABLE_RATE.name, subject.favoured)
    columns = []
    for grouping in subject.groups.values():
        own = [m for m in found if m.measure == FAVOURABLE_RATE.name and grouping.name in m.slice]
        ratios, summary = _impact_ratios(grouping, own, context.confidence)
        found += ratios
        columns.append(summary)
    return Result(found + _error_rates(context), {"columns": columns})


def _error_rates(context: Context) -> list[Measurement]:
    subject = context.subject
    if subject.labels is None:
        reason = "This needs the true outcomes, and no label was given."
        return [Measurement(m.name, reason=reason) for m in (FALSE_ADVERSE, FALSE_FAVOURABLE)]
    deserving = subject.labels == subject.favourable
    return rates(
        context,
        FALSE_ADVERSE.name,
        ~subject.favoured,
        among=deserving,
        if_empty="Nobody in this group had the favourable true outcome.",
    ) + rates(
        context,
        FALSE_FAVOURABLE.name,
        subject.favoured,
        among=~deserving & (subject.labels >= 0),
        if_empty="Nobody in this group had an adverse true outcome.",
    )


def _impact_ratios(
    grouping: Grouping, group_rates: list[Measurement], confidence: float
) -> tuple[list[Measurement], dict[str, Any]]:
    name = grouping.name
    known = [m for m in group_rates if m.judged and m.value is not None]
    declared = grouping.declared_reference is not None
    if grouping.declared_reference is not None:
        rivals = [m for m in known if m.slice[name] == grouping.labels[grouping.declared_reference]]
    else:
        rivals = [m for m in known if m.n >= SMALLEST_REFERENCE] or known
    reference = max(rivals, key=lambda m: (m.value, m.n), default=None)
    summary = {"name": name, "reference": reference and reference.slice[name], "declared": declared}
    # Any rival could truly be the most favoured, so each ordered pair is a comparison.
    level = stats.adjusted(confidence, len(rivals) * (len(known) - 1))
    ratios = []
    for own in group_rates:
        if len(known) < 2:
            reason = "There is no second group to compare with."
        elif reference is None or not reference.value:
            reason = "Nobody in the reference group was given the favourable outcome."
        elif own.value is None:
            reason = own.reason or ""
        else:
            others = [rival for rival in rivals if rival is not own]
            bounds = [_bounds(own, rival, level) for rival in others]
            bounds += [(1.0, 1.0)] * (len(others) < len(rivals))
            low, high = min(b[0] for b in bounds), min(b[1] for b in bounds)
            value, judged = own.value / reference.value, own.judged and own is not reference
            ratios.append(
                Measurement(IMPACT_RATIO.name, own.slice, value, low, high, own.n, judged=judged)
            )
            continue
        ratios.append(
            Measurement(IMPACT_RATIO.name, own.slice, n=own.n, reason=reason, judged=own.judged)
        )
    return ratios, summary


def _bounds(own: Measurement, base: Measurement, level: float) -> tuple[float, float]:
    sizes = own.detail["effective_n"], base.detail["effective_n"]
    return stats.ratio_interval(own.value or 0.0, sizes[0], base.value or 0.0, sizes[1], level)


CHECK = Check(
    "fairness",
    "Outcomes by group",
    10,
    (FAVOURABLE_RATE, IMPACT_RATIO, FALSE_ADVERSE, FALSE_FAVOURABLE),
    run,
)
