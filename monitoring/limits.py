"""The limits that engineers have set on an asset's signals. `monitoring.breaches` holds the readings to them."""

from django.db.models import Q, QuerySet

from monitoring import backlog
from monitoring.engine.episodes import Ending, EpisodeKind
from monitoring.engine.frame import Frame
from monitoring.engine.limits import Limit
from monitoring.models import Asset, Signal


def limited_signals(asset: Asset) -> QuerySet[Signal]:
    return Signal.objects.filter(Q(low_limit__isnull=False) | Q(high_limit__isnull=False), asset=asset)


def of(asset: Asset) -> list[Limit]:
    return [limit for signal in limited_signals(asset) for limit in signal.limits]


def changed(asset: Asset) -> None:
    """Call it in the transaction that changes any of the asset's signals. The worker finds out what differs."""
    if limited_signals(asset).exists() or Asset.objects.filter(pk=asset.pk, has_limits=True).exists():
        backlog.touch(asset, has_limits=True)


def cannot_wait(asset: Asset, batch: Frame) -> bool:
    """Whether a live batch may begin or end a breach, so that the worker must not wait for its window to fill."""
    if not asset.has_limits:
        return False
    readings = dict.fromkeys(batch.columns, batch)
    for signal in limited_signals(asset):
        if signal.formula or any((each.excess(each.valid_readings(readings)[1]) > 0).any() for each in signal.limits):
            return True
    return asset.episodes.filter(kind=EpisodeKind.LIMIT, ending=Ending.ONGOING, withdrawn=False).exists()
