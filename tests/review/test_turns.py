"""However much an action changes, each transaction writes little, so that feeds and verdicts go on."""

from collections import Counter
from contextlib import contextmanager
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from monitoring import assets, groups, maintenance, turns
from monitoring.engine.settings import Target
from monitoring.engine.times import HOUR, moment
from monitoring.models import Asset, Group, ReadingChunk
from monitoring.readers import Report
from monitoring.storage import batches
from monitoring.work import worker
from review import labels, shelves, triage
from review.models import Triage
from sentinel import beat
from tests import plants
from tests.desk import add_copies, configure, hours, label, ranked, send

TURN = 5


@pytest.fixture(autouse=True)
def short_turns(monkeypatch):
    monkeypatch.setattr("monitoring.engine.frame.PART_ROWS", 30)
    monkeypatch.setattr(turns, "EPISODES", TURN)
    monkeypatch.setattr(turns, "CHUNKS", TURN)


@contextmanager
def in_turns(table, statement):
    """Much is written to the table, and little of it in any one transaction. In a test those are savepoints."""
    rows = Counter()

    def watch(execute, sql, params, many, context):
        result = execute(sql, params, many, context)
        if sql.startswith(f'{statement} "{table}"'):
            written = max(
                context["cursor"].rowcount, sql.count("), (") + ("VALUES" in sql)
            )  # SQLite counts returned rows late
            rows[next(filter(None, connection.savepoint_ids))] += written
        return result

    with connection.execute_wrapper(watch):
        yield
    assert max(rows.values()) <= TURN and rows.total() > 2 * TURN


def test_a_low_threshold_and_then_maintenance_save_their_episodes_in_turns(asset, admin):
    with in_turns("monitoring_episode", "INSERT INTO"):
        configure(asset, Target("percentile", 70), persistence=1, cooldown=0, closing=1)
    with in_turns("monitoring_episode", "INSERT INTO"):
        maintenance.add(asset, admin, moment(plants.START), timezone.now(), "Overhaul")
        worker.finish(asset)


def test_a_shelf_takes_its_episodes_in_turns(asset, admin):
    add_copies(ranked(asset)[0], 20)
    with in_turns("review_triage", "INSERT INTO"):
        shelves.shelve(asset, admin, "Overhaul", timezone.now() + timedelta(days=1))
    assert not Triage.objects.filter(state="open")


def test_a_rewind_deletes_what_it_replaces_in_turns(asset):
    late = plants.readings(seed=1).between(plants.START + 49 * HOUR, plants.START + 50 * HOUR)
    with in_turns("monitoring_windowchunk", "DELETE FROM"):
        send(asset, late)


def test_an_asset_is_deleted_in_turns(db, admin):
    asset, _ = assets.get_or_create("false start", awaits_person=True)
    batches.store(asset, plants.readings(12), Report())
    with in_turns("monitoring_readingchunk", "DELETE FROM"):
        assets.delete(asset, admin)
    assert not Asset.objects.exists() and not ReadingChunk.objects.exists()


def test_a_groups_cut_takes_few_statements_and_lets_new_readings_go_first(asset, admin, django_assert_max_num_queries):
    group = Group.objects.create(name="South")
    Asset.objects.bulk_create(Asset(slug=f"pump-{number}", group=group) for number in range(50))
    with django_assert_max_num_queries(8):
        groups.set_cut(group, 30, admin, "Too many")
    assert worker.behind().count() == 50
    batches.store(asset, hours(plants.readings(97), 96), Report())
    first, *others = beat.to_score()
    assert (first, len(others)) == (asset.pk, beat.NEW_RULES_AT_ONCE)


def test_an_undo_frees_the_latest_repeats_at_once_and_the_others_soon_after(
    asset, analyst, monkeypatch, django_capture_on_commit_callbacks
):
    monkeypatch.setattr(triage, "RECONSIDERED", TURN)
    label(first := ranked(asset)[0], analyst, "benign")
    add_copies(first, 8)
    repeats = Triage.objects.filter(state="repeat")
    assert repeats.count() == 8
    with django_capture_on_commit_callbacks(execute=True):
        labels.undo(analyst)
    assert repeats.count() == 8 - TURN
    triage.wake_all()
    assert not repeats.exists() and not Triage.objects.exclude(wakes_at=None)


def test_a_verdict_holds_back_many_repeats_in_turns_before_it_returns(
    asset, analyst, django_capture_on_commit_callbacks
):
    copies = add_copies(first := ranked(asset)[0], 20)
    with in_turns("review_triage", "INSERT INTO"), django_capture_on_commit_callbacks(execute=True):
        label(first, analyst, "benign")
    rows = Triage.objects.filter(episode__in=copies)
    assert Counter(rows.values_list("state", "spot_check")) == {("repeat", False): 19, ("open", True): 1}
    assert not rows.exclude(wakes_at=None)


def test_repeats_return_although_the_process_stopped_just_after_the_undo(asset, analyst, monkeypatch):
    label(first := ranked(asset)[0], analyst, "benign")
    add_copies(first, 8)
    labels.undo(analyst)  # a test never commits, so nothing follows
    triage.wake_all()
    assert (repeats := Triage.objects.filter(state="repeat")).count() == 8
    soon = timezone.now() + triage.IF_INTERRUPTED
    monkeypatch.setattr(timezone, "now", lambda: soon)
    triage.wake_all()
    assert not repeats.exists()
