"""One writer per output folder."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cnvtool.errors import UsageError

LOCK_FILE = ".lock"
_DESKTOP_FILES = (".DS_Store", "Thumbs.db", "desktop.ini")


@contextmanager
def exclusive_folder(folder: Path) -> Iterator[None]:
    """Create `folder` and hold it. The system drops the lock when the process ends, however it ends."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        handle = (folder / LOCK_FILE).open("ab")
    except OSError as error:
        raise UsageError(f"Cannot write to {folder} ({error.strerror}).") from error
    with handle:
        try:
            if sys.platform == "win32":
                import msvcrt

                msvcrt.locking(handle.fileno(), msvcrt.LK_NBLCK, 1)
            else:
                import fcntl

                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            raise UsageError(f"Another run is writing to {folder}: wait, or choose another --out.") from None
        yield


def _foreign_files(folder: Path, *own: str) -> list[str]:
    """The names in `folder` other than `own`, the lock, and what file browsers leave behind."""
    ignored = {*own, LOCK_FILE, *_DESKTOP_FILES}
    return sorted(path.name for path in folder.glob("*") if path.name not in ignored)


def require_empty(folder: Path, *own: str) -> None:
    if _foreign_files(folder, *own):
        raise UsageError(f"{folder} is not empty: choose a new folder for --out.")


@contextmanager
def new_folder(folder: Path, *own: str) -> Iterator[None]:
    """Hold a folder that has nothing in it but `own`."""
    require_empty(folder, *own)  # first without the lock, which would leave its file in a stranger's folder
    with exclusive_folder(folder):
        require_empty(folder, *own)
        yield
