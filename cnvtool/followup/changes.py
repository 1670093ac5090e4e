"""The difference of a later visit from the first, and whether it exceeds the tool's own noise."""

import math
from enum import StrEnum

from cnvtool.followup.noise import NOISE
from cnvtool.followup.visits import Visit, doubts_about
from cnvtool.reporting.fields import QUANTITIES, Quantity
from cnvtool.results import Record
from cnvtool.vocabulary import Sign

SAME_FIELD_TOLERANCE = 0.02


class Trend(StrEnum):
    LARGER = "larger"
    SMALLER = "smaller"
    NO_MEASURABLE_CHANGE = "no_measurable_change"
    NOT_COMPARABLE = "not_comparable"


def _field_mm(record: Record) -> float | None:
    return record["pixel_spacing_mm"] and record["pixel_spacing_mm"][1] * record["region"]["width"]


def fields_differ(first: Record, later: Record) -> bool:
    """Known to differ, that is. Vessel detail depends on how densely the field was sampled."""
    one, other = _field_mm(first), _field_mm(later)
    return bool(one and other and not math.isclose(one, other, rel_tol=SAME_FIELD_TOLERANCE))


def _values(quantity: Quantity, first: Record, later: Record, *, same_field: bool) -> dict[str, tuple[float, float]]:
    """Both visits' values under each key that can be compared; pixels are those of the first visit."""
    pairs = {key: tuple((record["measurements"] or {}).get(key) for record in (first, later)) for key in quantity.keys}
    known = {key: (before, after) for key, (before, after) in pairs.items() if before is not None and after is not None}
    if fields_differ(first, later) and quantity.name not in (
        "lesion_area",
        "greatest_diameter",
        "solidity",
        "halo_area",
    ):
        return {}
    pixels = quantity.keys[0]
    if not quantity.power or pixels not in known:
        return known
    before, after = known.pop(pixels)
    if known:  # in millimetres; pixels then count only where they are the same size
        alike = all(map(math.isclose, first["pixel_spacing_mm"], later["pixel_spacing_mm"]))
        return ({pixels: (before, after)} if alike else {}) | known
    zoom = first["region"]["width"] / later["region"]["width"]
    return {pixels: (before, after * zoom**quantity.power)} if same_field else {}


def _trend(name: str, before: float, after: float) -> Trend:
    share, floor = NOISE[name]
    if abs(after - before) <= max(share * (before + after) / 2, floor):
        return Trend.NO_MEASURABLE_CHANGE
    return Trend.LARGER if after > before else Trend.SMALLER


def _transition(before: object, after: object) -> Record | None:
    return None if before == after else {"from": before, "to": after}


def change_from(first: Visit, later: Visit, *, same_field: bool = False) -> Record:
    """`same_field` is the user's word that slabs of unknown scale show the same field."""
    one, other = first.record, later.record
    change: Record = {"days": (later.date - first.date).days if first.date and later.date else None}
    change |= dict.fromkeys(("lesion_area_percent", "sqrt_lesion_area_mm", "sqrt_lesion_area_px"))
    trends = {}
    for name, quantity in QUANTITIES.items():
        values = _values(quantity, one, other, same_field=same_field)
        change |= dict.fromkeys(quantity.keys) | {
            key: round(after - before, 6) for key, (before, after) in values.items()
        }
        trends[name] = _trend(name, *list(values.values())[-1]) if values else Trend.NOT_COMPARABLE
        for key, (before, after) in values.items() if name == "lesion_area" else ():
            change["lesion_area_percent"] = round(100 * (after - before) / before, 2)
            change[f"sqrt_{key.removesuffix('2')}"] = round(math.sqrt(after) - math.sqrt(before), 6)
    signs = {str(sign): _transition(*(each["criteria"][sign]["present"] for each in (one, other))) for sign in Sign}
    return change | {
        "trends": trends,
        "signs_changed": {sign: transition for sign, transition in signs.items() if transition},
        "activity_changed": _transition(one["activity"], other["activity"]),
        "status_changed": _transition(one["status"], other["status"]),
    }


def compare_visits(visits: list[Visit], *, same_field: bool = False) -> Record:
    first, *later = visits
    changes = [change_from(first, visit, same_field=same_field) for visit in later]
    notes = doubts_about(visits)
    if not same_field and not all(visit.record["pixel_spacing_mm"] for visit in visits):
        notes.append("Sizes are not compared where a scale is unknown: analyse with --fov-mm, or pass --same-field.")
    if any(fields_differ(first.record, visit.record) for visit in later):
        notes.append("The fields differ in size, so the lesion's extent is compared but its vessels are not.")
    return {"visits": [visit.record for visit in visits], "changes": changes, "notes": notes}
