import numpy as np
import pytest
from sklearn import metrics

from specimenflow.evaluation.metrics import score


def test_scores_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    observed = random.uniform(10, 60, 50)
    prediction = observed + random.normal(1, 4, 50)
    pair = observed, prediction
    assert score(*pair) == pytest.approx(
        {
            "rmse": metrics.root_mean_squared_error(*pair),
            "mse": metrics.mean_squared_error(*pair),
            "mae": metrics.mean_absolute_error(*pair),
            "mape": 100 * metrics.mean_absolute_percentage_error(*pair),
            "r2": metrics.r2_score(*pair),
            "r": np.corrcoef(*pair)[0, 1],
            "bias": prediction.mean() - observed.mean(),
        }
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("observed", "prediction", "undefined"),
    [
        ([0.1 + 0.2, 0.3, 0.3], [0.2, 0.3, 0.4], {"r2", "r"}),
        ([0, 0], [1, 2], {"r2", "r", "mape"}),
        ([1, 2], [3, 3], {"r"}),
        ([4], [5], {"r2", "r"}),
    ],
)
def test_an_undefined_score_is_nan(observed, prediction, undefined):
    scores = score(observed, prediction)
    assert {name for name, value in scores.items() if np.isnan(value)} == undefined
