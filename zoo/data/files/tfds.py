"""`tfds:NAME` and `tfds:NAME:SPLIT`: tabular, signal and image sets of tensorflow-datasets."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import reduce
from operator import getitem
from typing import Any

import numpy as np
import tensorflow_datasets as tfds

from zoo.data.files.in_memory import from_memory
from zoo.data.options import Request
from zoo.data.table import Table
from zoo.errors import ZooError
from zoo.system.memory import require_memory

Path = tuple[str, ...]


def read_tfds(origin: str, request: Request) -> Table:
    """Scalars and short vectors are columns. A lone feature with a shape is a signal or an image."""
    name, split = re.fullmatch(r"tfds:(.*?)(?::([A-Za-z][^:\[]*(?:\[.*\])?))?", origin, re.DOTALL).groups()  # type: ignore[union-attr]
    builder = _builder(name, request.options.download)
    splits = builder.info.splits
    split = split or ("train" if "train" in splits else next(iter(splits)))
    try:
        count = splits[split].num_examples
    except (KeyError, ValueError, AssertionError):
        raise ZooError(f"tfds:{name} has no split {split!r}. Choose from: {', '.join(splits)}.") from None
    features = dict(_leaves(builder.info.features))
    inputs, targets, weights = _roles(features, builder.info.supervised_keys)
    shaped = [path for path in inputs if features[path].shape]
    if targets and all(len(features[path].shape) == 1 for path in shaped) and len(inputs) > 1:
        shaped = []  # named side by side, they are one table
    if len(shaped) > 1 or not inputs:
        listed = ", ".join("/".join(path) for path in inputs)
        raise ZooError(f"{origin} must have scalar inputs, or one signal or image; it has: {listed}.")
    unused = [path for path in inputs if shaped and path not in shaped]
    targets, unused = (targets, unused) if targets else (unused, [])  # the user may name any of them
    used = [*(shaped or inputs), *targets, *weights]
    if ragged := ["/".join(path) for path in used if None in features[path].shape]:
        raise ZooError(f"{origin}: {ragged[0]!r} varies in size. Resize it, and pass the arrays or an .npz file.")
    cells = count * sum(math.prod(features[path].shape) for path in used)
    require_memory(20 * cells, f"Reading {origin}", f"Take a part, such as tfds:{name}:train[:10%].")

    rows = builder.as_dataset(split=split, shuffle_files=False).map(lambda row: [reduce(getitem, p, row) for p in used])
    if not (batches := list(tfds.as_numpy(rows.batch(4096)))):
        raise ZooError(f"{origin} has no rows.")
    arrays = {path: _named(np.concatenate([b[at] for b in batches]), features[path]) for at, path in enumerate(used)}
    x = arrays[shaped[0]] if shaped else _frame(arrays, inputs)
    return replace(
        from_memory((x, _frame(arrays, targets), _frame(arrays, weights)), origin),
        needs_target=not builder.info.supervised_keys,
        notices=tuple(f"Left out {'/'.join(path)!r}: the input is {'/'.join(shaped[0])!r} alone." for path in unused),
        credit=f"{builder.info.full_name}, through tensorflow-datasets ({builder.info.homepage})",
    )


def _roles(features: dict[Path, Any], keys: Any) -> tuple[list[Path], list[Path], list[Path]]:
    """The inputs, targets and weights. Each of the two or three `keys` is a name, or a nest of names."""
    if not keys:
        return list(features), [], []
    names = [[name for _, name in tfds.core.utils.flatten_with_path(key)] for key in (*keys, ())[:3]]
    inputs, targets, weights = ([path for path in features if path[0] in role] for role in names)
    # One scalar does not predict a whole group of features: such a set gives its keys the wrong way round.
    if len(inputs) == 1 and not features[inputs[0]].shape and isinstance(keys[1], str) and len(targets) > 1:
        inputs, targets = targets, inputs
    return [path for path in inputs if path not in targets], targets, weights


def _builder(name: str, download: bool) -> Any:
    # A name with a namespace would be looked up online.
    if not re.fullmatch(r"\w+(/[\w.=+-]+)?(:[\d.*]+)?", name):
        raise ZooError(f"tfds:{name} is not of the form tfds:NAME[/CONFIG][:VERSION][:SPLIT].")
    try:
        if not download:
            # Unlike tfds.builder, this never runs a data set's own code, which asks a server for its metadata.
            return tfds.core.read_only_builder.builder_from_files(name)
        with tfds.core.visibility.set_availables_tmp([tfds.core.visibility.DatasetType.TFDS_PUBLIC]):
            builder = tfds.builder(name)
        builder.download_and_prepare()
        return builder
    except tfds.core.DatasetNotFoundError:
        if download:
            raise ZooError(f"tensorflow-datasets has no data set {name!r}.") from None
        raise ZooError(f"tfds:{name} is not on this machine. Fetch it with --download, or set TFDS_DATA_DIR.") from None
    except Exception as error:  # each data set runs its own code, and fails in its own way
        raise ZooError(f"Cannot load tfds:{name}: {str(error)[:300]}") from error


def _leaves(feature: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    if isinstance(feature, tfds.features.FeaturesDict):
        for key in sorted(feature.keys()):
            yield from _leaves(feature[key], (*path, key))
    elif not isinstance(feature.shape, Mapping):
        yield path, feature


def _named(values: np.ndarray, feature: Any) -> np.ndarray:
    """Class labels by name, unless the names only count, and text as text."""
    names = list(getattr(feature, "names", None) or [])
    if names and names != [str(index) for index in range(len(names))]:
        return np.array([*names, None], object)[values]  # -1 marks a hidden label
    if values.dtype == object:
        return np.char.decode(values.astype(bytes), "utf-8", "backslashreplace")
    return np.where(values < 0, np.nan, values) if names else values


def _frame(arrays: dict[Path, np.ndarray], paths: list[Path]) -> dict[str, np.ndarray] | None:
    last_names, columns = [path[-1] for path in paths], {}
    for path in paths:
        name, values = path[-1] if last_names.count(path[-1]) == 1 else "/".join(path), arrays[path]
        for number, column in enumerate(values.reshape(len(values), -1).T, 1):
            columns[f"{name}_{number}" if values.ndim > 1 else name] = column
    return columns or None
