"""How far the tool's own measurements move when a slab is merely sampled again.

From benchmarks/repeatability.py, for the shipped model; docs/measurements.md gives the method.
"""

# The share of the two values' mean, and the least amount, that a difference must exceed to be a change.
NOISE: dict[str, tuple[float, float]] = {
    "lesion_area": (0.21, 0),
    "greatest_diameter": (0.098, 0),
    "solidity": (0.13, 0.0089),
    "vessel_area": (0.16, 0),
    "vessel_density_percent": (0.09, 0.57),
    "skeleton_length": (0.19, 0),
    "junctions": (0.28, 3),
    "end_points": (0.3, 4),
    "loops": (0.4, 1),
    "mean_calibre": (0.1, 0),
    "tortuosity": (0.066, 0.011),
    "fractal_dimension": (0.059, 0.016),
    "lacunarity": (0.081, 0.011),
    "rim_closure_percent": (0.59, 0.58),
    "halo_area": (0.052, 0),
    "flow_deficit_ring1_percent": (0.3, 1.1),
    "flow_deficit_ring2_percent": (0.33, 1.7),
    "flow_deficit_ring3_percent": (0.26, 1.1),
}
