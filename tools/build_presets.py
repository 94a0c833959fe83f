"""Train the presets of presets.toml, and write them into the package.

    python tools/build_presets.py DATA_FOLDER [NAME...]

The folder holds the public data sets that the cards credit, under the file names in presets.toml.
"""

import sys
import tomllib
from pathlib import Path
from typing import Any

import pandas as pd

import zoo
from zoo.api.loading import PRESETS
from zoo.export.check import REFERENCE_ROWS, draw_rows, plain
from zoo.system.files import write_json


def train(entry: dict[str, Any], folder: Path) -> zoo.Model:
    data, targets = entry.get("data") or next(folder.rglob(entry["file"])), None
    if "test" in entry:
        return zoo.train(entry["recipe"], data, test=f"{data}:{entry['test']}", progress=True)
    if names := list(entry.get("columns", ())):
        table = pd.read_csv(data) if data.suffix == ".csv" else pd.read_excel(data, engine="calamine")
        data, targets = table.set_axis(names, axis=1), names[-entry.get("targets", 1) :]
    return zoo.train(entry["recipe"], data, targets, settings={"test_fraction": 0.15}, progress=True)


def build(name: str, entry: dict[str, Any], folder: Path) -> None:
    model = train(entry, folder)
    model.validation, model.folds, model.source = {}, {}, None  # a preset keeps nothing of any one row, and no path
    model.card["data"] |= {"name": entry.get("data") or entry["file"], "credit": entry["credit"]}
    model.card["preset"] = {
        **{key: entry[key] for key in ("summary", "credit", "licence")},
        "units": entry.get("columns") or entry["units"],
        "limits": entry["limits"],
        "rebuild": f"python tools/build_presets.py DATA_FOLDER {name}",
    }
    model.save(PRESETS / name, overwrite=True)
    x = draw_rows(model.schema, REFERENCE_ROWS).round(4)
    reference = {"inputs": plain(x), "outputs": {key: plain(values) for key, values in model.run(x).items()}}
    write_json(PRESETS / name / "reference.json", reference)


if __name__ == "__main__":
    entries = tomllib.loads(Path(__file__).with_name("presets.toml").read_text(encoding="utf-8"))
    for name in sys.argv[2:] or entries:
        build(name, entries[name], Path(sys.argv[1]))
