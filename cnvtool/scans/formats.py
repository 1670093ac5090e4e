"""Telling a file's format from its content, and opening it."""

from enum import Enum, auto
from pathlib import Path

from cnvtool.arrays import Grey
from cnvtool.scans.scan import NotAScanError, Scan, ScanError

PICTURE_SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff", b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
SCAN_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".dcm", ".dicom", ".vol", ".e2e")
VENDOR_FORMATS = {
    "Topcon": (".fda", ".fds"),
    "Zeiss": (".img",),
    "Optovue or Bioptigen": (".oct",),
    "Heidelberg": (".sdb", ".edb", ".pdb"),
    "Optopol": (".opt",),
}
OTHER_IMAGE_SUFFIXES = (".gif", ".webp", ".heic", ".avif", ".jp2", ".jxl", ".pgm", ".ppm", ".nii", ".avi", ".mp4")


class Format(Enum):
    PICTURE = auto()
    DICOM = auto()
    VOL = auto()
    E2E = auto()
    HEYEX_XML = auto()


def sniff(path: Path) -> Format:
    suffix = path.suffix.lower()
    try:
        if not path.is_file() and path.exists() and not path.is_dir():
            raise NotAScanError("This is a pipe or a device, not a file.")
        with path.open("rb") as file:
            start = file.read(512)
    except FileNotFoundError:
        raise ScanError("The file does not exist: check the path.") from None
    except OSError as error:
        raise ScanError(f"The file cannot be opened ({error.strerror}).") from error
    if start[128:132] == b"DICM" or (start.startswith((b"\x08\0", b"\x02\0")) and b"1.2.840.10008." in start):
        return Format.DICOM
    if start.startswith(PICTURE_SIGNATURES) or (start.startswith(b"BM") and start[15:18] == b"\0\0\0"):
        return Format.PICTURE
    if start.startswith(b"CMDb"):
        return Format.E2E
    if start.startswith(b"HSF-OCT") or (suffix == ".vol" and start.startswith(b"ep-v")):
        return Format.VOL
    if b"<HEDX" in start:
        return Format.HEYEX_XML
    for vendor, suffixes in VENDOR_FORMATS.items():
        if suffix in suffixes:
            raise ScanError(f"{vendor} {suffix} files cannot be read: export DICOM, PNG or TIFF from the viewer.")
    if suffix in OTHER_IMAGE_SUFFIXES or start.startswith((b"GIF8", b"FOCT")) or start[8:12] == b"WEBP":
        raise ScanError("This image format cannot be read: export the scan as PNG, TIFF or DICOM.")
    if suffix in SCAN_SUFFIXES and not start.startswith(b"%PDF"):
        raise ScanError(f"The file is {'not an image, or damaged' if start else 'empty'}: export or copy it again.")
    raise NotAScanError("This is a PDF, not a scan." if start.startswith(b"%PDF") else "This file is not a scan.")


def open_scans(path: Path) -> list[Scan]:
    """Each series in the file; most files hold one. Every reader is imported only when it is needed."""
    kind = sniff(path)
    if kind is Format.PICTURE:
        from cnvtool.scans.pictures import open_picture

        return [open_picture(path)]
    if kind is Format.DICOM:
        from cnvtool.scans.dicom import open_dicom

        return [open_dicom(path)]
    from cnvtool.scans import heidelberg

    if kind is Format.VOL:
        return [heidelberg.open_vol(path)]
    scans = heidelberg.open_e2e(path) if kind is Format.E2E else heidelberg.open_xml(path)
    if not scans:
        raise ScanError(f"No B-scan can be read from this file: {heidelberg.EXPORT_ADVICE}.")
    return scans


def open_single(path: Path) -> Scan:
    scans = open_scans(path)
    if len(scans) > 1 or scans[0].frame_count > 1:
        raise ScanError("This file holds several images where one is needed: export that one alone.")
    return scans[0]


def read_pixels(path: Path) -> Grey:
    return open_single(path).frame(0)


def members(path: Path) -> list[Path]:
    """The other files that belong to this one: the pictures of a Heidelberg XML export."""
    if path.suffix.lower() != ".xml":
        return []
    try:
        if sniff(path) is not Format.HEYEX_XML:
            return []
        from cnvtool.scans.heidelberg import xml_members

        return xml_members(path)
    except ScanError:
        return []  # analysing the file reports this
