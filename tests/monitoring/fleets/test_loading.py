from datetime import timedelta

import pytest
from django.db import connection, transaction

from monitoring import assets, configuration
from monitoring.changes import Change
from monitoring.engine.errors import Refusal
from monitoring.engine.settings import Target
from monitoring.engine.times import DAY, HOUR, MINUTE, moment
from monitoring.fleets import storing
from monitoring.models import Asset, Group, Import, ReadingChunk
from monitoring.readers import ReadOptions
from monitoring.storage import imports, withdrawals
from review import labels
from review.shown import ShownEpisode
from tests import fleets, plants

pytestmark = pytest.mark.django_db
FIRST = moment(plants.START + MINUTE)


@pytest.fixture
def load(tmp_path):
    return lambda *args, **options: fleets.load(tmp_path, *args, **options)


def episodes(slug):
    standing = Asset.objects.get(slug=slug).episodes.filter(withdrawn=False).order_by("start")
    return list(standing.values_list("start", "raised_at", "end", "peak_intensity", "severity", "deviations"))


def test_each_machine_gets_the_episodes_that_it_would_get_alone(load):

    load(fleets.table("a", "b", "c"))
    fleets.finish_all()
    for seed, name in enumerate("abc"):
        plants.load(f"alone-{name}", plants.readings(seed=seed))
        assert episodes(name) == episodes(f"alone-{name}")
        assert len(episodes(name)) == len(plants.FAULTS)
    assert Group.objects.get().assets.count() == 3


def test_the_same_file_again_changes_nothing_and_a_longer_one_adds_only_its_end(load, analyst):
    change = Change(fleets.QUICK.training, target=Target("capacity", 5))
    load(fleets.table("a", hours=70), change=change)
    fleets.finish_all()
    labelled = Asset.objects.get().episodes.earliest("start")
    labels.record([ShownEpisode.of(labelled)], analyst, "confirmed")
    assert not load(fleets.table("a", hours=70), change=change)["a"].stored
    assert load(fleets.table("a"), change=change)["a"].stored == 26 * 60
    fleets.finish_all()
    asset = Asset.objects.get()
    assert sum(ReadingChunk.objects.values_list("rows", flat=True)) == asset.readings == 96 * 60
    assert (asset.monitors.count(), asset.monitor.model.outdated) == (1, False)
    assert asset.episodes.get(pk=labelled.pk, withdrawn=False).triage.verdict == "confirmed"
    assert Import.objects.last().report["repeated"] == 70 * 60


def test_a_longer_file_brings_back_what_went_with_a_withdrawn_one(load):
    load(fleets.table("a", hours=2))
    load(fleets.table("a", hours=3))
    withdrawals.withdraw(Import.objects.first(), None)
    load(fleets.table("a", hours=3))
    assert Asset.objects.get().readings == 180


def test_the_same_file_in_another_zone_replaces_its_import(load):
    load(fleets.table("a", "b", hours=2))
    load(fleets.table("a", "b", hours=2), timezone="UTC+5")
    assert set(Asset.objects.values_list("readings", "first_reading_at")) == {(120, FIRST - timedelta(hours=5))}


def test_an_asset_keeps_its_own_zone_unless_one_is_given(load):
    imports.remember(assets.add("a", None, None), ReadOptions("UTC+2"))
    load(fleets.table("a", "b", hours=1), own_zones=True)
    assert dict(Asset.objects.values_list("slug", "first_reading_at")) == {"a": FIRST - timedelta(hours=2), "b": FIRST}


def test_names_that_give_one_slug_stay_apart_in_whatever_order_they_come(load):
    names = ["Pump 1", "pump-1", "P#A", "pa", "p1.1", "p11"]
    first = load(fleets.table(*names, hours=1))
    assert len({machine.asset for machine in first.values()}) == len(names)
    assert [Asset.objects.get(pk=first[name].asset).slug for name in ("pump-1", "pa", "p11")] == ["pump-1", "pa", "p11"]
    for name in reversed(names):
        assert load(fleets.table(name.upper(), hours=2))[name.upper()].asset == first[name].asset


def test_a_machine_stays_with_its_asset_when_that_is_renamed_and_moved(load):
    load(fleets.table("a", hours=1))
    assets.rename(Asset.objects.get(), "North pump", None)
    assets.set_group(Asset.objects.get(), Group.objects.create(name="North"), None)
    load(fleets.table("a", hours=2), group="plant")
    assert list(Asset.objects.values_list("name", "group__name", "readings")) == [("North pump", "North", 120)]


def test_a_machine_that_fails_is_reported_and_holds_up_no_other(load):
    load(fleets.table("elsewhere", hours=1), group="Other plant")
    assets.set_retired(assets.add("old", None, None), True, None)
    rows = fleets.table("elsewhere", "old", "!!!", "words", "good", hours=2).astype(object)
    rows.loc[rows.machine == "words", ["pressure", "temperature", "current", "valve"]] = "see the log"
    errors = {name: machine.error for name, machine in load(rows).items()}
    assert "is in the group Other plant" in errors["elsewhere"] and "retired" in errors["old"]
    assert errors["!!!"] and errors["words"] and not errors["good"]
    assert dict(Asset.objects.values_list("slug", "readings")) == {"elsewhere": 60, "old": 0, "good": 120}


def test_a_statement_that_the_database_will_never_run_fails_only_its_own_machine(load, monkeypatch):
    store = storing.store

    def store_with_a_bad_statement_for_a(asset, *arguments):
        if asset.slug == "a":
            with transaction.atomic(), connection.cursor() as cursor:
                cursor.execute("SELECT * FROM no_such_table")
        return store(asset, *arguments)

    monkeypatch.setattr(storing, "store", store_with_a_bad_statement_for_a)
    machines = load(fleets.table("a", "b", hours=1))
    assert "no_such_table" in machines["a"].error and not machines["b"].error
    assert dict(Asset.objects.values_list("slug", "readings")) == {"b": 60}


def test_files_that_are_refused_leave_nothing_behind(load):
    with pytest.raises(Refusal, match="No column is called"):
        load(fleets.table("a", hours=1).rename(columns={"machine": "pump"}))
    assert not Asset.objects.exists() and not Group.objects.exists()


def test_a_later_machine_starts_from_the_options_of_earlier_files_with_the_range_if_it_reaches_it(load):
    load(fleets.table("a"), change=Change(fleets.QUICK.training, target=Target("percentile", 99)))
    load(fleets.table("b"), change=Change())
    load(fleets.table("late", start=plants.START + 30 * DAY), change=Change())
    fleets.finish_all()
    a, b, late = (asset.settings for asset in Asset.objects.all())
    assert (b.training, b.target) == (a.training, a.target)
    assert (late.training.detector, late.target) == ("mad", a.target)
    assert late.training.train_until > plants.START + 30 * DAY + 24 * HOUR


def test_a_machine_whose_settings_are_refused_keeps_its_readings_in_the_group_until_better_ones_come(load):
    configuration.apply(assets.add("a", None, None), Change({"train_from": plants.TRAIN_UNTIL + HOUR}), None, "")
    assert "must start before it ends" in load(fleets.table("a"))["a"].error
    assert Asset.objects.values_list("group__name", "readings").get() == ("Plant", 96 * 60)
    assert not load(fleets.table("a"), change=Change(fleets.QUICK.training | {"train_from": plants.START}))["a"].error
    fleets.finish_all()
    assert len(episodes("a")) == len(plants.FAULTS)
