"""What an asset holds: its readings, their extent and their signals."""

from typing import Any

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from monitoring import assets
from monitoring.engine import strays
from monitoring.engine.derivation import Derivation
from monitoring.engine.history import History
from monitoring.engine.times import BEGINNING, DAY, END, micros, moment
from monitoring.models import Asset, Import
from monitoring.models.chunks import measured


def history(asset: Asset, after: int = BEGINNING, until: int = END, signals: list[str] | None = None) -> History:
    """With the formulas as they are declared now. The inputs of a formula that is asked for come along."""
    if signals == [] or not asset.signals.exclude(formula="").exists():
        return measured(asset, after, until, signals)
    derivation = Derivation((signal.spec for signal in asset.signals.all()), signals)
    columns = signals and list(dict.fromkeys([*signals, *derivation.inputs]))
    return derivation.over(measured(asset, after - derivation.reach, until, columns))


def ends(asset: Asset) -> dict[str, Any]:
    """The first and the last reading that are no strays, as fields of the asset."""
    if not (held := history(asset, signals=[])).pieces:
        return {"first_reading_at": None, "last_reading_at": None}
    last = strays.last_by_the_clock(held, micros(timezone.now()))
    return {"first_reading_at": moment(strays.first_time(held, last)), "last_reading_at": moment(last)}


def ends_with(asset: Asset, source: Import) -> dict[str, Any]:
    """`ends` once the import is stored. The history is read only if there may be strays."""
    if source.first is None or source.last is None:
        return {}
    if not (asset.first_reading_at and asset.last_reading_at):
        return ends(asset)
    began, ended = micros(asset.first_reading_at), micros(asset.last_reading_at)
    last = max(ended, source.last)
    young = not asset.monitor_id and asset.readings <= strays.SETTLED and last - began > DAY
    ahead = last > micros(timezone.now()) + strays.CLOCK_SKEW
    if young or ahead or source.first < began or last - ended > strays.DECADE:
        return ends(asset)
    return {"last_reading_at": moment(last)}


def extent(asset: Asset) -> dict[str, Any]:
    return {"readings": history(asset, signals=[]).count(), **ends(asset)}


def recount(asset: Asset) -> None:
    """Without holding the asset while it counts, since overlapping files must be read for that."""
    with transaction.atomic():
        before, held = assets.lock(asset).readings, history(asset, signals=[])
    Asset.objects.filter(pk=asset.pk).update(readings=F("readings") + held.count() - before)


def note_if_trained_on(asset: Asset, source: Import) -> None:
    """A change within the training range changes no model, but prompts an offer to retrain."""
    models = asset.trained_models.filter(outdated=False, layout_json__train_until__gte=source.first)
    models.filter(layout_json__train_from__lte=source.last).update(outdated=True)


def forget_absent_signals(asset: Asset) -> None:
    """Drop the signals that neither a reading nor the live model has any longer. One with a limit stays."""
    absent = set(asset.signals.filter(formula="", low_limit=None, high_limit=None).values_list("name", flat=True))
    if asset.monitor:
        absent -= {spec.name for spec in asset.monitor.model.layout.signals}
    for piece in reversed(measured(asset, signals=list(absent)).pieces):
        if not absent:
            return
        absent -= piece.load().columns.keys()
    asset.signals.filter(name__in=absent).delete()
