"""The data behind an episode's charts and an asset's timeline."""

import json
from datetime import timedelta

import numpy as np
import pytest

from monitoring import assets
from monitoring.engine.frame import Frame
from monitoring.engine.times import DAY, HOUR, MINUTE, moment
from monitoring.models import KnownEvent, Maintenance
from monitoring.models.base import to_json
from monitoring.readers import Report
from monitoring.storage import batches
from review import labels
from review.models import Label
from review.rank_reason import rank_reason
from review.shown import ShownEpisode
from review.similar import similar
from sentinel.pages.charts.figure import HEAT_ROWS, Figure
from tests import plants
from tests.desk import configure


def at(hour):
    return int(plants.START + hour * HOUR)


def ms(hour):
    return at(hour) // 1000


@pytest.fixture
def chart(client, viewer):
    def get(asset, start, end, *signals, **more):
        client.force_login(viewer)
        return client.get(
            f"/assets/{asset.slug}/chart/", {"start": ms(start), "end": ms(end), "signal": signals} | more
        )

    return get


def test_an_episode_shows_actual_against_expected_before_during_and_after(asset):
    episode = asset.episodes.earliest("start")
    data = Figure.of_episode(episode).data()
    lane, steps = data["lanes"][0], data["steps"]
    rules = asset.monitor.rules
    assert lane["signal"] == "pressure" and data["thresholds"] == [rules.threshold, rules.closing_threshold]
    assert data["range"][0] <= ms(57) and data["range"][1] >= ms(64)
    assert max(data["intensity"]["y"]) == pytest.approx(episode.peak_intensity, rel=1e-3)
    for hour, outside in (59, False), (61, True), (64, False):
        step = int((ms(hour) - steps["start"]) // steps["step"]) - 1
        actual = lane["actual"]["y"][lane["actual"]["x"].index(ms(hour))]
        assert (not lane["low"][step] <= actual <= lane["high"][step]) == outside
        assert lane["outside"][lane["actual"]["x"].index(ms(hour))] == outside
        assert (data["heat"][0]["distances"][step] > 1) == outside


def test_signals_that_one_large_deviation_drowns_are_still_shown(db):
    asset = plants.load(frame=plants.readings(faults=[("pressure", 60, 63, 500), ("current", 60, 63, 1)]))
    assert [lane.signal.name for lane in Figure.of_episode(asset.episodes.get()).lanes] == ["pressure", "current"]


def test_every_signal_that_is_dark_in_the_heat_map_has_a_lane_and_the_shares_follow_the_colour(db):
    random, times = np.random.default_rng(0), plants.START + np.arange(1, 801) * 5 * MINUTE
    columns = {f"s{index}": random.normal(size=len(times)) for index in range(12)}
    for index in range(9):
        columns[f"s{index}"][700:720] += 200 / (1 + index)
    figure = Figure.of_episode(plants.load(frame=Frame(times, columns)).episodes.get())
    darkest = {row["signal"]: max(filter(None, row["distances"])) for row in figure.data()["heat"]}
    assert [lane.signal.name for lane in figure.lanes][:5] == sorted(darkest, key=darkest.get, reverse=True)[:5]
    assert {lane.signal.name for lane in figure.lanes} == {f"s{index}" for index in range(9)}


def test_a_band_keeps_its_width_when_a_faulty_neighbour_can_no_longer_say_what_to_expect(db, chart):
    frame = plants.readings(72, [("pressure", 60, 63, 3)])
    frame["temperature"][:] += 20 * np.sin(2 * np.pi * (frame.times - plants.START) / (6 * HOUR))
    frame["current"][:] = frame["temperature"] / 10 + np.random.default_rng(1).normal(0, 0.01, len(frame))
    asset = plants.load(frame=frame, first_settings=plants.settings("assm"))
    model = asset.monitor.model
    stored = model.windows(at(57), at(66))["tolerance"][:, model.layout.features.index(("temperature", "mean"))]
    [lane] = chart(asset, 57, 66, "temperature").json()["lanes"]
    outer = lane.get("wide", lane)
    widths = np.subtract(outer["high"], outer["low"])
    assert stored.max() / stored.min() > 5 and widths.max() / widths.min() < 1.5


def test_a_driver_has_no_share_no_row_in_the_heat_map_and_no_band(db, chart):
    frame = plants.readings(faults=[("pressure", 60, 63, 3), ("temperature", 60, 63, 50)])
    asset, _ = assets.get_or_create("compressor", first_settings=to_json(plants.settings()))
    asset.signals.create(name="temperature", kind="driver")
    asset = plants.load(frame=frame)
    data = Figure.of_episode(asset.episodes.get()).data()
    assert "temperature" not in [each["signal"] for each in (*data["lanes"], *data["heat"])]
    [lane] = chart(asset, 58, 65, "temperature").json()["lanes"]
    assert not any(lane["outside"]) and set(lane["low"]) == {None}


def test_names_units_and_notes_stay_text(db, client, analyst):
    asset = plants.load(frame=plants.readings(faults=[("pressure", 60, 62, 3), ("pressure", 80, 82, 3)]))
    asset.signals.filter(name="pressure").update(display_name="</script><img src=x>", unit="<i>bar")
    first, second = asset.episodes.order_by("start")
    labels.record([ShownEpisode.of(first)], analyst, "benign", note="<u>note")
    client.force_login(analyst)
    html = client.get(second.get_absolute_url()).text
    assert "&lt;i&gt;bar, expected" in html and "&lt;u&gt;note" in html
    assert not any(tag in html for tag in ("<img src=x", "<i>bar", "<u>note"))


def test_every_stretch_without_a_score_says_why(db, chart):
    frame = plants.readings()
    asset = plants.load(frame=frame.take((frame.times <= at(52)) | (frame.times > at(55))))
    data = chart(asset, 46, 58, "pressure").json()
    assert data["unscored"] == [[ms(46), ms(48), "Training"], [ms(52), ms(55), "No data"]]
    for series in data["intensity"], data["lanes"][0]["actual"], data["lanes"][0]["readings"]:
        assert [x for x, y in zip(series["x"], series["y"], strict=True) if y is None] == [ms(52)]


def test_readings_that_wait_for_the_worker_are_not_called_a_gap(asset, chart):
    batches.store(asset, plants.readings(hours=2, start=at(96)), Report())
    assert chart(asset, 94, 100).json()["unscored"] == [[ms(96), ms(98), "Not scored"], [ms(98), ms(100), "No data"]]


def test_zooming_in_reaches_the_readings_themselves(asset, chart):
    [lane] = chart(asset, 60, 61, "temperature").json()["lanes"]
    stored = plants.readings().between(at(60), at(61))
    shown = dict(zip(lane["readings"]["x"], lane["readings"]["y"], strict=True))
    assert [shown[time // 1000] for time in stored.times] == stored["temperature"].tolist()


def test_a_year_of_eight_noisy_signals_is_under_300_kb_and_keeps_its_spike(db, chart):
    random, times = np.random.default_rng(0), plants.START + np.arange(1, 365 * 48) * 30 * MINUTE
    columns = {f"s{index}": random.normal(1000, 3, len(times)) for index in range(8)}
    columns["s0"][12_345] = 5000
    settings = plants.settings(window=HOUR, train_until=plants.START + 30 * DAY)
    answer = chart(plants.load(frame=Frame(times, columns), first_settings=settings), 0, 365 * 24, *columns)
    assert len(answer.content) < 300_000
    assert max(answer.json()["lanes"][0]["readings"]["y"]) == 5000


def test_of_500_signals_the_heat_map_shows_those_that_strayed_most(db):
    random, times = np.random.default_rng(0), plants.START + np.arange(1, 801) * 5 * MINUTE
    columns = {f"s{index}": random.normal(size=len(times)) for index in range(500)}
    columns["s321"][700:720] += 200
    data = Figure.of_episode(plants.load(frame=Frame(times, columns)).episodes.get()).data()
    assert (data["signals"], data["heat"][0]["signal"]) == (500, "s321")
    assert len(data["heat"]) <= HEAT_ROWS and all(max(filter(None, row["distances"])) >= 1 for row in data["heat"])
    assert len(json.dumps(data, allow_nan=False)) < 50_000


def test_the_timeline_marks_episodes_labels_events_and_maintenance(asset, analyst, chart):
    labels.record_missed(asset, analyst, moment(at(55)), moment(at(56)), "Belt slipped")
    KnownEvent.objects.create(asset=asset, start=moment(at(60)), end=moment(at(60)), name="Trip")
    Maintenance.objects.create(asset=asset, start=moment(at(40)), end=moment(at(90)), reason="Overhaul")
    tracks = {track["name"]: [mark[3] for mark in track["marks"]] for track in chart(asset, 54, 61).json()["tracks"]}
    assert len(tracks.pop("Episodes")) == 1
    assert tracks == {"Labels": ["Missed event: Belt slipped"], "Known events": ["Trip"], "Maintenance": ["Overhaul"]}


@pytest.mark.parametrize("bad", [{"start": "soon"}, {"end": 0}, {"end": 10**30}, {"start": ""}])
def test_a_range_that_makes_no_sense_is_refused(asset, client, viewer, bad):
    client.force_login(viewer)
    query = {"start": ms(0), "end": ms(1)} | bad
    assert client.get("/assets/compressor/chart/", query).status_code == 422
    assert client.get("/assets/compressor/", query | {"signal": "unknown"}).status_code == 200


def test_any_range_can_be_shown_however_far_from_the_readings(asset, chart):
    for start, end in (-900_000, 900_000), (-50, -49), (500, 501), (60, 60.0001):
        assert chart(asset, start, end, "valve", "pressure", statistic="unknown").status_code == 200


def test_the_sentence_gives_the_rank_and_its_main_reason(db):
    faults = [("pressure", 55, 75, 3), ("temperature", 82, 83, 6), ("current", 90, 90.25, 15)]
    long, mild, violent = plants.load(frame=plants.readings(faults=faults)).episodes.order_by("start")
    assert rank_reason(violent).startswith("Ranks 1st of all episodes, mainly for its peak")
    assert rank_reason(long).startswith("Ranks 2nd of all episodes, for both its peak")
    assert "its length, 20 h" in rank_reason(long)
    assert rank_reason(mild).startswith("Ranks 3rd of all episodes, with low severity")


def test_similar_episodes_are_reviewed_ones_on_the_same_signal_with_the_same_direction_first(db, analyst):
    steps = [("pressure", 3), ("pressure", -3), ("temperature", 15), ("pressure", 3), ("pressure", 3)]
    faults = [(signal, 52 + 8 * index, 53 + 8 * index, step) for index, (signal, step) in enumerate(steps)]
    same, opposite, other, _, this = plants.load(frame=plants.readings(faults=faults)).episodes.order_by("start")
    for episode in same, opposite, other, this:
        labels.record([ShownEpisode.of(episode)], analyst, "confirmed", note=f"Note on {episode}")
    [found] = similar(this)
    assert (found.episode, [label.note for label in found.labels]) == (same, [f"Note on {same}"])


def test_a_twin_assets_verdicts_count_as_similar(asset, analyst):
    twin = plants.load("twin", plants.readings(seed=1)).episodes.earliest("start")
    labels.record([ShownEpisode.of(twin)], analyst, "benign")
    assert [found.episode for found in similar(asset.episodes.earliest("start"))] == [twin]


def test_an_episode_keeps_its_own_models_evidence_after_retraining(asset):
    episode = asset.episodes.earliest("start")
    before = Figure.of_episode(episode).data()
    configure(asset, training={"window": 10 * MINUTE, "train_until": at(85)})
    assert Figure.of_episode(asset.episodes.get(pk=episode.pk)).data() == before


def test_an_untrained_asset_shows_its_readings_and_what_it_still_needs(db, client, viewer, chart):
    asset, _ = assets.get_or_create("new")
    client.force_login(viewer)
    assert "No readings yet" in client.get("/assets/new/").text
    batches.store(asset, plants.readings(hours=3), Report())
    assert "It still needs 45 more hours of readings" in client.get("/assets/new/").text
    assert len(chart(asset, 0, 3, "pressure").json()["lanes"][0]["readings"]["y"]) == 180


def test_an_untrained_on_off_signal_is_drawn_as_digital(db, chart):
    asset, _ = assets.get_or_create("new")
    batches.store(asset, plants.readings(hours=3), Report())
    assert [lane["digital"] for lane in chart(asset, 0, 3, "valve", "pressure").json()["lanes"]] == [True, False]


def test_a_missed_event_is_read_in_the_users_zone(asset, client, analyst):
    client.force_login(analyst)
    client.cookies["zone"] = "Asia/Tokyo"
    client.post("/assets/compressor/", {"start": "2024-05-03 13:00", "end": "2024-05-03 14:30", "note": "Noise"})
    label = Label.objects.get()
    assert (label.start, label.end - label.start, label.episode) == (moment(at(52)), timedelta(minutes=90), None)


@pytest.mark.parametrize(
    ("start", "end", "message"),
    [
        ("2024-05-03 13:00", "2024-05-03 12:00", "must end after it starts"),
        ("1901-01-01 00:00+05:00", "2024-05-03 12:00", "The readings begin on 1 May 2024"),
        ("2024-05-03 13:00", "2124-05-03 14:00", "The readings end on"),
        ("03/05/2024 13:00", "2024-05-03 14:00", "Write it as"),
    ],
)
def test_a_missed_event_with_wrong_times_is_refused_beside_the_field(asset, client, analyst, start, end, message):
    client.force_login(analyst)
    answer = client.post("/assets/compressor/", {"start": start, "end": end, "note": "My draft"})
    assert answer.status_code == 422 and message in answer.text and "My draft" in answer.text
    assert not Label.objects.exists()


def test_a_viewer_cannot_record_a_missed_event(asset, client, viewer):
    client.force_login(viewer)
    assert client.post("/assets/compressor/", {"start": "2024-05-03", "end": "2024-05-04"}).status_code == 403
