from datetime import timedelta

import numpy as np
import pytest

from monitoring.engine import history
from monitoring.engine.frame import Frame
from monitoring.engine.history import History
from monitoring.engine.layout import plan
from monitoring.engine.times import HOUR, MINUTE
from monitoring.health import grades
from monitoring.models import AuditEntry, Job, Signal
from monitoring.readers import Report
from monitoring.storage import imports
from monitoring.work import worker
from tests import plants

URL = "/manage/assets/compressor/signals/"


@pytest.fixture(autouse=True)
def signed_in(client, admin):
    client.force_login(admin)


def save(client, url=URL, **changes):
    """Send the table as a browser would, with the changes given by signal."""
    data = {"form": "table"}
    for row, _ in client.get(url).context["rows"]:
        data |= {field.html_name: "" if field.value() is None else field.value() for field in row}
        data |= {row.add_prefix(name): value for name, value in changes.get(row.instance.name, {}).items()}
    return client.post(url, data)


def spoilt_readings():
    frame = plants.readings(faults=())
    frame["pressure"][3000:3120] = frame["pressure"][4000:4060] = np.nan
    frame["temperature"][3500:4245] = 60.76
    return frame


def assess(*frames):
    held = History.of(*frames)
    return grades.assess(held, plan(held, plants.settings().training), {})


def test_a_grade_counts_coverage_gaps_stuck_runs_and_the_windows_lost():
    found = assess(spoilt_readings()).grades
    pressure, temperature = found["pressure"], found["temperature"]
    assert (pressure.name, pressure.gaps, pressure.longest_gap, pressure.cost) == ("fair", 2, 2 * HOUR, 36)
    assert pressure.coverage == pytest.approx(1 - 180 / 5760)
    assert (temperature.name, temperature.stuck, temperature.longest_stuck) == ("poor", 1, 744 * MINUTE)
    assert found["current"].name == found["valve"].name == "good"


def test_grades_do_not_depend_on_how_the_history_is_cut(monkeypatch):
    frame = spoilt_readings()
    whole = assess(frame).grades
    monkeypatch.setattr(history, "STRIDE_CELLS", 1)
    assert assess(*(frame.take(slice(start, start + 320)) for start in range(0, len(frame), 320))).grades == whole


def test_an_outage_of_the_logger_is_reported_once_and_blamed_on_no_signal():
    frame = plants.readings()
    assessment = assess(frame.take(np.r_[:3000, 4440 : len(frame)]))
    assert assessment.empty == 0.25
    assert {grade.cost for grade in assessment.grades.values()} == {0}


def test_windows_whose_rows_are_all_blank_count_as_unscored():
    frame = plants.readings()
    for values in frame.columns.values():
        values[3000:3120] = np.nan
    assert {(grade.cost, grade.unscored) for grade in assess(frame).grades.values()} == {(24, 24)}


def test_guessed_kinds_are_shown_and_a_correction_prompts_an_offer_to_retrain(client, asset):
    assert "digital (guess)" in client.get(URL).text
    save(client, valve={"kind": "ignored"}, pressure={"fault_codes": "-9999, 0.5", "high": "10", "hold": "1h"})
    pressure = Signal.objects.get(name="pressure")
    assert (pressure.fault_codes, pressure.high, pressure.hold) == ([-9999, 0.5], 10, timedelta(hours=1))
    assert "valve: kind none → ignored" in AuditEntry.objects.first().detail
    page = client.get(URL)
    assert page.context["outdated"] == ["Signal settings have changed"]
    assert page.context["assessment"].grades["pressure"].cost > 0  # the fault now lies outside the valid range
    for _ in range(2):
        client.post("/manage/assets/compressor/", {"form": "retrain", "reason": "The valve says nothing"})
    assert Job.objects.pending().count() == 1
    worker.finish(asset)
    assert "valve" not in [spec.name for spec in asset.monitor.model.layout.modelled]
    assert not client.get(URL).context["outdated"]


def test_a_display_name_needs_no_retraining_and_an_unchanged_table_records_nothing(client, asset):
    save(client, pressure={"display_name": "Outlet <b>", "unit": "bar"})
    assert not client.get(URL).context["outdated"]
    entries = AuditEntry.objects.count()
    assert save(client).status_code == 302
    assert AuditEntry.objects.count() == entries


def test_late_readings_in_the_training_range_prompt_an_offer_to_retrain(client, asset):
    imports.store_batch(asset, plants.readings(hours=1, seed=1), Report(rows=60, stored=60))
    assert "Readings in the training range have changed" in client.get("/manage/assets/compressor/").text


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"low": "5", "high": "1"}, "high"),
        ({"low": "nan"}, "low"),
        ({"fault_codes": "1,5"}, "fault_codes"),
        ({"hold": "0s"}, "hold"),
        ({"cadence": "often"}, "cadence"),
    ],
)
def test_a_bad_value_gets_a_message_beside_its_field_and_nothing_is_saved(client, asset, fields, field):
    page = save(client, pressure=fields, current={"unit": "A"})
    assert page.status_code == 422
    assert [list(row.errors) for row, _ in page.context["rows"] if row.errors] == [[field]]
    assert not Signal.objects.exclude(unit="").exists()


def test_signals_that_appeared_or_disappeared_since_training_are_shown(client, asset):
    later = plants.readings(hours=3, start=plants.START + 96 * HOUR)
    later.columns["vibration"] = later.columns.pop("current")
    imports.store_batch(asset, later, Report())
    worker.finish(asset)
    found = {row.instance.name: problem.kind for row, problem in client.get(URL).context["rows"] if problem}
    assert found == {"current": "missing", "vibration": "new"}
    assert "vibration appeared after training" in client.get("/manage/assets/compressor/").text


def test_five_hundred_signals_are_edited_a_page_or_a_search_at_a_time(client):
    random, times = np.random.default_rng(0), plants.readings(hours=8).times
    frame = Frame(times, {f"tag{number:03}": random.normal(size=len(times)) for number in range(500)})
    plants.load(frame=frame)
    assert save(client, f"{URL}?page=10", tag499={"unit": "bar"}).status_code == 302
    client.post(f"{URL}?q=TAG4", {"form": "several", "all-fault_codes": "-9999"})
    assert Signal.objects.filter(fault_codes=[-9999.0]).count() == 100
    assert Signal.objects.get(unit="bar").name == "tag499"
