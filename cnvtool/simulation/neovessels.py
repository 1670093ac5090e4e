"""The vessels of one neovascular lesion, with four of the five signs each set by a degree from 0 to 1."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from cnvtool.arrays import Floats, Mask
from cnvtool.imaging import blur, distance_to, fill_holes
from cnvtool.simulation.fields import Rng, chance, clouds, log_uniform, mix, paste, ramp
from cnvtool.simulation.vessels import Segments, draw_segments, grow_tree, scatter, straighten
from cnvtool.vocabulary import Sign

MESHES_ACROSS = (4.5, 24.0)  # how many meshes span the lesion at branching 0 and 1
FINEST_MESH_PX = 2.2
SMALLEST_LOBED_PX = 18  # radius


@dataclass(frozen=True)
class Network:
    """Square patches of the same size, centred on the lesion."""

    inner: Floats  # brightness of trunks, branches and anastomoses
    arcade: Floats  # brightness of the vessels that join the tips
    region: Mask
    pattern: str
    meshes_across: float


def _pattern(rng: Rng, degrees: dict[Sign, float]) -> str:
    if degrees[Sign.SHAPE] >= 0.5:
        return str(rng.choice(["medusa", "sea-fan", "tangled"]))
    bare = max(degrees[Sign.BRANCHING], degrees[Sign.ARCADE]) < 0.5
    return str(rng.choice(["filamentous", "tangled", "dead-tree" if bare else "tangled"]))


def _outline(rng: Rng, definition: float) -> tuple[Floats, Floats]:
    """Angles and radii of a closed curve of area pi: round or lobed when well defined, else ragged."""
    angles = np.linspace(-np.pi, np.pi, 129)
    orders = np.arange(2, 9)
    strength = mix(0.6, 0.27, definition) * rng.uniform(0.6, 1.3) / orders
    waves = np.cos(np.outer(angles, orders) + rng.uniform(0, 6.3, len(orders)))
    radii = np.exp(waves @ (strength * rng.normal(0, 1, len(orders)).clip(-1.6, 1.6)))
    return angles, radii / np.sqrt(np.mean(radii**2))


def _points(rng: Rng, definition: float, spacing: float, stretch: float) -> tuple[Floats, int]:
    """Inner points, then those of the rim in order, and how many of these there are."""
    angles, radii = _outline(rng, definition)
    curve = radii * np.exp(1j * angles)
    along = np.concatenate([[0], np.cumsum(np.abs(np.diff(curve)))])
    count = max(7, int(along[-1] / max(spacing, 0.13)))
    rim = np.interp((np.arange(count) + rng.uniform(0.2, 0.8, count)) * along[-1] / count, along, curve)
    rim = rim * (1 + rng.normal(0, rng.uniform(0.01, 0.06) + 0.05 * (1 - definition), count))
    inner = scatter(rng, radii.max(), spacing)
    margin = max(0.6 * spacing, 0.13)
    inner = inner[np.abs(inner) < np.interp(np.angle(inner), angles, radii) - margin]
    points = np.concatenate([inner if len(inner) else [0j], rim])
    return points.real * stretch + 1j * points.imag / stretch, count


def _enclose(vessels: Mask, reach: float) -> Mask:
    """The outline that a grader would draw: tight around the vessels, bridging the gaps between them."""
    widened = fill_holes(distance_to(vessels) <= reach)
    return fill_holes((distance_to(~widened) > reach) | vessels)


def _roughen(rng: Rng, layers: Floats, calibre: float) -> Floats:
    """Drawn strokes wind a little, swell and narrow, and lose their hard edge. `layers` has channels last."""
    shape, reach = layers.shape[:2], max(5, 3.5 * calibre)
    sway = np.float32(rng.uniform(0.02, 0.17) * reach)
    down, across = (axis + sway * clouds(rng, shape, reach) for axis in np.indices(shape, np.float32))
    soft = blur(cv2.remap(layers, across, down, cv2.INTER_LINEAR), max(0.3, calibre * rng.uniform(0.1, 0.38)))
    return soft ** np.exp(rng.uniform(0, 0.3) * clouds(rng, shape, 1.5 * reach))[..., None]


def _grow_lobe(rng: Rng, radius: float, across: float, degrees: dict[Sign, float], *, false_rim: bool) -> Network:
    definition, pattern = degrees[Sign.SHAPE], _pattern(rng, degrees)
    spacing, mesh = 2 / across, 2 * radius / across
    stretch = rng.uniform(1.35, 1.8) if pattern == "filamentous" else log_uniform(rng, 1, 1.55)
    points, tips = _points(rng, definition, spacing, stretch)
    inner = len(points) - tips
    source = {"medusa": 0, "tangled": rng.normal(0, 0.5)}.get(pattern, 2 * np.exp(1j * rng.normal(0, 0.7)))
    roots = [int(np.abs(points[:inner] - source).argmin())]
    if pattern == "tangled":
        roots += rng.integers(0, inner, rng.integers(0, 3)).tolist()
    tree = grow_tree(rng, points, roots, max(2.1 * spacing * stretch, 0.3), tips)
    points = straighten(points, tree, 0 if pattern == "tangled" else int(rng.integers(1, 4)))
    for _ in range(3):
        wave = rng.normal(0, 2, 2) @ [points.real, points.imag] + rng.uniform(0, 6.3)
        points = points + 0.05 * np.sin(wave) * np.exp(1j * rng.uniform(0, 6.3))
    points = points * radius * np.exp(1j * rng.uniform(0, 6.3))
    half = int(max(np.abs(points.real).max(), np.abs(points.imag).max()) + 0.3 * radius + mesh + 6)
    points, shape = points + half * (1 + 1j), (2 * half, 2 * half)

    thin = min(max(mesh * log_uniform(rng, 0.15, 0.32 + 0.13 * degrees[Sign.ANASTOMOSES]), 1), rng.uniform(2.5, 6))
    taper, fine = rng.uniform(0.03, 0.28), rng.uniform(0.5, 1)
    winding = rng.uniform(0.16, 0.32) if pattern == "tangled" else rng.uniform(0.07, 0.22)

    def segments(pairs: Floats, flow: Floats, bow: Floats | None = None) -> Segments:
        count = len(pairs)
        width = np.minimum(thin * flow**taper, max(0.6 * mesh, 0.06 * radius, thin)) * rng.uniform(0.8, 1.2, count)
        brightness = mix(np.full(count, fine), 1, ramp(np.log(flow), 0, 3)) * rng.uniform(0.62, 1.08, count)
        bow = rng.normal(0, winding, count) if bow is None else bow
        return Segments(points[pairs[:, 0]], points[pairs[:, 1]], width, brightness, bow)

    loops = tree.spare[rng.random(len(tree.spare)) < rng.uniform(0.4, 0.75) * ramp(degrees[Sign.ANASTOMOSES], 0.2, 0.9)]
    flow = np.concatenate([tree.flow, rng.uniform(1, 6, len(loops))])
    body = draw_segments(rng, segments(np.concatenate([tree.edges, loops]), flow), shape)
    rim = np.column_stack([np.arange(tips), np.roll(np.arange(tips), -1)]) + inner
    joined = rim[rng.random(tips) < ramp(degrees[Sign.ARCADE], 0.2, 0.8)]
    calibre = log_uniform(rng, 1, 8) * np.exp(rng.normal(0, 0.8, len(joined)))
    arcade = draw_segments(rng, segments(joined, calibre, -rng.uniform(0, 0.35, len(joined))), shape)

    if false_rim and definition < 0.4 and degrees[Sign.ARCADE] > 0.5:  # the arcade has fallen to pieces
        arcade = arcade * ramp(clouds(rng, shape, max(3, radius * rng.uniform(0.1, 0.3))), -0.1, 0.4)
    elif false_rim and degrees[Sign.ARCADE] < 0.3:
        hooks = segments(rim[rng.random(tips) < rng.uniform(0.5, 1)], np.array(log_uniform(rng, 1, 8)))
        ends = mix(hooks.start, hooks.end, rng.uniform(0.3, 0.6, len(hooks.end)))
        body = np.maximum(body, draw_segments(rng, replace(hooks, end=ends), shape))

    body, arcade = cv2.split(_roughen(rng, np.dstack([body, arcade]), thin))
    drawn = np.maximum(body, arcade) > 0.27 * min(body.max(), 0.85)
    region = _enclose(drawn, min(max(0.65 * mesh, 0.08 * radius, 2), 0.22 * radius))
    # An ill-defined lesion fades in patches and towards its edge, and its vessels break up.
    vague = float(ramp(definition, 0.65, 0.25)) * (rng.random() if pattern == "filamentous" else 1)
    patches = clouds(rng, shape, radius * rng.uniform(0.5, 1.1))
    edge = ramp(distance_to(~region), 0.5 * radius, 0) * rng.uniform(0.4, 1.2) * (1 - 0.6 * degrees[Sign.ARCADE])
    fade = 1 - np.clip((0.12 + 0.3 * vague) * (ramp(patches, 0.8, -0.8) * 1.4 + vague * edge), 0, 0.8)
    fade = fade * (1 + (0.08 + (0.12 + 0.2 * vague) * rng.random()) * clouds(rng, shape, max(2.5, thin * 1.5)))
    # Capillaries too fine to resolve fill the meshes with a haze.
    haze = blur(region.astype(np.float32), 1 + 0.25 * radius * vague) * rng.uniform(
        0, 0.15 + 0.2 * degrees[Sign.BRANCHING] + 0.15 * vague
    )
    if min(degrees[Sign.BRANCHING], degrees[Sign.ANASTOMOSES]) > 0.45 and chance(rng, 0.6):
        haze = haze * (0.4 + rng.uniform(1, 2) * np.exp(-((clouds(rng, shape, rng.uniform(3, 6)) / 0.4) ** 2)))
    fade = fade / max(np.percentile((np.maximum(body, arcade) * fade)[drawn], 85), 0.2)
    return Network(cv2.max(body, haze * body.max()) * fade, arcade * fade, region, pattern, across)


def _grow_lobed(rng: Rng, radius: float, across: float, degrees: dict[Sign, float]) -> Network:
    """An old lesion that has spread in several directions: a core, and fainter lobes that overlap it."""
    core, side = rng.uniform(0.6, 0.85), 2 * int(2.5 * radius)
    inner, arcade, covered = np.zeros((3, side, side), np.float32)
    lobes = []
    for index, share in enumerate([core, *rng.uniform(0.3, 0.68, rng.integers(1, 4))]):
        own = {Sign.ARCADE: degrees[Sign.ARCADE] * rng.random() ** 0.5} if index else {Sign.SHAPE: rng.random()}
        meshes = max(across * share * log_uniform(rng, 0.8, 1.25), 3.5)
        lobes.append(_grow_lobe(rng, share * radius, meshes, degrees | own, false_rim=False))
        offset = bool(index) * (core + share) * radius * rng.uniform(0.6, 0.92) * np.exp(1j * rng.uniform(0, 6.3))
        centre, light = side / 2 * (1 + 1j) + offset, rng.uniform(0.45, 1.05) if index else 1
        paste(inner, lobes[-1].inner * light, centre)
        paste(arcade, lobes[-1].arcade * light, centre)
        paste(covered, lobes[-1].region.astype(np.float32), centre)
    region = _enclose(covered > 0, 0.1 * radius)
    return Network(inner, arcade, region, lobes[-1].pattern, across)


def grow_network(rng: Rng, radius: float, degrees: dict[Sign, float], *, false_rim: bool = False) -> Network:
    """A lesion as large as a circle of `radius` pixels. `false_rim` lines its edge with unjoined vessels."""
    across = MESHES_ACROSS[0] * (MESHES_ACROSS[1] / MESHES_ACROSS[0]) ** degrees[Sign.BRANCHING]
    if degrees[Sign.BRANCHING] > 0.6 and chance(rng, 0.5):
        across = max(across, min(2 * radius / rng.uniform(4, 9), 44))
    across = min(across, max(2 * radius / FINEST_MESH_PX, MESHES_ACROSS[0]))
    if degrees[Sign.SHAPE] < 0.45 and radius > SMALLEST_LOBED_PX and chance(rng, 0.5):
        return _grow_lobed(rng, radius, across, degrees)
    return _grow_lobe(rng, radius, across, degrees, false_rim=false_rim)
