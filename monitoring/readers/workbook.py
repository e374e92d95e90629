"""A script that writes each visible sheet of a workbook as CSV: workbook.py WORKBOOK FOLDER MEMORY

It runs in a process of its own because the library lays a sheet out in memory whole. A tiny file with a cell in each
far corner would abort the server.
"""

import csv
import json
import sys
from contextlib import suppress
from pathlib import Path

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum


def spelt(cell: object) -> object:
    """A number, so that it neither passes for thousands nor, if whole, hints at the decimal mark of text cells."""
    if type(cell) is not float:
        return cell
    text = repr(cell).removesuffix(".0")
    return text + "0" if text[-4:-3] == "." else text


def write_sheets(workbook: Path, folder: Path) -> list[str]:
    with workbook.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    names = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    for number, name in enumerate(names):
        with (folder / str(number)).open("w", encoding="utf-8", newline="") as out:
            if (sheet := book.get_sheet_by_name(name)).start:
                csv.writer(out).writerows(map(spelt, row) for row in sheet.iter_rows(preserve_errors=True))
    return names


if __name__ == "__main__":
    with suppress(ImportError, ValueError):  # not every system has such limits
        import resource

        for limit in resource.RLIMIT_AS, resource.RLIMIT_FSIZE:
            resource.setrlimit(limit, (int(sys.argv[3]), resource.getrlimit(limit)[1]))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    print(json.dumps(write_sheets(Path(sys.argv[1]), Path(sys.argv[2]))))
