"""Rows that cannot be used: why not, and when they are reason to refuse the whole file."""

from collections.abc import Sequence
from dataclasses import dataclass

from monitoring.engine.errors import Refusal
from monitoring.readers.blocks import Block
from monitoring.readers.columns import Columns
from monitoring.readers.dates import NO_TIME
from monitoring.readers.options import folded
from monitoring.readers.report import Report
from monitoring.readers.time_shapes import DESTROYED, SPREADSHEET_DAMAGE

PATIENCE = 100_000  # rejected rows before a file is judged without reading it to its end


@dataclass
class Rejections:
    report: Report
    live: bool = False
    member: str = ""
    time_format: str = ""
    count: int = 0
    first: str = ""
    # Those whose cause may hold for the whole source: a wrong clock, a ruined export, another device.
    systematic: int = 0
    first_systematic: Refusal | None = None

    def add_misfits(self, block: Block, columns: Columns) -> None:
        for line, cells in block.misfits:
            self.add(line, f"it has {len(cells)} cells where the header has {len(columns.names)}", cells, columns)

    def add(self, line: int, reason: str, cells: Sequence[str], columns: Columns) -> None:
        named = [cell for cell in cells if cell]
        if folded("".join(named)) == folded("".join(columns.header)):
            reason = "it repeats the header"
        elif len(named) > 1 and columns.header[columns.time[0]] in named and not any(c[0].isdigit() for c in named):
            raise Refusal(f"Line {line} is a second header with other columns. Save each table as a file of its own.")
        self.report.reject([line], reason, self.member)
        self.count += 1
        self.first = self.first or f"line {line}: {reason}"

    def add_systematic(self, cause: Refusal, rows: int = 1) -> None:
        self.systematic += rows
        self.first_systematic = self.first_systematic or cause

    def why_untimed(self, line: int, text: str, stamp: int, latest: int) -> str:
        if stamp > latest:
            fix = "Check the clock, the zone and the date order."
            self.add_systematic(Refusal(f"Line {line}: the time “{text}” lies in the future. {fix}"))
            return f"“{text}” lies in the future"
        if DESTROYED.fullmatch(text):
            self.add_systematic(Refusal(f"Line {line}: the time “{text}” {SPREADSHEET_DAMAGE}"))
            return f"a spreadsheet cut the time to “{text}”"
        if stamp != NO_TIME:
            return f"“{text}” comes from a clock that was not set"
        return f"“{text}” is not a date and time" if text else "it has no time"

    def judge(self, accepted: int) -> None:
        """Refuse a file with too many rejections. A live batch keeps whatever it can, since it is not sent again."""
        if self.live and accepted:
            return
        # One such time in a long history is a glitch; more are a wrong clock or a ruined export.
        if self.first_systematic and self.systematic * 100 > accepted + self.report.rejected:
            raise self.first_systematic
        if self.count <= max(accepted, 10 if accepted else 0):
            return
        cause = f"Most rows cannot be read, starting with {self.first}."
        if self.time_format:
            raise Refusal(f"{cause} Check the time format, {self.time_format}.", "time_format")
        raise Refusal(
            f"{cause} Each row needs a time such as 2024-05-02 07:00:00 and one cell for each column; a decimal comma"
            " between commas needs quotes."
        )
