import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image
from samples import save

from cnvtool.scans.formats import open_scans, read_pixels
from cnvtool.scans.overlays import to_plain_grey
from cnvtool.scans.scan import MAX_FRAMES, NotAScanError, ScanError

SAVED_AS = {
    "times257.png": lambda grey: grey.astype(np.uint16) * 257,
    "times16.png": lambda grey: grey.astype(np.uint16) * 16,
    "times257.tif": lambda grey: grey.astype(np.uint16) * 257,
    "times16.tif": lambda grey: grey.astype(np.uint16) * 16,
    "float.tif": lambda grey: grey.astype(np.float32) / 255,
    "rgb.png": lambda grey: Image.fromarray(grey).convert("RGB"),
    "rgba.png": lambda grey: Image.fromarray(grey).convert("RGBA"),
    "grey-alpha.png": lambda grey: Image.fromarray(grey).convert("LA"),
    "palette.png": lambda grey: Image.fromarray(grey).convert("P"),
    "plain.bmp": lambda grey: grey,
    "UPPER.PNG": lambda grey: grey,
}


@pytest.mark.parametrize("dimming", [1, 3])
@pytest.mark.parametrize("name", SAVED_AS)
def test_every_way_of_saving_gives_the_grey_scan(tmp_path, bscan, name, dimming):
    grey = bscan // dimming
    assert np.array_equal(to_plain_grey(read_pixels(save(tmp_path / name, SAVED_AS[name](grey)))), grey)


@pytest.mark.parametrize("name", ["deep.png", "deep.tif"])
def test_16_bit_colour_keeps_its_low_bits(tmp_path, bscan, name):
    cv2.imwrite(str(tmp_path / name), np.dstack([bscan.astype(np.uint16) * 16] * 3))
    assert np.array_equal(to_plain_grey(read_pixels(tmp_path / name)), bscan)


@pytest.mark.parametrize("name", ["turned.jpg", "turned.tif", "turned.png"])
def test_exif_rotation_is_applied(tmp_path, bscan, name):
    exif = Image.Exif()
    exif[0x0112] = 6
    path = save(tmp_path / name, np.rot90(bscan), exif=exif, **({"quality": 98} if "jpg" in name else {}))
    assert np.abs(read_pixels(path).astype(int) - bscan).mean() < 2


def test_content_decides_the_format(tmp_path, bscan):
    assert np.array_equal(read_pixels(save(tmp_path / "scan.dcm", bscan, format="PNG")), bscan)


def test_pages_of_a_tiff_are_frames(tmp_path, bscan):
    pages = [Image.fromarray(bscan // divisor) for divisor in (1, 2, 3)]
    [scan] = open_scans(save(tmp_path / "volume.tif", pages[0], save_all=True, append_images=pages[1:]))
    assert scan.frame_count == 3
    assert all(np.array_equal(scan.frame(index), pages[index]) for index in (2, 0, 1))


@pytest.mark.parametrize("side", [7000, 100_000])
def test_a_huge_image_is_refused_from_its_header(tmp_path, side):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0))
    (tmp_path / "huge.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT") + chunk(b"IEND"))
    with pytest.raises(ScanError, match="over the limit"):
        open_scans(tmp_path / "huge.png")


def test_too_many_pages_are_refused(tmp_path):
    cv2.imwritemulti(str(tmp_path / "long.tif"), [np.zeros((1, 1), np.uint8)] * (MAX_FRAMES + 1))
    with pytest.raises(ScanError, match="frames"):
        open_scans(tmp_path / "long.tif")


@pytest.mark.parametrize("name", ["cut.png", "cut.jpg", "cut.tif", "cut.bmp"])
def test_a_truncated_file_is_an_error(tmp_path, bscan, name):
    path = save(tmp_path / name, bscan)
    path.write_bytes(path.read_bytes()[:9000])
    with pytest.raises(ScanError, match="damaged"):
        read_pixels(path)


@pytest.mark.parametrize("name", ["a.fda", "a.fds", "a.img", "a.OCT"])
def test_vendor_files_say_what_to_export(tmp_path, name):
    (tmp_path / name).write_bytes(bytes(600))
    with pytest.raises(ScanError, match="export DICOM") as caught:
        open_scans(tmp_path / name)
    assert caught.value.status == "error"


def test_text_that_starts_like_a_bitmap_is_no_scan(tmp_path):
    (tmp_path / "notes.txt").write_text("BMI of the patients in this study")
    with pytest.raises(NotAScanError):
        open_scans(tmp_path / "notes.txt")
