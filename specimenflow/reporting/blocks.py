"""What a section of the report is made of. Blocks hold plain text; the page escapes it."""

from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd


@dataclass(frozen=True)
class Text:
    """A paragraph."""

    text: str
    tone: Literal["plain", "good", "warning"] = "plain"


@dataclass(frozen=True)
class Table:
    """A table; the page rounds its numbers."""

    caption: str
    rows: pd.DataFrame


@dataclass(frozen=True)
class Plot:
    """A Plotly figure as plain dictionaries, whose values may be NumPy arrays or Series.

    The page supplies size, fonts and colours. A trace with `"colour": n` takes the palette's nth.
    `x` and `y` are the axis titles, with units.
    """

    caption: str
    x: str
    y: str
    traces: list[dict[str, Any]]
    layout: dict[str, Any] | None = None


@dataclass(frozen=True)
class Section:
    """A heading and its blocks."""

    title: str
    blocks: list[Text | Table | Plot]
