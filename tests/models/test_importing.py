import importlib
import pickle
import sys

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
    ],
)
def test_a_failed_import_is_named(tmp_path, reference, modules, message):
    with pytest.raises(AuditError, match=message):
        load(tmp_path, reference, **modules)


def test_a_folder_that_shadows_an_installed_module_is_refused_and_kept_off_the_path(tmp_path):
    with pytest.raises(AuditError, match="Rename yours"):
        load(tmp_path, "random:model", random="model = 1")
    assert str(tmp_path) not in sys.path


@pytest.fixture
def program(tmp_path, monkeypatch):
    """The folder of a program that has imported its own `cutoffs` before it audits anything."""
    folder = tmp_path / "program"
    folder.mkdir()
    (folder / "cutoffs.py").write_text("CUT = 1\nclass Model: pass")
    monkeypatch.syspath_prepend(folder)
    load(tmp_path / "elsewhere", "math:pi")
    importlib.import_module("cutoffs")
    yield folder
    load(tmp_path / "elsewhere", "math:pi")
    del sys.modules["cutoffs"]


def test_a_program_keeps_its_modules_after_an_audit_in_its_own_folder(tmp_path, program):
    own = sys.modules["cutoffs"]
    assert load(program, "cutoffs:Model") is own.Model
    load(tmp_path / "next", "math:pi")
    assert type(pickle.loads(pickle.dumps(own.Model()))) is own.Model
    assert str(program) in sys.path


def test_a_models_helper_comes_from_its_folder_not_from_the_program(tmp_path, program):
    own = sys.modules["cutoffs"]
    scoring = "def model(rows):\n    from cutoffs import CUT\n    return CUT"
    assert load(tmp_path / "b", "scoring:model", scoring=scoring, cutoffs="CUT = 2")(None) == 2
    load(tmp_path / "next", "math:pi")
    assert sys.modules["cutoffs"] is own
