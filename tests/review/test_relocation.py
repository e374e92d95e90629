"""Labels follow their readings through every kind of correction."""

from datetime import timedelta

import numpy as np
import pyarrow as pa
import pytest

from monitoring import assets, outside
from monitoring.engine.frame import Frame
from monitoring.engine.times import DAY, HOUR, MINUTE, Span, moment
from monitoring.models.base import to_json
from monitoring.readers import ReadOptions, Report
from monitoring.storage import batches, holdings, imports, withdrawals
from monitoring.storage.corrections import Correction
from monitoring.work import jobs, worker
from review import labels
from review.export import tables
from review.models import Label, Triage
from review.shown import ShownEpisode
from tests import plants
from tests.desk import hours, label, ranked, send

READINGS = plants.readings()


def hour(count):
    return plants.START + int(count * HOUR)


def spans():
    return sorted(each.span for each in Label.objects.current())


def moved(before, by):
    return [Span(start + by, end + by) for start, end in before]


def exported(asset):
    """The mean pressure of each window that is exported as confirmed."""
    asset.refresh_from_db()
    schema, parts = tables.table("window", asset)
    table = pa.Table.from_batches(parts, schema).to_pandas()
    return table[table.label == "confirmed"].pressure__mean.tolist()


def correct(asset, **fields):
    jobs.order_correction(asset, Correction(**fields), None)
    worker.finish(asset)


@pytest.fixture
def load(db, tmp_path):
    asset, _ = assets.get_or_create("pump", first_settings=to_json(plants.settings()))

    def load(frame=READINGS, **options):
        frame.to_pandas().tz_localize(None).to_csv(path := tmp_path / "export.csv")
        [source] = imports.store_files(asset, [path], ReadOptions(**options))
        worker.finish(asset)
        return source

    load.asset = asset
    return load


@pytest.fixture
def labelled(load, analyst):
    """A file whose three episodes are confirmed."""
    source = load()
    for episode in ranked(load.asset):
        label(episode, analyst, "confirmed", note="Leak", work_order="WO-7")
    return source


@pytest.mark.parametrize("way", ["withdraw and add", "add again", "another export", "shift"])
def test_labels_move_with_a_file_whose_zone_is_corrected(load, labelled, way):
    asset, before, rows = load.asset, spans(), list(Label.objects.values())
    windows = exported(asset)
    if way in ("withdraw and add", "another export"):
        withdrawals.withdraw(labelled, None)
        worker.finish(asset)
        assert (spans(), exported(asset), Label.objects.set_aside().count()) == ([], [], 3)
    if way == "shift":
        correct(asset, file=labelled.pk, shift=-2 * HOUR)
    elif way == "another export":
        load(Frame(READINGS.times - 2 * HOUR, READINGS.columns).take(slice(7, None)))
    else:
        load(timezone="Europe/Berlin")
    assert spans() == moved(before, -2 * HOUR)
    assert exported(asset) == windows != []
    assert {(each.note, each.work_order) for each in Label.objects.current()} == {("Leak", "WO-7")}
    assert not Triage.objects.to_review().exists() and not Label.objects.set_aside().exists()
    assert list(Label.objects.order_by("pk").values()[:3]) == rows
    assert asset.readings == holdings.history(asset).count() <= len(READINGS)


def test_the_queue_follows_many_labels_just_after_they_moved(
    load, labelled, monkeypatch, django_capture_on_commit_callbacks
):
    monkeypatch.setattr("monitoring.turns.EPISODES", 2)
    states = Triage.objects.values_list("verdict", flat=True)
    with django_capture_on_commit_callbacks(execute=True):
        withdrawals.withdraw(labelled, None)
        assert (spans(), set(states.all())) == ([], {"confirmed"})
    assert set(states.all()) == {""}
    worker.finish(load.asset)
    with django_capture_on_commit_callbacks(execute=True):
        load(timezone="Europe/Berlin")
    assert len(spans()) == 3 and not Triage.objects.to_review().exists()


def test_a_verdict_and_an_undo_given_while_a_withdrawal_is_prepared_count(load, labelled, analyst):
    take_out = withdrawals.prepare(withdrawals.of_file(labelled))
    [undone] = labels.undo(analyst)
    missed = labels.record_missed(load.asset, analyst, moment(hour(50)), moment(hour(51)))
    take_out()
    set_aside = set(Label.objects.set_aside())
    assert spans() == [] and len(set_aside) == 3 and missed in set_aside and undone not in set_aside


def test_each_label_moves_by_the_offset_that_its_own_date_has(load, analyst):
    spring = plants.readings(start=(start := plants.START - 34 * DAY))  # the clocks go forward after 74 hours
    spring = spring.take((spring.times < start + 74 * HOUR) | (spring.times >= start + 75 * HOUR))
    load.asset.awaits_person = True
    load.asset.save()
    load(spring)
    for at in (60, 88):
        labels.record_missed(load.asset, analyst, moment(start + at * HOUR), moment(start + (at + 1) * HOUR))
    load(spring, timezone="Europe/Berlin")
    assert [span.start for span in spans()] == [start + 59 * HOUR, start + 86 * HOUR]


def test_a_label_whose_readings_are_withdrawn_passes_to_no_others(load, labelled, client, admin):
    withdrawals.withdraw(labelled, None)
    load(plants.readings(seed=1))
    assert (spans(), exported(load.asset), Triage.objects.to_review().count()) == ([], [], 3)
    client.force_login(admin)
    assert "3 labels are set aside" in client.get("/manage/assets/pump/data/").text
    assert client.get(f"/manage/assets/pump/data/{labelled.pk}/").text.count("Leak") == 3


def test_labels_stay_while_the_readings_that_were_judged_do(load, labelled):
    before = spans()
    withdrawals.withdraw(load(hours(plants.readings(seed=1), 50, 90)), None)  # it came after the labels
    copy = load(hours(READINGS, 50))
    withdrawals.withdraw(labelled, None)
    assert spans() == before and Label.objects.count() == 3
    withdrawals.withdraw(copy, None)
    assert spans() == []


def test_a_corrected_verdict_and_its_undo_survive_a_move(load, labelled, analyst):
    label(ranked(load.asset)[0], analyst, "benign")
    correct(load.asset, file=labelled.pk, shift=HOUR)
    assert ranked(load.asset)[0].triage.verdict == "benign"
    labels.undo(analyst)
    assert ranked(load.asset)[0].triage.verdict == "confirmed"


@pytest.fixture
def fed(db, analyst):
    asset = plants.load(frame=hours(READINGS, 0, 55))
    for after in range(55, 96):
        send(asset, hours(READINGS, after, after + 1))
    for episode in ranked(asset):
        label(episode, analyst, "confirmed")
    return asset


def test_only_the_labels_on_a_shifted_stretch_of_a_feed_move(fed):
    first, *later = spans()
    correct(fed, start=hour(70), shift=9 * HOUR)
    assert spans() == [first, *moved(later, 9 * HOUR)]
    assert {episode.triage.verdict for episode in ranked(fed) if episode.severity > 10} == {"confirmed"}


def test_the_label_of_an_outside_alert_stays_with_the_alert(fed, analyst):
    alert, _ = outside.post(fed, outside.Alert("analyser", moment(hour(80)), moment(hour(81))))
    label(alert, analyst, "benign")
    correct(fed, start=hour(70), shift=9 * HOUR)
    assert Label.objects.current().get(kind="outside").span == alert.span


def test_withdrawing_a_signal_sets_aside_only_the_labels_that_it_led(fed):
    first, _, third = spans()
    correct(fed, signals=("temperature",))
    assert spans() == [first, third]


def test_a_label_keeps_the_part_whose_readings_stay_and_hides_no_later_verdict(fed, analyst):
    first = Label.objects.order_by("start").first()
    shown = ShownEpisode.of(first.episode)._replace(start=hour(60.25), end=hour(60.5))
    labels.record([shown], analyst, "benign")
    correct(fed, start=hour(61) + MINUTE, end=hour(70))
    rows = [(row["start"], row["end"], row["label"]) for row in tables.label_rows(fed)][:3]
    assert [verdict for *_, verdict in rows] == ["confirmed", "benign", "confirmed"]
    assert (rows[0][0], rows[2][1]) == (first.span.start, hour(61) + MINUTE - 1)
    assert Label.objects.set_aside().get().end == first.end


def test_a_label_on_a_flat_line_is_not_taken_for_another_files(load, analyst):
    flat = Frame(READINGS.times[:60], {"valve": np.zeros(60)})
    source = load(flat)
    labels.record_missed(load.asset, analyst, moment(hour(0)), moment(hour(0)) + timedelta(hours=1))
    withdrawals.withdraw(source, None)
    load(Frame(flat.times + DAY, flat.columns))
    assert spans() == []
    load(flat, timezone="UTC+1")
    assert spans() == [Span(hour(-1), hour(0))]


def test_a_batch_never_brings_a_label_to_other_readings(fed):
    correct(fed, start=hour(55))
    batches.store(fed, hours(plants.readings(seed=1), 55), Report())
    worker.finish(fed)
    assert spans() == [] and Triage.objects.to_review().count() == 3


def test_a_label_that_moves_into_the_training_range_is_not_exported_on_its_old_windows(load, labelled):
    correct(load.asset, file=labelled.pk, shift=-20 * HOUR)
    schema, parts = tables.table("window", load.asset)
    table = pa.Table.from_batches(parts, schema).to_pandas()
    assert table.label.notna().any() and table[table.state == "training"].label.isna().all()
