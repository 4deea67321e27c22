import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from specimenflow.evaluation.breakdown import break_down, ranges_of


def test_each_part_is_scored_alone_and_a_repeated_row_counts_once():
    tested = pd.DataFrame(
        {"row": [0, 0, 1], "observed": [10, 10, 20], "prediction": [13, 7, 22]}
    ).assign(lower=[9, 9, 21], upper=25)
    divisions = {"group": pd.Series(["a", "a", "b"]), "file": pd.Series(["one.csv"] * 3)}
    assert break_down(tested, divisions).to_dict("records") == [
        {"by": "group", "part": "a", "rows": 1, "rmse": 3, "bias": 0, "coverage": 1},
        {"by": "group", "part": "b", "rows": 1, "rmse": 2, "bias": 2, "coverage": 0},
    ]


@given(
    st.lists(st.sampled_from([0, 1, 1.00001, 2400.1]) | st.floats(-1e6, 1e6), min_size=1),
    st.integers(1, 9),
)
def test_every_value_has_a_range_and_ranges_are_in_order(values, repeats):
    codes = ranges_of(pd.Series(sorted(values * repeats), dtype=float)).cat.codes
    assert codes.min() >= 0
    assert codes.is_monotonic_increasing
