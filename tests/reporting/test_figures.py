import json

import numpy as np
import pandas as pd
import pytest

from specimenflow.reporting import plots
from specimenflow.reporting.blocks import Plot
from specimenflow.reporting.figures import draw, tabulate

LINK = '<a href="page.html">sand</a>'


@pytest.mark.parametrize(
    "plot",
    [
        plots.parity([1, 2], [1, 3], LINK, parts=[LINK, "b"], text=[LINK, LINK]),
        plots.bars([LINK, LINK * 3], [1, 2], "", LINK),
        plots.heat_map(pd.DataFrame([[1.0]], [LINK], [LINK]), "", LINK, LINK, LINK),
        plots.histogram({LINK: [1, 2, np.nan]}, LINK, ""),
    ],
)
def test_no_label_reaches_plotly_as_markup(plot):
    figure = json.dumps(draw(plot), allow_nan=False)
    assert "&lt;a" in figure
    assert "<a" not in figure


def test_the_data_of_a_plot_is_what_was_drawn_without_its_guides():
    table = tabulate(plots.parity([1, 2], [1.5, 3], "f (MPa)", text=["row 2", "row 3"]))
    assert table.to_dict("list") == {
        "Measured f (MPa)": [1, 2],
        "Predicted f (MPa)": [1.5, 3],
        "label": ["row 2", "row 3"],
    }


def test_the_data_includes_whiskers_and_the_cells_of_a_heat_map():
    bars = plots.bars(["a"], [2.0], "", "rise", interval=([1.5], [4.0]))
    assert tabulate(bars).to_dict("records") == [{"rise": 2, "name": "a", "low": 1.5, "high": 4}]
    cells = plots.heat_map(
        pd.DataFrame([[1, 2], [3, 4]], ["r", "s"], ["c", "d"]), "", "x", "y", "v"
    )
    assert tabulate(cells).set_index(["y", "x"]).loc[("s", "c"), "value"] == 3


def test_large_sets_are_thinned_and_say_so():
    values = np.arange(50_000.0)
    plot = plots.residuals(values, values, "f")
    assert len(tabulate(plot)) == plots.MOST_POINTS
    assert "of 50,000 points" in plot.note


def test_series_differ_in_more_than_colour_once_colours_run_out():
    lines = plots.lines({str(n): ([0, 1], [0, n]) for n in range(20)}, "", "x", "y")
    assert len({tuple(trace["line"].values()) for trace in draw(lines)["data"]}) == 20


def test_a_figure_of_simulated_data_says_so_itself():
    layout = draw(Plot("", "x", "y", []), simulated=True)["layout"]
    assert [note["text"] for note in layout["annotations"]] == ["Simulated data"]
