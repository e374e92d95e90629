"""The windows that describe an episode. However long it lasts, they are few enough to read for every live batch."""

from monitoring.engine.episodes import DetectedEpisode, EpisodeKind
from monitoring.engine.times import Span, united

EXCERPT = 360  # windows


def of(episode: DetectedEpisode, width: int) -> list[Span]:
    """Its beginning, its height and its end: one window each of a trend, and all of an anomaly that is not long."""
    length = width if episode.kind == EpisodeKind.TREND else EXCERPT * width
    start, end = episode.start, episode.end
    if end - start <= 3 * length:
        return [Span(start, end)]
    height = min(max(episode.peak_at + length // width // 2 * width, start + length), end)
    return united([Span(start, start + length), Span(height - length, height), Span(end - length, end)])
