import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from zoo.data.dataset import load_dataset, load_labelled
from zoo.errors import ZooError


def test_the_parts_in_a_folder_are_one_table_in_their_order(tmp_path):
    pd.DataFrame({"a": [1, 2], "y": [1, 2]}).to_parquet(tmp_path / "part-2.parquet")
    pd.DataFrame({"y": [3], "a": [0.5]}).to_parquet(tmp_path / "part-10.parquet")
    for record in ("_SUCCESS", ".part-2.parquet"):
        (tmp_path / record).touch()
    dataset = load_dataset(tmp_path, task="regression")
    assert np.hstack([dataset.x, dataset.y]).tolist() == [[1, 1], [2, 2], [0.5, 3]]
    pd.DataFrame({"b": [1], "y": [3]}).to_parquet(tmp_path / "part-11.parquet")
    with pytest.raises(ZooError, match=r"part-11\.parquet has other columns"):
        load_dataset(tmp_path, task="regression")


def test_partitions_are_columns_and_not_the_target(tmp_path):
    frame = pd.DataFrame({"site": ["a/b c", "a/b c", "d"], "year": [2023, 2024, 2024], "y": [1, 2, 3]})
    frame.to_parquet(tmp_path / "t", partition_cols=["site", "year"])
    assert load_dataset(tmp_path / "t", task="regression").schema == load_dataset(frame, task="regression").schema


def test_parts_may_be_empty_or_have_a_stored_index(tmp_path):
    frame = pd.DataFrame({"kind": list("abab"), "y": [1, 2, 3, 4]})
    for number, part in enumerate([pd.DataFrame({"kind": [], "y": []}), frame[:3].set_axis([5, 9, 2]), frame[3:]]):
        part.to_parquet(tmp_path / f"{number}.parquet")
    assert len({load_dataset(source, task="regression").fingerprint() for source in (tmp_path, frame)}) == 1


@pytest.mark.parametrize("other", ["", "month=1"])
def test_partitions_by_other_keys_are_not_one_table(tmp_path, other):
    for folder in (tmp_path / "year=2024", tmp_path / other):
        folder.mkdir(exist_ok=True)
        pd.DataFrame({"a": [1, 2], "y": [1, 2]}).to_parquet(folder / "part.parquet")
    with pytest.raises(ZooError, match="has other columns"):
        load_dataset(tmp_path, task="regression")


def test_a_folder_without_parts_is_named(tmp_path):
    with pytest.raises(ZooError, match=r"no \.parquet files"):
        load_dataset(tmp_path, task="regression")


@pytest.mark.parametrize("store_schema", [True, False])
def test_far_int96_dates_do_not_wrap(tmp_path, store_schema):
    dates = [datetime.datetime(year, 12, 31, tzinfo=datetime.UTC) for year in (1500, 9999)]
    table = pa.table({"until": dates, "y": [1, 2]})
    parquet.write_table(table, tmp_path / "t.parquet", use_deprecated_int96_timestamps=True, store_schema=store_schema)
    assert load_dataset(tmp_path / "t.parquet", task="regression").x[:, 0].tolist() == [d.timestamp() for d in dates]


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
