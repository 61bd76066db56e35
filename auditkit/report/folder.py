"""Writes an audit's folder."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from auditkit.errors import AuditError
from auditkit.inputs.settings.report import ReportSettings
from auditkit.record import to_json
from auditkit.report.export import to_csv
from auditkit.report.html import render_html
from auditkit.report.pdf import PANGO_MISSING, render_pdf


def save_folder(
    folder: Path, record: Mapping[str, Any], tables: Mapping[str, Any], settings: ReportSettings
) -> None:
    html = render_html(record)
    files = {f"{name}.csv": to_csv(table) for name, table in tables.items()}
    files["report.html"] = html.encode()
    if pdf := render_pdf(html):
        files["report.pdf"] = pdf
    else:
        warnings.warn(PANGO_MISSING, stacklevel=3)
    files["audit.json"] = to_json(record)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # An earlier run's PDF must not stay beside a newer record.
        (folder / "report.pdf").unlink(missing_ok=True)
        for name, content in files.items():
            (folder / name).write_bytes(content)
    except OSError as problem:
        raise AuditError(f"Cannot write to {folder}: {problem.strerror}.") from problem
