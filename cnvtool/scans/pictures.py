"""PNG, JPEG, BMP and TIFF files."""

import threading
import warnings
import weakref
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
from PIL import Image, ImageFile, ImageOps

from cnvtool.arrays import Grey
from cnvtool.scans.pixels import to_8_bits
from cnvtool.scans.scan import MAX_FRAMES, MAX_PIXELS, Header, Scan, ScanError, check_limits, decoding

FORMATS = ("PNG", "JPEG", "BMP", "TIFF")
# Sizes are checked here, and faults in metadata do not touch the pixels.
warnings.filterwarnings("ignore", module=r"PIL\.")


def _open(file: BinaryIO) -> ImageFile.ImageFile:
    # Given a path instead, Pillow maps the file into memory and then misreads a rotated TIFF.
    try:
        return Image.open(file, formats=FORMATS)
    except Image.DecompressionBombError:
        raise ScanError(f"The image is over the limit of {MAX_PIXELS:,} pixels: export it at its own size.") from None


def _decode(opened: ImageFile.ImageFile, path: Path) -> Grey:
    image: Image.Image = opened
    check_limits(image.height, image.width)
    if image.mode in ("RGB", "RGBA") and ";16" in str(opened.tile[0].args if opened.tile else ""):
        # Pillow keeps only the high byte of 16-bit colour.
        page, flags = image.tell(), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR
        _, pages = cv2.imdecodemulti(np.fromfile(path, np.uint8), flags, None, (page, page + 1))
        return to_8_bits(pages[0][..., ::-1])
    image.load()
    if image.getexif().get(0x0112, 1) != 1:
        image = ImageOps.exif_transpose(image)
    if image.mode in ("P", "PA", "CMYK", "YCbCr", "LAB"):
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    return to_8_bits(np.asarray(image))


def _pages(image: Image.Image) -> list[int]:
    """The pages of a TIFF that are not thumbnails."""
    pages = []
    for page in range(MAX_FRAMES + 1):
        try:
            image.seek(page)
        except EOFError:
            break
        if not image.getexif().get(254, 0) & 1 or page == 0:
            pages.append(page)
    return pages


def open_picture(path: Path) -> Scan:
    lock = threading.Lock()

    def frame(index: int) -> Grey:
        with lock, decoding("image"):
            image.seek(pages[index])
            return _decode(image, path)

    with decoding("image"):
        # It stays open as long as the scan lives: reopening a TIFF for every page would walk all pages before it.
        file = path.open("rb")
        weakref.finalize(frame, file.close)
        image = _open(file)
        pages = _pages(image) if image.format == "TIFF" else [0]
        check_limits(image.height, image.width, len(pages))
    return Scan(Header(), len(pages), frame)
