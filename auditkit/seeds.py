"""Random streams named by their purpose, so that no stream depends on what else ran."""

import hashlib
import json

import numpy as np


def derive(seed: int, *names: object) -> int:
    """A 63-bit seed that is a function of the audit's seed and the names alone."""
    text = json.dumps([int(seed), *(str(name) for name in names)])
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], "little") >> 1


def stream(seed: int, *names: object) -> np.random.Generator:
    return np.random.default_rng(derive(seed, *names))
