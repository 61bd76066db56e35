"""What the terminal shows. Users' text is printed as text, never as markup or control codes."""

import io
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bars
from rich.table import Table
from rich.text import Text

from auditkit.report import statements, wording
from auditkit.report.view import RuleView, View
from auditkit.workers import Progress

EXIT_CODES = {"pass": 0, "fail": 1, "inconclusive": 3}
EXIT_ERROR = 2

_STYLES = {"pass": "bold green", "fail": "bold red", "inconclusive": "bold yellow"}


def literal(text: object, style: str = "") -> Text:
    return Text(wording.printable(text), style=style)


def say(text: object, style: str = "") -> None:
    _console().print(literal(text, style), soft_wrap=True)


def complain(kind: str, message: str) -> None:
    _console(stderr=True).print(literal(f"{kind}: ", "bold red") + literal(message), soft_wrap=True)


def _console(stderr: bool = False) -> Console:
    stream = sys.stderr if stderr else sys.stdout
    # A name that the terminal's encoding lacks must not turn a finished audit into an error.
    if isinstance(stream, io.TextIOWrapper) and stream.errors in ("strict", "surrogateescape"):
        stream.reconfigure(errors="backslashreplace")
    return Console(stderr=stderr)


@contextmanager
def progress_bars() -> Iterator[Progress]:
    console = _console(stderr=True)
    columns = (
        TextColumn("{task.description}", markup=False),
        *(BarColumn(), TaskProgressColumn(), TimeElapsedColumn()),
    )
    with Bars(*columns, console=console, transient=True, disable=not console.is_terminal) as bars:
        tasks: dict[str, Any] = {}

        def update(label: str, done: int, total: int) -> None:
            if label not in tasks:
                tasks[label] = bars.add_task(wording.printable(label))
            bars.update(tasks[label], completed=done, total=total)

        yield update


def show_table(headings: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for heading in headings:
        table.add_column(literal(heading), overflow="fold")
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else literal(cell) for cell in row))
    _console().print(table)


def show_verdicts(record: Mapping[str, Any]) -> None:
    """A row for each rule, with its worst finding, and then the outcome."""
    view = View(record)
    show_table(("Verdict", "Rule", "Worst finding", "Limit"), map(_verdict_row, view.rules))
    outcome = record["outcome"]
    caveats = statements.headline(view)[len(outcome) :]
    say(f"\nOutcome: {outcome.upper()}{caveats}", _STYLES[outcome])
    say(statements.explanation(view))


def _verdict_row(rule: RuleView) -> tuple[object, ...]:
    worst = rule.worst
    found = worst["reason"]
    if worst["value"] is not None:
        found = f"{rule.value(worst)} ({rule.interval(worst)})"
    elif worst["verdict"] == "fail":
        found = rule.interval(worst)
    if worst["slice"]:
        found = f"{wording.clip(wording.slice_text(worst['slice']), 120)}\n{found}"
    if rule.measured and len(rule.unmet) > 1:
        found += f"\nand {len(rule.unmet) - 1:,} more unmet"
    verdict = literal(rule.verdict, _STYLES[rule.verdict])
    if rule.effect not in ("", "blocking"):
        verdict.append(f"\n({rule.effect.removeprefix('blocking, ')})", "not bold")
    return verdict, rule.name, found, rule.limit
