"""Files and payloads to tidy frames."""

import io
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from monitoring.engine.errors import Refusal
from monitoring.engine.frame import Frame
from monitoring.engine.times import Span
from monitoring.readers.options import ReadOptions
from monitoring.readers.report import Report

__all__ = ["ReadOptions", "Report", "parse_time", "read_events", "read_file", "read_payload"]


def _frame(table: Any, options: ReadOptions, report: Report) -> Frame:
    import pandas as pd

    table = table.rename(columns=str.strip)
    table = table.drop(columns=[c for c in table if c.startswith("Unnamed") or c in options.ignore])
    time = next((c for c in table if "time" in c.lower()), table.columns[0])
    try:
        table.index = pd.to_datetime(table.pop(time), utc=True, dayfirst=bool(options.day_first))
    except ValueError as error:
        raise Refusal(f"Cannot read the times: {error}") from error
    frame = Frame.from_pandas(table.apply(pd.to_numeric, errors="coerce").groupby(level=0).last())
    report.rows += len(table)
    report.stored += len(frame)
    report.repeated += len(table) - len(frame)
    return frame


def read_file(
    path: Path | str, options: ReadOptions, report: Report, progress: Callable[[float], object] | None = None
) -> Iterator[Frame]:
    import pandas as pd

    with Path(path).open("rb") as file:
        separator = ";" if b";" in file.readline() else ","
    yield _frame(pd.read_csv(path, sep=separator), options, report)


def read_payload(body: bytes, content_type: str, options: ReadOptions, report: Report) -> Frame:
    import pandas as pd

    if "json" not in content_type:
        return _frame(pd.read_csv(io.BytesIO(body)), options, report)
    rows = json.loads(body)
    return _frame(pd.DataFrame(rows.get("readings", [rows]) if isinstance(rows, dict) else rows), options, report)


def parse_time(text: str, options: ReadOptions) -> int:
    import pandas as pd

    try:
        return pd.to_datetime(text, utc=True).value // 1000
    except ValueError as error:
        raise Refusal(f"“{text}” is not a time.") from error


def read_events(path: Path | str, options: ReadOptions) -> list[tuple[Span, str]]:
    import pandas as pd

    return [
        (Span(parse_time(row[0], options) - 1, parse_time(row[1], options)), str(row[2]) if len(row) > 2 else "")
        for row in pd.read_csv(path).values
    ]
