"""--signals and --running, through the real commands."""

import pandas as pd
import pytest

from tests import plants
from tests.pumps import TAG_LIST, pump

OPTIONS = ("--detector", "mad", "--train-until", "2024-05-04", "--running", "Motor_Current > 5 for 30min")


@pytest.fixture
def readings(tmp_path):
    return plants.write_csv(pump(), tmp_path / "pump.csv")


@pytest.fixture
def tags(tmp_path):
    def tags(text=TAG_LIST):
        (path := tmp_path / "tags.csv").write_text(text)
        return "--signals", path

    return tags


def test_scan_takes_limits_formulas_and_the_running_condition(sentinel, readings, tags, tmp_path):
    summary = sentinel("scan", readings, "--out", tmp_path, *OPTIONS, *tags()).stdout
    episodes, scores = pd.read_csv(tmp_path / "episodes.csv"), pd.read_csv(tmp_path / "scores.csv")
    assert "on 7 signals" in summary
    assert sorted(episodes[episodes.kind == "limit"].top_signals) == ["bearing_temp", "pressure_rise"]
    assert (scores.state == "stopped").mean() > 5 / 30 / 2


def test_a_list_that_does_not_fit_the_file_leaves_nothing_behind(sentinel, readings, tags):
    refused = sentinel("load", "pump", readings, *tags("signal,kind\nambient,driver"), check=False)
    assert "tags.csv: Line 2: There is no signal “ambient”. Did you mean “ambient_temp”?" in refused.stderr
    assert "none yet" in sentinel("configure", "pump", "--reason", "Is it there?", check=False).stderr


def test_only_a_change_that_the_model_must_learn_makes_a_version(sentinel, readings, tags):
    first = sentinel("load", "pump", readings, *OPTIONS, *tags())
    assert "bearing_temp: high limit none → 90" in first.stderr
    assert sentinel("load", "pump", readings, *OPTIONS, *tags()).stdout == first.stdout
    for text, version in [("signal,high_limit\nflow,200", 1), ("signal,kind\nflow,ignored", 2)]:
        assert f"version {version}" in sentinel("configure", "pump", "--reason", "Data sheet", *tags(text)).stdout


def test_a_fleets_list_holds_for_machines_that_come_later(new_site, tags, tmp_path):
    site, fleet = new_site(), ("fleet", "Pumps", "--asset-per-file")
    first, later = (plants.write_csv(pump(seed=seed), tmp_path / f"p{seed}.csv") for seed in (1, 2))
    site.run(*fleet, first, *OPTIONS, *tags())
    site.run(*fleet, later)
    told = site.python(
        "for asset in Asset.objects.all():"
        " print(asset.monitor.model.layout.running, asset.episodes.filter(kind='limit').count())"
    )
    assert told.splitlines() == ["motor_current above 5, settled for 30min 2"] * 2
