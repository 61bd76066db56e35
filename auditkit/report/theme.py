"""The files that a report is made from: the bundled templates, and a user's own over them."""

import base64
import re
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
# A renderer leaves out an image that it cannot read, and says nothing.
_SIGNS_OF = {
    "image/png": ("a PNG", rb"\A\x89PNG"),
    "image/jpeg": ("a JPEG", rb"\A\xff\xd8"),
    "image/svg+xml": ("an SVG", rb"<svg[\s>]"),
}
_CSS_COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
_CSS_URL = re.compile(r"""url\(\s*+(["']?+)(?!data:|#)(?:\./)?(.*?)\1\s*\)""", re.IGNORECASE)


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
    _check(templates, own, texts(files))
    return {**files, **own, **{BUNDLED + name: files[name] for name in own if name in files}}


def texts(files: Mapping[str, bytes]) -> list[str]:
    return [name for name in files if name.endswith(_TEXTS)]


def logo_name(files: Mapping[str, bytes]) -> str | None:
    return next((name for name in files if name.lower() in _LOGOS), None)


def may_change_paper(files: Mapping[str, bytes]) -> bool:
    """Whether a user's file has page rules. Only replaced files have a copy under BUNDLED."""
    return any(b"@page" in files[name] for name in files if BUNDLED + name in files)


def data_url(files: Mapping[str, bytes], name: str) -> str:
    """An image or font of the template folder, in a form that travels inside the report."""
    assets = [other for other in files if not other.endswith(_TEXTS)]
    if name not in assets:
        raise AuditError(f"the folder has no image or font '{name}'. {suggest(name, assets)}")
    kind = _ASSETS[Path(name).suffix.lower()]
    return f"data:{kind};base64,{base64.b64encode(files[name]).decode()}"


def stylesheet(files: Mapping[str, bytes], name: str) -> str:
    """Plain CSS for a <style> element, with the images and fonts that it names put inside it."""
    if name not in files or not name.endswith(".css"):
        raise AuditError(f"the folder has no stylesheet '{name}'.")
    css = _CSS_COMMENT.sub("", files[name].decode("utf-8-sig")).replace("</", "<\\/")
    if "@import" in css.lower():
        raise AuditError("@import is not followed. Copy the styles into this file.")
    return _CSS_URL.sub(lambda url: f"url({data_url(files, url[2])})", css)


def _read(folder: Path, confined: bool = False) -> Iterator[tuple[str, bytes]]:
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder)
        wanted = path.suffix in _TEXTS or path.suffix.lower() in _ASSETS
        if not wanted or not path.is_file() or any(part.startswith(".") for part in name.parts):
            continue
        if confined and not path.resolve().is_relative_to(folder.resolve()):
            raise AuditError(f"{path} links to a file outside the template folder. Copy it in.")
        yield name.as_posix(), path.read_bytes()


def _check(folder: Path, own: Mapping[str, bytes], replaceable: list[str]) -> None:
    if not texts(own) and not logo_name(own):
        raise AuditError(f"{folder} holds no template, custom.css or logo (svg, png or jpg).")
    for name in own:
        try:
            _check_content(own, name)
        except UnicodeDecodeError:
            raise AuditError(f"{folder / name} is not UTF-8 text. Save it as UTF-8.") from None
        except TemplateSyntaxError as problem:
            raise AuditError(f"{folder / name}, line {problem.lineno}: {problem.message}") from None
        except AuditError as problem:
            raise AuditError(f"{folder / name}: {problem}") from None
    for name in texts(own):
        used = any(name.encode() in own[other] for other in texts(own) if other != name)
        if name not in replaceable and not used:
            hint = suggest(name, replaceable)
            raise AuditError(f"{folder / name} replaces no template, and none uses it. {hint}")


def _check_content(own: Mapping[str, bytes], name: str) -> None:
    if name.endswith(".j2"):
        Environment().parse(own[name].decode("utf-8-sig"))
    elif name.endswith(".css"):
        stylesheet(own, name)
    elif known := _SIGNS_OF.get(_ASSETS[Path(name).suffix.lower()]):
        kind, sign = known
        if not re.search(sign, own[name]):
            raise AuditError(f"this is not {kind} image.")
