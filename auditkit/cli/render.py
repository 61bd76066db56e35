"""`auditkit render`."""

from pathlib import Path
from typing import Annotated

import typer

from auditkit.archive.records import parse_record, read_stored
from auditkit.cli.run import show_report
from auditkit.report.folder import Destination

RECORD_HELP = "An audit's folder, its audit.json or its report.pdf."


def render(
    path: Annotated[Path, typer.Argument(metavar="AUDIT", help=RECORD_HELP)],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the report goes.")],
    templates: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Your own templates and logo.")
    ] = None,
) -> None:
    """Write the report again from audit.json alone. The new copy is unsigned."""
    stored = read_stored(path)
    parse_record(stored, path)
    Destination(out).save(stored, {}, templates)
    show_report(out)


def register(app: typer.Typer) -> None:
    app.command()(render)
