import json

import numpy as np
import pandas as pd
import pytest

from zoo.data.columns import inputs
from zoo.data.dataset import load_dataset, load_labelled
from zoo.data.options import ReadOptions
from zoo.data.schema import UNSEEN, Schema
from zoo.errors import ZooError

RANDOM = np.random.default_rng(0)
X, Y = RANDOM.random((30, 3)), RANDOM.random(30)


def names(dataset):
    return [column.name for column in dataset.schema.columns]


def test_columns_that_say_nothing_are_left_out_with_a_notice():
    idle = {
        "Unnamed: 0": range(30),
        "key": [f"K{n}" for n in range(30)],
        "remark": [f"seen on the day {n}" for n in range(30)],
        "same": 1.0,
        "void": np.nan,
    }
    frame = pd.DataFrame({**idle, "year": range(1990, 2020), "paid": X[:, 0], "y": Y + np.arange(30) / 10})
    dataset = load_dataset(frame, task="regression")
    assert names(dataset) == ["year", "paid"]
    assert list(dataset.schema.left_out.values()) == [*["an identifier"] * 2, "free text", "constant", "empty"]
    assert all(repr(name) in " ".join(dataset.notices) for name in [*idle, "y"])
    assert "key" in names(load_dataset(frame, task="regression", options=ReadOptions(keep=("key",))))
    assert "Unnamed: 0" in names(load_dataset((frame.drop(columns="y"), Y), task="regression"))


def test_the_only_input_is_never_an_identifier():
    assert names(load_dataset(pd.DataFrame({"run": range(30), "y": Y}), task="regression")) == ["run"]
    assert names(load_dataset(pd.DataFrame({"run": range(30), "a": X[:, 0], "y": Y}), task="regression")) == ["a"]


def test_a_signal_keeps_every_position():
    frame = pd.DataFrame({"name": [f"s{n}" for n in range(30)], "t0": X[:, 0], "t1": 0.0, "t2": range(30), "y": Y})
    dataset = load_dataset(frame, task="regression", signal=True)
    assert (names(dataset), dataset.schema.shape) == (["t0", "t1", "t2"], (3,))
    assert load_dataset(frame.assign(t1=["a", "b"] * 15), task="regression", signal=True).schema.shape is None


def test_images_keep_their_shape_in_c_order():
    images = np.arange(24, dtype=np.uint8).reshape(4, 2, 3) % 3
    dataset = load_dataset((images, [0, 1, 0, 1]), task="classification")
    assert dataset.schema.shape == (2, 3)
    np.testing.assert_array_equal(dataset.x, images.reshape(4, 6))


@pytest.mark.parametrize(
    ("copy", "y", "task"), [(Y * 1.8 + 32, Y, "regression"), (Y > 0.5, np.where(Y > 0.5, "hi", "lo"), "classification")]
)
def test_a_copy_of_the_target_is_pointed_out(copy, y, task):
    dataset = load_dataset((pd.DataFrame({"a": X[:, 0], "copy": copy}), y), task=task)
    assert [notice.split(".")[0] for notice in dataset.notices] == ["'copy' repeats the target 'target'"]


def test_targets_weights_and_skipped_rows(load):
    dataset = load("p,a,w,q,z\n1,2,3,4,x\n?,3,1,,y\n2,4,0.5,6,x\n", targets=["Q", "1"], weight="w", drop=["5"])
    assert (dataset.schema.targets, names(dataset)) == (("q", "p"), ["a"])
    assert (dataset.y.tolist(), dataset.weights.tolist()) == ([[4, 1], [6, 2]], [3, 0.5])
    assert dataset.notices == ("Skipped 1 row without a target (the first is row 3).",)
    assert dataset.take([1]).weights.tolist() == [0.5]


def test_a_row_that_lacks_one_of_several_targets_stays(load, write):
    text = "a,p,q\n1,2,\n2,,\n3,4,5\n4,-,6\n"
    dataset = load(text, targets=["p", "q"])
    np.testing.assert_array_equal(dataset.y, [[2, np.nan], [4, 5], [np.nan, 6]])
    assert load_labelled(write(text), dataset.schema).fingerprint() == dataset.fingerprint()
    stored = dataset.schema.to_json()
    del stored["habits"]["partial_rows"]  # such a model must find the rows that it was trained on
    assert load_labelled(write(text), Schema.from_json(stored)).y.tolist() == [[4, 5]]
    with pytest.raises(ZooError, match="'q' has a value in fewer than 2 rows"):
        load("a,p,q\n1,2,\n2,3,\n", targets=["p", "q"])


def test_categories_that_look_like_numbers_keep_their_text_in_a_file_to_score(load, write):
    text = "version,y\n1.1,1\n1.10,2\n1.10,3\n"
    assert load_labelled(write(text), load(text, categorical="version").schema).x.tolist() == [[1], [0], [0]]


def test_a_tuple_of_arrays():
    x = np.array([[1.5, "a"], [None, "b"], [2, "a"]], object)
    dataset = load_dataset((x, np.eye(3)[:, :2], [1, 2, 3]), task="regression")
    assert (dataset.schema.targets, dataset.weights.tolist()) == (("target_1", "target_2"), [1, 2, 3])
    np.testing.assert_array_equal(dataset.x, [[1.5, 0], [np.nan, 1], [2, 0]])


def test_a_frame_s_own_types_and_labels_count():
    frame = pd.DataFrame(
        {0: pd.Categorical([5, 7, 5]), 1: pd.to_datetime([0, 1, None], unit="D", utc=True), 2: [1, 2, 3]}
    )
    frame[3] = pd.array([True, None, False], "boolean")
    dataset = load_dataset(frame, targets=[2], task="regression")
    assert [column.kind for column in dataset.schema.columns] == ["category", "date", "boolean"]
    np.testing.assert_array_equal(dataset.x, [[0, 0, 1], [1, 86_400, np.nan], [0, np.nan, 0]])


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        ("10 2 2.0", (2, 10)),
        ("b a a", ("a", "b")),
        ("TRUE false false", (False, True)),
        ("012 007 007", ("007", "012")),
        ("None 1 1", ("1", "None")),
    ],
)
def test_classes_from_a_file(load, write, cells, classes):
    text = "x,y\n" + "".join(f"{row}.5,{cell}\n" for row, cell in enumerate(cells.split()))
    dataset = load(text, task="classification-unless-fractional")
    assert json.dumps(dataset.schema.classes) == json.dumps(classes)
    assert dataset.y.tolist() == load_labelled(write(text), dataset.schema).y.tolist() == [1, 0, 0]
    assert "one row" in dataset.notices[-1]


def test_labels_given_apart_come_back_as_they_were():
    labels = ["1", "NA", " a"] * 10
    dataset = load_dataset((X, labels), task="classification")
    assert [dataset.schema.classes[index] for index in dataset.y] == labels
    assert load_labelled((X, labels), dataset.schema).fingerprint() == dataset.fingerprint()


def test_a_fractional_target_is_regressed():
    assert load_dataset((X, Y), task="classification-unless-fractional").schema.task == "regression"


@pytest.mark.parametrize(
    ("source", "keywords", "message"),
    [
        ((X, Y), {"task": "classification"}, "too many to be classes"),
        ((X, [1] * 30), {"task": "classification"}, "only one class"),
        ((X, ["a", "b"] * 15), {}, "'a'.* is not a number.*classifier"),
        ((X, Y[:5]), {}, "30 rows"),
        ((Y, Y), {}, "reshape"),
        ((X, Y, -Y), {}, "no row weight"),
        ((X, Y, 0 * Y), {}, "zero"),
        ((X * 0, Y), {}, "no input to learn from"),
        ((X * 1j, Y), {}, "Complex"),
        ((X, Y * np.nan), {}, "No row"),
        ((np.zeros((2, 400, 400), bool), [0, 1]), {}, "limit is 100,000"),
        (pd.DataFrame({"a": Y, "head": Y}), {"targets": ["haed"]}, "Did you mean 'head'"),
        (pd.DataFrame({"a": Y, "b": Y}), {"targets": ["b"], "drop": ["b"]}, "also given"),
        ("freidman", {}, "Did you mean 'friedman'"),
    ],
)
def test_mistakes_are_named(source, keywords, message):
    with pytest.raises(ZooError, match=message):
        load_dataset(source, **{"task": "regression", **keywords})


def test_categories_beyond_the_limit_are_unseen(load, monkeypatch):
    monkeypatch.setattr(inputs, "MAX_CATEGORIES", 2)
    dataset = load("a,y\np,1\nq,2\np,3\nq,4\nr,5\n")
    assert dataset.x[:, 0].tolist() == [0, 1, 0, 1, UNSEEN]
    assert "unseen" in dataset.notices[-1]


def test_a_file_too_large_for_memory_is_refused(load, monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: type("Memory", (), {"available": 10}))
    with pytest.raises(ZooError, match="needs about"):
        load("a,y\n1,2\n3,4\n")


def test_the_fingerprint_follows_every_value_and_name(load):
    text = "a,b,w,y\n1,p,1,2\n3,q,2,4\n"
    changed = [text.replace(old, new) for old, new in ["ac", "qr", "35", "46", "yz", ("q,2", "q,3")]]
    assert len({load(each, weight="w").fingerprint() for each in [text, *changed]}) == 7


def test_a_test_file_is_read_under_the_training_schema(load, write):
    schema = load("a,b,y\n1,p,no\n2,q,yes\n3,p,no\n", task="classification").schema
    assert Schema.from_json(json.loads(json.dumps(schema.to_json()))) == schema
    for text in ("Y,b,a\nyes,new,7\n,p,8\n", "7,new,yes\n8,p,\n"):
        test = load_labelled(write(text), schema)
        assert (test.x.tolist(), test.y.tolist()) == ([[7, UNSEEN]], [1])
    with pytest.raises(ZooError, match="row 2, column 'y': 'maybe' is not one of the model's classes"):
        load_labelled(write("a,b,y\n1,p,maybe\n"), schema)
    with pytest.raises(ZooError, match="no column 'y'"):
        load_labelled(write("a,b\n1,p\n"), schema)
