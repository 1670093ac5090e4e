"""What viewers and publishers add to a scan: text, icons, arrows and JPEG."""

import string

import cv2
import numpy as np

from cnvtool.arrays import Grey
from cnvtool.simulation.fields import Rng, chance


def compress(rng: Rng, image: Grey) -> Grey:
    _, encoded = cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 95))))
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE))


def write_text(rng: Rng, image: Grey, at: tuple[float, float], size: float, letters: int, ink: int) -> None:
    """Random characters about `size` pixels tall, starting at (x, y)."""
    text = "".join(rng.choice(list(string.ascii_letters + string.digits + " " * 10), letters))
    font = int(rng.choice([cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_DUPLEX]))
    weight = max(1, round(size * rng.uniform(0.04, 0.14)))
    cv2.putText(image, text, (int(at[0]), int(at[1])), font, size / 22, (ink,), weight, cv2.LINE_AA)


def add_marks(rng: Rng, image: Grey) -> Grey:
    """Now and then a logo, a panel letter, an icon, a scale bar or an arrow, mostly in the corners."""
    image = image.copy()
    rows, columns = image.shape

    def point(x: float, y: float) -> tuple[int, int]:
        return int(x * columns), int(y * rows)

    def ink() -> int:
        return int(rng.integers(130, 256))

    if chance(rng, 0.25):
        x, y = rng.choice([0.02, rng.uniform(0.62, 0.85)]), rng.choice([0.06, 0.98, 0.98])
        if chance(rng, 0.4):
            cv2.rectangle(image, point(x - 0.01, y - 0.05), point(x + 0.35, y + 0.02), (0,), cv2.FILLED)
        write_text(rng, image, point(x, y), rows * rng.uniform(0.02, 0.04), int(rng.integers(4, 15)), ink())
    if chance(rng, 0.15):
        x, y = rng.choice([rng.uniform(0.01, 0.08), 0.9]), rng.choice([rng.uniform(0.03, 0.1), 0.98])
        if chance(rng, 0.4):
            cv2.rectangle(image, point(x - 0.03, y - 0.1), point(x + 0.09, y + 0.04), (0,), cv2.FILLED)
        write_text(rng, image, point(x, y), rows * rng.uniform(0.04, 0.09), 1, 255)
    if chance(rng, 0.3):
        corners = point(0.02, 0.9), point(0.065, 0.975)
        cv2.rectangle(image, *corners, (int(rng.integers(0, 50)),), cv2.FILLED)
        cv2.rectangle(image, *corners, (ink(),), 1)
        for y in rng.uniform(0.91, 0.97, rng.integers(0, 4)):
            cv2.line(image, point(0.025, y), point(0.06, y), (ink(),), max(1, rows // 150))
    if chance(rng, 0.08):
        cv2.rectangle(image, point(0.08, 0.96), point(rng.uniform(0.14, 0.25), 0.972), (255,), cv2.FILLED)
    if chance(rng, 0.08):
        tip = complex(*rng.uniform(0.2, 0.8, 2))
        arrow = tip + rng.uniform(0.04, 0.1) * np.exp(1j * (rng.uniform(0, 6.3) + np.array([0, -0.3, 0.3])))
        outline = [point(corner.real, corner.imag) for corner in (tip, *arrow[1:])]
        cv2.fillPoly(image, [np.array(outline)], (int(rng.integers(70, 256)),), cv2.LINE_AA)
    return image
