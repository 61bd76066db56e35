"""Time and memory of reading a file, and of a whole audit, as the rows grow.

python benchmarks/scale.py [ROWS ...]

The data is the demo's synthetic loans, with its LightGBM model, under the baseline policy. Each
figure comes from a process of its own. pandas.read_csv on the same file is the peer for reading.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SIZES = (100_000, 1_000_000)
STEPS = {
    "`pandas.read_csv`": ["-c", "import pandas; pandas.read_csv('loans.csv')"],
    "Read, score and probe": [
        "-c",
        "import pathlib, auditkit.loading as l; l.load_audit(pathlib.Path('audit.yaml'))",
    ],
    "`auditkit run`": ["-m", "auditkit", "run", "audit.yaml", "--out", "report"],
}


def measure(arguments, folder):
    """Seconds on the clock, seconds of CPU, and peak memory in MB."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode and not (folder / "report" / "audit.json").exists():
        sys.exit(f"{arguments} failed")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, megabytes


def write_inputs(folder, rows):
    from auditkit.demo import synthetic_loans, write_demo

    write_demo(Path(folder))
    synthetic_loans(int(rows)).to_csv(Path(folder, "loans.csv"), index=False)


def main(sizes):
    results = {step: [] for step in STEPS}
    for rows in sizes:
        with tempfile.TemporaryDirectory() as folder:
            # In a process of its own, since a child's peak memory starts from its parent's.
            subprocess.run([sys.executable, __file__, "write", folder, str(rows)], check=True)
            for step, arguments in STEPS.items():
                results[step].append(measure(arguments, Path(folder)))
    print("| Step | Rows | Time | CPU time | Peak memory |\n|---|--:|--:|--:|--:|")
    for step, figures in results.items():
        for rows, (clock, cpu, memory) in zip(sizes, figures, strict=True):
            print(f"| {step} | {rows:,} | {clock:.1f} s | {cpu:.1f} s | {memory:,.0f} MB |")
        growth = (
            f"×{last / first:.1f}" for first, last in zip(figures[0], figures[-1], strict=True)
        )
        print(f"| | ×{sizes[-1] / sizes[0]:g} | {' | '.join(growth)} |")


if __name__ == "__main__":
    if sys.argv[1:2] == ["write"]:
        write_inputs(*sys.argv[2:])
    else:
        main([int(rows) for rows in sys.argv[1:]] or SIZES)
