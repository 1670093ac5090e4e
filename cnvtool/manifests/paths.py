"""Finding the file that a manifest's cell names, whichever system it was typed on."""

import unicodedata
from pathlib import Path, PureWindowsPath


def _fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


class FileFinder:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._listings: dict[Path, dict[str, list[Path]]] = {}
        self._moved: dict[Path, PureWindowsPath] = {}

    def _ignoring_case(self, parts: tuple[str, ...]) -> Path | None:
        path = self.folder
        for part in parts:
            if (path / part).exists():
                path = path / part
                continue
            if path not in self._listings:
                self._listings[path] = {}
                for entry in path.glob("*"):
                    self._listings[path].setdefault(_fold(entry.name), []).append(entry)
            matches = self._listings[path].get(_fold(part), [])
            if len(matches) != 1:
                return None
            path = matches[0]
        return path if path.is_file() else None

    def __call__(self, text: str) -> Path:
        """The file, or where it should have been. A drive's path is matched by its end."""
        text = text.strip('"')
        plain = self.folder / text.replace("\\", "/")
        if plain.exists():
            return plain
        typed = PureWindowsPath(text)
        for start in range(1, len(typed.parts)) if typed.drive else (0,):
            found = self._ignoring_case(typed.parts[start:])
            if found and (not typed.drive or self._moved.setdefault(found, typed) == typed):
                return found
            if found:
                raise ValueError(f"a path relative to the manifest, since {self._moved[found]} ends alike")
        return plain
