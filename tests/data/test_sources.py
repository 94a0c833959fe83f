import datetime

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

from zoo.data.dataset import load_dataset, load_labelled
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


def test_npz_with_a_test_split(tmp_path):
    x = np.arange(24).reshape(6, 2, 2)
    np.savez(tmp_path / "t.npz", x_train=x[:4], y_train=[3, 5, 3, 5], X_test=x[4:], y_test=[5, 3])
    train = load_dataset(tmp_path / "t.npz", task="classification")
    test = load_labelled(f"{tmp_path}/t.npz:test", train.schema)
    assert (train.schema.shape, train.schema.classes, len(train.x)) == ((2, 2), (3, 5), 4)
    assert (test.x[0].tolist(), test.y.tolist()) == ([16, 17, 18, 19], [1, 0])
    with pytest.raises(ZooError, match="x_valid and y_valid"):
        load_dataset(f"{tmp_path}/t.npz:valid", task="classification")


def test_npz_never_unpickles(tmp_path):
    np.savez(tmp_path / "t.npz", x=np.array([[1], [2]], object), y=[0, 1])
    with pytest.raises(ZooError, match="Python objects"):
        load_dataset(tmp_path / "t.npz", task="regression")


@pytest.mark.parametrize("name", ["t.xlsx", "t.xls", "t.parquet", "t.npz", "t.npy", "t.csv", "t.csv.gz", "t.json"])
def test_a_damaged_file_gets_a_message(tmp_path, name):
    (tmp_path / name).write_bytes(np.random.default_rng(0).bytes(2000))
    with pytest.raises(ZooError, match=name):
        load_dataset(tmp_path / name, task="regression")


def test_a_missing_file_suggests_its_neighbour(write, tmp_path):
    write(TEXT, "pumps.csv")
    with pytest.raises(ZooError, match=r"Did you mean 'pumps\.csv'"):
        load_dataset(tmp_path / "pump.csv", task="regression")
