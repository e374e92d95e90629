"""The one owner of an asset's episodes, whichever of its models raised them.

It keeps them equal to what the scores, the live version's tenures, maintenance and the severity cuts give.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from django.db.models import Q, QuerySet

from monitoring import descriptions, identity, tenures
from monitoring.engine import bookmarks
from monitoring.engine.bookmarks import Bookmark
from monitoring.engine.curve import Curve
from monitoring.engine.episodes import Ending, EpisodeKind
from monitoring.engine.times import micros, moment
from monitoring.hooks import episodes_changed
from monitoring.models import Anchor, Asset, Episode, Monitor
from monitoring.models.base import adapter, from_json
from monitoring.models.prepared import prepared
from monitoring.muting import Muting
from monitoring.tenures import Tenure

DETECTED = (EpisodeKind.ANOMALY, EpisodeKind.TREND)
OPEN = (Ending.ONGOING, Ending.SUPERSEDED)
FIELDS = [
    *("start", "raised_at", "end", "peak_intensity", "severity", "ending", "tail"),
    *("deviations", "profile", "sparkline", "bookmark", "muted", "monitor_id", "withdrawn"),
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


class Restart(NamedTuple):
    """From where episodes of one kind are found again: a moment when none was open, or a long one's bookmark."""

    after: int
    first: int | None = None  # the id of the first standing episode after that, if there is one
    bookmark: Bookmark | None = None  # that episode's


@prepared
def standing_after(asset: int, after: datetime) -> QuerySet:
    reaching = Q(asset=asset, end__gt=after)
    # A trend stays open through a stop or a gap, however long.
    waiting = Q(asset=asset, kind=EpisodeKind.TREND, ending__in=OPEN)
    rows = Episode.objects.filter(reaching | waiting, withdrawn=False).order_by("start")
    return rows.values_list("kind", "pk", "start", "end", "bookmark")


def restarts(asset: Asset, live: Monitor, changed: int) -> dict[EpisodeKind, Restart]:
    """Each is too early for a change after `changed` to reach before it."""
    monitor, span = tenures.of(live, changed - 1)[0]
    width = monitor.model.layout.width
    earliest = min(changed, max(changed - monitor.rules.reach(width), span.start))
    firsts: dict[str, Restart] = {}
    for kind, pk, start, end, stored in standing_after(asset.pk, moment(earliest)):
        if kind not in firsts and micros(end) > min(earliest, span.start):
            if stored and (bookmark := from_json(Bookmark, stored)).holds(earliest, width):
                firsts[kind] = Restart(bookmark.after, pk, bookmark)
            else:
                firsts[kind] = Restart(min(earliest, micros(start)), pk)
    return {kind: firsts.get(kind, Restart(earliest)) for kind in DETECTED}


class Revision:
    """What must be saved now that the scores or the tenures differ after `changed`."""

    def __init__(self, asset: Asset, live: Monitor, changed: int) -> None:
        self.asset, self.live = asset, live
        self.restart = restarts(asset, live, changed)
        self.intensity: float | None = None  # the latest
        fresh = list(self.find_again())
        self.updates = [each for kind in DETECTED for each in self.compare(kind, [e for e in fresh if e.kind == kind])]

    @cached_property
    def muting(self) -> Muting:
        return muting_of(self.asset, self.live)

    def find_again(self) -> Iterator[Episode]:
        earliest = min(restart.after for restart in self.restart.values())
        for tenure in tenures.of(self.live, earliest):
            model, rules = tenure.monitor.model, tenure.monitor.rules
            curve = tenure.curve(earliest - rules.gap_time(model.layout.width))
            self.intensity = float(curve.intensity[-1]) if len(curve.ends) else None
            for kind in DETECTED:
                yield from self.find_in(tenure, curve, kind)

    def find_in(self, tenure: Tenure, curve: Curve, kind: EpisodeKind) -> Iterator[Episode]:
        rules, (after, _, bookmark) = tenure.monitor.rules, self.restart[kind]
        if not tenure.span.start <= after < tenure.span.end:
            bookmark = None
        recent = curve.since(after)
        if not (found := tenure.handed_over(bookmarks.find(kind, recent, rules, bookmark))):
            return
        windows = descriptions.windows_for(found, tenure)
        for each in found:
            own = bookmark if each is found[0] else None
            episode = descriptions.describe(each, tenure, curve, windows, own)
            if moved := bookmarks.place(each, recent, rules, bookmark):
                own = descriptions.with_highs(moved, rules, curve, own)
            episode.bookmark = own and adapter(Bookmark).dump_python(own, mode="json")
            yield episode

    def compare(self, kind: EpisodeKind, fresh: list[Episode]) -> list[Update]:
        after, first, _ = self.restart[kind]
        if not fresh and not first:
            return []
        stored = Episode.objects.filter(Q(asset=self.asset, kind=kind, end__gt=moment(after)) | Q(pk=first)).in_bulk()
        return reconcile(fresh, stored, self.free_anchors(kind, stored) if fresh else [], self.muting)

    def free_anchors(self, kind: EpisodeKind, stored: dict[int, Episode]) -> list[Anchor]:
        """Those after the restart. `stored` gains their withdrawn episodes that last stood earlier."""
        after, first, bookmark = self.restart[kind]
        wanted = Q(asset=self.asset, at__gt=after) | (Q(episode=first) if bookmark else Q())
        later = Anchor.objects.filter(wanted, episode__kind=kind)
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


def save(asset: Asset, updates: Sequence[Update]) -> None:
    if episodes := [update.episode for update in updates]:
        fields = [*FIELDS, "lengthy"]
        Episode.objects.bulk_create(episodes, update_conflicts=True, unique_fields=["id"], update_fields=fields)
        unanchored = [update.episode for update in updates if update.needs_anchor]
        Anchor.objects.bulk_create(Anchor(asset=asset, episode=each, at=micros(each.raised_at)) for each in unanchored)
        episodes_changed.send(Episode, asset=asset, episodes=episodes)
