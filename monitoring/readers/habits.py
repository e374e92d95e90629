"""Spellings that one value cannot settle, such as 03/04/2024 or 1,234, and that the rest of its file may."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from monitoring.engine.errors import Refusal
from monitoring.readers.options import ReadOptions


@dataclass
class Habits:
    known: dict[str, Any] = field(default_factory=dict)
    survey: Callable[[], Iterator[object]] | None = None  # reads the file afresh, only to add to `known`
    surveying: bool = False
    decimal: str = "decimal"  # the habit that holds the decimal mark: the one given, or one for each table

    @classmethod
    def of(cls, options: ReadOptions) -> "Habits":
        told = {"day_first": options.day_first, "decimal": options.decimal}
        return cls({habit: answer for habit, answer in told.items() if answer is not None})

    def learn(self, habit: str, answer: Any) -> None:
        self.known.setdefault(habit, answer)

    def ask(self, habit: str, otherwise: Any, doubt: str = "") -> Any:
        """Look ahead as far as it takes. If the whole file leaves it open, refuse with `doubt`, if there is one."""
        if habit not in self.known and self.survey and not any(habit in self.known for _ in self.survey()):
            self.survey = None
        if habit not in self.known and doubt and not self.surveying:
            raise Refusal(doubt)
        return self.known.get(habit, otherwise)
