"""One sheet of a workbook as a table."""

import re
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import python_calamine as calamine

from zoo.data.cells import Cells, cell_text, from_values
from zoo.data.files.layout import SAMPLE_ROWS, find_layout, table_rows
from zoo.data.options import Request
from zoo.data.table import Table, concatenate, fold
from zoo.errors import ZooError, suggest
from zoo.system.memory import require_memory

Merge = tuple[tuple[int, int], tuple[int, int]]


def read_sheet(path: Path, origin: str, request: Request) -> Table:
    try:
        with path.open("rb") as file, calamine.load_workbook(file) as workbook:
            name = _choose_sheet(workbook, origin, request.options.sheet)
            merges, stale = None, False
            with suppress(zipfile.BadZipFile, KeyError), zipfile.ZipFile(path) as archive:  # .xls and .xlsb have no XML
                if "content.xml" in archive.namelist():
                    merges, stale = _open_document(archive.read("content.xml"), workbook.sheet_names.index(name))
                else:
                    stale = _lacks_results(archive, name)
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=merges is None)
            require_memory(100 * sheet.height * sheet.width, f"Reading {origin}", "Save the sheet as CSV.")
            rows: list[list[Any]] = sheet.to_python(preserve_errors=True, empty_as_none=True)
    except (calamine.CalamineError, ElementTree.ParseError) as error:
        raise ZooError(f"Cannot read {origin} as a workbook: {error}. Save it again, with no password.") from error
    if stale:
        raise ZooError(f"{origin} has formulas with no stored values. Open it in a spreadsheet, recalculate, and save.")
    for row in rows:
        row[:] = [cell.value if isinstance(cell, calamine.CellError) else cell for cell in row]
    head = [list(map(cell_text, row)) for row in rows[:SAMPLE_ROWS]]
    layout = find_layout(head, f"{origin}, sheet {name!r},", request)
    top, left = sheet.start or (0, 0)
    for (first, column), (last, _) in sheet.merged_cell_ranges if merges is None else merges:
        if layout.start <= first - top < len(rows) and 0 <= column - left < len(layout.header):
            for row in rows[first - top + 1 : last - top + 1]:  # a merged cell belongs to each of its rows
                row[column - left] = rows[first - top][column - left]

    def table(at: np.ndarray, notices: tuple[str, ...]) -> Table:
        columns = [_column([rows[row][position] for row in at]) for position in range(len(layout.header))]
        return Table(origin, layout.header, columns, at + top + 1, typed=False, notices=notices)

    body = table(np.arange(layout.start, len(rows)), layout.notices)
    kept = concatenate(list(table_rows([body], layout, request)))
    # Without the footnotes, a first column may have one type.
    return kept if len(kept) == len(body) else table(kept.row_numbers - top - 1, kept.notices)


def _open_document(content: bytes, sheet: int) -> tuple[list[Merge], bool]:
    """The merged cells of an `.ods` sheet, which calamine does not give, and whether a formula lacks its value."""
    merges, stale, row = list[Merge](), False, 0
    tables = ElementTree.fromstring(content).findall(".//{*}spreadsheet/{*}table")
    for line in tables[sheet].iterfind(".//{*}table-row"):
        column = 0
        for cell in map(_attributes, line):
            stale |= "formula" in cell and "value-type" not in cell
            if (span := int(cell.get("number-rows-spanned", 1))) > 1:
                merges.append(((row, column), (row + span - 1, column)))
            column += int(cell.get("number-columns-repeated", 1))
        row += int(_attributes(line).get("number-rows-repeated", 1))
    return merges, stale


def _lacks_results(archive: zipfile.ZipFile, name: str) -> bool:
    """Whether a program wrote formulas into an `.xlsx` sheet with no values, or with zeros to stand in for them."""
    book, links = (ElementTree.fromstring(archive.read(f"xl/{p}")) for p in ("workbook.xml", "_rels/workbook.xml.rels"))
    link = next(_attributes(sheet)["id"] for sheet in book.iterfind(".//{*}sheet") if sheet.get("name") == name)
    part = next(each.attrib["Target"] for each in links if each.get("Id") == link)
    content = archive.read(part[1:] if part[0] == "/" else f"xl/{part}")
    found = re.findall(rb"<c ([^>]*)><f\b[^<]*(?:</f>)?(?:<v>([^<]*))?", content)
    values = [value for attributes, value in found if b't="str"' not in attributes]  # an empty text is a value
    # One row of formulas over ranges holds totals, which are not needed.
    rows = {re.findall(rb'r="[A-Z]+(\d+)"|$', attributes)[0] for attributes, _ in found}
    only_totals = len(rows) == 1 and re.search(rb"<f>[^<]*:", content)
    zeros = set(values) == {b"0"} and book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
    return (zeros or b"" in values) and not only_totals


def _attributes(element: ElementTree.Element) -> dict[str, str]:
    return {key.rpartition("}")[2]: value for key, value in element.items()}


def _choose_sheet(workbook: calamine.CalamineWorkbook, origin: str, wanted: str | int | None) -> str:
    names = workbook.sheet_names
    if wanted is not None:
        by_name = {str(at): name for at, name in enumerate(names, 1)} | {fold(name): name for name in reversed(names)}
        if fold(str(wanted)) not in by_name:
            raise ZooError(f"--sheet: {origin} has no sheet {wanted!r}. {suggest(str(wanted), names)}")
        return by_name[fold(str(wanted))]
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
    return tables[0].name if tables else names[0]


def _column(values: list[Any]) -> Cells:
    # A mixed column becomes text. Beside the text 1,5 the number 1.234 must not then pass for a thousand.
    if any(isinstance(value, str) and re.fullmatch(r"\s*-?\d+,(\d\d?|\d{4,})\s*", value) for value in values):
        values = [cell_text(value).replace(".", ",") if isinstance(value, float) else value for value in values]
    return from_values(np.array(values, object))
