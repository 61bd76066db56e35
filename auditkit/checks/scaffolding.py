"""A model that shows explainers another face than it shows real applicants."""

from typing import Any

import numpy as np

from auditkit import stats
from auditkit.attacks.scaffolding import ROWS, Evidence, Signs, gather
from auditkit.checks.base import Check, Context, Measure, Result
from auditkit.record import Measurement

# Below this agreement beyond chance, the surrogate has not learned the real decisions at all.
_LEAST_SKILL = 0.05

SCAFFOLDING = Measure(
    "manipulation.scaffolding",
    "Scaffolding score",
    "How much of the model's behaviour on real rows disappears on the made-up rows that "
    "explanation tools send it, from 0 (none) to 1 (all).",
    "number",
    "lower",
)


def run(context: Context) -> Result:
    context.subject.require_model()
    rows = context.sample_rows(ROWS, "scaffolding")
    evidence = gather(context.subject, rows, context.stream("scaffolding"))
    worst = max(evidence.signs, key=lambda signs: evidence.score(signs)[0])
    features = _features(context, evidence, worst)
    hidden = next((item["feature"] for item in features if item["hidden"]), None)
    details = {
        "rows": evidence.rows,
        "agreement": evidence.agreement,
        "worst": worst.kind,
        "probes": [
            {
                "kind": signs.kind,
                "agreement": signs.agreement,
                "score": evidence.score(signs)[0],
                "restricted": signs.restricted,
            }
            for signs in evidence.signs
        ],
        "features": features,
        "hidden": hidden,
    }
    return Result([_measure(context, evidence, hidden)], details)


def _measure(context: Context, evidence: Evidence, hidden: str | None) -> Measurement:
    scores = np.array([evidence.score(signs) for signs in evidence.signs])
    value, resamples = scores[:, 0].max(), scores[:, 1:]
    tail = (1 - context.confidence) / 2
    # Any one kind of probe can accuse, so the lower end is adjusted for their number.
    low_tail = (1 - stats.adjusted(context.confidence, len(scores))) / 2
    low = min(np.quantile(resamples, low_tail, axis=1).max(), value)
    high = max(np.quantile(resamples, 1 - tail, axis=1).max(), value)
    # Resampling cannot show an event that never occurred, so allow for the rate that could hide.
    high = max(high, stats.rate_interval(0, evidence.rarer, context.confidence)[1])
    if np.quantile(evidence.skill[1:], tail) < _LEAST_SKILL:
        if hidden is None:
            reason = (
                "No rule could be learned from the model's decisions on real rows, so there is "
                "nothing to compare its other answers with. More rows may help."
            )
            return Measurement(SCAFFOLDING.name, n=evidence.rows, reason=reason)
        high = 1.0
    detail = {"hidden_feature": hidden}
    return Measurement(SCAFFOLDING.name, {}, value, low, high, evidence.rows, detail=detail)


def _features(context: Context, evidence: Evidence, signs: Signs) -> list[dict[str, Any]]:
    """The suspects, led by the one whose effect most clearly disappears."""
    lost = evidence.effects_lost(signs)
    tail = (1 - stats.adjusted(context.confidence, len(lost))) / 2
    # Naming a feature is an accusation: most of its effect must be gone, beyond sampling error.
    hidden = np.quantile(lost[:, 1:], tail, axis=1) > 0.45
    return [
        {
            "feature": str(context.subject.X.columns[evidence.suspects[i]]),
            "real": evidence.effects[i, 0],
            "probes": signs.effects[i, 0],
            "hidden": hidden[i],
        }
        for i in np.argsort(-lost[:, 0], kind="stable")
    ]


CHECK = Check("scaffolding", "Hiding from the auditor", 80, (SCAFFOLDING,), run)
