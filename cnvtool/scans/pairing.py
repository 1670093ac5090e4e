"""Matching outer-retina slabs with their choriocapillaris slabs, never across eyes or visits."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cnvtool.scans import names
from cnvtool.scans.formats import Format, open_scans, sniff
from cnvtool.scans.scan import Header, Layer, ScanError


@dataclass(frozen=True)
class Pairing:
    """One record's worth of files."""

    first: Path  # the outer slab, or a file that is no part of any pair
    choriocapillaris: Path | None = None
    candidates: tuple[Path, ...] = ()  # where the pair is ambiguous


def with_name(header: Header, path: Path) -> Header:
    """Fill in from the file's name what its header leaves open."""
    named = names.layer_of(path)
    layer = (named or header.layer) if header.layer in (None, Layer.PHOTOGRAPH) else header.layer
    return replace(header, layer=layer, laterality=header.laterality or names.laterality_of(path))


def peek(path: Path) -> Header:
    try:
        header = open_scans(path)[0].header if sniff(path) is Format.DICOM else Header()
    except ScanError:
        header = Header()  # analysing the file reports this
    return with_name(header, path)


def conflict(one: Header, other: Header) -> str | None:
    """Why two slabs cannot be of the same eye at the same visit."""
    for field, plural in (("patient", "patients"), ("laterality", "eyes"), ("date", "dates")):
        if len({getattr(one, field), getattr(other, field)} - {None}) > 1:
            return f"they are of different {plural}"
    return None


def _keys(path: Path, header: Header) -> list[Hashable]:
    # One study holds both eyes, so it links slabs only where the eye is known.
    study = [(header.study, header.laterality)] if header.study and header.laterality else []
    return [names.pairing_key(path), *study, *([header.acquisition] if header.acquisition and header.study else [])]


def _narrow(found: list[Path], *tests: Callable[[Path], bool]) -> list[Path]:
    for test in tests:
        found = [path for path in found if test(path)] or found
    return found


def pair_slabs(paths: Sequence[Path], look: Callable[[Path], Header] = peek) -> list[Pairing]:
    """In the order of `paths`. A choriocapillaris slab that nothing claims is listed on its own."""
    headers = {path: look(path) for path in paths}
    index: dict[tuple[Layer | None, Hashable], list[Path]] = defaultdict(list)
    for path, header in headers.items():
        for key in _keys(path, header):
            index[header.layer, key].append(path)

    def partners(path: Path, layer: Layer) -> list[Path]:
        header = headers[path]
        linked = dict.fromkeys(other for key in _keys(path, header) for other in index.get((layer, key), []))
        return _narrow(
            [other for other in linked if not conflict(header, headers[other])],
            lambda other: header.acquisition is not None and headers[other].acquisition == header.acquisition,
            lambda other: names.pairing_key(other) == names.pairing_key(path),
        )

    pairings = {}
    claimed: set[Path] = set()
    for path in (path for path, header in headers.items() if header.layer is Layer.OUTER):
        rivals = {deep: partners(deep, Layer.OUTER) for deep in partners(path, Layer.CHORIOCAPILLARIS)}
        found = [deep for deep, outers in rivals.items() if path in outers]
        involved = dict.fromkeys(other for deep in found for other in (deep, *rivals[deep]) if other != path)
        claimed.update(found)
        pairings[path] = (
            Pairing(path, candidates=tuple(involved)) if len(involved) > 1 else Pairing(path, next(iter(found), None))
        )
    return [pairings.get(path, Pairing(path)) for path in headers if path not in claimed]
