"""The signal that an episode is about, and which of the context charts could say something of it."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from monitoring.engine.episodes import EpisodeKind
from monitoring.engine.features import LEVELS, Feature
from monitoring.engine.specs import SignalKind, SignalSpec
from monitoring.engine.times import DAY, Span, micros
from monitoring.models import Episode, Monitor, Signal
from review.wording import number, value_of, worded_as
from sentinel.pages.charts.figure import Figure
from sentinel.pages.charts.ranges import monitor_at, window_of

STATISTICS = (*LEVELS, "spread", "changes")
TITLES = {"spread": "Variation of {}", "changes": "Switching of {}", "rate": "Hourly rate of {}"}


@dataclass
class Subject:
    episode: Episode
    signal: Signal
    statistic: str  # empty for the readings themselves
    deviation: dict[str, Any]  # what its lane quotes, if anything
    span: Span  # of the episode's own chart

    @classmethod
    def of(cls, figure: Figure) -> Self | None:
        """None for an angle, which has no highs and lows."""
        if not figure.episode or not figure.lanes:
            return None
        lane = figure.lanes[0]
        if figure.specs[lane.signal.name].kind == SignalKind.ANGLE:
            return None
        statistic = lane.statistic if lane.statistic in STATISTICS else ""
        return cls(figure.episode, lane.signal, statistic, lane.deviation or {}, figure.span)

    @cached_property
    def monitor(self) -> Monitor | None:
        return monitor_at(self.episode)

    @cached_property
    def width(self) -> int:
        return window_of(self.episode.asset, self.monitor)

    @cached_property
    def spec(self) -> SignalSpec:
        trained = self.monitor.model.layout.signals if self.monitor else ()
        return next((spec for spec in trained if spec.name == self.signal.name), self.signal.spec)

    @cached_property
    def column(self) -> int | None:
        """In the model's windows. For the readings themselves, that of their mean."""
        features = self.monitor.model.layout.features if self.monitor else ()
        feature = Feature(self.signal.name, self.statistic or "mean")
        return features.index(feature) if feature in features else None

    @property
    def worded_statistic(self) -> str:
        return worded_as(self.statistic, self.deviation.get("actual", 0))

    @property
    def is_switch(self) -> bool:
        return self.worded_statistic == "on"

    @property
    def of_trend(self) -> bool:
        return self.episode.kind == EpisodeKind.TREND

    @property
    def began(self) -> int:
        return int(self.deviation.get("since") or self.episode.span.start)

    @property
    def at(self) -> int:
        """The moment that is quoted."""
        return int(self.deviation.get("at", self.episode.span.end))

    @property
    def title(self) -> str:
        return TITLES.get(self.statistic, "{}").format(self.signal)

    @property
    def detail(self) -> float:
        """The least difference worth writing; 0 if nothing is quoted to judge that by."""
        quoted = self.deviation
        return float((quoted["high"] - quoted["low"]) / 10 or abs(quoted["actual"]) / 50) if quoted else 0

    @property
    def digits(self) -> int:
        return 9 if self.detail else 3

    def rounded(self, value: float) -> float:
        return round(value, -math.floor(math.log10(self.detail))) + 0.0 if self.detail else value

    def words(self, value: float) -> str:
        return value_of(self.worded_statistic, self.rounded(value), self.signal.unit, self.digits)

    def between(self, low: float, high: float) -> str:
        """“56 to 65 °C”."""
        if self.words(low) == self.words(high):
            return self.words(high)
        first = self.words(low) if self.is_switch else number(self.rounded(low), self.digits)
        return f"{first} to {self.words(high)}"

    def panels(self) -> list[str]:
        """Those worth asking for. Each may still find, from the readings, that it has nothing to show."""
        asset = self.episode.asset
        first = micros(asset.first_reading_at) if asset.first_reading_at else self.span.start
        first = min(first, self.monitor.model.layout.train_from) if self.monitor else first
        possible = {
            "strip": first + DAY < (self.episode.span.end if self.of_trend else self.span.start),
            "sisters": asset.group_id is not None,
            "scatter": self.column is not None and self.statistic not in ("on", "changes"),
        }
        return [name for name, worthwhile in possible.items() if worthwhile]

    def data(self) -> dict[str, Any]:
        """What every panel needs."""
        limits = [self.signal.low_limit, self.signal.high_limit] if self.statistic in ("", "mean") else []
        return {
            "unit": self.signal.unit,
            "digital": self.is_switch,
            "limits": [limit for limit in limits if limit is not None],
            "episode": [time // 1000 for time in self.episode.span],
        }
