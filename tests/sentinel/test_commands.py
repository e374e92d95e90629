import csv

import pytest

from monitoring.engine.times import BEGINNING, HOUR
from tests import plants

OPTIONS = ("--detector", "mad", "--window", "5min", "--train-until", "2024-05-03")


def rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))


@pytest.fixture
def readings(tmp_path):
    frame = plants.readings()
    frame = frame.take((frame.times <= plants.START + 50 * HOUR) | (frame.times > plants.START + 51 * HOUR))
    frame.columns["=pressure"] = frame.columns.pop("pressure")
    return plants.write_csv(frame, tmp_path / "readings.csv")


def test_scan_writes_every_window_and_ranked_episodes_without_a_site(sentinel, readings, tmp_path):
    sentinel("scan", readings, "--out", tmp_path / "out", *OPTIONS)
    scores, episodes = rows(tmp_path / "out/scores.csv"), rows(tmp_path / "out/episodes.csv")
    assert len(scores) == 48 * 12
    assert scores[24] == {"window_end": "2024-05-03T02:05:00Z", "state": "no_data", "score": "", "intensity": ""}
    assert [episode["rank"] for episode in episodes] == ["1", "2", "3"]
    assert episodes[0]["top_signals"] == "'=pressure"
    assert "2024-05-03T12:00:00Z" <= episodes[0]["start"] < episodes[0]["raised_at"] <= "2024-05-03T12:15:00Z"
    assert not (tmp_path / "site").exists()


def test_scan_needs_neither_torch_nor_scikit_learn_for_a_simple_detector(sentinel, readings, tmp_path):
    imported = sentinel("scan", readings, "--out", tmp_path, *OPTIONS, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert " numpy\n" in imported
    assert " torch\n" not in imported and " sklearn\n" not in imported


def test_scan_with_its_defaults_starts_without_pandas_month_names_or_the_site(sentinel, readings, tmp_path):
    imported = sentinel("scan", readings, "--out", tmp_path, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert not [name for name in ("pandas.core", "babel", "django.forms", "celery") if f" {name}\n" in imported]


def test_a_time_format_is_read_by_pandas_though_arrow_was_kept_from_it(sentinel, tmp_path):
    (path := tmp_path / "a.csv").write_text("time,bar\n2024 123 07:00:00.25 +0200,8.1\n2024 123 07:00:01.5 +0200,8\n")
    printed = sentinel("read", path, "--time-format", "%Y %j %H:%M:%S.%f %z").stdout
    assert printed.splitlines()[1:] == ["2024-05-02T05:00:00.250Z,8.1", "2024-05-02T05:00:01.500Z,8"]


def test_loading_twice_changes_nothing_and_configure_makes_a_version(sentinel, readings):
    first = sentinel("load", "Compressor 7", readings, *OPTIONS).stdout
    assert first.startswith("compressor-7: 5,700 readings, 3 episodes. Monitor version 1")
    assert sentinel("load", "compressor-7", readings, *OPTIONS).stdout == first
    assert "version 2" in sentinel("configure", "compressor-7", "--reason", "Fewer", "--capacity", "1").stdout


def test_a_short_file_is_stored_and_says_what_is_lacking(sentinel, tmp_path):
    short = plants.write_csv(plants.readings().between(BEGINNING, plants.START + HOUR // 6), tmp_path / "short.csv")
    assert "more readings" in sentinel("load", "pump", short).stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--window", "soon"), "not a duration"),
        (("--train-until", "2024-06-01"), "readings end"),
        (("--capacity", "-1"), "above 0"),
        (("--timezone", "Mars/Olympus"), "Mars/Olympus"),
    ],
)
def test_a_bad_option_is_refused_with_its_cause(sentinel, readings, tmp_path, arguments, cause):
    done = sentinel("scan", readings, "--out", tmp_path / "out", *arguments, check=False)
    assert done.returncode and cause in done.stderr
    assert not (tmp_path / "out").exists()


def test_a_bad_file_leaves_no_asset_behind(sentinel, tmp_path):
    (bad := tmp_path / "bad.csv").write_text("time,bar\n03/04/2024 07:00,1\n")
    assert "day" in sentinel("load", "pump", bad, check=False).stderr
    assert "no asset" in sentinel("configure", "pump", "--reason", "x", check=False).stderr


def test_adduser_prints_a_token_alone_and_refuses_a_weak_password(sentinel):
    [token] = sentinel("adduser", "plc", "--role", "feed", "--token").stdout.split()
    assert token.startswith("snt_")
    weak = sentinel("adduser", "analyst", "--role", "analyst", "--password-stdin", input="abc\n", check=False)
    assert weak.returncode and "too short" in weak.stderr
