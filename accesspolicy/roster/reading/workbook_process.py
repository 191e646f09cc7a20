"""A program that reads a workbook on stdin and prints the rows of its sheets as JSON lines.

It runs apart because a tiny workbook can make the parser ask for more memory than the machine has, and the parser then
aborts its process. Each sheet is printed as its name, then `[number, cells]` for each row that holds anything.
"""

import io
import sys

import orjson
from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

MEMORY_BYTES = 512 * 1024 * 1024
UNREADABLE, LOCKED, TOO_LARGE, TOO_MANY_ROWS = range(10, 14)


def _limit_memory() -> None:
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def _text(cell: object) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()


def _print_sheets(workbook: CalamineWorkbook, max_rows: int, max_cells: int) -> int:
    for about in workbook.sheets_metadata:
        if about.typ != SheetTypeEnum.WorkSheet or about.visible != SheetVisibleEnum.Visible:
            continue
        sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=False)
        if sheet.end is None:
            continue
        max_cells -= (sheet.end[0] + 1) * sheet.width
        if max_cells < 0:
            return TOO_LARGE
        sys.stdout.buffer.write(orjson.dumps(about.name) + b"\n")
        rows = (row for row in enumerate(sheet.iter_rows(), 1) if row[1].count("") < len(row[1]))
        for count, (number, cells) in enumerate(rows):
            if count == max_rows:
                return TOO_MANY_ROWS
            sys.stdout.buffer.write(orjson.dumps([number, [_text(cell) for cell in cells]]) + b"\n")
    return 0


def main(max_rows: int, max_cells: int) -> int:
    _limit_memory()
    try:
        return _print_sheets(CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read())), max_rows, max_cells)
    except PasswordError:
        return LOCKED
    except CalamineError as error:
        return TOO_LARGE if "limit exceeded" in str(error) else UNREADABLE
    except MemoryError:
        return TOO_LARGE


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
