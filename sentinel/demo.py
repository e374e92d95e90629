"""The simulated fleet's simulated analyst, whose few verdicts show what Sentinel does with one."""

from typing import NamedTuple

from django.contrib.auth.hashers import make_password
from django.db import transaction

from monitoring import assets, episodes
from monitoring.demo import fleet
from monitoring.engine.episodes import EpisodeKind
from monitoring.engine.times import moment
from monitoring.models import Asset
from review import labels
from review.models import NEW_NORMAL, Verdict
from review.shown import ShownEpisode
from sentinel.models import Role, User

ANALYST = "Simulated analyst"  # no person's username can hold a space


class SimulatedVerdict(NamedTuple):
    verdict: Verdict
    reason: str
    note: str
    work_order: str = ""


# Of the first episode that each of these raises.
VERDICTS = {
    "cooler wash": SimulatedVerdict(Verdict.BENIGN, "Maintenance", "Simulated: the oil cooler is washed every day."),
    "new thermostat": SimulatedVerdict(
        Verdict.BENIGN, NEW_NORMAL, "Simulated: the new thermostat keeps the oil warmer."
    ),
    "low oil": SimulatedVerdict(Verdict.CONFIRMED, "Equipment fault", "Simulated: a seal leaks oil.", "SIMULATED-1"),
}


def analyst() -> User:
    cannot_sign_in = {"role": Role.ANALYST, "is_active": False, "password": make_password(None)}
    return User.objects.get_or_create(username=ANALYST, defaults=cannot_sign_in)[0]


def judge(asset: Asset, name: str) -> None:
    """Once the history is scored. Time that anyone has labelled is left alone."""
    past = list(fleet.past_faults(asset, name))
    for kind, verdict in VERDICTS.items():
        if not (fault := next((each for each in past if each.kind == kind), None)):
            continue
        onset = {"end__gt": moment(fault.start), "start__lt": moment(fault.start + fleet.LASTING)}
        raised = episodes.standing(asset).filter(kind=EpisodeKind.ANOMALY, **onset).order_by("-severity")
        labelled = asset.labels.filter(**onset)
        if not labelled.exists() and (episode := raised.first()):
            with transaction.atomic():
                assets.lock(asset)
                if not labelled.exists():  # by another process meanwhile
                    labels.record([ShownEpisode.of(episode)], analyst(), **verdict._asdict())


def play() -> None:
    """Keep the demo going, if there is one."""
    fleet.stream()
    for asset, name in fleet.in_service():
        judge(asset, name)
