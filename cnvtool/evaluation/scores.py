"""What the two tasks' evaluations have in common."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cnvtool.arrays import Mask
from cnvtool.evaluation.outcomes import Outcome
from cnvtool.evaluation.statistics import Bootstrap, Estimate
from cnvtool.vocabulary import Status


@dataclass(frozen=True)
class Scores:
    figures: dict[str, Estimate]
    confusion: dict[str, dict[str, int]]  # label, then answer
    curves: dict[str, Any]
    worst: list[tuple[int, str]] = field(default_factory=list)  # an outcome's index, and what its label says


def has_status(outcomes: Sequence[Outcome], *statuses: Status) -> Mask:
    return np.array([outcome.record["status"] in statuses for outcome in outcomes])


def detection(outcomes: Sequence[Outcome], bootstrap: Bootstrap, present: Mask, absent: Mask) -> dict[str, Estimate]:
    return {
        "cnv_found": bootstrap.share(has_status(outcomes, Status.OK, Status.UNCERTAIN), present),
        "no_cnv_recognised": bootstrap.share(has_status(outcomes, Status.NO_CNV), absent),
        "no_cnv_called_ok": bootstrap.share(has_status(outcomes, Status.OK), absent),
    }


def confusion(
    labels: Sequence[str], answers: Sequence[str], rows: Sequence[str], columns: Sequence[str]
) -> dict[str, dict[str, int]]:
    pairs = list(zip(labels, answers, strict=True))
    return {
        str(label): {str(answer): pairs.count((label, answer)) for answer in columns}
        for label in rows
        if label in labels
    }
