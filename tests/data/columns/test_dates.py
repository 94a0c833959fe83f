import datetime

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from zoo.data.columns.dates import parse_durations
from zoo.data.dataset import load_dataset
from zoo.data.predictions import read_inputs
from zoo.data.schema import Column, Schema
from zoo.errors import ZooError


@pytest.mark.parametrize(
    ("cell", "seconds"),
    [
        ("8:30", 30_600),
        ("08:30:15,5", 30_615.5),
        ("12:05 AM", 300),
        ("12:05 pm", 43_500),
        ("1:05:00\u202fP.M.", 47_100),
        ("1:23.45", 83.45),
        ("100:00:00", 360_000),
        ("-0:30", -1800),
        ("3 days", 259_200),
        ("PT1H30M", 5400),
    ],
)
def test_clock_times_and_durations_are_seconds(load, cell, seconds):
    dataset = load(f"a\ty\n{cell}\t1\n0:00:01\t2\nNA\t3\n")
    assert dataset.schema.columns[0].kind == "number"
    assert dataset.x[:2, 0].tolist() == [seconds, 1]


@settings(derandomize=True, max_examples=50, deadline=None, database=None)
@given(st.integers(-(10**10), 10**10))
def test_a_duration_reads_as_python_and_pandas_write_it(milliseconds):
    texts = [str(kind(milliseconds=milliseconds)) for kind in (datetime.timedelta, pd.Timedelta)]
    assert parse_durations(pa.array(texts)).tolist() == pytest.approx([milliseconds / 1000] * 2, abs=1e-6)


@pytest.mark.parametrize(("cell", "message"), [("8:75", "is not a time"), ("58:30", "could be hours or minutes")])
def test_a_doubtful_time_is_named(load, cell, message):
    with pytest.raises(ZooError, match=f"row 4, column 'a': '{cell}' {message}"):
        load(f"a,y\n1:02:03,1\n1:10:00,2\n{cell},3\n")


def test_typed_times_are_seconds():
    times = {"clock": [datetime.time(0, 1), datetime.time(1, 0, 0, 500_000)], "span": pd.to_timedelta([1, -2], "min")}
    assert load_dataset({**times, "y": [1, 2]}, task="regression").x.tolist() == [[60, 60], [3600.5, -120]]


def test_a_model_that_has_times_as_categories_still_matches_them(write):
    schema = Schema((Column("a", "category", categories=("09:00:00", "08:30:00")),), ("y",), "regression")
    for source in (write("a\n08:30:00\n"), {"a": datetime.time(8, 30)}):
        assert read_inputs(source, schema)[0].tolist() == [[1]]
