"""Setting limits, for tests."""

from monitoring import signals


def set_limits(asset, name, low=None, high=None, **fields):
    """The worker has yet to look."""
    signals.save(asset, {name: {"low_limit": low, "high_limit": high, **fields}}, None)


def breaches(asset):
    return list(asset.episodes.filter(kind="limit", withdrawn=False).order_by("start", "source"))
