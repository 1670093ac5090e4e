"""Vascular graphs: shortest-path trees over scattered points, and how to draw them."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import Delaunay

from cnvtool.arrays import Floats, Integers
from cnvtool.simulation.fields import Rng

SUBPIXEL_BITS = 3
CURVE_STEPS = np.linspace(0, 1, 6)


@dataclass(frozen=True)
class Segments:
    """Vessel segments; points are complex numbers x + iy."""

    start: Floats
    end: Floats
    width: Floats
    brightness: Floats
    bow: Floats  # sideways bulge as a share of the length


@dataclass(frozen=True)
class Tree:
    edges: Integers  # parent, child
    flow: Floats  # the number of points that each edge feeds
    spare: Integers  # neighbouring pairs that the tree leaves unjoined


def scatter(rng: Rng, extent: float, spacing: float) -> Floats:
    """Points over a square from -extent to extent, irregular but never crowded."""
    steps = np.arange(-extent, extent + spacing, spacing)
    grid = steps[None] + 1j * steps[:, None] + spacing / 2 * (np.arange(len(steps))[:, None] % 2)
    jitter = rng.uniform(-0.36, 0.36, (2, grid.size)) * spacing
    return grid.ravel() + jitter[0] + 1j * jitter[1]


def grow_tree(rng: Rng, points: Floats, roots: list[int], longest: float, leaves: int = 0) -> Tree:
    """Join every point to a root. Nothing is fed through the last `leaves` points, if it can be helped."""
    triangles = Delaunay(np.column_stack([points.real, points.imag])).simplices
    ordered = np.sort(triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2))
    pairs = np.column_stack(np.divmod(np.unique(ordered[:, 0] * len(points) + ordered[:, 1]), len(points)))
    length = np.abs(points[pairs[:, 0]] - points[pairs[:, 1]])
    is_leaf = pairs >= len(points) - leaves
    cost = length * rng.uniform(0.6, 1.6, len(pairs)) * (1 + 20 * (length > longest) + 3 * is_leaf.sum(axis=1))
    graph = coo_array((cost, tuple(pairs.T)), shape=(len(points),) * 2).tocsr()
    distance, parent, _ = dijkstra(graph, directed=False, indices=roots, return_predecessors=True, min_only=True)
    flow = np.ones(len(points))
    children = np.flatnonzero(parent >= 0)
    for child in children[np.argsort(-distance[children])]:
        flow[parent[child]] += flow[child]
    used = (parent[pairs[:, 0]] == pairs[:, 1]) | (parent[pairs[:, 1]] == pairs[:, 0])
    spare = pairs[~used & (length <= longest) & ~is_leaf.any(axis=1)]
    return Tree(np.column_stack([parent[children], children]), flow[children], spare)


def straighten(points: Floats, tree: Tree, rounds: int) -> Floats:
    """Pull each point towards its heaviest neighbours, so that trunks run smoothly and branches fork."""
    points = points.copy()
    ends, others = tree.edges.ravel(), tree.edges[:, ::-1].ravel()
    weight = np.repeat(tree.flow, 2)
    free = np.bincount(ends, minlength=len(points)) > 1
    total = np.bincount(ends, weight, len(points))
    for _ in range(rounds):
        pull = np.zeros_like(points)
        np.add.at(pull, ends, weight * points[others])
        points[free] = (points[free] + pull[free] / total[free]) / 2
    return points


def draw_segments(rng: Rng, segments: Segments, shape: tuple[int, int], *, oversample: int = 2) -> Floats:
    """Brightness from 0 to 1; a vessel thinner than a pixel is drawn fainter."""
    along = segments.end - segments.start
    wave = rng.normal(0, 0.5, len(along)) * np.abs(segments.bow)
    aside = np.outer(segments.bow, np.sin(np.pi * CURVE_STEPS)) + np.outer(wave, np.sin(2 * np.pi * CURVE_STEPS))
    curves = (segments.start[:, None] + along[:, None] * (CURVE_STEPS + 1j * aside)) * oversample
    vertices = (np.stack([curves.real, curves.imag], -1) * 2**SUBPIXEL_BITS).astype(np.int32)
    width = segments.width * oversample
    pen = np.maximum(np.round(width - 0.5), 1).astype(int)
    ink = (np.round(np.clip(segments.brightness * np.minimum(width, 1), 0, 1) * 15) * 17).astype(int)
    canvas = np.zeros((shape[0] * oversample, shape[1] * oversample), np.uint8)
    for level, thickness in sorted(set(zip(ink.tolist(), pen.tolist(), strict=True))):
        chosen = list(vertices[(ink == level) & (pen == thickness)])
        cv2.polylines(canvas, chosen, False, (level,), thickness, cv2.LINE_8, SUBPIXEL_BITS)
    return cv2.resize(canvas, shape[::-1], interpolation=cv2.INTER_AREA).astype(np.float32) / 255
