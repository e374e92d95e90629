"""What is going on now, whatever reviewers have said of it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import QuerySet

from monitoring.engine.episodes import Ending, EpisodeKind
from monitoring.episodes import DETECTED
from monitoring.models import Asset, Episode
from review import outlook
from review.outlook import Outlook


class Situation(NamedTuple):
    """An asset's episodes that had not ended by its latest reading, the highest-ranking first."""

    asset: Asset
    episodes: list[int]
    past_limit: bool
    rank: float

    @property
    def live(self) -> bool:
        """Otherwise its feed is silent, or it has only files, and nobody knows what goes on now."""
        return self.asset.fed_at is not None and not self.asset.silent


def episodes_on(assets: QuerySet[Asset]) -> QuerySet[Episode]:
    kinds = [*DETECTED, EpisodeKind.LIMIT]  # named, for the index
    return Episode.objects.filter(asset__in=assets, kind__in=kinds, ending=Ending.ONGOING, withdrawn=False)


def situations(assets: QuerySet[Asset]) -> list[Situation]:
    """Live ones first, and then as the queue ranks their episodes."""
    found = defaultdict(list)
    for asset_id, *row in episodes_on(assets).values_list("asset", "triage__rank", "pk", "kind"):
        found[asset_id].append(row)
    rows = []
    for pk, asset in Asset.objects.select_related("group").prefetch_related("monitor__model").in_bulk(found).items():
        ranks, episodes, kinds = zip(*sorted(found[pk], reverse=True), strict=True)
        rows.append(Situation(asset, list(episodes), EpisodeKind.LIMIT in kinds, ranks[0]))
    return sorted(rows, key=lambda row: (not row.live, -row.rank, row.asset.name))


def described(shown: Sequence[Situation]) -> list[tuple[Situation, list[tuple[Episode, Outlook | None]]]]:
    """For the few that a page shows."""
    assets = {row.asset.pk: row.asset for row in shown}
    episodes = Episode.objects.select_related("triage").in_bulk([pk for row in shown for pk in row.episodes])
    for episode in episodes.values():
        episode.asset = assets[episode.asset_id]
    return [(row, [(episodes[pk], outlook.of(episodes[pk])) for pk in row.episodes]) for row in shown]
