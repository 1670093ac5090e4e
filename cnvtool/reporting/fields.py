"""The measurements' names for people, and the order of CSV columns."""

from dataclasses import dataclass

from cnvtool.results import Record
from cnvtool.vocabulary import Sign, Subtype, Task


@dataclass(frozen=True)
class Quantity:
    name: str
    label: str
    power: int = 0  # of length: 1 or 2 where it comes in pixels and in millimetres

    @property
    def keys(self) -> tuple[str, ...]:
        """In a record: pixels first."""
        return (f"{self.name}_px", f"{self.name}_mm{'2' if self.power == 2 else ''}") if self.power else (self.name,)

    def text(self, measurements: Record | None) -> str:
        """In millimetres where they are known."""
        values = [(measurements or {}).get(key) for key in self.keys]
        if values[0] is None:
            return "–"
        if not self.power:
            return f"{values[0]:.0f}%" if self.name.endswith("_percent") else number(values[0])
        if values[1] is None:
            return f"{number(values[0])} px"
        return f"{number(values[1])} mm{'²' if self.power == 2 else ''}"


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


QUANTITIES = {
    quantity.name: quantity
    for quantity in (
        Quantity("lesion_area", "lesion area", 2),
        Quantity("greatest_diameter", "greatest diameter", 1),
        Quantity("solidity", "solidity"),
        Quantity("vessel_area", "vessel area", 2),
        Quantity("vessel_density_percent", "vessel density"),
        Quantity("skeleton_length", "vessel length", 1),
        Quantity("junctions", "junctions"),
        Quantity("end_points", "end points"),
        Quantity("loops", "loops"),
        Quantity("mean_calibre", "mean calibre", 1),
        Quantity("tortuosity", "tortuosity"),
        Quantity("fractal_dimension", "fractal dimension"),
        Quantity("lacunarity", "lacunarity"),
        Quantity("rim_closure_percent", "rim closure"),
        Quantity("halo_area", "halo area", 2),
        *(Quantity(f"flow_deficit_ring{ring}_percent", f"flow deficit (ring {ring})") for ring in (1, 2, 3)),
    )
}
MEASUREMENT_KEYS = [key for quantity in QUANTITIES.values() for key in quantity.keys]

_LAST = ["reason", "laterality", "patient", "visit", "date", "model_name", "model_sha256", "model_trained_on"]
CSV_COLUMNS = {
    Task.SUBTYPE: [
        *("input", "status", "subtype", "cnv_probability"),
        *(f"probability_{subtype}" for subtype in Subtype),
        *("series", "frame_count", *_LAST, "heatmap"),
    ],
    Task.ACTIVITY: [
        *("input", "choriocapillaris", "status", "activity", "score", "cnv_probability"),
        *(name for sign in Sign for name in (sign.value, f"{sign}_probability")),
        *MEASUREMENT_KEYS,
        *("scale_source", "outline_source", "touches_edge", *_LAST),
        *("overlay", "lesion_mask", "arcade_mask", "halo_mask"),
    ],
}


def flatten(record: Record) -> Record:
    flat = record | record["files"] | (record.get("measurements") or {})
    flat |= {f"model_{key}": value for key, value in record["model"].items()}
    flat |= {f"probability_{key}": value for key, value in (record.get("probabilities") or {}).items()}
    for sign, criterion in record.get("criteria", {}).items():
        flat |= {sign: criterion["present"], f"{sign}_probability": criterion["probability"]}
    return flat | {"frame_count": len(record["frames"]) if record.get("frames") else None}
