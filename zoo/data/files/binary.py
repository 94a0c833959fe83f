"""Parquet and NumPy files, whose columns have types already."""

import re
import zlib
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from zoo.data.files.in_memory import column_names, from_memory
from zoo.data.table import Table
from zoo.errors import ZooError

_INPUT_KEYS = ("x", "features", "inputs", "data", "images", "signals", "arr_0")
_TARGET_KEYS = ("y", "labels", "label", "targets", "target", "arr_1")
_WEIGHT_KEYS = ("weights", "sample_weight")


def read_parquet(path: Path, origin: str) -> Iterator[Table]:
    """A file, or a folder of parts. Subfolders such as `year=2024` give columns, which come first."""
    from pyarrow import parquet

    # In Arrow's usual nanoseconds, an old file's date beyond 2262 would wrap.
    open_part = partial(parquet.ParquetFile, pre_buffer=False, buffer_size=1 << 20, coerce_int96_timestamp_unit="us")
    parts = _parts(path, origin) if path.is_dir() else [path]
    parts = [part for part in parts if open_part(part).metadata.num_rows] or parts[:1]  # an empty one may lack types
    schemas = [open_part(part).schema_arrow for part in parts]
    keys = [dict(re.findall(r"([^/=]+)=([^/]*)/", part.relative_to(path).as_posix())) for part in parts]
    names, done = [column_names(schema.empty_table()) for schema in schemas], 0
    if odd := [p for p, k, n in zip(parts, keys, names, strict=True) if ([*k], {*n}) != ([*keys[0]], {*names[0]})]:
        raise ZooError(f"{odd[0]} has other columns than {parts[0]}. The parts of one table must have the same.")
    empty = schemas[0].empty_table()
    if len(parts) > 1:
        empty = pa.unify_schemas(schemas, promote_options="permissive").empty_table().select(names[0])
    for part, values in zip(parts, keys, strict=True):
        with open_part(part) as file:
            batches = file.iter_batches(max(1000, 2**20 // max(1, len(names[0]))))
            for batch in batches if file.metadata.num_rows else [empty]:
                frame = pa.table(batch.select(names[0]).cast(empty.schema) if len(parts) > 1 else batch)
                for name in reversed([name for name in values if name not in names[0]]):
                    text = unquote(values[name]).replace("__HIVE_DEFAULT_PARTITION__", "")
                    frame = frame.add_column(0, unquote(name), pa.repeat(text, len(frame)))
                yield replace(from_memory(frame, origin), row_numbers=np.arange(done, done := done + len(frame)) + 1)


def _parts(folder: Path, origin: str) -> list[Path]:
    """In the order of their numbers. Writers keep their own records in files that begin with `_` or a dot."""
    files = [path for path in folder.rglob("*") if path.suffix.lower() in (".parquet", ".pq") and path.is_file()]
    if not (parts := [path for path in files if all(name[0] not in "._" for name in path.relative_to(folder).parts)]):
        raise ZooError(f"{origin} is a folder with no .parquet files. Name a file of data, or use the recipe signals.")
    return sorted(parts, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path)))


def read_numpy(path: Path, origin: str) -> Table:
    """Arrays `x` and `y`, or `x_train` and `y_train`; `file.npz:test` reads `x_test` and `y_test`."""
    split = "" if origin.lower().endswith((".npz", ".npy")) else origin.rpartition(":")[2].lower()
    try:
        if path.suffix.lower() == ".npy":
            array = np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))
            return from_memory(array[:, None] if array.ndim == 1 and not array.dtype.names else array, origin)
        with np.load(path, allow_pickle=False) as archive:
            x, y, weights = (_key(archive.files, words, split) for words in (_INPUT_KEYS, _TARGET_KEYS, _WEIGHT_KEYS))
            if x:
                return from_memory(tuple(archive[key] if key else None for key in (x, y, weights)), origin)
            arrays = {key: archive[key] for key in archive.files}
    except ZooError:
        raise
    except (ValueError, zlib.error) as error:
        raise ZooError(f"Cannot read {origin}: it is damaged, or holds Python objects (never loaded).") from error
    shapes = {array.shape for array in arrays.values()}
    if not split and len(shapes) == 1 and ((axes := len(min(shapes))) == 1 or (axes and len(arrays) == 1)):
        return from_memory(arrays if axes == 1 else next(iter(arrays.values())), origin)
    ending = f"_{split}" if split else ""
    raise ZooError(f"{origin} needs arrays named x{ending} and y{ending}; it has {', '.join(arrays) or 'none'}.")


def _key(keys: list[str], words: tuple[str, ...], split: str) -> str | None:
    by_folded = {key.lower(): key for key in keys}
    forms = [f"{{}}_{split or 'train'}", f"{split or 'train'}_{{}}"]
    wanted = (form.format(word) for form in (forms if split else ["{}", *forms]) for word in words)
    return next((by_folded[key] for key in wanted if key in by_folded), None)
