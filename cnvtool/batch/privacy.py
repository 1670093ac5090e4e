"""Pseudonyms for paths and patients, from a secret key that stays outside the results."""

import csv
import hmac
import os
import secrets
import tempfile
from collections.abc import Iterable
from pathlib import Path

from cnvtool.errors import UsageError
from cnvtool.models.registry import home_folder
from cnvtool.reporting.text import spreadsheet_text

KEY_FILE, TABLE_FILE = "pseudonym.key", "pseudonyms.csv"
KEY_BYTES = 32


def _create_key(path: Path) -> None:
    """Shards that start together must agree, so the first complete key wins."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent) as draft:  # readable by its owner alone
        draft.write(secrets.token_bytes(KEY_BYTES))
        draft.flush()
        try:
            os.link(draft.name, path)
        except FileExistsError:
            return


class Pseudonyms:
    def __init__(self, out: Path | None) -> None:
        """Without `out` nothing is written, so a missing key is replaced by one for this run alone."""
        self._folder = home_folder()
        if out and self._folder.resolve().is_relative_to(out.resolve()):
            raise UsageError("The pseudonym key would lie inside the results: choose another --out or CNVTOOL_HOME.")
        path = self._folder / KEY_FILE
        if out and not path.exists():
            _create_key(path)
        self._key = path.read_bytes() if path.exists() else secrets.token_bytes(KEY_BYTES)
        if len(self._key) != KEY_BYTES:
            raise UsageError(f"The file {KEY_FILE} is damaged: restore it, or delete it to start new pseudonyms.")

    def digest(self, content: bytes) -> str:
        return hmac.digest(self._key, content, "sha256").hex()

    def path(self, path: Path) -> str:
        return f"scan-{self.digest(b'path:' + os.fsencode(path.resolve()))[:16]}"

    def patient(self, name: str) -> str:
        return f"patient-{self.digest(b'patient:' + name.casefold().encode())[:16]}"

    def remember(self, paths: Iterable[Path], patients: Iterable[str]) -> None:
        """Add to the table beside the key, from which its holder can look a pseudonym up."""
        pairs = {self.path(path): str(path.resolve()) for path in paths} | {
            self.patient(name): name for name in patients
        }
        (self._folder / TABLE_FILE).touch(0o600)
        with (self._folder / TABLE_FILE).open("a+", encoding="utf-8", newline="", buffering=1) as table:
            table.seek(0)
            known = {line.partition(",")[0] for line in table}
            csv.writer(table).writerows(
                (key, spreadsheet_text(name)) for key, name in pairs.items() if key not in known
            )
