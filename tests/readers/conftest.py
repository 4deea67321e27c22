import openpyxl
import pytest


@pytest.fixture
def text_file(tmp_path):
    def write(text, name="mixes.csv", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode(encoding))
        return path

    return write


@pytest.fixture
def workbook(tmp_path):
    def write(sheets, name="mixes.xlsx", merged=(), percent=(), hidden=()):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            sheet.sheet_state = "hidden" if title in hidden else "visible"
            for row in rows:
                sheet.append(row)
        for cells in merged:
            book.worksheets[0].merge_cells(cells)
        for cell in percent:
            book.worksheets[0][cell].number_format = "0.0%"
        book.save(tmp_path / name)
        return tmp_path / name

    return write
