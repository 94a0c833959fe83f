"""The one form that every source is read into: named columns of cells that nothing has interpreted yet."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zoo.data.cells import Cells, as_text, cell_text, is_empty, is_text
from zoo.data.limits import MAX_COLUMNS
from zoo.errors import ZooError, suggest


@dataclass(frozen=True)
class Table:
    """All of a source, or one chunk of its rows."""

    origin: str
    header: Sequence[str]
    """The headings as the user wrote them, and an empty one for a column without."""
    columns: Sequence[Cells]
    row_numbers: np.ndarray
    """What to call each row in a message: its line in a file, or else its position from 1."""
    typed: bool = True
    """False for text files and sheets, where the text `1` is a number."""
    delimiter: str | None = None
    decimal: str | None = None
    """The decimal mark of the first rows of a text file, if they agree on one."""
    notices: tuple[str, ...] = ()
    shape: tuple[int, ...] | None = None
    """The shape of one row's inputs, if they came as a signal or an image."""
    num_targets: int = 0
    """How many of the last columns, before any weights, came separately as targets."""
    has_weights: bool = False
    needs_target: bool = False
    """Whether the order of the columns means nothing, so that the user must name the target."""
    categorical: frozenset[int] = frozenset()
    """The positions of columns whose own type says that they hold categories."""
    credit: str = ""

    def __post_init__(self) -> None:
        require_width(self.num_inputs, self.origin)

    def __len__(self) -> int:
        return len(self.row_numbers)

    @cached_property
    def names(self) -> list[str]:
        return [tidy(heading) or f"column_{position}" for position, heading in enumerate(self.header, 1)]

    @property
    def num_inputs(self) -> int:
        return len(self.header) - self.num_targets - self.has_weights

    @cached_property
    def named(self) -> bool:
        return any(self.header[: self.num_inputs])

    @cached_property
    def _by_folded_name(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            positions.setdefault(fold(name), []).append(position)
        return positions

    def find(self, name: str) -> int | None:
        """The position of a column, whatever its letter case and spacing, unless only those tell two apart."""
        alike = self._by_folded_name.get(fold(name), [])
        found = alike if len(alike) < 2 else [at for at in alike if self.names[at] == tidy(name)] or alike
        if len(found) > 1:
            where = f"at positions {found[0] + 1} and {found[1] + 1}"
            raise ZooError(f"{self.origin} has the column {name!r} twice, {where}. Rename or remove one.")
        return found[0] if found else None

    def locate(self, name: str | int, option: str) -> int:
        """The position of the column that the user gave to `option`, by name or by position from 1."""
        if (position := self.find(name := str(name))) is not None:
            return position
        if name.isdecimal() and 1 <= int(name) <= len(self.names):
            return int(name) - 1
        hint = "" if self.named else " It seems to have no header; if its first row is one, use --header."
        raise ZooError(f"{option}: {self.origin} has no column {name!r}. {suggest(name, self.names)}{hint}")

    def locate_targets(self, targets: Sequence[str]) -> list[int]:
        given_apart = range(self.num_inputs, self.num_inputs + self.num_targets * (not self.needs_target))
        return list(dict.fromkeys(self.locate(name, "--target") for name in targets) or given_apart)

    def locate_weights(self, weight: str | None) -> int | None:
        given_apart = len(self.names) - 1 if self.has_weights else None
        return given_apart if weight is None else self.locate(weight, "--weight")

    def is_padding(self, position: int) -> bool:
        """Whether a column has neither a heading nor a value, as after a trailing delimiter."""
        return not self.typed and not self.header[position].strip() and bool(is_empty(self.columns[position]).all())

    def filter(self, keep: np.ndarray) -> "Table":
        if keep.all():
            return self
        mask = pa.array(keep)
        return replace(self, columns=[cells.filter(mask) for cells in self.columns], row_numbers=self.row_numbers[keep])

    def slice(self, start: int, stop: int) -> "Table":
        if start == 0 and stop >= len(self):
            return self
        return replace(self, columns=[c[start:stop] for c in self.columns], row_numbers=self.row_numbers[start:stop])

    def refuse(self, position: int, wrong: np.ndarray, complaint: str) -> None:
        """If `wrong` marks any cells, raise an error that names the first."""
        if wrong.any():
            value = cell_text(self.columns[position][row := int(wrong.argmax())].as_py())[:60]
            more = f" (the first of {wrong.sum():,} such cells)" if wrong.sum() > 1 else ""
            where = f"{self.origin}, row {self.row_numbers[row]}, column {self.names[position]!r}"
            raise ZooError(f"{where}: {value!r}{more} {complaint}")


def concatenate(chunks: Sequence[Table]) -> Table:
    """A column that is text in any chunk becomes text in all, so that its kind does not depend on where they end."""
    last, filled = chunks[-1], [chunk for chunk in chunks if len(chunk)] or chunks[-1:]
    if len(filled) == 1:
        return replace(filled[0], notices=last.notices)

    def join(parts: Sequence[Cells]) -> Cells:
        if len({cells.type for cells in parts}) > 1:
            parts = [c if is_text(c) else pc.replace_substring(as_text(c), ".", last.decimal or ".") for c in parts]
        return pa.chunked_array([part for cells in parts for part in getattr(cells, "chunks", [cells])], parts[0].type)

    columns = [join(parts) for parts in zip(*(chunk.columns for chunk in filled), strict=True)]
    return replace(last, columns=columns, row_numbers=np.concatenate([chunk.row_numbers for chunk in filled]))


def require_width(width: int, origin: str) -> None:
    if width > MAX_COLUMNS + 1:  # one may be the target
        raise ZooError(f"{origin} has {width:,} columns or positions in a row, and the limit is {MAX_COLUMNS:,}.")


def tidy(name: str) -> str:
    """A heading with single spaces inside, none around, and accents in one form."""
    return " ".join(unicodedata.normalize("NFC", name).replace("\ufeff", "").replace("\u200b", "").split())


def fold(name: str) -> str:
    """What two spellings of a heading have in common."""
    return tidy(name.replace("_", " ").replace("’", "'")).casefold().removeprefix("# ").strip("'")
