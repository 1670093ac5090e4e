from itertools import product

from cnvtool.activity.rule import three_of_five


def test_all_243_combinations():
    """A verdict is given exactly when every way of filling in the unjudged signs agrees."""
    combinations = list(product([True, False, None], repeat=5))
    assert len(combinations) == 243
    for signs in combinations:
        completions = product(*([True, False] if sign is None else [sign] for sign in signs))
        verdicts = {"active" if sum(completed) >= 3 else "inactive" for completed in completions}
        expected = verdicts.pop() if len(verdicts) == 1 else "indeterminate"
        assert three_of_five(signs) == (sum(sign is True for sign in signs), expected)
