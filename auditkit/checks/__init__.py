"""The checks. Any module here that defines `CHECK` is one."""

import importlib
import pkgutil
from functools import cache

from auditkit.checks.base import Check, Measure


@cache
def all_checks() -> tuple[Check, ...]:
    """Every check, in the order of the report."""
    found = pkgutil.walk_packages(__path__, f"{__name__}.")
    modules = [importlib.import_module(module.name) for module in found]
    checks = [module.CHECK for module in modules if hasattr(module, "CHECK")]
    return tuple(sorted(checks, key=lambda check: (check.order, check.name)))


@cache
def all_measures() -> dict[str, Measure]:
    return {measure.name: measure for check in all_checks() for measure in check.measures}
