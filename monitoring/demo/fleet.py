"""A simulated fleet of compressors to try Sentinel on: some days of history, and then a live feed."""

from collections.abc import Iterator

from django.db import transaction
from django.utils import timezone

from monitoring import assets, names, signals
from monitoring.declarations import Edits
from monitoring.demo.compressor import SENSORS, SimulatedFault, compressor, with_ambient_temperature
from monitoring.engine.settings import Settings, TrainingSettings
from monitoring.engine.times import DAY, HOUR, MINUTE, micros, moment
from monitoring.models import Asset, Group, KnownEvent
from monitoring.models.base import to_json
from monitoring.readers import Report
from monitoring.storage import batches

WINDOW, HISTORY, TRAINING = MINUTE, 11 * DAY, 4 * DAY

# Each compressor's past: what happened, how many hours ago, and for how many hours.
SURGE = ("demand surge", 167, 0.5)  # they all feed one air main
FLEET: dict[str, list[tuple[str, int, float]]] = {
    "Demo compressor 1": [("outage", 80, 3), ("blocked drain", 51, 0.7), ("worn motor", 19, 1.5), SURGE],
    "Demo compressor 2": [
        *(("cooler wash", ago, 0.4) for ago in range(150, -30 * 24, -24)),  # and daily for a month to come
        *(("low oil", 70, 1), ("outage", 40, 5), SURGE),
    ],
    "Demo compressor 3": [("sensor drift", 62, 3), ("outage", 33, 2), SURGE, ("overheating", 2, 2.5)],
    "Demo compressor 4": [("fouling cooler", 165, 14 * 24), ("outage", 55, 7), SURGE, ("dead sensor", 1, 3)],
    "Demo compressor 5": [("air leak", 140, 1), ("outage", 139, 3), ("new thermostat", 60, 10 * 365 * 24), SURGE],
}
# What its engineers know.
SIGNALS: Edits = {name: {"display_name": sensor.label, "unit": sensor.unit} for name, sensor in SENSORS.items()} | {
    "ambient_temperature": {"display_name": "Ambient temperature", "unit": "°C", "kind": "driver"},
    "pressure_drop": {
        "display_name": "Pressure drop to the reservoir",
        "unit": "bar",
        "formula": "line_pressure - reservoir_pressure",
        "high_limit": 0.5,
    },
}
CRITICAL = "Demo compressor 4"  # whose cooler is fouling
OIL_LIMIT: Edits = {"oil_temperature": {"high_limit": 105.0}}
NO_EVENTS = ("outage", "dead sensor", "cooler wash", "new thermostat")  # nothing is wrong with the machine
# From the start on, the compressors take turns to have one of these.
COMING = ("air leak", "blocked drain", "worn motor", "low oil", "overheating", "outage", "sensor drift")
EVERY, LASTING = 90 * MINUTE, 25 * MINUTE


def origin(asset: Asset) -> int:
    """The window boundary nearest to the asset's creation: the first live fault begins here."""
    return round(micros(asset.created_at) / WINDOW) * WINDOW


def past_faults(asset: Asset, name: str) -> Iterator[SimulatedFault]:
    for kind, ago, hours in FLEET[name]:
        start = origin(asset) - ago * HOUR
        yield SimulatedFault(kind, start, start + round(hours * HOUR))


def coming_faults(asset: Asset, number: int, after: int, until: int) -> Iterator[SimulatedFault]:
    for turn in range(max(0, (after - origin(asset)) // EVERY), (until - origin(asset)) // EVERY + 1):
        if turn % len(FLEET) == number:
            start = origin(asset) + turn * EVERY
            yield SimulatedFault(COMING[turn % len(COMING)], start, start + LASTING)


def send(asset: Asset, name: str) -> None:
    """Store what the compressor has logged since its last reading. After a long stop, the rest stays a gap."""
    until, number = micros(timezone.now()), list(FLEET).index(name)
    after = max(until - HISTORY, micros(asset.last_reading_at) if asset.last_reading_at else 0)
    faults = [*past_faults(asset, name), *coming_faults(asset, number, after, until)]
    if len(frame := compressor(after, until, number, faults)):
        batches.store(asset, with_ambient_temperature(frame, number), Report())


def create() -> None:
    """Store the fleet's history, for the worker to train on. A compressor that exists is left alone."""
    now = timezone.now()
    settings = to_json(Settings(TrainingSettings(window=WINDOW, train_until=micros(now) - HISTORY + TRAINING)))
    for name in FLEET:
        with transaction.atomic():
            asset, created = assets.get_or_create(name, simulated=True, created_at=now, first_settings=settings)
            if not created:
                continue
            asset.group, _ = Group.objects.get_or_create(name="Simulated fleet")
            asset.save(update_fields=["group"])
            signals.write(asset, SIGNALS)
            if name == CRITICAL:
                signals.write(asset, OIL_LIMIT)
                assets.set_criticality(asset, Asset.Criticality.HIGH, None)
            KnownEvent.objects.bulk_create(
                KnownEvent(asset=asset, name=f"Simulated {kind}", start=moment(start), end=moment(end))
                for kind, start, end in past_faults(asset, name)
                if kind not in NO_EVENTS
            )
            send(asset, name)


def in_service() -> list[tuple[Asset, str]]:
    """Each compressor with its name in FLEET."""
    fleet = {names.slug_of(name): name for name in FLEET}
    return [
        (asset, fleet[asset.slug]) for asset in Asset.objects.filter(slug__in=fleet, simulated=True, retired_at=None)
    ]


def stream() -> None:
    """Bring the fleet's readings up to now, if there is a fleet. Calling this twice at once does no harm."""
    for asset, name in in_service():
        send(asset, name)
