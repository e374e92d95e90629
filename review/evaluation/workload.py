"""What a group's assets put in the queue under a severity cut. A cut only mutes, so the stored episodes tell."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from django.db.models import Sum

from monitoring import tenures
from monitoring.engine import thresholds
from monitoring.engine.episodes import EpisodeKind
from monitoring.engine.times import DAY, Mask, Span
from monitoring.models import Episode, Group, Monitor, ScoreChunk
from review.models import Verdict

EPISODE = [("id", np.int64), ("severity", float), ("confirmed", bool), ("owner", np.int64)]


class AssetLoad(NamedTuple):
    monitor: Monitor
    days: float  # scored
    live: float  # episodes a day
    proposed: float


@lru_cache(maxsize=4096)
def scored_windows(model: int, span: Span, *key: object) -> int:
    """`key` only tells the cache when to count again."""
    scores = ScoreChunk.objects.filter(model=model).frame(*span, columns=["score"])
    return int((~np.isnan(scores["score"])).sum()) if len(scores) else 0


def days_scored(version: Monitor, rows: dict[int, int]) -> float:
    """Counted again once a model's stored `rows` have grown by 1%, or each batch of a feed would have all read."""
    days = 0.0
    for monitor, span in tenures.of(version):
        model = monitor.model
        size = int(100 * np.log1p(rows.get(model.pk, 0)))
        days += scored_windows(model.pk, span, model.created_at, size) * model.layout.width / DAY
    return days


class Workload:
    """The group's episodes outside maintenance, whichever model raised them, the most severe first."""

    def __init__(self, group: Group) -> None:
        self.group = group
        assets = group.assets.filter(retired_at=None).exclude(monitor=None)
        live = Monitor.objects.filter(pk__in=assets.values("monitor")).select_related("asset", "model")
        self.members = list(live.order_by("asset__name"))
        chunks = ScoreChunk.objects.filter(model__asset__in=assets).order_by()
        stored = dict(chunks.values_list("model").annotate(Sum("rows")))
        self.days = np.array([days_scored(member, stored) for member in self.members])
        place = {member.asset_id: index for index, member in enumerate(self.members)}
        found = Episode.objects.filter(asset__in=place, withdrawn=False).exclude(muted=Episode.Muted.MAINTENANCE)
        found = found.exclude(kind=EpisodeKind.LIMIT)  # no cut reaches them
        rows = found.order_by("-severity").values_list("pk", "severity", "triage__verdict", "asset")
        table = np.array(
            [(pk, severity, verdict == Verdict.CONFIRMED, place[asset]) for pk, severity, verdict, asset in rows],
            EPISODE,
        )
        own_cuts = np.array([member.rules.severity_cut for member in self.members])
        table = table[table["severity"] >= own_cuts[table["owner"]]]
        self.ids, self.severities, self.confirmed, self.owners = (table[name].copy() for name, _ in EPISODE)
        self.rates = 1 / np.maximum(self.days, 1)[self.owners]  # a history under a day counts as a day

    def passes(self, cut: float) -> Mask:
        return self.severities >= cut

    def cut_for(self, per_day: float) -> float:
        return thresholds.severity_cut(self.severities, self.rates, per_day)

    def per_day(self, cut: float) -> float:
        return float(self.rates.sum(where=self.passes(cut)))

    def kept(self, cut: float) -> int:
        return int(np.count_nonzero(self.confirmed & self.passes(cut)))

    def lost(self, cut: float) -> list[int]:
        """The confirmed episodes that pass now and would not."""
        return self.ids[self.confirmed & self.passes(self.group.severity_cut) & ~self.passes(cut)].tolist()

    def by_asset(self, cut: float) -> list[AssetLoad]:
        """The busiest first."""
        live, proposed = (
            np.bincount(self.owners, self.rates * self.passes(each), len(self.days)).tolist()
            for each in (self.group.severity_cut, cut)
        )
        return sorted(map(AssetLoad, self.members, self.days.tolist(), live, proposed), key=lambda row: -row.live)
