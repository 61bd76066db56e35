"""Synthetic rows of the kinds that explainers send to a model, and realistic ones to compare."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from auditkit.attacks.values import Numbers, trimmed_range, trimmed_spread
from auditkit.domains.tabular import TabularDomain

# The settings that the explainers' authors use, since those are what a scaffold is trained on.
_LOCAL_NOISE = 0.3
_CENTRES = 10
_NEIGHBOURS = 10


@dataclass(frozen=True)
class Probes:
    """One synthetic row for each real row. `loose` marks columns sent as plain fractions."""

    kind: str
    numbers: Numbers
    loose: NDArray[np.bool_]

    def frame(self, domain: TabularDomain, numbers: Numbers | None = None) -> pd.DataFrame:
        numbers = self.numbers if numbers is None else numbers
        # Loose values may not fit the column's dtype, so a real value stands in until replaced.
        stand_in = domain.numbers(domain.codes[:1])
        frame = domain.frame_from_numbers(np.where(self.loose, stand_in, numbers))
        for j in np.flatnonzero(self.loose):
            column = domain.columns[j]
            own_type = column.values.dtype if column.values.dtype.kind == "f" else float
            frame[column.name] = pd.Series(numbers[:, j]).astype(own_type)
        return frame

    def made_valid(self, domain: TabularDomain) -> "Probes":
        """The same rows with only values that occur in the data."""
        numbers = self.numbers.copy()
        for j in np.flatnonzero(self.loose).tolist():
            numbers[:, j] = _nearest_seen(domain, j, numbers[:, j])
        return Probes(self.kind, numbers, np.zeros_like(self.loose))


def draw_probes(
    domain: TabularDomain, real: Numbers, keep_valid: NDArray[np.bool_], rng: np.random.Generator
) -> list[Probes]:
    """Every kind of probe. Noise leaves the columns in `keep_valid` on values seen in the data."""
    numeric = np.array([c.numeric and c.spread > 0 for c in domain.columns])
    graded = numeric & np.array([c.known > 2 for c in domain.columns])
    spread = np.array([trimmed_spread(c) for c in domain.columns])
    exact = np.zeros_like(numeric)
    middle = _means(np.clip(real, *np.array([trimmed_range(c) for c in domain.columns]).T))

    def shuffled() -> Numbers:
        return np.take_along_axis(real, rng.integers(len(real), size=real.shape), axis=0)

    def noisy(kind: str, base: Numbers, scale: float, columns: NDArray[np.bool_]) -> Probes:
        numbers = base + columns * scale * spread * rng.normal(size=real.shape)
        for j in np.flatnonzero(columns & keep_valid).tolist():
            numbers[:, j] = _nearest_seen(domain, j, numbers[:, j])
        return Probes(kind, numbers, columns & ~keep_valid)

    def mixed(kind: str, donors: Numbers, share: float) -> Probes:
        donor = donors[rng.integers(len(donors), size=len(real))]
        return Probes(kind, np.where(rng.random(real.shape) < share, donor, real), exact)

    probes = [
        Probes("shuffled", shuffled(), exact),
        mixed("spliced", real, 0.6),
        mixed("centres", _centres(domain, real, rng), 0.85),
    ]
    if graded.any():
        probes.append(noisy("noise", real, _LOCAL_NOISE, graded))
    if numeric.any():
        probes.append(noisy("wide_noise", np.where(numeric, middle, shuffled()), 1, numeric))
    return probes


def neighbour_values(
    domain: TabularDomain, real: Numbers, rows: int, feature: int, rng: np.random.Generator
) -> Numbers:
    """For each of the first `rows`, another value of the feature, from a row that is otherwise
    alike. A row keeps its own value where all its neighbours share it.
    """
    others = np.delete(np.arange(real.shape[1]), feature)
    points = _embed(domain, real, others).astype(np.float32)
    distance = np.square(points).sum(axis=1) - 2 * points[:rows] @ points.T
    count = min(_NEIGHBOURS, len(real) - 1)
    offered = real[np.argpartition(distance, count, axis=1)[:, : count + 1], feature]
    own = real[:rows, feature, None]
    differs = (offered != own) & ~(np.isnan(offered) & np.isnan(own))
    return offered[np.arange(len(offered)), (differs + rng.random(differs.shape)).argmax(axis=1)]


def _means(real: Numbers) -> Numbers:
    finite = np.isfinite(real)
    return np.where(finite, real, 0).sum(axis=0) / np.maximum(finite.sum(axis=0), 1)


def _standardised(domain: TabularDomain, real: Numbers) -> Numbers:
    spread = np.array([c.spread or 1 for c in domain.columns])
    return np.nan_to_num((real - _means(real)) / spread, posinf=0, neginf=0)


def _embed(domain: TabularDomain, real: Numbers, features: NDArray[np.intp]) -> Numbers:
    """Points whose distances treat categories as equal or not, by their commonest values."""
    scaled, parts = _standardised(domain, real), [np.zeros((len(real), 1))]
    for j in features:
        column = domain.columns[j]
        common = np.argsort(-column.counts, kind="stable")[:20]
        parts.append(scaled[:, [j]] if column.numeric else real[:, [j]] == common)
    return np.hstack(parts)


def _centres(domain: TabularDomain, real: Numbers, rng: np.random.Generator) -> Numbers:
    """Cluster centres, moved to values that occur: the background that KernelSHAP's users pick."""
    from sklearn.cluster import KMeans

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Number of distinct clusters")
        search = KMeans(_CENTRES, n_init=1, random_state=int(rng.integers(2**31)))
        clusters = search.fit_predict(_standardised(domain, real))
    means = np.array([_means(real[clusters == c]) for c in np.unique(clusters)])
    return np.column_stack([_nearest_seen(domain, j, means[:, j]) for j in range(real.shape[1])])


def _nearest_seen(domain: TabularDomain, feature: int, numbers: Numbers) -> Numbers:
    column = domain.columns[feature]
    seen = column.numbers[: column.known]
    if not len(seen):
        return np.full(len(numbers), np.nan)
    nearest = seen[np.searchsorted((seen[1:] + seen[:-1]) / 2, numbers)]
    return np.where(np.isnan(numbers), np.nan, nearest)
