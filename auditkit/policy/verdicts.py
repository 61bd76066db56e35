"""From measurements to findings, and from findings to the audit's outcome."""

import math
from collections.abc import Collection, Iterator, Sequence
from datetime import date

from auditkit.checks import all_measures
from auditkit.policy.loading import Policy, explainers_of
from auditkit.policy.schema import Rule, Waiver
from auditkit.record import Finding, Measurement, Verdict


def judge(
    policy: Policy, measurements: Sequence[Measurement], groups: Collection[str], today: date
) -> list[Finding]:
    """At least one finding for every rule: a rule with nothing to judge is inconclusive."""
    findings = []
    for name, rule in policy.rules.items():
        waivers = [w for w in policy.waivers if w.rule == name and today <= w.expires]
        for m in _selected(rule, measurements, groups):
            verdict, reason = _verdict(rule, m)
            waiver = None if verdict == "pass" else _covering(waivers, m)
            findings.append(
                Finding(
                    *(name, rule.measure, m.slice, verdict, rule.severity),
                    *(m.value, m.low, m.high, m.n, reason),
                    waiver.model_dump(mode="json", exclude_none=True) if waiver else None,
                )
            )
    return findings


def outcome(findings: Sequence[Finding]) -> Verdict:
    blocking = {f.verdict for f in findings if f.severity == "block" and not f.waiver}
    if "fail" in blocking:
        return "fail"
    # Warnings and waivers alone cannot make a pass out of an audit that measured nothing.
    if "inconclusive" in blocking or all(f.value is None for f in findings):
        return "inconclusive"
    return "pass"


def _selected(
    rule: Rule, measurements: Sequence[Measurement], groups: Collection[str]
) -> Iterator[Measurement]:
    scope = all_measures()[rule.measure].scope
    columns = rule.for_each or (list(groups) if scope == "groups" else [])
    own = [m for m in measurements if m.measure == rule.measure]
    for explainer in explainers_of(rule) or [None]:
        tag = {"explainer": explainer} if explainer else {}
        pool = [m for m in own if tag.items() <= m.slice.items()]
        for keys in [{column} for column in columns] or [set()]:
            found = [
                m for m in pool if m.judged and (scope == "all" or set(m.slice) - set(tag) == keys)
            ]
            if scope == "groups" and not keys:
                found = []
            yield from found or [
                Measurement(rule.measure, tag, reason=_why_none(pool or own, keys))
            ]


def _why_none(measurements: Sequence[Measurement], columns: set[str]) -> str:
    general = [m.reason for m in measurements if m.reason and set(m.slice) <= {"explainer"}]
    if general:
        return general[0]
    if columns:
        return f"No group of {' × '.join(sorted(columns))} could be measured."
    return "Nothing was measured for this rule."


def _verdict(rule: Rule, m: Measurement) -> tuple[Verdict, str | None]:
    if m.value is None:
        return "inconclusive", m.reason
    low, high = (m.value, m.value) if rule.judge_on == "estimate" else (m.low, m.high)
    low, high = _bound(low, -math.inf), _bound(high, math.inf)
    least, most = _bound(rule.at_least, -math.inf), _bound(rule.at_most, math.inf)
    if least <= low and high <= most:
        return "pass", None
    if high < least or low > most:
        return "fail", None
    side = "meets" if least <= m.value <= most else "misses"
    return "inconclusive", f"The estimate {side} the limit, but its interval lies on both sides."


def _bound(value: float | None, otherwise: float) -> float:
    return otherwise if value is None or math.isnan(value) else value


def _covering(waivers: Sequence[Waiver], m: Measurement) -> Waiver | None:
    return next((w for w in waivers if (w.slice or {}).items() <= m.slice.items()), None)
