"""The `.zoo` file: it stands for a run folder, holds nothing private, and a bad one gets a clear message."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import zoo
from tests.tables import QUICK, smooth
from zoo.model import model_file, run_folder

RELEASED = Path(__file__).parents[1] / "fixtures" / "zoo-file-1" / "regression.zoo"


def changed(folder, files, compression=zipfile.ZIP_STORED):
    """The released file with other members, and with checksums that vouch for them."""
    with zipfile.ZipFile(RELEASED) as archive:
        members = {name: archive.read(name) for name in archive.namelist()} | files
    card = json.loads(members["card.json"])
    card["checksums"] = {name: run_folder.checksum(name, members[name] or b"") for name in card["checksums"]}
    with zipfile.ZipFile(folder / "m.zoo", "w", compression) as archive:
        for name, content in (members | {"card.json": json.dumps(card)}).items():
            if content is not None:
                archive.writestr(name, content)
    return folder / "m.zoo"


def arrays(save, value):
    save(stored := io.BytesIO(), array_0=value)
    return stored.getvalue()


def test_the_file_works_wherever_the_folder_does_and_holds_no_row_or_path(command, tmp_path):
    x, y = smooth()
    (tmp_path / "secret").mkdir()
    pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": y}).to_csv(data := tmp_path / "secret" / "rows.csv", index=False)
    model = zoo.train("regression", data, settings=QUICK["regression"], out="run")
    model.card["notices"].append(f"Skipped {data}.")
    model.save("m.zoo")
    assert model.validation and model.folds and b"secret" not in Path("m.zoo").read_bytes()
    members = {"format.json", "card.json", "schema.json", "parts.json", "weights.npz", "history.json"}
    assert set(zipfile.ZipFile("m.zoo").namelist()) == members
    assert b"secret" not in model.export("m.onnx").read_bytes()

    command("export", "run", "--format", "zoo", "--out", "again.zoo")
    assert Path("again.zoo").read_bytes() == Path("m.zoo").read_bytes()
    for name in ("predict", "evaluate"):
        assert command(name, "m.zoo", "--data", data).stdout == command(name, "run", "--data", data).stdout
    assert "Validation score" in command("show", "m.zoo").stdout
    command("train", "regression", "--init", "m.zoo", "--data", data, "--set", "effort=0.05", "--export", "zoo")
    assert zoo.load("runs/regression-rows/model.zoo").card["request"]["init"]


def test_saving_replaces_a_file_only_when_told_to(tmp_path):
    (path := tmp_path / "m.zoo").write_text("mine")
    with pytest.raises(zoo.ZooError, match="already exists"):
        zoo.load(RELEASED).save(path)
    assert path.read_text() == "mine"
    assert zoo.load(zoo.load(RELEASED).save(path, overwrite=True)).schema == zoo.load(RELEASED).schema


@pytest.mark.parametrize(
    ("name", "advice"), [("one.keras", "model.export"), ("one.ONNX", "--format onnx"), ("one.pkl", "NAME.zoo")]
)
def test_another_known_ending_says_what_to_call(name, advice, tmp_path):
    with pytest.raises(zoo.ZooError, match=advice):
        zoo.load(RELEASED).save(tmp_path / name)
    with pytest.raises(zoo.ZooError, match=advice):
        zoo.train("regression", out=tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_a_run_folder_with_a_files_name_still_opens_and_saves(tmp_path):
    folder = zoo.load(RELEASED).save(tmp_path / "run").rename(tmp_path / "old.zoo")
    assert zoo.load(folder).save(folder, overwrite=True).is_dir()


def test_a_cut_or_a_changed_byte_is_refused_or_changes_nothing(tmp_path):
    content, path, random = RELEASED.read_bytes(), tmp_path / "m.zoo", np.random.default_rng(0)
    whole = zoo.load(RELEASED).save(tmp_path / "again.zoo").stat().st_size
    for size in (0, 10, len(content) // 2, len(content) - 1):
        path.write_bytes(content[:size])
        with pytest.raises(zoo.ZooError, match="cut short"):
            zoo.load(path)
    for at in [*random.integers(len(content), size=30), *range(len(content) - 400, len(content), 7)]:
        path.write_bytes(content[:at] + bytes([content[at] ^ 0x41]) + content[at + 1 :])
        try:
            model = zoo.load(path)
        except zoo.ZooError:
            continue
        assert model.save(tmp_path / "again.zoo", overwrite=True).stat().st_size == whole


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"format.json": '{"format": 2}'}, "newer format 2"),
        ({"format.json": None}, r"format\.json \(it is missing"),
        ({"schema.json": b'{"columns": 3}'}, r"damaged.*schema\.json"),
        ({"history.json": b"[" * 100_000}, r"damaged.*history\.json"),
        ({"weights.npz": arrays(np.savez, np.array([print], object))}, r"damaged.*weights\.npz"),
        ({"weights.npz": arrays(np.savez_compressed, np.zeros(10**6))}, "unpack to more"),
    ],
)
def test_a_bad_member_is_named(files, message, tmp_path):
    with pytest.raises(zoo.ZooError, match=message):
        zoo.load(changed(tmp_path, files))


def test_parts_that_do_not_fit_together_never_reach_the_kernels(tmp_path):
    parts = json.loads(zipfile.Path(RELEASED, "parts.json").read_bytes())
    parts["network"] = parts["spread"] or parts["network"]
    parts["scaling"]["numeric"] = parts["scaling"]["centre"]
    with pytest.raises(zoo.ZooError, match="do not fit together"):
        zoo.load(changed(tmp_path, {"parts.json": json.dumps(parts).encode()}))


def test_an_oversized_or_compressed_file_is_refused_unread(tmp_path):
    with pytest.raises(zoo.ZooError, match="it is compressed"):
        zoo.load(changed(tmp_path, {}, zipfile.ZIP_DEFLATED))
    with (tmp_path / "big.zoo").open("wb") as file:
        file.truncate(model_file.MAX_BYTES + 10**6)
    with pytest.raises(zoo.ZooError, match="too large for a model: 2,001 MB"):
        zoo.load(tmp_path / "big.zoo")


def test_a_card_cannot_make_the_model_read_a_file(tmp_path):
    (tmp_path / "mine.csv").write_text("a,b\n1,2\n")
    card = json.loads(zipfile.Path(RELEASED, "card.json").read_bytes())
    card["data"] |= {"built_in": True, "name": str(tmp_path / "mine.csv")}
    with pytest.raises(zoo.ZooError, match="Cannot find the training data"):
        zoo.load(changed(tmp_path, {"card.json": json.dumps(card)})).training_rows()
