"""One sheet of a workbook as a table."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import python_calamine as calamine

from zoo.data.files.header import SAMPLE_ROWS, find_layout, is_note, notes_notice, without_empty_rows
from zoo.data.files.in_memory import cell_text, from_values
from zoo.data.options import ReadOptions
from zoo.data.table import Cells, Table, fold
from zoo.errors import ZooError, suggest
from zoo.system.memory import require_memory


def read_sheet(path: Path, origin: str, options: ReadOptions, expected: Sequence[str]) -> Table:
    try:
        with path.open("rb") as file, calamine.load_workbook(file) as workbook:
            has_merges = path.suffix.lower() != ".ods"
            sheet = workbook.get_sheet_by_name(
                _choose_sheet(workbook, origin, options.sheet), load_merged_cells=has_merges
            )
            require_memory(100 * sheet.height * sheet.width, f"Reading {origin}", "Save the sheet as CSV.")
            rows: list[list[Any]] = sheet.to_python(preserve_errors=True, empty_as_none=True)
    except calamine.CalamineError as error:
        raise ZooError(f"Cannot read {origin} as a workbook: {error}. Save it again, with no password.") from error
    for row in rows:
        row[:] = [cell.value if isinstance(cell, calamine.CellError) else cell for cell in row]
    head = [list(map(cell_text, row)) for row in rows[:SAMPLE_ROWS]]
    layout = find_layout(head, f"{origin}, sheet {sheet.name!r},", options, expected)
    top, left = sheet.start or (0, 0)
    for (first, column), (last, _) in sheet.merged_cell_ranges if has_merges else ():
        if first - top >= layout.start and 0 <= column - left < len(layout.header):
            for row in rows[first - top + 1 : last - top + 1]:  # a merged cell belongs to each of its rows
                row[column - left] = rows[first - top][column - left]
    end = len(rows)
    while end > layout.start + 1 and (_is_blank(rows[end - 1]) or is_note(list(map(cell_text, rows[end - 1])))):
        end -= 1
    notes = [top + at + 1 for at in range(end, len(rows)) if not _is_blank(rows[at])]
    body = rows[layout.start : end]
    columns = [_column([row[position] for row in body]) for position in range(len(layout.header))]
    numbers = np.arange(layout.start, end) + top + 1
    notices = (*layout.notices, *map(notes_notice, notes[:1]))
    return without_empty_rows(Table(origin, layout.header, columns, numbers, typed=False, notices=notices))


def _choose_sheet(workbook: calamine.CalamineWorkbook, origin: str, wanted: str | int | None) -> str:
    names = workbook.sheet_names
    if wanted is not None:
        matches = [name for name in names if fold(name) == fold(str(wanted))]
        matches += [name for position, name in enumerate(names, 1) if str(position) == str(wanted)]
        if not matches:
            raise ZooError(f"--sheet: {origin} has no sheet {wanted!r}. {suggest(str(wanted), names)}")
        return matches[0]
    if len(names) == 1:
        return names[0]
    sheets = [
        workbook.get_sheet_by_name(entry.name, load_merged_cells=False)
        for entry in workbook.sheets_metadata
        if entry.typ == calamine.SheetTypeEnum.WorkSheet and entry.visible == calamine.SheetVisibleEnum.Visible
    ]
    tables = [sheet for sheet in sheets if sheet.height > 1 and sheet.width > 1] or [s for s in sheets if s.height]
    if len(tables) > 1:
        listed = ", ".join(repr(sheet.name) for sheet in tables)
        raise ZooError(f"{origin} has a table on several sheets: {listed}. Choose one with --sheet.")
    if not tables:
        raise ZooError(f"{origin} is empty.")
    return tables[0].name


def _is_blank(row: list[Any]) -> bool:
    return not any(cell_text(cell).strip() for cell in row)


def _column(values: list[Any]) -> Cells:
    # A mixed column becomes text. Beside the text 1,5 the number 1.234 must not then pass for a thousand.
    if any(isinstance(value, str) and re.fullmatch(r"\s*-?\d+,(\d\d?|\d{4,})\s*", value) for value in values):
        values = [cell_text(value).replace(".", ",") if isinstance(value, float) else value for value in values]
    return from_values(np.array(values, object))
