import numpy as np
import pandas as pd
import pytest

from specimenflow.evaluation.suspects import find_suspects


@pytest.fixture
def tested():
    """Simulated results from 5 to 200, whose scatter is 4 % of their size."""
    random = np.random.default_rng(0)
    prediction = np.geomspace(5, 200, 300)
    observed = prediction * random.normal(1, 0.04, 300)
    columns = {"row": range(300), "observed": observed, "prediction": prediction}
    return pd.DataFrame(columns).assign(scheme="held-out")


@pytest.fixture
def inputs():
    return pd.DataFrame({"cement": np.linspace(200, 500, 300), "curing": "wet"})


def test_ordinary_scatter_is_not_suspect(tested, inputs):
    assert find_suspects(tested, inputs).empty


def test_slips_are_found_with_their_likely_cause(tested, inputs):
    tested.loc[100, "observed"] = 171.0
    tested.loc[200, "prediction"], inputs.loc[200, "cement"] = 20.0, 40.0
    suspects = find_suspects(tested, inputs)
    assert dict(zip(suspects["row"], suspects["hint"], strict=True)) == {
        100: "17.1 would fit: is the decimal point right?",
        200: "cement is 40, far from that of any other row.",
    }


def test_a_source_that_is_off_as_a_whole_is_not_a_typing_error(tested, inputs):
    held_out = tested.copy()
    held_out.loc[150:155, "prediction"] += 40
    assert len(find_suspects(held_out, inputs)) == 6
    both = pd.concat([held_out, tested.assign(scheme="random-rows")])
    assert find_suspects(both, inputs).empty


@pytest.mark.parametrize("value", [0.0, 30.0])
def test_a_constant_target_has_no_suspects(tested, inputs, value):
    assert find_suspects(tested.assign(observed=value, prediction=value), inputs).empty
