"""Turns an audit file into a Subject and a policy."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from auditkit.errors import SettingError, suggest
from auditkit.inputs.audit_file import AuditFile
from auditkit.inputs.document import Document, read_document
from auditkit.inputs.table import Table, read_table
from auditkit.models.adapt import input_names
from auditkit.models.files import load_model
from auditkit.policy.loading import Policy, load_policy
from auditkit.subject import Subject


@dataclass(frozen=True)
class LoadedAudit:
    path: Path
    document: Document
    file: AuditFile
    table: Table
    subject: Subject
    policy: Policy


def load_audit(path: Path) -> LoadedAudit:
    document = read_document(path)
    file = document.parse(AuditFile)
    with document.locating():
        # The policy comes first: a typing slip in it should not wait for a large table.
        policy = load_policy(file.policy, folder=path.parent, key="policy")
        table = read_table(file.data)
        subject = _build_subject(file, table.frame, path.parent)
    subject.notes[:0] = table.notes
    return LoadedAudit(path, document, file, table, subject, policy)


def _build_subject(file: AuditFile, frame: pd.DataFrame, folder: Path) -> Subject:
    roles = {
        ("data", "label"): file.data.label,
        ("data", "id"): file.data.id,
        ("data", "weight"): file.data.weight,
        ("model", "score"): file.model.score,
        ("model", "decision"): file.model.decision,
    }
    listed = {("data", "features", i): name for i, name in enumerate(file.data.features or [])}
    for key, name in [*roles.items(), *listed.items()]:
        if name is not None and name not in frame:
            raise SettingError(f"there is no column '{name}'. {suggest(name, frame.columns)}", key)

    # Without an id, a row is known by its number in the table, counted from 1.
    ids = frame[file.data.id] if file.data.id else pd.RangeIndex(1, len(frame) + 1)
    frame = frame.set_axis(pd.Index(ids).rename(None))
    model = load_model(file.model, folder)
    unreserved = [name for name in frame if name not in roles.values()]
    features = file.data.features or (list(frame) if input_names(model) else unreserved)
    return Subject(
        model,
        frame[features],
        frame.get(file.data.label),
        favourable=file.favourable,
        group_settings=file.groups,
        threshold=file.model.threshold,
        classes=file.model.classes,
        scores=frame.get(file.model.score),
        decisions=frame.get(file.model.decision),
        weights=frame.get(file.data.weight),
        extra=frame,
    )
