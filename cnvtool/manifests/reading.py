"""Manifests to checked rows, with every problem reported at once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from cnvtool.errors import UsageError
from cnvtool.manifests import values
from cnvtool.manifests.paths import FileFinder
from cnvtool.manifests.rows import AnyRow, BScanRow, Reading, SlabRow
from cnvtool.manifests.tables import read_table
from cnvtool.scans.discovery import walk
from cnvtool.vocabulary import COMPONENTS, Picture, Sign, Subtype, Task

Value = TypeVar("Value")

ALIASES = {
    "image": "outer outer_retina outer_slab file filename file_name path image_path image_file scan bscan b_scan",
    "patient": "patient_id patientid subject subject_id",
    "subtype": "type cnv_type mnv_type cnv_subtype label class",
    "laterality": "eye side",
    "date": "visit_date scan_date exam_date",
    "choriocapillaris": "cc chorio",
    "fov_mm": "fov field_of_view field_of_view_mm",
    "anastomoses": "loops anastomosis anastomoses_and_loops anastomosis_and_loops",
    "arcade": "peripheral_arcade",
    "halo": "dark_halo",
    "branching": "branch",
}
_CANONICAL = {alias: name for name, aliases in ALIASES.items() for alias in aliases.split()}
PCO_NAMD_FOLDER = "PCO-nAMD_MNV"


@dataclass(frozen=True)
class Manifest(Generic[AnyRow]):
    rows: list[AnyRow]
    set_aside: Sequence[str | None] = ()  # the split of each Type 3 row; no model here has that class

    @property
    def type3(self) -> int:
        return len(self.set_aside)

    def select(self, split: str | None) -> "Manifest[AnyRow]":
        if split is None:
            return self
        rows = [row for row in self.rows if row.split == _split_name(split)]
        if not rows:
            names = ", ".join(sorted({row.split for row in self.rows if row.split})) or "none"
            raise UsageError(f"No row of the manifest has the split '{split}' (its splits: {names}).")
        return Manifest(rows, [name for name in self.set_aside if name == _split_name(split)])


def _split_name(text: str) -> str:
    try:
        return values.parse_split(text)
    except ValueError:
        return text.casefold()


class _Line:
    """One row's cells by column name. What cannot be read is noted in `problems` and becomes None."""

    def __init__(
        self, number: int, cells: dict[str, list[str]], finder: FileFinder, problems: list[str], labelled: bool
    ):
        self.number, self.cells, self.finder, self.problems, self.labelled = (number, cells, finder, problems, labelled)

    def complain(self, problem: str) -> None:
        self.problems.append(f"  row {self.number}: {problem}")

    def get(self, column: str, parse: Callable[[str], Value]) -> Value | None:
        texts = {text for text in self.cells.get(column, []) if text.casefold() not in values.UNKNOWN}
        if len(texts) > 1:
            self.complain(f"two columns give its {column}, and they differ")
        elif texts:
            text = texts.pop()
            try:
                return parse(text)
            except (ValueError, OSError) as error:
                self.complain(f"{column} is '{text}', but needs to be {error}")
        return None

    def file(self, column: str) -> Path | None:
        path = self.get(column, self.finder)
        if path and self.labelled and not path.is_file():
            self.complain(f"the {column} file {path} does not exist")
        return path

    def common(self) -> dict[str, Any]:
        if "code" in self.cells and "image" not in self.cells:
            code = self.cells["code"][0].zfill(3)
            inside = f"{PCO_NAMD_FOLDER}/" if (self.finder.folder / PCO_NAMD_FOLDER).is_dir() else ""
            self.cells |= {"image": [f"{inside}{code}/oct.png"], "patient": [code]}
        known = len(self.problems)
        image = self.file("image")
        if image is None and len(self.problems) == known:
            self.complain("it names no image")
        return {
            "number": self.number,
            "image": image,
            "patient": self.get("patient", str),
            "visit": self.get("visit", str),
            "date": None if self.labelled else self.get("date", values.parse_date),  # training needs none
            "laterality": self.get("laterality", values.parse_laterality),
            "split": self.get("split", _split_name),
            "use": self.get("use", str.casefold),
            "simulated": self.get("source", str.casefold) == "simulated",
        }


def _lines(path: Path, problems: list[str], labels: bool) -> Iterator[_Line]:
    def is_header(names: list[str]) -> bool:
        return "image" in (_CANONICAL.get(name, name) for name in names) or {"code", "mnv_type"} <= set(names)

    table = read_table(path, is_header, "a column 'image' or 'outer'")
    # A column under its proper name wins over another that merely could mean the same.
    header = [name if _CANONICAL.get(name) in table.header else _CANONICAL.get(name, name) for name in table.header]
    finder = FileFinder(path.parent)
    for number, row in table.rows:
        cells: dict[str, list[str]] = {}
        for name, text in zip(header, row + [""] * len(header), strict=False):
            cells.setdefault(name, []).append(text)
        line = _Line(number, cells, finder, problems, labels)
        if any(row[len(header) :]):
            line.complain("it has more cells than the header; put quotes around cells that hold the separator")
        yield line


def _finish(
    path: Path, rows: Sequence[AnyRow], problems: list[str], type3: Sequence[str | None] = ()
) -> Manifest[AnyRow]:
    if problems:
        raise UsageError("\n".join([f"The manifest {path} needs correcting:", *problems]))
    if not rows:
        raise UsageError(f"The manifest {path} lists no usable image.")
    return Manifest(list(rows), type3)


def _as_subtype(label: str | None) -> Subtype | None:
    return label if isinstance(label, Subtype) else None


def _bscan_labels(line: _Line, label: str | None) -> dict[str, Any]:
    readings = [
        Reading(_as_subtype(reading), line.get(f"confidence_{reader}", values.parse_confidence))
        for reader in "ab"
        if (reading := line.get(f"reading_{reader}", values.parse_subtype))
    ]
    diagnosis = line.get("diagnosis", values.squeeze)
    evidence = {label != values.NO_CNV} if label else set()
    if diagnosis in values.CNV_DIAGNOSES + values.NO_CNV_DIAGNOSES:
        evidence.add(diagnosis in values.CNV_DIAGNOSES)
    if evidence == {True, False} and label != values.NO_CNV:
        line.complain(f"its subtype contradicts the diagnosis '{diagnosis}'")
    if label == values.UNTYPABLE and not readings:
        readings = [Reading(None, None)]
    has_cnv = min(evidence, default=None)
    shares = [line.get(f"{subtype}_share", values.parse_share) for subtype in Subtype]
    if sum(filter(None, shares)) > 1.02:  # each may have been rounded up
        line.complain("the shares of its subtypes add up to more than 1")
    return {
        "subtype": _as_subtype(label),
        "diagnosis": diagnosis,
        "readings": tuple(readings),
        "has_cnv": has_cnv,
        "shares": tuple(share or 0.0 for share in shares) if set(shares) != {None} else (),
        "masks": {name: path for name in COMPONENTS if (path := line.file(f"{name}_mask"))},
    }


def _class_folders(root: Path) -> Manifest[BScanRow]:
    """CLASS/scan.png, or CLASS/PATIENT/scan.png."""
    rows: list[BScanRow] = []
    problems, type3 = [], 0
    for folder in sorted(path for path in root.iterdir() if path.is_dir() and not path.name.startswith((".", "__"))):
        try:
            label = values.parse_subtype(folder.name)
        except ValueError as error:
            problems.append(f"  the folder '{folder.name}' needs to be named {error}")
            continue
        files = [file for file in walk(folder) if file.suffix.lower() not in (".csv", ".txt", ".xlsx", ".pdf")]
        if label == values.TYPE3:
            type3 += len(files)
            continue
        for file in files:
            patient = file.relative_to(folder).parts[0] if file.parent != folder else None
            labels: dict[str, Any] = {"subtype": _as_subtype(label), "has_cnv": label != values.NO_CNV}
            rows.append(BScanRow(number=len(rows) + 1, image=file, patient=patient, **labels))
    return _finish(root, rows, problems, [None] * type3)


def read_bscan_manifest(path: Path, *, labels: bool = True) -> Manifest[BScanRow]:
    if path.is_dir():
        listed = path / "manifest.csv"
        return read_bscan_manifest(listed, labels=labels) if listed.exists() else _class_folders(path)
    rows = []
    problems: list[str] = []
    type3 = []
    for line in _lines(path, problems, labels):
        label = line.get("subtype", values.parse_subtype) if labels else None
        if label == values.TYPE3:
            type3.append(line.get("split", _split_name))
        else:
            rows.append(BScanRow(**line.common(), **(_bscan_labels(line, label) if labels else {})))
    return _finish(path, rows, problems, type3)


def _slab_labels(line: _Line) -> dict[str, Any]:
    signs = {sign: value for sign in Sign if (value := line.get(sign, values.parse_flag)) is not None}
    shown = {sign: share for sign in Sign if (share := line.get(f"{sign}_shown", values.parse_share)) is not None}
    mask, lesion = line.file("mask"), line.get("lesion", values.parse_flag)
    if lesion is False and any(signs.values()):
        line.complain("it has a sign but no lesion")
    return {
        "signs": {} if lesion is False else signs,
        "shown": {} if lesion is False else shown,
        "mask": mask,
        "vessel_mask": line.file("vessel_mask"),
        "has_cnv": True if "lesion" not in line.cells and any(signs.values()) else lesion,
        "picture": line.get("picture", values.parse_picture) or Picture.OUTER,
    }


def read_slab_manifest(path: Path, *, labels: bool = True) -> Manifest[SlabRow]:
    problems: list[str] = []
    rows = [
        SlabRow(
            **line.common(),
            choriocapillaris=line.file("choriocapillaris"),
            fov_mm=line.get("fov_mm", values.parse_fov),
            **(_slab_labels(line) if labels else {"corrected_mask": line.file("corrected_mask")}),
        )
        for line in _lines(path / "manifest.csv" if path.is_dir() else path, problems, labels)
    ]
    return _finish(path, rows, problems)


def read_manifest(path: Path, task: Task, *, labels: bool = True) -> Manifest[Any]:
    """Without `labels`, label columns are ignored and a missing file is left for the analysis to report."""
    return read_bscan_manifest(path, labels=labels) if task == Task.SUBTYPE else read_slab_manifest(path, labels=labels)
