import pickle

import pytest

from auditkit import AuditError
from auditkit.inputs.audit_file import ModelSection
from auditkit.models.files import load_model


def load(folder, reference, **modules):
    folder.mkdir(exist_ok=True)
    for name, text in modules.items():
        (folder / f"{name}.py").write_text(text)
    return load_model(ModelSection(python=reference), folder)


def test_the_same_module_names_in_two_folders_stay_apart(tmp_path):
    scoring = "from cutoffs import CUT\ndef model(rows): return CUT"
    first = load(tmp_path / "a", "scoring:model", scoring=scoring, cutoffs="CUT = 1")
    assert first(None) == 1
    second = load(tmp_path / "b", "scoring.py:model", scoring=scoring, cutoffs="CUT = 2")
    assert (second(None), first(None)) == (2, 1)
    assert pickle.loads(pickle.dumps(first))(None) == 1
    with pytest.raises(AuditError, match="No module named 'scoring'"):
        load(tmp_path / "c", "scoring:model")


@pytest.mark.parametrize(
    ("reference", "modules", "message"),
    [
        ("scoring", {}, "module:name"),
        ("scoring:modle", {"scoring": "model = 1"}, "Did you mean 'model'"),
        ("scoring:model", {"scoring": "raise SystemExit(0)"}, "cannot import 'scoring'"),
        ("random:model", {"random": "model = 1"}, "Rename yours"),
    ],
)
def test_a_failed_import_is_named(tmp_path, reference, modules, message):
    with pytest.raises(AuditError, match=message):
        load(tmp_path, reference, **modules)
