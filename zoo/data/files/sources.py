"""From whatever the user names to a table, whole or in chunks."""

import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from zoo.data.builtin.catalogue import BUILTIN, Builtin
from zoo.data.builtin.synthetic import PROBLEMS
from zoo.data.files.binary import read_numpy, read_parquet
from zoo.data.files.delimited import read_delimited
from zoo.data.files.in_memory import from_memory
from zoo.data.limits import MAX_ROWS
from zoo.data.options import Request
from zoo.data.table import Table, concatenate
from zoo.errors import ZooError, suggest
from zoo.system.memory import require_memory

Source: TypeAlias = str | Path | pd.DataFrame | np.ndarray | Mapping[str, Any] | tuple[Any, ...] | list[Any]
"""Also any frame that exports to Arrow, such as one of polars."""

_ZIP, _OLD_WORKBOOK = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_SMALLER = "Use fewer rows or columns."
_UNREADABLE = (".json", ".jsonl", ".pkl", ".pickle", ".h5", ".hdf5", ".mat", ".zip", ".pdf", ".feather", ".xml")


def read_chunks(source: Source, request: Request) -> Iterator[Table]:
    """At least one table."""
    if not isinstance(source, str | Path):
        yield from_memory(source)
    elif (path := source_file(source)) is not None:
        try:
            yield from _read_file(path, str(source), request)
        except MemoryError as error:
            raise ZooError(f"Reading {source} needs more memory than is available. {_SMALLER}") from error
        except (OSError, EOFError, pa.ArrowException, zipfile.BadZipFile) as error:
            raise ZooError(f"Cannot read {source}: {getattr(error, 'strerror', None) or error}.") from error
    elif str(source).startswith("tfds:"):
        from zoo.data.files.tfds import read_tfds

        yield read_tfds(str(source), request)
    else:
        yield _read_builtin(BUILTIN[str(source)])


def read_table(source: Source, request: Request) -> Table:
    return whole_table(read_chunks(source, request))


def whole_table(parts: Iterable[Table]) -> Table:
    """A compressed file does not say how large it is, so the limits are checked as the table grows."""
    chunks, rows = [], 0
    for chunk in parts:
        chunks.append(chunk)
        if (rows := rows + len(chunk)) > MAX_ROWS:
            raise ZooError(f"{chunk.origin} has more than the limit of {MAX_ROWS:,} rows. Use a sample of them.")
        if len(chunks) % 4 == 1:  # asking the system holds up the parser's threads
            require_memory(16 * rows * (len(chunk.header) + 1), f"A table of {rows:,} rows of {chunk.origin}", _SMALLER)
    return concatenate(chunks)


def source_file(source: Source) -> Path | None:
    """The file that a source is read from, if any. A built-in name wins over a file: `./iris` is the file."""
    if not isinstance(source, str | Path) or (isinstance(source, str) and (source in BUILTIN or source[:5] == "tfds:")):
        return None
    return Path(re.sub(r"(?i)(\.npz):\w+$", r"\1", str(source))).expanduser()


def _read_file(path: Path, origin: str, request: Request) -> Iterator[Table]:
    suffix = path.suffix.lower()
    if not path.exists():
        raise ZooError(_not_found(path, origin))
    if path.is_fifo() or path.is_char_device():
        raise ZooError(f"{origin} is a pipe or a device. Name a file of data.")
    signature = b"PAR1" if path.is_dir() else pa.input_stream(path, compression=None).read(4)
    if signature == _ZIP:
        with zipfile.ZipFile(path) as packed:
            require_memory(2 * sum(entry.file_size for entry in packed.infolist()), f"Reading {origin}", _SMALLER)
    if suffix in (".npz", ".npy"):
        yield read_numpy(path, origin)
    elif signature == b"PAR1" or suffix in (".parquet", ".pq"):
        yield from read_parquet(path, origin)
    elif suffix == ".ts":
        raise ZooError(f"{origin} holds signals, and this model takes a table. Use the recipe signals.")
    elif suffix in _UNREADABLE:
        raise ZooError(f"Cannot read {origin}: {suffix} is not supported. Save it as CSV, .xlsx, Parquet or .npz.")
    # Programs often call their text exports .xls, so the content decides.
    elif signature in (_ZIP, _OLD_WORKBOOK) or suffix in (".xlsx", ".xlsm", ".xlsb", ".ods"):
        from zoo.data.files.workbooks import read_sheet

        yield read_sheet(path, origin, request)
    else:
        yield from read_delimited(path, origin, request)


def _not_found(path: Path, origin: str) -> str:
    if "://" in origin:
        return f"{origin} is an address, and nothing is downloaded. Save the file, and name it instead."
    if path.name == origin and not path.suffix:
        return f"There is no file or built-in data set {origin!r}. {suggest(origin, BUILTIN)}"
    hint = suggest(path.name, [other.name for other in path.parent.glob("*")])
    return f"There is no file {origin}." + (f" {hint}" if hint.endswith("?") else "")


def _read_builtin(builtin: Builtin) -> Table:
    if problem := PROBLEMS.get(builtin.name):
        x, y = problem.sample()
        table = from_memory((pd.DataFrame(x, columns=problem.columns), pd.Series(y, name=problem.target)), builtin.name)
        return replace(table, shape=x.shape[1:] if problem.is_signal else None, credit=builtin.credit)
    from sklearn import datasets

    load = getattr(datasets, f"load_{builtin.name.replace('-', '_')}")
    bunch = load(scaled=False) if builtin.name == "diabetes" else load()
    y = bunch.target_names[bunch.target] if "target_names" in bunch else bunch.target
    table = from_memory((pd.DataFrame(bunch.data, columns=bunch.feature_names), y), builtin.name)
    return replace(table, shape=bunch.images.shape[1:] if "images" in bunch else None, credit=builtin.credit)
