"""Group metrics against fairlearn's MetricFrame, and a scores-only audit as the rows grow.

python benchmarks/fairness_speed.py [peer] [scale]

compas.csv is read from the folder in AUDITKIT_DATA.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from public_data import DATA

import auditkit

SIZES = (500_000, 1_000_000, 2_500_000, 5_000_000)
AUDIT = """\
data: {path: scores.csv, label: outcome}
model: {score: score, threshold: 0.5}
favourable: 0
groups: {race: {reference: A}, sex: {}, age: {bands: [25, 62]}}
policy: POLICY
"""


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def peer():
    from fairlearn import metrics

    table = pd.read_csv(DATA / "compas.csv")
    policy = {"rules": {"parity": {"measure": "fairness.impact_ratio", "at_least": 0.8}}}

    def ours():
        options = {"scores": table.decile_score, "threshold": 5, "favourable": 0}
        subject = auditkit.Subject(
            None, table[[]], table.two_year_recid, groups=table[["race"]], **options
        )
        auditkit.audit(subject, policy)

    def theirs():
        metrics.MetricFrame(
            metrics={
                "selection": metrics.selection_rate,
                "fpr": metrics.false_positive_rate,
                "fnr": metrics.false_negative_rate,
            },
            y_true=table.two_year_recid,
            y_pred=(table.decile_score >= 5) * 1,
            sensitive_features=table.race,
            n_boot=100,
            ci_quantiles=[0.025, 0.975],
            random_state=0,
        )

    # The median leaves out our first run, which imports libraries. fairlearn's are loaded above.
    own, other = np.median([seconds(ours) for _ in range(3)]), seconds(theirs)
    print("| Tool | Seconds |\n| --- | --- |")
    print(f"| fairlearn, 3 measures, 100 bootstrap draws | {other:.2f} |")
    print(f"| auditkit, 13 measures and the audit's record | {own:.3f} |")
    print(f"\nauditkit is {other / own:.0f} times as fast.\n", flush=True)


def write_scores(path, rows):
    rng = np.random.default_rng(0)
    score = rng.beta(2, 3, rows).round(6)
    columns = {
        "race": pd.Categorical.from_codes(rng.integers(6, size=rows), list("ABCDEF")),
        "sex": pd.Categorical.from_codes(rng.integers(2, size=rows), ["female", "male"]),
        "age": rng.integers(18, 90, rows),
        "score": score,
        "outcome": (rng.random(rows) < score) * 1,
    }
    pd.DataFrame(columns).to_csv(path, index=False)


def run_audit(folder, policy):
    """The command's seconds and peak memory in GB, from the CSV file to the PDF."""
    (folder / "audit.yaml").write_text(AUDIT.replace("POLICY", policy))
    out = tempfile.mkdtemp(dir=folder)
    command = [sys.executable, "-m", "auditkit", "run", folder / "audit.yaml", "--out", out]
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1, 3):
        raise SystemExit("The audit did not finish.")
    return time.perf_counter() - start, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


def scale():
    print("| Rows | `baseline`: seconds | Peak GB | `recidivism`: seconds | Peak GB |")
    print("| --- " * 5 + "|")
    for rows in SIZES:
        with tempfile.TemporaryDirectory() as name:
            write_scores(Path(name) / "scores.csv", rows)
            runs = [run_audit(Path(name), policy) for policy in ("baseline", "recidivism")]
        print(f"| {rows:,} |" + "".join(f" {t:.1f} | {gb:.2f} |" for t, gb in runs), flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (peer, scale)}
    for name in sys.argv[1:] or parts:
        parts[name]()
