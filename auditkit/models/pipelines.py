"""Looks inside scikit-learn's composite estimators."""

from typing import Any

import numpy as np
import pandas as pd


def final_step(estimator: Any) -> Any:
    """The estimator that makes the decision."""
    if hasattr(estimator, "steps"):
        return final_step(estimator.steps[-1][1])
    if hasattr(estimator, "best_estimator_"):
        return final_step(estimator.best_estimator_)
    return estimator


def known_categories(
    estimator: Any, inputs: pd.DataFrame, names: list[str] | None
) -> dict[Any, list[Any]]:
    """The categories of each input that reaches an encoder unchanged, or only imputed.

    A list includes the missing value where the model expects one.
    """
    if hasattr(estimator, "audit_categories"):
        return estimator.audit_categories(inputs)
    return _follow(estimator, dict(zip(names or inputs.columns, inputs.columns, strict=True)))


def _follow(step: Any, columns: dict[Any, Any]) -> dict[Any, list[Any]]:
    """`columns` maps the step's own names for its inputs, in order, to the data's."""
    if hasattr(step, "categories_") and len(step.categories_) == len(columns):
        lists = (np.asarray(known).tolist() for known in step.categories_)
        return dict(zip(columns.values(), lists, strict=True))
    if hasattr(step, "steps"):
        return _follow_pipeline([part for _, part in step.steps], columns)
    if hasattr(step, "transformers_"):
        branches = [(part, _selected(chosen, columns)) for _, part, chosen in step.transformers_]
    else:
        branches = [(part, columns) for part in _wrapped(step)]
    return {name: known for branch in branches for name, known in _follow(*branch).items()}


def _follow_pipeline(steps: list[Any], columns: dict[Any, Any]) -> dict[Any, list[Any]]:
    first, *rest = steps
    if rest and (first is None or first == "passthrough"):
        return _follow_pipeline(rest, columns)
    if rest and type(first).__name__ == "SimpleImputer":
        after = _follow_pipeline(rest, columns)
        return {name: [*known, first.missing_values] for name, known in after.items()}
    return _follow(first, columns)


def _wrapped(step: Any) -> list[Any]:
    if hasattr(step, "calibrated_classifiers_"):
        return [member.estimator for member in step.calibrated_classifiers_]
    if hasattr(step, "named_estimators_"):
        return list(step.named_estimators_.values())
    if hasattr(step, "estimators_"):
        return []
    # The last is HistGradientBoosting's own encoder.
    inner = (
        getattr(step, name, None) for name in ("best_estimator_", "estimator_", "_preprocessor")
    )
    return [part for part in inner if part is not None]


def _selected(chosen: Any, columns: dict[Any, Any]) -> dict[Any, Any]:
    names = pd.Series(list(columns), index=list(columns), dtype=object)
    if isinstance(chosen, slice):
        by_name = isinstance(chosen.start or chosen.stop, str)
    else:
        chosen = np.atleast_1d(chosen).tolist()
        by_name = any(isinstance(item, str) for item in chosen)
    if by_name and not isinstance(chosen, slice) and not set(chosen) <= set(columns):
        return {}
    return {name: columns[name] for name in (names.loc if by_name else names.iloc)[chosen]}
