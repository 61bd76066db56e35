"""Reads a policy, follows `extends`, and checks its names before any long work."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from auditkit import bundled
from auditkit.checks import all_measures
from auditkit.checks.base import Request
from auditkit.errors import AuditError, SettingError, suggest
from auditkit.explainers.attribution import METHODS
from auditkit.inputs.document import Document, read_document
from auditkit.policy.schema import PolicyFile, Rule, Waiver

DEFAULT_EXPLAINERS = ("lime",)


@dataclass(frozen=True)
class Policy:
    """A policy with everything that it extends folded in."""

    name: str = "Policy"
    confidence: float = 0.95
    rules: dict[str, Rule] = field(default_factory=dict)
    waivers: list[Waiver] = field(default_factory=list)
    # The file that each rule came from, for messages.
    origins: dict[str, Document] = field(default_factory=dict)

    def restricted_to(self, only: Sequence[str]) -> "Policy":
        for name in only:
            if name not in self.rules:
                raise AuditError(f"The policy has no rule '{name}'. {suggest(name, self.rules)}")
        return replace(self, rules={name: r for name, r in self.rules.items() if name in only})

    def check_groups(self, declared: Collection[str]) -> None:
        for name, rule in self.rules.items():
            for index, column in enumerate(rule.for_each or []):
                if column not in declared:
                    raise self.origins[name].error(
                        ("rules", name, "for_each", index),
                        f"'{column}' is not a declared group column. {suggest(column, declared)}",
                    )

    def request(self) -> Request:
        measures: dict[str, tuple[str, ...]] = {}
        for rule in self.rules.values():
            named = (*measures.get(rule.measure, ()), *explainers_of(rule))
            measures[rule.measure] = tuple(dict.fromkeys(named))
        columns = [(column,) for rule in self.rules.values() for column in rule.for_each or []]
        return Request(measures, tuple(dict.fromkeys(columns)))

    def to_dict(self) -> dict[str, Any]:
        """The resolved policy, in the form of a policy file."""
        file = PolicyFile(
            name=self.name, confidence=self.confidence, rules=self.rules, waivers=self.waivers
        )
        return file.model_dump(mode="json", exclude_none=True)


def explainers_of(rule: Rule) -> tuple[str, ...]:
    if not all_measures()[rule.measure].per_explainer:
        return ()
    return tuple(rule.explainers or DEFAULT_EXPLAINERS)


def load_policy(
    source: str | Path | Mapping[str, Any], *, folder: Path = Path(), key: str = "policy"
) -> Policy:
    """`source` is a bundled name, a path from `folder`, or the contents of a policy file."""
    if isinstance(source, Mapping):
        document, seen = Document("policy", source), []
    else:
        path = _locate(str(source), folder, key)
        document, seen = read_document(path), [path.resolve()]
    policy = _resolve(document, seen)
    if not policy.rules:
        raise document.error(("rules",), "the policy has no rules, so it could judge nothing.")
    return policy


def _locate(source: str, folder: Path, key: str) -> Path:
    names = {path.stem: path for path in sorted(bundled.POLICIES.glob("*.yaml"))}
    if source in names:
        return names[source]
    if (folder / source).is_file():
        return folder / source
    nearby = [*names, *(path.name for path in sorted(folder.glob("*.y*ml")))]
    message = f"'{source}' is neither a file nor a bundled policy. {suggest(source, nearby)}"
    raise SettingError(message, (key,))


def _resolve(document: Document, seen: list[Path]) -> Policy:
    file = document.parse(PolicyFile)
    parent = Policy()
    if file.extends:
        with document.locating():
            path = _locate(file.extends, document.folder, "extends")
        if path.resolve() in seen:
            raise document.error(("extends",), f"'{file.extends}' leads back to this policy.")
        parent = _resolve(read_document(path), [*seen, path.resolve()])
    for name, rule in file.rules.items():
        _check_rule(document, name, rule)
    rules = parent.rules | file.rules
    for index, waiver in enumerate(file.waivers):
        if waiver.rule not in rules:
            message = f"there is no rule '{waiver.rule}' to waive. {suggest(waiver.rule, rules)}"
            raise document.error(("waivers", index, "rule"), message)
    # A waiver was granted for the rule as it stood; it does not carry over to a replacement.
    inherited = [waiver for waiver in parent.waivers if waiver.rule not in file.rules]
    return Policy(
        file.name or Path(document.name).stem,
        file.confidence or parent.confidence,
        rules,
        inherited + file.waivers,
        parent.origins | dict.fromkeys(file.rules, document),
    )


def _check_rule(document: Document, name: str, rule: Rule) -> None:
    def error(key: str, message: str) -> AuditError:
        return document.error(("rules", name, key), message)

    measure = all_measures().get(rule.measure)
    if measure is None:
        hint = suggest(rule.measure, all_measures())
        raise error("measure", f"unknown measure '{rule.measure}'. {hint}")
    if rule.for_each and measure.scope == "all":
        raise error("for_each", f"'{measure.name}' is not measured by group.")
    if rule.explainers and not measure.per_explainer:
        raise error("explainers", f"'{measure.name}' is not a measure of an explainer.")
    for explainer in rule.explainers or []:
        if explainer not in METHODS:
            hint = suggest(explainer, METHODS)
            raise error("explainers", f"unknown explainer '{explainer}'. {hint}")
    for key, limit in (("at_least", rule.at_least), ("at_most", rule.at_most)):
        if measure.unit == "share" and limit is not None and not 0 <= limit <= 1:
            raise error(key, f"'{measure.name}' is a share, so its limit lies between 0 and 1.")
