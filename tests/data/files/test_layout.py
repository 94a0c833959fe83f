import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from zoo.data.options import ReadOptions
from zoo.data.predictions import read_inputs
from zoo.data.schema import Column, Schema
from zoo.errors import ZooError

COLUMNS = {"city": Column("city", "category", categories=("Bern", "New York City")), "a": Column("a"), "b": Column("b")}


def schema(*names):
    return Schema(tuple(COLUMNS[name] for name in names), ("y",), "regression")


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(
    names=st.lists(st.sampled_from(list(COLUMNS)), min_size=1, unique=True),
    rows=st.lists(
        st.tuples(
            st.sampled_from([None, "Bern", "New York City", "Re: far, far away"]), *[st.sampled_from([None, 0.5])] * 2
        ),
        max_size=6,
    ),
)
def test_a_file_gives_the_rows_of_the_frame_that_it_was_saved_from(tmp_path_factory, names, rows):
    last = {names[0]: "Far too far" if names[0] == "city" else 3.5}
    frame = pd.DataFrame([*rows, ("Bern", 1.5, 2.5), [last.get(name) for name in COLUMNS]], columns=list(COLUMNS))[
        names
    ]
    frame.to_csv(path := tmp_path_factory.getbasetemp() / "rows.csv", index=False)
    np.testing.assert_array_equal(read_inputs(path, schema(*names))[0], read_inputs(frame, schema(*names))[0])


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("a\n\n1\n\n2\n\n\n", [np.nan, 1, np.nan, 2]),
        ('a\r\n1\r\n""\r\n\r\n', [1, np.nan]),
        ("\n1\n\n2\n", [np.nan, 1, np.nan, 2]),
        ("a,b\n1,1\n\n,\n2,2\n,\n,\n", [1, np.nan, 2]),
        ("a,b\n1,1\nValues are rounded up,\nSource: us\n", [1]),
        ("city,a\nBern,1\n,\nValues are rounded up,\n", [1]),
        ("city,a\nNew York City,1\n,\nNew York City,\nSource: us\n", [1, np.nan, np.nan]),
    ],
)
def test_which_rows_are_predicted(write, text, values):
    np.testing.assert_array_equal(read_inputs(write(text), schema("a"))[0][:, 0], values)


def test_a_second_copy_of_the_header_hides_no_rows(write):
    with pytest.raises(ZooError, match="row 3, column 'a'"):
        read_inputs(write("city,a\nBern,1\ncity,a\nBern,2\n"), schema("city", "a"))


def test_a_short_last_row_is_padded_on_request(write):
    path = write("city,a\nBern,1\nNew York City\n")
    assert read_inputs(path, schema("city"), ReadOptions(pad_rows=True))[0].tolist() == [[0], [1]]


@pytest.mark.parametrize("names", [["a"], ["city", "a"]])
def test_a_sheet_loses_no_row(tmp_path, names):
    frame = pd.DataFrame({"city": ["Bern", None, "Bern", "New York City"], "a": [1, None, 2, None]})[names]
    frame = frame[: 2 + len(names)]
    frame.to_excel(tmp_path / "t.xlsx", index=False)
    np.testing.assert_array_equal(*(read_inputs(each, schema(*names))[0] for each in (tmp_path / "t.xlsx", frame)))
