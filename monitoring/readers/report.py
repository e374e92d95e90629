"""An account of an import that adds up: rows = stored + repeated + rejected."""

from dataclasses import dataclass, field
from typing import Any

from monitoring.engine.frame import Frame


@dataclass
class Report:
    rows: int = 0
    stored: int = 0
    repeated: int = 0
    rejected: int = 0
    conflicts: int = 0
    invalid: dict[str, int] = field(default_factory=dict)
    rejections: list[dict[str, Any]] = field(default_factory=list)  # {"line": 7, "reason": "..."}
    format: str = ""
    separator: str = ""
    header_line: int = 0
    time_column: str = ""
    time_spelling: str = ""
    zone: str = ""
    layout: str = "wide"
    left_out: dict[str, str] = field(default_factory=dict)  # column: why
    units: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def discount(self, frame: Frame, known: Frame) -> None:
        pass

    def lines(self) -> list[str]:
        return [
            f"{self.rows:,} rows read: {self.stored:,} stored, {self.repeated:,} repeated, {self.rejected:,} rejected."
        ]
