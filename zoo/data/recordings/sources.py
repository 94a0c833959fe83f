"""From whatever the user names to a table of signals: `Cuts` for recordings, or else a signal in each row."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from zoo.data.columns.reader import CellReader
from zoo.data.files.sources import Source, read_chunks, source_file, whole_table
from zoo.data.options import Request
from zoo.data.recordings.arrays import from_list, is_list_of_recordings, read_ts
from zoo.data.recordings.folders import Joined, data_files, read_folder
from zoo.data.recordings.layouts import time_first
from zoo.data.recordings.long_tables import Cutting, cut, cut_as_they_come
from zoo.data.schema import Schema
from zoo.data.table import Table
from zoo.errors import ZooError


def read_signals(
    source: Source,
    request: Request,
    reader: CellReader,
    targets: Sequence[str],
    spared: Sequence[str] = (),
    schema: Schema | None = None,
    strict: bool = True,
) -> Iterator[Table]:
    """At least one table, and just one if the request is for the whole.

    `schema` is that of the model that the signals are for, if there is one yet. `spared` columns are no clocks.
    """
    options, path, origin = request.options, source_file(source), str(source)
    habits, target = reader.habits, targets[0] if len(targets) == 1 else "label"
    channels = schema.num_channels if schema else None
    if schema and (schema.channels or habits.recording or habits.window):
        request = replace(request, expected=[*schema.channels, *targets] if request.whole else schema.channels)
    request = replace(request, verbatim=[*request.verbatim, *options.recording_columns])

    if path and path.suffix.lower() == ".ts" and path.is_file():
        if options.window or options.recording:
            raise ZooError(f"{origin} has its recordings cut already. Leave out --recording and --window.")
        yield read_ts(path, origin, options.encoding, target)
        return
    if path and path.is_dir() and _holds_recordings(path, schema):
        chunks = iter([read_folder(path, origin, replace(request, whole=True, verbatim=()), target)])
    elif not path and is_list_of_recordings(source[0] if isinstance(source, tuple) and source else source):
        turned = habits.channels_first if options.channels_first is None else options.channels_first
        chunks = iter([from_list(source, turned, channels)])
    else:
        chunks = read_chunks(source, request)  # type: ignore[assignment]

    first = next(chunks)
    bare = not first.named and first.num_inputs == channels
    usual = habits.recording if options.recording is None and not bare else ()
    keys = options.recording_columns or tuple(name for name in usual if first.find(name) is not None)
    if isinstance(first, Joined):
        keys = tuple(dict.fromkeys([first.key, *keys]))
    is_long = bool(keys or options.window) or (options.recording is None and _is_one_recording(first, schema))
    if not is_long or first.shape:
        if options.recording or options.window:
            raise ZooError(f"{first.origin} has a signal in each row already. Leave out --recording and --window.")
        tables = [whole_table(chain([first], chunks))] if request.whole else chain([first], chunks)
        yield from (time_first(table, reader, channels, schema.any_length if schema else strict) for table in tables)
        return

    spared = [*spared, *targets, *habits.dropped, *(first.names if bare else schema.channels if schema else ())]
    if not (targets or first.num_targets):
        spared += [name for name in first.names if name not in keys][-1:]
    window = options.window or habits.window
    cutting = Cutting(keys, window, options.stride or (None if options.window else habits.stride), spared)
    if options.stride and not window:
        raise ZooError("--stride is the step from one window to the next, and needs --window.")
    if window and not request.whole and not isinstance(first, Joined):
        yield from cut_as_they_come(chain([first], chunks), reader, cutting)
    else:
        yield cut(first if isinstance(first, Joined) else whole_table(chain([first], chunks)), reader, cutting)


def _holds_recordings(folder: Path, schema: Schema | None) -> bool:
    """A folder of Parquet files alone is the parts of one table, unless its subfolders are classes."""
    paths = [path.relative_to(folder) for path in data_files(folder)]
    parts = all(path.suffix.lower() in (".parquet", ".pq") for path in paths)
    classes = any("=" not in name for path in paths for name in path.parts[:-1])
    return not paths or not parts or classes or bool(schema and schema.habits.folder)


def _is_one_recording(table: Table, schema: Schema | None) -> bool:
    """Whether a table for a trained model has a row for each sample, and not a signal in each."""
    if not schema or table.shape or len(schema.columns) == schema.num_channels:
        return False
    if table.named and table.find(schema.columns[0].name) is not None:
        return False
    if any(table.find(name) is not None for name in schema.channels):
        return True
    # Beside the channels there may be a clock, and whatever else training left out.
    spare = 0 if not table.named else 1 + len(schema.targets) + len(schema.left_out) * bool(schema.channels)
    width = sum(not table.is_padding(at) for at in range(table.num_inputs)) if len(table.names) < 1000 else 0
    spare += len(schema.left_out) if not table.named and (schema.habits.recording or schema.habits.window) else 0
    return (
        schema.num_channels <= width <= min(schema.num_channels + spare, len(schema.columns) - 1)
        and not table.num_targets
    )
