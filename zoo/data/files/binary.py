"""Parquet and NumPy files, whose columns have types already."""

import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from zoo.data.files.in_memory import from_memory, plain
from zoo.data.table import Table
from zoo.errors import ZooError
from zoo.system.memory import require_memory

_INPUT_KEYS = ("x", "features", "inputs", "data", "images", "signals", "arr_0")
_TARGET_KEYS = ("y", "labels", "label", "targets", "target", "arr_1")
_WEIGHT_KEYS = ("weights", "sample_weight")


def read_parquet(path: Path, origin: str, whole: bool) -> Iterator[Table]:
    from pyarrow import parquet

    with parquet.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20) as file:
        schema = file.schema_arrow
        if whole:
            require_memory(24 * file.metadata.num_rows * len(schema), f"Reading {origin}", "Use fewer rows or columns.")
        # pandas stores its index last. In front, it is not taken for the target.
        index = [name for name in (schema.pandas_metadata or {}).get("index_columns", []) if isinstance(name, str)]
        order = sorted(range(len(schema)), key=lambda at: schema.names[at] not in index)
        order = [at for at in order if not schema.names[at].startswith("__index_level_")]
        header = [schema.names[at] for at in order]
        declared = {
            c["name"] for c in (schema.pandas_metadata or {}).get("columns", []) if c["pandas_type"] == "categorical"
        }
        categorical = frozenset(at for at, name in enumerate(header) if name in declared)
        batches = file.iter_batches(max(1000, 2**20 // max(1, len(schema))))
        done = 0
        for batch in batches if file.metadata.num_rows else [pa.RecordBatch.from_pylist([], schema)]:
            numbers = np.arange(done, done + len(batch)) + 1
            yield Table(origin, header, [plain(batch[at]) for at in order], numbers, categorical=categorical)
            done += len(batch)


def read_numpy(path: Path, origin: str) -> Table:
    """Arrays `x` and `y`, or `x_train` and `y_train`; `file.npz:test` reads `x_test` and `y_test`."""
    split = "" if origin.lower().endswith((".npz", ".npy")) else origin.rpartition(":")[2].lower()
    try:
        if path.suffix.lower() == ".npy":
            return from_memory(np.asarray(np.load(path, mmap_mode="r", allow_pickle=False)), origin)
        with zipfile.ZipFile(path) as packed:
            size = sum(entry.file_size for entry in packed.infolist())
        require_memory(2 * size, f"Reading {origin}", "Use fewer rows.")
        with np.load(path, allow_pickle=False) as archive:
            x, y, weights = (_key(archive.files, words, split) for words in (_INPUT_KEYS, _TARGET_KEYS, _WEIGHT_KEYS))
            if x:
                return from_memory(tuple(archive[key] if key else None for key in (x, y, weights)), origin)
            arrays = {key: archive[key] for key in archive.files}
    except ZooError:
        raise
    except (ValueError, zlib.error) as error:
        raise ZooError(
            f"Cannot read {origin}: it is damaged, or holds Python objects, which are never loaded."
        ) from error
    shapes = {array.shape for array in arrays.values()}
    if not split and len(arrays) == 1 and len(min(shapes)) > 1:
        return from_memory(next(iter(arrays.values())), origin)
    if not split and len(shapes) == 1 and len(min(shapes)) == 1:
        return from_memory(pd.DataFrame(arrays), origin)
    ending = f"_{split}" if split else ""
    raise ZooError(f"{origin} needs arrays named x{ending} and y{ending}; it has {', '.join(arrays) or 'none'}.")


def _key(keys: list[str], words: tuple[str, ...], split: str) -> str | None:
    by_folded = {key.lower(): key for key in keys}
    forms = [f"{{}}_{split or 'train'}", f"{split or 'train'}_{{}}"]
    wanted = (form.format(word) for form in (forms if split else ["{}", *forms]) for word in words)
    return next((by_folded[key] for key in wanted if key in by_folded), None)
