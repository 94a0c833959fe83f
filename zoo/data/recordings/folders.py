"""A folder with a file for each recording, as one long table. Subfolders, or a table beside them, give the targets."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pyarrow as pa

from zoo.data.cells import Cells, as_text, is_text
from zoo.data.columns.kinds import infer_kind
from zoo.data.columns.reader import CellReader
from zoo.data.files.sources import read_table
from zoo.data.options import Request
from zoo.data.table import Table, concatenate, fold
from zoo.errors import ZooError

FILE = "recording"
"""The column that says which file, or which array, a sample is from."""

_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".data", ".gz", ".xlsx", ".xls", ".ods", ".parquet", ".pq", ".npy")


@dataclass(frozen=True, kw_only=True)
class Joined(Table):
    """Several tables end to end. `sources` are their origins, and `ends` the number of rows up to the end of each."""

    sources: Sequence[str]
    ends: np.ndarray
    key: str

    def refuse(self, position: int, wrong: np.ndarray, complaint: str) -> None:
        if wrong.any():
            source = self.sources[int(self.ends.searchsorted(wrong.argmax(), "right"))]
            Table.refuse(replace(self, origin=source), position, wrong, complaint)


def data_files(folder: Path) -> list[Path]:
    """In the order of their numbers, less hidden ones and a spreadsheet's locks."""
    found = [path for path in folder.rglob("*") if path.suffix.lower() in _SUFFIXES and path.is_file()]
    found = [path for path in found if all(name[0] not in "._~" for name in path.relative_to(folder).parts)]
    return sorted(found, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.as_posix()))


def read_folder(folder: Path, origin: str, request: Request, target: str) -> Joined:
    """A subfolder's name is in the column `target`; or with several levels, in folder_1, folder_2..."""
    paths = data_files(folder)
    tables, beside = _read_files(folder, paths, request)
    if not tables:
        raise ZooError(f"{origin} has no recordings. Give a CSV, Excel, Parquet or .npy file for each.")
    usual = _usual_headings(tables.values())
    odd = {path: table for path, table in (beside | tables).items() if _headings(table) != usual}
    listings = ((path, _listing(table, folder, [p for p in tables if p != path])) for path, table in odd.items())
    index, listing = next(((path, found) for path, found in listings if found), (None, None))
    tables = {path: table for path, table in tables.items() if path != index}
    if len({table.decimal for table in tables.values()} - {None}) > 1:
        tables = {path: _with_numbers(table, CellReader(request.options)) for path, table in tables.items()}
    skipped = [path for path in paths if path != index and path not in tables]
    notices = [f"Skipped {path}, which is not like the recordings or not among them." for path in skipped[:5]]

    names = [path.relative_to(folder) for path in tables]
    levels = list(zip_longest(*(name.parts[:-1] for name in names), fillvalue=""))
    levels = [level for level in levels if len(set(level)) > 1] or levels[-1:] * (not listing)
    alone = len(levels) == 1 and not listing and fold(target) not in usual
    header = [FILE, *([target] if alone else (f"folder_{i + 1}" for i in range(len(levels))))]
    columns = [pa.array([name.as_posix() for name in names]), *map(label_cells, levels)]
    if index and listing:
        (at, rows), known = listing, odd[index]
        own = [i for i in range(len(known.names)) if i != at and not known.is_padding(i)]
        header += [known.names[i] for i in own]
        columns += [known.columns[i].take(pa.array(map(rows.get, tables), pa.int64())) for i in own]
        absent = len(known) - len(rows)
        notices.append(f"Took the labels from {index}." + f" {absent:,} of its rows name no file." * (absent > 0))
    labels = Table(origin, header, columns, np.arange(len(names)) + 1, notices=tuple(notices), num_targets=int(alone))
    return replace(join(origin, list(tables.values()), labels), needs_target=len(levels) > 1 and not listing)


def join(origin: str, tables: Sequence[Table], labels: Table) -> Joined:
    """Columns are matched by name. `labels` has a row for each table, and its first column tells them apart."""
    usual = _usual_headings(tables)
    first, parts = next(table for table in tables if _headings(table) == usual), []
    present = [at for at in range(len(first.names)) if not first.is_padding(at)]
    for table in tables:
        places = [table.find(first.names[at]) for at in present]
        if not len(table):
            raise ZooError(f"{table.origin} has no samples.")
        if None in places or (not table.named and _headings(table) != usual):
            raise ZooError(
                f"{table.origin} has the columns {', '.join(table.names[:20])}, but {first.origin} has "
                f"{', '.join(first.names[:20])}. Every recording needs the same."
            )
        header, columns = [first.header[at] for at in present], [table.columns[at] for at in places if at is not None]
        parts.append(replace(table, header=header, columns=columns))
    whole, lengths = concatenate(parts), np.array(list(map(len, parts)))
    spread, header = pa.array(np.arange(len(parts)).repeat(lengths)), list(whole.header)
    for name in labels.names:
        while fold(name) in map(fold, header):
            name += "_file"
        header.append(name)
    own = {name: getattr(whole, name) for name in Table.__dataclass_fields__}
    own |= {"origin": origin, "header": header, "columns": [*whole.columns, *(c.take(spread) for c in labels.columns)]}
    own |= {"num_targets": labels.num_targets, "has_weights": labels.has_weights}
    rare = sorted(frozenset().union(*map(_headings, tables)) - usual)
    own["notices"] = (*labels.notices, *(f"Left out {name!r}: only some recordings have it." for name in rare))
    return Joined(**own, sources=[table.origin for table in tables], ends=lengths.cumsum(), key=header[len(present)])


def label_cells(texts: Sequence[str]) -> Cells:
    """Numbers if all are plainly that, so that a class called 3 is the same class in every kind of source."""
    kinds: list[tuple[str, Callable[[str], float]]] = [
        (r"0|-?[1-9]\d{0,17}", int),
        (r"-?(0|[1-9]\d*)(\.\d*)?(e[+-]?\d+)?", float),
    ]
    kind = next((kind for form, kind in kinds if all(re.fullmatch(form, text, re.I) for text in texts if text)), str)
    return pa.array([kind(text) if text else None for text in texts])


def _read_files(folder: Path, paths: list[Path], request: Request) -> tuple[dict[Path, Table], dict[Path, Table]]:
    """Those of the commonest type, and in subfolders if there are any; and such others as can be read."""
    inner = [path for path in paths if path.parent != folder] or paths
    suffixes = [suffix for suffix, _ in Counter(path.suffix.lower() for path in inner).most_common(1)]
    likely, tables, beside = {path for path in inner if path.suffix.lower() in suffixes}, {}, {}
    for path in paths:
        if path in likely:
            tables[path] = read_table(path, request)
        else:
            with suppress(ZooError):  # it may be a README
                beside[path] = read_table(path, request)
    return tables, beside


def _headings(table: Table) -> frozenset[str]:
    return frozenset(fold(name) for at, name in enumerate(table.names) if not table.is_padding(at))


def _usual_headings(tables: Iterable[Table]) -> frozenset[str]:
    return Counter(map(_headings, tables)).most_common(1)[0][0]


def _with_numbers(table: Table, reader: CellReader) -> Table:
    """Read by the table's own decimal mark."""
    columns = [
        pa.array(reader.numbers(table, at)) if is_text(cells) and infer_kind(reader, table, at) == "number" else cells
        for at, cells in enumerate(table.columns)
    ]
    return replace(table, columns=columns, decimal=".")


def _listing(table: Table, folder: Path, paths: list[Path]) -> tuple[int, dict[Path, int]] | None:
    """The column that names files, by path, name or stem, and the row of each file that it names."""
    spellings: dict[str, list[Path]] = {}
    for path in paths:
        own = path.relative_to(folder)
        for parts in (own.parts[i:] for i in range(len(own.parts))):
            for spelling in {"/".join(parts), "/".join(parts).removesuffix(path.suffix)}:
                spellings.setdefault(_plain(spelling), []).append(path)
    best = None
    for at, cells in enumerate(table.columns):
        texts = [_plain(text or "") for text in as_text(cells).to_pylist()]
        for _ in range(max((text.count("/") for text in texts), default=0)):  # it may begin outside the folder
            texts = [text if text in spellings else text.split("/", 1)[-1] for text in texts]
        found = [(spellings[text][0], row) for row, text in enumerate(texts) if len(spellings.get(text, ())) == 1]
        if 2 * len(dict(found)) >= min(len(table), len(paths)) > 0 and (
            not best or len(dict(found)) > len(dict(best[1]))
        ):
            best = at, found
    if best and len(rows := dict(best[1])) < len(best[1]):
        twice = np.isin(np.arange(len(table)), [row for path, row in best[1] if rows[path] != row])
        table.refuse(best[0], twice, "names a file that a later row names too.")
    return best and (best[0], dict(best[1]))


def _plain(name: str) -> str:
    """A spreadsheet drops the leading zeros of 007, and Windows turns the slashes."""
    return re.sub(r"^0+(?=\d+$)", "", name.strip().replace("\\", "/").casefold())
