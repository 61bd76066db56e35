"""Imports the objects that an audit file names as 'module:name'. This runs their code."""

import importlib
import sys
from dataclasses import dataclass
from functools import cached_property, reduce
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from auditkit.errors import SettingError, suggest

_KEY = ("model", "python")


@dataclass(frozen=True)
class _Visit:
    """An audit folder on the import path, and what the program had imported before it."""

    folder: Path
    loaded_before: frozenset[str]
    set_aside: dict[str, ModuleType]


# There is one at a time, as two folders may use the same names.
_visits: list[_Visit] = []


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
    top = module_name.partition(".")[0]
    # Refused before the folder joins the import path, which new processes inherit.
    if _shadows(top, folder.resolve()) and _is_installed(top):
        raise SettingError(f"'{top}' is also the name of an installed module. Rename yours.", key)
    use_folder(folder)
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
    """Puts the folder first on the import path, in place of the one before."""
    folder = folder.resolve()
    importlib.invalidate_caches()
    if _visits and _visits[0].folder == folder:
        return
    if _visits:
        _leave(_visits.pop())
    loaded = _loaded()
    # Otherwise the program's module of the same name would be audited in place of the folder's.
    clashing = {name for name in loaded if _shadows(name, folder) and not _is_installed(name)}
    _visits.append(_Visit(folder, loaded, _unload(clashing)))
    sys.path.insert(0, str(folder))


def _leave(visit: _Visit) -> None:
    """Unloads what only this folder made importable, and gives the program its modules back."""
    if str(visit.folder) in sys.path:
        sys.path.remove(str(visit.folder))
    if all(Path(entry).resolve() != visit.folder for entry in sys.path):
        _unload({name for name in _loaded() - visit.loaded_before if _origin(name) == visit.folder})
    _unload({name.partition(".")[0] for name in visit.set_aside})
    sys.modules.update(visit.set_aside)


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


def _loaded() -> frozenset[str]:
    return frozenset(name for name in list(sys.modules) if "." not in name)


def _unload(packages: set[str]) -> dict[str, ModuleType]:
    names = [name for name in list(sys.modules) if name.partition(".")[0] in packages]
    return {name: sys.modules.pop(name) for name in names}


def _shadows(name: str, folder: Path) -> bool:
    """Whether a module of this name was loaded from elsewhere, though the folder has one."""
    local = PathFinder.find_spec(name, [str(folder)])
    return bool(local and local.origin) and name in sys.modules and _origin(name) != folder


def _is_installed(name: str) -> bool:
    origin = _origin(name)
    return (
        origin is None
        or origin.name in ("site-packages", "dist-packages")
        or name in {*sys.stdlib_module_names, "__main__", __name__.partition(".")[0]}
    )
