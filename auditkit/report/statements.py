"""The outcome and the findings in plain sentences. They state facts, never legal conclusions."""

import math

from auditkit.report.view import Item, RuleView, View
from auditkit.report.wording import clip, counted, isolated, number, series

DISCLAIMER = (
    "This report states what was measured, on the data given, against the limits of one policy. "
    "It does not say whether the model meets any law."
)

_SENTENCES = {
    "fairness.favourable_rate": "{} get the favourable outcome",
    "fairness.false_adverse_rate": "{} of people whose true outcome was favourable get an "
    "adverse decision",
    "fairness.false_favourable_rate": "{} of people whose true outcome was adverse get the "
    "favourable decision",
    "performance.accuracy": "{} of decisions match the true outcome",
    "robustness.flip_rate": "{} of decisions can be reversed by a small change of the input",
}
_IMPACT_RATIO = "fairness.impact_ratio"


def headline(view: View) -> str:
    """The outcome, never without the words that qualify it."""
    words = view.record["outcome"].capitalize()
    if view.record["outcome"] == "pass":
        caveats = {
            "waivers": bool(view.findings_waived),
            "warnings": any(not r.blocking and r.unmet and not r.waived for r in view.rules),
        }
        if any(caveats.values()):
            words += f", with {series(word for word, applies in caveats.items() if applies)}"
    return words + (" (partial audit)" if view.record["partial"] else "")


def explanation(view: View) -> str:
    """Why the outcome is what it is."""
    blocking = [rule for rule in view.rules if rule.blocking]
    standings = [rule.standing for rule in blocking]
    clauses = [
        f"{count} {one if count == 1 else many}"
        for standing, one, many in (
            ("fail", "is not met", "are not met"),
            ("inconclusive", "could not be settled", "could not be settled"),
            ("waived", "did not pass but is waived", "did not pass but are waived"),
        )
        if (count := standings.count(standing))
    ]
    deciding = f"{len(blocking)} rules that decide the outcome"
    if not blocking:
        sentences = ["No rule judged here can fail an audit: each is only a warning."]
    elif len(blocking) == 1:
        state = clauses[0].removeprefix("1 ") if clauses else "is met"
        sentences = [f"The one rule that decides the outcome {state}."]
    elif clauses:
        sentences = [f"Of the {deciding}, {series(clauses)}."]
    else:
        sentences = [f"Each of the {deciding} is met."]
    if warned := sum(bool(r.unmet) and not r.blocking and not r.waived for r in view.rules):
        rules = counted(warned, "other rule" if blocking else "rule")
        sentences.append(f"{rules} {'raises' if warned == 1 else 'raise'} a warning.")
    if all(f["value"] is None and f["low"] is None for rule in view.rules for f in rule.findings):
        sentences.append("Nothing could be measured.")
    if aside := len(view.groups_set_aside):
        sentences.append(f"{counted(aside, 'group was', 'groups were')} too small to count.")
    if view.record["partial"]:
        total = counted(len(view.record["policy"]["rules"]), "rule")
        sentences.append(f"This audit is partial: it judged {len(view.rules)} of {total}.")
    return " ".join(sentences)


def statement(
    view: View, rule: RuleView, finding: Item | None = None, name_room: float = math.inf
) -> str:
    """What was found, by default in the rule's worst finding, and what the policy requires."""
    finding = finding or rule.worst
    where = series(
        f"{_name(key, name_room)} is {_name(value, name_room)}"
        for key, value in finding["slice"].items()
    )
    required, reason = f"The policy requires {rule.limit}", finding["reason"] or ""
    if finding["value"] is None and finding["verdict"] != "fail":
        return f"Not measured{f' where {where}' if where else ''}. {reason}".strip()
    fact = _fact(view, rule, finding, name_room)
    fact = f"Where {where}, {fact}" if where else fact[0].upper() + fact[1:]
    if finding["verdict"] == "inconclusive" and doubted_by_interval(rule, finding):
        return f"{fact}. {required}, and the true figure could be {rule.interval(finding)}."
    return f"{fact}. {required}. {reason}".strip()


def doubted_by_interval(rule: RuleView, finding: Item) -> bool:
    """Whether the finding has both ends of an interval, with a limit between them."""
    low, high = finding["low"], finding["high"]
    return None not in (low, high) and any(low <= bound <= high for bound in rule.bounds)


def others(rule: RuleView) -> str:
    """How the rule's other findings came out, if it has any."""
    aside = f"{counted(len(rule.set_aside), 'small group')} set aside." if rule.set_aside else ""
    if len(rule.findings) == 1:
        return aside
    verdicts = [finding["verdict"] for finding in rule.findings]
    parts = [
        f"{count:,} {one if count == 1 else many}"
        for verdict, one, many in (
            ("fail", "fails", "fail"),
            ("inconclusive", "is inconclusive", "are inconclusive"),
            ("pass", "passes", "pass"),
        )
        if (count := verdicts.count(verdict))
    ]
    waived = sum(bool(finding["waiver"]) for finding in rule.findings)
    excused = (
        f"; {waived:,} {'is' if waived == 1 else 'are'} waived"
        if waived and not rule.waived
        else ""
    )
    return f"Of {len(verdicts):,} results, {series(parts)}{excused}. {aside}".strip()


def needs_definition(rule: RuleView) -> bool:
    """Whether the statement uses the measure's name without saying what it means."""
    known = rule.rule["measure"] in (*_SENTENCES, _IMPACT_RATIO)
    return rule.worst["value"] is not None and not known


def _fact(view: View, rule: RuleView, finding: Item, name_room: float) -> str:
    value = rule.interval(finding) if finding["value"] is None else rule.value(finding)
    measure = finding["measure"]
    if measure in _SENTENCES:
        return _SENTENCES[measure].format(value)
    reference = (view.one(measure, finding["slice"]) or {}).get("detail", {}).get("reference")
    named = _name(reference, name_room) if isinstance(reference, str) else None
    if measure != _IMPACT_RATIO:
        return f"“{rule.measure['title']}” is {value}" + (f" against {named}" if named else "")
    rates = {
        " × ".join(m["slice"].values()): number(m["value"], "share")
        for m in view.by("fairness.favourable_rate", *finding["slice"])
    }
    own = " × ".join(finding["slice"].values())
    if not named or not {own, reference} <= rates.keys():
        return f"the favourable outcome is given {value} times as often as in the reference group"
    return (
        f"{rates[own]} get the favourable outcome, against {rates[reference]} for {named}: "
        f"a ratio of {value}"
    )


def _name(text: str, room: float) -> str:
    return isolated(clip(text, room))
