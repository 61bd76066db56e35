"""Questions that templates and the terminal ask of a record."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from auditkit.report import wording

_WORST_FIRST = ("fail", "inconclusive", "pass")


@dataclass(frozen=True)
class RuleView:
    name: str
    title: str
    rule: Mapping[str, Any]
    measure: Mapping[str, Any]
    findings: list[Mapping[str, Any]]

    @property
    def verdict(self) -> str:
        return self.findings[0]["verdict"]

    @property
    def limit(self) -> str:
        return wording.limit(self.rule, self.measure["unit"])

    @property
    def waived(self) -> bool:
        unmet = [finding for finding in self.findings if finding["verdict"] != "pass"]
        return bool(unmet) and all(finding["waiver"] for finding in unmet)


class View:
    def __init__(self, record: Mapping[str, Any]) -> None:
        self.record = record
        rules = [
            self._rule(name, rule)
            for name, rule in record["policy"]["rules"].items()
            if name not in record["rules_skipped"]
        ]
        self.rules = sorted(
            rules, key=lambda r: (_WORST_FIRST.index(r.verdict), r.rule["severity"] != "block")
        )

    def _rule(self, name: str, rule: Mapping[str, Any]) -> RuleView:
        measure = self.record["measures"][rule["measure"]]
        direction = 1 if "at_least" in rule else -1
        findings = sorted(
            (finding for finding in self.record["findings"] if finding["rule"] == name),
            key=lambda f: (_WORST_FIRST.index(f["verdict"]), direction * (f["value"] or 0)),
        )
        return RuleView(name, rule.get("title", measure["title"]), rule, measure, findings)

    def by(self, measure: str, *keys: str) -> list[Mapping[str, Any]]:
        """The measurements whose slice has exactly these keys."""
        return [
            m
            for m in self.record["measurements"]
            if m["measure"] == measure and set(m["slice"]) == set(keys)
        ]

    def all(self, measure: str) -> list[Mapping[str, Any]]:
        return [m for m in self.record["measurements"] if m["measure"] == measure]

    def one(self, measure: str, where: Mapping[str, str] | None = None) -> Mapping[str, Any] | None:
        return next((m for m in self.all(measure) if m["slice"] == (where or {})), None)

    def unit(self, measure: str) -> str:
        return self.record["measures"][measure]["unit"]

    def limits(self, measure: str) -> list[float]:
        """The limits that the policy sets on a measure, to be drawn on its charts."""
        rules = [view.rule for view in self.rules if view.rule["measure"] == measure]
        return sorted({r[key] for r in rules for key in ("at_least", "at_most") if key in r})

    def outcome_text(self, outcome: str) -> str:
        """A class, with what it means for the person."""
        favourable = self.record["subject"]["favourable"]
        if favourable is None:
            return outcome
        return f"{'favourable' if outcome == favourable else 'adverse'} ({outcome})"
