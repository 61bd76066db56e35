"""The checks. Any module here that defines `CHECK` is one."""

import importlib
import pkgutil
from collections.abc import Collection
from dataclasses import replace
from functools import cache, partial

from auditkit.checks.base import Check, Context, Measure, Result
from auditkit.errors import NotMeasurable


@cache
def all_checks() -> tuple[Check, ...]:
    """Every check, in the order of the report."""
    found = pkgutil.walk_packages(__path__, f"{__name__}.")
    modules = [importlib.import_module(module.name) for module in found]
    checks = [module.CHECK for module in modules if hasattr(module, "CHECK")]
    return tuple(sorted(checks, key=lambda check: (check.order, check.name)))


@cache
def all_measures() -> dict[str, Measure]:
    """Checks for different kinds may serve one name. They differ in its wording alone."""
    measures: dict[str, Measure] = {}
    for check in all_checks():
        for measure in check.measures:
            if "tabular" in check.kinds or measure.name not in measures:
                measures[measure.name] = measure
    return measures


def checks_for(kind: str, asked: Collection[str]) -> list[Check]:
    """The checks that an audit of this kind lists, each measure served by at most one.

    Another kind's check appears only to refuse the `asked` measures that nothing else serves.
    """
    served = {m.name for check in all_checks() if kind in check.kinds for m in check.measures}
    unserved, listed = set(asked) - served, []
    for check in all_checks():
        if kind in check.kinds:
            listed.append(check)
        elif refused := tuple(m for m in check.measures if m.name in unserved):
            unserved -= {m.name for m in refused}
            listed.append(
                replace(check, measures=refused, run=partial(_refuse, kind), validate=None)
            )
    return listed


def _refuse(kind: str, context: Context) -> Result:
    raise NotMeasurable(f"This check does not apply to {kind} models.")
