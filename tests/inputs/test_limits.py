import gzip

import pandas as pd
import pytest

from auditkit import AuditError, Subject
from auditkit.inputs import limits
from tests.inputs.test_layout import saved, workbook

ROWS = "a,b\n" + "1,2\n" * 20_000


def test_size_counts_as_stored_and_once_decompressed(read, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 50_000)
    with pytest.raises(AuditError, match=r"larger than the limit of \S+ MiB\.$"):
        read(ROWS)
    texts = pd.DataFrame({"a": [f"{n:0500}" for n in range(200)]})
    for content in (
        gzip.compress(ROWS.encode()),
        saved(workbook(a=[[1, 2]] * 2000)),
        texts.to_parquet(compression="gzip"),
    ):
        with pytest.raises(AuditError, match="once decompressed"):
            read(content)


def test_columns(read):
    with pytest.raises(AuditError, match="10,001 columns, and the limit is 10,000"):
        read("a," * 10_000 + "a\n" + "1," * 10_000 + "1\n")


def test_cells(read, monkeypatch):
    monkeypatch.setattr(limits, "CELLS", 1000)
    for content in (ROWS, pd.DataFrame({"a": range(2000)}).to_parquet()):
        with pytest.raises(AuditError, match="limit of 1,000 cells"):
            read(content)


def test_groups_and_classes():
    X = pd.DataFrame({"a": range(2000)})
    with pytest.raises(AuditError, match="limit is 200"):
        Subject(None, X, decisions=X.a % 2, groups=X)
    with pytest.raises(AuditError, match="limit is 1,000"):
        Subject(None, X, decisions=X.a)
