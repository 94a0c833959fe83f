"""Time load_dataset beside pandas.read_csv on the same files: python benchmarks/reading.py [--rows N].

Each reading runs in a process of its own. The time leaves out imports, and the memory is the peak above them.
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.compute as pc

from zoo.data.cells import as_text
from zoo.data.dataset import load_dataset
from zoo.data.files.writers import write_csv

CASES = {
    "numbers": {},
    "mixed": {},
    "timestamps": {"parse_dates": ["x0"]},
    "decimal-comma": {"sep": ";", "decimal": ","},
}
"""What pandas must be told about each file. The zoo is told nothing."""


def write_case(case: str, rows: int, path: Path) -> None:
    """20 columns of 6-decimal numbers. If mixed, 3 are categories, 3 counts, 3 have 5% blanks and one is a date."""
    random = np.random.default_rng(0)
    columns = [pa.array(random.standard_normal(rows).round(6)) for _ in range(20)]
    if case == "mixed":
        columns[0:3] = [pa.array(random.choice(["north", "south", "east", "west"], rows)) for _ in range(3)]
        columns[3:6] = [pa.array(random.integers(0, 1000, rows)) for _ in range(3)]
        columns[6:9] = [pc.if_else(random.random(rows) < 0.05, None, values) for values in columns[6:9]]
        columns[9] = pa.array(random.integers(18_000, 20_000, rows).astype("datetime64[D]"))
    if case == "timestamps":
        columns[0] = pa.array(random.integers(16 * 10**8, 17 * 10**8, rows).astype("datetime64[s]")).cast(pa.string())
    table = pa.table([as_text(values) for values in columns], [f"x{index}" for index in range(20)])
    marks = bytes.maketrans(b",.", b";,") if case == "decimal-comma" else None
    with path.open("wb") as file:
        chunks = (table[start : start + 50_000] for start in range(0, rows, 50_000))
        write_csv(chunks, lambda text: file.write(text.translate(marks)))


def measure(reader: str, case: str, path: Path) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and megabytes."""
    before = psutil.Process().memory_info().rss
    wall, cpu = time.perf_counter(), time.process_time()
    if reader == "pandas":
        pd.read_csv(path, **CASES[case])
    else:
        load_dataset(path, task="regression")
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return wall, cpu, (peak - before) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3, help="the quickest is reported")
    arguments = parser.parse_args()
    print("| File | Size, MB | Reader | Wall, s | CPU, s | Memory, MB | Wall / pandas |\n|" + "---|" * 7)
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    with pool, tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for case in CASES:
            pool.submit(write_case, case, arguments.rows, path).result()
            best = {
                reader: min(pool.submit(measure, reader, case, path).result() for _ in range(arguments.repeats))
                for reader in ("pandas", "zoo")
            }
            for reader, (wall, cpu, memory) in best.items():
                figures = f"{wall:.2f} | {cpu:.2f} | {memory:.0f} | {wall / best['pandas'][0]:.2f}"
                print(f"| {case} | {path.stat().st_size / 1e6:.0f} | {reader} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
