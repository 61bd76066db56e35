"""`auditkit run`."""

from pathlib import Path
from typing import Annotated

import typer

from auditkit.audit import Report, audit_loaded
from auditkit.cli.options import AuditPath, Jobs, Scheduler
from auditkit.cli.terminal import EXIT_CODES, progress_bars, say, show_verdicts
from auditkit.loading import load_audit
from auditkit.workers import Workers


def run(
    audit_file: AuditPath,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the report goes.")],
    only: Annotated[
        list[str] | None, typer.Option(metavar="RULE", help="Judge only this rule. Repeatable.")
    ] = None,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
) -> None:
    """Run an audit. Exits 0 for pass, 1 for fail, 2 for an error and 3 for inconclusive."""
    report = run_audit_file(audit_file, out, only=only, jobs=jobs, scheduler=scheduler)
    raise typer.Exit(EXIT_CODES[report.outcome])


def run_audit_file(
    path: Path,
    out: Path,
    *,
    only: list[str] | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
) -> Report:
    loaded = load_audit(path)
    with progress_bars() as progress:
        report = audit_loaded(loaded, only, Workers(jobs, scheduler, progress))
        progress("Report", 0, 1)
        report.save(out)
    show_verdicts(report.to_dict())
    pdf = out / "report.pdf"
    say(f"Report: {pdf if pdf.exists() else out / 'report.html'}")
    return report


def register(app: typer.Typer) -> None:
    app.command()(run)
