"""The windows that describe an episode. However long it lasts, they are few enough to read for every live batch."""

from monitoring.engine.episodes import DetectedEpisode, EpisodeKind
from monitoring.engine.times import Span, united

EXCERPT = 360  # windows
BEFORE = 30  # windows before an anomaly, which tell where its signals stood


def of(episode: DetectedEpisode, width: int) -> list[Span]:
    """Its beginning, its height and its end: one window each of a trend, and all of an anomaly that is not long."""
    length = width if episode.kind == EpisodeKind.TREND else EXCERPT * width
    start, end = episode.start, episode.end
    first = start if episode.kind == EpisodeKind.TREND else start - BEFORE * width
    if end - start <= 3 * length:
        return [Span(first, end)]
    height = min(max(episode.peak_at + length // width // 2 * width, start + length), end)
    return united([Span(first, start + length), Span(height - length, height), Span(end - length, end)])
