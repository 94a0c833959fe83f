import numpy as np
import pandas as pd
import pytest

from zoo.data.dataset import load_dataset, load_labelled
from zoo.data.matrix import encode
from zoo.data.predictions import read_inputs
from zoo.data.schema import UNSEEN, Column, Schema
from zoo.errors import ZooError

FRAME = pd.DataFrame({"flow rate": [1.5, 2.5, 3.5], "kind": ["007", "Öl", "007"], "y": [1.0, 2.0, 4.0]})
SCHEMA = load_dataset(FRAME, task="regression").schema


def test_order_case_spaces_and_extra_columns_change_nothing():
    frame = pd.DataFrame({"extra": 0, " KIND": FRAME["kind"], "Flow_Rate ": FRAME["flow rate"]})
    assert encode(frame, SCHEMA).tolist() == [[1.5, 0], [2.5, 1], [3.5, 0]]
    assert encode(frame[:0], SCHEMA).shape == (0, 2)


def test_unseen_and_blank_categories():
    frame = pd.DataFrame({"flow rate": 1, "kind": ["new", "", None, "NA", "öl ", "7"]})
    np.testing.assert_array_equal(encode(frame, SCHEMA)[:, 1], [UNSEEN, np.nan, np.nan, np.nan, 1, 0])
    assert encode(frame.assign(kind=7), SCHEMA)[0, 1] == 0


@pytest.mark.parametrize("cells", [[1, 2], [1.0, 2.0], ["1.0", "2"], pd.Categorical([1, 2])])
def test_a_number_is_one_category_however_it_is_held(load, cells):
    schema = load("a,y\n1,5\n2,6\n", categorical="a").schema
    assert encode(pd.DataFrame({"a": cells}), schema).tolist() == [[0], [1]]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (FRAME.rename(columns={"kind": "kinds"}), "lacks the model's input 'kind'. Did you mean 'kinds'"),
        (FRAME[["kind", "flow rate", "kind"]], "'kind' twice"),
        (np.zeros((2, 3)), "got 3 columns.*takes 2"),
    ],
)
def test_mistakes_are_named(data, message):
    with pytest.raises(ZooError, match=message):
        encode(data, SCHEMA)


def test_names_that_differ_only_in_case_stay_apart():
    schema = load_dataset(pd.DataFrame({"T": [1, 2], "t": [3, 4], "y": [0, 1]}), task="regression").schema
    assert encode(pd.DataFrame({"t": [5], "T": [6]}), schema).tolist() == [[6, 5]]
    with pytest.raises(ZooError, match="lacks the model's input 'T'"):
        encode(pd.DataFrame({"t": [5]}), schema)


def test_an_array_may_still_have_the_columns_that_were_left_out():
    x = np.array([[1.0, 0, 2], [3, 0, 4]])
    schema = load_dataset((x, [0, 1]), task="regression").schema
    for data in (x, x[:, [0, 2]], pd.DataFrame(x), x.tolist()):
        assert encode(data, schema).tolist() == [[1, 2], [3, 4]]
    with pytest.raises(ZooError, match="got 4 columns"):
        encode(np.ones((1, 4)), schema)


def test_images_must_have_the_training_shape():
    images = np.arange(12).reshape(2, 2, 3)
    schema = load_dataset((images, [0, 1]), task="classification").schema
    assert encode(images[..., None], schema).tolist() == images.reshape(2, 6).tolist()
    with pytest.raises(ZooError, match="shape"):
        encode(images.transpose(0, 2, 1), schema)


def test_training_settles_what_a_new_file_leaves_open(load, write):
    schema = load("a;day;y\n1,5;13/01/1970;1\n2,5;14/01/1970;2\n").schema
    assert read_inputs(write("a;day\n1,234;02/01/1970\n"), schema)[0].tolist() == [[1.234, 86_400]]
    assert read_inputs(write("a,day\n1.234,01/13/1970\n"), schema)[0].tolist() == [[1.234, 12 * 86_400]]


def test_a_file_without_a_header_may_come_with_or_without_its_target(load, write):
    schema = load("1.5,a,7\n2.5,b,8\n3.5,a,9\n", targets=["1"]).schema
    for text in ("0.5,b,3\n", "b,3\n", ",b,3\n"):
        assert read_inputs(write(text), schema)[0].tolist() == [[1, 3]]


def test_a_lone_column_is_not_split(load, write):
    schema = load("city,y\nNew York,1\nSan Jose,2\n").schema
    assert read_inputs(write("city\nSan Jose\nNew York\nSan Jose\n"), schema)[0].tolist() == [[1], [0], [1]]


def test_a_frame_keeps_its_index():
    assert read_inputs(FRAME.set_axis(list("abc")), SCHEMA)[1].tolist() == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("known", "cells", "codes"),
    [
        (("01234", "5"), ["1234", "1234.0", "005"], [0, 0, 1]),
        (("07", "007", "8"), ["7", "007", "08"], [UNSEEN, 1, 2]),
        (("False", "True"), [1, 0, 2], [1, 0, UNSEEN]),
        (("0", "1"), [True, False], [1, 0]),
        (("1", "true"), ["TRUE", "true"], [UNSEEN, 1]),
        (("102", "Bern"), ["10²", "Bern."], [UNSEEN, 1]),
        (("Bern", "=a"), ["'Bern'", "'=a"], [0, 1]),
    ],
)
def test_another_spelling_of_a_category_counts_where_it_can_mean_only_one(known, cells, codes):
    schema = Schema((Column("a", "category", categories=known),), ("y",), "regression")
    assert encode({"a": cells}, schema)[:, 0].tolist() == codes


@pytest.mark.parametrize(
    ("cells", "codes", "said"),
    [
        (["New York", "NEW YORK", "new york", "Ur", "UR"], [0, 0, 0, 1, 1], "count as one"),
        (["AABB", "AaBb", "aabb"], [0, 1, 2], "kept apart"),
        (["DD", "Dd", "dd", "none given", "None given"], [0, 1, 3, 4, 2], "kept apart"),
        (["Groß", "groß", "GROSS", "klein"], [0, 0, 0, 1], "count as one"),
        (["NEW YORK", "New  York", "New York", "Ur"], [0, 0, 0, 1], "count as one"),
        (["Bern", "Bern.", "\uff22\uff45\uff52\uff4e", "Genf"], [0, 0, 0, 1], "count as one"),
        (["A", "\uff21", "B", "B."], [0, 0, 1, 2], "count as one"),
        (["102", "10²", "Bern", "Bern."], [1, 2, 0, 0], "count as one"),
        (["mA", "MA", "mA."], [1, 0, 2], "kept apart"),
    ],
)
def test_words_typed_in_several_ways_are_one_category_and_codes_are_not(load, cells, codes, said):
    data = load("a,y\n" + "".join(f"{cell},{i % 7 / 3}\n" for i, cell in enumerate(8 * cells)))
    assert data.x[: len(cells), 0].tolist() == codes
    assert any(said in notice for notice in data.notices)


def test_true_and_false_are_numbers_for_a_model_that_had_one_and_zero(load, write):
    schema = load("a,y\n1,5\n0,6\n").schema
    assert read_inputs(write("a\nTRUE\nFalse\n"), schema)[0].tolist() == [[1], [0]]


def test_an_infinite_cell_passes_in_prediction_but_not_in_scoring(write):
    path = write("flow rate,kind,y\n1,007,1\n-Infinity,007,2\n")
    for source in (path, {"flow rate": [1, -np.inf], "kind": "007"}):
        assert read_inputs(source, SCHEMA)[0].tolist() == [[1, 0], [-np.inf, 0]]
    with pytest.raises(ZooError, match=r"row 3, column 'flow rate'.* is infinity"):
        load_labelled(path, SCHEMA)
