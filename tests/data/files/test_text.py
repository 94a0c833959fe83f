import bz2
import gzip

import pyarrow as pa
import pytest

from zoo.data.dataset import load_dataset
from zoo.data.files import delimited
from zoo.data.files.text import read_blocks
from zoo.data.options import ReadOptions
from zoo.errors import ZooError


@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        ("Plzeň", "cp1250"),
        ("počet", "cp1250"),
        ("Gdańsk", "cp1250"),
        ("Győr", "cp1250"),
        ("Aydın", "cp1254"),
        ("Москва", "cp1251"),
        ("Αθήνα", "cp1253"),
        ("東京", "cp932"),
        ("Niccolò", "cp1252"),
    ],
)
def test_letters_that_a_code_page_decides_are_never_guessed(write, word, encoding):
    path = write(f"the weather in the city,y\nLondon,1\nLondon,2\n{word},3\n", encoding=encoding)
    with pytest.raises(ZooError, match="--encoding"):
        load_dataset(path, task="regression")
    dataset = load_dataset(path, task="regression", options=ReadOptions(encoding=encoding))
    assert dataset.schema.columns[0].categories == ("London", word)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(write, monkeypatch, encoding):
    monkeypatch.setattr(delimited, "_BLOCK", 1 << 14)
    path = write("city,y\n" + "Bern,1\n" * 20_000 + "Zürich 20°C €,2\n", encoding=encoding)
    assert load_dataset(path, task="regression").schema.columns[0].categories == ("Bern", "Zürich 20°C €")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_block_never_ends_inside_a_line(write, encoding, newline):
    text = f"Plzeň,東京 🙂{newline}" * 9 + "end"
    for size in range(16, 40):
        blocks = list(read_blocks(write(text, encoding=encoding), "it", None, size))
        assert [line for block in blocks for line in block.splitlines(True)] == text.encode().splitlines(True)


@pytest.mark.parametrize(
    ("ending", "compress"),
    [("gz", gzip.compress), ("bz2", bz2.compress), ("zst", lambda text: pa.compress(text, "zstd", asbytes=True))],
)
def test_a_compressed_file_of_many_blocks(load, tmp_path, monkeypatch, ending, compress):
    monkeypatch.setattr(delimited, "_BLOCK", 1)
    text = "a,y\n" + "".join(f"{row}.5,{row % 7}\n" for row in range(3000))
    (path := tmp_path / f"t.csv.{ending}").write_bytes(compress(text.encode()))
    assert load_dataset(path, task="regression").fingerprint() == load(text).fingerprint()
