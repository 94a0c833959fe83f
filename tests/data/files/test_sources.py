import gzip
import subprocess
import sys

import numpy as np
import psutil
import pytest

from zoo.data.dataset import load_dataset
from zoo.errors import ZooError
from zoo.system import memory


@pytest.mark.parametrize("name", ["t.xlsx", "t.xls", "t.parquet", "t.npz", "t.npy", "t.csv", "t.csv.gz", "t.json"])
def test_a_damaged_file_gets_a_message(tmp_path, name):
    (tmp_path / name).write_bytes(np.random.default_rng(0).bytes(2000))
    with pytest.raises(ZooError, match=name):
        load_dataset(tmp_path / name, task="regression")


def test_a_missing_file_suggests_its_neighbour(write, tmp_path):
    write("a,y", "pumps.csv")
    with pytest.raises(ZooError, match=r"Did you mean 'pumps\.csv'"):
        load_dataset(tmp_path / "pump.csv", task="regression")


@pytest.fixture(params=[b"1.5,2.5\n", b"1"], ids=["rows", "one line"])
def endless(request, tmp_path):
    """Four gigabytes of text in a small file."""
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(request.param * (2**22 // len(request.param))) * 1000)
    return tmp_path / "t.csv.gz"


@pytest.mark.parametrize(
    ("group", "file"), [("0::/job/step", "job/memory.max"), ("4:memory:/job", "memory/memory.limit_in_bytes")]
)
def test_a_compressed_file_is_refused_as_it_outgrows_a_container(endless, tmp_path, monkeypatch, group, file):
    (tmp_path / "own").write_text(group)
    (tmp_path / file).parent.mkdir()
    (tmp_path / file).write_text(str(psutil.Process().memory_info().rss + 10**8))
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_container_limits", memory._container_limits.__wrapped__)
    with pytest.raises(ZooError, match=r"t\.csv\.gz needs about .* and 0\.\d GB are available"):
        load_dataset(endless, task="regression")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_a_compressed_file_is_refused_as_it_outgrows_the_address_space(endless):
    script = """import sys, psutil
from zoo.data.dataset import load_dataset
load_dataset("friedman", task="regression")
psutil.Process().rlimit(psutil.RLIMIT_AS, [psutil.Process().memory_info().vms + 6 * 10**8] * 2)
load_dataset(sys.argv[1], task="regression")"""
    last = subprocess.run([sys.executable, "-c", script, endless], capture_output=True, text=True).stderr.splitlines()[
        -1
    ]
    assert last.startswith("zoo.errors.ZooError") and "memory" in last


def test_predicting_for_a_text_file_imports_nothing_slow(write):
    script = """import sys
from zoo.data.predictions import read_inputs
from zoo.data.schema import Column, Schema
print(read_inputs(sys.argv[1], Schema((Column("a"),), ("y",), "regression"))[0].tolist())
print(*{"chardet", "psutil", "rich", "scipy", "sklearn"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", script, write("a;b\n1,5;x\n")], text=True).split() == [
        "[[1.5]]"
    ]
