import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from specimenflow.models.baselines import ForestBaseline, LinearBaseline, MeanBaseline


@parametrize_with_checks([MeanBaseline(), LinearBaseline()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("baseline", "r2"), [(MeanBaseline, 0), (LinearBaseline, 0.89), (ForestBaseline, 0.85)]
)
def test_scores_and_covers_as_expected_on_a_noisy_line(baseline, r2):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, (1500, 2))
    y = x[:, 0] + rng.normal(size=len(x))
    model = baseline().fit(x[:300], y[:300])
    lower, upper = model.predict_interval(x[300:])
    assert model.score(x[300:], y[300:]) == pytest.approx(r2, abs=0.04)
    assert np.mean((lower <= y[300:]) & (y[300:] <= upper)) == pytest.approx(0.9, abs=0.05)
