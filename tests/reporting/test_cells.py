import numpy as np
import pandas as pd
import pytest

from specimenflow.reporting.cells import format_column


@pytest.mark.parametrize(
    ("column", "texts"),
    [
        (pd.Series([0.00123, 0.0456]), ["0.00123", "0.04560"]),
        (pd.Series([1e-9, 2.0, np.inf]), ["1.00e-09", "2.00", "∞"]),
        (pd.Series([28.0, 7.0]), ["28", "7"]),
        (pd.Series([0.99996, 0.5, -1e-7]), ["0.99996", "0.500", "0.000"]),
        (pd.Series([1234.5, 0.01234], dtype=object), ["1,234", "0.0123"]),
        (pd.Series([True, None, ["a", "b"]]), ["yes", "", "a, b"]),
    ],
)
def test_numbers_keep_their_meaning_when_rounded(column, texts):
    assert format_column(column).texts == texts
