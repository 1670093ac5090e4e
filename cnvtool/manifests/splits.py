"""Dividing rows by patient, and refusing divisions that leak."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence

import numpy as np

from cnvtool.errors import UsageError
from cnvtool.manifests.rows import AnyRow, Row


def patient_of(row: Row) -> str:
    """The group to split by; a row without a patient stands alone."""
    return row.patient.casefold() if row.patient else f"\0{row.image}"


def assign_folds(rows: Sequence[AnyRow], count: int, stratum: Callable[[AnyRow], Hashable], seed: int) -> list[int]:
    """A fold for each row, such that a patient stays whole and each fold gets its share of every stratum."""
    patients: dict[str, Counter[Hashable]] = defaultdict(Counter)
    for row in rows:
        patients[patient_of(row)][stratum(row)] += 1
    if len(patients) < count:
        raise UsageError(f"Dividing by patient into {count} needs {count} patients; there are {len(patients)}.")
    totals = Counter(map(stratum, rows))
    names = sorted(patients)
    shuffled = [names[index] for index in np.random.default_rng(seed).permutation(len(names))]
    filled: list[Counter[Hashable]] = [Counter() for _ in range(count)]
    folds = {}
    for name in sorted(shuffled, key=lambda name: -patients[name].total()):
        crowding = [
            (sum(fold[key] * n / totals[key] ** 2 for key, n in patients[name].items()), fold.total())
            for fold in filled
        ]
        folds[name] = crowding.index(min(crowding))
        filled[folds[name]] += patients[name]
    return [folds[patient_of(row)] for row in rows]


def check_no_leak(rows: Sequence[Row], sides: Sequence[Hashable], fingerprints: Sequence[str]) -> None:
    """Refuse a patient, or an identical image, that stands on two sides of a split."""
    problems = []
    for what, keys in (("the same patient", map(patient_of, rows)), ("the same image", fingerprints)):
        first: dict[str, tuple[Row, Hashable]] = {}
        for row, side, key in zip(rows, sides, keys, strict=True):
            earlier, earlier_side = first.setdefault(key, (row, side))
            if earlier_side != side:
                problems.append(f"  rows {earlier.number} and {row.number}: {what}")
    if problems:
        heading = "These rows would stand on both sides of a split; correct their patient or split, or remove one:"
        raise UsageError("\n".join([heading, *problems]))
