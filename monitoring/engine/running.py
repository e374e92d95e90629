"""The condition under which a machine counts as running."""

import math
import re
from dataclasses import dataclass

from monitoring.engine.errors import Refusal
from monitoring.engine.times import format_duration, parse_duration

CONDITION = re.compile(
    r"""(?P<quote>["'`]?)(?P<signal>[^<>]+?)(?P=quote) ?(?P<sign>[<>])(?P<equal>=?) ?"""
    r"(?P<value>[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d\d?)?)( for (?P<settle>.+))?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Running:
    """The machine runs while `signal` is above (or below) `value`, and is judged once it has settled."""

    signal: str
    value: float
    above: bool = True
    settle: int = 0

    def __str__(self) -> str:
        settled = f", settled for {format_duration(self.settle)}" if self.settle else ""
        return f"{self.signal} {'above' if self.above else 'below'} {self.value:g}{settled}"

    def as_typed(self) -> str:
        settle = f" for {format_duration(self.settle)}" if self.settle else ""
        return f"{self.signal} {'>' if self.above else '<'} {repr(self.value).removesuffix('.0')}{settle}"

    @classmethod
    def parse(cls, text: str) -> "Running | None":
        """From “motor_current > 5”, perhaps followed by a settling time: “for 10min”. None for “always”."""
        if (text := " ".join(text.split())).lower() == "always":
            return None
        if len(text) > 300 or not (match := CONDITION.fullmatch(text)):
            raise Refusal(
                f"“{text[:80]}” is not a running condition. Give a signal, > or <, and a number, such as "
                "“motor_current > 5” or “speed > 100 for 10min”, or “always”."
            )
        above, value = match["sign"] == ">", float(match["value"])
        if match["equal"]:
            value = math.nextafter(value, -math.inf if above else math.inf)
        settle = parse_duration(match["settle"]) if match["settle"] else 0
        return cls(match["signal"], value, above, settle)
