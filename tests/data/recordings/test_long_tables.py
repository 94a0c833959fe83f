import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from zoo.data.columns.reader import CellReader
from zoo.data.files.in_memory import from_memory
from zoo.data.options import DEFAULT_OPTIONS
from zoo.data.recordings.long_tables import Cutting, cut, cut_as_they_come
from zoo.errors import ZooError


def windows(all_cuts):
    """Each as its recording, its start time, its label and its samples."""
    found = []
    for cuts in all_cuts:
        x = cuts.matrix(cuts.values(CellReader(DEFAULT_OPTIONS), [2])).tolist()
        found += zip(*(cuts.columns[at].to_pylist() for at in (0, 1, 3)), x, strict=True)
    return sorted(found)


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.integers(2, 9), st.integers(1, 12), st.integers(20, 70), st.booleans())
def test_windows_are_the_same_whole_and_in_any_chunks(window, stride, size, interleaved):
    random = np.random.default_rng(size)
    frame = pd.DataFrame({"id": (np.array if interleaved else np.sort)(random.integers(3, size=90))})
    frame = frame.assign(time=frame.index * 0.5, x=random.normal(size=90), label=frame.index // 7)
    expected = [
        (key, rows.time.iloc[at], rows.label.iloc[at + window // 2], rows.x.iloc[at : at + window].tolist())
        for key, rows in frame.groupby("id")
        for at in range(0, len(rows) - window + 1, stride)
    ]
    table, reader, cutting = (
        from_memory(frame),
        CellReader(DEFAULT_OPTIONS),
        Cutting(("id",), window, stride, ["x", "label"]),
    )
    assert windows([cut(table, reader, cutting)]) == expected
    assert (
        windows(cut_as_they_come([table.slice(i, i + size) for i in range(0, 90, size)], reader, cutting)) == expected
    )


def test_a_stream_that_goes_back_in_time_is_refused():
    table = from_memory(pd.DataFrame({"time": np.append(np.arange(10, 30), np.arange(10)), "x": 0.0}))
    chunks = [table.slice(0, 20), table.slice(20, 30)]
    with pytest.raises(ZooError, match="Sort the rows"):
        list(cut_as_they_come(chunks, CellReader(DEFAULT_OPTIONS), Cutting((), 4, 4, ["x"])))


def test_a_time_of_day_may_pass_midnight():
    table = from_memory(pd.DataFrame({"time": ["23:59:58", "23:59:59", "00:00:00"], "x": [3.0, 1, 2]}))
    assert cut(table, CellReader(DEFAULT_OPTIONS), Cutting((), None, None, ["x"])).order.tolist() == [0, 1, 2]
