"""Setting limits, for tests."""

from monitoring import limits
from monitoring.models import Signal


def set_limits(asset, name, low=None, high=None, **fields):
    """The worker has yet to look."""
    Signal.objects.update_or_create(asset=asset, name=name, defaults={"low_limit": low, "high_limit": high, **fields})
    limits.changed(asset)


def breaches(asset):
    return list(asset.episodes.filter(kind="limit", withdrawn=False).order_by("start", "source"))
