"""The explainer leaderboard for four datasets and both reference models.

python benchmarks/leaderboard.py [FOLDER]

AUDITKIT_DATA names the folder with compas.csv, german.data and adult.csv. With FOLDER, each
board's page and CSV are saved there too.
"""

import os
import sys
import time
from pathlib import Path

from joblib import Parallel, delayed

from auditkit.cli.leaderboard import rank_benchmark
from auditkit.datasets.reference import MODELS
from auditkit.report.export import to_csv
from auditkit.report.leaderboard import cells, leaderboard_table, render_leaderboard
from auditkit.workers import Workers

DATA = Path(os.getenv("AUDITKIT_DATA", Path(__file__).parents[2] / "shared" / "data"))
FILES = {
    "synthgauss": None,
    "compas": DATA / "compas.csv",
    "german": DATA / "german.data",
    "adult": DATA / "adult.csv",
}
CORES = 2


def timed(name, kind):
    started = time.process_time()
    return rank_benchmark(name, FILES[name], kind, None, Workers()), time.process_time() - started


def figure(value):
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.{3 if abs(value) < 10 else 1}f}"


def markdown(board):
    details, found = board["details"], cells(board)
    columns = [c for c in details["columns"] if found["random"][c["measure"]]["value"] is not None]
    best = [details["advice"][question]["best"] for question in ("reasons", "sensitivity")]
    headings = [f"{c['label']} {'↑' if c['better'] == 'higher' else '↓'}" for c in columns]
    lines = [
        f"### {board['title']}\n",
        f"{details['rows']} rows, {details['features']} features, test accuracy "
        f"{board['accuracy']:.1%}. Best on reasons: {best[0]}. Best on sensitivity: {best[1]}.\n",
        f"| Explainer | {' | '.join(headings)} |",
        "|---" * (len(columns) + 1) + "|",
    ]
    for name, own in found.items():
        values = [own[column["measure"]]["value"] for column in columns]
        row = ["–" if value is None else figure(value) for value in values]
        lines.append(f"| `{name}` | {' | '.join(row)} |")
    return "\n".join(lines) + "\n"


def main():
    started = time.perf_counter()
    cases = [(name, kind) for name in FILES for kind in MODELS]
    results = Parallel(CORES)(delayed(timed)(*case) for case in cases)
    for (name, kind), (board, _) in zip(cases, results, strict=True):
        print(markdown(board))
        if len(sys.argv) > 1:
            stem = Path(sys.argv[1]) / f"{name}-{kind}"
            stem.parent.mkdir(parents=True, exist_ok=True)
            stem.with_suffix(".html").write_text(render_leaderboard(board), encoding="utf-8")
            stem.with_suffix(".csv").write_bytes(to_csv(leaderboard_table(board)))
    wall, work = time.perf_counter() - started, sum(seconds for _, seconds in results)
    print(f"All eight: {wall / 60:.1f} minutes on {CORES} cores ({work / 60:.1f} CPU-minutes).")


if __name__ == "__main__":
    main()
