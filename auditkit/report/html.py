"""The report as one self-contained HTML page."""

import re
import traceback
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from jinja2 import FunctionLoader, StrictUndefined, TemplateNotFound, TemplateSyntaxError
from jinja2.sandbox import SandboxedEnvironment
from markupsafe import Markup

from auditkit.errors import AuditError
from auditkit.report import charts, theme, wording
from auditkit.report.axis import Axis, axis_for
from auditkit.report.view import View

_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_CSS_URL = re.compile(r"""url\(\s*(["']?)(?!["']?(?:data:|#))(.*?)\1\s*\)""")


def render_html(record: Mapping[str, Any], templates: Path | None = None) -> str:
    """`templates` is a user's folder, whose files replace the bundled ones of the same name."""
    files = theme.template_files(templates)
    view = View(record)
    try:
        page = _environment(files, view).get_template("report.html.j2")
        return page.render(record=record, view=view)
    except Exception as problem:
        if templates is None:
            raise
        raise AuditError(_blame(problem, files, templates)) from problem


def _environment(files: Mapping[str, bytes], view: View) -> SandboxedEnvironment:
    def source(name: str) -> tuple[str, str, None] | None:
        name = name if name in files else name.removeprefix(theme.BUNDLED)
        return (files[name].decode("utf-8-sig"), name, None) if name in theme.texts(files) else None

    environment = SandboxedEnvironment(
        loader=FunctionLoader(source),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_as_text,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    # Every number is kept clear of every limit, so no template can round one across its own.
    rules = [rule.rule for rule in view.rules]
    environment.filters.update(
        number=partial(wording.number, rules=rules),
        interval=partial(wording.interval, rules=rules),
        unrounded=wording.unrounded,
        slice_text=wording.slice_text,
        counted=wording.counted,
        series=wording.series,
        clip=wording.clip,
    )
    logo = theme.logo_name(files)
    environment.globals.update(
        plot=charts.plot,
        Axis=Axis,
        axis_for=axis_for,
        asset=partial(theme.data_url, files),
        stylesheet=partial(_stylesheet, files),
        logo=logo and theme.data_url(files, logo),
    )
    return environment


def _as_text(value: Any) -> Any:
    if not isinstance(value, str) or isinstance(value, Markup):
        return value
    text = wording.printable(value)
    # Isolated, an Arabic or Hebrew name cannot pull the numbers beside it out of order.
    return f"\u2068{text}\u2069" if _RIGHT_TO_LEFT.search(text) else text


def _stylesheet(files: Mapping[str, bytes], name: str) -> Markup:
    """Plain CSS, with the images and fonts that it names put inside it."""
    css = files[name].decode("utf-8-sig").replace("</", "<\\/")
    try:
        return Markup(
            _CSS_URL.sub(
                lambda url: f"url({theme.data_url(files, url[2].removeprefix('./'))})", css
            )
        )
    except AuditError as problem:
        raise AuditError(f"in {name}: {problem}") from None


def _blame(problem: Exception, files: Mapping[str, bytes], folder: Path) -> str:
    """The fault, at the last line of the user's templates that ran."""
    places = [
        (frame.filename, frame.lineno) for frame in traceback.extract_tb(problem.__traceback__)
    ]
    own = [(name, line) for name, line in places if name in files and (folder / name).is_file()]
    where = f"{folder / own[-1][0]}, line {own[-1][1]}" if own else f"The templates in {folder}"
    if isinstance(problem, TemplateNotFound):
        return f"{where}: there is no template '{problem.name}' in the folder."
    return f"{where}: {problem.message if isinstance(problem, TemplateSyntaxError) else problem}"
