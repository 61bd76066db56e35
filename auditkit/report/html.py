"""The report as one self-contained HTML page."""

from collections.abc import Mapping
from typing import Any

from jinja2 import FileSystemLoader, StrictUndefined
from jinja2.sandbox import SandboxedEnvironment

from auditkit import bundled
from auditkit.report import charts, wording
from auditkit.report.view import View


def environment() -> SandboxedEnvironment:
    templates = SandboxedEnvironment(
        loader=FileSystemLoader(bundled.TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        number=wording.number, interval=wording.interval, slice_text=wording.slice_text
    )
    templates.globals["plot"] = charts.plot
    return templates


def render_html(record: Mapping[str, Any]) -> str:
    return environment().get_template("report.html.j2").render(record=record, view=View(record))
