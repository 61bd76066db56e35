"""Each waiver of the policy, and what it did on the day of the audit."""

from dataclasses import dataclass
from typing import Literal

from auditkit.report.view import Item, View


@dataclass(frozen=True)
class WaiverView:
    waiver: Item
    title: str
    status: Literal["applied", "expired", "unused"]


def waivers_of(view: View) -> list[WaiverView]:
    record = view.record
    used = [finding["waiver"] for finding in view.findings_waived]
    titles = {rule.name: rule.title for rule in view.rules}
    found = [
        WaiverView(
            waiver, titles.get(waiver["rule"], waiver["rule"]), _status(waiver, used, record)
        )
        for waiver in record["policy"].get("waivers", [])
    ]
    return sorted(found, key=lambda item: item.status)


def _status(
    waiver: Item, used: list[Item], record: Item
) -> Literal["applied", "expired", "unused"]:
    if waiver in used:
        return "applied"
    # ISO dates sort as text. The audit's date counts, not the day of rendering.
    return "expired" if waiver["expires"] < record["created"][:10] else "unused"
