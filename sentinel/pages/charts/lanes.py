"""Which signals a chart shows, and which statistic of each."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from monitoring.engine.episodes import EpisodeKind
from monitoring.engine.evidence import DARK, typical_row
from monitoring.engine.excerpts import EXCERPT
from monitoring.engine.features import LEVELS, Feature
from monitoring.engine.profile import Departure
from monitoring.models import Asset, Episode, Monitor, Signal
from monitoring.signals import named

MOST_LANES = 16  # of an episode
UNNAMED = 4  # lanes for another system's alert that names no signal
AS_READINGS = ("direction", "sine", "cosine", "reading")  # an angle's statistics, and that of a limit


@dataclass(frozen=True)
class Lane:
    signal: Signal
    statistic: str = ""  # empty where the model does not judge the signal
    deviation: dict[str, Any] | None = None  # what its words quote
    also: bool = False  # it is no top signal, but is dark in the heat map

    @property
    def feature(self) -> Feature:
        return Feature(self.signal.name, self.statistic)


def chosen(asset: Asset, monitor: Monitor | None, statistics: dict[str, str]) -> list[Lane]:
    """A lane for each signal, with the statistic asked for if the model has it, and otherwise its level."""
    features = set(monitor.model.layout.features if monitor else ())
    return [
        Lane(signal, next((each for each in (statistics[name], *LEVELS) if (name, each) in features), ""))
        for name, signal in named(asset, statistics).items()
    ]


def of_episode(episode: Episode, monitor: Monitor | None) -> list[Lane]:
    """Its top signals, and then every other one that is dark in the heat map while it lasts."""
    if episode.kind == EpisodeKind.OUTSIDE:
        return of_outside_alert(episode, monitor)
    deviations = {deviation["signal"]: deviation for deviation in episode.deviations}
    statistics = {name: deviation["statistic"] for name, deviation in deviations.items()}
    for departure in map(Departure._make, episode.profile):
        if departure.excess > DARK and len(statistics) < MOST_LANES:
            statistics.setdefault(departure.signal, departure.statistic)
    signals = named(episode.asset, statistics)
    return [
        Lane(signals[name], "" if statistic in AS_READINGS else statistic, deviations.get(name), name not in deviations)
        for name, statistic in statistics.items()
    ]


def of_outside_alert(episode: Episode, monitor: Monitor | None) -> list[Lane]:
    """The signals that it names, each with the model's second opinion if there is one."""
    names = episode.top_signals[:MOST_LANES] or list(episode.asset.signals.values_list("name", flat=True)[:UNNAMED])
    lanes = chosen(episode.asset, monitor, dict.fromkeys(names, ""))
    if not monitor:
        return lanes
    layout, (start, end) = monitor.model.layout, episode.span
    after, until = max(start, end - EXCERPT * layout.width), end + layout.width - 1
    windows = monitor.model.windows(after, until, ["values", "expected", "tolerance"])

    def quoted(lane: Lane) -> Lane:
        column = layout.features.index(lane.feature)
        actual, expected, tolerance = (windows[name][:, column] for name in ("values", "expected", "tolerance"))
        row = typical_row(actual, expected, tolerance)
        numbers = {"actual": actual[row], "low": expected[row] - tolerance[row], "high": expected[row] + tolerance[row]}
        if not (tolerance[row] > 0 and np.isfinite(list(numbers.values())).all()):
            return lane
        typical = {"expected": expected[row], "at": int(windows.times[row])}
        return replace(lane, deviation=lane.feature._asdict() | numbers | typical)

    return [
        quoted(lane) if len(windows) and lane.statistic and lane.signal.kind != "driver" else lane for lane in lanes
    ]
