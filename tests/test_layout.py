import re
import tomllib
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCES = [path for name in ("zoo", "layers", "recipes", "export") for path in (ROOT / name).rglob("*.py")]


def test_a_class_name_is_used_once():
    names = Counter(name for path in SOURCES for name in re.findall(r"^class (\w+)", path.read_text("utf-8"), re.M))
    assert len(names) > 50
    assert [name for name, count in names.items() if count > 1] == []


def test_every_package_is_listed_for_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]["packages"]
    found = {".".join(["zoo", *path.parent.relative_to(ROOT).parts]).replace("zoo.zoo", "zoo") for path in SOURCES}
    assert set(listed) == found
