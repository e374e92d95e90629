"""Learning a new normal that an analyst has accepted, and unlearning it when that verdict is taken back."""

from contextlib import suppress
from typing import Any

import numpy as np
from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import receiver

from monitoring import assets, monitors, training
from monitoring.changes import Change
from monitoring.engine.errors import Refusal
from monitoring.engine.features import Feature
from monitoring.engine.frame import Frame
from monitoring.engine.model import MIN_WINDOWS
from monitoring.engine.planning import DEFAULT_TRAINING
from monitoring.engine.times import DAY, Span, covered
from monitoring.engine.windows import were_running
from monitoring.hooks import caught_up
from monitoring.models import Asset, Monitor, TrainedModel
from monitoring.models.prepared import prepared
from review import faults
from review.models import NEW_NORMAL, Label, NewNormal
from review.wording import when

LEAST_LENGTH = 2 * DAY  # of the first model's training range, which then matures
LOOKS_BACK = 14 * DAY  # of a long drift, only the latest part is the new normal


def accepted(asset: Asset) -> list[Label]:
    """The verdicts that stand and that nobody disputes, oldest first."""
    given = Label.objects.current().filter(asset=asset, reason=NEW_NORMAL).exclude(episode__triage__disputed=True)
    return [label for label in given.order_by("end") if label.accepts_new_normal]


def begins(label: Label) -> int:
    return max(label.span.start, label.span.end - LOOKS_BACK)


def waiting(asset: Asset) -> Label | None:
    """The latest acceptance, if it is still to be learnt."""
    labels = accepted(asset)
    if not labels or not asset.monitor or begins(labels[-1]) <= asset.monitor.model.layout.train_from:
        return None
    return None if NewNormal.objects.filter(label=labels[-1]).exists() else labels[-1]


def learnt_as(label: Label) -> Monitor | None:
    """The first version that was trained on an accepted new normal. It may be a candidate."""
    trained = Monitor.objects.filter(asset=label.asset_id, model__training_json__train_from=begins(label))
    return trained.order_by("number").first()


def healthy_windows(model: TrainedModel, span: Span, known: list[faults.Fault]) -> Frame:
    windows = model.windows(*span, ["state", "values"])
    if not len(windows):
        return windows
    running = were_running(windows)
    return windows.take(running & ~covered(windows.times, [fault.span for fault in known]))


def would_learn(fault: faults.Fault, model: TrainedModel, before: Frame, after: Frame) -> bool:
    """Whether the signal that led a confirmed fault has moved over half way to where it was then."""
    top = next(iter(fault.label.evidence.get("deviations", [])), None) if fault.label else None
    if not top or (feature := Feature(top["signal"], top["statistic"])) not in model.layout.features:
        return False
    old, new = (windows["values"][:, model.layout.features.index(feature)] for windows in (before, after))
    if not (np.isfinite(old).any() and np.isfinite(new).any()):
        return False
    size = top["actual"] - top["expected"]
    return bool(size and (np.nanmedian(new) - np.nanmedian(old)) / size > 0.5)


def learn(asset: Asset, live: Monitor, label: Label) -> None:
    """Once there is enough of it. It goes live by itself, unless it would lose a confirmed fault."""
    model, layout, since = live.model, live.model.layout, begins(label)
    until = min(model.scored_until, since + DEFAULT_TRAINING)
    wanted = min(max(LEAST_LENGTH, 2 * MIN_WINDOWS * layout.width), layout.train_until - layout.train_from)
    if until - since < wanted:
        return
    known = faults.of(asset)
    after = healthy_windows(model, Span(since, until), known)
    if len(after) < max(MIN_WINDOWS, wanted // layout.width // 4):
        return
    before = healthy_windows(
        model, Span(max(layout.train_from, layout.train_until - LOOKS_BACK), layout.train_until), known
    )
    reason = f"New normal since {when(since)} UTC, accepted by {label.reviewer}"
    if lost := next((fault for fault in known if len(before) and would_learn(fault, model, before, after)), None):
        reason += f". It waits, because it would lose the fault of {when(lost.span.start)} UTC"
    change = Change(training={"train_from": since, "train_until": until}, rules={"threshold": live.rules.threshold})
    with transaction.atomic():
        latest = assets.lock(asset)
        if latest.monitor == live and not training.under_way(latest):
            NewNormal.objects.create(label=label, since=since, replaced=live)
            order = training.Order(change.applied_to(live.settings), reason, candidate=bool(lost), matures=True)
            training.order(latest, order, label.reviewer)


@transaction.atomic
def unlearn(asset: Asset, lesson: NewNormal) -> None:
    """A training that is under way is left to finish first."""
    asset = assets.lock(asset)
    if training.under_way(asset) or not (live := asset.monitor):
        return
    for candidate in asset.monitors.filter(effective_from=None, model__training_json__train_from=lesson.since):
        monitors.discard(asset, candidate.pk, None)
    if live.model.training.train_from == lesson.since:
        meanwhile = Change.of_rules(lesson.replaced.settings, live.settings)
        with suppress(Refusal), transaction.atomic():  # retention may have taken the readings that it needs
            reason = f"Rolled back to {lesson.replaced}: the new normal was taken back"
            monitors.save_version(monitors.draft(lesson.replaced, meanwhile), None, reason)
    built_on_it = NewNormal.objects.filter(
        replaced__asset=asset, replaced__model__training_json__train_from=lesson.since
    )
    built_on_it.update(replaced=lesson.replaced)
    lesson.delete()
    assets.touch(asset)  # for any other verdict that waits its turn


@prepared
def any_acceptance(asset: int) -> QuerySet:
    return Label.objects.filter(asset=asset, reason=NEW_NORMAL).order_by().values_list("pk")[:1]


@receiver(caught_up)
def follow_verdicts(asset: Asset, **_: Any) -> None:
    if not any_acceptance(asset.pk):
        return  # as for nearly every batch
    standing = {begins(label): label for label in accepted(asset)}
    for lesson in NewNormal.objects.filter(label__asset=asset).order_by("-since"):
        if lesson.since not in standing:
            return unlearn(asset, lesson)
        if lesson.label_id != standing[lesson.since].pk:  # the same acceptance, with another note
            NewNormal.objects.filter(pk=lesson.pk).update(label=standing[lesson.since])
    if standing and asset.monitor and not asset.monitor.model.obsolete and (label := waiting(asset)):
        learn(asset, asset.monitor, label)
