import json
import shutil
from pathlib import Path

import zoo

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format-2"


def test_runs_of_the_same_data_are_compared_best_first_and_problems_are_named(command):
    assert "no folder runs" in command("list", "runs", fails=True).stderr
    for name in ("regression", "classification"):
        shutil.copytree(FIXTURES / name, f"runs/{name}")
    better = zoo.load("runs/regression")
    better.card["scores"]["validation"]["targets"]["y"]["rmse"] = 1.25
    better.save("runs/sharper.zoo")
    Path("runs/cut.zoo").write_bytes(b"PK")
    Path("runs/stopped.partial").mkdir()
    Path("runs/notes.txt").write_text("mine")

    listed = json.loads(command("list", "runs", "runs", "--json").stdout)
    assert [each["name"] for each in listed] == ["classification", "sharper.zoo", "regression", "cut.zoo", "stopped"]
    lines = [" ".join(line.split()) for line in command("list", "runs").stdout.splitlines()]
    assert "validation log loss" in lines[1] and "later RMSE new groups RMSE" in lines[4]
    assert lines[5].startswith("sharper.zoo regression 1.25 ") and lines[6].startswith("regression regression 24.82 ")
    assert "damaged" in lines[7] and "--resume" in lines[8]
