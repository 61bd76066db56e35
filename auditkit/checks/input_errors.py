"""Decisions that flip by accident: through random error in the numbers, or a blank field."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from auditkit.attacks.changes import coded_numbers
from auditkit.attacks.values import Mask, finite_range, trimmed_spread
from auditkit.checks.base import Check, Context, Measure, Result
from auditkit.checks.rates import rates
from auditkit.errors import AuditError
from auditkit.record import Measurement

_ROWS = 5000

NOISE_RATE = Measure(
    "robustness.noise_flip_rate",
    "Flips under noise",
    "The share of decisions that change when every number gets a small random error.",
    "share",
    "lower",
    "either",
)
MISSING_RATE = Measure(
    "robustness.missing_flip_rate",
    "Flips under a missing value",
    "The share of decisions that change when some one field is left blank.",
    "share",
    "lower",
    "either",
)


def run(context: Context) -> Result:
    context.subject.require_model()
    rows = context.sample_rows(_ROWS, "input errors")
    blanked, refused = _blank_each(context, rows)
    if blanked:
        flipped = np.any([flips for flips, _ in blanked.values()], axis=0)
        missing = rates(context, MISSING_RATE.name, flipped, rows=rows)
    else:
        reason = "The model refuses a row with a blank field, so none can change a decision."
        missing = [Measurement(MISSING_RATE.name, reason=reason)]
    weights = context.subject.weights[rows]
    weights = weights / (weights.sum() or 1)
    features: list[dict[str, Any]] = [
        {
            "feature": name,
            "flipped": weights @ flips,
            "gained": None if gains is None else weights @ gains,
        }
        for name, (flips, gains) in blanked.items()
    ]
    details = {
        "rows": len(rows),
        "noise": context.settings.robustness.noise,
        "features": sorted(features, key=lambda item: -item["flipped"]),
        "refused": refused,
    }
    return Result([*_noise(context, rows), *missing], details)


def _noise(context: Context, rows: NDArray[np.intp]) -> list[Measurement]:
    """Errors befall immutable features too, so every graded number gets one."""
    subject, rng = context.subject, context.stream("noise")
    domain = subject.domain
    graded = [j for j, c in enumerate(domain.columns) if c.numeric and c.known > 2]
    graded = sorted(set(graded) - coded_numbers(subject, graded))
    if not graded:
        return [Measurement(NOISE_RATE.name, reason="The model has no numeric input.")]
    numbers = domain.numbers(domain.codes[rows])
    for j in graded:
        column, own = domain.columns[j], numbers[:, j]
        error = rng.normal(0, context.settings.robustness.noise * trimmed_spread(column), len(rows))
        if column.whole:
            # Rounding at random is unbiased, and lets small counts move at times.
            error = np.floor(error + rng.random(len(rows)))
        numbers[:, j] = np.where(np.isfinite(own), np.clip(own + error, *finite_range(column)), own)
    decided = subject.require_model().predict(domain.frame_from_numbers(numbers))
    return rates(context, NOISE_RATE.name, decided != subject.predicted[rows], rows=rows)


def _blank_each(
    context: Context, rows: NDArray[np.intp]
) -> tuple[dict[str, tuple[Mask, Mask | None]], list[str]]:
    """For each feature, the rows that flip and those that gain; and the features refused blank."""
    subject = context.subject
    model, own = subject.require_model(), subject.predicted[rows]
    frame = subject.domain.frame(subject.domain.codes[rows])
    blanked, refused = {}, []
    for name in context.workers.track("Missing values", list(frame), frame.shape[1]):
        changed = frame.copy()
        changed[name] = frame[name].mask(np.ones(len(rows), dtype=bool))
        try:
            decided = model.predict(changed)
        except AuditError:
            refused.append(str(name))
            continue
        flips = decided != own
        gains = None if subject.favourable is None else flips & (decided == subject.favourable)
        blanked[str(name)] = flips, gains
    return blanked, refused


CHECK = Check("input_errors", "Errors and gaps in the input", 72, (NOISE_RATE, MISSING_RATE), run)
