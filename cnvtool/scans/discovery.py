"""Listing a folder's files in the order that people expect."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from cnvtool.scans.formats import members

SYSTEM_FILES = ("thumbs.db", "desktop.ini", "__macosx", "@eadir", "$recycle.bin", "system volume information")
RESULTS_MARKERS = {"run.json", "journal.jsonl"}


def natural_key(name: str) -> tuple[list[str | int], str]:
    """scan2 sorts before scan10, whatever the case."""
    parts = re.split(r"([0-9]+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def walk(folder: Path, _above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Every file below `folder`, less hidden and system files, the parts of an XML export, and cnvtool's results.

    A folder that cannot be listed is itself yielded, so that reading it reports the fault.
    """
    real = folder.resolve()
    if real in _above:
        return  # a link back up
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: natural_key(entry.name))
    except OSError:
        yield folder
        return
    if {entry.name for entry in entries} >= RESULTS_MARKERS:
        return
    exports = (folder / entry.name for entry in entries if entry.name.lower().endswith(".xml"))
    parts = {part.name for export in exports for part in members(export)}
    for entry in entries:
        if entry.name.startswith((".", "~$")) or entry.name.casefold() in SYSTEM_FILES or entry.name in parts:
            continue
        if entry.is_dir():
            yield from walk(folder / entry.name, _above | {real})
        else:
            yield folder / entry.name
