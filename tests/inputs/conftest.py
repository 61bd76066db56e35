import pytest

from auditkit.inputs.audit_file import DataSection
from auditkit.inputs.document import Document
from auditkit.inputs.table import read_table


def read_content(folder, content, name="data.csv", wanted=(), **settings):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    data = Document("audit", {"path": name, **settings}, folder).parse(DataSection)
    return read_table(data, wanted)


@pytest.fixture
def read(tmp_path):
    """Reads text or bytes as a data file with these settings."""
    return lambda *arguments, **settings: read_content(tmp_path, *arguments, **settings)
