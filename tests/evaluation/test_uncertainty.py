import numpy as np
import pytest

from specimenflow.evaluation.uncertainty import estimate_rmse, estimate_rmse_gap, estimate_share


def grouped_errors(random, groups):
    """Rows of a group share most of their error, whose RMSE is 1."""
    return random.normal(0, 0.9, groups.max() + 1)[groups] + random.normal(
        0, 0.19**0.5, len(groups)
    )


@pytest.mark.parametrize("count", [4, 20, 40, 200])
def test_equally_good_models_are_rarely_told_apart(count):
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(count), random.integers(2, 20, count))
    gaps = [
        estimate_rmse_gap(grouped_errors(random, groups), grouped_errors(random, groups), groups)
        for _ in range(400)
    ]
    assert np.mean([gap.low > 0 or gap.high < 0 for gap in gaps]) < 0.08


def test_the_interval_holds_the_true_error():
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(40), 10)
    estimates = [estimate_rmse(grouped_errors(random, groups), groups) for _ in range(400)]
    assert 0.91 < np.mean([low < 1 < high for _, low, high in estimates]) < 0.99


def test_pairing_finds_a_gap_smaller_than_either_interval():
    groups = np.repeat(np.arange(30), 5)
    errors = grouped_errors(np.random.default_rng(0), groups)
    assert estimate_rmse(1.03 * errors, groups).low < estimate_rmse(errors, groups).value
    assert estimate_rmse_gap(1.03 * errors, errors, groups).low > 0


def test_one_wild_miss_does_not_make_a_worse_model_look_level():
    groups = np.arange(100)
    errors = grouped_errors(np.random.default_rng(0), groups)
    assert estimate_rmse_gap(np.where(groups, 1.3 * errors, 500), errors, groups).low > 0


def test_repeating_rows_adds_no_certainty():
    groups = np.arange(12)
    errors = grouped_errors(np.random.default_rng(0), groups)
    repeated = estimate_rmse(np.tile(errors, 50), np.tile(groups, 50))
    assert repeated == pytest.approx(estimate_rmse(errors, groups))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("groups", [["a", "a", "a"], ["a", "a", "b"]])
def test_too_few_groups_give_no_interval(groups):
    assert estimate_share([True, False, True], groups) == pytest.approx(
        (2 / 3, np.nan, np.nan), nan_ok=True
    )
