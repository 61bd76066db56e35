"""What is under audit: a model, or its recorded decisions, and the data."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from auditkit.domains.tabular import TabularDomain
from auditkit.errors import AuditError, NotMeasurable, SettingError, listing
from auditkit.groups import Grouping, build_grouping
from auditkit.inputs.document import Document
from auditkit.inputs.settings.groups import GroupSettings
from auditkit.inputs.values import distinct_values, position, positions, spell
from auditkit.models.adapt import adapt, input_names
from auditkit.models.base import Model
from auditkit.models.columns import match_columns

NO_MODEL = "This needs a model to question, and only its recorded decisions were given."


class Subject:
    """A model and the rows on which it is audited.

    `model` is a fitted estimator or Pipeline, a LightGBM Booster, a function from a DataFrame to
    probabilities or labels, or None with `decisions`, or with `scores` and `threshold`. The index
    of `X` identifies rows in reports; everything else is matched to `X` by position.
    """

    def __init__(
        self,
        model: Any,
        X: Any,
        y: Any = None,
        *,
        groups: Any = None,
        favourable: Any = None,
        group_settings: Mapping[str, Any] | None = None,
        threshold: float | None = None,
        classes: Sequence[Any] | None = None,
        scores: Any = None,
        decisions: Any = None,
        weights: Any = None,
        extra: pd.DataFrame | None = None,
    ) -> None:
        given = _as_frame(X, model)
        names = input_names(model)
        used = set(match_columns(names, given.columns) if names else given.columns)
        self.X = given[[column for column in given if column in used]]
        self.notes: list[str] = []
        self.threshold = threshold
        self.model: Model | None = None
        self.probabilities: NDArray[np.float64] | None = None
        # Higher means the second class; None unless there are two classes and a graded score.
        self.scores: NDArray[np.float64] | None = None

        labels = None if y is None else self._column(y, "y")
        outcomes = [] if labels is None else distinct_values(labels)
        if sum(source is not None for source in (model, scores, decisions)) != 1:
            raise AuditError("Give exactly one of a model, 'scores' and 'decisions'.")
        named = None if classes is None else list(classes)
        if model is not None:
            self._predict(
                adapt(model, self.X, outcomes=outcomes, classes=named, threshold=threshold)
            )
        elif scores is not None:
            self._use_scores(self._column(scores, "scores"), named)
        else:
            self._use_decisions(self._column(decisions, "decisions"), outcomes)

        # Like `predicted`, these are positions in `classes`. A missing label is -1.
        self.labels = None if labels is None else self._match_labels(labels, outcomes)
        self.favourable = self._match_favourable(favourable)
        self.weights = self._check_weights(weights)
        group_frame = self._aligned(pd.DataFrame(groups), "groups") if groups is not None else None
        self.table = _join(
            group_frame, given, None if extra is None else self._aligned(extra, "extra")
        )
        self.groups = self._build_groups(group_frame, group_settings or {})

    def __len__(self) -> int:
        return len(self.X)

    @cached_property
    def domain(self) -> TabularDomain:
        return TabularDomain(self.X)

    @cached_property
    def favoured(self) -> NDArray[np.bool_]:
        """Which rows were given the favourable outcome."""
        if self.favourable is None:
            raise AuditError("State the outcome that a person wants: Subject(..., favourable=...).")
        return self.predicted == self.favourable

    def require_model(self) -> Model:
        if self.model is None:
            raise NotMeasurable(NO_MODEL)
        return self.model

    def require_labels(self) -> NDArray[np.intp]:
        if self.labels is None:
            raise NotMeasurable("This needs the true outcomes, and no label was given.")
        return self.labels

    def positions(self, rows: Any) -> NDArray[np.intp]:
        """The checked positions for a `rows` argument; None is every row."""
        if rows is None:
            return np.arange(len(self))
        chosen = np.atleast_1d(np.asarray(rows))
        if chosen.ndim != 1 or (chosen.size and chosen.dtype.kind not in "iu"):
            raise AuditError("'rows' takes whole-number positions in X.")
        outside = chosen[(chosen < 0) | (chosen >= len(self))]
        if outside.size:
            raise AuditError(f"There is no row {outside[0]}: X has rows 0 to {len(self) - 1}.")
        return chosen.astype(np.intp)

    def row_id(self, row: int) -> str:
        return spell(self.X.index[row])

    def _predict(self, model: Model) -> None:
        self.model, self.classes = model, model.classes
        self.notes += model.notes
        self.probabilities = model.probabilities(self.X)
        self.predicted = model.decide(self.probabilities)
        if model.gives_probabilities and len(self.classes) == 2:
            self.scores = self.probabilities[:, 1]

    def _use_scores(self, scores: pd.Series, classes: list[Any] | None) -> None:
        if self.threshold is None:
            raise AuditError("Recorded scores need a 'threshold': class 1 is score >= threshold.")
        numbers = pd.to_numeric(scores, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
        self._refuse_gaps(np.isnan(numbers), "a numeric score", ("model", "score"))
        self.classes, self.scores = classes or [0, 1], numbers
        self.predicted = (numbers >= self.threshold).astype(np.intp)

    def _use_decisions(self, decisions: pd.Series, outcomes: list[Any]) -> None:
        self._refuse_gaps(decisions.isna().to_numpy(), "a decision", ("model", "decision"))
        made = distinct_values(decisions)
        # An outcome that was never decided is still a class, if the two share their wording.
        unmade = [outcome for outcome in outcomes if position(outcome, made) < 0]
        self.classes = made + (unmade if len(unmade) < len(outcomes) else [])
        self.predicted = positions(decisions, self.classes)

    def _refuse_gaps(self, gaps: NDArray[np.bool_], what: str, path: tuple[str, ...]) -> None:
        if gaps.any():
            first = self.row_id(int(gaps.argmax()))
            raise SettingError(f"{gaps.sum():,} rows lack {what}; the first is row {first}.", path)

    def _match_labels(self, labels: pd.Series, outcomes: list[Any]) -> NDArray[np.intp]:
        strangers = [outcome for outcome in outcomes if position(outcome, self.classes) < 0]
        if strangers:
            raise SettingError(
                f"the label holds {listing(strangers)}, but the model's classes are "
                f"{listing(self.classes)}. Name the classes, in the model's order, in 'classes'.",
                ("data", "label"),
            )
        if unlabelled := int(labels.isna().sum()):
            self.notes.append(
                f"{unlabelled:,} rows have no label and are left out of accuracy and error rates."
            )
        return positions(labels, self.classes)

    def _match_favourable(self, favourable: Any) -> int | None:
        if favourable is None:
            return None
        index = position(favourable, self.classes)
        if index < 0:
            raise SettingError(
                f"the favourable outcome '{favourable}' never occurs. "
                f"The outcomes are {listing(self.classes)}.",
                ("favourable",),
            )
        return index

    def _check_weights(self, weights: Any) -> NDArray[np.float64]:
        if weights is None:
            return np.ones(len(self))
        column = pd.to_numeric(self._column(weights, "weights"), errors="coerce")
        numbers = column.to_numpy(dtype=float, na_value=np.nan)
        bad = ~np.isfinite(numbers) | (numbers < 0)
        self._refuse_gaps(bad, "a weight of zero or more", ("data", "weight"))
        return numbers

    def _build_groups(
        self, frame: pd.DataFrame | None, settings: Mapping[str, Any]
    ) -> dict[str, Grouping]:
        names = [] if frame is None else [str(column) for column in frame]
        groups = {}
        for name in dict.fromkeys([*names, *settings]):
            declared = settings.get(name) or {}
            if not isinstance(declared, GroupSettings):
                declared = Document(f"group_settings['{name}']", declared).parse(GroupSettings)
            groups[name] = build_grouping(name, self.table, declared)
        return groups

    def _column(self, values: Any, name: str) -> pd.Series:
        if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
            values = values.iloc[:, 0]
        if np.ndim(values) != 1:
            raise AuditError(f"'{name}' must be one column of values.")
        return self._aligned(pd.Series(values), name)

    def _aligned(self, values: Any, name: str) -> Any:
        if len(values) != len(self):
            raise AuditError(f"'{name}' has {len(values):,} rows, but X has {len(self):,}.")
        index, own = values.index, self.X.index
        reordered = not index.equals(own) and index.isin(own).all()
        if reordered and not index.equals(pd.RangeIndex(len(self))):
            raise AuditError(f"'{name}' holds the rows of X in another order. Reindex it like X.")
        return values.reset_index(drop=True)


def _as_frame(X: Any, model: Any) -> pd.DataFrame:
    if not isinstance(X, pd.DataFrame):
        if np.ndim(X) != 2:
            raise AuditError("X must be a DataFrame or a two-dimensional array.")
        names = input_names(model)
        X = pd.DataFrame(X, columns=names if names and len(names) == np.shape(X)[1] else None)
    if not len(X):
        raise AuditError("The data has no rows.")
    if X.columns.has_duplicates:
        raise AuditError(f"X repeats the column {listing(X.columns[X.columns.duplicated()])}.")
    return X


def _join(*frames: pd.DataFrame | None) -> pd.DataFrame:
    """Every column that settings may name. The first frame to hold a name wins."""
    columns: dict[str, pd.Series] = {}
    for frame in frames:
        for name, column in () if frame is None else frame.items():
            columns.setdefault(str(name), column.reset_index(drop=True))
    return pd.DataFrame(columns, copy=False)
