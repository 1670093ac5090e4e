"""Figures with intervals from a bootstrap over patients.

A statistic takes weights, one row per resample and one column per image, so all resamples are computed at once.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from cnvtool.arrays import Floats, Integers, Mask
from cnvtool.manifests.rows import Row
from cnvtool.manifests.splits import patient_of

Statistic: TypeAlias = Callable[[Floats], Floats]

RESAMPLES = 1000
Z_95 = 1.96


@dataclass(frozen=True)
class Estimate:
    """A figure, its 95% interval, and the number of images behind it."""

    value: float | None
    low: float | None
    high: float | None
    n: int

    def __str__(self) -> str:
        if self.value is None:
            return "–"
        return f"{self.value:.3f}" + ("" if self.low is None else f" ({self.low:.3f} to {self.high:.3f})")


def ratio(above: Floats, below: Floats) -> Floats:
    return np.divide(above, below, out=np.full(np.shape(above), np.nan), where=below > 0)


def dice(one: Mask, other: Mask) -> float:
    """Two empty masks agree fully."""
    total = np.count_nonzero(one) + np.count_nonzero(other)
    return float(2 * np.count_nonzero(one & other) / total) if total else 1.0


def mean_of(values: Floats, among: Mask) -> Statistic:
    return lambda weights: ratio(weights @ np.where(among, values, 0), weights @ among)


def macro(statistics: Sequence[Statistic]) -> Statistic:
    """The plain mean over classes. A resample that lacks one of them is left out."""
    return lambda weights: np.mean([each(weights) for each in statistics] or [np.full(len(weights), np.nan)], axis=0)


def auc(scores: Floats, positive: Mask, among: Mask) -> Statistic:
    """The chance that a positive outscores a negative, with ties counting half."""
    order = np.argsort(scores)
    lower, upper = (np.searchsorted(scores[order], scores, side) for side in ("left", "right"))

    def statistic(weights: Floats) -> Floats:
        negatives = np.pad(np.cumsum((weights * (among & ~positive))[:, order], axis=1), ((0, 0), (1, 0)))
        positives = weights * (among & positive)
        beaten = (negatives[:, lower] + negatives[:, upper]) / 2
        return ratio((positives * beaten).sum(axis=1), positives.sum(axis=1) * negatives[:, -1])

    return statistic


def kappa(truth: Integers, answer: Integers, among: Mask) -> Statistic:
    """Cohen's agreement beyond chance."""

    def statistic(weights: Floats) -> Floats:
        shares = (
            mean_of(truth == label, among)(weights) * mean_of(answer == label, among)(weights) for label in set(truth)
        )
        by_chance = sum(shares, np.zeros(len(weights)))
        return ratio(mean_of(truth == answer, among)(weights) - by_chance, 1 - by_chance)

    return statistic


class Bootstrap:
    def __init__(self, rows: Sequence[Row]) -> None:
        names, self.patients = np.unique(np.array([patient_of(row) for row in rows], object), return_inverse=True)
        count = max(len(names), 1)
        draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
        self.weights = np.vstack([np.ones(count), draws])[:, self.patients]  # the first row is the data itself

    def __call__(self, statistic: Statistic, among: Mask) -> Estimate:
        values, n = statistic(self.weights), int(np.count_nonzero(among))
        if not np.isfinite(values[0]):
            return Estimate(None, None, None, n)
        if len(set(self.patients[among])) < 2:
            return Estimate(round(float(values[0]), 4), None, None, n)
        value, low, high = np.round([values[0], *np.nanpercentile(values, (2.5, 97.5))], 4).tolist()
        return Estimate(value, low, high, n)

    def mean(self, values: Floats, among: Mask) -> Estimate:
        return self(mean_of(values, among), among)

    def share(self, hits: Mask, among: Mask) -> Estimate:
        """All or none gives a bootstrap no spread, so Wilson's bound over the patients stands in."""
        found = self.mean(hits, among)
        if found.value not in (0, 1):
            return found
        doubt = round(Z_95**2 / (len(set(self.patients[among])) + Z_95**2), 4)
        return Estimate(1.0, round(1 - doubt, 4), 1.0, found.n) if found.value else Estimate(0.0, 0.0, doubt, found.n)


def proportion(hits: Mask, rows: Sequence[Row]) -> Estimate:
    return Bootstrap(rows).share(hits, np.ones(len(rows), bool))
