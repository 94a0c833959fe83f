from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
assert NOTEBOOKS


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_is_stored_without_outputs(path):
    assert not any(cell.outputs or cell.execution_count for cell in code_cells(nbformat.read(path, as_version=4)))


def test_the_first_runs_in_a_kernel_and_shows_the_bar_the_model_and_its_report(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))  # keeps the user's start-up files and history out of it
    notebook = nbformat.read(NOTEBOOKS[0], as_version=4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in code_cells(notebook) for output in cell.outputs]
    shown = "".join(each.get("text", "") + "".join(map(str, each.get("data", {}).values())) for each in outputs)
    assert all(each in shown for each in ("█ 100%", "Held-out score", "<iframe")) and "widget" not in shown


@pytest.mark.parametrize("path", NOTEBOOKS[1:], ids=lambda path: path.stem)
def test_the_others_run(path, tmp_path, monkeypatch):
    """In this process, which has their imports already."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(plt, "show", plt.close)
    plt.switch_backend("agg")
    names = {}
    for cell in code_cells(nbformat.read(path, as_version=4)):
        exec(compile(cell.source, path.name, "exec"), names)
    plt.close("all")
