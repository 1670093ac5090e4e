from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cnvtool.errors import UsageError
from cnvtool.manifests.rows import Row
from cnvtool.manifests.splits import assign_folds, check_no_leak


def rows_of(*patients):
    return [Row(number=number, image=Path(str(number)), patient=str(each)) for number, each in enumerate(patients)]


@given(st.lists(st.integers(0, 15)), st.integers(2, 5), st.integers(0, 9))
def test_patients_stay_whole_and_no_fold_is_empty(patients, count, seed):
    rows = rows_of(*patients, *range(count))
    folds = assign_folds(rows, count, lambda row: row.number % 3, seed)
    assert len({(row.patient, fold) for row, fold in zip(rows, folds, strict=True)}) == len(
        {row.patient for row in rows}
    )
    assert set(folds) == set(range(count))


def test_a_rare_class_reaches_every_fold():
    assert sorted(assign_folds(rows_of(*range(40)), 4, lambda row: row.number < 4, 0)[:4]) == [0, 1, 2, 3]


def test_leaks_are_errors():
    with pytest.raises(UsageError, match="rows 0 and 1: the same patient"):
        check_no_leak(rows_of("Anna", "ANNA"), [0, 1], "xy")
    with pytest.raises(UsageError, match="rows 0 and 1: the same image"):
        check_no_leak(rows_of("a", "b"), [0, 1], "xx")
