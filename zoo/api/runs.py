"""The models in a folder, side by side. Imports nothing heavy."""

from pathlib import Path
from typing import Any

from zoo.api.loading import describe
from zoo.errors import ZooError
from zoo.model import model_file, run_folder


def compare_runs(folder: Path) -> list[dict[str, Any]]:
    """An entry for each run and `.zoo` file: those with the same data and targets together, the best first.

    One that is unfinished or cannot be read has a `problem` instead of scores, and comes last.
    """
    if not folder.is_dir():
        raise ZooError(f"There is no folder {folder}. Name the one that holds the runs: zoo list runs FOLDER.")
    runs, problems = [], []
    for path in [folder] if run_folder.is_run(folder) else sorted(folder.iterdir()):
        if path.suffix == ".partial" and path.is_dir():
            problems.append({"name": path.stem, "problem": "Unfinished: repeat its command with --resume."})
        elif model_file.is_named(path) or (path / "card.json").is_file():
            try:
                runs.append(_entry(path))
            except ZooError as error:
                problems.append({"name": path.name, "problem": str(error)})
    return sorted(runs, key=lambda run: (run["data"], run["targets"], run["task"], _error(run))) + problems


def figures(run: dict[str, Any], rows: str) -> dict[str, Any]:
    """Of the first target, on the `rows` of one of the card's scores."""
    scores = run["scores"].get(rows, {})
    return scores.get("targets", {}).get(run["targets"][0], scores)


def _entry(path: Path) -> dict[str, Any]:
    card, schema = describe(path.absolute())
    own = {
        key: value for key, value in card.items() if key in ("recipe", "task", "seed", "weights", "seconds", "scores")
    }
    return {"name": path.name, "data": card["data"]["name"], "targets": list(schema.targets), **own}


def _error(run: dict[str, Any]) -> float:
    """By validation, since choosing among runs by their test rows would spoil those."""
    error = figures(run, "validation").get("rmse" if run["task"] == "regression" else "log_loss")
    return float("inf") if error is None else error
