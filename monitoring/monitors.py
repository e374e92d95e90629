"""Making, promoting and rolling back monitor versions. Pages and commands both come through here."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from monitoring import assets, imports
from monitoring.engine.episodes import Rules
from monitoring.engine.errors import Refusal
from monitoring.engine.features import NO_LABELS, Labels
from monitoring.engine.layout import DEFAULT_TRAINING, DEFAULT_WINDOW, SignalSpec
from monitoring.engine.model import MIN_WINDOWS
from monitoring.engine.settings import Settings, Target
from monitoring.engine.thresholds import resolve
from monitoring.engine.times import Span, micros, moment
from monitoring.models import Asset, AuditEntry, Job, Monitor, TrainedModel
from monitoring.models.base import from_json, to_json

LIVE_WINDOWS = 576  # a live feed trains once it has this many: two days at five minutes


@dataclass(frozen=True)
class Order:
    """What a training job is to do."""

    settings: Settings
    reason: str
    labels: Labels = NO_LABELS
    candidate: bool = False


def settings_of(asset: Asset) -> Settings:
    return asset.monitor.settings if asset.monitor else from_json(Settings, asset.first_settings or {})


def declared_signals(asset: Asset) -> tuple[SignalSpec, ...]:
    return tuple(spec for signal in asset.signals.all() if (spec := signal.spec) != SignalSpec(signal.name))


def configure(
    asset: Asset, settings: Settings, labels: Labels, author: Any, reason: str, *, retrain: bool = False
) -> Monitor | Job:
    """New rules go live at once. Anything else needs a new model, which goes live when its job has succeeded."""
    live = asset.monitor
    if live is None or retrain or settings.training != live.model.training:
        if live and not settings.target and settings.rules.threshold == live.rules.threshold:
            settings = replace(settings, target=live.target)  # the threshold was found for the old model
        return order_training(asset, Order(settings, reason, labels), author)
    return save_version(draft(live.model, settings.rules, settings.target), author, reason)


def never_normal(asset: Asset, labels: Labels) -> Labels:
    """The labels with all else that must never be learnt as normal: known events, and a fault that went on."""

    def went_on(spans: tuple[Span, ...]) -> Iterator[Span]:
        for end in (span.end for span in spans):
            episode = asset.episodes.filter(withdrawn=False, end__gt=moment(end)).order_by("end").first()
            if episode and episode.span.start < end:  # the label ended with what its reviewer could see
                cleared = [max(span.start, end) for span in labels.benign if span.end > end]
                yield Span(end, min([episode.span.end, *cleared]))

    events = [Span(event.span.start - 1, event.span.end) for event in asset.events.all()]
    confirmed = (*labels.confirmed, *events, *went_on(labels.confirmed))
    return replace(labels, confirmed=confirmed, contested=(*labels.contested, *went_on(labels.contested)))


def order_training(asset: Asset, order: Order, author: Any) -> Job:
    """Queue a training with the signals as they are declared now."""
    settings = replace(order.settings, training=replace(order.settings.training, signals=declared_signals(asset)))
    labels = never_normal(asset, order.labels)
    params = to_json(replace(order, settings=settings, labels=labels)) | {"readings": asset.readings}
    job = Job.objects.create(asset=asset, kind=Job.Kind.TRAIN, params=params, author=author)
    assets.announce(asset)
    return job


def draft(model: TrainedModel, rules: Rules, target: Target | None) -> Monitor:
    """An unsaved version, with the target turned into a threshold on all that the model has scored."""
    if target:
        rules = resolve(rules, target, model.scores(), model.calibration, model.layout.width)
    return Monitor(model=model, rules_json=to_json(rules), target_json=to_json(target))


@transaction.atomic
def save_version(monitor: Monitor, author: Any, reason: str, candidate: bool = False) -> Monitor:
    monitor.asset = asset = assets.lock(monitor.model.asset)
    if not asset.monitor or asset.monitor.model_id != monitor.model.pk:
        layout = monitor.model.layout
        asset.require_readings(layout.train_until - layout.lookback, "This model would need them: train a new one.")
    monitor.number = asset.monitors.aggregate(last=Max("number", default=0))["last"] + 1
    monitor.author, monitor.reason = author, reason[:500]
    monitor.scored_until = monitor.model.scored_until
    monitor.effective_from = None if candidate else timezone.now()
    monitor.save()
    if not candidate:
        assets.touch(asset, all_episodes=True, monitor=monitor)
    AuditEntry.record(
        author, "trained a candidate" if candidate else "changed the monitor", asset, f"{monitor}: {reason}"
    )
    return monitor


@transaction.atomic
def adopt(version: Monitor, author: Any, reason: str) -> Monitor:
    """Promote a candidate or roll back to an earlier version, as a new version."""
    copy = Monitor(model=version.model, rules_json=version.rules_json, target_json=version.target_json)
    if version.effective_from is None:
        version.delete()
    return save_version(copy, author, reason)


@transaction.atomic
def discard(candidate: Monitor, author: Any) -> None:
    if candidate.model.monitors.exclude(effective_from=None).exists():
        raise Refusal("Only a candidate can be discarded.")
    AuditEntry.record(author, "discarded a candidate", candidate.asset, str(candidate))
    candidate.model.delete()


def first_training_until(asset: Asset) -> int | None:
    """Where the first training range must end, if that is not simply left to the history's length."""
    training = settings_of(asset).training
    if training.train_until is not None or not (asset.fed_at and asset.first_reading_at and asset.last_reading_at):
        return training.train_until
    first, length = micros(asset.first_reading_at), micros(asset.last_reading_at - asset.first_reading_at)
    return first + max(LIVE_WINDOWS * (training.window or DEFAULT_WINDOW), min(DEFAULT_TRAINING, length // 3))


def still_needs(asset: Asset) -> tuple[float, str] | None:
    """How far an untrained asset is towards its first training, and what it lacks. None once it has enough."""
    until = first_training_until(asset)
    if until is not None and asset.first_reading_at and asset.last_reading_at and asset.last_reading_at < moment(until):
        lacking = moment(until) - asset.last_reading_at
        share = 1 - lacking / (moment(until) - asset.first_reading_at)
        hours = lacking / timedelta(hours=1)
        amount = f"{hours:,.0f} more hours" if hours >= 2 else f"{60 * hours:.0f} more minutes"
        return share, f"{amount} of readings, until {timezone.localtime(moment(until)):%Y-%m-%d %H:%M %Z}"
    needed = 1 if settings_of(asset).training.train_until else LIVE_WINDOWS if asset.fed_at else 3 * MIN_WINDOWS
    return (asset.readings / needed, f"{needed - asset.readings} more readings") if asset.readings < needed else None


def train_when_ready(asset: Asset) -> None:
    """Order an asset's first training. After a failure, try again only once the readings have doubled."""
    if asset.first_settings is None or still_needs(asset) or asset.jobs.pending().exists():
        return
    last_try = asset.jobs.filter(kind=Job.Kind.TRAIN).last()
    if last_try is None or asset.readings >= 2 * last_try.params["readings"]:
        settings = settings_of(asset)
        until = first_training_until(asset)
        if until and not settings.training.train_until:  # a slow feed needs longer to fill as many windows
            until = max(until, imports.history(asset).nth_time(LIVE_WINDOWS))
        training = replace(settings.training, train_until=until)
        order_training(asset, Order(replace(settings, training=training), "First training"), author=None)
