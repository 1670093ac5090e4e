"""The three-of-five rule."""

from collections.abc import Iterable

from cnvtool.vocabulary import Activity

SIGNS_NEEDED = 3


def three_of_five(signs: Iterable[bool | None]) -> tuple[int, Activity]:
    """The number of signs present, and the verdict. None is a sign that could not be judged."""
    states = list(signs)
    score = states.count(True)
    if score >= SIGNS_NEEDED:
        return score, Activity.ACTIVE
    return score, Activity.INACTIVE if score + states.count(None) < SIGNS_NEEDED else Activity.INDETERMINATE
