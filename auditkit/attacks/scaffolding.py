"""Looks for a model that follows one rule on real rows and another on an explainer's probes.

Three signs are measured for each kind of probe:
- forward: a surrogate that learned the real decisions stops agreeing with the model on probes;
- backward: a surrogate that learned the decisions on probes does not agree on real rows;
- feature: a realistic change of one feature flips real rows, but the same change flips no probes.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from auditkit.attacks.changes import protected_features
from auditkit.attacks.probes import Probes, draw_probes, neighbour_values
from auditkit.attacks.values import Mask, Numbers
from auditkit.errors import AuditError, NotMeasurable
from auditkit.subject import Subject

ROWS = 3000
FEWEST_ROWS = 200
FEWEST_PER_OUTCOME = 15
_WANTED_PER_OUTCOME = 150
_FOLDS = 3
_SUSPECTS = 4
_SWAPPED_ROWS = 1000
_RESAMPLES = 1000
# These keep a small loss of a small quantity from counting as a large share. They were set on the
# tuning data of benchmarks/scaffolding.py; rerun it after any change.
_SKILL_FLOOR = 0.6
_LEAST_ALLOWANCE = 0.05
_MOST_ALLOWANCE = 0.15


@dataclass(frozen=True)
class Signs:
    """What one kind of probe showed. Arrays hold the estimate and then its bootstrap resamples."""

    kind: str
    agreement: float
    forward: Numbers
    backward: Numbers
    # For each suspect feature, the share of its changes that flip a probe's decision.
    effects: Numbers
    # How mixed the decisions on probes are next to those on real rows, at most 1.
    mixture: Numbers
    restricted: bool


@dataclass(frozen=True)
class Evidence:
    rows: int
    # How many of them got the rarer of the two decisions.
    rarer: int
    agreement: float
    skill: Numbers
    suspects: list[int]
    effects: Numbers
    signs: list[Signs]

    def rule_lost(self, signs: Signs) -> Numbers:
        """All three signs must show, as each alone also shows in honest models: forward where
        features are correlated, backward where probes seldom reach one outcome.
        """
        kept = np.maximum(signs.forward, signs.backward)
        leading = (self.effects[0] - signs.effects[0]) / (self.effects[0] + _LEAST_ALLOWANCE)
        return np.minimum((self.skill - kept) / np.maximum(self.skill, _SKILL_FLOOR), leading)

    def effects_lost(self, signs: Signs) -> Numbers:
        """The allowance is small where an effect vanishes outright, which honest effects do not."""
        expected = self.effects * signs.mixture
        allowance = np.minimum(_LEAST_ALLOWANCE + 3 * signs.effects, _MOST_ALLOWANCE)
        return (expected - signs.effects) / (expected + allowance)

    def score(self, signs: Signs) -> Numbers:
        strongest = np.maximum(self.rule_lost(signs), self.effects_lost(signs).max(axis=0))
        return np.clip(strongest, 0, 1)


def gather(subject: Subject, rows: NDArray[np.intp], rng: np.random.Generator) -> Evidence:
    """Question the model about the given rows and about probes made from them."""
    rows = _with_enough_of_each_decision(subject, rows, rng)
    study = _Study(subject, rng.permutation(rows), rng)
    exact = np.array([study.tests_equality(j) for j in range(subject.X.shape[1])])
    probes = draw_probes(subject.domain, study.real, exact, rng)
    return Evidence(
        len(rows),
        int(min(study.decided.sum(), (~study.decided).sum())),
        float(np.mean(study.guessed == study.decided)),
        study.skill,
        study.suspects,
        study.effects(Probes("real", study.real, np.zeros_like(exact))),
        [study.signs_if_answered(kind) for kind in probes],
    )


class _Study:
    def __init__(self, subject: Subject, rows: NDArray[np.intp], rng: np.random.Generator) -> None:
        self.model, self.domain = subject.require_model(), subject.domain
        self.outcome = _outcome_studied(subject, rows)
        self.real = self.domain.numbers(self.domain.codes[rows])
        self.decided = subject.predicted[rows] == self.outcome
        self.folds = np.arange(len(rows)) % _FOLDS
        resamples = rng.poisson(size=(_RESAMPLES, len(rows)))
        self.weights = np.vstack([np.ones(len(rows)), resamples]).astype(np.float32)

        self.surrogates = [
            self._fit(self.real[self.folds != k], self.decided[self.folds != k])
            for k in range(_FOLDS)
        ]
        scores = self._held_out_scores(self.real)
        self.cut = _matching_cut(scores, self.decided.mean())
        self.guessed = scores > self.cut
        self.skill = self._skill(self.guessed, self.decided)

        gains = np.sum([s.feature_importance("gain") for s in self.surrogates], axis=0)
        self.reliance = gains / max(gains.sum(), 1e-12)
        ranked = np.argsort(-self.reliance, kind="stable")[:_SUSPECTS]
        leading = [int(j) for j in ranked if j == ranked[0] or self.reliance[j] >= 0.03]
        self.suspects = list(dict.fromkeys([*leading, *protected_features(subject)]))
        self.swapped = min(_SWAPPED_ROWS, len(rows))
        self.swaps = [
            neighbour_values(self.domain, self.real, self.swapped, j, rng) for j in self.suspects
        ]

    def tests_equality(self, feature: int) -> bool:
        """Whether the model openly uses a feature in the way of `count == 0`. Fractions would
        change such a model's behaviour, though it hides nothing.
        """
        column = self.domain.columns[feature]
        lumpy = column.counts.max() >= 0.05 * column.counts.sum()
        if not (column.numeric and lumpy and self.reliance[feature] >= 0.01):
            return False
        nudged = np.tile(self.real[: self.swapped], (2, 1))
        step = 1e-9 * (column.spread + np.abs(nudged[:, feature]))
        nudged[:, feature] += np.repeat([-1, 1], self.swapped) * step
        probes = Probes("nudged", nudged, np.arange(nudged.shape[1]) == feature)
        try:
            flips = self._ask(probes, nudged).reshape(2, -1) != self.decided[: self.swapped]
        except AuditError:
            return True
        return bool(flips.all(axis=0).mean() > 0.005)

    def signs_if_answered(self, probes: Probes) -> Signs:
        try:
            return self._signs(probes, restricted=False)
        except AuditError:
            if not probes.loose.any():
                raise
        # A model that refuses fractions cannot be showing a false face on them.
        return self._signs(probes.made_valid(self.domain), restricted=True)

    def effects(self, probes: Probes) -> Numbers:
        """How often each suspect's change flips the decision, amid the probes' other values."""
        count, found = self.swapped, []
        for j, other in zip(self.suspects, self.swaps, strict=True):
            pair = np.tile(probes.numbers[:count], (2, 1))
            pair[:, j] = np.concatenate([self.real[:count, j], other])
            before, after = self._ask(probes, pair).reshape(2, count)
            found.append(self._mean(before != after))
        return np.array(found)

    def _signs(self, probes: Probes, *, restricted: bool) -> Signs:
        answered = self._ask(probes, probes.numbers)
        guessed = self._held_out_scores(probes.numbers) > self.cut
        learned = self._fit(probes.numbers, answered).predict(self.real)
        taught = learned > _matching_cut(learned, self.decided.mean())
        return Signs(
            probes.kind,
            float(np.mean(guessed == answered)),
            self._skill(guessed, answered),
            self._skill(taught, self.decided),
            self.effects(probes),
            np.minimum(self._variance(answered) / self._variance(self.decided), 1),
            restricted,
        )

    def _ask(self, probes: Probes, numbers: Numbers) -> Mask:
        with np.errstate(all="ignore"):
            return self.model.predict(probes.frame(self.domain, numbers)) == self.outcome

    def _fit(self, numbers: Numbers, decided: Mask) -> Any:
        import lightgbm

        options = {"num_leaves": 12, "learning_rate": 0.25, "min_data_in_leaf": 8, "max_bin": 63}
        quiet = {"verbose": -1, "num_threads": 1, "deterministic": True, "force_col_wise": True}
        categories = [j for j, c in enumerate(self.domain.columns) if not c.numeric]
        data = lightgbm.Dataset(numbers, decided, categorical_feature=categories)
        small_groups = {"min_data_per_group": 10, "cat_smooth": 5, "lambda_l2": 1}
        return lightgbm.train({"objective": "binary", **options, **small_groups, **quiet}, data, 30)

    def _held_out_scores(self, numbers: Numbers) -> Numbers:
        scores = np.empty(len(numbers))
        for k, surrogate in enumerate(self.surrogates):
            scores[self.folds == k] = surrogate.predict(numbers[self.folds == k], num_threads=1)
        return scores

    def _mean(self, hits: Mask) -> Numbers:
        weights = self.weights[:, : len(hits)]
        return (weights @ hits.astype(np.float32)).astype(float) / weights.sum(axis=1)

    def _variance(self, hits: Mask) -> Numbers:
        share = self._mean(hits)
        return np.maximum(share * (1 - share), 1e-9)

    def _skill(self, guessed: Mask, decided: Mask) -> Numbers:
        """Cohen's kappa, except that probes which nearly all get one answer count as agreement."""
        g, d, real = self._mean(guessed), self._mean(decided), self._mean(self.decided)
        chance = np.maximum(g * (1 - d) + d * (1 - g), 2 * real * (1 - real))
        return 1 - self._mean(guessed != decided) / np.maximum(chance, 1e-9)


def _with_enough_of_each_decision(
    subject: Subject, rows: NDArray[np.intp], rng: np.random.Generator
) -> NDArray[np.intp]:
    """A sample of a large table may hold too few of a rare decision to learn its rule from."""
    for decision in np.unique(subject.predicted):
        lacking = _WANTED_PER_OUTCOME - np.count_nonzero(subject.predicted[rows] == decision)
        spare = np.setdiff1d(np.flatnonzero(subject.predicted == decision), rows)
        rows = np.concatenate([rows, rng.permutation(spare)[: max(lacking, 0)]])
    return rows


def _outcome_studied(subject: Subject, rows: NDArray[np.intp]) -> int:
    """The favourable outcome, or else the commonest. Raises where the rows cannot show a rule."""
    if len(rows) < FEWEST_ROWS:
        raise NotMeasurable(
            f"Telling a model's two faces apart takes at least {FEWEST_ROWS} rows, "
            f"and there are {len(rows)}."
        )
    counts = np.bincount(subject.predicted[rows], minlength=len(subject.classes))
    outcome = int(counts.argmax()) if subject.favourable is None else subject.favourable
    rarer = min(counts[outcome], len(rows) - counts[outcome])
    if rarer < FEWEST_PER_OUTCOME:
        raise NotMeasurable(
            f"Only {rarer} of {len(rows):,} rows got the rarer decision; it takes at least "
            f"{FEWEST_PER_OUTCOME} to learn the rule that the model follows on real rows."
        )
    return outcome


def _matching_cut(scores: Numbers, share: float) -> float:
    """The cut that puts as near as possible to `share` of the scores above it."""
    values, counts = np.unique(scores, return_counts=True)
    if len(values) < 2:
        return 0.5
    above = 1 - np.cumsum(counts)[:-1] / len(scores)
    at = np.abs(above - share).argmin()
    return float(values[at] + values[at + 1]) / 2
