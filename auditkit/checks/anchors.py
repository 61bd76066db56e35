"""The rules that fix the model's decisions, and how much of the model a few of them show."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from auditkit.attacks.proof import prove_anchor
from auditkit.checks import anchor_summary
from auditkit.checks.base import Check, Context, Measure, Result
from auditkit.checks.lime import shared_lime
from auditkit.checks.rates import rates
from auditkit.explainers.anchors.dataset import RISK, search_dataset
from auditkit.explainers.anchors.result import Anchor, Anchors
from auditkit.explainers.simulated_user import follow_rules
from auditkit.inputs.values import spell

_HELD_BACK_SHARE = 0.25
_MOST_HELD_BACK = 20_000

CERTIFIED = Measure(
    "anchors.certified_share",
    "Rows with an anchor",
    "The share of rows whose decision is explained by a rule with a certified precision.",
    "share",
    "higher",
    "either",
)
COVERAGE = Measure(
    "anchors.pick_coverage",
    "Coverage of the picked rules",
    "The share of held-back rows to which one of the picked rules applies.",
    "share",
    "higher",
    "either",
)
PRECISION = Measure(
    "anchors.pick_precision",
    "Precision of the picked rules",
    "Among held-back rows that the picked rules cover, the share on which they match the model.",
    "share",
    "higher",
    "either",
)


def held_back(context: Context) -> NDArray[np.intp]:
    """Rows kept from shaping and picking rules, since a pick flatters the rows that it saw."""
    size = min(int(len(context.subject) * _HELD_BACK_SHARE), _MOST_HELD_BACK)
    return context.sample_rows(size, "held back from the pick")


def shared_anchors(context: Context) -> Anchors:
    def search() -> Anchors:
        subject, settings = context.subject, context.settings.anchors
        rows = context.sample_rows(settings.rows, "explained")
        fitted = np.setdiff1d(np.arange(len(subject)), held_back(context))
        return search_dataset(
            subject, rows, settings.precision, context.seed, context.workers, fitted
        )

    return context.shared("anchors", search)


def run(context: Context) -> Result:
    subject, settings = context.subject, context.settings.anchors
    anchors = shared_anchors(context)
    picked = anchors.pick(settings.pick)
    matches = [anchor.matches(subject.X) for anchor in picked]
    classes = [subject.classes.index(anchor.prediction) for anchor in picked]
    guesses = follow_rules(matches, classes, len(subject))
    # A rule is bound to hold on the row from which it was grown.
    tested = np.setdiff1d(held_back(context), [anchor.position for anchor in picked])
    covered, right = guesses[tested] >= 0, guesses[tested] == subject.predicted[tested]
    certified = np.array([anchor.certified for anchor in anchors])
    uncovered = "The picked rules cover none of these rows."
    measurements = [
        *rates(context, CERTIFIED.name, certified, rows=anchors.rows),
        *rates(context, COVERAGE.name, covered, rows=tested),
        *rates(context, PRECISION.name, right, rows=tested, among=covered, if_empty=uncovered),
    ]
    details = {
        "rows": len(anchors),
        "without_anchor": int((~certified).sum()),
        "held_back": len(tested),
        "precision": settings.precision,
        "confidence": 1 - RISK,
        "compiled": anchors.fallback is None,
        "rules": [describe_rule(context, anchor) for anchor in picked],
        "conflicts": anchor_summary.conflicts(subject, matches, classes),
        "uncovered": anchor_summary.uncovered_rows(subject, guesses < 0),
        "curves": anchor_summary.coverage_curves(
            context, anchors, picked, shared_lime(context), tested
        ),
    }
    return Result(measurements, details)


def describe_rule(context: Context, anchor: Anchor) -> dict[str, Any]:
    return {
        "rule": str(anchor),
        "conditions": [predicate.in_words() for predicate in anchor.predicates],
        "prediction": spell(anchor.prediction),
        "precision": anchor.precision,
        "precision_bound": anchor.precision_bound,
        "real_precision": anchor.real_precision,
        "coverage": anchor.coverage,
        "support": anchor.support,
        "proof": prove_anchor(context.subject, anchor),
    }


CHECK = Check("anchors", "Patterns in the decisions", 40, (CERTIFIED, COVERAGE, PRECISION), run)
