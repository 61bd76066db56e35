"""Replaces several files in a folder as one step, leaving its other files alone.

The new files and a whole copy of the earlier ones are first put in a staging folder, and a journal
is written. Only then does the folder change: audit.json goes first and arrives last, so a folder
caught in between never looks like an audit. If the process dies there, the next one to hold the
folder finds the journal and puts the earlier files back.
"""

import contextlib
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from auditkit.archive import digests
from auditkit.archive.contents import RECORD, STAGING
from auditkit.errors import AuditError

_JOURNAL = "journal.json"
_EARLIER = "earlier"


@contextlib.contextmanager
def explaining(action: str) -> Iterator[None]:
    """Turn a failure of the file system into a message: 'Cannot <action>: <cause>.'"""
    try:
        yield
    except OSError as problem:
        raise AuditError(f"Cannot {action}: {problem.strerror or problem}.") from problem


def require_writable(folder: Path) -> None:
    """Try it, since permissions do not tell of read-only disks. Leaves no trace."""
    nearest = next(p for p in (folder, *folder.absolute().parents) if os.path.lexists(p))
    with tempfile.TemporaryFile(dir=nearest, buffering=0) as probe:
        probe.write(b"\0")


@contextlib.contextmanager
def holding(folder: Path) -> Iterator[None]:
    """Sole use of the folder, made if need be and cleared of any interrupted save."""
    made = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with _locked(folder):
            _settle(folder)
            yield
    except BaseException:
        with contextlib.suppress(OSError):
            for path in made:
                path.rmdir()
        raise


def replace_files(folder: Path, earlier: Collection[str], new: Mapping[str, bytes]) -> None:
    """Swap the files named in `earlier` for `new`. The caller is `holding` the folder."""
    staging = folder / STAGING
    try:
        _stage(folder, earlier, new)
        for name in reversed(_record_last(earlier)):
            (folder / name).unlink()
        for name in _record_last(new):
            (staging / f"{name}.part").rename(folder / name)
        sync_folder(folder)
    finally:
        _settle(folder)


def write_durably(path: Path, content: bytes, mode: int = 0o666) -> None:
    """Create the file, which must not exist, and wait until it is on the disk."""
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
    descriptor = os.open(path, flags, mode)
    try:
        with os.fdopen(descriptor, "wb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(descriptor)
    except BaseException:
        path.unlink()
        raise


def copy_durably(source: Path, target: Path) -> None:
    shutil.copyfile(source, target)
    with target.open("rb+") as stream:
        os.fsync(stream.fileno())


def sync_folder(folder: Path) -> None:
    # Windows and some network drives cannot sync a folder.
    with contextlib.suppress(OSError), _opened(folder) as descriptor:
        os.fsync(descriptor)


def _stage(folder: Path, earlier: Collection[str], new: Mapping[str, bytes]) -> None:
    staging = folder / STAGING
    (staging / _EARLIER).mkdir(parents=True)
    for name, content in new.items():
        write_durably(staging / f"{name}.part", content)
    for name in _record_last(earlier):
        try:
            os.link(folder / name, staging / _EARLIER / name)
        except OSError:
            copy_durably(folder / name, staging / _EARLIER / name)
    journal = {
        "earlier": {name: digests.of_file(folder / name) for name in earlier},
        "new": {name: digests.of_bytes(content) for name, content in new.items()},
    }
    write_durably(staging / f"{_JOURNAL}.part", json.dumps(journal).encode())
    sync_folder(staging / _EARLIER)
    (staging / f"{_JOURNAL}.part").rename(staging / _JOURNAL)
    sync_folder(staging)


def _settle(folder: Path) -> None:
    """Leave the folder with all of the new files or all of the earlier ones, and no staging."""
    staging = folder / STAGING
    if not staging.exists():
        return
    if (staging / _JOURNAL).exists():
        journal = json.loads((staging / _JOURNAL).read_bytes())
        if any((staging / f"{name}.part").exists() for name in journal["new"]):
            _roll_back(folder, journal["earlier"], journal["new"])
        (staging / _JOURNAL).unlink()
    # First, so that a copy that is half deleted does not look like an audit either.
    (staging / _EARLIER / RECORD).unlink(missing_ok=True)
    shutil.rmtree(staging)


def _roll_back(folder: Path, earlier: Mapping[str, str], new: Mapping[str, str]) -> None:
    """Needs no disk space, and can itself be interrupted and repeated."""
    copies = folder / STAGING / _EARLIER
    for name in _record_last({**new, **earlier}):
        if Path(name).name != name:
            raise AuditError(f"{folder / STAGING} is damaged. Delete it.")
        found = digests.of_file(folder / name) if (folder / name).is_file() else None
        if name in earlier and found not in (None, earlier[name], new.get(name)):
            raise AuditError(
                f"Saving to {folder} was interrupted, and {name} has been changed since. "
                "Move that file away, so that the earlier audit can be put back."
            )
        if name in earlier and found != earlier[name] and (copies / name).exists():
            (copies / name).replace(folder / name)
        elif name not in earlier and found == new[name]:
            (folder / name).unlink()
    sync_folder(folder)


def _record_last(names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: name == RECORD)


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The lock is on the folder itself: a lock file would be one more file for `verify` to find."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    with _opened(folder) as descriptor:
        # Some network drives have no locks. Saving there is still all or nothing for one writer.
        with contextlib.suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


@contextlib.contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
