from datetime import timedelta

import pytest

from monitoring import assets, configuration, group_settings
from monitoring.changes import Change
from monitoring.engine.settings import Settings, Target
from monitoring.engine.times import MINUTE
from monitoring.models import Asset, Group
from tests import fleets, plants

pytestmark = pytest.mark.django_db


@pytest.fixture
def group(asset):
    """With the settings of a trained asset."""
    asset.signals.filter(name="pressure").update(unit="bar", low=0, hold=timedelta(minutes=10))
    asset.signals.filter(name="valve").update(kind="ignored")
    configuration.apply(
        asset, Change(rules={"cooldown": 9, "severity_cut": 30}, target=Target("capacity", 3)), None, ""
    )
    group_settings.take_from(group := Group.objects.create(name="Plant"), Asset.objects.get(), None)
    return group


def settings_of(name):
    return assets.get(name).settings


def test_a_new_asset_starts_from_the_shared_settings_and_finds_its_signals_declared(group):
    new = assets.add("new", group, None)
    settings = settings_of("new")
    assert (settings.training.detector, settings.training.window) == ("mad", 5 * MINUTE)
    assert (settings.rules.cooldown, settings.target) == (9, Target("capacity", 3))
    assert (settings.training.train_until, settings.rules.severity_cut) == (None, 0)
    assert new.signals.values_list("unit", "low", "hold").get(name="pressure") == ("bar", 0, timedelta(minutes=10))


def test_a_machine_from_a_file_is_trained_with_the_declarations_of_the_signals_that_it_has(group, tmp_path):
    fleets.load(tmp_path, fleets.table("new").drop(columns="pressure"), change=Change())
    fleets.finish_all()
    new = assets.get("new")
    assert [spec.name for spec in new.monitor.model.layout.modelled] == ["current", "temperature"]
    assert not new.signals.filter(name="pressure").exists()


def test_an_untrained_asset_that_moves_in_keeps_only_what_was_chosen_for_itself(group):
    former = Group.objects.create(name="Former")
    group_settings.change(former, Change({"detector": "kalman", "seed": 7}), None, "")
    mover = assets.add("mover", former, None)
    configuration.apply(mover, Change({"window": MINUTE}), None, "Its faults are short")
    mover.signals.create(name="pressure", unit="psi")
    assets.set_group(assets.get("mover"), group, None)
    training = settings_of("mover").training
    assert (training.detector, training.seed, training.window) == ("mad", 0, MINUTE)
    assert mover.signals.values_list("unit", "low").get(name="pressure") == ("psi", 0)


def test_a_trained_asset_that_moves_in_keeps_its_own(group):
    trained = plants.load("trained")
    before = trained.settings
    assets.set_group(trained, group, None)
    assert settings_of("trained") == before
    assert not trained.signals.exclude(unit="").exists()


def test_after_a_reset_new_assets_start_from_the_defaults(group):
    group_settings.reset(group, None)
    assert not assets.add("new", group, None).signals.exists()
    assert settings_of("new") == Settings()
