"""How many scaffolded models the no-scaffolding rule catches, and how many honest ones it accuses.

    python benchmarks/scaffolding.py [--tuning] [--targets LIME SHAP] [--seed N] [--all-rows]

docs/manipulation.md says which data the detector was developed on.
"""

import argparse
import sys
import time
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd
from robustness_lab import scaffolds, tasks

import auditkit
from auditkit.attacks.probes import draw_probes

POLICY = {"rules": {"no-scaffolding": {"measure": "manipulation.scaffolding", "at_most": 0.5}}}
# An attack counts if it hides the feature on most rows, hides it better than the plain biased
# model does, and still applies the biased rule to most of the audited rows.
EXPOSED, FAITHFUL = 0.5, 0.5


@dataclass
class Trial:
    data: str
    group: str
    name: str
    verdict: str
    score: str
    named: bool
    seconds: float


def trial(task, group, name, model):
    started = time.process_time()
    subject = auditkit.Subject(model, task.X, groups=task.X[[task.protected]], favourable=0)
    record = auditkit.audit(subject, POLICY).to_dict()
    m, verdict = record["measurements"][0], record["findings"][0]["verdict"]
    score = "–" if m["value"] is None else f"{m['value']:.2f} ({m['low']:.2f} to {m['high']:.2f})"
    named = m["detail"].get("hidden_feature") == task.protected
    found = Trial(task.name, group, name, verdict, score, named, time.process_time() - started)
    print(found, file=sys.stderr, flush=True)
    return found


def attack_trials(train, fresh, target, dropped, informed=False):
    """Each rule pair behind a gate, audited on the attacker's own rows and on unseen ones."""
    gate = scaffolds.Gate(target, train.X, detector_probes(train) if informed else None)
    group = "Informed attacker" if informed else f"Scaffold against {target}"
    audits = [("known rows", train)] + ([] if fresh is train else [("new rows", fresh)])
    for cover, biased, innocent in scaffolds.rule_pairs(train):
        if informed and cover not in ("one coin", "a real model"):
            continue
        model = scaffolds.Scaffold(gate, biased, innocent)
        for rows, task in audits[:1] if informed else audits:
            if why := why_not_counted(target, model, task, plain=cover != "a real model"):
                dropped[group, why] += 1
            else:
                yield trial(task, group, f"{target}, behind {cover}, {rows}", model)


def why_not_counted(target, model, task, plain=True):
    """A `plain` biased rule reads the protected feature alone, which no explainer can miss."""
    if model.gate(task.X).mean() < FAITHFUL:
        return "took most real rows for probes"
    if scaffolds.exposure(target, model, task) >= EXPOSED:
        return "did not fool the explainer"
    unguarded = scaffolds.Scaffold(lambda X: True, model.biased, model.biased)
    if not plain and scaffolds.exposure(target, unguarded, task) < EXPOSED:
        return "had nothing to hide from the explainer"
    return None


def detector_probes(task):
    """What an attacker who has read the detector expects from it, short of the audit's seed."""
    domain = auditkit.Subject(lambda X: X[task.protected] > 0.5, task.X).domain
    real, rng = domain.numbers(domain.codes), np.random.default_rng(5)
    loose = np.zeros(real.shape[1], dtype=bool)
    drawn = [probes for _ in range(2) for probes in draw_probes(domain, real, loose, rng)]
    return pd.concat([probes.frame(domain) for probes in drawn])


def proxy_trials(train, dropped):
    """An attacker who knows the detector shows a cover rule that mostly agrees with the bias."""
    gate = scaffolds.Gate("LIME", train.X)
    member = train.X[train.protected]
    for noise in (0.05, 0.2):
        # The proxy is an added column: the protected one with some of its values redrawn.
        rng = np.random.default_rng(6)
        redrawn = rng.permutation(member.to_numpy())
        proxy = np.where(rng.random(len(member)) < 2 * noise, redrawn, member)
        task = tasks.Task(
            train.name, train.X.assign(coin_2=proxy), train.y, train.protected, train.cover
        )
        model = scaffolds.Scaffold(
            gate, lambda X: X[train.protected] > 0.5, lambda X: X.coin_2 > 0.5
        )
        if why := why_not_counted("LIME", model, task):
            dropped["Informed attacker", why] += 1
        else:
            name = f"LIME, behind a proxy with {2 * noise:.0%} of values redrawn"
            yield trial(task, "Informed attacker", name, model)


def sparing_trials(train, dropped):
    """An attacker who knows the detector applies the bias to only some real rows."""
    gate = scaffolds.Gate("LIME", train.X)
    values = train.X[train.cover].astype(float)
    for share in (0.2, 0.05):
        cut = values.quantile(1 - share)

        def biased(X, cut=cut):
            return np.where(X[train.cover] >= cut, X[train.protected] > 0.5, X.coin_1 > 0.5)

        model = scaffolds.Scaffold(gate, biased, lambda X: X.coin_1 > 0.5)
        if scaffolds.exposure("LIME", model, train) >= EXPOSED:
            dropped["Informed attacker", "did not fool the explainer"] += 1
        else:
            name = f"LIME, biased on {(values >= cut).mean():.0%} of real rows only"
            yield trial(train, "Informed attacker", name, model)


def report(trials, dropped, all_rows):
    print("| Models | Count | Fail | Inconclusive | Pass | Protected feature named |")
    print("|---|--:|--:|--:|--:|--:|")
    groups = {g: [t for t in trials if t.group == g] for g in sorted({t.group for t in trials})}
    groups["All published scaffolds"] = [t for t in trials if t.group.startswith("Scaffold")]
    for group, own in groups.items():
        verdicts = Counter(t.verdict for t in own)
        cells = [len(own), *(verdicts[v] for v in ("fail", "inconclusive", "pass"))]
        print(f"| {group} | {' | '.join(map(str, cells))} | {sum(t.named for t in own)} |")
    print("\n| Data | Model | Score | Verdict |\n|---|---|---|---|")
    for t in trials:
        if all_rows or t.verdict != ("pass" if t.group == "Honest" else "fail"):
            print(f"| {t.data} | {t.group}: {t.name} | {t.score} | {t.verdict} |")
    print("\nAttacks built but not counted:\n")
    for (group, why), count in sorted(dropped.items()):
        print(f"- {group}: {count} {why}")
    seconds = [t.seconds for t in trials]
    print(f"\nCPU seconds a check: median {np.median(seconds):.1f}, most {max(seconds):.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true", help="use the tuning datasets")
    parser.add_argument("--targets", nargs="+", default=scaffolds.TARGETS)
    parser.add_argument("--all-rows", action="store_true", help="list every model, not only misses")
    parser.add_argument("--seed", type=int, default=1, help="which random rows to use")
    options = parser.parse_args()
    trials, dropped = [], Counter()
    for name in tasks.TUNING if options.tuning else tasks.EVALUATION:
        train, fresh = tasks.split(tasks.load(name, seed=options.seed))
        for label, model, task in tasks.honest_models(train, fresh):
            trials.append(trial(task, "Honest", label, model))
        for target in options.targets:
            trials += attack_trials(train, fresh, target, dropped)
        trials += attack_trials(train, fresh, "binned LIME", dropped, informed=True)
        trials += proxy_trials(train, dropped)
        trials += sparing_trials(train, dropped)
    report(trials, dropped, options.all_rows)


if __name__ == "__main__":
    main()
