"""`auditkit measures`."""

import json
from dataclasses import asdict
from typing import Annotated

import typer
from rich import box
from rich.console import Console
from rich.table import Table

from auditkit.checks import all_checks
from auditkit.cli.terminal import literal


def measures(
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list.")] = False,
) -> None:
    """List the measures that a policy can limit."""
    entries = []
    for check in all_checks():
        for measure in check.measures:
            facts = asdict(measure)
            entries.append({"measure": facts.pop("name"), "check": check.name, **facts})
    if as_json:
        typer.echo(json.dumps(entries, indent=1))
        return
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    table.add_column("Measure", no_wrap=True)
    table.add_column("Better")
    table.add_column("Meaning")
    for entry in entries:
        table.add_row(*(literal(entry[key]) for key in ("measure", "better", "meaning")))
    Console().print(table)


def register(app: typer.Typer) -> None:
    app.command()(measures)
