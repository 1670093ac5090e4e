"""How far the tool's own measurements move when a slab is merely sampled again.

From benchmarks/repeatability.py, for the shipped model; docs/measurements.md gives the method.
"""

# The share of the two values' mean, and the least amount, that a difference must exceed to be a change.
NOISE: dict[str, tuple[float, float]] = {
    "lesion_area": (0.2, 0),
    "greatest_diameter": (0.083, 0),
    "solidity": (0.085, 0.0075),
    "vessel_area": (0.17, 0),
    "vessel_density_percent": (0.07, 0.61),
    "skeleton_length": (0.2, 0),
    "junctions": (0.28, 3),
    "end_points": (0.35, 3),
    "loops": (0.3, 1),
    "mean_calibre": (0.12, 0),
    "tortuosity": (0.049, 0.011),
    "fractal_dimension": (0.079, 0.013),
    "lacunarity": (0.055, 0.011),
    "rim_closure_percent": (1.1, 0.47),
    "halo_area": (0.1, 0),
    "flow_deficit_ring1_percent": (0.41, 2.1),
    "flow_deficit_ring2_percent": (0.39, 2.4),
    "flow_deficit_ring3_percent": (0.61, 2.3),
}
