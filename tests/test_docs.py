"""The examples in the README, the docs and the docstrings run, and their links lead somewhere."""

import doctest
import importlib
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import zoo
from tests.tables import awkward
from zoo.cli import main
from zoo.export.check import draw_rows
from zoo.settings import resolve

ROOT = Path(__file__).parents[1]
every_page = pytest.mark.parametrize(
    "page", [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)


def blocks(page, language):
    found = re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)
    return [text for name, text in found if name == language]


def zoo_commands(text):
    lines = [shlex.split(line, comments=True) for line in text.replace("\\\n", " ").splitlines()]
    return [words[words.index("zoo") + 1 :] for words in lines if "zoo" in words]


def with_little_effort(settings, given):
    """The tuned recipes' own tests check what their default effort reaches."""
    return resolve(settings, {**given, "effort": 0.02} if hasattr(settings, "effort") else given)


def write_users_files():
    table, signal = awkward()
    table.assign(head=signal).to_excel("pumps.xlsx", index=False)
    table.to_csv("new.csv", index=False)
    days = pd.date_range("2024-01-01", periods=80)
    pd.DataFrame({"day": days, "sales": 50 + 9 * (days.day_of_week > 4) + signal[:80]}).to_csv("sales.csv", index=False)
    for i, label in enumerate(["walk", "run"] * 6):
        (folder := Path("recordings", label)).mkdir(parents=True, exist_ok=True)
        angles = np.arange(40 + i) * (0.3 if label == "walk" else 0.9) + i
        for path in (folder / f"{i}.csv", "new_recording.csv"):
            pd.DataFrame({"x": np.sin(angles), "y": np.cos(angles)}).to_csv(path, index=False)
    preset = zoo.load("concrete-strength")
    mixes = pd.DataFrame(draw_rows(preset.schema, 40)[10:], columns=preset.schema.plain_names)
    mixes.assign(compressive_strength=0.9 * preset.predict(mixes).iloc[:, 0] + signal[:30]).to_csv(
        "mixes.csv", index=False
    )


@every_page
def test_a_pages_examples_run(page, command, monkeypatch):
    """`sh` blocks and then `python` blocks, each in order."""
    monkeypatch.setattr("zoo.api.training.resolve", with_little_effort)
    if blocks(page, "sh") or blocks(page, "python"):
        write_users_files()
    for arguments in zoo_commands("\n".join(blocks(page, "sh"))):
        command(*arguments)
    names = {}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), names)

    for name, *arguments in zoo_commands("\n".join(blocks(page, ""))):  # outlines and slow commands are not run
        known = {option for parameter in main.commands[name].params for option in parameter.opts}
        assert set(re.findall(r"--[a-z-]+", " ".join(arguments))) <= known


@every_page
def test_a_pages_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_docstrings_examples_hold():
    folders = [ROOT / name for name in ("zoo", "layers", "recipes", "export")]
    paths = [path for folder in folders for path in folder.rglob("*.py") if ">>> " in path.read_text(encoding="utf-8")]
    names = [".".join(path.relative_to(ROOT).with_suffix("").parts).removeprefix("zoo.") for path in paths]
    assert names
    assert not [name for name in names if doctest.testmod(importlib.import_module(f"zoo.{name}")).failed]
