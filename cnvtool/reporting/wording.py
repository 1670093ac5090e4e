"""A record in plain words, the same in the terminal and in the report."""

from typing import NamedTuple

from cnvtool.reporting.fields import QUANTITIES
from cnvtool.results import Record
from cnvtool.vocabulary import Activity, Sign, Status, Subtype

DISCLAIMER = "Research software, not a medical device. It reports imaging patterns and gives no advice on treatment."

SUBTYPES = {Subtype.TYPE1: "Type 1", Subtype.TYPE2: "Type 2", Subtype.MIXED: "Mixed"}
_SUBTYPE_MEANINGS = {
    Subtype.TYPE1: "The lesion lies under the RPE.",
    Subtype.TYPE2: "The lesion lies above the RPE.",
    Subtype.MIXED: "The lesion lies both under and above the RPE.",
}
VERDICT_MEANINGS = {
    Activity.ACTIVE: "At least three of the five signs are present.",
    Activity.INACTIVE: "Shows fewer than three signs; does not exclude exudation.",
    Activity.INDETERMINATE: "The signs that could not be judged would decide.",
}
_STATUSES = {
    Status.UNCERTAIN: "Cannot tell",
    Status.NO_CNV: "No CNV seen",
    Status.UNGRADABLE: "Ungradable",
    Status.SKIPPED: "Skipped",
    Status.ERROR: "Error",
}
# Each sign's name, and the measurements that bear on it.
SIGNS = {
    Sign.SHAPE: ("Well-defined shape", ("solidity",)),
    Sign.BRANCHING: ("Fine branching", ("junctions", "vessel_density_percent")),
    Sign.ANASTOMOSES: ("Anastomoses and loops", ("loops",)),
    Sign.ARCADE: ("Peripheral arcade", ("rim_closure_percent", "end_points")),
    Sign.HALO: ("Dark halo", ("flow_deficit_ring1_percent", "halo_area")),
}
STATES = {True: "present", False: "absent", None: "not judged"}


def percent(probability: float | None) -> str:
    """No model is ever certain, so neither end is rounded to 0 or 100."""
    if probability is None:
        return "–"
    return "<1%" if probability < 0.01 else ">99%" if probability > 0.99 else f"{probability:.0%}"


def lean(record: Record) -> Subtype | None:
    shares = record.get("probabilities")
    return Subtype(max(shares, key=shares.get)) if shares and record["status"] != Status.NO_CNV else None


def title(record: Record) -> str:
    name = record["input"] or "array"
    return f"{name}, series {record['series']}" if record.get("series") else name


def headline(record: Record) -> str:
    if record["status"] == Status.OK and "subtype" in record:
        return f"{SUBTYPES[record['subtype']]} CNV"
    if record.get("activity"):
        verdict = f"{record['activity']}, {record['score']} of 5 signs"
        return verdict.capitalize() if record["status"] == Status.OK else f"Doubtful lesion; if real, {verdict}"
    leaning = lean(record)
    return _STATUSES[record["status"]] + (f", leans {SUBTYPES[leaning]}" if leaning else "")


def explanation(record: Record) -> str:
    meaning = _SUBTYPE_MEANINGS.get(record.get("subtype", "")) or VERDICT_MEANINGS.get(record.get("activity", ""), "")
    return f"{remarks(record)} {meaning}".strip()


def remarks(record: Record) -> str:
    sentences = [
        record["reason"],
        record.get("touches_edge") and "The lesion is cut by the edge of the image, so its size is a lower bound.",
        record.get("outline_source") == "supplied" and "The outline was supplied.",
    ]
    return " ".join(sentence for sentence in sentences if isinstance(sentence, str))


def context(record: Record) -> str:
    """Who, which eye and when, as far as known."""
    frames = record.get("frames") and f"{len(record['frames'])} frames"
    visit = record["visit"] and f"visit {record['visit']}"
    return " · ".join(filter(None, (record["patient"], record["laterality"], visit, record["date"], frames)))


class SignLine(NamedTuple):
    name: str
    state: str
    probability: str
    evidence: str


def sign_lines(record: Record) -> list[SignLine]:
    lines = []
    for sign, (name, quantities) in SIGNS.items():
        criterion, measured = record["criteria"][sign], record["measurements"]
        evidence = ", ".join(f"{QUANTITIES[key].label} {QUANTITIES[key].text(measured)}" for key in quantities)
        if sign == Sign.HALO and measured["halo_area_px"] is None:
            evidence = "needs the choriocapillaris slab"
        lines.append(SignLine(name, STATES[criterion["present"]], percent(criterion["probability"]), evidence))
    return lines


def urgency(record: Record) -> int:
    """0 for the cases that most need a person."""
    if record["status"] == Status.OK:
        return 3 if record.get("activity") == Activity.INDETERMINATE or record.get("touches_edge") else 4
    order = (Status.UNCERTAIN, Status.ERROR, Status.UNGRADABLE, None, None, Status.NO_CNV, Status.SKIPPED)
    return order.index(record["status"])
