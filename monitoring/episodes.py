"""The one owner of an asset's episodes, whichever of its models raised them.

It keeps them equal to what the scores, the live version's tenures, maintenance and the severity cuts give.
"""

from collections.abc import Iterator
from typing import NamedTuple

from django.db.models import Min, QuerySet

from monitoring import identity, tenures
from monitoring.descriptions import describe
from monitoring.engine.episodes import Ending, EpisodeKind, find_anomalies, find_trends
from monitoring.engine.times import micros, moment
from monitoring.hooks import episodes_changed
from monitoring.models import Anchor, Asset, Episode, Monitor
from monitoring.muting import Muting

DETECTED = (EpisodeKind.ANOMALY, EpisodeKind.TREND)
OPEN = (Ending.ONGOING, Ending.SUPERSEDED)
AT_ONCE = 1000  # saved in one transaction, since on SQLite every feed waits for it
FIELDS = [
    *("start", "raised_at", "end", "peak_intensity", "severity", "ending", "tail"),
    *("deviations", "profile", "sparkline", "muted", "monitor_id", "withdrawn"),
]


class Update(NamedTuple):
    episode: Episode
    needs_anchor: bool = False


def standing(asset: Asset) -> QuerySet[Episode]:
    return asset.episodes.filter(withdrawn=False)


def detected(asset: Asset) -> QuerySet[Episode]:
    """The standing ones that its own models raised."""
    return standing(asset).filter(kind__in=DETECTED)


def cut_of(asset: Asset, version: Monitor | None) -> float:
    """The severity cut with `version` live: its own, or the group's if that is higher. It holds for every model."""
    return max(version.rules.severity_cut if version else 0, asset.group_cut)


def muting_of(asset: Asset, version: Monitor | None) -> Muting:
    return Muting((period.span for period in asset.maintenance.all()), cut_of(asset, version))


def with_monitors(rows: QuerySet[Episode]) -> QuerySet[Episode]:
    """For judging many episodes: they share their few versions, and leave their evidence unread."""
    return rows.defer("deviations", "profile", "sparkline").prefetch_related("monitor__model")


def restarts(asset: Asset, live: Monitor, changed: int) -> dict[EpisodeKind, int]:
    """For each kind, a moment when none was open, and too early for a change after `changed` to reach before it."""
    monitor, span = tenures.of(live, changed - 1)[0]
    earliest = min(changed, max(changed - monitor.rules.reach(monitor.model.layout.width), span.start))
    reaching = detected(asset).filter(end__gt=moment(earliest))
    # A trend stays open through a stop or a gap, however long.
    waiting = detected(asset).filter(kind=EpisodeKind.TREND, ending__in=OPEN, end__gt=moment(span.start))
    restart = dict.fromkeys(DETECTED, earliest)
    for rows in (reaching, waiting):
        for kind, start in rows.values_list("kind").annotate(Min("start")).order_by():
            restart[EpisodeKind(kind)] = min(restart[EpisodeKind(kind)], micros(start))
    return restart


class Revision:
    """What must be saved now that the scores or the tenures differ after `changed`."""

    def __init__(self, asset: Asset, live: Monitor, changed: int) -> None:
        self.asset, self.live = asset, live
        self.restart = restarts(asset, live, changed)
        self.muting = muting_of(asset, live)
        self.intensity: float | None = None  # the latest
        fresh = list(self.find_again())
        self.updates = [each for kind in DETECTED for each in self.compare(kind, [e for e in fresh if e.kind == kind])]

    def find_again(self) -> Iterator[Episode]:
        earliest = min(self.restart.values())
        for tenure in tenures.of(self.live, earliest):
            model, rules = tenure.monitor.model, tenure.monitor.rules
            curve = tenure.curve(earliest - rules.gap_time(model.layout.width))
            self.intensity = float(curve.intensity[-1]) if len(curve.ends) else None
            anomalies = find_anomalies(curve.since(self.restart[EpisodeKind.ANOMALY]), rules)
            trends = find_trends(curve.since(self.restart[EpisodeKind.TREND]))
            if found := tenure.handed_over([*anomalies, *trends]):
                windows = model.window_chunks.history(min(each.start for each in found), tenure.span.end)
                yield from (describe(each, tenure, curve, windows) for each in found)

    def compare(self, kind: EpisodeKind, fresh: list[Episode]) -> list[Update]:
        stored = self.asset.episodes.filter(kind=kind, end__gt=moment(self.restart[kind])).in_bulk()
        return reconcile(fresh, stored, self.free_anchors(kind, stored) if fresh else [], self.muting)

    def free_anchors(self, kind: EpisodeKind, stored: dict[int, Episode]) -> list[Anchor]:
        """Those after the restart. `stored` gains their withdrawn episodes that last stood earlier."""
        later = Anchor.objects.filter(asset=self.asset, at__gt=self.restart[kind], episode__kind=kind)
        anchors = list(later.order_by("pk"))
        if earlier := {anchor.episode_id for anchor in anchors} - stored.keys():
            stored |= self.asset.episodes.filter(withdrawn=True).in_bulk(earlier)
            later.filter(episode__in=earlier - stored.keys()).delete()  # that id has settled on an earlier episode
        return [anchor for anchor in anchors if anchor.episode_id in stored]


def reconcile(fresh: list[Episode], stored: dict[int, Episode], anchors: list[Anchor], muting: Muting) -> list[Update]:
    """What must be saved for the stored episodes of one track to become the fresh ones."""
    identity.by_anchor(fresh, anchors)
    anchored = {episode.pk for episode in fresh} - {None}
    identity.by_overlap(fresh, [episode for episode in stored.values() if episode.pk not in anchored])
    updates = []
    for episode in fresh:
        if before := stored.pop(episode.pk, None):
            episode.created_at = before.created_at
            keep_if_obsolete(episode, before)
        episode.muted = muting.reason(episode.detected, episode.monitor)
        same = before and all(getattr(before, name) == getattr(episode, name) for name in FIELDS)
        if not same or episode.pk not in anchored:
            updates.append(Update(episode, needs_anchor=episode.pk not in anchored))
    for episode in stored.values():
        if not episode.withdrawn:
            episode.withdrawn = True
            updates.append(Update(episode))
    return updates


def keep_if_obsolete(episode: Episode, before: Episode) -> None:
    """What a model of an earlier release raised stays described and ranked as it was."""
    if episode.monitor and episode.monitor.model.obsolete and episode.span == before.span:
        for name in ("severity", "deviations", "profile", "sparkline"):
            setattr(episode, name, getattr(before, name))


def mute_again(asset: Asset, besides: list[Update]) -> list[Update]:
    """Maintenance or a cut has changed, which reaches every episode."""
    muting, settled = muting_of(asset, asset.monitor), {update.episode.pk for update in besides}
    rows = [each for each in with_monitors(standing(asset)) if each.pk not in settled]
    reasons = {each.pk: muting.reason(each.detected, each.monitor) for each in rows}
    changed = Episode.objects.in_bulk([each.pk for each in rows if each.muted != reasons[each.pk]]).values()
    for episode in changed:
        episode.muted = reasons[episode.pk]
    return list(map(Update, changed))


def save(asset: Asset, updates: list[Update]) -> None:
    if episodes := [update.episode for update in updates]:
        Episode.objects.bulk_create(episodes, update_conflicts=True, unique_fields=["id"], update_fields=FIELDS)
        unanchored = [update.episode for update in updates if update.needs_anchor]
        Anchor.objects.bulk_create(Anchor(asset=asset, episode=each, at=micros(each.raised_at)) for each in unanchored)
        episodes_changed.send(Episode, asset=asset, episodes=episodes)
