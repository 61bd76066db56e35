"""Decisions that flip when the input changes a little."""

import numpy as np

from auditkit.checks.base import Check, Context, Measure, Result
from auditkit.checks.rates import rates
from auditkit.errors import NotMeasurable, SettingError, suggest

TRIES = 64

FLIP_RATE = Measure(
    "robustness.flip_rate",
    "Flip rate",
    "The share of rows whose decision changed under some valid change within the budget.",
    "share",
    "lower",
    "either",
)


def validate(context: Context) -> None:
    features = [str(name) for name in context.subject.X]
    for index, name in enumerate(context.settings.robustness.immutable):
        if name not in features:
            message = f"there is no feature '{name}'. {suggest(name, features)}"
            raise SettingError(message, ("robustness", "immutable", index))


def run(context: Context) -> Result:
    subject, settings = context.subject, context.settings.robustness
    model, domain = subject.require_model(), subject.domain
    fixed = {*settings.immutable, *(c for g in subject.groups.values() for c in g.sources)}
    reach = np.zeros(len(domain.columns))
    for j, column in enumerate(domain.columns):
        if column.numeric and column.known > 2 and str(column.name) not in fixed:
            step = settings.budget * column.spread
            reach[j] = max(np.floor(step), 1) if column.whole else step
    if not reach.any():
        raise NotMeasurable("No numeric feature may change.")

    rows = context.sample_rows(settings.rows, "robustness")
    start = domain.numbers(domain.codes[rows])
    lowest = [column.numbers[0] for column in domain.columns]
    highest = [column.numbers[column.known - 1] for column in domain.columns]
    rng = context.stream("robustness")
    flipped = np.zeros(len(rows), dtype=bool)
    for _ in context.workers.track("Robustness", range(TRIES), TRIES):
        moved = np.clip(start + reach * rng.integers(-1, 2, size=start.shape), lowest, highest)
        flipped |= model.predict(domain.frame_from_numbers(moved)) != subject.predicted[rows]
    changes = {str(c.name): step for c, step in zip(domain.columns, reach, strict=True) if step}
    return Result(
        rates(context, FLIP_RATE.name, flipped, rows=rows),
        {"rows": len(rows), "tries": TRIES, "changes": changes},
    )


CHECK = Check("robustness", "Robustness", 70, (FLIP_RATE,), run, validate)
