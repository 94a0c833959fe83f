import csv
import datetime
from functools import partial

import numpy as np
import openpyxl
import pandas as pd
import pytest

from zoo.data.dataset import load_dataset
from zoo.data.files import delimited
from zoo.data.predictions import read_inputs, write_predictions
from zoo.errors import ZooError

SCHEMA = load_dataset(pd.DataFrame({"x": [1.0, 2.0], "y": [1.0, 3.0]}), task="regression").schema


def double(matrix):
    return pd.DataFrame({"y_prediction": 2 * matrix[:, 0]})


def test_the_user_s_cells_are_kept(write, capsys):
    source = write('code;X;note\n007;1,50; a \n1e3;NA;"two\nlines"\n', encoding="utf-16")
    assert write_predictions(source, SCHEMA, double, None) == 2
    assert capsys.readouterr().out == 'code,X,note,y_prediction\n007,"1,50", a ,3\n1e3,NA,"two\nlines",\n'


def test_formulas_are_disarmed_in_csv_and_numbers_are_not(tmp_path):
    formulas, harmless = (
        ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t1+1"],
        ["-1.5", "+3", "-1,5", "-1e-3", "-", "a=b"],
    )
    for cell in formulas + harmless:
        frame = pd.DataFrame({"x": [-1.0], "=name": [cell]})
        write_predictions(frame, SCHEMA, lambda x: pd.DataFrame({"@label": ["=yes"]}), tmp_path / "out.csv")
        with (tmp_path / "out.csv").open(newline="") as file:
            assert list(csv.reader(file)) == [
                ["x", "'=name", "'@label"],
                ["-1", "'" * (cell in formulas) + cell, "'=yes"],
            ]


def test_a_workbook_holds_text_as_text(write, tmp_path):
    texts = ["=1+1", "007", "{=A1}", "mailto:a", "<r>&</r>"]
    write_predictions(write("x,t\n" + "".join(f"1.5,{text}\n" for text in texts)), SCHEMA, double, tmp_path / "o.xlsx")
    rows = list(openpyxl.load_workbook(tmp_path / "o.xlsx").active.iter_rows(min_row=2))
    assert [[(cell.value, cell.data_type) for cell in row] for row in rows] == [
        [(1.5, "n"), (text, "s"), (3, "n")] for text in texts
    ]


def test_parquet_keeps_its_types(tmp_path):
    frame = pd.DataFrame({"x": [1, 2], "code": ["007", "=1"], "day": pd.to_datetime(["2024-01-01", None])})
    frame.to_parquet(tmp_path / "in.parquet")
    write_predictions(tmp_path / "in.parquet", SCHEMA, double, tmp_path / "out.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet"), frame.assign(y_prediction=[2.0, 4.0]))


@pytest.mark.parametrize("ending", ["csv", "parquet", "xlsx"])
@pytest.mark.parametrize("rows", [0, 3000])
def test_a_file_is_streamed_in_order(write, tmp_path, monkeypatch, ending, rows):
    monkeypatch.setattr(delimited, "_BLOCK", 1000)
    sizes, out = [], tmp_path / f"out.{ending}"

    def predict(matrix):
        sizes.append(len(matrix))
        return double(matrix).assign(label=pd.Series(["a"] * len(matrix), dtype=object))

    source = write("x,t\n" + "".join(f"{row},a\n" if row != 600 else '600,"a\nb"\n' for row in range(rows)))
    assert write_predictions(source, SCHEMA, predict, out) == rows
    assert max(sizes) < 1000
    written = {"csv": pd.read_csv, "parquet": pd.read_parquet, "xlsx": partial(pd.read_excel, engine="openpyxl")}[
        ending
    ](out)
    assert written["y_prediction"].tolist() == list(range(0, 2 * rows, 2))


def test_a_column_with_an_added_name_is_renamed(write, capsys):
    notices = []
    write_predictions(write("x,y_prediction,y_prediction_input\n1,5,6\n"), SCHEMA, double, None, notify=notices.append)
    assert capsys.readouterr().out == "x,y_prediction_input_input,y_prediction_input,y_prediction\n1,5,6,2\n"
    assert len(notices) == 1


def test_the_input_is_never_overwritten(write, tmp_path):
    source = write("x\n1\n")
    (tmp_path / "link.csv").symlink_to(source)
    for out in (source, tmp_path / "link.csv"):
        with pytest.raises(ZooError, match="is the input"):
            write_predictions(source, SCHEMA, double, out)
    assert source.read_text() == "x\n1\n"


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.xlsx"])
def test_a_late_fault_leaves_the_old_output(write, tmp_path, monkeypatch, name):
    monkeypatch.setattr(delimited, "_BLOCK", 100)
    source, out = write("x\n" + "1\n" * 5000 + "oops\n"), write("old", name)
    with pytest.raises(ZooError, match="row 5002"):
        write_predictions(source, SCHEMA, double, out)
    assert out.read_text() == "old"
    assert set(tmp_path.iterdir()) == {source, out}


def test_a_row_of_dashes_for_units_is_not_predicted(command, tmp_path):
    names = "ambient_temperature,exhaust_vacuum,ambient_pressure,relative_humidity"
    (tmp_path / "new.csv").write_text(f"{names}\n-,-,,-\n8.5,40.5,1010,90\n20.5,60,1012,70\n")
    assert len(command("predict", "power-plant", "--data", "new.csv").stdout.splitlines()) == 3


@pytest.mark.parametrize("ending", ["csv", "parquet", "xlsx"])
def test_the_output_reads_back_as_the_same_values(tmp_path, ending):
    frame = pd.DataFrame(
        {
            "zoned": pd.to_datetime(["2024-01-01 12:00", "2024-07-01 00:30", None]).tz_localize("Europe/Prague"),
            "fine": pd.to_datetime(["2024-01-01 00:00:00.000123", "1900-01-15 00:00:00.0", "2024-01-01 01:00:00.5"]),
            "clock": [datetime.time(0), datetime.time(23, 59, 59, 250_000), None],
            "span": pd.to_timedelta([90_000.5, -3600, 0], "s"),
            "kind": ["=a", "-b", "007"],
            "ok": [True, False, True],
        }
    )
    dataset = load_dataset((frame, [1, 2, 3]), task="regression")
    write_predictions(frame, dataset.schema, double, tmp_path / f"out.{ending}")
    np.testing.assert_allclose(read_inputs(tmp_path / f"out.{ending}", dataset.schema)[0], dataset.x, 0, 1e-6)


def test_a_thousand_beside_decimal_commas_is_not_written_as_one(write, tmp_path):
    write_predictions(write("x;t\n1.234;a\n0,5;b\n"), SCHEMA, double, tmp_path / "out.xlsx")
    assert read_inputs(tmp_path / "out.xlsx", SCHEMA)[0].tolist() == [[1234], [0.5]]
