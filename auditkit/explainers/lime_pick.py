"""Submodular pick for LIME: a few rows whose explanations touch the most important features."""

import numpy as np
from numpy.typing import NDArray

TOP_FEATURES = 5


def sparsify(weights: NDArray[np.float64], keep: int = TOP_FEATURES) -> NDArray[np.float64]:
    """Each row's largest weights only. Dense explanations would all touch every feature."""
    ranks = np.argsort(np.argsort(-np.abs(weights), axis=1, kind="stable"), axis=1)
    return np.where(ranks < keep, weights, 0.0)


def pick_rows(weights: NDArray[np.float64], classes: NDArray[np.intp], count: int) -> list[int]:
    """Positions in `weights`, in the order picked. Every class gets one while places remain."""
    sparse = np.abs(sparsify(weights))
    touches = sparse > 0
    importance = np.sqrt(sparse.sum(axis=0))
    strength = sparse.sum(axis=1)
    untouched = np.ones(len(importance), dtype=bool)
    available = np.ones(len(weights), dtype=bool)
    picked: list[int] = []
    while len(picked) < count and available.any():
        unserved = np.setdiff1d(classes, classes[picked])
        allowed = available
        if len(unserved) >= count - len(picked):
            allowed = available & np.isin(classes, unserved)
        gain = np.round(touches @ (importance * untouched), 9)
        best = int(np.lexsort((strength, gain, allowed))[-1])
        picked.append(best)
        untouched &= ~touches[best]
        # Another row with the same features and signs would tell the reader nothing new.
        shown = np.sign(weights[best]) * touches[best]
        same = (np.sign(weights) * touches == shown).all(axis=1) & (classes == classes[best])
        available &= ~same
    return picked
