import datetime

import numpy as np
import pytest

from zoo.data.options import ReadOptions
from zoo.errors import ZooError


def table(*cells, mark="\t"):
    return f"a{mark}y\n" + "".join(f"{cell}{mark}{row}\n" for row, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.234,5", "2.000", "-0,25"], [1234.5, 2000, -0.25]),
        (["1,234.5", "2,000", ".25"], [1234.5, 2000, 0.25]),
        (["1 234,5", "1\u00a0000", "3"], [1234.5, 1000, 3]),
        (["1'234.5", "12,34,567.5", "+3"], [1234.5, 1234567.5, 3]),
        (["$1,234.50", "($12.00)", "-$3"], [1234.5, -12, -3]),
        (["12,5 €", "−3 €", "4-"], [12.5, -3, -4]),
        (["50%", "12.5 %", "-"], [0.5, 0.125, np.nan]),
        (["1E3", "2.5D-1", "None"], [1000, 0.25, np.nan]),
        (["1.234", "2.345", "7"], [1.234, 2.345, 7]),
        (["1700000000.25", "1700000000.5"], [1700000000.25, 1700000000.5]),
    ],
)
def test_numbers(load, cells, values):
    np.testing.assert_array_equal(load(table(*cells)).x[:, 0], values)


@pytest.mark.parametrize(("cell", "point", "comma"), [("1,234", 1234, 1.234), ("1.234", 1.234, 1234)])
def test_a_mark_before_three_digits_is_never_guessed(load, cell, point, comma):
    text = table(cell, "5", mark=";")
    with pytest.raises(ZooError, match=f"row 2, column 'a': '{cell}'.*--decimal"):
        load(text)
    assert load(text, decimal=".").x[0, 0] == load(text + "6;0.5\n").x[0, 0] == point
    assert load(text, decimal=",").x[0, 0] == load(text + "6;0,5\n").x[0, 0] == comma


@pytest.mark.parametrize(
    ("cells", "bad"),
    [
        (["1", "2", "about 3", "4"], "about 3"),
        (["1.5", "2.5", "3,5", "4.5"], "3,5"),
        (["$1", "$2", "€3", "$4"], "€3"),
        (["1", "2", "-inf", "4"], "-inf"),
        (["1", "2", *["<0.5"] * 30, *range(20)], "<0.5"),
        (["true", "false", "#REF!", "true"], "#REF!"),
        (["2024-01-01", "2024-01-02", "2024-02-30", "2024-01-04"], "2024-02-30"),
        (["13/01/2024", "14/01/2024", "01/15/2024", "16/01/2024"], "01/15/2024"),
    ],
)
def test_a_bad_cell_is_reported_by_row_and_column(load, cells, bad):
    with pytest.raises(ZooError, match=f"row 4, column 'a': '{bad}'"):
        load(table(*cells))


def test_numbers_with_a_unit_are_not_taken_for_an_identifier(load):
    with pytest.raises(ZooError, match="'0 kg'"):
        load(table(*(f"{n} kg" for n in range(30))))


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        ("2024-03-14", (2024, 3, 14)),
        ("2024/3/14 15:09", (2024, 3, 14, 15, 9)),
        ("2024-03-14T15:09:26+02:00", (2024, 3, 14, 13, 9, 26)),
        ("04.03.2024", (2024, 3, 4)),
        ("14/3/99", (1999, 3, 14)),
        ("3/14/2024 3:09 PM", (2024, 3, 14, 15, 9)),
        ("14-Mar-24", (2024, 3, 14)),
        ("March 14, 2024", (2024, 3, 14)),
        ("2024-03", (2024, 3, 1)),
        ("1600-01-01", (1600, 1, 1)),
    ],
)
def test_dates(load, cell, moment):
    dataset = load(table(cell, "1970-01-02"))
    assert dataset.schema.columns[0].kind == "date"
    assert list(dataset.x[:, 0]) == [datetime.datetime(*moment, tzinfo=datetime.UTC).timestamp(), 86_400]


def test_the_order_of_day_and_month_is_never_guessed(load):
    text = table("01/02/1970", "01/01/1970")
    with pytest.raises(ZooError, match=r"'01/02/1970'.*--date-order"):
        load(text)
    assert load(text, date_order="mdy").x[0, 0] == 86_400
    assert load(text, date_order="dmy").x[0, 0] == 31 * 86_400


@pytest.mark.parametrize(
    ("cells", "options", "categories"),
    [
        (["007", "012", "007", "120"], {}, ("007", "012", "120")),
        (["None", "brick", "None", "NA"], {}, ("None", "brick")),
        (["2", "3", "5more"] * 3, {}, ("2", "3", "5more")),
        (["EU", "NA", "NA", ""], {"categorical": "A"}, ("NA", "EU")),
        (["1", "1.0", "2"], {"categorical": ["a"]}, ("1", "2")),
        (["é", "e\u0301", " b ", "void"], {"blank": "void"}, ("é", "b")),
    ],
)
def test_categories(load, cells, options, categories):
    assert load(table(*cells), **options).schema.columns[0].categories == categories


def test_a_number_that_marks_a_blank(load):
    np.testing.assert_array_equal(load(table("1.5", "-999", "-999.0"), blank=[-999]).x[:, 0], [1.5, np.nan, np.nan])


@pytest.mark.parametrize("option", [{"delimiter": "ab"}, {"decimal": ";"}, {"date_order": "ymd"}, {"encoding": "x"}])
def test_a_wrong_option_is_named(option):
    with pytest.raises(ZooError, match="--" + next(iter(option)).replace("_", "-")):
        ReadOptions(**option)


def test_a_no_break_space_makes_no_category_of_its_own(load):
    dataset = load("city,y\nSan\u00a0Jose,1\nSan Jose,2\nBern,3\nSan Jose,4\n")
    assert (dataset.schema.columns[0].categories, dataset.x[:, 0].tolist()) == (("San Jose", "Bern"), [0, 0, 1, 0])


def test_true_and_false_may_be_mixed_with_1_and_0(load):
    dataset = load("ok,y\nTrue,1\n0,2\nfalse,3\n1,4\n")
    assert (dataset.schema.columns[0].kind, dataset.x[:, 0].tolist()) == ("boolean", [1, 0, 0, 1])
