"""What checks and explainers see of a model."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from auditkit.errors import AuditError


@dataclass(frozen=True)
class Model:
    """A classifier over frames with the subject's columns and dtypes.

    `score` gives one column for each of `classes`: probabilities, or 0 and 1 where the model only
    gives labels. `native` is the user's object, and `prepare` turns a frame into what it is fed.
    """

    description: str
    classes: list[Any]
    score: Callable[[Any], NDArray[np.float64]]
    prepare: Callable[[pd.DataFrame], Any]
    native: Any
    gives_probabilities: bool = True
    threshold: float | None = None
    notes: list[str] = field(default_factory=list)

    def probabilities(self, frame: pd.DataFrame) -> NDArray[np.float64]:
        try:
            answer = self.score(self.prepare(frame))
        except AuditError:
            raise
        except Exception as problem:
            raise AuditError(f"The model raised {type(problem).__name__}: {problem}") from problem
        if answer.shape != (len(frame), len(self.classes)):
            raise AuditError(
                f"The model answered {len(frame):,} rows with an array of shape {answer.shape}; "
                f"expected one row each and {len(self.classes)} classes."
            )
        if not np.isfinite(answer).all():
            raise AuditError("The model returned NaN or an infinite value.")
        return answer

    def decide(self, probabilities: NDArray[np.float64]) -> NDArray[np.intp]:
        """Positions in `classes`; -1 for a label that the model never gave on the data."""
        if self.threshold is not None:
            return (probabilities[:, 1] >= self.threshold).astype(np.intp)
        return np.where(probabilities.any(axis=1), probabilities.argmax(axis=1), -1)

    def predict(self, frame: pd.DataFrame) -> NDArray[np.intp]:
        return self.decide(self.probabilities(frame))


def as_class_columns(answer: Any) -> NDArray[np.float64]:
    """Probabilities as a matrix, where a single column is the chance of the second class."""
    numbers = np.asarray(answer, dtype=float)
    if numbers.ndim == 2 and numbers.shape[1] == 1:
        numbers = numbers[:, 0]
    return np.column_stack([1 - numbers, numbers]) if numbers.ndim == 1 else numbers
