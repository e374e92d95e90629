"""The settings that are offered to someone who is about to train an asset."""

from dataclasses import replace

from monitoring import readiness, training
from monitoring.changes import Change
from monitoring.engine import drift
from monitoring.engine.settings import Settings, TrainingSettings
from monitoring.engine.times import micros
from monitoring.models import Asset, TrainedModel


def on_recent_data(model: TrainedModel) -> TrainingSettings:
    """As long a range as the model had, moved up so that about two days are left to compare on."""
    layout = model.layout
    week = drift.recent(model.scored_until, layout.width)
    spare = min((week.end - week.start) * 2 // drift.PARTS, (model.scored_until - layout.train_until) // 2)
    until = layout.floor(model.scored_until - spare)
    return replace(model.training, train_from=until - (layout.train_until - layout.train_from), train_until=until)


def offered(asset: Asset, recent: bool) -> Settings:
    """After a failure, what was tried. For a feed that is still collecting, all that it has sent."""
    settings, last = training.starting_point(asset), training.jobs(asset).last()
    if recent and asset.monitor:
        return replace(settings, training=on_recent_data(asset.monitor.model))
    if last and last.failed:
        return replace(training.Order.of(last).settings, rules=settings.rules)
    if not asset.monitor and asset.fed_at and asset.last_reading_at and readiness.still_needs(asset):
        return Change(training={"train_until": micros(asset.last_reading_at)}).applied_to(settings)
    return settings
