"""PNG, JPEG, BMP and TIFF files."""

import threading
import warnings
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageFile, ImageOps

from cnvtool.arrays import Grey
from cnvtool.scans.pixels import to_8_bits
from cnvtool.scans.scan import MAX_FRAMES, MAX_PIXELS, Header, Scan, ScanError, check_limits, decoding

FORMATS = ("PNG", "JPEG", "BMP", "TIFF")
# Sizes are checked here, and faults in metadata do not touch the pixels.
warnings.filterwarnings("ignore", module=r"PIL\.")


def _open(path: Path) -> ImageFile.ImageFile:
    try:
        return Image.open(path, formats=FORMATS)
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
    with decoding("image"), _open(path) as first:
        pages = _pages(first) if first.format == "TIFF" else [0]
        check_limits(first.height, first.width, len(pages))
    readers = threading.local()  # reopening a long TIFF for every page would walk all pages before it

    def frame(index: int) -> Grey:
        with decoding("image"):
            if len(pages) == 1:
                with _open(path) as image:
                    return _decode(image, path)
            if not hasattr(readers, "image"):
                readers.image = _open(path)
            readers.image.seek(pages[index])
            return _decode(readers.image, path)

    return Scan(Header(), len(pages), frame)
