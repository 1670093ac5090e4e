"""Recognising an image again, whatever its file is called."""

import hashlib

from cnvtool.arrays import Grey


def fingerprint(image: Grey) -> str:
    """A short one-way digest of the pixels."""
    return hashlib.sha256(repr(image.shape).encode() + image.tobytes()).hexdigest()[:16]
