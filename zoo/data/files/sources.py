"""From whatever the user names to a table, whole or in chunks."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from zoo.data.builtin.catalogue import BUILTIN, Builtin
from zoo.data.files.binary import read_numpy, read_parquet
from zoo.data.files.delimited import read_delimited
from zoo.data.files.in_memory import from_memory
from zoo.data.limits import MAX_ROWS
from zoo.data.options import ReadOptions
from zoo.data.table import Table, concatenate
from zoo.errors import ZooError, suggest
from zoo.system.memory import require_memory

Source: TypeAlias = str | Path | pd.DataFrame | np.ndarray | tuple[Any, ...]

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_UNREADABLE = (".json", ".jsonl", ".pkl", ".pickle", ".h5", ".hdf5", ".mat", ".zip", ".pdf", ".feather", ".xml")


def read_chunks(
    source: Source, options: ReadOptions, expected: Sequence[str] = (), whole: bool = False
) -> Iterator[Table]:
    """At least one table. `expected` names help to find a header; `whole` says that all chunks will be held at once."""
    if not isinstance(source, str | Path):
        yield from_memory(source)
    elif (path := source_file(source)) is not None:
        try:
            yield from _read_file(path, str(source), options, [str(name) for name in expected], whole)
        except (OSError, EOFError, pa.ArrowException, zipfile.BadZipFile) as error:
            raise ZooError(f"Cannot read {source}: {getattr(error, 'strerror', None) or error}.") from error
    elif str(source).startswith("tfds:"):
        from zoo.data.files.tfds import read_tfds

        yield read_tfds(str(source), options)
    else:
        yield _read_builtin(BUILTIN[str(source)])


def read_table(source: Source, options: ReadOptions, expected: Sequence[str] = ()) -> Table:
    chunks, rows = [], 0
    for chunk in read_chunks(source, options, expected, whole=True):
        chunks.append(chunk)
        if (rows := rows + len(chunk)) > MAX_ROWS:
            raise ZooError(f"{chunk.origin} has more than the limit of {MAX_ROWS:,} rows. Use a sample of them.")
    table = concatenate(chunks) if len(chunks) > 1 else chunks[0]
    require_memory(16 * rows * len(table.header), f"Reading {table.origin}", "Use fewer rows or columns.")
    return table


def source_file(source: Source) -> Path | None:
    """The file that a source is read from, if any. A built-in name wins over a file: `./iris` is the file."""
    if not isinstance(source, str | Path) or (isinstance(source, str) and (source in BUILTIN or source[:5] == "tfds:")):
        return None
    return Path(re.sub(r"(?i)(\.npz):\w+$", r"\1", str(source))).expanduser()


def _read_file(path: Path, origin: str, options: ReadOptions, expected: list[str], whole: bool) -> Iterator[Table]:
    suffix = path.suffix.lower()
    if not path.exists():
        raise ZooError(_not_found(path, origin))
    if not path.is_file():
        raise ZooError(f"{origin} is a folder or a pipe. Name a file of data.")
    with path.open("rb") as file:
        signature = file.read(4)
    if suffix in (".npz", ".npy"):
        yield read_numpy(path, origin)
    elif signature == b"PAR1" or suffix in (".parquet", ".pq"):
        yield from read_parquet(path, origin, whole)
    elif suffix in _UNREADABLE:
        raise ZooError(f"Cannot read {origin}: {suffix} is not supported. Save it as CSV, .xlsx, Parquet or .npz.")
    # Programs often call their text exports .xls, so the content decides.
    elif signature in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0") or suffix in set(_WORKBOOKS) - {".xls"}:
        from zoo.data.files.workbooks import read_sheet

        yield read_sheet(path, origin, options, expected)
    else:
        yield from read_delimited(path, origin, options, expected, whole)


def _not_found(path: Path, origin: str) -> str:
    if "://" in origin:
        return f"{origin} is an address, and nothing is downloaded. Save the file, and name it instead."
    if path.name == origin and not path.suffix:
        return f"There is no file or built-in data set {origin!r}. {suggest(origin, BUILTIN)}"
    hint = suggest(path.name, [other.name for other in path.parent.glob("*")])
    return f"There is no file {origin}." + (f" {hint}" if hint.endswith("?") else "")


def _read_builtin(builtin: Builtin) -> Table:
    if builtin.loader is None:
        from zoo.data.builtin.synthetic import PROBLEMS

        problem = PROBLEMS[builtin.name]
        x, y = problem.sample()
        table = from_memory((pd.DataFrame(x, columns=problem.columns), pd.Series(y, name=problem.target)), builtin.name)
        return replace(table, shape=x.shape[1:] if problem.is_signal else None, credit=builtin.credit)
    from sklearn import datasets

    bunch = getattr(datasets, builtin.loader)(**({"scaled": False} if builtin.name == "diabetes" else {}))
    y = bunch.target_names[bunch.target] if "target_names" in bunch else bunch.target
    table = from_memory((pd.DataFrame(bunch.data, columns=bunch.feature_names), y), builtin.name)
    return replace(table, shape=bunch.images.shape[1:] if "images" in bunch else None, credit=builtin.credit)
