"""The explainer leaderboard for four datasets and both reference models.

python benchmarks/leaderboard.py [--jobs N] [--out FOLDER]

AUDITKIT_DATA names the folder with compas.csv, german.data and adult.csv. With --out, each
board's page and CSV are saved there too.
"""

import argparse
import time
from pathlib import Path

from joblib import Parallel, delayed
from public_data import DATA

from auditkit.cli.leaderboard import rank_benchmark
from auditkit.datasets.reference import MODELS
from auditkit.report.export import to_csv
from auditkit.report.leaderboard import cells, leaderboard_table, render_leaderboard
from auditkit.workers import Workers

FILES = {
    "synthgauss": None,
    "compas": DATA / "compas.csv",
    "german": DATA / "german.data",
    "adult": DATA / "adult.csv",
}
SIZES = {"rows": 300, "stability_rows": 50, "neighbours": 10}


def timed(name, kind):
    started = time.process_time()
    board = rank_benchmark(name, FILES[name], kind, Workers(), **SIZES)
    return board, time.process_time() - started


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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--out", type=Path)
    options, started, work = parser.parse_args(), time.perf_counter(), 0
    cases = [(name, kind) for name in FILES for kind in MODELS]
    results = Parallel(options.jobs, return_as="generator")(delayed(timed)(*case) for case in cases)
    for (name, kind), (board, seconds) in zip(cases, results, strict=True):
        print(markdown(board), flush=True)
        work += seconds
        if options.out:
            options.out.mkdir(parents=True, exist_ok=True)
            stem = options.out / f"{name}-{kind}"
            stem.with_suffix(".html").write_text(render_leaderboard(board), encoding="utf-8")
            stem.with_suffix(".csv").write_bytes(to_csv(leaderboard_table(board)))
    wall = time.perf_counter() - started
    print(f"All eight: {wall / 60:.1f} minutes, {work / 60:.1f} CPU-minutes, {options.jobs} jobs.")


if __name__ == "__main__":
    main()
