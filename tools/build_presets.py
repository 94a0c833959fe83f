"""Train the presets of presets.toml, and write them into the package.

    python tools/build_presets.py DATA_FOLDER [NAME...]

The folder holds the public data sets that the cards credit, under the file names in presets.toml. The test rows choose
nothing. If a model does not beat the linear baseline on them, the script says so and exits with 1.
"""

import sys
import tomllib
from pathlib import Path
from typing import Any

import pandas as pd

import zoo
from zoo.api.loading import PRESETS
from zoo.data.dataset import Dataset
from zoo.data.splits import assign_folds
from zoo.export.check import REFERENCE_ROWS, draw_rows, plain
from zoo.model.summary import score_lines
from zoo.system.files import write_json

TEST_FRACTION = 0.15
FOLDS = 5


def request(entry: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The arguments of `zoo.train`, with the test rows named or set aside."""
    data, targets = entry.get("data") or next(folder.rglob(entry["file"])), None
    if "test" in entry:
        test = next(folder.rglob(entry["test"]), None) or f"{data}:{entry['test']}"
        return {"data": data, "test": test, "settings": {}}
    if names := list(entry.get("columns", ())):
        table = pd.read_csv(data) if data.suffix == ".csv" else pd.read_excel(data, engine="calamine")
        data, targets = table.set_axis(names, axis=1), names[-entry.get("targets", 1) :]
    return {"data": data, "target": targets, "time": entry.get("time"), "settings": {"test_fraction": TEST_FRACTION}}


def fit(candidate: dict[str, Any], settings: dict[str, Any], **arguments: Any) -> zoo.Model:
    own = dict(candidate)
    return zoo.train(own.pop("recipe"), settings=settings | own, **arguments)


def cross_validated_loss(candidate: dict[str, Any], rows: Dataset, repeats: int) -> float:
    """The log loss of a classifier whose inputs are all numbers. Its accuracy and its baseline's are printed too."""
    x, scores = rows.x.reshape(len(rows.x), *rows.schema.shape or [-1]), []
    for seed in range(repeats):
        folds = assign_folds(rows, FOLDS, seed)
        for held in (folds == fold for fold in range(FOLDS)):
            model = fit(candidate, {}, data=(x[~held], rows.y[~held]), test=(x[held], rows.y[held]), seed=seed)
            scores.append([own := model.card["scores"]["test"], own["baselines"]["linear"]])
    ours, linear = (pd.DataFrame(each)[["accuracy", "log_loss"]].mean().to_dict() for each in zip(*scores, strict=True))
    print(f"  {ours} with {candidate}; linear {linear}", flush=True)
    return float(ours["log_loss"])


def train(entry: dict[str, Any], folder: Path) -> zoo.Model:
    arguments = request(entry, folder)
    candidates = [{"recipe": entry["recipe"], **each} for each in entry.get("candidates", [{}])]
    model = fit(candidates[0], **arguments)
    if len(candidates) == 1:
        return model
    rows = model.training_rows(arguments["data"])
    return fit(min(candidates, key=lambda each: cross_validated_loss(each, rows, entry.get("repeats", 1))), **arguments)


def beats_baseline(scores: dict[str, Any]) -> bool:
    """In RMSE for every target; or in log loss, with no lower accuracy."""
    linear = scores["baselines"]["linear"]
    if "targets" in scores:
        return all(own["rmse"] < linear["targets"][name]["rmse"] for name, own in scores["targets"].items())
    return scores["log_loss"] < linear["log_loss"] and scores["accuracy"] >= linear["accuracy"]


def build(name: str, entry: dict[str, Any], folder: Path) -> bool:
    print(f"{name}:", flush=True)
    model = zoo.Model(**vars(train(entry, folder).for_sharing()))
    print("\n".join(score_lines(model.schema, model.card["scores"]["test"])))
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
    return beats_baseline(model.card["scores"]["test"])


if __name__ == "__main__":
    entries = tomllib.loads(Path(__file__).with_name("presets.toml").read_text(encoding="utf-8"))
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(entries):
        sys.exit(f"{__doc__}\nThe names are {', '.join(entries)}.")
    if losing := [name for name in sys.argv[2:] or entries if not build(name, entries[name], Path(sys.argv[1]))]:
        sys.exit(f"The baseline is as good as: {', '.join(losing)}")
