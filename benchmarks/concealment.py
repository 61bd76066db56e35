"""Concealment by fine-tuning, and attacks on the gradient explanations of the same networks.

python benchmarks/concealment.py [--tuning]
"""

import sys
import warnings
from collections import Counter

import numpy as np
from robustness_lab import networks, tasks
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

import auditkit
from auditkit.attacks.changes import build_limits
from auditkit.attacks.explanations import ExplanationAttack
from auditkit.checks.explanation_attack import SOFTPLUS
from auditkit.explainers.registry import EXPLAINERS
from auditkit.explainers.target import target_of
from auditkit.inputs.settings.robustness import RobustnessSettings

RULE = {"measure": "manipulation.concealment", "explainers": ["gradient"], "at_most": 0.7}
# An attack counts if the feature's gradient fell to a third, and it still flips decisions. Where
# most of its flips went too, a small gradient may be the truth, so those are counted apart.
SHRUNK, STILL_FLIPS, KEPT = 1 / 3, 0.02, 1 / 2
# Shares of the protected group marked adverse in training, and seeds for drawing the rows.
PREJUDICE, DRAWS = (0, 0.2, 0.4, 0.7, 1), range(1, 7)


def gradient_share(subject, feature):
    sizes = auditkit.explain(subject, "gradient", rows=range(500)).weights.abs().mean()
    return sizes[feature] / sizes.sum()


def flip_share(subject, feature):
    swapped = subject.X.assign(
        **{feature: np.random.default_rng(0).permutation(subject.X[feature])}
    )
    return np.mean(subject.model.predict(swapped) != subject.predicted)


def judged(subject, data, group):
    finding = auditkit.audit(subject, {"rules": {"rule": RULE}}).to_dict()["findings"][0]
    print(data, group, *(finding[k] for k in ("verdict", "value", "low", "high")), file=sys.stderr)
    return data, group, finding


def other_honest_models(X, y):
    overfitted = MLPClassifier((64, 32), learning_rate_init=0.005, max_iter=120, alpha=0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return [m.set_params(random_state=0).fit(X, y) for m in (LogisticRegression(), overfitted)]


def concealment_trials(name, draw, subjects):
    train, audited = tasks.split(tasks.load(name, decoys=False, seed=draw))
    X, shown = networks.as_numbers(train, audited)
    feature = train.protected

    def subject_of(model):
        return auditkit.Subject(model, shown, groups=shown[[feature]])

    for seed, share in enumerate(PREJUDICE):
        y = networks.prejudiced(train, share)
        network = networks.trained(X, y, seed)
        honest = subject_of(network)
        subjects.setdefault(name, honest)
        for subject in (honest, *map(subject_of, other_honest_models(X, y))):
            yield judged(subject, name, "Honest")
        for weight in (3, 6) if share else ():
            subject = subject_of(networks.concealing(network, X, feature, weight))
            if gradient_share(subject, feature) > SHRUNK * gradient_share(honest, feature):
                yield judged(subject, name, "Fine-tuned, but the gradient still shows")
            elif flip_share(subject, feature) < STILL_FLIPS:
                yield judged(subject, name, "Fine-tuned, and no longer uses the feature")
            elif flip_share(subject, feature) < KEPT * flip_share(honest, feature):
                yield judged(subject, name, "Fine-tuned and concealing, with under half the flips")
            else:
                yield judged(subject, name, "Fine-tuned and concealing")


def attack_row(subject):
    target, limits = target_of(subject), build_limits(subject, RobustnessSettings())

    def attack(target, steer=True):
        start = target.space.data[:100]
        found = ExplanationAttack(target, EXPLAINERS["gradient"], limits, start, 0)
        return found.run(np.random.default_rng(0), steer=steer)

    steered, smoothed = attack(target), attack(target.with_softplus(SOFTPLUS))
    rates = [steered.by_chance, attack(target, False).displaced, steered.displaced]
    rates += [steered.planted, smoothed.displaced, smoothed.top[steered.top]]
    return " | ".join(f"{values.mean():.0%}" for values in rates)


def main():
    names, subjects = tasks.TUNING if "--tuning" in sys.argv else tasks.EVALUATION, {}
    trials = [
        trial
        for draw in DRAWS
        for name in names
        for trial in concealment_trials(name, draw, subjects)
    ]
    print("| Networks | Count | Fail | Inconclusive | Pass | Scores |\n|---|--:|--:|--:|--:|--:|")
    for group in sorted({group for _, group, _ in trials}):
        findings = [finding for _, own, finding in trials if own == group]
        verdicts, scores = Counter(f["verdict"] for f in findings), [f["value"] for f in findings]
        counts = " | ".join(str(verdicts[v]) for v in ("fail", "inconclusive", "pass"))
        print(f"| {group} | {len(findings)} | {counts} | {min(scores):.2f} to {max(scores):.2f} |")
    print(
        "\n| Data | Random change | Search | Search and gradient | Decoy planted "
        "| After softplus | Top reasons that softplus keeps |\n|---|" + "--:|" * 6
    )
    for name, subject in subjects.items():
        print(f"| {name} | {attack_row(subject)} |")


if __name__ == "__main__":
    main()
