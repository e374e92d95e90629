"""A user's own copies of SWaT, WADI and MetroPT-3, in the layouts in which they are handed out."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.detection.cases import Case, at, listed, marked, read
from monitoring.engine.errors import Refusal
from monitoring.engine.frame import Frame, merge
from monitoring.engine.times import DAY, MINUTE, SECOND, Span

WINDOW = 10 * SECOND
LEAKS = [
    ("2020-04-18 00:00", "2020-04-18 23:59"),
    ("2020-05-29 23:30", "2020-05-30 06:00"),
    ("2020-06-05 10:00", "2020-06-07 14:30"),
    ("2020-07-15 14:30", "2020-07-15 19:00"),
]


def table(path: Path, first_column: str) -> pd.DataFrame:
    """The table whose header starts with `first_column`, wherever in the first lines that stands."""
    if path.suffix == ".xlsx":
        starts = pd.read_excel(path, header=None, nrows=10, engine="calamine")[0].astype(str).tolist()
    else:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            starts = [file.readline().split(",")[0] for _ in range(10)]
    starts = [str(start).strip() for start in starts]
    if first_column not in starts:
        raise Refusal(f"{path.name} has no header that starts with “{first_column}”. Give the file as it came.")
    above = starts.index(first_column)
    found = (
        pd.read_excel(path, skiprows=above, engine="calamine")
        if path.suffix == ".xlsx"
        else pd.read_csv(path, skiprows=above)
    )
    return found.rename(columns=lambda name: name.strip().rpartition("\\")[2]).dropna(how="all")


def swat(normal: Path, attack: Path) -> Iterator[Case]:
    calm, attacked = (read(path, ignore=("Normal/Attack",), day_first=True) for path in (normal, attack))
    rows = table(attack, "Timestamp")
    times = pd.to_datetime(rows["Timestamp"].str.strip(), format="%d/%m/%Y %I:%M:%S %p").to_numpy("datetime64[us]")
    events = marked(times.view(np.int64), (rows["Normal/Attack"].str.replace(" ", "") == "Attack").to_numpy())
    yield Case(merge([calm, attacked]), WINDOW, min(int(calm.times[-1]), int(attacked.times[0])), events)


def wadi(normal: Path, attack: Path, events: Path | None = None) -> Iterator[Case]:
    """The 2019 attack file carries its labels. The 2017 one has none, and needs a list of events."""
    rows = table(attack, "Row")
    label = next((name for name in rows if name.startswith("Attack")), None)
    if label:
        attacked = counted(rows.drop(columns=label), "2017-10-09 18:00")
        spans = marked(attacked.times, (rows[label] == -1).to_numpy())
    elif events:
        attacked, spans = read(attack, day_first=False), listed(events)
    else:
        raise Refusal(f"{attack.name} has no labels. Give a third file with the start and end of each attack.")
    rows = table(normal, "Row")
    # The 2019 files lost their hours in a spreadsheet; a row is a second.
    calm = read(normal, day_first=False) if rows["Time"].iloc[0].count(":") == 2 else counted(rows, "2017-09-25 18:00")
    yield Case(merge([calm, attacked]), WINDOW, min(int(calm.times[-1]), int(attacked.times[0])), spans)


def counted(rows: pd.DataFrame, start: str) -> Frame:
    rows = rows.dropna(subset="Row")
    times = at(start) + (rows["Row"].to_numpy(np.int64) - 1) * SECOND
    return Frame(times, {name: rows[name].to_numpy(np.float64) for name in rows.columns[3:]})


def metropt3(path: Path) -> Iterator[Case]:
    frame = read(path)
    yield Case(frame, 5 * MINUTE, int(frame.times[0]) + 30 * DAY, [Span(at(start), at(end)) for start, end in LEAKS])
