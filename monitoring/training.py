"""The one entry to training: `order` queues a job, and `run` is that job.

A job fetches the signals' declarations and the faults to leave out when it runs, and takes the rules that are live when
it finishes. So nothing that people do while it waits or works is lost.
"""

from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import cast

from django.utils import timezone

from monitoring import assets, codec, monitors, readiness, scoring, signals, turns
from monitoring.changes import Change
from monitoring.engine import pipeline
from monitoring.engine.features import Labels
from monitoring.engine.model import FORMAT
from monitoring.engine.settings import Settings, TrainingSettings
from monitoring.engine.times import BEGINNING, END, micros
from monitoring.hooks import labels_wanted
from monitoring.leases import Lease
from monitoring.models import Asset, Job, Monitor, TrainedModel, WindowChunk
from monitoring.models.base import Author, from_json, to_json
from monitoring.models.jobs import JobQuerySet
from monitoring.models.monitors import Weights
from monitoring.storage import holdings


@dataclass(frozen=True)
class Order:
    """What a training job is to do."""

    settings: Settings
    reason: str
    candidate: bool = False
    matures: bool = False
    takes_over_at: int | None = None  # if that is later than the end of the training range
    readings: int = 0  # how many the asset had
    settings_then: Settings | None = None  # the asset's when this was ordered, to tell what has been saved since

    @classmethod
    def of(cls, job: Job) -> "Order":
        return from_json(cls, job.params)


def jobs(asset: Asset) -> JobQuerySet:
    return asset.jobs.filter(kind=Job.Kind.TRAIN)


def under_way(asset: Asset) -> list[Order]:
    return [Order.of(job) for job in jobs(asset).pending()]


def forget_failures(asset: Asset) -> None:
    jobs(asset).failed().delete()


def lost_its_range(asset: Asset, model: TrainedModel) -> bool:
    """Whether most of what the model learnt from has been withdrawn, as when a wrong file is replaced."""
    if not (model.outdated and asset.first_reading_at and asset.last_reading_at) or asset.pruned_until:
        return False
    start, end = model.layout.train_from, model.layout.train_until
    return micros(asset.last_reading_at) < end or micros(asset.first_reading_at) > (start + end) // 2


def starting_point(asset: Asset) -> Settings:
    """The settings that a change applies to: the live rules, and the training that is live or on its way."""
    settings = asset.settings
    training = settings.training
    if going_live := [each for each in under_way(asset) if not each.candidate]:
        training = going_live[-1].settings.training
    elif asset.monitor and lost_its_range(asset, asset.monitor.model):
        training = replace(training, train_from=None, train_until=None, window=None)
    return replace(settings, training=training)


def reasons_to_retrain(asset: Asset) -> list[str]:
    if not asset.monitor or under_way(asset):
        return []
    model = asset.monitor.model
    reasons = {
        "Readings in the training range have changed": model.outdated,
        "Signal settings have changed": signals.need_training(asset),
    }
    return [reason for reason, holds in reasons.items() if holds]


def would_mature(asset: Asset, training: TrainingSettings) -> bool:
    """A range that Sentinel chooses may grow, and so may all that a new feed has sent so far."""
    if training.train_until is None:
        return True
    if not asset.monitor:
        return asset.fed_at is not None and readiness.still_needs(asset) is not None
    return asset.monitor.model.matures and training.train_until == asset.monitor.model.training.train_until


def order(asset: Asset, wanted: Order, author: Author = None) -> None:
    """Call it with the asset locked. It takes the place of any training that has failed."""
    forget_failures(asset)
    wanted = replace(wanted, readings=asset.readings, settings_then=asset.settings)
    wanted = replace(wanted, matures=wanted.matures or would_mature(asset, wanted.settings.training))
    Job.objects.create(asset=asset, kind=Job.Kind.TRAIN, params=to_json(wanted), author=author)
    assets.announce(asset)


def train_when_ready(asset: Asset) -> None:
    """Let an untrained asset start its first training by itself, whatever has failed before."""
    forget_failures(asset)
    assets.touch(asset, awaits_person=False)


def order_if_ready(asset: Asset) -> None:
    """Order an asset's first training. After a failure, try again only once the readings have doubled."""
    if asset.awaits_person or readiness.still_needs(asset) or asset.jobs.pending().exists():
        return
    if (last_try := jobs(asset).last()) and asset.readings < 2 * Order.of(last_try).readings:
        return
    settings, until = asset.settings, readiness.training_until(asset)
    if until and not settings.training.train_until:  # a slow feed needs longer to fill as many windows
        until = max(until, holdings.history(asset).nth_time(readiness.LIVE_WINDOWS))
    chosen = Change(training={"train_until": until}).applied_to(settings)
    order(asset, Order(chosen, "First training", matures=settings.training.train_until is None))


def fit(asset: Asset, wanted: Order, lease: Lease) -> TrainedModel:
    training = replace(wanted.settings.training, signals=signals.declared(asset))
    if asset.pruned_until:
        asset.require_readings(training.train_from or training.train_until or END, "Choose a later training range.")
        training = replace(training, train_from=training.train_from or micros(asset.pruned_until) + 1)
    lease.renew(stage="Training", progress=0)
    for abandoned in asset.trained_models.filter(monitors=None):  # by an attempt that failed
        scoring.delete_model(abandoned, lease.commit)
    labels = cast(Labels, labels_wanted.send(Asset, asset=asset)[0][1])
    maintenance = [period.span for period in asset.maintenance.all()]
    layout, detector, windows = pipeline.train(holdings.history(asset), training, labels, maintenance)
    until = layout.train_until if training.train_until is None else training.train_until
    model = TrainedModel(
        asset=asset,
        training_json=to_json(replace(training, window=layout.width, train_until=until)),
        layout_json=to_json(layout),
        format=FORMAT,
        left_out=[asdict(each) for each in detector.left_out],
        matures=wanted.matures,
        watermark=asset.sequence,
        scored_until=layout.train_until,
    )
    weights = Weights(model=model, calibration=codec.encode(detector.calibration), data=detector.dumps())
    chunks = scoring.window_chunks(model, pipeline.unscored(windows))
    with lease.commit(stage="Scoring"):
        model.save()
        weights.save()
    for part in turns.of(chunks, turns.CHUNKS):
        with lease.commit():
            WindowChunk.objects.bulk_create(part)
    return model


def score_history(asset: Asset, model: TrainedModel, lease: Lease) -> None:
    start = model.layout.train_until
    length = max(scoring.horizon(asset, model.layout) - start, 1)
    for step in scoring.steps(asset, model):
        step.save(partial(lease.commit, progress=(model.scored_until - start) / length))


def version_for(model: TrainedModel, wanted: Order, asset: Asset) -> Monitor:
    """The rules that were ordered, except where others have been saved since."""
    now = asset.settings
    settings = Change.of_rules(wanted.settings_then or now, now).applied_to(wanted.settings)
    rules, start = to_json(settings.rules), max(model.layout.train_until, wanted.takes_over_at or BEGINNING)
    version = Monitor(asset=asset, model=model, rules_json=rules, takes_over_at=start, predecessor=asset.monitor)
    return monitors.draft(version, Change(target=settings.target))


def run(job: Job, lease: Lease) -> None:
    """Fit a model and score the history with it, out of sight. Only the last transaction makes it count."""
    asset, wanted = job.asset, Order.of(job)
    model = fit(asset, wanted, lease)
    score_history(asset, model, lease)
    version = version_for(model, wanted, asset)  # here, since finding a threshold is too slow to hold a lock for
    with lease.commit(release=True, finished_at=timezone.now(), progress=1):
        latest = assets.lock(asset)
        if (latest.monitor_id, latest.first_settings) != (asset.monitor_id, asset.first_settings):
            version = version_for(model, wanted, latest)
        monitors.save_version(version, job.author, wanted.reason, wanted.candidate)
