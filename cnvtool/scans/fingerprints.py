"""Recognising an image again, whatever its file is called and whichever lossless format holds it."""

import hashlib
from pathlib import Path

from cnvtool.scans.formats import open_scans
from cnvtool.scans.overlays import to_plain_grey


def fingerprint_file(path: Path) -> str:
    """A short one-way digest of the pixels; of the middle frame, for a volume."""
    scan = open_scans(path)[0]
    image = to_plain_grey(scan.frame(scan.frame_count // 2))
    return hashlib.sha256(repr(image.shape).encode() + image.tobytes()).hexdigest()[:16]
