"""What a file's name says: which slab, which eye, which field size, and which files are its partners."""

import re
import unicodedata
from pathlib import PurePath

from cnvtool.scans.scan import Layer
from cnvtool.vocabulary import Laterality

_GAP = r"[\s_.-]*"
_WORDS = {
    Layer.OUTER: rf"outer{_GAP}retina(?:l)?|outer|avascular(?:{_GAP}complex)?|orcc",
    Layer.CHORIOCAPILLARIS: rf"chorio{_GAP}capillaris|choroid{_GAP}capillary|choriocap|chorio|cc",
    Layer.OTHER_SLAB: rf"superficial|deep|inner{_GAP}retina|choroid|vitreous|vri|svc|dvc|scp|dcp",
    Layer.MASK: "masks?|vessels",
}
_START, _END = r"(?<![^\W\d_])", r"(?![^\W\d_])"  # digits and underscores end a word too
_LAYER = re.compile(
    _START + "(?:" + "|".join(f"(?P<{layer.name}>{words})" for layer, words in _WORDS.items()) + ")" + _END
)
_STRUCTURAL = re.compile(rf"{_START}structur(?:e|al)(?:enface)?{_END}")
_EYE = re.compile(r"(?<![^\W_])(od|os)(?![^\W_])")
_FIELD = re.compile(r"(?<![\d.,])(\d{1,2}(?:[.,]\d)?) ?(?:mm)? ?[x×] ?(\d{1,2}(?:[.,]\d)?)(?![\d]|[.,]\d)")
_WIDTH = re.compile(r"(?<![\d.,x×])(\d{1,2}(?:[.,]\d)?) ?mm(?![^\W\d_])")
_EXPORT_TIME = re.compile(r"(\d{14}[^\d]+)\d{14}")
_SUFFIX = re.compile(r"\.(png|jpe?g|tiff?|bmp|dcm|dicom)$")
USUAL_FIELDS_MM = (3, 4.5, 6, 8, 9, 12)  # without "mm", 2x2 or 10x10 more likely means binning or degrees


def _fold(text: str) -> str:
    return _SUFFIX.sub("", unicodedata.normalize("NFC", text).casefold())


def _last_word(text: str) -> re.Match[str] | None:
    """Vendors end a name with the slab, so an earlier match may be a patient called Deep."""
    return next(reversed(list(_LAYER.finditer(text))), None)


def layer_in(text: str) -> Layer | None:
    word = _last_word(_fold(text))
    layer = Layer[word.lastgroup] if word and word.lastgroup else None
    return Layer.OTHER_SLAB if layer not in (None, Layer.MASK) and _STRUCTURAL.search(_fold(text)) else layer


def _in_slab_folder(path: PurePath) -> bool:
    return not layer_in(path.name) and bool(_LAYER.fullmatch(_fold(path.parent.name)))


def layer_of(path: PurePath) -> Layer | None:
    """From the file's name, or else from a folder named only for the slab."""
    return layer_in(path.parent.name if _in_slab_folder(path) else path.name)


def pairing_key(path: PurePath) -> tuple[PurePath, str]:
    """Equal for names that differ only in the slab word, the format, and Zeiss's export time."""
    name = _EXPORT_TIME.sub(r"\1", _fold(path.name))
    if _in_slab_folder(path):
        return path.parent.parent, f"/{name}"
    word = _last_word(name)
    return path.parent, f"{name[: word.start()]}/{name[word.end() :]}" if word else name


def laterality_of(path: PurePath) -> Laterality | None:
    """From the file's name, or else its folder's; None where both eyes are named."""
    eyes = set(_EYE.findall(_fold(path.name))) or set(_EYE.findall(_fold(path.parent.name)))
    return Laterality(eyes.pop().upper()) if len(eyes) == 1 else None


def field_of(path: PurePath) -> float | None:
    """The side of a square field in millimetres, where the name gives exactly one."""
    name = _fold(path.name)
    sizes = set()
    for match in _FIELD.finditer(name):
        width, height = (float(number.replace(",", ".")) for number in match.groups())
        if "mm" in name[match.start() : match.end() + 3] or width in USUAL_FIELDS_MM:
            sizes |= {width, height}
    sizes = sizes or {float(number.replace(",", ".")) for number in _WIDTH.findall(name)}
    return sizes.pop() if len(sizes) == 1 and min(sizes) >= min(USUAL_FIELDS_MM) - 1 else None
