"""The report as a PDF."""

import contextlib
import io
from typing import Any

PANGO_MISSING = (
    "report.pdf was not written: the Pango library is missing. Install it with "
    "'apt-get install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0' (Debian, Ubuntu), "
    "'dnf install pango' (Fedora) or 'brew install pango' (macOS)."
)


def load_weasyprint() -> Any:
    """WeasyPrint, or None without Pango. Its import then prints advice of its own to stdout."""
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            import weasyprint
    except OSError:
        return None
    return weasyprint


def render_pdf(html: str) -> bytes | None:
    weasyprint = load_weasyprint()
    if weasyprint is None:
        return None
    # The default fetcher would read local files and the network.
    fetcher = weasyprint.URLFetcher(allowed_protocols={"data"}, fail_on_errors=True)
    return weasyprint.HTML(string=html, url_fetcher=fetcher).write_pdf()
