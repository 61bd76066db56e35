"""What an audit was made from: its data, model, policy, templates and software."""

import platform
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import pandas as pd

from auditkit.archive import digests
from auditkit.errors import AuditError
from auditkit.inputs.audit_file import AuditFile
from auditkit.inputs.document import read_document
from auditkit.models.lightgbm_model import booster_of
from auditkit.subject import Subject

_PACKAGES = (
    *("jinja2", "lightgbm", "matplotlib", "numba", "numpy", "pandas"),
    *("scikit-learn", "scipy", "statsmodels", "weasyprint"),
)
# Recorded only when the audit imported them. Each module has the names it is installed under.
_OPTIONAL_PACKAGES = {
    "distributed": ("distributed",),
    "onnxruntime": ("onnxruntime", "onnxruntime-gpu"),
    "openpyxl": ("openpyxl",),
    "pyarrow": ("pyarrow",),
    "skops": ("skops",),
    "torch": ("torch",),
    "xgboost": ("xgboost", "xgboost-cpu"),
}
_FINGERPRINTED = "so it has no digest. Its predictions on the audited rows identify it instead."
_NOTES = {
    "code": f"The model is imported Python code, {_FINGERPRINTED}",
    "object": f"The model was an object in memory, {_FINGERPRINTED}",
    "recorded": "No model was examined. The fingerprint is that of its recorded decisions.",
}


@dataclass(frozen=True)
class InputFile:
    path: Path
    sha256: str
    stamp: tuple[int, int]

    @classmethod
    def read(cls, path: Path | None) -> "InputFile | None":
        """None for a file that cannot be read: loading it gives the better message."""
        if path is None or not path.is_file():
            return None
        try:
            stamp = _stamp(path)
            return cls(path, digests.of_file(path), stamp)
        except OSError:
            return None


@dataclass(frozen=True)
class Sources:
    """The files of an audit, digested before anything is loaded. Empty for the Python API."""

    files: dict[str, InputFile | None] = field(default_factory=dict)
    imports_code: bool = False

    @classmethod
    def read(cls, audit_file: Path) -> "Sources":
        file = read_document(audit_file).parse(AuditFile)
        paths = {"audit_file": audit_file, "data": file.data.path, "model": file.model.path}
        files = {role: InputFile.read(path) for role, path in paths.items()}
        return cls(files, imports_code=bool(file.model.python))

    def require_unchanged(self) -> None:
        """Called after loading, so that the digests are of what was loaded."""
        for file in filter(None, self.files.values()):
            if not file.path.is_file() or _stamp(file.path) != file.stamp:
                raise AuditError(f"{file.path} changed while it was being read. Run again.")

    def entry(self, role: str) -> dict[str, str | None]:
        # The name alone: a path would tell every reader about the auditor's machine.
        file = self.files.get(role)
        return {"file": file.path.name if file else None, "sha256": file.sha256 if file else None}


def describe_inputs(subject: Subject, sources: Sources, excluded_rows: int) -> dict[str, Any]:
    unlabelled = len(subject) if subject.labels is None else int((subject.labels < 0).sum())
    return {
        "audit_file": sources.entry("audit_file") if sources.files else None,
        "data": {
            **sources.entry("data"),
            "values_sha256": digests.of_columns(_data_columns(subject)),
            "rows_read": len(subject) + excluded_rows,
            "rows_excluded": excluded_rows,
            "rows_audited": len(subject),
            "rows_unlabelled": unlabelled,
        },
        "model": _describe_model(subject, sources),
    }


def describe_templates(used: Mapping[str, bytes], bundled: Mapping[str, bytes]) -> dict[str, Any]:
    # By content: a bundled template that was replaced is still there, under another name.
    ours = set(bundled.values())
    custom = sorted(name for name, content in used.items() if content not in ours)
    return {"sha256": digests.of_named(used), "custom": custom}


def describe_software() -> dict[str, Any]:
    optional = [n for m, names in _OPTIONAL_PACKAGES.items() if m in sys.modules for n in names]
    versions = {name: _version(name) for name in sorted([*_PACKAGES, *optional])}
    return {
        "auditkit": _version("auditkit") or "not installed",
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
        "packages": {name: version for name, version in versions.items() if version},
    }


def _data_columns(subject: Subject) -> Iterator[tuple[str, Any]]:
    yield "id", subject.X.index.to_flat_index()
    for name in sorted(subject.table):
        yield f"column {name}", subject.table[name]
    if subject.labels is not None:
        yield "label", subject.labels
    yield "weight", subject.weights


def _describe_model(subject: Subject, sources: Sources) -> dict[str, Any]:
    entry, note = sources.entry("model"), None
    if entry["sha256"]:
        source = "file"
    elif subject.model is None:
        source, note = "recorded", _NOTES["recorded"]
    else:
        source = "code" if sources.imports_code else "object"
        note = _NOTES[source]
        if booster := booster_of(subject.model.native):
            entry["sha256"] = digests.of_bytes(booster.model_to_string().encode())
            note = "The digest is of the text that LightGBM's save_model writes for this model."
    graded = subject.scores if subject.probabilities is None else subject.probabilities
    answers = [subject.predicted, *(column for _, column in pd.DataFrame(graded).items())]
    fingerprint = digests.of_columns((str(i), column) for i, column in enumerate(answers))
    return {"source": source, **entry, "predictions_sha256": fingerprint, "note": note}


@cache
def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns
