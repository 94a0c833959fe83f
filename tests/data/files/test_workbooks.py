import datetime
import zipfile

import openpyxl
import pandas as pd
import pytest
import xlsxwriter

from zoo.data.dataset import load_dataset
from zoo.data.options import ReadOptions
from zoo.errors import ZooError

TEXT = "a,code,day,ok,y\n1.5,007,2024-01-02,true,1\nNA,012,2024-01-03 12:00,false,2\n3,012,2024-01-04,true,4\n"
ROWS = [
    ["a", "code", "day", "ok", "y"],
    [1.5, "007", datetime.date(2024, 1, 2), True, 1],
    ["NA", "012", datetime.datetime(2024, 1, 3, 12), False, 2],
    [3, "012", datetime.date(2024, 1, 4), True, 4],
]


def workbook(path, edit=lambda sheet: None, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number + 1, 1, row)
        edit(sheet)
    return path


def test_a_sheet_a_frame_and_parquet_equal_the_csv(load, tmp_path):
    frame = pd.DataFrame(ROWS[1:], columns=ROWS[0])
    frame.assign(a=[1.5, None, 3], day=pd.to_datetime(frame["day"])).set_axis([5, 3, 9]).to_parquet(
        tmp_path / "t.parquet"
    )
    book = workbook(tmp_path / "t.xlsx", notes=[["Read me"]], data=[["A title"], [], *ROWS, [], ["Source: a survey"]])
    for source in (frame, tmp_path / "t.parquet", book):
        assert load_dataset(source, task="regression").fingerprint() == load(TEXT).fingerprint()


def test_several_sheets_need_a_choice(tmp_path):
    book = workbook(tmp_path / "t.xlsx", first=ROWS, second=ROWS[:3])
    with pytest.raises(ZooError, match=r"'first', 'second'\. Choose one with --sheet"):
        load_dataset(book, task="regression")
    for sheet, rows in [("Second", 2), ("1", 3)]:
        assert len(load_dataset(book, task="regression", options=ReadOptions(sheet=sheet)).x) == rows


def test_an_error_in_a_sheet_is_not_a_blank(tmp_path):
    book = workbook(tmp_path / "t.xlsx", lambda sheet: sheet.write_formula("B4", "=1/0", None, "#DIV/0!"), data=ROWS)
    with pytest.raises(ZooError, match="row 4, column 'a': '#DIV/0!'"):
        load_dataset(book, task="regression")


def test_a_merged_cell_belongs_to_each_of_its_rows(load, tmp_path):
    book = workbook(tmp_path / "t.xlsx", lambda sheet: sheet.merge_range("C4:C5", "012"), data=ROWS)
    assert load_dataset(book, task="regression").fingerprint() == load(TEXT).fingerprint()


def open_document(path, *rows):
    spaces = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
    lines = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    sheet = f'<office:spreadsheet><table:table table:name="s">{lines}</table:table></office:spreadsheet>'
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body>{sheet}</office:body></office:document-content>",
        )
    return path


def cell(text, more=""):
    return f'<table:table-cell office:value-type="string" {more}><text:p>{text}</text:p></table:table-cell>'


def test_merged_cells_and_empty_formulas_in_an_open_document(tmp_path):
    margin, covered = '<table:table-cell table:number-columns-repeated="2"/>', "<table:covered-table-cell/>"
    rows = [
        cell("a") + cell("y"),
        cell(5, 'table:number-rows-spanned="2"') + cell(1),
        covered + cell(2),
        cell(6) + cell(3),
    ]
    book = open_document(tmp_path / "t.ods", margin, *(margin + row for row in rows))
    assert load_dataset(book, task="regression").x.tolist() == [[5], [5], [6]]
    open_document(book, *rows, cell(7) + '<table:table-cell table:formula="of:=1+1"/>')
    with pytest.raises(ZooError, match="recalculate"):
        load_dataset(book, task="regression")


@pytest.mark.parametrize("engine", ["openpyxl", "xlsxwriter"])
def test_formulas_without_values_must_be_recalculated(tmp_path, engine):
    frame = pd.DataFrame({"a": [1, 2, 4], "b": ["=A2*2", "=A3*2", "=A4*2"], "y": [1, 2, 3]})
    with pd.ExcelWriter(tmp_path / "t.xlsx", engine=engine) as writer:
        frame.to_excel(writer, sheet_name="formulas", index=False)
        pd.DataFrame({"a": [1, 2, "Total"], "y": [1, 2, "=SUM(B2:B3)"]}).to_excel(
            writer, sheet_name="total", index=False
        )
    with pytest.raises(ZooError, match="recalculate"):
        load_dataset(tmp_path / "t.xlsx", task="regression", options=ReadOptions(sheet="formulas"))
    assert len(load_dataset(tmp_path / "t.xlsx", task="regression", options=ReadOptions(sheet="total")).x) == 2


def test_times_in_a_sheet_are_seconds(tmp_path):
    book = openpyxl.Workbook()
    for row in [["a", "y"], [datetime.time(0, 1), 1], [datetime.timedelta(hours=25), 2], ["1:00", 3]]:
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    assert load_dataset(tmp_path / "t.xlsx", task="regression").x.tolist() == [[60], [90_000], [3600]]
