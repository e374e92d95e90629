"""Which monitors need an admin's attention, from a fixed number of queries, so that nobody inspects them all."""

import hashlib
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from enum import StrEnum
from itertools import groupby
from typing import NamedTuple

from django.db.models import BigIntegerField, F, OuterRef, QuerySet, Subquery, Sum
from django.db.models.fields.json import KeyTextTransform
from django.db.models.functions import Cast

from monitoring import leases, readiness
from monitoring.engine.cleaning import LeftOut
from monitoring.engine.planning import WANTED_ROWS
from monitoring.engine.times import DAY, Span, micros, united
from monitoring.health import problems
from monitoring.health.problems import Problem, ProblemKind
from monitoring.models import Asset, Dismissal, Episode, Job, Signal, WindowChunk
from monitoring.models.base import MAX_ATTEMPTS

RECENT = timedelta(days=14)  # before an asset's last reading
MOSTLY_IN_ALERT = 0.5  # of that time
ENOUGH_SCORED = 100  # windows, to judge that by
DIRTY_SHARE = 0.02  # of the training windows left out; less is part of any history
RECURRING = 3  # stretches of one signal's wild values, which will then come again and raise episodes
NAMED_SIGNALS = 5


class ConcernKind(StrEnum):
    """The gravest first."""

    FAILED = "failed"
    UNTRAINED = "untrained"
    ALWAYS_IN_ALERT = "alert"
    SIGNALS_LOST = "signals"
    RANGE_AS_LIMIT = "range"
    DIRTY_TRAINING = "dirty"
    LITTLE_TRAINING = "little"


class Concern(NamedTuple):
    kind: ConcernKind
    message: str
    cause: str  # a digest that stays the same for as long as it is the same trouble, whatever the message says


@dataclass
class Flagged:
    asset: Asset
    concerns: list[Concern] = field(default_factory=list)  # the gravest first


class FlaggedAssets(NamedTuple):
    """An asset is in both lists if only some of its concerns are dismissed."""

    flagged: list[Flagged]
    dismissed: list[Flagged]


class LiveModel(NamedTuple):
    asset: int
    pk: int
    trained: Span
    width: int
    scored_until: int
    windows: int  # that it was trained on
    left_out: list[LeftOut]
    outdated: bool
    growing: bool  # its feed will lengthen its training range


Finding = tuple[int, Concern]  # the first is the asset's key


def finding(asset: int, kind: ConcernKind, message: str, *cause: object) -> Finding:
    return asset, Concern(kind, message, hashlib.sha256(ascii([kind.value, *cause]).encode()).hexdigest())


def live_models(assets: QuerySet[Asset]) -> list[LiveModel]:
    """Without their layouts, which are large."""
    names = ("train_from", "train_until", "width")
    layout = {name: Cast(KeyTextTransform(name, "monitor__model__layout_json"), BigIntegerField()) for name in names}
    chunks = WindowChunk.objects.filter(model=OuterRef("monitor__model"), first__lte=OuterRef("train_until"))
    windows = Subquery(chunks.order_by().values("model").annotate(count=Sum("rows")).values("count"))
    rows = assets.exclude(monitor=None).annotate(**layout).annotate(windows=windows)
    own = [f"monitor__model__{name}" for name in ("id", "scored_until", "left_out", "outdated", "matures")]
    models = []
    for pk, fed_at, count, start, end, width, *rest in rows.values_list("pk", "fed_at", "windows", *names, *own):
        model, scored_until, left_out, outdated, matures = rest
        count = min(count or 0, math.ceil((end - start) / width))  # a chunk may reach past the range
        stretches, growing = [LeftOut(**each) for each in left_out], bool(matures and fed_at)
        models.append(LiveModel(pk, model, Span(start, end), width, scored_until, count, stretches, outdated, growing))
    return models


def failed(assets: QuerySet[Asset]) -> Iterator[Finding]:
    for pk, error in assets.filter(attempts__gt=MAX_ATTEMPTS).values_list("pk", "error"):
        yield finding(pk, ConcernKind.FAILED, f"Scoring failed. {error or leases.DIED}", error)
    jobs = Job.objects.failed().filter(asset__in=assets)
    for job, pk, kind, error in jobs.values_list("pk", "asset", "kind", "error"):
        message = f"{'Training' if kind == Job.Kind.TRAIN else 'A job'} failed. {error or leases.DIED}"
        yield finding(pk, ConcernKind.FAILED, message, job, error)


def untrained(assets: QuerySet[Asset]) -> Iterator[Finding]:
    """Those that will not come right by themselves, as a live feed does."""
    busy = Job.objects.filter(finished_at=None).values("asset")
    for asset in assets.filter(monitor=None, readings__gt=0).exclude(pk__in=busy):
        if asset.awaits_person:
            yield finding(asset.pk, ConcernKind.UNTRAINED, "It waits for someone to choose its training range.")
        elif not asset.fed_at and (needs := readiness.still_needs(asset)):
            yield finding(asset.pk, ConcernKind.UNTRAINED, f"To train, it needs {needs[1]}.", asset.readings)


def length_of(spans: list[Span], within: Span) -> int:
    """Time that several spans cover counts once."""
    return sum(max(min(end, within.end) - max(start, within.start), 0) for start, end in united(spans))


def always_in_alert(assets: QuerySet[Asset], models: list[LiveModel]) -> Iterator[Finding]:
    recent = Episode.objects.filter(asset__in=assets, end__gt=F("asset__last_reading_at") - RECENT, withdrawn=False)
    own = recent.exclude(muted=Episode.Muted.MAINTENANCE).exclude(monitor=None)
    spans: dict[int, list[Span]] = {}
    for pk, start, end in own.values_list("asset", "start", "end"):
        spans.setdefault(pk, []).append(Span(micros(start), micros(end)))
    for model in models:
        judged = Span(max(model.trained.end, model.scored_until - micros(RECENT)), model.scored_until)
        if (length := judged.end - judged.start) < ENOUGH_SCORED * model.width:
            continue
        if (share := length_of(spans.get(model.asset, []), judged) / length) >= MOSTLY_IN_ALERT:
            advice = "Review its episodes before you retrain, or a real fault may be learnt as normal."
            message = f"In alert for {share:.0%} of its latest {in_round_figures(length)}. {advice}"
            yield finding(model.asset, ConcernKind.ALWAYS_IN_ALERT, message, model.pk)


def loss(problem: Problem) -> tuple[str, int, int]:
    """What is lost, and since when. A stale feed's last reading moves on while it stays stale."""
    since = 0 if problem.kind == ProblemKind.STALE else micros(problem.since)
    return problem.kind.value, problem.signal.pk if problem.signal else 0, since


def signals_lost(assets: QuerySet[Asset]) -> Iterator[Finding]:
    kinds = (ProblemKind.SILENT, ProblemKind.STALE, ProblemKind.MISSING, ProblemKind.STUCK)
    lost = sorted((each for each in problems.of(assets) if each.kind in kinds), key=lambda each: each.asset.pk)
    for pk, group in groupby(lost, lambda each: each.asset.pk):
        own = list(group)
        messages = [problem.message for problem in own]
        more = [f"{len(messages) - NAMED_SIGNALS:,} more are lost."] if len(messages) > NAMED_SIGNALS else []
        yield finding(pk, ConcernKind.SIGNALS_LOST, " ".join(messages[:NAMED_SIGNALS] + more), sorted(map(loss, own)))


def range_as_limit(assets: QuerySet[Asset]) -> Iterator[Finding]:
    """A sensor's max without its min is often meant as a limit. In release 0.1.0 there were no limits to set."""
    only_max = Signal.objects.filter(asset__in=assets, high__isnull=False, low=None, high_limit=None)
    for pk, group in groupby(only_max.order_by("asset", "pk").values_list("asset", "name", "high"), lambda row: row[0]):
        own = [f"{name} has a sensor max of {high:g}" for _, name, high in group]
        message = f"{', '.join(own[:NAMED_SIGNALS])}. Anything above counts as missing. If it is a danger, set a limit."
        yield finding(pk, ConcernKind.RANGE_AS_LIMIT, message, own)


def dirt_in(model: LiveModel) -> Iterator[str]:
    spans = [Span(each.start, each.end) for each in model.left_out]
    if (share := length_of(spans, model.trained) / max(model.windows * model.width, 1)) >= DIRTY_SHARE:
        yield f"Training left out {min(share, 1):.0%} of its range as faulty, and may have learnt more of the kind."
    wild = Counter(each.signal for each in model.left_out if each.signal)
    for signal, times in wild.most_common(NAMED_SIGNALS):
        if times >= RECURRING:
            yield f"{signal} was far outside its range {times} times. If that is a fault code, declare it."
    if model.outdated:
        yield "Readings in its training range have changed since it was trained."


def dirty_training(models: list[LiveModel]) -> Iterator[Finding]:
    for model in models:
        if message := " ".join(dirt_in(model)):
            yield finding(model.asset, ConcernKind.DIRTY_TRAINING, message, model.pk, model.outdated)


def little_training(models: list[LiveModel]) -> Iterator[Finding]:
    for model in (model for model in models if not model.growing):
        if (length := model.windows * model.width) < 0.9 * DAY:
            message = f"It has learnt from {in_round_figures(length)}, so it has not seen a whole day's cycle."
            yield finding(model.asset, ConcernKind.LITTLE_TRAINING, message, model.pk)
        elif model.windows < 0.9 * WANTED_ROWS:
            message = f"It has learnt from {model.windows:,} windows, where {WANTED_ROWS} or more are wanted."
            yield finding(model.asset, ConcernKind.LITTLE_TRAINING, message, model.pk)


def in_round_figures(length: int) -> str:
    hours = 24 * length / DAY
    return f"{hours / 24:.0f} days" if hours >= 48 else f"{hours:.0f} hours" if hours >= 2 else f"{60 * hours:.0f} min"


def survey(assets: QuerySet[Asset]) -> FlaggedAssets:
    """The assets in service that have a concern, by the gravest and then by name."""
    assets = assets.filter(retired_at=None).order_by()
    by_key = assets.select_related("group").only("name", "slug", "monitor", "group__name").in_bulk()
    models = live_models(assets)
    findings = [
        *failed(assets),
        *untrained(assets),
        *always_in_alert(assets, models),
        *signals_lost(assets),
        *range_as_limit(assets),
        *dirty_training(models),
        *little_training(models),
    ]
    dismissed = set(Dismissal.objects.filter(asset__in=assets).values_list("asset", "cause"))
    return FlaggedAssets(
        by_asset([(pk, concern) for pk, concern in findings if (pk, concern.cause) not in dismissed], by_key),
        by_asset([(pk, concern) for pk, concern in findings if (pk, concern.cause) in dismissed], by_key),
    )


def by_asset(findings: list[Finding], assets: dict[int, Asset]) -> list[Flagged]:
    flagged: dict[int, Flagged] = {}
    for pk, concern in findings:
        if pk in assets:
            flagged.setdefault(pk, Flagged(assets[pk])).concerns.append(concern)
    rank = list(ConcernKind).index
    return sorted(flagged.values(), key=lambda each: (rank(each.concerns[0].kind), each.asset.name.casefold()))


def of(assets: QuerySet[Asset]) -> list[Flagged]:
    """Without the concerns that an admin has dismissed."""
    return survey(assets).flagged
