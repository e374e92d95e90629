"""Why an episode needs no review. No database, so the worker and every preview decide it alike."""

from bisect import bisect_right
from collections.abc import Iterable
from operator import attrgetter

from monitoring.engine.episodes import DetectedEpisode, EpisodeKind
from monitoring.engine.times import Span, united
from monitoring.models import Episode, Monitor

SETTLING_WINDOWS = 36


class Muting:
    def __init__(self, maintenance: Iterable[Span], severity_cut: float) -> None:
        self.maintenance = united(maintenance)
        self.severity_cut = severity_cut

    def reason(self, episode: DetectedEpisode, raised_by: Monitor | None) -> str:
        """Empty if it needs review. Only maintenance, which a person has declared, mutes a limit."""
        if self.maintenance and self.within_maintenance(episode, raised_by):
            return Episode.Muted.MAINTENANCE
        below_cut = episode.severity < self.severity_cut and episode.kind != EpisodeKind.LIMIT
        return Episode.Muted.BELOW_CUT if below_cut else ""

    def within_maintenance(self, episode: DetectedEpisode, raised_by: Monitor | None) -> bool:
        """It must begin in the period and fade with it. Its tail may go on while the machine and the scores settle."""
        width, lingers = (raised_by.model.layout.width, raised_by.rules.span + 1) if raised_by else (0, 0)
        begun = bisect_right(self.maintenance, episode.start + width, key=attrgetter("start"))
        if not begun:
            return False
        end = self.maintenance[begun - 1].end
        faded = episode.end - episode.tail <= end + lingers * width
        return episode.start < end and faded and episode.end <= end + (lingers + SETTLING_WINDOWS) * width
