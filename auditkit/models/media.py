"""Models of texts and of images."""

import copy
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from auditkit.errors import AuditError
from auditkit.models import estimators, functions, torch_model
from auditkit.models.base import Model
from auditkit.models.functions import Declared

_IMAGES_PER_BATCH = 64


def adapt(native: Any, X: pd.DataFrame, kind: str, declared: Declared) -> Model:
    name = getattr(native, "__name__", type(native).__name__)
    if kind == "text" and hasattr(native, "predict"):
        return estimators.with_encoder(native, _as_list, X, declared)
    if torch_model.is_module(native):
        if kind == "text":
            raise AuditError("A torch module cannot read text. Give a function that tokenises it.")
        description, function = f"torch {name}", _module_function(native)
    else:
        description = getattr(native, "audit_description", f"Python function {name}")
        function = getattr(native, "predict", native)
    if not callable(function):
        raise AuditError(f"A {name} is not a model. Give a function of a batch of {kind}s.")
    call = partial(_in_batches, function) if kind == "image" else function
    model = functions.adapt(description, call, _as_list, native, X, declared)
    if torch_model.is_module(native):
        note = "The module was given channels first, bytes scaled to 0–1, and nothing more."
        return replace(model, notes=[note, *model.notes])
    return model


def _as_list(frame: pd.DataFrame) -> list[Any]:
    return frame.iloc[:, 0].tolist()


def _in_batches(function: Callable[[Any], Any], images: Any) -> Any:
    answers = []
    for start in range(0, len(images), _IMAGES_PER_BATCH):
        batch = np.stack(images[start : start + _IMAGES_PER_BATCH])
        answer = function(batch)
        if len(batch) == 1 and np.shape(answer)[:1] != (1,):
            answer = np.asarray(answer)[None]
        answers.append(answer)
    return (pd.concat if isinstance(answers[0], pd.DataFrame) else np.concatenate)(answers)


def _module_function(module: Any) -> Callable[[Any], Any]:
    """Works on a copy, so the user's module keeps its mode and device."""
    return partial(_run_module, copy.deepcopy(module).cpu().float().eval())


def _run_module(module: Any, batch: NDArray[Any]) -> NDArray[np.float64]:
    import torch

    pixels = torch.tensor(batch, dtype=torch.float32) / (255 if batch.dtype == np.uint8 else 1)
    pixels = pixels[:, None] if pixels.ndim == 3 else pixels.permute(0, 3, 1, 2)
    with torch.no_grad():
        logits = module(pixels.contiguous()).reshape(len(batch), -1).double()
    if logits.shape[1] == 1:
        logits = torch.cat([torch.zeros_like(logits), logits], dim=1)
    return logits.softmax(dim=1).numpy()
