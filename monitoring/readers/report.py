"""An account of an import that adds up: rows = stored + repeated + rejected."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from monitoring.engine.frame import Frame
from monitoring.engine.times import Times

LISTED = 50
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}


@dataclass
class Report:
    rows: int = 0
    stored: int = 0
    repeated: int = 0
    rejected: int = 0
    conflicts: int = 0  # rows that replaced a different reading of the same signal and time
    invalid: dict[str, int] = field(default_factory=dict)
    rejections: list[dict[str, Any]] = field(default_factory=list)  # the first few {"line": 7, "reason": "..."}
    format: str = ""
    separator: str = ""
    header_line: int = 0
    time_column: str = ""
    time_spelling: str = ""
    day_first: bool | None = None
    zone: str = ""
    layout: str = "wide"
    left_out: dict[str, str] = field(default_factory=dict)  # column or tag: why
    units: dict[str, str] = field(default_factory=dict)
    origins: dict[str, str] = field(default_factory=dict)  # signal: the one device or topic that may write it
    notes: list[str] = field(default_factory=list)

    def accept(self, rows: int, stored: int) -> None:
        self.rows += rows
        self.stored += stored
        self.repeated += rows - stored

    def reject(self, lines: Sequence[int] | Times, reason: str, member: str = "") -> None:
        self.rows += len(lines)
        self.rejected += len(lines)
        reason += f" (in {member})" if member else ""
        self.rejections += [{"line": int(line), "reason": reason} for line in lines[: LISTED - len(self.rejections)]]

    def note(self, text: str) -> None:
        text = text.replace("\0", "")
        if text not in self.notes and len(self.notes) < LISTED:
            self.notes.append(text)

    def discount(self, frame: Frame, known: Frame) -> None:
        """Recount a frame just read against what is already held for its time range."""
        if not len(frame) or not len(known):
            return
        frame = frame.take(np.isin(frame.times, known.times, assume_unique=True))
        adds, clashes = np.zeros((2, len(frame)), dtype=bool)
        same_cells = clashing_cells = 0
        for _, (rows, new), old in frame.beside(known):
            differs = new != old
            clashing = rows[differs & ~np.isnan(old)]
            adds[rows[differs]] = clashes[clashing] = True
            same_cells += len(rows) - int(np.count_nonzero(differs))
            clashing_cells += len(clashing)
        long = self.layout == "long"
        repeats = same_cells if long else int((~adds).sum())
        self.stored -= repeats
        self.repeated += repeats
        self.conflicts += clashing_cells if long else int(clashes.sum())

    def lines(self) -> list[str]:
        how = [
            f"Read as {self.format}",
            f"separated by {SEPARATORS[self.separator]}" if self.separator else "",
            f"header on line {self.header_line}" if self.header_line else "",
            "one row a reading" if self.layout == "long" else "one column a signal",
        ]
        lines = [
            f"{self.rows:,} rows read: {self.stored:,} stored, {self.repeated:,} repeated, {self.rejected:,} rejected.",
            ", ".join(filter(None, how)) + ".",
        ]
        if self.time_spelling:
            lines.append(f"Times from “{self.time_column}”: {self.time_spelling}, {self.zone}.")
        if self.conflicts:
            lines.append(f"Conflicts: {self.conflicts:,}. Of two readings for one signal and time, the later was kept.")
        lists: dict[str, dict] = {"Invalid values": self.invalid, "Units": self.units, "Left out": self.left_out}
        for title, entries in lists.items():
            if entries:
                listed = [f"{name} ({entry})" for name, entry in entries.items()]
                more = f" and {len(listed) - LISTED:,} more" if len(listed) > LISTED else ""
                lines.append(f"{title}: {', '.join(listed[:LISTED])}{more}.")
        lines += [f"Rejected line {rejection['line']}: {rejection['reason']}." for rejection in self.rejections]
        if self.rejected > len(self.rejections):
            lines.append(f"{self.rejected - len(self.rejections):,} more lines were rejected.")
        return lines + self.notes
