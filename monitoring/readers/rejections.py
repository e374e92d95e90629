"""Rows that cannot be used: why not, and when they are reason to refuse the whole file."""

from collections.abc import Sequence
from dataclasses import dataclass

from monitoring.engine.errors import Refusal
from monitoring.readers.layout import Layout
from monitoring.readers.options import folded
from monitoring.readers.report import Report
from monitoring.readers.spellings import DESTROYED, NO_TIME, SPREADSHEET_DAMAGE

PATIENCE = 100_000  # rejected rows before a file is judged without reading it to its end


@dataclass
class Rejections:
    report: Report
    member: str = ""
    count: int = 0
    first: str = ""
    grave: int = 0  # times in the future, or destroyed
    first_grave: str = ""

    def add(self, line: int, reason: str, cells: Sequence[str], layout: Layout) -> None:
        named = [cell for cell in cells if cell]
        if folded("".join(named)) == folded("".join(layout.header)):
            reason = "it repeats the header"
        elif len(named) > 1 and layout.header[layout.time[0]] in named and not any(c[0].isdigit() for c in named):
            raise Refusal(f"Line {line} is a second header with other columns. Save each table as a file of its own.")
        self.report.reject([line], reason, self.member)
        self.count += 1
        self.first = self.first or f"line {line}: {reason}"

    def why_untimed(self, line: int, text: str, stamp: int, latest: int) -> str:
        if stamp > latest:
            self._note_grave(line, text, "lies in the future. Check the clock, the zone and the date order.")
            return f"“{text}” lies in the future"
        if DESTROYED.fullmatch(text):
            self._note_grave(line, text, SPREADSHEET_DAMAGE)
            return f"a spreadsheet cut the time to “{text}”"
        if stamp != NO_TIME:
            return f"“{text}” comes from a clock that was not set"
        return f"“{text}” is not a date and time" if text else "it has no time"

    def judge(self, live: bool) -> None:
        # One such time in a long history is a glitch; more are a wrong clock or a ruined export.
        if self.grave and (live or self.grave * 100 > self.report.rows):
            raise Refusal(self.first_grave)
        accepted = self.report.stored + self.report.repeated
        if self.count > max(accepted, 10 if accepted else 0):
            raise Refusal(
                f"Most rows cannot be read, starting with {self.first}. Each row needs a time such as"
                " 2024-05-02 07:00:00 and one cell for each column; a decimal comma between commas needs quotes."
            )

    def _note_grave(self, line: int, text: str, cause: str) -> None:
        self.grave += 1
        self.first_grave = self.first_grave or f"Line {line}: the time “{text}” {cause}"
