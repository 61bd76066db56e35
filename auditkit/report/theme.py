"""The files that a report is made from: the bundled templates, and a user's own over them."""

import base64
from collections.abc import Iterator, Mapping
from pathlib import Path

from jinja2 import Environment, TemplateSyntaxError

from auditkit import bundled
from auditkit.errors import AuditError, suggest

# A user's template reaches the one it replaces under this prefix, to extend it.
BUNDLED = "bundled/"

_LOGOS = ("logo.svg", "logo.png", "logo.jpg", "logo.jpeg")
_ASSETS = {
    ".svg": "image/svg+xml",
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".ttf": "font/ttf",
    ".otf": "font/otf",
    ".woff": "font/woff",
    ".woff2": "font/woff2",
}
_TEXTS = (".j2", ".css")


def template_files(templates: Path | None = None) -> dict[str, bytes]:
    """Everything that rendering can read, by name. A faulty folder raises AuditError."""
    files = dict(_read(bundled.TEMPLATES))
    if templates is None:
        return files
    if not templates.is_dir():
        raise AuditError(f"The template folder {templates} does not exist.")
    try:
        own = dict(_read(templates, confined=True))
    except OSError as problem:
        raise AuditError(f"Cannot read {problem.filename}: {problem.strerror}.") from problem
    sources = {name: _checked_source(templates / name, own[name]) for name in texts(own)}
    for name in sources:
        if name not in files and not any(
            name in sources[other] for other in sources if other != name
        ):
            hint = suggest(name, texts(files))
            raise AuditError(f"{templates / name} replaces no template, and none uses it. {hint}")
    if not sources and not logo_name(own):
        raise AuditError(f"{templates} holds no template, custom.css or logo (svg, png or jpg).")
    return {**files, **{BUNDLED + name: files[name] for name in own if name in files}, **own}


def texts(files: Mapping[str, bytes]) -> list[str]:
    return [name for name in files if name.endswith(_TEXTS)]


def logo_name(files: Mapping[str, bytes]) -> str | None:
    return next((name for name in files if name.lower() in _LOGOS), None)


def data_url(files: Mapping[str, bytes], name: str) -> str:
    """An image or font of the template folder, in a form that travels inside the report."""
    assets = [other for other in files if not other.endswith(_TEXTS)]
    if name not in assets:
        raise AuditError(f"the folder has no image or font '{name}'. {suggest(name, assets)}")
    kind = _ASSETS[Path(name).suffix.lower()]
    return f"data:{kind};base64,{base64.b64encode(files[name]).decode()}"


def _read(folder: Path, confined: bool = False) -> Iterator[tuple[str, bytes]]:
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder)
        wanted = path.suffix in _TEXTS or path.suffix.lower() in _ASSETS
        if not wanted or not path.is_file() or any(part.startswith(".") for part in name.parts):
            continue
        if confined and not path.resolve().is_relative_to(folder.resolve()):
            raise AuditError(f"{path} links to a file outside the template folder. Copy it in.")
        yield name.as_posix(), path.read_bytes()


def _checked_source(path: Path, content: bytes) -> str:
    try:
        source = content.decode("utf-8-sig")
        if path.suffix == ".j2":
            Environment().parse(source)
    except UnicodeDecodeError:
        raise AuditError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except TemplateSyntaxError as problem:
        raise AuditError(f"{path}, line {problem.lineno}: {problem.message}") from None
    return source
