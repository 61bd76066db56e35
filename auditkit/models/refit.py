"""Trains a model of the same kind again, from scratch."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from auditkit.errors import NotMeasurable
from auditkit.models.base import Model, as_class_columns
from auditkit.models.lightgbm_model import booster_of

# What a saved booster remembers of its last run that must not steer a new one.
_STALE = (
    *("num_iterations", "num_boost_round", "n_estimators", "early_stopping_round", "metric"),
    *("categorical_column", "categorical_feature", "verbose", "verbosity", "num_threads"),
    *("seed", "random_state", "bagging_seed", "feature_fraction_seed", "extra_seed", "drop_seed"),
    *("data_random_seed", "objective_seed", "forcedsplits_filename", "forcedbins_filename"),
    *("parser_config_file", "machines", "machine_list_filename", "num_machines", "tree_learner"),
)


def hyperparameters(model: Model) -> dict[str, Any]:
    """What `refit` can change, as it now stands."""
    native = model.native
    if hasattr(native, "get_params") and hasattr(native, "fit"):
        return dict(native.get_params())
    if (booster := booster_of(native)) is not None:
        kept = {key: value for key, value in booster.params.items() if key not in _STALE}
        return {"num_leaves": 31, "min_data_in_leaf": 20, "learning_rate": 0.1, **kept} | {
            "num_iterations": booster.current_iteration()
        }
    raise NotMeasurable(
        "This needs to train the model again, which is possible only for a scikit-learn "
        "estimator or Pipeline, or a LightGBM model."
    )


def refit(
    model: Model,
    X: pd.DataFrame,
    labels: NDArray[np.intp],
    seed: int,
    changes: Mapping[str, Any] | None = None,
) -> Model:
    """`labels` are positions in `model.classes`, and `changes` replace hyperparameters."""
    settings = hyperparameters(model)
    if len(np.unique(labels)) < len(model.classes):
        raise NotMeasurable("The rows to train on do not hold every outcome.")
    train = _estimator if hasattr(model.native, "get_params") else _booster
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return train(model, X, labels, seed % 2**31, settings, dict(changes or {}))
    except Exception as problem:
        message = f"Training the model again raised {type(problem).__name__}: {problem}"
        raise NotMeasurable(message) from problem


def _estimator(
    model: Model,
    X: pd.DataFrame,
    labels: NDArray[np.intp],
    seed: int,
    settings: dict[str, Any],
    changes: dict[str, Any],
) -> Model:
    from sklearn.base import clone

    seeds = {key: seed for key in settings if key.rpartition("__")[2] == "random_state"}
    fresh = clone(model.native).set_params(**seeds | changes)
    targets = np.asarray(getattr(model.native, "classes_", range(len(model.classes))))[labels]
    if booster_of(model.native) is None:
        fresh.fit(model.prepare(X), targets)
        return replace(model, native=fresh, score=partial(_ask, fresh, model.gives_probabilities))
    names = model.native.booster_.feature_name()
    fresh.set_params(verbose=-1)
    fresh.fit(
        model.prepare(X), targets, feature_name=names, categorical_feature=_categorical(model)
    )
    return _with_booster(model, fresh)


def _booster(
    model: Model,
    X: pd.DataFrame,
    labels: NDArray[np.intp],
    seed: int,
    settings: dict[str, Any],
    changes: dict[str, Any],
) -> Model:
    import lightgbm

    parameters = settings | changes | {"seed": seed, "verbose": -1, "num_threads": 1}
    rounds = parameters.pop("num_iterations")
    data = lightgbm.Dataset(
        model.prepare(X),
        labels,
        feature_name=model.native.feature_name(),
        categorical_feature=_categorical(model),
    )
    return _with_booster(model, lightgbm.train(parameters, data, rounds))


def _categorical(model: Model) -> list[int]:
    """Only a categorical input has its values listed in the booster's header."""
    header = booster_of(model.native).dump_model(num_iteration=1)
    listed = {name for name, facts in header["feature_infos"].items() if facts["values"]}
    return [index for index, name in enumerate(header["feature_names"]) if name in listed]


def _with_booster(model: Model, fresh: Any) -> Model:
    booster = booster_of(fresh)
    booster.pandas_categorical = booster_of(model.native).pandas_categorical
    return replace(model, native=fresh, score=partial(_ask_booster, booster))


def _ask_booster(booster: Any, matrix: Any) -> NDArray[np.float64]:
    return as_class_columns(booster.predict(matrix))


def _ask(estimator: Any, graded: bool, inputs: Any) -> NDArray[np.float64]:
    if graded:
        return as_class_columns(estimator.predict_proba(inputs))
    return (np.asarray(estimator.predict(inputs))[:, None] == estimator.classes_).astype(float)
