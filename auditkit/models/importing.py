"""Imports the objects that an audit file names as 'module:name'. This runs their code."""

import importlib
import sys
import sysconfig
from dataclasses import dataclass
from functools import cached_property, reduce
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from auditkit.errors import SettingError, suggest

_KEY = ("model", "python")
# The audit folder that is on sys.path. There is one at a time, as two may use the same names.
_folders: list[Path] = []


@dataclass(frozen=True)
class ImportedFunction:
    """Travels to workers as its name and folder, which their own import path may lack."""

    reference: str
    folder: Path

    @property
    def audit_description(self) -> str:
        return f"Python function {self.reference}"

    def __call__(self, rows: Any) -> Any:
        return self._function(rows)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.reference, self.folder)

    @cached_property
    def _function(self) -> Any:
        return import_object(self.reference, self.folder)


def import_object(reference: str, folder: Path, key: tuple[str | int, ...] = _KEY) -> Any:
    """The module is looked for in `folder` first. `key` is the setting to blame."""
    module_name, name = _split(reference, key)
    use_folder(folder)
    _refuse_shadow(module_name.partition(".")[0], folder, key)
    try:
        module = importlib.import_module(module_name)
    except (Exception, SystemExit) as problem:
        message = f"cannot import '{module_name}': {type(problem).__name__}: {problem}"
        raise SettingError(message, key) from problem
    try:
        return reduce(getattr, name.split("."), module)
    except AttributeError as problem:
        public = [entry for entry in vars(module) if not entry.startswith("_")]
        message = f"'{module_name}' has no '{name}'. {suggest(name, public)}"
        raise SettingError(message, key) from problem


def source_file(reference: str) -> Path | None:
    """Where an imported reference's module came from."""
    file = getattr(sys.modules.get(_split(reference, _KEY)[0]), "__file__", None)
    return Path(file) if file else None


def use_folder(folder: Path) -> None:
    """Puts the folder on the import path, and forgets what came from the one before."""
    folder = folder.resolve()
    if _folders != [folder]:
        for earlier in _folders:
            _forget_modules(earlier)
            if str(earlier) in sys.path:
                sys.path.remove(str(earlier))
        _folders[:] = [folder]
        sys.path.insert(0, str(folder))
    importlib.invalidate_caches()


def _split(reference: str, key: tuple[str | int, ...]) -> tuple[str, str]:
    module, _, name = (part.strip() for part in reference.partition(":"))
    if not module or not name:
        raise SettingError(f"'{reference}' should take the form 'module:name'.", key)
    return module.removesuffix(".py").replace("/", "."), name


def _origin(name: str) -> Path | None:
    """The folder from which a loaded top-level module or package was imported."""
    spec = getattr(sys.modules.get(name), "__spec__", None)
    if spec is None:
        return None
    places = [*(spec.submodule_search_locations or []), spec.origin]
    return Path(places[0]).resolve().parent if places[0] and Path(places[0]).exists() else None


def _forget_modules(folder: Path) -> None:
    tops = {name for name in list(sys.modules) if "." not in name and _origin(name) == folder}
    _forget(tops - {"__main__", __name__.partition(".")[0]})


def _forget(packages: set[str]) -> None:
    for name in [name for name in sys.modules if name.partition(".")[0] in packages]:
        del sys.modules[name]


def _refuse_shadow(top: str, folder: Path, key: tuple[str | int, ...]) -> None:
    """A module of the same name that is already loaded would be audited in its place."""
    local = PathFinder.find_spec(top, [str(folder)])
    origin = _origin(top)
    if (
        local is None
        or local.origin is None
        or top not in sys.modules
        or origin == folder.resolve()
    ):
        return
    installed = {Path(sysconfig.get_path(kind)).resolve() for kind in ("stdlib", "purelib")}
    if origin is None or origin in installed:
        raise SettingError(f"'{top}' is also the name of an installed module. Rename yours.", key)
    _forget({top})
