"""When an untrained asset has enough readings to train by itself."""

from datetime import timedelta

from django.utils import timezone

from monitoring.engine.model import MIN_WINDOWS
from monitoring.engine.planning import DEFAULT_TRAINING
from monitoring.engine.times import DAY, micros, moment
from monitoring.models import Asset

FIRST_TRAINING = 2 * DAY  # a live feed trains on this much, and matures from there
LIVE_WINDOWS = 576  # or on so many windows, if their length is given; and on at least so many readings


def training_until(asset: Asset) -> int | None:
    """Where the first training range must end, if that is not simply left to the history's length."""
    training = asset.settings.training
    if training.train_until is not None or not (asset.fed_at and asset.first_reading_at and asset.last_reading_at):
        return training.train_until
    first, length = micros(asset.first_reading_at), micros(asset.last_reading_at - asset.first_reading_at)
    return first + max(
        LIVE_WINDOWS * training.window if training.window else FIRST_TRAINING, min(DEFAULT_TRAINING, length // 3)
    )


def still_needs(asset: Asset) -> tuple[float, str] | None:
    """How far an untrained asset is towards its first training, and what it lacks. None once it has enough."""
    until = training_until(asset)
    if until is not None and asset.first_reading_at and asset.last_reading_at and asset.last_reading_at < moment(until):
        lacking = moment(until) - asset.last_reading_at
        share = 1 - lacking / (moment(until) - asset.first_reading_at)
        hours = lacking / timedelta(hours=1)
        amount = f"{hours:,.0f} more hours" if hours >= 2 else f"{60 * hours:.0f} more minutes"
        return share, f"{amount} of readings, until {timezone.localtime(moment(until)):%Y-%m-%d %H:%M %Z}"
    needed = LIVE_WINDOWS if asset.fed_at else 3 * MIN_WINDOWS
    if asset.settings.training.train_until:  # someone chose the range, so its training will say if it holds too few
        needed = 1
    return (asset.readings / needed, f"{needed - asset.readings} more readings") if asset.readings < needed else None
