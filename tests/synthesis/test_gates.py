import numpy as np
import pytest
from sdmetrics.column_pairs import CorrelationSimilarity
from sdmetrics.single_column import KSComplement, TVComplement

import specimenflow as sf
from specimenflow.synthesis.gates import check_rows
from specimenflow.synthesis.likeness import column_scores, pair_scores
from specimenflow.synthesis.settings import AugmentSettings
from specimenflow.synthesis.verdicts import refusal_of


@pytest.fixture
def good(mixes):
    return sf.synthesize(mixes, "strength", 600, method="jitter", targets="generator")


def failures(real, synthetic, **thresholds):
    checks = check_rows(real, synthetic, "strength", AugmentSettings(**thresholds))
    return {check.gate for check in checks if not check.passed}, refusal_of(checks)


def test_good_rows_pass_until_a_threshold_is_raised(mixes, good):
    assert failures(mixes, good) == (set(), "")
    assert failures(mixes, good, min_quality=1)[0] == {2}


def test_gate_1_rejects_a_shifted_column(mixes, good):
    gates, reason = failures(mixes, good.assign(water=good["water"] + 20))

    assert gates == {1}
    assert "gate 1 (distributions) failed: the worst KS score (water)" in reason
    assert "augment.min_ks_worst" in reason


def test_gate_1_rejects_wrong_category_frequencies(mixes, good):
    swapped = good["curing"].map({"air": "air", "moist": "steam", "steam": "moist"})
    gates, reason = failures(mixes, good.assign(curing=swapped))

    assert gates == {1}
    assert "(curing)" in reason


def test_gate_2_rejects_columns_shuffled_apart(mixes, good):
    rng = np.random.default_rng(0)
    shuffled = good.assign(**{name: rng.permutation(good[name]) for name in good})
    gates, reason = failures(mixes, shuffled)

    assert gates == {2}
    assert "worst pair score" in reason


@pytest.mark.parametrize("noise", [0, 0.1])
def test_gate_3_rejects_copies_even_if_nudged_and_relabelled(mixes, noise):
    rng = np.random.default_rng(0)
    copies = mixes.assign(
        water=rng.normal(mixes["water"], noise), strength=rng.normal(mixes["strength"], 1)
    )

    assert failures(mixes, copies)[0] == {3}


def test_constant_and_blank_columns_fail_nothing(mixes, good):
    extra = {"sand": 700.0, "fibre": np.nan, "lab": None}

    assert failures(mixes.assign(**extra), good.assign(**extra)) == (set(), "")


def test_scores_are_those_of_sdmetrics(mixes):
    real, other = mixes[:60], mixes[60:]
    columns, pair = column_scores(real, other)["score"], ["cement", "slag"]

    assert columns["slag"] == pytest.approx(KSComplement.compute(real["slag"], other["slag"]))
    assert columns["curing"] == pytest.approx(
        TVComplement.compute(real["curing"], other["curing"]), abs=1e-6
    )
    assert pair_scores(real, other)["cement", "slag"] == pytest.approx(
        CorrelationSimilarity.compute(real[pair], other[pair])
    )
