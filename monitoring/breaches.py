"""Keeping an asset's limit episodes equal to what one pass over all its readings would give.

A check goes on from the latest checkpoint before the first changed reading, so a live batch reads only itself, and a
late one a few times as much as it is late. It needs neither a monitor nor the asset's lease.
"""

import hashlib
from collections import defaultdict
from dataclasses import asdict
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import F, Q

from monitoring import assets, episodes, limits, scoring, signals, turns
from monitoring.engine import outlook
from monitoring.engine.episodes import Ending, EpisodeKind
from monitoring.engine.evidence import Deviation
from monitoring.engine.history import History
from monitoring.engine.limits import Breach, Limit, LimitWatch, episode_of
from monitoring.engine.profile import CLEAR, Departure
from monitoring.engine.times import BEGINNING, DAY, micros, moment
from monitoring.episodes import Update
from monitoring.models import Anchor, Asset, Episode, LimitCheck
from monitoring.storage import holdings

STATISTIC = "reading"
SPACING = 3  # the time between two checkpoints grows to this many times the age of the later one


class Checkpoint(NamedTuple):
    at: int
    open: dict[str, Breach]


def thinned(checkpoints: list[Checkpoint]) -> list[Checkpoint]:
    """The older, the further apart."""
    kept: list[Checkpoint] = []
    for checkpoint in reversed(checkpoints):
        if len(kept) > 1 and kept[-2].at - checkpoint.at <= SPACING * (kept[0].at - kept[-2].at):
            kept.pop()
        kept.append(checkpoint)
    return kept[::-1]


def describe(asset: Asset, limit: Limit, breach: Breach, until: int) -> Episode:
    found, signal, value = episode_of(limit, breach, until), limit.spec.name, limit.value
    deviation = Deviation(signal, STATISTIC, 1.0, breach.furthest_at, breach.furthest, value, value, value)
    now = breach.reading if found.ending is Ending.ONGOING else None
    # Measured from the deadband's inner edge, so that two breaches that are both slight are alike.
    amount = limit.excess(breach.furthest) + limit.deadband
    return Episode(
        asset=asset,
        kind=EpisodeKind.LIMIT,
        source=limit.name,
        start=moment(found.start),
        raised_at=moment(found.raised_at),
        end=moment(found.end),
        peak_intensity=found.peak,
        severity=found.severity,
        ending=found.ending,
        deviations=[asdict(deviation) | {"limit": value, "side": limit.side.value, "now": now}],
        profile=[list(Departure(signal, STATISTIC, limit.side.sign > 0, CLEAR + 1, amount, breach.furthest))],
    )


def fingerprint_of(asset: Asset, wanted: list[Limit]) -> str:
    """A formula's readings follow from what is declared about its inputs too."""
    inputs = signals.declared(asset) if any(limit.spec.formula for limit in wanted) else ()
    return hashlib.sha256(repr((wanted, inputs)).encode()).hexdigest()


class LimitPass:
    """One check, computed outside any transaction."""

    def __init__(self, asset: Asset, stored: LimitCheck) -> None:
        self.asset, self.stored, self.limits = asset, stored, limits.of(asset)
        self.until = micros(asset.last_reading_at) if asset.last_reading_at else BEGINNING
        self.pruned = asset.pruned_time
        self.fingerprint = fingerprint_of(asset, self.limits)
        same_limits = self.fingerprint == stored.fingerprint
        self.changed = min(scoring.first_change(asset, stored.watermark), self.until + 1) if same_limits else BEGINNING
        self.kept = [
            Checkpoint(at, {name: Breach(*breach) for name, breach in breaches.items()})
            for at, breaches in stored.checkpoints
            if self.pruned <= at < self.changed
        ]
        self.rewound = not self.kept or self.kept[-1].at < stored.checkpoints[-1][0]
        self.resumed = self.kept[-1] if self.kept else Checkpoint(self.pruned, {})
        # For each limit, the time after which its episodes are found again.
        self.starts = {limit.name: self.resumed.at for limit in self.limits} | self.earlier_starts()

    def earlier_starts(self) -> dict[str, int]:
        """Retention keeps an episode's readings, so one that reaches past it can be found again whole.

        Those that it has left behind stay as they are, whatever the limits become.
        """
        if self.kept or not self.asset.pruned_until:
            return {}
        own = episodes.standing(self.asset).filter(kind=EpisodeKind.LIMIT, start__lt=self.asset.pruned_until)
        reaching = own.filter(Q(end__gt=self.asset.pruned_until) | Q(ending=Ending.ONGOING))
        return {source: micros(start) for source, start in reaching.values_list("source", "start")}

    def history(self, after: int, until: int) -> History:
        return holdings.history(self.asset, after, until, list(dict.fromkeys(each.spec.name for each in self.limits)))

    def watch(self) -> tuple[LimitWatch, list[Checkpoint]]:
        watch, checkpoints = LimitWatch(self.limits, self.resumed.open), list(self.kept)
        if self.limits:
            after = min(self.starts.values())
            history = self.history(after, self.until)
            for span in history.strides(after, self.until):
                watch.take(history, span, self.starts)
                checkpoints.append(Checkpoint(span.end, watch.open))
        return watch, thinned(checkpoints)

    def updates(self, watch: LimitWatch) -> list[Update]:
        fresh = defaultdict(list)
        for limit, breach in watch.breaches():
            fresh[limit.name].append(describe(self.asset, limit, breach, self.until))
        if not fresh and not self.rewound:
            return []
        bounds = self.starts | {name: breach.last - 1 for name, breach in self.resumed.open.items()}
        rows = self.asset.episodes.filter(kind=EpisodeKind.LIMIT)
        if (earliest := min([self.resumed.at, *bounds.values()])) > BEGINNING:
            rows = rows.filter(end__gt=moment(earliest))
        stored: dict[str, dict[int, Episode]] = defaultdict(dict)
        for episode in rows:
            if episode.span.end > bounds.get(episode.source, self.resumed.at):
                stored[episode.source][episode.pk] = episode
        anchors: dict[str, list[Anchor]] = defaultdict(list)
        for anchor in Anchor.objects.filter(episode__in=rows).annotate(source=F("episode__source")).order_by("pk"):
            if anchor.episode_id in stored[anchor.source]:
                anchors[anchor.source].append(anchor)
        muting = episodes.muting_of(self.asset, None)
        return [
            update
            for name in sorted({*fresh, *stored})
            for update in episodes.reconcile(fresh[name], stored[name], anchors[name], muting)
        ]

    def extremes(self) -> dict[str, Any]:
        """The changes to the daily extremes: none, until a day is complete or one that was has changed."""
        if not self.asset.last_reading_at:
            return {"extremes": {}, "next_day": 0}
        today = self.until // DAY
        first = min(self.stored.next_day, self.changed // DAY)
        if first >= today == self.stored.next_day:
            return {}
        first = max(first, today - outlook.DAYS, self.pruned // DAY + 1)
        span = first * DAY - 1, today * DAY - 1
        found = outlook.daily_extremes(self.history(*span), self.limits, *span) if self.limits else {}
        earlier = LimitCheck.objects.filter(pk=self.asset.pk).values_list("extremes", flat=True).first() or {}
        for name, days in found.items():
            days[:0] = [(day, value) for day, value in earlier.get(name, []) if today - outlook.DAYS <= day < first]
        return {"extremes": found, "next_day": today}

    def commit(self, updates: list[Update], **fields: Any) -> bool:
        """False if another worker has saved a check since this one began."""
        with transaction.atomic():
            assets.lock(self.asset)
            row = LimitCheck.objects.filter(pk=self.asset.pk, revision=self.stored.revision)
            if not row.update(revision=self.stored.revision + 1, **fields):
                return False
            self.stored.revision += 1
            episodes.save(self.asset, updates)
            if "watermark" in fields and not self.limits and not limits.limited_signals(self.asset).exists():
                Asset.objects.filter(pk=self.asset.pk).update(has_limits=False)
        return True

    def run(self) -> bool:
        watch, checkpoints = self.watch()
        updates, extremes = self.updates(watch), self.extremes()
        for part in turns.of(updates[: -turns.EPISODES], turns.EPISODES):
            if not self.commit(list(part), fingerprint=""):  # should it die here, the next check begins from nothing
                return False
        done = {"watermark": self.asset.sequence, "fingerprint": self.fingerprint, "checkpoints": checkpoints}
        return self.commit(updates[-turns.EPISODES :], **done, **extremes)


def check(asset: Asset) -> None:
    """Bring the limit episodes up to the asset's sequence number, as it was read."""
    while asset.has_limits:
        stored, _ = LimitCheck.objects.defer("extremes").get_or_create(asset=asset)
        if stored.watermark >= asset.sequence or LimitPass(asset, stored).run():
            return
