"""Recordings that come as a list of arrays or frames, or as a `.ts` file of aeon and sktime."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from zoo.data.files.in_memory import from_memory, is_frame
from zoo.data.files.text import read_blocks
from zoo.data.recordings.cuts import Cuts, end_to_end
from zoo.data.recordings.folders import FILE, Joined, join, label_cells
from zoo.data.table import Table
from zoo.errors import ZooError

AXES = "Use --channels-first (channels_first=True) if the channels come before time, and else --channels-last (False)."


def is_list_of_recordings(x: Any) -> bool:
    """Whether x holds frames or arrays that make no single array."""
    if not (isinstance(x, list) or (isinstance(x, np.ndarray | pd.Series) and x.dtype == object and x.ndim == 1)):
        return False
    if not len(x) or any(isinstance(each, dict) or not hasattr(each, "__len__") or isinstance(each, str) for each in x):
        return False
    return not isinstance(x, list) or any(map(is_frame, x)) or len({np.shape(each) for each in x}) > 1


def from_list(source: Any, channels_first: bool | None, channels: int | None) -> Joined:
    """The samples of all the recordings, each with its recording's number, targets and weight."""
    x, *given = source if isinstance(source, tuple) else (source,)
    items = [each if is_frame(each) else np.asarray(each) for each in x]
    sizes = [{each.shape[axis] for each in items if isinstance(each, np.ndarray) and each.ndim == 2} for axis in (0, 1)]
    if (
        channels_first is None
        and len(sizes[0]) == 1
        and (len(sizes[1]) > 1 or min(sizes[0]) == channels != min(sizes[1]))
    ):
        raise ZooError(f"Each array has {min(sizes[0])} rows, which may be its channels. {AXES}")
    tables = []
    for number, each in enumerate(items):
        if isinstance(each, np.ndarray):
            if each.ndim not in (1, 2):
                raise ZooError(f"Recording {number} has shape {each.shape}. Give (length,) or (length, channels).")
            each = each[:, None] if each.ndim == 1 else each.T if channels_first else each
        tables.append(from_memory(each, f"recording {number}"))
    labels = from_memory((pd.DataFrame({FILE: range(len(tables))}), *given) if given else {FILE: range(len(tables))})
    return join("arrays", tables, labels)


def read_ts(path: Path, origin: str, encoding: str | None, target: str) -> Cuts:
    settings: dict[str, str] = {}
    recordings, labels, lines = list[np.ndarray](), [], []
    for number, line in _lines(path, origin, encoding):
        if "data" not in settings:
            if not line.startswith("@"):
                raise ZooError(f"{origin}, line {number}: a .ts file has only @ lines and comments until @data.")
            key, *values = line[1:].lower().split() or [""]
            settings[key] = values[0] if values else ""
            continue
        if "true" in (settings.get("classlabel"), settings.get("targetlabel")):
            line, _, label = line.rpartition(":")
            labels.append(label.strip())
        try:
            recordings.append(_recording(line, settings.get("timestamps") == "true"))
        except ValueError as error:
            raise ZooError(f"{origin}, line {number}: {error}. Give numbers, and ? for a blank.") from None
        if (count := recordings[-1].shape[1]) != recordings[0].shape[1]:
            raise ZooError(f"{origin}, line {number} has {count} channels, and the first has {recordings[0].shape[1]}.")
        lines.append(number)
    if not recordings:
        raise ZooError(f"{origin} has no recordings after @data.")
    lengths = list(map(len, recordings))
    samples = replace(from_memory(np.concatenate(recordings), origin), row_numbers=np.repeat(lines, lengths))
    columns = [pa.array(range(len(lines))), *[label_cells(labels)] * bool(labels)]
    own = Table(origin, [FILE, target][: len(columns)], columns, np.array(lines), num_targets=len(columns) - 1)
    return replace(end_to_end(own, samples, lengths), keys=(FILE,), measured=settings.get("targetlabel") == "true")


def _lines(path: Path, origin: str, encoding: str | None) -> Iterator[tuple[int, str]]:
    lines = (line for block in read_blocks(path, origin, encoding, 1 << 22) for line in block.splitlines())
    numbered = enumerate((line.decode().strip() for line in lines), 1)
    return ((number, line) for number, line in numbered if line and line[0] not in "#%")


def _recording(line: str, stamped: bool) -> np.ndarray:
    """`(length, channels)`. The samples are taken as evenly spaced, whatever their stamps."""
    line = re.sub(r"\([^()]*,([^(),]*)\)", r"\1", line) if stamped else line
    channels = [
        np.array(text.replace("?", "nan").split(",") if text.strip() else [], float) for text in line.split(":")
    ]
    values = np.full((max(1, *map(len, channels)), len(channels)), np.nan)
    for own, channel in zip(values.T, channels, strict=True):
        own[: len(channel)] = channel
    return values
