"""The limits that engineers have set on an asset's signals. `monitoring.breaches` holds the readings to them."""

from typing import Any

from django.db.models import Q, QuerySet
from django.dispatch import receiver

from monitoring import assets
from monitoring.engine.episodes import Ending, EpisodeKind
from monitoring.engine.frame import Frame
from monitoring.engine.limits import Limit
from monitoring.hooks import signals_changed
from monitoring.models import Asset, Signal


def limited_signals(asset: Asset) -> QuerySet[Signal]:
    return Signal.objects.filter(Q(low_limit__isnull=False) | Q(high_limit__isnull=False), asset=asset)


def of(asset: Asset) -> list[Limit]:
    return [limit for signal in limited_signals(asset) for limit in signal.declaration.limits]


@receiver(signals_changed)
def check_again(asset: Asset, **_: Any) -> None:
    """The worker finds out what differs."""
    if asset.has_limits or limited_signals(asset).exists():
        assets.touch(asset, has_limits=True)


def cannot_wait(asset: Asset, batch: Frame) -> bool:
    """Whether a live batch may begin or end a breach, so that the worker must not wait for its window to fill."""
    if not asset.has_limits:
        return False
    readings = dict.fromkeys(batch.columns, batch)
    for limit in of(asset):
        if limit.spec.formula or (limit.excess(limit.valid_readings(readings)[1]) > 0).any():
            return True
    return asset.episodes.filter(kind=EpisodeKind.LIMIT, ending=Ending.ONGOING, withdrawn=False).exists()
