"""Heidelberg Spectralis volumes through eyepy: .vol, XML exports and .e2e."""

import datetime
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import Any
from xml.etree.ElementTree import Element

import construct
import numpy as np
from eyepy.core.utils import from_e2e_intensity, from_vol_intensity
from eyepy.io.he.e2e_format import TypesEnum
from eyepy.io.he.e2e_reader import HeE2eReader
from eyepy.io.he.vol_reader import bscan_format, vol_format
from eyepy.io.he.xml_reader import get_xml_root

from cnvtool.arrays import Grey
from cnvtool.scans.pictures import open_picture
from cnvtool.scans.scan import Header, Layer, Scan, ScanError, WrongScanError, check_limits, decoding
from cnvtool.vocabulary import Laterality

logging.getLogger("eyepy").setLevel(logging.CRITICAL)

EXPORT_ADVICE = "export the B-scans from HEYEX as XML, DICOM or images"
CIRCLE_SCAN = 2
_VOL_HEADER = construct.Struct(*vol_format.subcons[:-2])  # all but the localizer and the B-scans
_BSCAN_START = construct.Struct(*bscan_format.subcons[:2])


def _header(side: object, date: datetime.date | None = None) -> Header:
    name = str(side).strip().rpartition(".")[2]
    eye = {"OD": Laterality.OD, "R": Laterality.OD, "OS": Laterality.OS, "L": Laterality.OS}.get(name)
    return Header(layer=Layer.BSCAN, laterality=eye, date=date)


def open_vol(path: Path) -> Scan:
    with decoding(".vol file", EXPORT_ADVICE), path.open("rb") as file:
        fields = _VOL_HEADER.parse_stream(file)
        check_limits(fields.size_y, fields.size_x, fields.n_bscans)
        first = file.tell() + fields.size_x_slo * fields.size_y_slo
        file.seek(first)
        # The file header's figure for this is not always the one that the B-scans use.
        stride = _BSCAN_START.parse_stream(file).bscan_hdr_size + 4 * fields.size_x * fields.size_y
        header = _header(fields.scan_position, datetime.datetime.fromisoformat(str(fields.exam_time)).date())
    if fields.scan_pattern == CIRCLE_SCAN:
        raise WrongScanError("This is a circle scan around the optic disc: give a scan through the macula.")

    def frame(index: int) -> Grey:
        with decoding(".vol file", EXPORT_ADVICE), path.open("rb") as file:
            file.seek(first + index * stride)
            bscan = bscan_format.parse_stream(file, size_x=fields.size_x, size_y=fields.size_y)
            return from_vol_intensity(np.array(bscan.data))

    return Scan(header, fields.n_bscans, frame)


def _exported_files(element: Element, path: Path, query: str) -> list[Path]:
    return [path.with_name(PureWindowsPath(url.text or "missing").name) for url in element.findall(query)]


def xml_members(path: Path) -> list[Path]:
    """The pictures that an XML export consists of."""
    with decoding("XML export", EXPORT_ADVICE):
        return _exported_files(get_xml_root(path), path, ".//ExamURL")


def _xml_series(series: Element, study: Element, path: Path) -> Scan | None:
    files = _exported_files(series, path, ".//ImageType[Type='OCT']../ImageData/ExamURL")
    if not files:
        return None
    check_limits(1, 1, len(files))
    parts = [study.findtext(f"StudyDate/Date/{part}") for part in ("Year", "Month", "Day")]
    date = datetime.date(*(int(part or 0) for part in parts)) if all(parts) else None

    def frame(index: int) -> Grey:
        if not files[index].is_file():
            raise ScanError("A picture of this XML export is missing: keep the export's folder together.")
        return open_picture(files[index]).frame(0)

    return Scan(_header(series.findtext("Laterality"), date), len(files), frame)


def open_xml(path: Path) -> list[Scan]:
    with decoding("XML export", EXPORT_ADVICE):
        studies = get_xml_root(path).iter("Study")
        return list(
            filter(None, (_xml_series(each, study, path) for study in studies for each in study.iter("Series")))
        )


def open_e2e(path: Path) -> list[Scan]:
    """One scan per series, since a file may hold both eyes and several visits."""
    lock = threading.Lock()

    @contextmanager
    def opened() -> Iterator[None]:
        with lock, decoding(".e2e file", EXPORT_ADVICE), reader:
            yield

    def scan_of(series: Any) -> Scan | None:
        slices = [each for _, each in sorted(series.slices.items()) if TypesEnum.bscanmeta in each.folders]
        if not slices:
            return None
        first = slices[0].get_meta()
        check_limits(first["size_y"], first["size_x"], len(slices))

        def frame(index: int) -> Grey:
            with opened():
                values = np.array(slices[index].get_bscan(), np.float32)
                for folder in slices[index].folders[TypesEnum.image]:
                    folder._data = None  # eyepy would keep every frame that it has read
            return from_e2e_intensity(values)

        side = series.laterality() if TypesEnum.laterality in series.folders else None
        return Scan(_header(side), len(slices), frame)

    with decoding(".e2e file", EXPORT_ADVICE):
        reader = HeE2eReader(path)
    with opened():
        return list(filter(None, map(scan_of, reader.series)))
