"""What the terminal shows. Users' text is printed as text, never as markup or control codes."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import Progress as Bars
from rich.table import Table
from rich.text import Text

from auditkit.report import wording
from auditkit.report.view import View
from auditkit.workers import Progress

EXIT_CODES = {"pass": 0, "fail": 1, "inconclusive": 3}
EXIT_ERROR = 2

_STYLES = {"pass": "bold green", "fail": "bold red", "inconclusive": "bold yellow"}
_CONTROL_CODES = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def literal(text: object, style: str = "") -> Text:
    return Text(_CONTROL_CODES.sub("\ufffd", str(text)), style=style)


def say(text: object, style: str = "") -> None:
    Console().print(literal(text, style), soft_wrap=True)


def complain(kind: str, message: str) -> None:
    Console(stderr=True).print(Text(f"{kind}: ", "bold red") + literal(message), soft_wrap=True)


@contextmanager
def progress_bars() -> Iterator[Progress]:
    console = Console(stderr=True)
    with Bars(console=console, transient=True, disable=not console.is_terminal) as bars:
        tasks: dict[str, Any] = {}

        def update(label: str, done: int, total: int) -> None:
            if label not in tasks:
                tasks[label] = bars.add_task(label)
            bars.update(tasks[label], completed=done, total=total)

        yield update


def show_verdicts(record: Mapping[str, Any]) -> None:
    """One line for each rule, with its worst finding."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    table.add_column("Verdict", no_wrap=True)
    for heading in ("Rule", "Worst finding", "Limit"):
        table.add_column(heading, overflow="fold")
    for rule in View(record).rules:
        worst, unit = rule.findings[0], rule.measure["unit"]
        found = worst["reason"]
        if worst["value"] is not None:
            found = f"{wording.number(worst['value'], unit)} ({wording.interval(worst, unit)})"
        if worst["slice"]:
            found = f"{wording.slice_text(worst['slice'])}\n{found}"
        mark = " (waived)" if rule.waived else " (warn)" if rule.rule["severity"] == "warn" else ""
        verdict = literal(rule.verdict, _STYLES[rule.verdict]) + literal(mark)
        table.add_row(verdict, literal(rule.name), literal(found), literal(rule.limit))
    Console().print(table)
    partial = " (partial audit)" if record["partial"] else ""
    say(f"Outcome: {record['outcome'].upper()}{partial}", _STYLES[record["outcome"]])
