"""The append-only list of finished work in a results folder, from which a run resumes."""

import json
import threading
from dataclasses import dataclass
from pathlib import Path

from cnvtool.results import Record

JOURNAL_FILE = "journal.jsonl"


@dataclass(frozen=True, slots=True)
class Key:
    place: str  # a digest of where the input lies
    content: str  # a digest of that, of its files' bytes and of what is known about it


class Journal:
    """Keeps only offsets in memory. Nothing is ever removed, so a replaced result can still be found here."""

    def __init__(self, folder: Path) -> None:
        self._file = (folder / JOURNAL_FILE).open("a+b")
        self._lock = threading.Lock()
        self._offsets: dict[str, int] = {}
        self.places: set[str] = set()
        self._file.seek(0)
        offset = 0
        for line in self._file:
            if not line.endswith(b"\n"):
                self._file.truncate(offset)  # what a kill or a full disk cut short
                break
            try:
                entry = json.loads(line)
                self._note(Key(entry["place"], entry["content"]), offset)
            except (ValueError, KeyError, TypeError):
                pass  # a power cut can leave a hole; that input is analysed again
            offset += len(line)

    def _note(self, key: Key, offset: int) -> None:
        self._offsets[key.content] = offset
        self.places.add(key.place)

    def find(self, key: Key) -> list[Record] | None:
        with self._lock:
            if key.content not in self._offsets:
                return None
            self._file.seek(self._offsets[key.content])
            return json.loads(self._file.readline())["records"]

    def add(self, key: Key, records: list[Record]) -> None:
        line = json.dumps({"place": key.place, "content": key.content, "records": records}).encode() + b"\n"
        with self._lock:
            self._note(key, self._file.seek(0, 2))
            self._file.write(line)
            self._file.flush()

    def close(self) -> None:
        self._file.close()
