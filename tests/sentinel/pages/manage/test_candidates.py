from datetime import timedelta

import pytest
from django.utils import timezone

from monitoring.engine.errors import Refusal
from monitoring.engine.times import HOUR
from monitoring.models import AuditEntry, Job
from monitoring.work import worker
from review.models import Label, Triage
from tests import plants
from tests.desk import hours, label, ranked, send, triage

ROOT = "/manage/assets/compressor/"


@pytest.fixture
def client(client, admin):
    client.force_login(admin)
    return client


def train(client, asset, **fields):
    defaults = {"detector": "mad", "window": "5min", "train_until": "2024-05-03 22:00", "candidate": "1"}
    assert client.post(f"{ROOT}training/", defaults | {"reason": "Newer data"} | fields).status_code == 302
    worker.finish(asset)
    return client.get(f"{ROOT}models/").context["comparisons"][0]


def maintain(client, asset, start, end):
    response = client.post(f"{ROOT}maintenance/", {"start": start, "end": end, "reason": "Oil change"})
    worker.finish(asset)
    return response


def test_a_candidate_changes_nothing_and_is_compared_on_the_period_both_cover(client, analyst):
    readings = plants.readings(120, [*plants.FAULTS, ("pressure", 100, 102, 3.0)])
    asset = plants.load(frame=hours(readings, 0, 96))
    live, before = asset.monitor, ranked(asset)
    train(client, asset)
    assert (asset.monitor, ranked(asset)) == (live, before)
    send(asset, hours(readings, 96))
    [comparison] = client.get(f"{ROOT}models/").context["comparisons"]
    assert {side.period for side in comparison.sides} == {(plants.START + 70 * HOUR, plants.START + 96 * HOUR)}
    assert [side.result.episodes for side in comparison.sides] == [2, 2]


def test_a_confirmed_episode_that_the_candidate_loses_is_named(client, asset, analyst):
    for episode in ranked(asset):
        label(episode, analyst, "confirmed", note=episode.top_signals[0])
    stopped_by_the_fault = {"running_signal": "temperature", "running_when": "below", "running_value": 70}
    comparison = train(client, asset, **stopped_by_the_fault)
    assert [fault.label.note for fault in comparison.lost] == ["temperature"]
    assert [fault.label.note for fault in comparison.candidate.kept] == ["current"]


@pytest.mark.parametrize("known_as", ["nothing", "label", "event", "maintenance"])
def test_confirmed_faults_and_maintenance_are_never_learnt_as_normal(client, analyst, known_as):
    faults = [("pressure", 50, 110, 1.5), ("pressure", 116, 118, 1.5)]
    asset = plants.load(frame=plants.readings(120, faults))
    first = ranked(asset)[0]
    if known_as == "label":
        label(first, analyst, "confirmed")
    elif known_as != "nothing":
        (asset.events if known_as == "event" else asset.maintenance).create(start=first.start, end=first.end)
    comparison = train(client, asset, train_until="2024-05-05 17:00")
    assert comparison.candidate.result.episodes == (known_as != "nothing")


def test_promoting_gives_the_episodes_that_were_compared_and_keeps_the_rest(client, asset, analyst):
    earliest = min(ranked(asset), key=lambda episode: episode.start)
    label(earliest, analyst, "confirmed")
    comparison = train(client, asset, window="10min")
    candidate = comparison.candidate
    client.post(url := f"{ROOT}models/{comparison.waiting.pk}/promote/")
    worker.finish(asset)
    assert asset.monitor.model == candidate.monitor.model
    stored = sorted(episode.detected[:8] for episode in ranked(asset))  # the other fields are not kept
    assert stored == [each[:8] for each in (earliest.detected, *candidate.episodes)]
    assert Label.objects.current().count() == 1 and triage(earliest).verdict == "confirmed"
    assert "already been promoted" in client.post(url, follow=True).text


def test_discarding_leaves_only_the_live_model(client, asset):
    comparison = train(client, asset, train_until="2024-05-05 00:00")
    assert not comparison.sides
    client.post(f"{ROOT}models/{comparison.waiting.pk}/discard/")
    assert list(asset.trained_models.all()) == [asset.monitor.model]


def test_a_candidate_that_cannot_be_trained_leaves_the_live_monitor_alone(client, asset):
    assert client.post(f"{ROOT}training/", {"detector": "mad", "window": "soon"}).status_code == 422
    with pytest.raises(Refusal):
        train(client, asset, train_from="2024-05-03 21:00")
    assert "Too little data" in client.get(f"{ROOT}models/").text
    assert asset.monitors.count() == 1 and len(ranked(asset)) == 3


def test_a_moved_normal_gets_a_notice_that_retrains_nothing_and_that_a_verdict_ends(client, analyst):
    asset = plants.load(frame=plants.readings(240, [("temperature", 72, 240, 15)]))
    assert "Normal seems to have moved" in client.get(f"{ROOT}models/").text
    assert Job.objects.count() == 1
    recent = client.get(f"{ROOT}training/?recent").context["form"].training
    assert (recent.train_until - plants.START) // HOUR == 192 and recent.train_from > plants.START + 72 * HOUR
    label(ranked(asset)[0], analyst, "confirmed")
    assert "Normal seems to have moved" not in client.get(f"{ROOT}models/").text


def test_backdated_maintenance_mutes_an_episode_until_it_is_removed(client, asset):
    maintain(client, asset, "2024-05-03 11:30", "2024-05-03 15:30")
    assert Triage.objects.to_review().count() == 2
    [(period, muted)] = client.get(f"{ROOT}maintenance/").context["rows"]
    assert muted == 1
    client.post(f"/assets/compressor/maintenance/{period.pk}/remove/")
    worker.finish(asset)
    assert Triage.objects.to_review().count() == 3
    assert AuditEntry.objects.filter(action__endswith="maintenance").count() == 2


def test_an_episode_that_outlasts_maintenance_comes_to_the_queue(client, asset):
    maintain(client, asset, "2024-05-03 11:30", "2024-05-03 13:00")
    assert Triage.objects.to_review().count() == 3


def test_maintenance_must_end_within_a_year_after_it_starts_and_can_be_ended_early(client, asset):
    now, day = timezone.now(), timedelta(days=1)
    for end in (now - day, now + 3650 * day):
        assert 'id="id_end_error"' in maintain(client, asset, now, end).text
    maintain(client, asset, now - day, now + day)
    client.post(f"/assets/compressor/maintenance/{asset.maintenance.get().pk}/end/")
    assert now < asset.maintenance.get().end < timezone.now()


def test_a_confirmed_fault_that_goes_on_is_no_moved_normal_and_is_not_learnt(client, analyst):
    readings = plants.readings(240, [("temperature", 72, 240, 15)])
    asset = plants.load(frame=hours(readings, 0, 80))
    label(ranked(asset)[0], analyst, "confirmed")
    send(asset, hours(readings, 80))
    assert "Normal seems to have moved" not in client.get(f"{ROOT}models/").text
    assert train(client, asset, train_until="2024-05-10 00:00").candidate.result.time_in_alert > 0.9
