"""Loads the model that an audit file names."""

import importlib
import sys
from pathlib import Path
from typing import Any

from auditkit.errors import SettingError
from auditkit.inputs.audit_file import ModelSection


def load_model(section: ModelSection, folder: Path) -> Any:
    """The user's model object, or None where the decisions are recorded in the data."""
    if section.python:
        return _import_object(section.python, folder)
    return _read_lightgbm(section.path) if section.path else None


def _read_lightgbm(path: Path) -> Any:
    import lightgbm

    try:
        text = path.read_text(encoding="utf-8")
        if not text.startswith("tree"):
            raise ValueError("it is not a LightGBM text model")
        return lightgbm.Booster(model_str=text)
    except (OSError, ValueError, lightgbm.basic.LightGBMError) as problem:
        raise SettingError(f"cannot load {path}: {problem}", ("model", "path")) from problem


def _import_object(reference: str, folder: Path) -> Any:
    module, _, name = reference.partition(":")
    if not name:
        raise SettingError("'python' takes the form 'module:name'.", ("model", "python"))
    # It stays on the path: worker processes import the module again.
    sys.path.insert(0, str(folder.resolve()))
    try:
        return getattr(importlib.import_module(module), name)
    except Exception as problem:
        message = f"cannot import '{reference}': {type(problem).__name__}: {problem}"
        raise SettingError(message, ("model", "python")) from problem
