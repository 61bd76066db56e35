"""What LIME says drives the model, and how well its linear fits follow the model."""

from typing import Any

import numpy as np

from auditkit import seeds, stats
from auditkit.checks import lime_parts
from auditkit.checks.base import EVERY_KIND, Check, Context, Measure, Result
from auditkit.checks.parts import explained_rows
from auditkit.explainers.lime import SAMPLES, LimeFit, describe_bin, fit_lime
from auditkit.explainers.lime_pick import TOP_FEATURES, pick_rows
from auditkit.inputs.values import spell
from auditkit.record import Measurement
from auditkit.subject import Subject
from auditkit.workers import Workers

_REPLICATES = 12
_REPLICATE_ROWS = 100

LOCAL_FIT = Measure(
    "lime.r2",
    "LIME's local fit",
    "The share of the model's variation around a row that LIME's weights account for (R²), "
    "averaged over rows.",
    "number",
    "higher",
)


def shared_lime(context: Context) -> LimeFit:
    rows = explained_rows(context, context.settings.lime.rows)
    return context.shared(
        "lime", lambda: fit_lime(context.subject, rows, context.seed, context.workers)
    )


def run(context: Context) -> Result:
    if context.subject.kind != "tabular":
        return lime_parts.run(context, LOCAL_FIT.name)
    subject, fit = context.subject, shared_lime(context)
    picked = pick_rows(fit.weights, subject.predicted[fit.rows], context.settings.lime.pick)
    sizes = np.abs(fit.weights).mean(axis=0)
    importance = [
        {"feature": str(subject.X.columns[j]), "weight": sizes[j]}
        for j in np.argsort(-sizes, kind="stable")
    ]
    return Result(
        [_local_fit(context, fit)],
        {"rows": len(fit.rows), "samples": SAMPLES, "importance": importance},
        [describe_row(subject, fit, index) for index in picked],
    )


def describe_row(subject: Subject, fit: LimeFit, index: int) -> dict[str, Any]:
    row, weights = int(fit.rows[index]), fit.weights[index]
    assert subject.probabilities is not None
    predicted, domain = subject.predicted[row], subject.domain
    return {
        "row": subject.row_id(row),
        "prediction": spell(subject.classes[predicted]),
        "probability": subject.probabilities[row, predicted],
        "r2": fit.r2[index],
        "weights": [
            {
                "condition": describe_bin(domain.columns[j], domain.codes[row, j]),
                "weight": weights[j],
            }
            for j in np.argsort(-np.abs(weights), kind="stable")[:TOP_FEATURES]
        ],
    }


def _local_fit(context: Context, fit: LimeFit) -> Measurement:
    values = fit.r2[~np.isnan(fit.r2)]
    if not len(values):
        return Measurement(LOCAL_FIT.name, reason="The model gave every sample the same answer.")
    # All rows share one sample, so its luck does not average out. Fresh samples show its size.
    rows = context.sample_rows(_REPLICATE_ROWS, "lime replicates")
    replicates = [
        fit_lime(context.subject, rows, seeds.derive(context.seed, "lime", i), Workers()).r2
        for i in range(_REPLICATES)
    ]
    shared = float(np.nan_to_num(replicates).mean(axis=1).var(ddof=1))
    low, high = stats.mean_interval(values, context.confidence, shared_variance=shared)
    return Measurement(LOCAL_FIT.name, {}, values.mean(), max(low, 0), min(high, 1), len(values))


CHECK = Check("lime", "What drives the decisions", 50, (LOCAL_FIT,), run, kinds=EVERY_KIND)
