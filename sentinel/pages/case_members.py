"""The members of a case side by side, so that an odd one stands out."""

import math
from typing import NamedTuple

from monitoring import signals
from monitoring.engine.profile import Departure
from monitoring.models import Episode, Signal
from review.cases.likeness import odd_one_out
from review.cases.precedents import shape_of

WIDTH, HEIGHT = 288, 64  # of the overlay


class Line(NamedTuple):
    episode: Episode
    path: str  # its intensity in the overlay, from its start
    departure: Departure | None  # of the case's top signal
    odd: bool


class Members(NamedTuple):
    lines: list[Line]
    signal: Signal | None
    assets: int


def path_of(episode: Episode, longest: int, highest: float) -> str:
    values = episode.sparkline
    step = WIDTH * (episode.span.end - episode.span.start) / longest / max(len(values) - 1, 1)
    path = ""
    for index, value in enumerate(values):
        if value is not None:  # a gap breaks the line
            move = "L" if index and values[index - 1] is not None else "M"
            path += f"{move}{index * step:.1f},{HEIGHT * (1 - math.log1p(value) / highest):.1f}"
    return path


def side_by_side(episode: Episode, others: list[Episode]) -> Members:
    """The odd one comes first, and then the rest in order of time."""
    episodes = sorted([episode, *others], key=lambda each: each.start)
    shapes = [shape_of(each) for each in episodes]
    odd = odd_one_out(shapes)
    longest = max(shape.length for shape in shapes)
    highest = math.log1p(max(value or 0 for each in episodes for value in each.sparkline or [0])) or 1
    way = next((way for way in shape_of(episode).departures if way[0] in episode.top_signals[:1]), None)
    lines = [
        Line(each, path_of(each, longest, highest), shape.departures.get(way) if way else None, index == odd)
        for index, (each, shape) in enumerate(zip(episodes, shapes, strict=True))
    ]
    signal = signals.named(episode.asset, [way[0]])[way[0]] if way else None
    return Members(sorted(lines, key=lambda line: not line.odd), signal, len({each.asset_id for each in episodes}))
