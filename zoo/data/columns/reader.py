"""Reading a column's cells as one kind of value. Training and prediction both go through here."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zoo.data.cells import Cells, as_floats, as_text, flags, is_moment, is_numeric, is_text, matches
from zoo.data.columns.dates import is_duration, order_evidence, parse_dates, parse_durations
from zoo.data.columns.numbers import decimal_evidence, parse_numbers, parse_plain
from zoo.data.columns.spellings import canonical, loose, loose_codes, merge_spellings
from zoo.data.options import ReadOptions
from zoo.data.schema import BLANK_TEXTS, UNSEEN, Column, Habits
from zoo.data.table import Table, fold

NUMBER_BLANKS = (*BLANK_TEXTS, "-", "--", "–", "—", ".", "None", "none", "Null", "N.A.", "n.a.", "missing", "Missing")
"""The texts that are a blank among numbers, dates or booleans. Among categories, `None` and `-` may be meant."""

SPREADSHEET_ERROR = r"^(#[A-Z][A-Z/0_]+[!?]?|#{3,}|Err:\d+|[+-]?(?i:inf|infinity))$"
TRUTH = {"true": 1.0, "false": 0.0}
_ANSWERS = {**TRUTH, "yes": 1.0, "no": 0.0, "y": 1.0, "n": 0.0, "t": 1.0, "f": 0.0, "1": 1.0, "0": 0.0}
_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
_SAMPLE = 2000

Evidence = Callable[[Cells], tuple[int, int, np.ndarray]]


class CellReader:
    """Reads one source. It remembers each column's decimal mark and date order from one chunk to the next.

    An infinite cell is an error, unless `finite` is false.
    """

    def __init__(self, options: ReadOptions, habits: Habits | None = None, finite: bool = True) -> None:
        self.options, self.habits, self.finite = options, habits or Habits(), finite
        self.notices: list[str] = []
        self.blank = (*options.blank, *self.habits.blank)
        self.decimals: dict[int, str] = {}
        self.date_orders: dict[int, str] = {}
        self.spans: set[int] = set()
        """The columns whose numbers were clock times or durations."""
        self._last: tuple[Cells, Cells, np.ndarray] | None = None
        self._agreed: dict[Evidence, str | None] = {}

    def encode(self, table: Table, position: int, column: Column, remedy: str = "") -> np.ndarray:
        """The column as float64 codes."""
        if column.kind == "category":
            return self.categories(table, position, column.categories)
        if column.kind == "boolean":
            return self.booleans(table, position)
        return (self.numbers if column.kind == "number" else self.dates)(table, position, remedy)

    def texts(self, cells: Cells, blanks: Sequence[str] = NUMBER_BLANKS) -> Cells:
        """The cells as trimmed text, with nulls for blanks."""
        texts = pc.utf8_trim(as_text(cells), " \t\r\n\0\u00a0\u200b\u202f\u3000\ufeff")
        return pc.if_else(pc.is_in(texts, pa.array([*blanks, *self.blank], texts.type)), None, texts)

    def distinct(self, cells: Cells, blanks: Sequence[str] = NUMBER_BLANKS) -> tuple[Cells, np.ndarray]:
        """The `texts` of the distinct cells, and each row's index into them. Work on these is done once a value."""
        if self._last is None or self._last[0] is not cells:  # several steps in a row ask about one column
            encoded = pc.dictionary_encode(as_text(cells), null_encoding="encode")
            encoded = encoded.combine_chunks() if isinstance(encoded, pa.ChunkedArray) else encoded
            self._last = cells, encoded.dictionary, encoded.indices.to_numpy().astype(np.intp)
        return self.texts(self._last[1], blanks), self._last[2]

    def count_categories(self, cells: Cells, blanks: Sequence[str], column: str) -> Counter[str]:
        texts, rows = self.distinct(cells, blanks)
        counts, spellings = Counter[str](), dict[str, str]()
        found = zip(np.bincount(rows).tolist(), texts.fill_null("").to_pylist(), strict=True)
        for count, text in sorted(found, key=lambda pair: -pair[0]):
            if name := canonical(text):  # a no-break space looks like any other, so the commoner spelling stands
                counts[spellings.setdefault(name.replace("\u00a0", " "), name)] += count
        if fold(column) in map(fold, map(str, self.options.categorical)):
            return counts
        counts, notice = merge_spellings(counts, column)
        self.notices += [notice] if notice else []
        return counts

    def numbers(self, table: Table, position: int, remedy: str = "") -> np.ndarray:
        cells = table.columns[position]
        if is_numeric(cells):
            values = as_floats(cells)
        elif pa.types.is_duration(cells.type) or pa.types.is_time(cells.type):
            values = as_floats(cells.cast(f"int{cells.type.bit_width}")) / _PER_SECOND[cells.type.unit]
            self.spans.add(position)
        else:
            values = self._text_numbers(table, position, remedy)
        if self.blank:  # a marker such as -999 is a blank however it is spelled
            values = np.where(np.isin(values, parse_numbers(pa.array(self.blank), ".")), np.nan, values)
        table.refuse(position, np.isinf(values) & self.finite, "is infinity. Put a number there or leave it blank.")
        return values

    def booleans(self, table: Table, position: int) -> np.ndarray:
        if pa.types.is_boolean(table.columns[position].type):
            return as_floats(table.columns[position])
        texts, rows = self.distinct(table.columns[position])
        known = _ANSWERS if self.finite else _ANSWERS | {"inf": np.inf, "-inf": -np.inf}
        answers = [np.nan if text is None else known.get(canonical(text).lower(), -1) for text in texts.to_pylist()]
        values = np.array(answers, float)[rows]
        table.refuse(position, values == -1, "is neither true nor false. Correct it or leave it blank.")
        return values

    def dates(self, table: Table, position: int, remedy: str = "") -> np.ndarray:
        cells = table.columns[position]
        if is_moment(cells):
            return as_floats(cells)
        if is_numeric(cells) and table.typed:
            return self.numbers(table, position)
        texts, rows = self.distinct(cells)
        for zone in (None, "UTC"):
            if (values := parse_plain(texts, pa.timestamp("us", zone))) is not None:
                return values[rows]
        if not (order := self.options.date_order or self.date_orders.get(position)):
            day_first, month_first, either = order_evidence(texts)
            if day_first or month_first:
                order = "dmy" if day_first >= month_first else "mdy"
            elif either.any():
                order = self._elsewhere(table, order_evidence, "dmy", "mdy") or self.habits.date_order
            complaint = "could have the day or the month first. Use --date-order dmy or --date-order mdy."
            table.refuse(position, either[rows] & (not order), complaint)
        if order:
            self.date_orders[position] = order
        values = parse_dates(texts, order or "dmy")
        how = f" in the order {order} (see --date-order)" if order else ""
        table.refuse(position, _unread(texts, values)[rows], f"is not a date{how}. Write it as 2024-12-31{remedy}.")
        return values[rows]

    def categories(self, table: Table, position: int, known: Sequence[str]) -> np.ndarray:
        """Indices into `known`. Another spelling of a category counts if it can mean only that one."""
        exact = dict.fromkeys(BLANK_TEXTS, np.nan) | {name: code for code, name in enumerate(known) if name}
        texts, rows = self.distinct(table.columns[position], [""])
        names = (canonical(text or "") for text in texts.to_pylist())
        codes = [exact[n] if n in exact else loose_codes(tuple(known)).get(loose(n), UNSEEN) for n in names]
        return np.array(codes, float)[rows]

    def _text_numbers(self, table: Table, position: int, remedy: str) -> np.ndarray:
        cells, decimal = table.columns[position], self.options.decimal or self.decimals.get(position)
        written_as = pa.float64() if (decimal or table.decimal) == "." else pa.int64()
        if is_text(cells) and (values := parse_plain(cells, written_as)) is not None:
            return values
        if (values := parse_plain(texts := self.texts(cells), written_as)) is not None:
            return values
        if 2 * is_duration(sample := texts.drop_null()[:_SAMPLE]).sum() > len(sample):
            return self._durations(table, position, remedy)
        if matches(sample, "(?i)^(true|false)$").all():  # for a model that was trained on 1 and 0
            return self.booleans(table, position)
        decimal = decimal or self._decimal(table, position, texts)
        values = parse_numbers(texts, decimal)
        how = " with a decimal comma (see --decimal)" if decimal == "," else ""
        complaint = f"is not a number{how}. Correct it, or give that text to --blank if it means a blank{remedy}."
        table.refuse(position, _unread(texts, values), complaint)
        return values

    def _durations(self, table: Table, position: int, remedy: str) -> np.ndarray:
        texts, rows = self.distinct(table.columns[position])
        values = parse_durations(texts)
        unread = _unread(texts, values)
        table.refuse(position, unread[rows], f"is not a time or a duration. Write it as 08:30:00{remedy}.")
        short = matches(texts, r"^(2[5-9]|[3-5]\d):\d\d$") & matches(texts, ":.*:").any()
        table.refuse(position, short[rows], "could be hours or minutes. Write it in three parts, h:mm:ss.")
        self.spans.add(position)
        return values[rows]

    def _decimal(self, table: Table, position: int, texts: Cells) -> str:
        """The column's decimal mark. If all its cells are like 1,234, the rest of the table decides, or training."""
        points, commas, either = decimal_evidence(texts[:_SAMPLE])
        if not points and not commas:
            points, commas, either = decimal_evidence(texts)
        if points or commas:
            return self.decimals.setdefault(position, "." if points >= commas else ",")
        if not either.any():
            return "."
        habit = self.habits.decimal if table.delimiter == self.habits.delimiter else None
        decimal = table.decimal or self._elsewhere(table, decimal_evidence, ".", ",") or habit
        if not decimal and (table.delimiter == ";" or (matches(texts, ",") & either).any()):
            complaint = "could have decimals or thousands. Use --decimal . or --decimal , to name the decimal mark."
            table.refuse(position, either, complaint)
        return self.decimals.setdefault(position, decimal or ".")

    def _elsewhere(self, table: Table, evidence: Evidence, *choices: str) -> str | None:
        """The convention of the table's other columns, if they agree on one."""
        if evidence not in self._agreed:
            sample = (self.texts(cells[:_SAMPLE]).drop_null() for cells in table.columns if is_text(cells))
            # A stray 1,5 in a column of remarks says little.
            votes = [counts for texts in sample if 10 * sum(counts := evidence(texts)[:2]) >= len(texts)]
            shown = {choice for counts in votes for choice, count in zip(choices, counts, strict=True) if count}
            self._agreed[evidence] = shown.pop() if len(shown) == 1 else None
        return self._agreed[evidence]


def _unread(texts: Cells, values: np.ndarray) -> np.ndarray:
    return np.isnan(values) & flags(pc.is_valid(texts))
