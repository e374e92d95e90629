"""Alerts from other systems, which join the same queue as episodes."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from monitoring import assets, episodes
from monitoring.declarations import Spelling
from monitoring.engine.episodes import SEVERITY_BANDS, Ending, EpisodeKind
from monitoring.engine.errors import Refusal
from monitoring.models import Asset, Episode

MAX_NOTE = 5000
USUAL_SEVERITY = SEVERITY_BANDS["high"]
INSTANT = timedelta(minutes=1)  # the length of an alert without an end
CLOCKS_DIFFER = timedelta(days=1)


@dataclass(frozen=True)
class Alert:
    source: str
    start: datetime
    end: datetime | None = None
    severity: float | None = None
    signals: tuple[str, ...] = ()
    note: str = ""
    id: str = ""  # the source's own


def check(asset: Asset, alert: Alert) -> None:
    if asset.retired_at:
        raise Refusal(f"{asset} is retired and takes no alerts. An admin can bring it back.")
    if alert.end and alert.end < alert.start:
        raise Refusal("The end must not be before the start.", "end")
    if (alert.end or alert.start) > timezone.now() + CLOCKS_DIFFER or alert.start.year < 1970:
        raise Refusal("An alert must lie between 1970 and now. Check its clock and its time zone.", "start")


@transaction.atomic
def post(asset: Asset, alert: Alert) -> tuple[Episode, bool]:
    """Returns the episode, and whether it is new.

    An alert with a known id updates its episode. One source's episodes never overlap, since a verdict covers a stretch
    of time, so an alert that overlaps another of its source extends that one.
    """
    asset = assets.lock(asset)
    check(asset, alert)
    start, end = alert.start, alert.end if alert.end and alert.end > alert.start else alert.start + INSTANT
    own = episodes.standing(asset).filter(kind=EpisodeKind.OUTSIDE, source=alert.source)
    same = own.filter(outside_id=alert.id).first() if alert.id else None
    if same:
        start, end = min(start, same.start), max(end, same.end)
    overlapped = list(own.filter(end__gt=start, start__lt=end).order_by("pk"))
    joined = list(dict.fromkeys(filter(None, [same, *overlapped])))
    episode = joined[0] if joined else Episode(asset=asset, kind=EpisodeKind.OUTSIDE, source=alert.source)
    episode.outside_id = episode.outside_id or alert.id
    episode.start = episode.raised_at = min([start, *(each.start for each in joined)])
    episode.end = max([end, *(each.end for each in joined)])
    given = [each.severity for each in joined] + ([] if alert.severity is None else [alert.severity])
    episode.severity, episode.peak_intensity, episode.ending = max(given, default=USUAL_SEVERITY), 0, Ending.RECOVERED
    spelling = Spelling(asset.signals.values_list("name", flat=True))
    named = [*(name for each in joined for name in each.signals), *map(spelling, alert.signals)]
    episode.signals = list(dict.fromkeys(named))
    notes = "\n".join(filter(None, (each.note for each in joined)))
    episode.note = notes if alert.note in notes else f"{notes}\n{alert.note}".strip()[:MAX_NOTE]
    episode.muted = episodes.muting_of(asset, asset.monitor).reason(episode.detected, None)
    for absorbed in joined[1:]:
        absorbed.withdrawn = True
    episode.save()
    episodes.save(asset, [episodes.Update(each) for each in joined or [episode]])
    return episode, not joined
