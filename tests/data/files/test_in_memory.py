import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from zoo.data.dataset import load_dataset
from zoo.data.files.in_memory import column_names, is_frame
from zoo.data.predictions import read_inputs
from zoo.errors import ZooError

COLUMNS = {
    "a": [1.5, None, 3.5],
    "n": [7, 8, None],
    "kind": ["u", "v", "u"],
    "day": [datetime.date(1970, 1, 2), None, datetime.date(1970, 1, 3)],
    "ok": [True, None, False],
}
X = [[1.5, 7, 0, 86_400, 1], [np.nan, 8, 1, np.nan, np.nan], [3.5, np.nan, 0, 172_800, 0]]
SCHEMA = load_dataset((COLUMNS, [1, 2, 3]), task="regression").schema


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch])
def test_any_frame_is_read_by_name(frame):
    assert is_frame(frame(COLUMNS))
    assert column_names(frame(COLUMNS)) == list(COLUMNS)
    assert load_dataset((frame(COLUMNS), [1, 2, 3]), task="regression").schema == SCHEMA
    np.testing.assert_array_equal(read_inputs(frame(dict(reversed(COLUMNS.items()))), SCHEMA)[0], X)


@pytest.mark.parametrize("data", [np.eye(2), [[1]], "t.csv", pd.Series([1]), pl.Series([1]), pa.chunked_array([[1]])])
def test_what_is_no_frame(data):
    assert not is_frame(data)


def test_a_dict_of_values_is_one_row_and_a_list_of_them_several():
    rows = [dict(zip(COLUMNS, values, strict=True)) for values in zip(*COLUMNS.values(), strict=True)]
    np.testing.assert_array_equal([read_inputs(row, SCHEMA)[0][0] for row in rows], X)
    np.testing.assert_array_equal(read_inputs(rows, SCHEMA)[0], X)
    with pytest.raises(ZooError, match="lists of one length"):
        read_inputs({**COLUMNS, "a": [1]}, SCHEMA)


def test_numbers_in_a_dict_or_a_frame_are_matched_by_name():
    schema = load_dataset({"a": [1, 2], "b": [3, 5], "y": [1, 2]}, task="regression").schema
    for row in ({"b": 1, "more": "x", "a": 2.5}, pd.DataFrame({"b": [1], "a": [2.5]}), {"B": "1", "a": 2.5}):
        assert read_inputs(row, schema)[0].tolist() == [[2.5, 1]]


def test_polars_categories_and_series_keep_their_meaning():
    x = pl.DataFrame({"shop": pl.Series(list("abcd"), dtype=pl.Categorical), "size": pl.Series(list("1212"))})
    dataset = load_dataset(
        (x.cast({"size": pl.Enum(["1", "2"])}), pl.Series("sold", list("nyyn"))), task="classification"
    )
    assert [column.categories for column in dataset.schema.columns] == [tuple("abcd"), ("1", "2")]
    assert (dataset.schema.targets, dataset.y.tolist()) == (("sold",), [0, 1, 1, 0])


def test_a_number_among_dates_is_not_read_as_a_moment():
    days = pd.Series([datetime.datetime(2024, 1, 1), datetime.datetime(2024, 1, 2), 5], dtype=object)
    with pytest.raises(ZooError, match="'5' is not a date"):
        load_dataset({"day": days, "y": [1, 2, 3]}, task="regression")
