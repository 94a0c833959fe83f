"""The answers a user can give where a file leaves its reading open. Imports nothing heavy."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from zoo.errors import ZooError

WHITESPACE = " "
"""The delimiter that stands for any run of spaces and tabs."""

_DELIMITER_WORDS = {"tab": "\t", "\\t": "\t", "space": " ", "whitespace": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class ReadOptions:
    """Every field is optional, and is the command-line option of the same name."""

    sheet: str | int | None = None
    """A workbook's sheet, by name or by position from 1."""
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool | None = None
    date_order: str | None = None
    """`dmy` or `mdy`."""
    categorical: tuple[str, ...] = ()
    """Columns to read as categories, whatever they look like. In these, `NA` and `?` are categories too."""
    blank: tuple[str, ...] = ()
    """More cell texts that mean a blank."""
    keep: tuple[str, ...] = ()
    """Columns to keep although they look like an identifier or free text."""
    pad_rows: bool = False
    """Whether a row with too few cells has merely left out its last blanks."""
    download: bool = False
    """Whether a `tfds:` data set that is not on this machine may be fetched."""
    recording: Any = None
    """In a long table, the column or columns that tell recordings apart. False says that each row is a signal."""
    window: int | None = None
    """Cut each recording into windows of this many samples."""
    stride: int | None = None
    """The samples from one window's start to the next; by default a whole window."""
    channels_first: bool | None = None
    """Whether arrays are `(rows, channels, length)`."""

    def __post_init__(self) -> None:
        for name in ("categorical", "blank", "keep"):
            given = getattr(self, name) or ()
            several = [given] if isinstance(given, str | int | float) else given
            object.__setattr__(self, name, tuple(str(text).strip() for text in several))
        if self.recording is True:
            raise ZooError("recording takes a column's name, or several, or False.")
        if self.recording is not False:
            given = [self.recording] if isinstance(self.recording, str | int) else self.recording or ()
            object.__setattr__(self, "recording", tuple(map(str, given)) or None)
        for name in ("window", "stride"):
            if (count := getattr(self, name)) is not None:
                if isinstance(count, bool) or not hasattr(count, "__index__") or count < 1:
                    raise ZooError(f"--{name} must be a whole number of samples, at least 1; got {count!r}.")
                object.__setattr__(self, name, int(count))
        if self.delimiter is not None:
            delimiter = _DELIMITER_WORDS.get(self.delimiter, self.delimiter)
            if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
                raise ZooError(f"--delimiter must be one character, 'tab' or 'space'; got {self.delimiter!r}.")
            object.__setattr__(self, "delimiter", delimiter)
        if self.decimal not in (None, ".", ","):
            raise ZooError(f"--decimal must be '.' or ','; got {self.decimal!r}.")
        if self.date_order not in (None, "dmy", "mdy"):
            raise ZooError(f"--date-order must be 'dmy' or 'mdy'; got {self.date_order!r}.")
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)
            except LookupError:
                raise ZooError(f"--encoding {self.encoding!r} is unknown. Try utf-8, utf-16 or cp1252.") from None
            object.__setattr__(self, "encoding", codecs.lookup(self.encoding).name)

    @property
    def recording_columns(self) -> tuple[str, ...]:
        return self.recording or ()

    def require_no_signals(self) -> None:
        if self.recording or self.window or self.stride:
            raise ZooError("--recording, --window and --stride make signals, and this model takes a table.")


DEFAULT_OPTIONS = ReadOptions()


@dataclass(frozen=True)
class Request:
    """What a file's reader is told beside the user's options."""

    options: ReadOptions
    expected: Sequence[str] = ()
    """Names that help to find a header."""
    whole: bool = False
    """True to train or score, when all rows are held at once. In prediction, they stream and none may be lost."""
    verbatim: Sequence[str] = ()
    """Columns whose text matters even where it is a number."""
