"""A grid's blocks as sheets, or the reason why the grid is not a table."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from specimenflow.errors import UserError
from specimenflow.readers.body import sort_rows
from specimenflow.readers.cells import Cells, fill_down
from specimenflow.readers.delimiters import SPACES
from specimenflow.readers.grid import Grid
from specimenflow.readers.headers import Heading, read_headings
from specimenflow.readers.layout import Block, find_blocks
from specimenflow.readers.numbers import EMPTY, NUMBER, TEXT
from specimenflow.readers.settings import FileSettings
from specimenflow.readers.sheet import Problems, Sheet
from specimenflow.readers.units import split_header
from specimenflow.readers.words import mentions, name_key

_SELECT = "Select the table under `read` in the contract"


class NotATable(UserError):
    """A sheet, or every sheet of a file, is laid out as something other than one table."""


def sheets_of(grid: Grid, settings: FileSettings) -> list[Sheet]:
    """One sheet, or several where the header is repeated with other units or in another order."""
    blocks = find_blocks(grid, settings.header)
    if not blocks:
        raise NotATable(
            f"{grid.place} has no row of column names above its numbers. Add one, or say which it "
            "is under `read` in the contract, such as `header: 1`."
        )
    headed: dict[tuple[Heading, ...], list[Block]] = {}
    for block in blocks:
        headed.setdefault(tuple(read_headings(grid, block, settings)), []).append(block)
    main = max(headed, key=lambda key: sum(grid.numbers[b.data].sum() for b in headed[key]))
    others: list[Block] = []
    for key in [key for key in headed if not _same_table(key, main)]:
        others += headed.pop(key)
    _refuse_other_tables(grid, headed[main][0], others, blocks[0])
    sheets = [_checked_sheet(grid, list(key), parts, settings) for key, parts in headed.items()]
    first = min(block.top for parts in headed.values() for block in parts)
    below = [block for block in others if block.top > first]
    sheets[0].notes += [
        f"{grid.place}: {grid.address(b.top, b.body.stop - 1)} is not part of the table."
        for b in below
    ]
    return sheets


def build_sheet(
    grid: Grid, headings: list[Heading], rows: np.ndarray, header_fields: int | None = None
) -> Sheet:
    """The measurements among `rows`. In a text file, the header's line has `header_fields` cells."""
    body = sort_rows(grid, rows)
    sheet = Sheet(grid.path, grid.sheet, {}, {}, grid.rows[body.rows])
    if header_fields is not None:
        sheet.misaligned = _misaligned(grid, body.rows, header_fields)
    for position, heading in enumerate(headings[: len(grid.columns)]):
        cells = grid.columns[position].take(body.rows)
        if heading.text or (cells.kinds.any() and position < (header_fields or len(headings))):
            header = _free_name(heading.text or f"column {grid.letter(position)}", sheet.cells)
            sheet.headings[header] = (
                heading if heading.text else Heading("", (header,), None, header)
            )
            sheet.cells[header] = cells
    for header in list(sheet.cells):
        if mentions(header, "words.source") and not sheet.headings[header].unit:
            fill_merged(sheet, header)
    for left_out, what in (body.summaries, "totals or averages"), (body.remarks, "remarks"):
        if left_out.size:
            example = next(cell for cell in grid.row(left_out[0]) if cell)[:60]
            numbers = ", ".join(map(str, grid.rows[left_out[:8]])) + ", …" * (len(left_out) > 8)
            sheet.notes.append(f'{grid.place}: left out as {what}: row {numbers} ("{example}").')
    _add_sections(sheet, grid, body.rows, body.remarks)
    return sheet


def fill_merged(sheet: Sheet, header: str) -> None:
    """Fill a column that is written once for each run of rows, as merged cells are saved in CSV."""
    cells = sheet.cells[header]
    written = cells.kinds != EMPTY
    if not len(sheet) or not written[0] or written.mean() > 0.7:
        return
    if (cells.kinds == NUMBER).any() and np.nansum(cells.values % 1):
        return
    labels = sheet.labels(header)[written]
    if not (labels[1:] == labels[:-1]).any():
        sheet.cells[header] = fill_down(cells)
        sheet.notes.append(f'{sheet.place}: empty cells of "{header}" take the value above them.')


def header_fields(grid: Grid, block: Block) -> int | None:
    if grid.fields is None or not block.header:
        return None
    fields = int(grid.fields[block.header].max())
    if grid.delimiter in (SPACES, "\t") and block.data.size:
        usual = int(np.median(grid.fields[block.data[:100]]))
        return usual if abs(usual - fields) == 1 and _is_shifted(grid, block) else fields
    return fields


def _is_shifted(grid: Grid, block: Block) -> bool:
    first = read_headings(grid, block, FileSettings())[0].text
    return not first.startswith(grid.columns[0][block.header[0]] or first)


def _checked_sheet(
    grid: Grid, headings: list[Heading], blocks: list[Block], settings: FileSettings
) -> Sheet:
    rows = np.concatenate([np.arange(b.body.start, b.body.stop) for b in blocks])
    sheet = build_sheet(grid, headings, rows, header_fields(grid, blocks[0]))
    if not len(sheet):
        raise NotATable(f"{grid.place} has column names but no rows below them.")
    if settings.header is None:
        _refuse_odd_header(sheet, grid.address(blocks[0].top, int(rows[-1])), settings)
    return sheet


def _same_table(headings: tuple[Heading, ...], other: tuple[Heading, ...]) -> bool:
    names, others = ({name_key(h.names[0]) for h in row if h.text} for row in (headings, other))
    return 2 * len(names & others) >= max(len(names), len(others))


def _refuse_other_tables(grid: Grid, main: Block, others: list[Block], first: Block) -> None:
    """A preamble or a legend may lie beside the table, but nothing that could be data."""
    size = grid.numbers[main.data].sum()
    ranges = [
        (int(rows[0]) if block is None else block.top, int(rows[-1]))
        for block, rows in [(None, np.arange(first.top)), *((b, b.data) for b in others)]
        if (grid.numbers[rows] > 1).sum() > 1
        and (grid.numbers[rows].sum() > size / 3 or (block is not None and block.top > main.top))
        and 2 * (grid.numbers[rows] > 1).sum() > len(rows)
    ]
    if ranges:
        own = (main.top, int(main.data[-1]) if main.data.size else main.top)
        listed = ", ".join(grid.address(*rows) for rows in sorted([own, *ranges])[:6])
        raise NotATable(
            f"{grid.place} holds several tables ({listed}). {_SELECT}, such as "
            f"`cells: {grid.address(*own)}`."
        )


def _refuse_odd_header(sheet: Sheet, cells: str, settings: FileSettings) -> None:
    texts = [heading.text for heading in sheet.headings.values()]
    nameless = sum(not text for text in texts[1:])
    nameless += sum(count - 1 for text, count in Counter(texts).items() if text)
    if nameless > 1 and 4 * nameless >= len(texts):
        raise NotATable(
            f"{sheet.place} is not one table: {nameless} of the {len(texts)} columns in {cells} "
            f"have no name of their own. {_SELECT} with `cells`, a range that has one row of "
            "names on top and one row for each mix or specimen."
        )
    first = next(iter(sheet.cells))
    if settings.transpose or sheet.units or len(sheet) > 200 or sheet.is_numeric(first):
        return
    quantities = pd.Series(sheet.labels(first)).dropna().drop_duplicates()
    with_unit = sum(
        text.endswith((")", "]")) and bool(split_header(text)[1]) for text in quantities
    )
    if with_unit > 1 and 2 * with_unit >= len(sheet):
        raise NotATable(
            f"{sheet.place} has its quantities in rows and its mixes or specimens in columns. "
            f"{_SELECT} with `cells: {cells}` and `transpose: true`."
        )


def _misaligned(grid: Grid, rows: np.ndarray, expected: int) -> Problems:
    """Lines with a cell too many or too few, whose numbers may stand in the wrong columns."""
    assert grid.fields is not None
    fields = grid.fields[rows]
    wrong = grid.kinds[expected:, rows].any(axis=0)
    if (fields < expected).any():
        # Some programs drop a line's empty last cells. A column that is often empty shows it.
        empty = (grid.kinds[:expected, rows] == EMPTY).sum(axis=1)
        optional = (empty > max(1, len(rows) / 20)) & (grid.delimiter != SPACES)
        wrong |= fields <= max(np.flatnonzero(~optional), default=-1)
    return {
        int(i): f"the line has {fields[i]} cells where the header has {expected}"
        for i in np.flatnonzero(wrong)
    }


def _free_name(name: str, taken: dict[str, Cells]) -> str:
    names = (f"{name} #{count}" if count > 1 else name for count in range(1, len(taken) + 2))
    return next(name for name in names if name not in taken)


def _add_sections(sheet: Sheet, grid: Grid, rows: np.ndarray, remarks: np.ndarray) -> None:
    """Subheadings that divide the whole table, such as its sources, become a column."""
    titles = remarks[remarks < rows[-1]] if rows.size else remarks[:0]
    if len(titles) < 2 or titles[0] > rows[0] or "section" in sheet.cells:
        return
    column = grid.columns[int(np.argmax(grid.kinds[:, titles[0]] == TEXT))]
    above = titles[np.searchsorted(titles, rows) - 1]
    sheet.headings["section"] = Heading("section", ("section",), None, "section")
    sheet.cells["section"] = replace(
        column,
        text=column.text.take(above),
        kinds=column.kinds[above],
        values=column.values[above],
        units=None,
    )
