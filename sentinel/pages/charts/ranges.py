"""Which stretch of time a chart shows, and whose scores."""

from django import forms
from django.utils import timezone

from monitoring import tenures
from monitoring.engine.episodes import EpisodeKind
from monitoring.engine.planning import DEFAULT_WINDOW
from monitoring.engine.times import DAY, Span, micros
from monitoring.models import Asset, Episode, Monitor

USUAL_WINDOWS, USUAL_LENGTH = 50_000, 30 * DAY  # the timeline opens on the shorter of these
FURTHEST = 500 * 365 * DAY // 1000  # from 1970, in milliseconds


def whole_range(asset: Asset) -> Span:
    """All the readings, any windows that have outlived theirs, and the silence of a feed that has stopped."""
    first, last = (micros(time or timezone.now()) for time in (asset.first_reading_at, asset.last_reading_at))
    first = min(first, asset.monitor.model.layout.train_from) if asset.monitor else first
    silence = micros(timezone.now() - asset.fed_at) if asset.fed_at and asset.silent else 0
    return Span(min(first, last - 1000), last + min(silence, last - first))


def default_range(asset: Asset) -> Span:
    width = asset.monitor.model.layout.width if asset.monitor else DEFAULT_WINDOW
    start, end = whole_range(asset)
    last = micros(asset.last_reading_at) if asset.last_reading_at else end
    length = min(USUAL_LENGTH, USUAL_WINDOWS * width)
    return Span(max(start, last - length), min(end, last + length))


def monitor_at(episode: Episode) -> Monitor | None:
    """The version that raised it, or else the one that speaks for its time."""
    if episode.monitor or not episode.asset.monitor:
        return episode.monitor
    return tenures.of(episode.asset.monitor, episode.span.end - 1)[0].monitor


def monitor_of(episode: Episode) -> Monitor | None:
    """The one whose scores its chart shows. A limit is a matter of readings alone."""
    return None if episode.kind == EpisodeKind.LIMIT else monitor_at(episode)


def window_of(asset: Asset, monitor: Monitor | None) -> int:
    """Without a model, the default window, or the mean time between readings if that is longer."""
    if monitor:
        return monitor.model.layout.width
    start, end = whole_range(asset)
    return max(1, round((end - start) / max(asset.readings - 1, 1) / DEFAULT_WINDOW)) * DEFAULT_WINDOW


def surroundings(episode: Episode, monitor: Monitor | None) -> Span:
    """Enough before to see what was normal, and enough after to see how it ended."""
    (start, end), asset = episode.span, episode.asset
    before = max(36 * window_of(asset, monitor or asset.monitor), end - start)
    if episode.kind == EpisodeKind.TREND:  # it began before it was raised, and says nothing without healthy days
        before = max(before, start - min(each.get("since") or start for each in episode.deviations or [{}]) + 7 * DAY)
    last = end + before // 2
    if episode.kind == EpisodeKind.OUTSIDE:
        return Span(start - before, last)
    known = Span(monitor.model.layout.train_from, monitor.model.scored_until) if monitor else whole_range(asset)
    if episode.signal_state != "data_lost":
        last = min(last, max(known.end, end))
    return Span(max(start - before, min(known.start, start)), last)


class RangeForm(forms.Form):
    """What a chart shows, as its URL gives it. Times are milliseconds from the epoch."""

    start = forms.IntegerField(required=False, min_value=-FURTHEST, max_value=FURTHEST)
    end = forms.IntegerField(required=False, min_value=-FURTHEST, max_value=FURTHEST)
    readings = forms.BooleanField(required=False)

    def span(self) -> Span | None:
        """None if no range is given, or none that makes sense."""
        start, end = (self.cleaned_data[name] if self.is_valid() else None for name in ("start", "end"))
        return Span(1000 * start, 1000 * end) if start is not None and end is not None and start < end else None
