"""Turning logits into probabilities that mean what they say, from patients held out of training."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from cnvtool.arrays import Floats

# With few held-out images the fit stays near the network's own output.
SCALE_PRIOR, BIAS_PRIOR = 4.0, 4.0
WANTED_ACCURACY = 0.94  # of the answers given
WANTED_COVERAGE = 0.75  # of the typed scans; new patients bring it down by about ten points, and 60% is the aim
TYPE_THRESHOLDS = np.round(np.arange(0.6, 0.951, 0.01), 2)


def fit_scaling(logits: Floats, targets: Floats, *, balance: float) -> tuple[float, list[float]]:
    """One scale and a bias per class. `balance` 1 makes the classes equally likely beforehand; 0 leaves them."""
    counts = targets.sum(axis=0)
    weights = targets * np.maximum(counts, 1.0) ** -balance
    weights *= len(targets) / max(weights.sum(), 1e-9)
    known = counts >= 2 if np.count_nonzero(counts >= 2) > 1 else np.zeros(len(counts), bool)

    def cost(values: Floats) -> float:
        likelihood = (weights * log_softmax(logits * np.exp(values[0]) + values[1:] * known, axis=1)).sum()
        return float(SCALE_PRIOR * values[0] ** 2 + BIAS_PRIOR * (values[1:] ** 2).sum() - likelihood * known.any())

    best = minimize(cost, np.zeros(1 + len(counts))).x
    return round(float(np.exp(best[0])), 4), np.round(best[1:] * known, 4).tolist()


def fit_binary(logits: Floats, truth: Floats) -> tuple[float, float]:
    """The scale and bias of one logit, with both outcomes equally likely beforehand."""
    pairs = np.column_stack([-logits, logits]) / 2
    scale, (absent, present) = fit_scaling(pairs, np.eye(2)[truth.astype(int)], balance=1)
    return scale, round(present - absent, 4)


def choose_type_threshold(confidence: Floats, correct: Floats) -> float:
    """As high as still answers enough scans, and higher if the answers are not right often enough."""

    def meeting(test: Callable[[Floats], bool]) -> list[float]:
        return [float(level) for level in TYPE_THRESHOLDS if (confidence >= level).any() and test(confidence >= level)]

    covering = meeting(lambda answered: answered.mean() >= WANTED_COVERAGE)
    accurate = meeting(lambda answered: correct[answered].mean() >= WANTED_ACCURACY)
    return max(min(max(covering, default=0), 0.85), min(accurate, default=float(TYPE_THRESHOLDS[-1])))
