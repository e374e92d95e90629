from datetime import timedelta

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from monitoring import assets, group_settings, signals
from monitoring.engine import history
from monitoring.engine.frame import Frame
from monitoring.engine.history import History
from monitoring.engine.planning import plan
from monitoring.engine.times import HOUR, MINUTE
from monitoring.health import grades
from monitoring.models import Asset, AuditEntry, Group, Job, Signal
from monitoring.readers import Report
from monitoring.storage import batches
from monitoring.work import worker
from tests import plants
from tests.forms import button
from tests.limits import breaches

URL = "/manage/assets/compressor/signals/"


@pytest.fixture(autouse=True)
def signed_in(client, admin):
    client.force_login(admin)


def save(client, url=URL, **changes):
    """Send the table as a browser would, with the changes given by signal."""
    data = {"form": "table"}
    for row, _ in client.get(url).context["rows"]:
        data |= {field.html_name: "" if field.value() is None else field.value() for field in row}
        data |= {row.add_prefix(name): value for name, value in changes.get(row.signal.name, {}).items()}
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
    batches.store(asset, plants.readings(hours=1, seed=1), Report(rows=60, stored=60))
    assert "Readings in the training range have changed" in client.get("/manage/assets/compressor/").text


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"low": "5", "high": "1"}, "high"),
        ({"low_limit": "5", "high_limit": "5"}, "high_limit"),
        ({"high_limit": "12", "high": "10"}, "high"),
        ({"high_limit": "inf"}, "high_limit"),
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
    batches.store(asset, later, Report())
    worker.finish(asset)
    found = {row.signal.name: problem.kind for row, problem in client.get(URL).context["rows"] if problem}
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


def add_formula(client, name, formula, words="Add"):
    add = button(client.get(URL), words)
    return add.press(client, **{"new-name": name, "new-formula": formula})


def upload(client, url, words, text):
    return button(client.get(url), words).press(client, file=SimpleUploadedFile("tags.csv", text.encode()))


def declared(slug):
    return {name: each.settings for name, each in signals.declarations_of(assets.get(slug)).items() if each.settings}


@pytest.fixture
def group(asset):
    """Of the asset and a sister that lacks a signal."""
    group = Group.objects.create(name="Plant")
    sister = plants.load("sister", plants.readings(seed=1).only(["pressure", "temperature", "valve"]))
    for each in (asset, sister):
        assets.set_group(each, group, None)
    return group


def test_a_limit_is_in_force_without_training(client, asset):
    save(client, temperature={"high_limit": "75"})
    worker.finish(asset)
    assert (len(breaches(asset)), client.get(URL).context["outdated"]) == (1, [])


@pytest.mark.parametrize(
    ("name", "formula", "field", "cause"),
    [
        ("Pressure", "current * 2", "name", "no other signal"),
        ("ratio", "presure / current", "formula", "Did you mean “pressure”"),
        ("ratio", "ratio + 1", "formula", "made from itself"),
        ("ratio", "exec('x')", "formula", "no function"),
    ],
)
def test_a_bad_formula_is_refused_at_its_field(client, asset, name, formula, field, cause):
    errors = add_formula(client, name, formula).context["forms"].formula.errors
    assert (list(errors), cause in errors[field][0], declared("compressor")) == ([field], True, {})


def test_a_formula_is_edited_and_removed_in_its_row_unless_another_needs_it(client, asset):
    add_formula(client, "ratio", "PRESSURE / current")
    add_formula(client, "twice", "2 * ratio")
    assert declared("compressor")["ratio"] == {"formula": "pressure / current"}
    for change, cause in [({"formula": "twice - 1"}, "made from itself"), ({"remove": "on"}, "is made from")]:
        [errors] = [row.errors for row, _ in save(client, ratio=change).context["rows"] if row.errors]
        assert cause in errors["formula"][0]
    save(client, ratio={"remove": "on"}, twice={"formula": "2 * current"})
    assert declared("compressor") == {"twice": {"formula": "2 * current"}}


def test_a_sensor_range_that_was_meant_as_a_limit_becomes_one_across_the_group(client, group):
    Signal.objects.filter(name="temperature").update(high=75)
    assert "temperature has a sensor max of 75" in client.get("/manage/attention/").text
    [(name, discarded)] = client.get(URL).context["advice"].discarded
    assert (name, discarded.farthest) == ("temperature", plants.readings()["temperature"].max())
    button(client.get(URL), "For its whole group").press(client)
    for each in Asset.objects.all():
        worker.finish(each)
        assert (declared(each.slug), len(breaches(each))) == ({"temperature": {"high_limit": 75}}, 1)
    assert not client.get(URL).context["advice"]
    assert "sensor max of" not in client.get("/manage/attention/").text


def test_a_sensor_range_that_cuts_off_only_a_failed_sensor_draws_no_remark(client):
    frame = plants.readings()
    frame["temperature"][3000:3100] = np.linspace(850, 870, 100)
    frame["pressure"][3000:3100] = 0
    signals.save(plants.load(frame=frame), {"temperature": {"high": 150.0}, "pressure": {"low": 1.0}}, None)
    assert not client.get(URL).context["advice"]


def test_a_downloaded_list_changes_nothing_here_and_sets_another_asset_up_alike(client, asset):
    add_formula(client, "-ratio", "-pressure / current")
    save(client, pressure={"display_name": "=Outlet", "unit": "°C", "low_limit": "-1.234", "fault_codes": "-1 -2"})
    text = client.get(f"{URL}tag-list/").content.decode()
    entries = AuditEntry.objects.count()
    assert (upload(client, URL, "Apply", text).status_code, AuditEntry.objects.count()) == (302, entries)
    assets.add("new", None, None)
    upload(client, "/manage/assets/new/signals/", "Apply", text)
    assert declared("new") == declared("compressor")


def test_a_list_with_one_mistake_changes_nothing_and_names_the_line(client, asset):
    page = upload(client, URL, "Apply", "signal,high_limit\npressure,9\nflow,3")
    assert (page.status_code, declared("compressor")) == (422, {})
    assert "tags.csv: Line 3: There is no signal “flow”" in page.text


def test_a_groups_list_reaches_present_and_future_machines_and_one_click_retrains_them(client, group):
    url = f"/manage/groups/{group.pk}/settings/"
    signals.save(assets.get("sister"), {"pressure": {"high_limit": 20.0}}, None)
    upload(client, url, "Apply the list", "signal,kind,high_limit,formula\npressure,driver,,\npower,,9,current*2")
    shared = {"pressure": {"kind": "driver"}, "power": {"high_limit": 9, "formula": "current*2"}}
    assert declared("compressor") == declared(assets.add("new", group, None).slug) == shared
    assert declared("sister") == {"pressure": {"kind": "driver", "high_limit": 20}}
    button(client.get(url), "Retrain them").press(client)
    assert (Job.objects.pending().count(), client.get(url).context["outdated"]) == (2, 0)
    upload(client, url, "Apply the list", client.get(f"/manage/groups/{group.pk}/tag-list/").content.decode())
    assert (group_settings.declarations(group), declared("sister")["pressure"]["high_limit"]) == (shared, 20)


def test_a_list_that_one_machine_cannot_take_changes_none(client, group):
    signals.save(assets.get("sister"), {"pressure": {"high": 10.0}}, None)
    page = upload(client, URL, "Apply to its whole group", "signal,high_limit\npressure,12")
    assert "Line 2: On sister: The sensor max (10) must be above the high limit (12)" in page.text
    assert declared("compressor") == group_settings.declarations(group) == {}


def test_what_is_changed_in_the_table_can_be_saved_for_the_whole_group(client, group):
    field = f"{Signal.objects.get(asset__slug='compressor', name='pressure').pk}-high_limit"
    for typed, expected in [("9.5", {"pressure": {"high_limit": 9.5}}), ("", {})]:
        button(client.get(URL), "Save for its whole group").press(client, **{field: typed})
        assert declared("compressor") == declared("sister") == group_settings.declarations(group) == expected


def test_a_groups_running_condition_reaches_the_machines_that_have_the_signal(client, group):
    page = client.get(f"/manage/groups/{group.pk}/settings/")
    assert "Did you mean “current”" in button(page, "Set the condition").press(client, condition="curent > 1").text
    button(page, "Set the condition").press(client, condition="Current > 1 for 10min")
    for each in Asset.objects.all():
        worker.finish(each)
    conditions = [str(each.settings.training.running) for each in Asset.objects.all()]
    assert conditions == ["current above 1, settled for 10min", "None"]
