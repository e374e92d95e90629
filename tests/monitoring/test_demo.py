from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from django.db.models import Count
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from monitoring import assets
from monitoring.demo import fleet as demo
from monitoring.demo.compressor import FAULTS, SimulatedFault, compressor
from monitoring.engine.episodes import SEVERITY_BANDS
from monitoring.engine.times import DAY, HOUR, SECOND, moment
from monitoring.health import problems
from monitoring.models import Asset, Episode, Import
from monitoring.work import worker
from review import follow_up, outlook
from review.models import Triage
from sentinel.demo import play
from sentinel.models import User
from tests.plants import START


@given(st.integers(0, 6 * HOUR), st.integers(10 * SECOND, 2 * HOUR), st.sampled_from(list(FAULTS)))
def test_any_range_of_a_simulated_compressor_can_be_made_on_its_own(offset, length, kind):
    faults, span = [SimulatedFault(kind, START + 2 * HOUR, START + 4 * HOUR)], (START + offset, START + offset + length)
    whole, part = compressor(START, START + 8 * HOUR, 3, faults).between(*span), compressor(*span, 3, faults)
    assert part.to_pandas().equals(whole.to_pandas())


@pytest.mark.parametrize("kind", FAULTS)
def test_a_simulated_fault_changes_its_own_span_and_no_other(kind):
    fault = SimulatedFault(kind, START + HOUR, START + 2 * HOUR)
    healthy, faulty = compressor(START, START + DAY, 1), compressor(START, START + DAY, 1, [fault])
    for span, same in (((START, fault.start), True), (fault[1:], False), ((fault.end, START + DAY), True)):
        assert healthy.between(*span).to_pandas().equals(faulty.between(*span).to_pandas()) == same


def test_a_simulated_compressor_has_seven_analogue_and_eight_digital_signals():
    columns = compressor(START, START + DAY, 0).columns.values()
    assert sorted(np.isin(column, [0, 1]).all() for column in columns) == [False] * 7 + [True] * 8


@pytest.fixture
def clock(db, monkeypatch):
    now = [datetime(2025, 3, 4, 9, 30, 20, tzinfo=UTC)]
    monkeypatch.setattr(timezone, "now", lambda: now[0])

    def advance(**length):
        now[0] += timedelta(**length)

    return advance


def test_the_demo_fleet_shows_its_faults_and_what_verdicts_do_and_then_opens_an_episode_live(clock):
    demo.create()
    for _ in range(2):
        for asset in Asset.objects.all():
            worker.finish(asset)
        play()
    explained = set()
    for asset, name in demo.in_service():
        for kind, start, end in demo.past_faults(asset, name):
            if kind not in ("outage", "dead sensor") and moment(start) < timezone.now():
                raised = asset.episodes.filter(raised_at__lte=moment(end), end__gte=moment(start))
                assert raised, (name, kind)
                explained.update(raised.values_list("pk", flat=True))
    needless = Triage.objects.to_review().exclude(pk__in=explained)
    assert needless.count() <= 2
    assert not needless.filter(severity__gte=SEVERITY_BANDS["medium"])
    assert [problem.kind for problem in problems.of(Asset.objects.all())] == ["missing"]

    assert Triage.objects.filter(state=Triage.State.REPEAT, asset__name="Demo compressor 2").count() >= 3
    shared = Triage.objects.to_review().values("case").annotate(assets=Count("asset", distinct=True))
    assert max(each["assets"] for each in shared) >= 2
    trend = Episode.objects.get(kind="trend", asset__name="Demo compressor 4", ending="ongoing")
    assert trend.top_signals[0] == "oil_temperature" and trend.asset.criticality == "high"
    assert "reaches its high limit of 105 °C in about 4 days" in outlook.of(trend).sentence
    assert Episode.objects.get(kind="limit").top_signals == ["pressure_drop"]
    assert Asset.objects.get(name="Demo compressor 5").monitor.reason.endswith("accepted by Simulated analyst")
    assert follow_up.open_faults(Asset.objects.all()).get().work_order == "SIMULATED-1"
    simulated = User.objects.get()
    assert (simulated.labels.count(), simulated.is_active, simulated.has_usable_password()) == (3, False, False)

    began = timezone.now()
    clock(minutes=2)
    demo.stream()
    worker.finish(asset := Asset.objects.first())
    assert asset.episodes.get(raised_at__gt=began).ending == "ongoing"


def test_creating_the_demo_again_changes_nothing_and_a_real_asset_of_the_same_name_is_left_alone(clock):
    real, _ = assets.get_or_create("Demo compressor 2")
    demo.create()
    demo.create()
    demo.stream()
    assert Import.objects.count() == Asset.objects.filter(simulated=True).count() == 4
    assert not real.imports.exists()


def test_the_demo_catches_up_after_a_stop_except_for_a_retired_compressor(clock):
    demo.create()
    retired, running = Asset.objects.all()[:2]
    Asset.objects.filter(pk=retired.pk).update(retired_at=timezone.now())
    clock(hours=3)
    demo.stream()
    assert Asset.objects.get(pk=running.pk).readings == running.readings + 3 * 360
    assert Asset.objects.get(pk=retired.pk).readings == retired.readings
