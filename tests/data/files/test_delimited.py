import csv
import datetime
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from zoo.data.dataset import load_dataset
from zoo.data.files import delimited
from zoo.errors import ZooError

CLEAN = "size,city,y\n1.5,Zürich,10.25\n2.5,Bern,20.5\n,Bern,30\n4.25,Zürich,40\n"
X = [[1.5, 1], [2.5, 0], [np.nan, 0], [4.25, 1]]
Y = [[10.25], [20.5], [30], [40]]
WORDS = ["red", "São Paulo", "a, b", 'say "hi"', "x;y", "None", "€ zone"]


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(
    kinds=st.lists(st.sampled_from(["number", "whole", "category", "boolean", "date"]), min_size=1, max_size=5),
    num_rows=st.integers(8, 30),
    seed=st.integers(0, 999),
    delimiter=st.sampled_from(",;\t| "),
    decimal=st.sampled_from(".,"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    blank=st.sampled_from(["", "?", "NA"]),
    date_form=st.sampled_from(["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d/%m/%Y", "%d %b %Y"]),
    title=st.sampled_from(["", "Results", "Results of the spring trial"]),
    has_header=st.booleans(),
    has_gaps=st.booleans(),
)
def test_a_random_table_in_a_random_dialect_reads_back(
    tmp_path_factory,
    kinds,
    num_rows,
    seed,
    delimiter,
    decimal,
    encoding,
    newline,
    quoting,
    blank,
    date_form,
    title,
    has_header,
    has_gaps,
):
    random = np.random.default_rng(seed)
    blank = blank or ("NA" if delimiter == " " else "")

    def draw(kind, row):
        """A cell's text and its meaning. The first two rows differ, and settle the order of dates."""
        if kind == "number":
            value = round(random.normal(0, 100), 2)
            return repr(value).replace(".", decimal), value
        if kind == "whole":
            return str(value := int(random.integers(-500, 0))), value
        if kind == "boolean":
            return ["FALSE", "TRUE"][value := row if row < 2 else int(random.integers(2))], value
        if kind == "date":
            days = 19_740 + row if row < 2 else int(random.integers(20_000))
            return (datetime.date(1970, 1, 1) + datetime.timedelta(days)).strftime(date_form), days * 86_400
        return (word := WORDS[(seed + row % 3) % len(WORDS)]), word

    cells = [
        [(blank, None) if row > 5 and random.random() < 0.2 else draw(kind, row) for kind in kinds]
        + [draw("number", row)]
        for row in range(num_rows)
    ]
    names = [f"Größe {index}" for index in range(len(kinds))] + ["y"]
    file = io.StringIO(newline="")
    writer = csv.writer(file, delimiter=delimiter, lineterminator=newline, quoting=quoting)
    writer.writerows([[title], []] if title else [])
    writer.writerows([names] if has_header else [])
    for number, row in enumerate(cells):
        writer.writerows([[text for text, _ in row], *([[]] if has_gaps and number % 4 == 1 else [])])
    path = tmp_path_factory.getbasetemp() / "random.csv"
    path.write_bytes(file.getvalue().encode(encoding))

    dataset = load_dataset(path, task="regression")

    columns = dataset.schema.columns
    assert [c.name for c in columns] == (names[:-1] if has_header else [f"column_{i + 1}" for i in range(len(kinds))])
    assert [c.kind for c in columns] == [kind.replace("whole", "number") for kind in kinds]
    read = [
        [None if np.isnan(v) else c.categories[int(v)] if c.categories else v for c, v in zip(columns, x, strict=True)]
        + [y]
        for x, (y,) in zip(dataset.x, dataset.y, strict=True)
    ]
    assert read == [[meaning for _, meaning in row] for row in cells]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("0\n", "0,\n").replace("5\n", "5,\n"),
        CLEAN.replace(",Bern", ', "Bern"'),
        CLEAN.rstrip(),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Report,,\nExported:,2024-01-05,\n,,\n" + CLEAN,
        "Pumps, tested in May, June, and July\n" + CLEAN,
        "# one, two, three\n" + CLEAN.replace("2.5,", "# a comment\n2.5,"),
        CLEAN.replace("y\n", "y\nmm,,kg\n"),
        CLEAN + "\nSource: a survey\n",
        CLEAN + "Values are rounded up,,\n",
        CLEAN + "Total,,100.75\n",
        CLEAN + ",,\n   \n",
        "".join(f",{line}\n" for line in CLEAN.splitlines()),
        "size city y\n  1.5\tZürich   10.25\n2.5 Bern 20.5 \n? Bern 30\n4.25 Zürich 40\n",
        'size city y\n"1" 1.5 Zürich 10.25\n"2" 2.5 Bern 20.5\n"3" NA Bern 30\n"4" 4.25 Zürich 40\n',
        CLEAN.replace("\n", "\r\r\n"),
        "# size city y\n1,5 Zürich 10,25\n2,5 Bern 20,5\n? Bern 30\n4,25 Zürich 40\n",
    ],
)
def test_ways_of_saving_one_table(load, text):
    dataset = load(text)
    assert [column.name for column in dataset.schema.columns] == ["size", "city"]
    np.testing.assert_array_equal(dataset.x, X)
    np.testing.assert_array_equal(dataset.y, Y)
    assert dataset.fingerprint() == load(CLEAN).fingerprint()


def test_tabs_mixed_with_spaces(load):
    assert load('1.5   8\t"a b"\t1\n2.5   6\t"c"\t2\n3.5   8\t"c"\t2\n').x.tolist() == [
        [1.5, 8, 1],
        [2.5, 6, 0],
        [3.5, 8, 0],
    ]


def test_apostrophes_are_not_quote_marks(load):
    columns = load("""grade,site,y\n'high',"Leeds, UK",1\n'low',Oslo,2\n'low',Oslo,3\n""").schema.columns
    assert [column.categories for column in columns] == [("'low'", "'high'"), ("Oslo", "Leeds, UK")]


def test_a_mark_inside_every_row_is_not_the_delimiter(load):
    assert load("tags,y\na|b,1\nb|c,2\na|b,3\n").schema.columns[0].categories == ("a|b", "b|c")


@pytest.mark.parametrize(
    ("header", "names"), [("0,1,2,3,4,5", "01234"), ("400,402,404,406,408,410", ["400", "402", "404", "406", "408"])]
)
def test_a_header_of_numbers(load, header, names):
    rows = np.random.default_rng(0).random((8, 6)).round(2)
    dataset = load("\n".join([header, *(",".join(map(str, row)) for row in rows)]))
    assert [column.name for column in dataset.schema.columns] == list(names)
    np.testing.assert_array_equal(dataset.x, rows[:, :5])


def test_header_option_overrules_the_guess(load):
    assert len(load("7,3\n1,5\n2,4\n").x) == 3
    assert load("7,3\n1,5\n2,4\n", header=True).schema.targets == ("3",)
    assert len(load("a,b\nc,d\ne,d\n", task="classification", header=False).x) == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("a,y\n", "no rows"),
        ("a,y\n1,2\n", "at least 2 rows"),
        ("a,b,y\n1,2,3\n4,5\n7,8,9\n", "row 3 has 2 cells.*--pad-rows"),
        ("a,b,y\n1,2,3\n\n4,5,5,6\n7,8,9\n", "row 4 has 4 cells"),
        ("a,y\n1,2,5\n2,3,5\n3,4,5\n", "row 2 has 3 cells"),
        ('y,a\n1,p\n2,"q\n3,p\n4,q\n', "row 3 has a stray quote"),
        ('a,y\np,1\n"q,2\np,3\n"q,4\np,5\n', "row 3 has a stray quote"),
        ("Title\n\na,y\n1,2\n\n#DIV/0!,3\n4,5\n", "row 6, column 'a': '#DIV/0!' is not a number"),
        ("a,a,y\n1,2,3\n4,5,6\n", "'a' twice, at positions 1 and 2"),
    ],
)
def test_faults_are_named(load, text, message):
    with pytest.raises(ZooError, match=message):
        load(text)


def test_short_rows_are_padded_on_request(load):
    np.testing.assert_array_equal(load("y,a\n1,2\n3\n5,6\n", targets=["y"], pad_rows=True).x, [[2], [np.nan], [6]])


def _long_table(mark=",", decimal="."):
    rows = (
        [
            f"{row * 0.37:.2f}".replace(".", decimal),
            f"{row * 7 % 1000}",
            f"{row % 3:02}",
            ["a", "NA", '"b,c"'][row % 3],
            "?" if row % 9 == 0 else f"0{decimal}{row}",
            f"{row % 2}",
        ]
        for row in range(3000)
    )
    return [mark.join(row) for row in (["a", "n", "code", "word", "gap", "y"], *rows)]


@pytest.mark.parametrize(("mark", "decimal"), [(",", "."), (";", ","), (" ", ".")])
def test_the_size_of_the_blocks_changes_nothing(load, monkeypatch, mark, decimal):
    lines = _long_table(mark, decimal)
    text = "\n".join(["A title", "", *lines[:2000], "", *lines[2000:], "", '"Source: a survey"']) + "\n"
    whole = load(text, task="classification")
    monkeypatch.setattr(delimited, "_BLOCK", 1)
    other = load(text, task="classification")
    assert (other.fingerprint(), other.schema, other.notices) == (whole.fingerprint(), whole.schema, whole.notices)
    assert other.x[-1, :2].tolist() == [1109.63, 993]


@pytest.mark.parametrize(
    ("late", "kind", "value"), [("007", "category", 5), ("2.5", "number", 2.5), ("1 000", "number", 1000)]
)
def test_a_late_cell_decides_a_kind_as_an_early_one_does(load, monkeypatch, late, kind, value):
    monkeypatch.setattr(delimited, "_BLOCK", 1)
    dataset = load("a,y\n" + "".join(f"{row % 5},{row}.5\n" for row in range(3000)) + f"{late},1\n")
    assert (dataset.schema.columns[0].kind, dataset.x[-1, 0]) == (kind, value)


def test_a_late_word_among_decimal_commas_changes_no_value(load, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK", 1)
    dataset = load("a;y\n0,5;1\n" + "1,234;2\n" * 3000 + "-;3\n1.000;4\n")
    np.testing.assert_array_equal(dataset.x[[0, 1, -2, -1], 0], [0.5, 1.234, np.nan, 1000])


def test_a_quoted_cell_may_run_on_into_the_next_block(load, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK", 1)
    long = "5,6\n" * 3000 + "end"
    dataset = load(f'a,y\np,1\np,2\n"{long}",3\np,4\n')
    assert (dataset.schema.columns[0].categories, dataset.y.ravel().tolist()) == (("p", long), [1, 2, 3, 4])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1.5,7,01,a,0.5", "row 2501 has 5 cells"),
        ("1.5,7,01,a,0.5,1,9", "row 2501 has 7 cells"),
        ("x,7,01,a,0.5,1", "row 2501, column 'a'"),
        ("inf,7,01,a,0.5,1", "row 2501, column 'a'"),
        ('1.5,7,01,"a,0.5,1', "row 2501 has a stray quote"),
    ],
)
def test_a_fault_deep_in_a_large_file_is_named(load, monkeypatch, line, message):
    monkeypatch.setattr(delimited, "_BLOCK", 1 << 16)
    lines = _long_table()
    lines[2500] = line
    with pytest.raises(ZooError, match=message):
        load("\n".join(lines))
