"""`explain`: a weight for each feature of each row."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from auditkit.errors import AuditError, suggest
from auditkit.explainers.lime import fit_lime
from auditkit.explainers.lime_pick import pick_rows
from auditkit.subject import Subject
from auditkit.workers import Workers

# The names that `explain` and a policy's `explainers` accept.
METHODS = ("lime",)


@dataclass(frozen=True)
class Explanations:
    """`weights` explain each row's predicted class. Both frames keep the index of X."""

    method: str
    weights: pd.DataFrame
    predictions: pd.Series

    def pick(self, count: int) -> pd.DataFrame:
        """The rows of `weights` that together best show the model (submodular pick)."""
        classes = pd.factorize(self.predictions)[0]
        return self.weights.iloc[pick_rows(self.weights.to_numpy(), classes, count)]


def explain(
    subject: Subject, method: str = "lime", rows: Any = None, seed: int = 0, jobs: int = 1
) -> Explanations:
    """Explain the rows at the given positions in X (default: all)."""
    if method not in METHODS:
        raise AuditError(f"There is no explainer '{method}'. {suggest(method, METHODS)}")
    chosen = subject.positions(rows)
    weights = fit_lime(subject, chosen, seed, Workers(jobs)).weights
    index = subject.X.index[chosen]
    return Explanations(
        method,
        pd.DataFrame(weights, index=index, columns=subject.X.columns),
        pd.Series([subject.classes[c] for c in subject.predicted[chosen]], index=index),
    )
