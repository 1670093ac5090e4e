"""The geometry of the reports' small charts; chart.html draws them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

LEFT, RIGHT, TOP, BOTTOM = 52, 440, 12, 220  # of the plotting area, in the SVG's units


def _ticks(largest: float) -> list[float]:
    """Round values from 0 to at least `largest`."""
    largest = largest or 1
    unit = 10 ** math.floor(math.log10(largest / 5))
    step = next(unit * factor for factor in (1, 2, 5, 10) if largest / (unit * factor) <= 5)
    return [round(step * index, 10) for index in range(math.ceil(largest / step - 1e-9) + 1)]


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    y_label: str
    points: Sequence[tuple[float, float]]
    bars: bool = False
    diagonal: bool = False
    band: tuple[float, float] | None = None  # of y values, shaded
    x_ticks: Sequence[float] = (0, 0.2, 0.4, 0.6, 0.8, 1)

    @property
    def y_ticks(self) -> list[float]:
        return _ticks(max(self.diagonal, *(y for _, y in self.points), *(self.band or ())))

    def x(self, value: float) -> float:
        first, last = self.x_ticks[0], self.x_ticks[-1]
        return round(LEFT + (RIGHT - LEFT) * (value - first) / (last - first or 1), 1)

    def y(self, value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * value / self.y_ticks[-1], 1)
